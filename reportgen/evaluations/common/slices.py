"""Cuts a scored sample into slices, such as its segments or periods, and computes the figures of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.advice import observed_against_predicted
from reportgen.evaluations.common.censoring import outcomes_of_part, with_censored_cases
from reportgen.evaluations.evidence import Scored
from reportgen.exhibits import Cell
from reportgen.models.common.scale import Scale
from reportgen.stats import calibration, discrimination
from reportgen.stats.estimates import Estimate, Floats, Ints, undefined
from reportgen.stats.scores import ScoreTable
from reportgen.wording import say

MEASURES = {
    name: catalogue.MEASURES[name]
    for name in ("rows", "events", "event_rate", "mean_prediction", "auc", "observed_expected")
}


@dataclass(frozen=True)
class Slice:
    """A part of one model's scored sample, such as a segment, a period or a grade."""

    whole: Scored  # The scored sample that the slice is part of.
    name: str
    indices: Ints  # The positions of the slice's rows in the sample, counting any censored rows.
    table: ScoreTable
    with_censored: "Slice | None" = None  # the same slice, including its censored cases
    immature: bool = False  # True if no case was followed to the horizon, so that the slice has no usable outcomes.
    individuals: float = math.inf  # The number of people in the slice, or infinity if the data do not identify people.

    @property
    def all_cases(self) -> "Slice":
        """Return the slice including any censored cases, for the figures that need no outcomes."""
        return self.with_censored or self

    @property
    def hidden(self) -> bool:
        """Return whether the slice is so small that its figures would disclose something about individuals."""
        return min(self.table.cases, self.all_cases.individuals) < FEW_CASES

    @property
    def scale(self) -> Scale:
        return self.whole.scale

    @property
    def risk(self) -> Floats:
        """Return each row's score, oriented so that higher is riskier."""
        return self.table.risk[self.table.score_index]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Return those of `MEASURES` that the model and the sample can give."""
        table = self.table
        figures: dict[str, Estimate] = {}
        if self.whole.sample.outcomes:
            figures |= {"events": Estimate(table.count[1].sum()), "event_rate": table.event_rate()}
            auc = discrimination.auc(table)
            figures["auc"] = auc._replace(reason=auc.reason.replace("the sample has", "there are"))
        if table.probability is not None:
            figures["mean_prediction"] = Estimate(calibration.mean_prediction(self.all_cases.table))
        if table.probability is not None and self.whole.sample.outcomes:
            figures["observed_expected"] = calibration.observed_expected(table)
        need_maturity = figures.keys() - {"events", "mean_prediction"}
        figures |= self.unless_immature({name: figures[name] for name in need_maturity})
        return {"rows": Estimate(self.all_cases.table.cases)} | self.unless_hidden(figures)

    def unless_immature(self, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
        """Return the estimates, made undefined if the slice is too recent to have outcomes."""
        if self.immature:
            return dict.fromkeys(estimates, undefined(say("no {case} is followed to the horizon")))
        return estimates

    def unless_hidden(self, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
        """Return the estimates, made undefined if the slice is too small to disclose."""
        if self.hidden:
            return dict.fromkeys(estimates, undefined(say("there are fewer than {least} {cases}", least=FEW_CASES)))
        return estimates

    @property
    def rates_in_words(self) -> str:
        return observed_against_predicted(self.estimates["event_rate"].value, self.estimates["mean_prediction"].value)

    def publish(self, draft: Draft, further: dict[str, Estimate], **at: Cell) -> Row:
        """Record the slice's estimates and these further ones, and return a table row that has every column."""
        row = self.whole.key | at
        for name in MEASURES:
            row |= undefined("").columns(name)
        row |= self.whole.publish(draft, self.estimates | self.unless_hidden(further), **at)
        without_intervals = ("rows_", "events_", "mean_prediction_")
        return {key: value for key, value in row.items() if not key.startswith(without_intervals)}


def slice_by_codes(scored: Scored, codes: Ints, names: Sequence[str]) -> list[Slice]:
    """Split a sample by `codes`, each row's index into `names`. Omit empty slices, and rows with higher codes."""
    rows, whole = scored.sample.rows, scored.table
    order = np.argsort(codes, kind="stable")
    parts = []
    sizes = np.bincount(codes, minlength=len(names))
    people = np.full(len(sizes), math.inf) if rows.person is None else rows.holders(codes, len(sizes))
    for name, indices, individuals in zip(names, np.split(order, sizes.cumsum()), people, strict=False):
        if len(indices):
            risk = whole.risk[whole.score_index[indices]]
            columns = (rows.outcome[indices], rows.count[indices], rows.weight[indices])
            table = ScoreTable.of(
                risk, *columns, scored.fitted.probability, None if rows.cluster is None else rows.cluster[indices]
            )
            parts.append(Slice(scored, name, indices, table, individuals=individuals))
    return parts


def slice_with_censoring(scored: Scored, coding: Callable[[Rows], Ints], names: Sequence[str]) -> list[Slice]:
    """Slice a sample, and give each slice its own censoring weights, since their follow-up may differ.

    `coding` returns the code of each row. It receives the sample's rows including the censored ones.
    """
    [everyone] = with_censored_cases([scored])
    parts = slice_by_codes(everyone, coding(everyone.sample.rows), names)
    if everyone is scored:
        return parts
    tables = [outcomes_of_part(scored, everyone.sample.rows.take(part.indices), part.risk) for part in parts]
    return [
        Slice(scored, part.name, part.indices, table or part.table, with_censored=part, immature=table is None)
        for part, table in zip(parts, tables, strict=True)
    ]
