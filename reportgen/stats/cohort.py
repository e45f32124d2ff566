"""Holds the follow-up of a censored sample, and gives variances that allow for its estimated censoring weights.

A statistic of the known outcomes changes with each case in two ways: through the case's own outcome, and through the
weights of the others, which depend on who was censored when. The second is the term of the censoring martingale.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reportgen.stats.estimates import NO_CASES, Bools, Estimate, Floats, Ints, divide
from reportgen.stats.ranks import Ranks
from reportgen.stats.survival import from_the_end
from reportgen.stats.variance import Design, design_of_rows, is_constant, mean_influence
from reportgen.workers.once import cached_property

NOT_FOLLOWED = "no {case} is followed to the horizon"  # A template for why a risk has no estimate.


class _Losses(NamedTuple):
    """The censoring at each distinct time before the horizon."""

    stage: Ints  # each row's index among the distinct times, in which all from the horizon on are one
    lost: Floats  # the weight censored at each time but the last
    later: Floats  # the weight followed beyond each time but the last


class FollowUpStates:
    """Tells how each row's follow-up ended, for a class that has these four fields."""

    time: Floats
    ended: Bools
    competed: Bools | None
    horizon: float

    @property
    def exited(self) -> Bools:
        """Whether each row's follow-up ended with the event or a competing one, at any time."""
        return self.ended if self.competed is None else self.ended | self.competed

    @property
    def competed_by_horizon(self) -> Bools:
        """Whether each row had a competing event, no later than the horizon."""
        return self.exited & ~self.ended & (self.time <= self.horizon)

    @cached_property
    def censored(self) -> Bools:
        """Whether each row was last seen before the horizon, with neither the event nor a competing one."""
        return ~self.exited & (self.time < self.horizon)


@dataclass(frozen=True)
class Cohort(FollowUpStates):
    """All the cases of a sample, or of a part of it, including those that were censored before the horizon."""

    time: Floats
    ended: Bools  # whether follow-up ended with the event, even after the horizon
    competed: Bools | None  # likewise for a competing event, or None if the spec has none
    horizon: float
    count: Floats
    weight: Floats  # the sampling weights
    cluster: Ints | None = None

    def take(self, rows: Bools | Ints) -> "Cohort":
        competed = None if self.competed is None else self.competed[rows]
        cluster = None if self.cluster is None else self.cluster[rows]
        part = Cohort(
            self.time[rows], self.ended[rows], competed, self.horizon, self.count[rows], self.weight[rows], cluster
        )
        if "_stages" in vars(self):  # the part then need not sort its times again
            vars(part)["_stages"] = self._stages.take(rows)
        return part

    @cached_property
    def mass(self) -> Floats:
        return self.count * self.weight

    @cached_property
    def square(self) -> Floats:
        """Each row's sum of squared sampling weights."""
        return self.mass * self.weight

    @cached_property
    def outcome(self) -> Bools:
        """Whether each row had the event by the horizon."""
        return self.ended & (self.time <= self.horizon)

    @property
    def has_competing_events(self) -> bool:
        return self.competed is not None and bool((self.competed & (self.time < self.horizon)).any())

    @property
    def is_estimable(self) -> bool:
        """Whether the risk at the horizon has an estimate. It has none if the last to be followed is censored."""
        return len(self.time) > 0 and not self.censored[self.time == self.time.max()].any()

    @cached_property
    def design(self) -> Design:
        """The design whose cells are the cohort's rows."""
        return design_of_rows(self.count, self.weight, self.cluster)

    @cached_property
    def _stages(self) -> Ranks:
        return Ranks.of(np.minimum(self.time, self.horizon))

    @cached_property
    def _losses(self) -> _Losses:
        stage = self._stages.index
        lost = np.bincount(stage, self.mass * self.censored)[:-1].astype(float, copy=False)
        return _Losses(stage, lost, from_the_end(np.bincount(stage, self.mass))[1:])

    @cached_property
    def censoring_weights(self) -> Floats:
        """One over each case's chance of being observed until its outcome was known, or 0 if it never was.

        Censored cases pass their weight to those followed for longer, so the weighted event rate is Kaplan-Meier's,
        or with competing events Aalen-Johansen's.
        """
        stage, lost, later = self._losses
        return np.where(self.censored, 0, np.cumprod(np.r_[1, 1 + lost / later])[stage])

    @cached_property
    def event_rate(self) -> float:
        """The Kaplan-Meier or Aalen-Johansen risk at the horizon."""
        return float(self.mass @ (self.censoring_weights * self.outcome) / self.mass.sum())

    def pseudo_values(self, values: Floats | Bools) -> Floats:
        """Return each row's influence on the censoring-weighted total of these values. Censored rows' are not read.

        They behave like values observed in full: their mean is the estimate, and their spread gives its variance.

        >>> time, ones = np.array([1.0, 2, 3, 9]), np.ones(4)
        >>> cohort = Cohort(time, time == 3, None, 5, ones, ones)
        >>> cohort.pseudo_values(cohort.outcome).round(2).tolist()
        [0.5, 0.5, 1.5, -0.5]
        """
        stage, lost, later = self._losses
        weighted = self.censoring_weights * values
        # A case that is censored at some time is given the mean of those followed for longer.
        later_mean = from_the_end(np.bincount(stage, self.mass * weighted))[1:] / (later + lost)
        expected_gain = np.r_[0, np.cumsum(later_mean * lost / later)]
        weighted += np.r_[-expected_gain, np.r_[later_mean, 0] - expected_gain][self._state]
        return np.asarray(weighted)

    @cached_property
    def _state(self) -> Ints:
        """Each row's stage, counted on from the last one if the row is censored."""
        return np.asarray(self._stages.index + len(self._stages.distinct) * self.censored)


@dataclass(frozen=True)
class Censored(Design):
    """Cases with a known outcome, weighted to stand for a cohort's censored cases too. They may also be clustered.

    Influence values are turned into pseudo-values for the cohort's rows, whose own design then gives the variance.
    """

    cohort: Cohort
    shape: tuple[int, ...]  # the shape of a statistic's array of influence values, one for each cell
    rows: Ints  # the cohort's rows that lie in a cell
    cell: Ints  # the index of each of those among the flattened cells

    @property
    def degrees_of_freedom(self) -> float:
        return self.cohort.design.degrees_of_freedom

    def degrees_of_classes(self, is_event: Bools) -> float:
        return self.cohort.design.degrees_of_classes(self.cohort.outcome)

    @property
    def needs_sandwich(self) -> bool:
        return True

    @cached_property
    def _cell_of_row(self) -> Ints:
        """The cell of each of the cohort's rows, or -1 for one in no cell."""
        cell = np.full(len(self.cohort.time), -1)
        cell[self.rows] = self.cell
        return cell

    def _flat(self, by_cell: Floats | Bools | float) -> Floats:
        return np.broadcast_to(by_cell, self.shape).ravel()

    def _by_row(self, by_cell: Floats | Bools | float) -> Floats:
        """Return the values for all the cohort's rows, with 0 for those in no cell."""
        return np.append(self._flat(by_cell), 0.0)[self._cell_of_row]

    def _pseudo_values(self, by_cell: Floats) -> Floats:
        return self.cohort.pseudo_values(self._by_row(by_cell))

    def _cell_totals(self, by_row: Floats) -> Floats:
        return np.bincount(self.cell, by_row[self.rows], math.prod(self.shape)).reshape(self.shape).astype(float)

    @cached_property
    def _square(self) -> Floats:
        """The sum of the squared weights in each cell, with the censoring weights."""
        return self._cell_totals(self.cohort.square * self.cohort.censoring_weights**2)

    def variance(self, influence: Floats, unbiased: bool = False) -> float:
        return self.cohort.design.variance(self._pseudo_values(influence), unbiased)

    def covariance(self, influences: Floats, unbiased: bool = False) -> Floats:
        by_row = np.empty((len(influences), len(self.cohort.time)))
        for index, influence in enumerate(influences):
            by_row[index] = self._pseudo_values(influence)
        return self.cohort.design.covariance(by_row, unbiased)

    def two_sample_covariance(self, influences: Floats, is_event: Bools) -> Floats:
        """Return the covariance of one sample, since a censored case belongs to neither class."""
        return self.covariance(influences, unbiased=True)

    def score_covariance(self, terms: Floats, residuals: Floats | float = 1.0) -> Floats:
        return self.covariance(np.stack([np.broadcast_to(term * residuals, self.shape) for term in terms]))

    def curve_variance(self, settled: Floats, pending: Floats) -> Floats:
        raise TypeError("a curve over time is estimated from the whole cohort, without censoring weights")

    def design_effect(self, values: Callable[[], Floats]) -> float:
        """Return the variance of a mean over that with known weights and independent cases. It can be below 1."""
        mass = self._cell_totals(self.cohort.mass * self.cohort.censoring_weights)
        by_cell = np.broadcast_to(values(), self.shape)
        influence = np.zeros(self.shape) if is_constant(by_cell, mass) else mean_influence(by_cell, mass)[1]
        by_row = self._pseudo_values(influence)
        return self._censoring_effect(influence, by_row) * self.cohort.design.design_effect(lambda: by_row)

    def effect_of(self, by_cell: Floats, by_row: Floats) -> float:
        """Return the design effect of a total with influence values `by_row`, over the total of `by_cell`."""
        effect = self._censoring_effect(by_cell, by_row)
        return effect * self.cohort.design.design_effect(lambda: by_row)

    def _censoring_effect(self, by_cell: Floats, by_row: Floats) -> float:
        """Return the factor by which estimating the weights changes a variance, or 1 if there is no variance."""
        with_known_weights = self._square.ravel() @ self._flat(by_cell) ** 2
        effect = float(divide(self.cohort.square @ by_row**2, with_known_weights))
        return effect if effect > 0 else 1.0

    def proportion(
        self, mass: Floats, square: Floats, members: Callable[[], tuple[Floats, Floats]], reason: str = NO_CASES
    ) -> Estimate:
        misses, hits = members()
        share = np.nan_to_num(divide(mass[1], mass.sum()))
        residuals = hits - share * (misses + hits) if mass.all() else np.zeros(self.shape)
        by_row = self._pseudo_values(residuals)

        def of_rows() -> tuple[Floats, Floats]:
            """Give each row its part of the denominator, and the hits that make its residual the pseudo-value."""
            size = self._by_row(misses + hits) * self.cohort.censoring_weights
            row_hits = by_row + share * size
            return size - row_hits, row_hits

        return self.cohort.design.proportion(mass, square * self._censoring_effect(residuals, by_row), of_rows, reason)

    def of_rows(self) -> "Censored":
        """Return the design whose cells are the single rows with a known outcome."""
        return replace(self, shape=self.rows.shape, cell=np.arange(len(self.rows)))

    def _moved(self, position: Ints, size: int) -> "Censored":
        """Return the design with each row at a new index along a last axis of this size."""
        return replace(self, shape=(*self.shape[:-1], size), cell=self.cell // self.shape[-1] * size + position)

    def subset(self, kept: Bools | slice) -> "Censored":
        is_kept = np.zeros(self.shape[-1], dtype=bool)
        is_kept[kept] = True
        position = self.cell % self.shape[-1]
        stays = is_kept[position]
        fewer = replace(self, rows=self.rows[stays], cell=self.cell[stays])
        return fewer._moved(np.cumsum(is_kept)[position[stays]] - 1, int(is_kept.sum()))

    def pooled(self, starts: Ints) -> "Censored":
        return self._moved(starts.searchsorted(self.cell % self.shape[-1], side="right") - 1, len(starts))
