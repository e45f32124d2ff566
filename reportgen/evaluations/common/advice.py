"""Judges figures against customary limits. The result is advice, which is shown and never fails a build."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from pydantic import field_validator

from reportgen.data.rows import Sample
from reportgen.draft import Draft
from reportgen.errors import not_among
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.evidence import Pairing
from reportgen.exhibits import Cell, column
from reportgen.options import Thresholds
from reportgen.results import BEST_TO_WORST, Check, Status
from reportgen.stats.estimates import Estimate
from reportgen.wording import fill_terms, join_words, number, plain, upper_first

_BY_BREACHES: tuple[Status, ...] = ("green", "amber", "red")
MOST_MENTIONED = 4  # One piece of advice lists at most this many further breaches.
SEVERITY = {"red": 2, "amber": 1}
STATUS = column("status", "Advice", "status", blank=True)
P_VALUE = column("p_value", "p-value", "p_value")


@dataclass(frozen=True)
class DefaultLimit:
    """A customary limit: the sizes from which a departure is amber, and red."""

    metric: str  # The metric's name, which is also the limit's key in a spec's `limits`.
    label: str
    sizes: tuple[float, float]  # The amber threshold and the red threshold.
    wording: str  # A template that states the limits, with a {} for each threshold.
    below: bool = False  # True if smaller values are worse.
    bounds: tuple[float, float] = (0, math.inf)  # The range within which a spec may set the thresholds.
    in_percent: bool = False

    @property
    def text(self) -> str:
        """Return the limits in words, such as "amber from 0.1, red 0.25"."""
        return self.wording.format(*(plain(round(100 * size, 9) if self.in_percent else size) for size in self.sizes))

    def breached(self, size: float) -> int:
        """Return how many of the two limits a departure of this size breaches."""
        return sum(size < limit if self.below else size >= limit * (1 - 1e-12) for limit in self.sizes)

    def set_by(self, limits: Mapping[str, Thresholds]) -> Self:
        """Return the limit with the sizes that the spec sets. Raise ValueError if they make no sense."""
        if (given := limits.get(self.metric)) is None:
            return self
        amber = self.sizes[0] if given.amber is None else given.amber
        red = self.sizes[1] if given.red is None else given.red
        found = f"{self.metric} would be amber at {plain(amber)} and red at {plain(red)}"
        least, most = self.bounds
        if min(amber, red) < least or max(amber, red) > most:
            allowed = f"at least {plain(least)}" if math.isinf(most) else f"{plain(least)} to {plain(most)}"
            raise ValueError(f"{found}; allowed: {allowed}.")
        out_of_order = red > amber if self.below else red < amber
        if out_of_order:
            raise ValueError(f"{found}; red must not be {'above' if self.below else 'below'} amber.")
        return replace(self, sizes=(amber, red))


SIGNIFICANCE = DefaultLimit("p_value", "the p-value", (0.05, 0.01), "below {} or {}", below=True, bounds=(0, 1))
# The limit on calibration-in-the-large, which is the overall level of the predictions.
LEVEL = DefaultLimit(
    "observed_expected",
    "observed / expected",
    (1.10, 1.25),
    "amber if out by a factor of {}, red {}",
    bounds=(1, math.inf),
)
GINI_FALL = DefaultLimit("gini_fall", "the fall in Gini", (0.1, 0.2), "amber from {}%, red {}%", in_percent=True)
PSI = DefaultLimit("psi", "PSI", (0.10, 0.25), "amber from {}, red {}")


def factor_from_one(ratio: float) -> float:
    """Return the factor by which a ratio misses 1, in either direction."""
    return max(ratio, 1 / ratio) if ratio else math.inf


def misprediction(ratio: float) -> str:
    """Return the clause that says which way a ratio of observed to expected is wrong."""
    return "risk is under-predicted" if ratio > 1 else "risk is over-predicted"


def observed_against_predicted(observed: float, predicted: float) -> str:
    """Return words such as "5.2% observed against 4.0% predicted"."""
    return f"{number(observed, 'rate')} observed against {number(predicted, 'rate')} predicted"


def random_holdout(pairing: Pairing) -> bool:
    """Return whether the model was fitted here, on other rows drawn at random from the same cases."""
    return pairing.pipeline.model.learns and pairing.dataset.split.kind == "random" and pairing.sample.name == "test"


def fitting_noise(pairing: Pairing, cases: float) -> float:
    """Return the factor by which the training rows' noise widens the variance of a test on a random holdout."""
    return 1 + cases / pairing.dataset.reference.rows.cases if random_holdout(pairing) else 1.0


@dataclass(frozen=True)
class LimitTest:
    """One figure's departure from its ideal, with the limit and the p-value that it is judged by."""

    limit: DefaultLimit
    estimate: Estimate
    size: float  # How far the figure is from its ideal, on the scale of the limit.
    p_value: float
    topic: str  # breaches with the same topic are reported together
    finding: str  # the clause that reports a breach
    mention: str = ""  # the words by which the finding of a worse breach lists this one
    at: dict[str, Cell] = field(default_factory=dict)  # The feature, period or segment that was tested, if any.
    split_by_status: bool = False  # amber breaches are reported separately from red ones

    @property
    def tested(self) -> bool:
        """Return whether there was enough to give both a figure and a p-value."""
        return self.estimate.defined and not math.isnan(self.p_value)


@dataclass(frozen=True)
class Adviser:
    """Gives a status to each test of one family.

    To be amber or red, a departure must be both large and significant after Bonferroni's correction.
    """

    limits: Mapping[str, Thresholds]
    family_size: int  # the number of tests that the correction allows for

    def status(self, test: LimitTest) -> Status:
        """Return the milder of the statuses that the size and the corrected p-value give."""
        if not test.tested:
            return "not evaluable"
        by_size = test.limit.set_by(self.limits).breached(test.size)
        by_chance = SIGNIFICANCE.set_by(self.limits).breached(min(test.p_value * self.family_size, 1 - 1e-12))
        return _BY_BREACHES[min(by_size, by_chance)]

    def footnote(self, *default_limits: DefaultLimit) -> str:
        """Return the sentences that state these limits under a table."""
        sizes = "; ".join(f"{fill_terms(limit.label)}, {limit.set_by(self.limits).text}" for limit in default_limits)
        allowance = f" after multiplying by the {self.family_size:,} tests" if self.family_size > 1 else ""
        return f"Limits: {sizes}. A colour also needs a p-value {SIGNIFICANCE.set_by(self.limits).text}{allowance}."

    def advise(self, draft: Draft, about: Pairing | Sample, tests: Sequence[LimitTest], scope: str = "") -> None:
        """Record one piece of advice for each topic that is breached, and one for each limit that is not.

        `scope` says where the tests looked, such as "between segments", for the advice that reports no breach.
        """
        sample, model = (about, None) if isinstance(about, Sample) else (about.sample, about.model)
        subject = upper_first(sample.short) if isinstance(about, Sample) else about.subject
        for worst, *others in self._grouped(tests):
            status, limit = self.status(worst), worst.limit.set_by(self.limits)
            tested = f"{fill_terms(limit.label)} {scope}".rstrip()
            text = worst.finding + "."
            if status == "green":
                text = f"no clear fault in {tested}."
            elif status == "not evaluable":
                reason = worst.estimate.reason or "there is too little to test"
                text = f"{tested} is not evaluable, because {reason}."
            elif mentions := [other.mention for other in others]:
                text += f" Likewise {join_words(mentions, MOST_MENTIONED)}."
            # Page one merges advice of one topic, which must not hide that another sample's fault is elsewhere.
            location = "".join(f": {worst.at[key]}" for key in ("feature", "level") if key in worst.at)
            draft.advisories.append(
                Check(
                    name=limit.metric,
                    metric=limit.metric,
                    model=model,
                    sample=sample.name,
                    evaluation=draft.evaluation,
                    at=worst.at,
                    value=float(worst.estimate.value) if worst.tested else None,
                    limits=limit.text,
                    p_value=float(worst.p_value) if worst.tested else None,
                    status=status,
                    text=f"{subject}: {text}",
                    topic=f"{limit.metric} {scope}" if not worst.tested else self._topic(worst) + location,
                )
            )

    def _topic(self, test: LimitTest) -> str:
        return f"{test.topic}: {self.status(test)}" if test.split_by_status else test.topic

    def _grouped(self, tests: Sequence[LimitTest]) -> Iterator[list[LimitTest]]:
        """Yield the breaches of each topic, worst first. For a limit without any, yield only its worst test."""

        def severity(test: LimitTest) -> tuple[int, float]:
            size = -test.size if test.limit.below else test.size
            return BEST_TO_WORST.index(self.status(test)), round(float(size), 9)

        for limit in dict.fromkeys(test.limit for test in tests):
            of_limit = [test for test in tests if test.limit == limit]
            ranked = sorted((test for test in of_limit if test.tested), key=severity, reverse=True)
            breaches: dict[str, list[LimitTest]] = {}
            for test in ranked:
                if self.status(test) != "green":
                    breaches.setdefault(self._topic(test), []).append(test)
            yield from breaches.values() or [(ranked or of_limit)[:1]]


class AdvisingEvaluation(Evaluation):
    """An evaluation that judges its figures against customary limits, which a spec can replace."""

    default_limits: ClassVar[tuple[DefaultLimit, ...]]

    limits: dict[str, Thresholds] = {}
    """Replaces its customary limits, by the metric's name or p_value: { p_value = { amber = 0.1, red = 0.02 } }."""

    @field_validator("limits")
    @classmethod
    def _check_limits(cls, limits: dict[str, Thresholds]) -> dict[str, Thresholds]:
        default_limits = {limit.metric: limit for limit in (*cls.default_limits, SIGNIFICANCE)}
        for name in limits:
            if name not in default_limits:
                raise ValueError(not_among(name, default_limits))
            default_limits[name].set_by(limits)
        return limits

    def adviser(self, family_size: int) -> Adviser:
        """Return the adviser for a family of this many tests, under the spec's limits."""
        return Adviser(self.limits, max(family_size, 1))
