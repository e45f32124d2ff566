"""The ways in which a spec can put cases into grades."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.data.labels import label_key, spelling
from reportgen.data.options import ColumnUse, DataOptions
from reportgen.errors import Problems, quote
from reportgen.evaluations.calibration import needs_probabilities
from reportgen.evaluations.common.advice import AdvisingEvaluation
from reportgen.evaluations.common.segmenting import reads, refuse_identifiers
from reportgen.evaluations.evidence import Evidence, Pairing, Scored
from reportgen.features.bands import MOST_LEVELS, Levels, common_levels
from reportgen.options import Label, NonEmptyList, Probability
from reportgen.stats.estimates import Ints, divide
from reportgen.wording import plain

EXITS = ["Defaulted", "Off the scale", "Left"]


class Moves(NamedTuple):
    start: Ints
    end: Ints
    ends: list[str]  # the grades, and then the other places where a case may end


@dataclass(frozen=True)
class Grading:
    """One model's cases in one sample. Codes past the grades are for other levels and for missing values."""

    scored: Scored
    scale: Levels  # safest first
    codes: Ints
    moves: Moves | None


class RatingScale(AdvisingEvaluation):
    column: str | None = None
    """The column that holds each case's grade. Give this or master_scale."""
    master_scale: (
        Annotated[dict[str, Probability], Field(min_length=2, max_length=MOST_LEVELS)]
        | Annotated[NonEmptyList[Probability], Field(max_length=MOST_LEVELS - 1)]
        | None
    ) = None
    """Each grade with its highest probability, as in { A = 0.01, B = 0.05, C = 1 }; or just the edges between grades,
    which are then numbered from 1."""
    order: NonEmptyList[Label] | None = Field(default=None, max_length=MOST_LEVELS)
    """For a column: its grades, safest first. The default is the order of pd, or else of the model's mean score."""
    pd: dict[str, Probability] = Field(default={}, max_length=MOST_LEVELS)
    """The probability assigned to each grade. The default is the mean of its cases' predictions."""
    previous: str | None = None
    """The column of each case's grade at the last review, for the migration matrix."""
    next: str | None = None
    """Instead of previous: the column of each case's grade at the end of the outcome period. The matrix then also
    counts the cases that defaulted, those with a value off the scale, and those that left, whose cell is empty."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.column is None) == (self.master_scale is None):
            raise ValueError("give either column, or master_scale = { A = 0.01, B = 0.05, C = 1 }.")
        if self.previous and self.next:
            raise ValueError("found previous and next; a section has one migration matrix, so give one of them.")
        if self.master_scale and self.order:
            raise ValueError("found order with master_scale, which has its own; order goes with column.")
        if (tops := self._tops) != sorted(set(tops)):
            raise ValueError(f"found master_scale = {quote(self.master_scale)}; its probabilities must rise.")
        if tops and tops[-1] != 1:
            raise ValueError(f"the master scale ends at {plain(tops[-1])}; its last grade must reach 1.")
        keys = [*map(label_key, self._declared)]
        if len(set(keys)) < len(keys):
            raise ValueError("a grade is listed twice, perhaps in another letter case.")
        if self.pd and set(map(label_key, self.pd)) != set(keys):
            raise ValueError(f"pd must list the same grades as {'order' if self.order else 'master_scale'}.")
        return self

    @property
    def _tops(self) -> list[float]:
        if isinstance(self.master_scale, list):
            return self.master_scale + [1.0] * (self.master_scale[-1] < 1)
        return list((self.master_scale or {}).values())

    @property
    def _declared(self) -> list[str]:
        if isinstance(self.master_scale, list):
            return [str(place + 1) for place in range(len(self._tops))]
        by_pd = sorted(self.pd, key=self.pd.__getitem__)
        return [*map(spelling, self.master_scale or self.order or by_pd)]

    def uses(self, key: str, data: DataOptions) -> list[ColumnUse]:
        named = {"column": self.column, "previous": self.previous, "next": self.next}
        return [ColumnUse(f"{key}.{option}", name, "text") for option, name in named.items() if name]

    def later_columns(self) -> list[str]:
        return [self.next] if self.next else []

    def unsuited(self, pairing: Pairing) -> str:
        return needs_probabilities(pairing) if self.master_scale else ""

    def check(self, key: str, pairings: Sequence[Pairing], problems: Problems) -> None:
        super().check(key, pairings, problems)
        dataset, before = pairings[0].dataset, len(problems)
        refuse_identifiers(uses := self.uses(key, dataset.options), dataset.options, problems)
        for model in {each.model: None for each in pairings if self.next and reads(each.pipeline, self.next, dataset)}:
            found = f"found {quote(self.next)}, which is known only after the outcome and is an input of {quote(model)}"
            problems.add(f"{key}.next", f"{found}; list it in data.ignore.")
        for use in uses if len(problems) == before else []:
            columns = [(each.rows.frame[use.slot], each.rows) for each in dataset.samples.values()]
            scale = Levels(self._declared or common_levels(columns).levels)
            if not any((scale.codes(values) < len(scale.levels)).any() for values, _ in columns):
                wanted = f"any of the grades {quote(scale.levels)}" if self._declared else "grades: no value is common"
                problems.add(use.key, f"found {quote(use.name)}, which does not hold {wanted}.")

    def gradings(self, evidence: Evidence) -> list[Grading]:
        found, scales = [], {}
        for each in evidence.scored:
            if each.model not in scales:
                scales[each.model] = self._scale([other for other in evidence.everything if other.model == each.model])
            scale = scales[each.model]
            if self.column:
                codes = scale.codes(_text(each, self.column))
            else:
                codes = np.searchsorted(self._tops, each.table.p).astype(np.uint8)[each.table.place]
            found.append(Grading(each, scale, codes, self._moves(each, scale, codes)))
        return found

    def _moves(self, scored: Scored, scale: Levels, codes: Ints) -> Moves | None:
        if self.previous:
            return Moves(scale.codes(_text(scored, self.previous)), codes, scale.names)
        if not (self.next and scored.sample.outcomes):
            return None
        end, size = scale.codes(_text(scored, self.next)), len(scale.levels)
        return Moves(codes, np.where(scored.sample.rows.outcome, size, end + (end >= size)), scale.names[:size] + EXITS)

    def _scale(self, scored: list[Scored]) -> Levels:
        if self._declared or not self.column:
            return Levels(self._declared)
        scored = [each for each in scored if each.sample is not each.dataset.pooled]
        found = common_levels([(_text(each, self.column), each.sample.rows) for each in scored])
        totals = np.zeros((2, len(found.names)))
        for each in scored:
            codes, mass = found.codes(_text(each, self.column)), each.sample.rows.mass
            totals += [np.bincount(codes, values, len(found.names)) for values in (mass * each.risk, mass)]
        means = np.round(divide(*totals)[: len(found.levels)], 10)
        return Levels([found.levels[place] for place in np.argsort(means, kind="stable")])


def _text(scored: Scored, name: str) -> "pd.Series":
    return scored.sample.rows.frame[ColumnUse("", name, "text").slot]
