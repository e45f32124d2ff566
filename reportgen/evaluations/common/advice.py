"""Customary limits. They are shown to the reader, and never fail a build."""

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
from reportgen.wording import join_words, number, plain, upper_first

_LEVELS: tuple[Status, ...] = ("green", "amber", "red")
MOST_MENTIONED = 4
GRAVITY = {"red": 2, "amber": 1}
STATUS = column("status", "Advice", "status", blank=True)
P_VALUE = column("p_value", "p-value", "p_value")


@dataclass(frozen=True)
class DefaultLimit:
    """The sizes of an amber and a red departure."""

    metric: str  # also its key in a spec's `limits`
    label: str
    sizes: tuple[float, float]
    wording: str  # of the limits, with a place for each size
    below: bool = False  # smaller is worse
    bounds: tuple[float, float] = (0, math.inf)  # of a size that makes sense
    in_percent: bool = False

    @property
    def text(self) -> str:
        return self.wording.format(*(plain(round(100 * size, 9) if self.in_percent else size) for size in self.sizes))

    def breached(self, size: float) -> int:
        """How many of its limits."""
        return sum(size < limit if self.below else size >= limit * (1 - 1e-12) for limit in self.sizes)

    def set_by(self, limits: Mapping[str, Thresholds]) -> Self:
        """Raises ValueError if the spec's limits make no sense."""
        if (given := limits.get(self.metric)) is None:
            return self
        amber = self.sizes[0] if given.amber is None else given.amber
        red = self.sizes[1] if given.red is None else given.red
        found, (least, most) = f"{self.metric} would be amber at {plain(amber)} and red at {plain(red)}", self.bounds
        if min(amber, red) < least or max(amber, red) > most:
            allowed = f"at least {plain(least)}" if math.isinf(most) else f"{plain(least)} to {plain(most)}"
            raise ValueError(f"{found}; allowed: {allowed}.")
        if red > amber if self.below else red < amber:
            raise ValueError(f"{found}; red must not be {'above' if self.below else 'below'} amber.")
        return replace(self, sizes=(amber, red))


SIGNIFICANCE = DefaultLimit("p_value", "the p-value", (0.05, 0.01), "below {} or {}", below=True, bounds=(0, 1))
LEVEL = DefaultLimit(
    "observed_expected",
    "observed / expected",
    (1.10, 1.25),
    "amber if out by a factor of {}, red {}",
    bounds=(1, math.inf),
)
GINI_FALL = DefaultLimit("gini_fall", "the fall in Gini", (0.1, 0.2), "amber from {}%, red {}%", in_percent=True)
PSI = DefaultLimit("psi", "PSI", (0.10, 0.25), "amber from {}, red {}")


def factor(ratio: float) -> float:
    """By which a ratio misses 1, either way."""
    return max(ratio, 1 / ratio) if ratio else math.inf


def misprediction(ratio: float) -> str:
    return "risk is under-predicted" if ratio > 1 else "risk is over-predicted"


def rates(observed: float, predicted: float) -> str:
    return f"{number(observed, 'rate')} observed against {number(predicted, 'rate')} predicted"


def random_holdout(pairing: Pairing) -> bool:
    """Whether the model was fitted here, on other rows drawn at random from the same cases."""
    return pairing.pipeline.model.learns and pairing.dataset.split.kind == "random" and pairing.sample.name == "test"


def fitting_noise(pairing: Pairing, cases: float) -> float:
    """The factor by which the training rows' own noise widens the variance of a test on these cases of a holdout."""
    return 1 + cases / pairing.dataset.reference.rows.cases if random_holdout(pairing) else 1.0


@dataclass(frozen=True)
class LimitTest:
    """One test of a departure."""

    custom: DefaultLimit
    estimate: Estimate
    size: float
    p_value: float
    topic: str  # trials with the same fault are reported together
    finding: str  # in words, if it is a fault
    mention: str = ""  # how a finding about a worse one adds it
    at: dict[str, Cell] = field(default_factory=dict)
    apart: bool = False  # its ambers are not reported with its reds

    @property
    def tested(self) -> bool:
        return self.estimate.defined and not math.isnan(self.p_value)


@dataclass(frozen=True)
class Adviser:
    """A departure must be both large and significant, after Bonferroni's allowance for the family's tests."""

    limits: Mapping[str, Thresholds]
    tests: int

    def status(self, trial: LimitTest) -> Status:
        if not trial.tested:
            return "not evaluable"
        by_size = trial.custom.set_by(self.limits).breached(trial.size)
        by_chance = SIGNIFICANCE.set_by(self.limits).breached(min(trial.p_value * self.tests, 1 - 1e-12))
        return _LEVELS[min(by_size, by_chance)]

    def footnote(self, *default_limits: DefaultLimit) -> str:
        sizes = "; ".join(f"{custom.label}, {custom.set_by(self.limits).text}" for custom in default_limits)
        allowance = f" after multiplying by the {self.tests:,} tests" if self.tests > 1 else ""
        return f"Limits: {sizes}. A colour also needs a p-value {SIGNIFICANCE.set_by(self.limits).text}{allowance}."

    def advise(self, draft: Draft, about: Pairing | Sample, trials: Sequence[LimitTest], all_clear: str = "") -> None:
        """Records one piece of advice for each fault, or for each measure without one. `all_clear` says where."""
        sample, model = (about, None) if isinstance(about, Sample) else (about.sample, about.model)
        subject = upper_first(sample.short) if isinstance(about, Sample) else about.subject
        for worst, *others in self._reported(trials):
            status, custom = self.status(worst), worst.custom.set_by(self.limits)
            text = worst.finding + "."
            if status == "green":
                text = f"no clear fault in {custom.label}{all_clear and f' {all_clear}'}."
            elif status == "not evaluable":
                reason = worst.estimate.reason or "there is too little to test"
                text = f"{custom.label}{all_clear and f' {all_clear}'} is not evaluable, because {reason}."
            elif mentions := [other.mention for other in others]:
                text += f" Likewise {join_words(mentions, MOST_MENTIONED)}."
            # Page one merges advice of one topic, which must not hide that another sample's fault is elsewhere.
            leader = "".join(f": {worst.at[key]}" for key in ("feature", "level") if key in worst.at)
            draft.advisories.append(
                Check(
                    name=custom.metric,
                    metric=custom.metric,
                    model=model,
                    sample=sample.name,
                    evaluation=draft.evaluation,
                    at=worst.at,
                    value=float(worst.estimate.value) if worst.tested else None,
                    limits=custom.text,
                    p_value=float(worst.p_value) if worst.tested else None,
                    status=status,
                    text=f"{subject}: {text}",
                    topic=f"{custom.metric} {all_clear}" if not worst.tested else self._topic(worst) + leader,
                )
            )

    def _topic(self, trial: LimitTest) -> str:
        return f"{trial.topic}: {self.status(trial)}" if trial.apart else trial.topic

    def _reported(self, trials: Sequence[LimitTest]) -> Iterator[list[LimitTest]]:
        """Each list is worst first."""

        def gravity(trial: LimitTest) -> tuple[int, float]:
            size = -trial.size if trial.custom.below else trial.size
            return BEST_TO_WORST.index(self.status(trial)), round(float(size), 9)

        for custom in dict.fromkeys(trial.custom for trial in trials):
            own = [trial for trial in trials if trial.custom == custom]
            ranked = sorted((trial for trial in own if trial.tested), key=gravity, reverse=True)
            faults: dict[str, list[LimitTest]] = {}
            for trial in ranked:
                if self.status(trial) != "green":
                    faults.setdefault(self._topic(trial), []).append(trial)
            yield from faults.values() or [(ranked or own)[:1]]


class AdvisingEvaluation(Evaluation):
    """An evaluation that brings customary limits."""

    default_limits: ClassVar[tuple[DefaultLimit, ...]]

    limits: dict[str, Thresholds] = {}
    """Replaces its customary limits, by the metric's name or p_value: { p_value = { amber = 0.1, red = 0.02 } }."""

    @field_validator("limits")
    @classmethod
    def _known(cls, limits: dict[str, Thresholds]) -> dict[str, Thresholds]:
        default_limits = {custom.metric: custom for custom in (*cls.default_limits, SIGNIFICANCE)}
        for name in limits:
            if name not in default_limits:
                raise ValueError(not_among(name, default_limits))
            default_limits[name].set_by(limits)
        return limits

    def adviser(self, tests: int) -> Adviser:
        return Adviser(self.limits, max(tests, 1))
