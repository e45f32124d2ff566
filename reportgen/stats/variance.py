"""Turns a statistic's influence values into its variance, for independent or clustered cases.

An *influence value* says how far one more unit of weight would move a statistic. Cases that always have the same
influence share a *cell*, and a statistic gives one value for each cell. The cells of a `ScoreTable` are its two classes
by its distinct scores. Those of `design_of_rows` are single rows.

A `Design` knows how the cases in the cells were sampled, so no statistic needs to.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from reportgen.stats.clusters import cluster_degrees, kish_size, renumber
from reportgen.stats.estimates import (
    NO_CASES,
    Z95,
    Bools,
    Estimate,
    Floats,
    Ints,
    critical_value,
    divide,
    proportion,
    wald,
)
from reportgen.stats.products import weighted_products
from reportgen.wording import say
from reportgen.workers.once import cached_property


class Sandwich(NamedTuple):
    """The covariance of fitted coefficients, as the model's own and a correction for the design."""

    naive: Floats  # the inverse of the information
    effects: Floats  # the matrix of design effects: the sandwich covariance over the naive one

    @classmethod
    def model_based(cls, naive: Floats) -> "Sandwich":
        """Return the covariance for a design that needs no correction."""
        return cls(naive, np.eye(len(naive)))

    @property
    def covariance(self) -> Floats:
        return self.effects @ self.naive


class Design(Protocol):
    """How the cases were sampled, which decides the variance of every statistic of them."""

    @property
    def degrees_of_freedom(self) -> float:
        """The degrees of freedom of Student's t for intervals and tests. Infinity means the normal distribution.

        NaN means that the clusters are too few, and makes every interval and p-value that uses it NaN.
        """

    @property
    def withheld(self) -> str:
        """Why there is no interval or test, in words that can follow "because", or an empty string if there are."""
        if math.isnan(self.degrees_of_freedom):
            return say("the {cases} come from too few groups, or mostly from one or two")
        return ""

    def degrees_of_classes(self, is_event: Bools) -> float:
        """Return the degrees of freedom of a variance that rests on the clusters that hold the rarer class.

        That of a logistic coefficient does. `is_event` gives each cell's class, and may be broadcast.
        """
        return self.degrees_of_freedom

    @property
    def needs_sandwich(self) -> bool:
        """True if weights or clusters make a model's own covariance of its coefficients wrong."""

    def variance(self, influence: Floats, unbiased: bool = False) -> float:
        """Return the variance of a statistic, from its influence value in each cell.

        `unbiased` asks for the factor n / (n - 1). Clusters always get theirs, since they may be few.
        """

    def covariance(self, influences: Floats, unbiased: bool = False) -> Floats:
        """Return the covariance matrix of several statistics, which lie along the first axis of `influences`."""

    def two_sample_covariance(self, influences: Floats, is_event: Bools) -> Floats:
        """Return the covariance matrix of statistics, such as AUCs, that treat each class as a sample of its own.

        `is_event` gives each cell's class, and may be broadcast.
        """

    def score_covariance(self, terms: Floats, residuals: Floats | float = 1.0) -> Floats:
        """Return the covariance matrix of a regression's score, to which a cell adds its terms times its residual.

        `terms` has a row for each coefficient, which runs along the last axis of the cells.
        """

    def curve_variance(self, settled: Floats, pending: Floats) -> Floats:
        """Return the variance at each step of a curve, such as a survival curve, along the last axis of the cells.

        From its own step on, a cell's influence is its entry in `settled`. At an earlier step, it is that step's entry
        in `pending`.
        """

    def design_effect(self, values: Callable[[], Floats]) -> float:
        """Return the factor, at least 1, by which clustering inflates the variance of a mean of the cells' values.

        It corrects formulas that already allow for weights, such as Wilson's interval and tests under a null
        hypothesis. The values come from a function, so that independent cases need not compute them.
        """

    def subset(self, kept: Bools | slice) -> "Design":
        """Return the design of the cells that are kept along the last axis."""

    def pooled(self, starts: Ints) -> "Design":
        """Return the design in which each run of cells along the last axis is one cell. `starts` rise from 0."""

    def sandwich(
        self, bread: Floats, terms: Floats, residuals: Floats | float = 1.0, kept: Ints | slice = slice(None)
    ) -> Sandwich:
        """Return the robust covariance of coefficients. `bread` is the inverse information of the `kept` terms."""
        return Sandwich(bread, bread @ self.score_covariance(terms, residuals)[kept][:, kept])

    def interval(self, value: float, variance: float, least: float = -math.inf, most: float = math.inf) -> Estimate:
        """Return a value with its Wald interval, on this design's degrees of freedom."""
        return wald(value, variance, least, most, self.degrees_of_freedom)

    def proportion(
        self, mass: Floats, square: Floats, members: Callable[[], tuple[Floats, Floats]], reason: str = NO_CASES
    ) -> Estimate:
        """Return a share of hits with Wilson's interval, as `estimates.proportion` does, but allowing for clusters.

        `members` returns how much of each cell counts among the misses, and how much among the hits.
        """
        return proportion(mass, square, reason)


@dataclass(frozen=True)
class Independent(Design):
    """Cases that were sampled one by one. The totals of each cell are all that their variances need."""

    count: Floats  # the cases in each cell
    square: Floats  # the sum of the squared case weights in each cell
    weighted: bool  # true if the weights differ

    @property
    def degrees_of_freedom(self) -> float:
        return math.inf

    @property
    def needs_sandwich(self) -> bool:
        return self.weighted

    def _factor(self, unbiased: bool) -> float:
        return bessel_factor(self.count.sum()) if unbiased else 1.0

    def variance(self, influence: Floats, unbiased: bool = False) -> float:
        flat = influence.ravel()
        return float(np.einsum("i,i,i", self.square.ravel(), flat, flat)) * self._factor(unbiased)

    def covariance(self, influences: Floats, unbiased: bool = False) -> Floats:
        return weighted_products(influences.reshape(len(influences), -1), self.square.ravel()) * self._factor(unbiased)

    def two_sample_covariance(self, influences: Floats, is_event: Bools) -> Floats:
        """Return DeLong's covariance, in which each class has its own factor n / (n - 1)."""
        of_events, of_non_events = (bessel_factor(self.count.sum(where=cells)) for cells in (is_event, ~is_event))
        weighted = influences * self.square
        weighted *= np.where(is_event, of_events, of_non_events)
        return weighted.reshape(len(influences), -1) @ influences.reshape(len(influences), -1).T

    def score_covariance(self, terms: Floats, residuals: Floats | float = 1.0) -> Floats:
        return weighted_products(terms, np.atleast_2d(self.square * residuals**2).sum(axis=0))

    def curve_variance(self, settled: Floats, pending: Floats) -> Floats:
        so_far = np.cumsum(np.atleast_2d(self.square * settled**2).sum(axis=0))
        return np.asarray(so_far + _after_each(np.atleast_2d(self.square).sum(axis=0)) * pending**2)

    def design_effect(self, values: Callable[[], Floats]) -> float:
        return 1.0

    def subset(self, kept: Bools | slice) -> "Independent":
        return Independent(self.count[..., kept], self.square[..., kept], self.weighted)

    def pooled(self, starts: Ints) -> "Independent":
        count, square = (np.add.reduceat(totals, starts, axis=-1) for totals in (self.count, self.square))
        return Independent(count, square, self.weighted)


@dataclass(frozen=True)
class Clustered(Design):
    """Cases that were sampled in clusters, such as the monthly rows of one borrower.

    Influence values are summed within each of the G clusters, and every variance has the factor G / (G - 1). Few or
    very unequal clusters lower the degrees of freedom, and leave the variance as it is.
    """

    shape: tuple[int, ...]  # the shape of a statistic's array of influence values, one for each cell
    cell: Ints  # each row's index among the flattened cells
    cluster: Ints  # each row's cluster, numbered from 0 without gaps
    count: Floats  # the cases that each row stands for
    weight: Floats

    @classmethod
    def of(cls, shape: tuple[int, ...], cell: Ints, cluster: Ints, count: Floats, weight: Floats) -> "Clustered":
        """Return the design of rows whose clusters have any whole numbers as codes."""
        return cls(shape, cell, renumber(cluster), count, weight)

    @cached_property
    def clusters(self) -> int:
        return int(self.cluster.max(initial=-1)) + 1

    @cached_property
    def degrees_of_freedom(self) -> float:
        return cluster_degrees(self._totals(1.0))

    def degrees_of_classes(self, is_event: Bools) -> float:
        degrees = [cluster_degrees(self._totals(in_class)) for in_class in self._classes(is_event)]
        return float(np.min([*degrees, self.degrees_of_freedom]))

    def class_sizes(self, is_event: Bools, influence: Floats | None = None) -> Floats:
        """Return the independent, unweighted non-events and events that would be as precise as these.

        Precision is that of the statistic with this influence, by default the event rate. Twelve monthly rows of one
        default then count about once, and a hospital's deaths nearly in full. No class counts for less than the
        effective number of clusters that hold it.
        """
        effect = self.design_effect(lambda: is_event.astype(float) if influence is None else influence)
        sizes = []
        for in_class in self._classes(is_event):
            totals, square = self._totals(in_class), (self._mass * self.weight) @ in_class
            sizes.append(max(totals.sum() ** 2 / square / effect, kish_size(totals)) if square else 0.0)
        return np.round(sizes, 6)

    @property
    def needs_sandwich(self) -> bool:
        return True

    @cached_property
    def _mass(self) -> Floats:
        return self.count * self.weight

    @cached_property
    def _position(self) -> Ints:
        """Each row's index along the last axis of the cells."""
        return self.cell % self.shape[-1]

    def _by_row(self, by_cell: Floats | Bools | float) -> Floats:
        return np.broadcast_to(by_cell, self.shape).ravel()[self.cell]

    def _classes(self, is_event: Bools) -> tuple[Floats, Floats]:
        """Return which rows are non-events, and which are events."""
        return self._by_row(~is_event), self._by_row(is_event)

    def _totals(self, by_row: Floats | float) -> Floats:
        """Return each cluster's weighted sum of the rows' values."""
        return np.bincount(self.cluster, self._mass * by_row).astype(float, copy=False)

    def _totals_within(self, by_cell: Floats | Bools) -> Floats:
        """Return each cluster's weighted sum of the cells' values, reading only the span of cells that are not 0."""
        values = np.broadcast_to(by_cell, self.shape).ravel().astype(float)
        cell, cluster, mass = self._in_cell_order
        is_used = values != 0
        rows = slice(*cell.searchsorted([is_used.argmax(), len(values) - is_used[::-1].argmax()]))
        return np.bincount(cluster[rows], mass[rows] * values[cell[rows]], self.clusters).astype(float, copy=False)

    @cached_property
    def _in_cell_order(self) -> tuple[Ints, Ints, Floats]:
        order = np.argsort(self.cell)
        return self.cell[order], self.cluster[order], self._mass[order]

    def _covariance_of(self, totals: list[Floats]) -> Floats:
        stacked = np.reshape(totals, (len(totals), self.clusters))
        return stacked @ stacked.T * bessel_factor(self.clusters)

    def variance(self, influence: Floats, unbiased: bool = False) -> float:
        return float(self.covariance(influence[None])[0, 0])

    def covariance(self, influences: Floats, unbiased: bool = False) -> Floats:
        return self._covariance_of([self._totals(self._by_row(influence)) for influence in influences])

    def two_sample_covariance(self, influences: Floats, is_event: Bools) -> Floats:
        """Return Obuchowski's (1997) covariance, in which a class's factor counts only the clusters that hold it."""
        by_row, sums, within = [self._by_row(influence) for influence in influences], [], []
        for in_class in self._classes(is_event):
            totals = np.stack([self._totals(values * in_class) for values in by_row])
            within.append(totals @ totals.T * bessel_factor(int(np.count_nonzero(self._totals(in_class)))))
            sums.append(totals)
        across = sums[0] @ sums[1].T * bessel_factor(self.clusters)
        return np.asarray(within[0] + within[1] + across + across.T)

    def score_covariance(self, terms: Floats, residuals: Floats | float = 1.0) -> Floats:
        position, by_row = self._position, self._by_row(residuals)
        return self._covariance_of([self._totals(term[position] * by_row) for term in terms])

    def curve_variance(self, settled: Floats, pending: Floats) -> Floats:
        # A cluster's total is A + pending * B, where A sums its settled rows and B is the weight of its others. Both
        # change only at the cluster's own rows, so running sums of the changes give the sums of A², AB and B².
        order = np.lexsort((self._position, self.cluster))
        step, cluster, mass = self._position[order], self.cluster[order], self._mass[order]
        gain = mass * np.nan_to_num(self._by_row(settled)[order], posinf=0, neginf=0)
        a = _running_within(gain, cluster)
        b = np.bincount(cluster, mass)[cluster] - _running_within(mass, cluster)
        aa = np.cumsum(np.bincount(step, a**2 - (a - gain) ** 2, len(pending)))
        ab = np.cumsum(np.bincount(step, a * b - (a - gain) * (b + mass), len(pending)))
        bb = _after_each(np.bincount(step, (b + mass) ** 2 - b**2, len(pending)).astype(float))
        return np.asarray(np.maximum(aa + 2 * pending * ab + pending**2 * bb, 0) * bessel_factor(self.clusters))

    def design_effect(self, values: Callable[[], Floats]) -> float:
        by_row = self._by_row(values())
        if is_constant(by_row, self._mass):  # nothing shows how alike a cluster's cases are, so each counts once
            sizes = self._totals(np.ones(len(by_row)))
            effect = float(divide(sizes @ sizes, self._mass @ self.weight))
        else:
            _, influence = mean_influence(by_row, self._mass)
            effect = self._variance_ratio(self._totals(influence), (self._mass * self.weight) @ influence**2)
        return effect if effect > 1 else 1.0  # also where it is undefined, as with a single cluster

    def _variance_ratio(self, totals: Floats, sum_of_squares: Floats | float) -> float:
        """Return the variance from the clusters' total influences, over that from the cases' squared influences."""
        return float(divide(self._covariance_of([totals])[0, 0], sum_of_squares * bessel_factor(self.count.sum())))

    def proportion(
        self, mass: Floats, square: Floats, members: Callable[[], tuple[Floats, Floats]], reason: str = NO_CASES
    ) -> Estimate:
        if mass.sum() <= 0:
            return proportion(mass, square, reason)
        misses, hits = map(self._totals_within, members())
        sizes = misses + hits
        degrees = cluster_degrees(sizes)  # of the clusters in the denominator, such as those with an event
        if math.isnan(degrees):
            return Estimate(float(mass[1] / mass.sum()))
        if mass.all():
            # With few clusters, a floor of 1 would add to Student's t and make the interval too wide. This one only
            # keeps it as wide as that of independent cases.
            floor = (Z95 / critical_value(degrees)) ** 2
            effect = max(self._variance_ratio(hits * mass[0] - misses * mass[1], square @ mass[::-1] ** 2), floor)
        else:  # a share of 0 or 1 cannot show how alike a cluster's cases are, so each cluster counts once
            effect = float(divide(sizes @ sizes, square.sum()))
        return proportion(mass, square, reason, effect, degrees)

    def _moved(self, position: Ints, size: int) -> "Clustered":
        """Return the design with each row at a new index along a last axis of this size."""
        return replace(self, shape=(*self.shape[:-1], size), cell=self.cell // self.shape[-1] * size + position)

    def subset(self, kept: Bools | slice) -> "Clustered":
        is_kept = np.zeros(self.shape[-1], dtype=bool)
        is_kept[kept] = True
        rows = is_kept[self._position]
        fewer = Clustered.of(self.shape, self.cell[rows], self.cluster[rows], self.count[rows], self.weight[rows])
        return fewer._moved(np.cumsum(is_kept)[fewer._position] - 1, int(is_kept.sum()))

    def pooled(self, starts: Ints) -> "Clustered":
        return self._moved(starts.searchsorted(self._position, side="right") - 1, len(starts))


def design_of_rows(count: Floats, weight: Floats, cluster: Ints | None = None) -> Design:
    """Return the design whose cells are single rows. Without cluster codes, the cases are independent.

    >>> ones = np.ones(4)
    >>> mean, influence = mean_influence(np.array([0.0, 0, 1, 1]), ones)
    >>> round(design_of_rows(ones, ones).variance(influence, unbiased=True), 4)
    0.0833
    >>> design_of_rows(ones, ones, cluster=np.array([7, 7, 9, 9])).variance(influence)
    0.25
    """
    if cluster is None:
        return Independent(count, count * weight**2, bool(np.ptp(weight)))
    return Clustered.of(count.shape, np.arange(len(count)), cluster, count, weight)


def mean_influence(values: Floats, mass: Floats) -> tuple[float, Floats]:
    """Return the weighted mean of the cells' values, and each cell's influence on it."""
    total = mass.sum()
    mean = float(np.vdot(mass, values) / total)
    return mean, (values - mean) / total


def is_constant(values: Floats, mass: Floats) -> bool:
    """Return whether all the values that have weight are equal, so that their influence would be only round-off."""
    present = values[mass > 0]
    return bool((present == present[:1]).all())


def bessel_factor(units: float) -> float:
    """Return n / (n - 1), or NaN for a single unit, which shows no variance."""
    return float(units / (units - 1)) if units != 1 else math.nan


def _after_each(values: Floats) -> Floats:
    """Return, at each index, the sum of the values after it."""
    return np.append(np.cumsum(values[:0:-1])[::-1], 0)


def _running_within(values: Floats, sorted_cluster: Ints) -> Floats:
    """Return running sums that start afresh in each cluster."""
    running = np.cumsum(values)
    return np.asarray(running - (running - values)[sorted_cluster.searchsorted(sorted_cluster)])
