"""Cuts a scored sample into slices, such as its segments or periods, and computes the figures of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.data.rows import Rows, Sample
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.advice import observed_against_predicted
from reportgen.evaluations.common.censoring import outcomes_of_part, with_censored_cases
from reportgen.evaluations.evidence import Scored
from reportgen.exhibits import Cell
from reportgen.features.bands import OTHER
from reportgen.features.binning import MISSING
from reportgen.models.common.scale import Scale
from reportgen.stats import calibration, correlated, discrimination
from reportgen.stats.design_effects import Clustering, Trials, clusterings
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, undefined
from reportgen.stats.scores import ScoreTable
from reportgen.stats.vasicek import Scenarios
from reportgen.wording import join_words, say

INDEPENDENT = Clustering()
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
    cluster: Ints | None = None  # Each row's cluster, coded alike in all slices, or None if the cases are independent.
    rate_clustering: Clustering = INDEPENDENT  # What clusters do to the event rate.
    level_clustering: Clustering = INDEPENDENT  # What they do to observed / expected.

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

    @property
    def event_rate(self) -> Estimate:
        """Return the event rate, whose interval borrows a design effect from the other slices if events are few."""
        if self.cluster is None:
            return self.table.event_rate()
        return correlated.event_rate(self.table, self.rate_clustering)

    def trials(self, hit: Bools | None = None) -> Trials:
        """Return the rows of a clustered slice, with any censored ones. By default, the hits are the events."""
        assert self.cluster is not None
        rows, censored = self.all_cases.whole.sample.rows, self.table.censored
        count = rows.count[self.indices]
        if hit is not None:
            return Trials(self.cluster, hit, count, rows.weight[self.indices])
        hit = rows.outcome[self.indices]
        observed = None if censored is None else censored.cohort.pseudo_values(hit)
        return Trials(self.cluster, hit, count, rows.weight[self.indices], observed=observed)

    def level_p(self, noise: float, scenarios: Scenarios | None) -> float:
        """Return the p-value of there being as many events as expected. `noise` multiplies the variance."""
        return correlated.level_p(self.table, self.whole.table, noise, self.level_clustering, scenarios)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Return those of `MEASURES` that the model and the sample can give."""
        table = self.table
        figures: dict[str, Estimate] = {}
        if self.whole.sample.outcomes:
            figures |= {"events": Estimate(table.count[1].sum()), "event_rate": self.event_rate}
            auc = discrimination.auc(table)
            figures["auc"] = auc._replace(reason=auc.reason.replace("the sample has", "there are"))
        if table.probability is not None:
            figures["mean_prediction"] = Estimate(calibration.mean_prediction(self.all_cases.table))
        if table.probability is not None and self.whole.sample.outcomes:
            ratio = calibration.observed_expected(table.without_clusters())
            figures["observed_expected"] = ratio if self.cluster is None else self.level_clustering.widened(ratio)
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


def whole_slice(scored: Scored) -> Slice:
    """Return the whole sample as one slice."""
    [everyone] = with_censored_cases([scored])
    rows = everyone.sample.rows
    part = Slice(everyone, "All", np.arange(len(rows.count)), everyone.table, cluster=rows.cluster)
    if everyone is not scored:
        part = replace(part, whole=scored, table=scored.table, with_censored=part)
    return _with_clustering([part])[0]


def slice_with_censoring(scored: Scored, coding: Callable[[Rows], Ints], names: Sequence[str]) -> list[Slice]:
    """Slice a sample, and give each slice its own censoring weights, since their follow-up may differ.

    `coding` receives the sample's rows including the censored ones, and returns each one's index into `names`. Empty
    slices are omitted, and so are rows with higher codes.
    """
    [everyone] = with_censored_cases([scored])
    parts = _slice_by_codes(everyone, coding(everyone.sample.rows), names)
    if everyone is not scored:
        parts = [_known_outcomes(scored, part) for part in parts]
    return _with_clustering(parts)


def _slice_by_codes(scored: Scored, codes: Ints, names: Sequence[str]) -> list[Slice]:
    rows, whole = scored.sample.rows, scored.table
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes, minlength=len(names))
    people = np.full(len(sizes), math.inf) if rows.person is None else rows.holders(codes, len(sizes))
    found = [each for each in zip(names, np.split(order, sizes.cumsum()), people, strict=False) if len(each[1])]
    clusters = _clusters(rows, [indices for name, indices, _ in found if name not in (OTHER, MISSING)])
    parts = []
    for name, indices, individuals in found:
        risk, cluster = whole.risk[whole.score_index[indices]], None if clusters is None else clusters[indices]
        columns = (rows.outcome[indices], rows.count[indices], rows.weight[indices])
        table = ScoreTable.of(risk, *columns, scored.fitted.probability, cluster)
        parts.append(Slice(scored, name, indices, table, individuals=individuals, cluster=cluster))
    return parts


def _clusters(rows: Rows, named: Sequence[Ints]) -> Ints | None:
    """Return the rows' clusters for a division into the `named` slices, or None if the cases count as independent.

    If each slice is one group, such as a hospital, its figures describe that very group. Only the repeated rows of a
    person within it are then dependent.
    """
    if rows.cluster is None or not named or any(np.ptp(rows.cluster[indices]) for indices in named):
        return rows.cluster
    return None if groups_are_persons(rows) else rows.person


def groups_are_persons(rows: Rows) -> bool:
    """Return whether the groups are small enough to be treated as persons, and not as sites such as hospitals."""
    return rows.person is not None and rows.group is not None and np.array_equal(rows.person, rows.group)


def _known_outcomes(scored: Scored, part: Slice) -> Slice:
    """Return a slice of all cases as a slice of those whose outcome is known."""
    rows = replace(part.whole.sample.rows.take(part.indices), group=part.cluster)
    table = outcomes_of_part(scored, rows, part.risk)
    return replace(part, whole=scored, table=table or part.table, with_censored=part, immature=table is None)


def _with_clustering(parts: list[Slice]) -> list[Slice]:
    """Give the slices of a clustered sample their design effects."""
    if not parts or parts[0].cluster is None or not parts[0].whole.sample.outcomes:
        return parts
    trials = [part.trials() for part in parts]
    rates = levels = clusterings(trials)
    if parts[0].table.probability is not None:
        tables = (part.all_cases.table for part in parts)
        levels = clusterings(
            [each._replace(expected=table.p[table.score_index]) for each, table in zip(trials, tables, strict=True)]
        )
    return [
        replace(part, rate_clustering=rate, level_clustering=level)
        for part, rate, level in zip(parts, rates, levels, strict=True)
    ]


def censored_footnote(sample: Sample) -> str:
    """Return the sentence that explains the counts of a censored sample's table, or an empty string for any other."""
    return say("{Cases} include the censored, for which each observed rate allows.") if sample.censored else ""


def inconclusive_for(names: Sequence[str]) -> str:
    """Return the sentence, after a space, that ends a lead by naming what is inconclusive. It is empty if none is."""
    return f" The evidence is inconclusive for {join_words(list(dict.fromkeys(names)), 5)}." if names else ""
