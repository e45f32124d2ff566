"""Sorts one model's scores on one sample into a table, which every statistic of performance reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.cohort import Censored, Cohort
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, divide
from reportgen.stats.quantiles import quantiles
from reportgen.stats.ranks import Ranks
from reportgen.stats.variance import Clustered, Design, Independent
from reportgen.wording import say
from reportgen.workers.once import cached_property

EVENT_CELLS = np.array([[False], [True]])  # marks the events' row in an array by class and score


def _cumulative(by_class: Floats) -> Floats:
    """Return each class's running totals, starting from zero."""
    totals = np.zeros((len(by_class), by_class.shape[1] + 1))
    np.cumsum(by_class, axis=1, out=totals[:, 1:])
    return totals


@dataclass(frozen=True)
class ScoreTable:
    """The distinct scores from safest to riskiest, with totals for non-events (row 0) and events (row 1).

    A *cut* is a number of distinct scores, counted from the safest, that are accepted; the rest are
    flagged. Ties therefore stay together, and no result depends on the order of rows.

    The table of a censored sample holds the cases with a known outcome, weighted to stand for the others too.
    """

    risk: Floats  # the distinct scores, ascending; higher means the event is more likely
    probability: Floats | None  # each score's probability, or None if the scores give none
    count: Floats  # the number of cases, by class and score
    mass: Floats  # the sum of case weights, by class and score
    square: Floats  # the sum of squared case weights, by class and score
    score_index: Ints  # each row's index among the distinct scores
    weighted: bool  # true if the weights differ
    clustered: Clustered | None = None  # None if the cases are independent
    censored: Censored | None = None  # None unless some cases were censored before the horizon
    with_censored: "ScoreTable | None" = None  # the table of the cohort's rows, in which those look like non-events

    @classmethod
    def of(
        cls,
        risk: Floats | Ranks,
        outcome: Bools,
        count: Floats,
        weight: Floats,
        to_probability: Callable[[Floats], Floats | None] = np.asarray,
        cluster: Ints | None = None,
    ) -> "ScoreTable":
        """Return the table of these rows.

        A row stands for `count` cases, each of this `weight`. `to_probability` maps risks to probabilities, or returns
        None if they give none. With `cluster`, each row's cluster code, the intervals from the table allow for
        dependence within clusters.
        """
        ranks = Ranks.of(risk)
        distinct, index = ranks.distinct, ranks.index
        cell = index + len(distinct) * outcome

        def total(values: Floats) -> Floats:
            return np.bincount(cell, values, 2 * len(distinct)).reshape(2, -1).astype(float, copy=False)

        cases = total(count)
        mass, square = (cases, cases) if np.all(weight == 1) else (total(count * weight), total(count * weight**2))
        clustered = None if cluster is None else Clustered.of(cases.shape, cell, cluster, count, weight)
        return cls(distinct, to_probability(distinct), cases, mass, square, index, bool(np.ptp(weight)), clustered)

    @classmethod
    def of_cohort(
        cls, risk: Floats | Ranks, cohort: Cohort, to_probability: Callable[[Floats], Floats | None] = np.asarray
    ) -> "ScoreTable":
        """Return the table of a cohort's known outcomes, under its censoring weights. `risk` is for all its rows."""
        everyone = cls.of(risk, cohort.outcome, cohort.count, cohort.weight, to_probability, cohort.cluster)
        if not cohort.censored.any():
            return everyone
        rows = np.flatnonzero(~cohort.censored)
        outcome, weight = cohort.outcome[rows], (cohort.weight * cohort.censoring_weights)[rows]
        cluster = None if cohort.cluster is None else cohort.cluster[rows]
        table = cls.of(everyone.ranks.take(rows), outcome, cohort.count[rows], weight, to_probability, cluster)
        cell = table.score_index + len(table.risk) * outcome
        return replace(table, censored=Censored(cohort, table.count.shape, rows, cell), with_censored=everyone)

    @property
    def all_cases(self) -> "ScoreTable":
        """The table with any censored cases, for counts and predictions. Its non-events include the censored."""
        return self.with_censored or self

    @property
    def ranks(self) -> Ranks:
        """The order of the rows' scores."""
        return Ranks(self.risk, self.score_index)

    def without_clusters(self) -> "ScoreTable":
        """Return the table as if its cases were independent, for a test that allows for clusters in its own way."""
        if self.censored is None:
            return replace(self, clustered=None)
        if self.censored.cohort.cluster is None:
            return self
        design = replace(self.censored, cohort=replace(self.censored.cohort, cluster=None))
        return replace(self, clustered=None, censored=design, with_censored=self.all_cases.without_clusters())

    def cohort_part(self, kept: Bools) -> "ScoreTable | None":
        """Return a censored sample's table at the kept scores of `all_cases`, under censoring weights of their own.

        It is None if those cases were not followed long enough to estimate their risk.
        """
        assert self.censored is not None
        everyone = self.all_cases
        rows = np.flatnonzero(kept[everyone.score_index])
        if not (cohort := self.censored.cohort.take(rows)).is_estimable:
            return None
        scores = everyone.risk[kept]

        def to_probability(risk: Floats) -> Floats | None:
            if everyone.probability is None:
                return None
            return everyone.p[kept] if len(risk) == len(scores) else everyone.p[kept][scores.searchsorted(risk)]

        return ScoreTable.of_cohort(everyone.ranks.take(rows), cohort, to_probability)

    @property
    def design(self) -> Design:
        """The sampling design, which turns influence values by class and score into variances."""
        return self.censored or self.clustered or Independent(self.count, self.square, self.weighted)

    @property
    def cluster(self) -> Ints | None:
        """Each row's cluster, or None if the cases are independent."""
        return self.clustered.cluster if self.clustered else None

    @property
    def p(self) -> Floats:
        """The probability at each distinct score. It is an error to ask for those of scores that give none."""
        if self.probability is None:
            raise ValueError("these scores are not probabilities")
        return self.probability

    @property
    def row_p(self) -> Floats:
        """The probability of each row."""
        return self.p[self.score_index]

    @property
    def row_risk(self) -> Floats:
        """The score of each row."""
        return self.risk[self.score_index]

    @cached_property
    def cases(self) -> float:
        return float(self.count.sum())

    @cached_property
    def pooled(self) -> Floats:
        """The weight of both classes at each score."""
        return np.asarray(self.mass.sum(axis=0))

    @cached_property
    def accepted(self) -> Floats:
        """The weight of each class that each cut accepts."""
        return _cumulative(self.mass)

    @cached_property
    def accepted_square(self) -> Floats:
        """The sum of squared weights of each class that each cut accepts."""
        return self.accepted if self.square is self.mass else _cumulative(self.square)

    @property
    def totals(self) -> Floats:
        """The total weight of the non-events and of the events."""
        return self.accepted[:, -1]

    @cached_property
    def effective_sizes(self) -> Floats:
        """The independent, unweighted non-events and events that would be as precise as these, by Kish's formula."""
        if self.clustered:
            return self.clustered.class_sizes(EVENT_CELLS)
        # Rounding keeps a whole number of equally weighted cases whole.
        return np.asarray(np.nan_to_num(divide(self.totals**2, self.accepted_square[:, -1])).round(6))

    @property
    def rarer(self) -> float:
        """The effective size of the smaller class, on which the accuracy of a normal interval depends."""
        return float(self.effective_sizes.min())

    @cached_property
    def flagged(self) -> Floats:
        """The weight of each class that each cut flags."""
        return self.totals[:, None] - self.accepted

    @cached_property
    def accept_rate(self) -> Floats:
        """The share of the weight that each cut accepts."""
        return np.asarray(self.accepted.sum(axis=0) / self.totals.sum())

    @property
    def one_class(self) -> str:
        """The reason why events cannot be compared with non-events, or an empty string if they can."""
        if self.totals.all():
            return ""
        return say("the sample has no {events}" if self.totals[0] else "the sample has no {non_events}")

    def event_rate(self, start: int = 0, stop: int = -1) -> Estimate:
        """Return the event rate among the scores between two cuts, which by default is that of all cases."""
        mass, square = (sums[:, stop] - sums[:, start] for sums in (self.accepted, self.accepted_square))

        def members() -> tuple[Floats, Floats]:
            between = np.zeros(len(self.risk))
            between[start : None if stop == -1 else stop] = 1
            return np.where(EVENT_CELLS, 0, between), np.where(EVENT_CELLS, between, 0)

        return self.design.proportion(mass, square, members)

    def quantiles(self, shares: ArrayLike) -> Floats:
        """Return the weighted quantiles of the risks."""
        return quantiles(self.risk, self.pooled, self.cases, shares)

    def cuts(self, risks: ArrayLike) -> Ints:
        """Return the cuts that accept scores up to and including these."""
        return np.asarray(np.searchsorted(self.risk, np.asarray(risks), side="right"))

    def group_cuts(self, groups: int) -> Ints:
        """Return the cuts between groups of about equal weight. Heavy ties give fewer groups."""
        return np.unique(np.r_[0, self.cuts(self.quantiles(np.arange(1, groups + 1) / groups))])

    def drawing_cuts(self, points: int = 150) -> Ints:
        """Return few enough cuts to draw, evenly spaced along the ROC curve and on both sides of its jumps."""
        if len(self.risk) <= points:
            return np.arange(len(self.risk) + 1)
        path = (self.accepted / np.where(self.totals > 0, self.totals, 1)[:, None]).sum(axis=0)
        # The irrational offset keeps targets off the path's own steps, where rounding would decide.
        after = np.searchsorted(path, (np.arange(points) + 0.5**0.5) / points * path[-1])
        jumps = after[path[after] - path[after - 1] > 0.5**0.5 * path[-1] / points]
        return np.unique(np.r_[0, jumps - 1, after, len(self.risk)])
