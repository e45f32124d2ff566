"""Parts of a scored sample, such as its segments or periods, and their departures from the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.advice import (
    GINI_FALL,
    LEVEL,
    Adviser,
    LimitTest,
    factor,
    fitting_noise,
    misprediction,
    rates,
)
from reportgen.evaluations.common.censoring import own_outcomes, with_censored_cases
from reportgen.evaluations.evidence import Scored
from reportgen.exhibits import Cell
from reportgen.models.common.scale import Scale
from reportgen.stats import calibration, discrimination, segments
from reportgen.stats.estimates import Estimate, Floats, Ints, undefined
from reportgen.stats.scores import ScoreTable
from reportgen.wording import number

MEASURES = {
    name: catalogue.MEASURES[name]
    for name in ("rows", "events", "event_rate", "mean_prediction", "auc", "observed_expected")
}
RELATIVE_LEVEL = replace(LEVEL, wording="amber if apart from the rest by a factor of {}, red {}")
AGAINST_THE_REST = "Green means no clear departure from the rest of the sample, which may itself be at fault."
TOO_FEW = f"there are fewer than {FEW_CASES} cases"
TOO_YOUNG = "no case is followed to the horizon"


@dataclass(frozen=True)
class Slice:
    whole: Scored
    name: str
    places: Ints
    table: ScoreTable
    uncut: "Slice | None" = None  # the same slice with its censored cases, whose `places` these are
    young: bool = False  # too much so to have outcomes
    holders: float = math.inf  # the individuals behind it, if they are fewer than its cases

    @property
    def cases(self) -> "Slice":
        """For figures that need no outcomes."""
        return self.uncut or self

    @property
    def hidden(self) -> bool:
        """Figures on so few cases would tell of individuals."""
        return min(self.table.cases, self.cases.holders) < FEW_CASES

    @property
    def scale(self) -> Scale:
        return self.whole.scale

    @property
    def risk(self) -> Floats:
        return self.table.risk[self.table.place]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        table = self.table
        found: dict[str, Estimate] = {}
        if self.whole.sample.outcomes:
            found |= {"events": Estimate(table.count[1].sum()), "event_rate": table.event_rate()}
            auc = discrimination.auc(table)
            found["auc"] = auc._replace(reason=auc.reason.replace("the sample has", "there are"))
        if table.probability is not None:
            found["mean_prediction"] = Estimate(calibration.mean_prediction(self.cases.table))
        if table.probability is not None and self.whole.sample.outcomes:
            found["observed_expected"] = calibration.observed_expected(table)
        found |= self.matured({name: found[name] for name in found.keys() - {"events", "mean_prediction"}})
        return {"rows": Estimate(self.cases.table.cases)} | self.shown(found)

    def matured(self, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
        return dict.fromkeys(estimates, undefined(TOO_YOUNG)) if self.young else estimates

    def shown(self, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
        return dict.fromkeys(estimates, undefined(TOO_FEW)) if self.hidden else estimates

    @property
    def rates(self) -> str:
        return rates(self.estimates["event_rate"].value, self.estimates["mean_prediction"].value)

    def publish(self, draft: Draft, further: dict[str, Estimate], **at: Cell) -> Row:
        """A table row that has every column, whatever the model and the sample can give."""
        row = self.whole.key | at
        for name in MEASURES:
            row |= undefined("").columns(name)
        row |= self.whole.publish(draft, self.estimates | self.shown(further), **at)
        return {
            key: value for key, value in row.items() if not key.startswith(("rows_", "events_", "mean_prediction_"))
        }


def sliced(scored: Scored, codes: Ints, names: Sequence[str]) -> list[Slice]:
    """Those that hold cases. A code past the names is left out."""
    rows, whole = scored.sample.rows, scored.table
    order = np.argsort(codes, kind="stable")
    found = []
    sizes = np.bincount(codes, minlength=len(names))
    holders = np.full(len(sizes), math.inf) if rows.person is None else rows.holders(codes, len(sizes))
    for name, places, held_by in zip(names, np.split(order, sizes.cumsum()), holders, strict=False):
        if len(places):
            risk = whole.risk[whole.place[places]]
            columns = (rows.outcome[places], rows.count[places], rows.weight[places])
            table = ScoreTable.of(risk, *columns, scored.fitted.probability)
            found.append(Slice(scored, name, places, table, holders=held_by))
    return found


def sliced_by(scored: Scored, coding: Callable[[Rows], Ints], names: Sequence[str]) -> list[Slice]:
    """As `sliced`, for slices whose follow-up may differ: each has its censored cases, and its own weights."""
    [everyone] = with_censored_cases([scored])
    parts = sliced(everyone, coding(everyone.sample.rows), names)
    if everyone is scored:
        return parts
    tables = [own_outcomes(scored, everyone.sample.rows.take(part.places), part.risk) for part in parts]
    return [
        Slice(scored, part.name, part.places, table or part.table, uncut=part, young=table is None)
        for part, table in zip(parts, tables, strict=True)
    ]


@dataclass(frozen=True)
class Segmentation:
    """A sample's slices by one column."""

    key: str  # of `at`
    column: str
    label: str
    slices: list[Slice]

    def at(self, part: Slice) -> dict[str, Cell]:
        return {self.key: self.column, "level": part.name}

    def title(self, part: Slice) -> str:
        return f"{self.label}: {part.name}"

    def place(self, part: Slice) -> str:
        return f'where {self.label} is "{part.name}"'

    def level_trials(self, adviser: Adviser) -> dict[str, LimitTest]:
        """By the slice's name."""
        whole = self.slices[0].whole
        if whole.table.probability is None or not (ratio := whole.estimate(calibration.observed_expected).value) > 0:
            return {}

        def trial(place: int, found: segments.Contrast) -> LimitTest:
            part = self.slices[place]
            own = part.estimates["observed_expected"]
            size = (
                1
                if math.isnan(found.rest) or found.own == found.rest
                else factor(found.rest and found.own / found.rest)
            )
            further_out = (found.own > 1) == (found.own > found.rest)
            fault = misprediction(own.value) if further_out else "calibration differs"
            finding = (
                f"{fault} {self.place(part)}, with {part.rates}: {number(found.own, 'ratio')} times as many events "
                f"as expected, against {number(found.rest, 'ratio')} in the rest"
            )
            topic = f"{fault} by {self.column}"
            return LimitTest(RELATIVE_LEVEL, own, size, found.p_value, topic, finding, f'"{part.name}"', self.at(part))

        noise = fitting_noise(whole, whole.table.cases)
        expecting = [(place, part) for place, part in self._judged() if part.estimates["observed_expected"].defined]
        contrasts = segments.against_the_rest(
            {place: segments.Level.of(part.table, whole.table, ratio, noise) for place, part in expecting},
            segments.level_contrast,
            lambda place, found: adviser.status(trial(place, found)) != "green",
        )
        return {self.slices[place].name: trial(place, found) for place, found in sorted(contrasts.items())}

    def ranking_trials(self, adviser: Adviser) -> dict[str, LimitTest]:
        whole = self.slices[0].whole
        fit = None if whole.table.probability is None else whole.recalibration
        if (probabilities := segments.fitted_probabilities(whole.table, fit)) is None:
            return {}

        def trial(place: int, found: segments.Contrast) -> LimitTest:
            part, fall = self.slices[place], 1 - found.own / found.rest if found.rest > 0 else 0
            finding = (
                f"ranking is weaker {self.place(part)}, with a Gini of {number(found.own, 'ratio')} against the "
                f"{number(found.rest, 'ratio')} that the rest would suggest"
            )
            topic = f"ranking is weaker by {self.column}"
            return LimitTest(
                GINI_FALL, Estimate(fall), fall, found.p_value, topic, finding, f'"{part.name}"', self.at(part)
            )

        rankings = {
            place: segments.SegmentRanking.of(part.table, probabilities(part.table)) for place, part in self._judged()
        }
        contrasts = segments.against_the_rest(
            {place: each for place, each in rankings.items() if each},
            segments.ranking_contrast,
            lambda place, found: adviser.status(trial(place, found)) != "green",
        )
        return {self.slices[place].name: trial(place, found) for place, found in sorted(contrasts.items())}

    def _judged(self) -> Iterator[tuple[int, Slice]]:
        return ((place, part) for place, part in enumerate(self.slices) if not (part.hidden or part.young))
