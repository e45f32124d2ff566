"""Computes Cox's partial likelihood and its derivatives, with weights and Efron's or Breslow's rule for ties."""

from typing import Literal

import numpy as np

from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.products import weighted_products
from reportgen.stats.survival import from_the_end
from reportgen.workers.once import cached_property

Ties = Literal["efron", "breslow"]
MOST_STEPS = 10_000  # Efron's sum over a larger tie is taken at this many even steps
MAX_LINEAR_PREDICTOR = 150  # caps a centred linear predictor, so that the square of its exponential is still finite


class RiskSets:
    """The cases at risk at each time with an event.

    `ended` marks the rows that had the event; the others are censored. `mass` is each row's total weight.

    Entry 0 of an array over times is for the time before the first. Efron's rule takes tied events out of the risk set
    in steps, and Breslow's has one step for each time.
    """

    def __init__(self, time: Floats, ended: Bools, count: Floats, weight: Floats, ties: Ties) -> None:
        self.times = np.unique(time[ended])
        self.last = self.times.searchsorted(time, side="right")  # the last time at which each row is at risk
        self.ended, self.mass = ended, count * weight
        self.events = self.totals(self.mass * ended)
        tied = np.maximum(self.totals(count * ended), 1) if ties == "efron" else np.ones(len(self.events))
        self._steps = np.minimum(tied, MOST_STEPS).astype(int)
        self._starts = np.cumsum(self._steps) - self._steps
        self.step_time = np.repeat(np.arange(len(tied)), self._steps)
        within = np.arange(len(self.step_time)) - self._starts[self.step_time]
        # The share of a time's events that have left the risk set at each step.
        self.gone = (within + 0.5) / self._steps[self.step_time] - 0.5 / tied[self.step_time]

    def totals(self, values: Floats) -> Floats:
        """Return, for each time, the sum of the values of the rows that are last at risk then."""
        return np.bincount(self.last, values, len(self.times) + 1).astype(float, copy=False)

    def over_steps(self, values: Floats) -> Floats:
        """Return each time's mean over its steps, times the weight of its events."""
        return np.asarray(np.add.reduceat(values, self._starts) * self.events / self._steps)


class PartialLikelihood:
    """The partial likelihood at one set of coefficients.

    The derivatives take a `trend`, a factor for each event time, which gives those of effects that change with time.
    """

    def __init__(self, sets: RiskSets, design: Floats, coefficients: Floats) -> None:
        self._sets, self._design = sets, design
        linear = np.clip(design @ coefficients, -MAX_LINEAR_PREDICTOR, MAX_LINEAR_PREDICTOR)
        self._ratio = np.exp(linear)
        self._risk = sets.mass * self._ratio
        at_risk, failing = from_the_end(sets.totals(self._risk)), sets.totals(self._risk * sets.ended)
        self._remaining = at_risk[sets.step_time] - sets.gone * failing[sets.step_time]
        self.log = float((sets.mass * sets.ended) @ linear - sets.over_steps(np.log(self._remaining)).sum())
        self.hazard, self._tie_correction = (sets.over_steps(sets.gone**power / self._remaining) for power in (0, 1))

    @cached_property
    def _squares(self) -> list[Floats]:
        """The hazard increments over the risk set's total, times the powers 0, 1 and 2 of the share that has left."""
        return [self._sets.over_steps(self._sets.gone**power / self._remaining**2)[:, None] for power in range(3)]

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Each column's risk-weighted sum over those at risk, and over those with the event."""
        sets = self._sets
        leaving, failing = (np.zeros((len(sets.events), self._design.shape[1])) for _ in range(2))
        events = np.flatnonzero(sets.ended)
        event_times = sets.last[events]
        for index, values in enumerate(self._design.T):
            weighted = self._risk * values
            leaving[:, index] = sets.totals(weighted)
            failing[:, index] = np.bincount(event_times, weighted[events], len(failing))
        return from_the_end(leaving), failing

    def _accrued(self, full: Floats, tie_correction: Floats) -> Floats:
        """Return, for each row, a sum over its times at risk. A tied event is at risk for part of its own time."""
        sets = self._sets
        return np.asarray(
            (np.cumsum(full, axis=0)[sets.last].T - sets.ended * tie_correction[sets.last].T) * self._ratio
        ).T

    def _expected(self, trend: Floats) -> Floats:
        """Return each row's expected number of events, with each time's part multiplied by the trend."""
        return self._accrued(trend * self.hazard, trend * self._tie_correction)

    def _trend(self, trend: Floats | None) -> Floats:
        return np.ones(len(self.hazard)) if trend is None else trend

    def score(self, trend: Floats | None = None) -> Floats:
        """Return the gradient of the log partial likelihood."""
        sets, trend = self._sets, self._trend(trend)
        return np.asarray(sets.mass * (sets.ended * trend[sets.last] - self._expected(trend)) @ self._design)

    def _mean_increments(self, trend: Floats) -> tuple[Floats, Floats]:
        """Return each time's hazard increment times the columns' means over the risk set, and its tie correction."""
        (at_risk, failing), squares = self._moments, [trend[:, None] * square for square in self._squares]
        return at_risk * squares[0] - failing * squares[1], at_risk * squares[1] - failing * squares[2]

    def information(self, trend: Floats | None = None) -> Floats:
        """Return minus the Hessian of the log partial likelihood."""
        trend = self._trend(trend)
        (at_risk, failing), (full, tie_correction) = self._moments, self._mean_increments(trend)
        weights = self._sets.mass * self._expected(trend)
        squares = weighted_products(self._design.T, np.maximum(weights, 0))
        if (weights < 0).any():  # only a trend makes any negative
            squares -= weighted_products(self._design.T, np.maximum(-weights, 0))
        return np.asarray(squares - at_risk.T @ full + failing.T @ tie_correction)

    def information_terms(self) -> Floats:
        """Return a column for each row, whose product with itself is nearly a case's part of the information.

        It compares the row with its risk sets' average mean, and so leaves out how that mean moves over time.
        """
        trend = self._trend(None)
        expected, means = self._expected(trend), self._accrued(*self._mean_increments(trend)).T
        return np.asarray((self._design.T * expected - means) / np.sqrt(np.where(expected > 0, expected, 1)))

    def schoenfeld_totals(self) -> Floats:
        """Return the weighted sum of the Schoenfeld residuals at each time, with a row for each coefficient."""
        sets = self._sets
        return np.array([sets.totals(sets.mass * sets.ended * values) for values in self._design.T]) - self._due

    @cached_property
    def _due(self) -> Floats:
        """Each column's mean over the risk set at each time, times the weight of that time's events."""
        at_risk, failing = self._moments
        return np.asarray(at_risk.T * self.hazard - failing.T * self._tie_correction)

    def score_residuals(self, trend: Floats | None = None) -> Floats:
        """Return each row's influence on the score, for each coefficient along the first axis."""
        sets, trend = self._sets, self._trend(trend)
        observed = sets.ended * trend[sets.last]
        means = self._due / np.where(sets.events > 0, sets.events, 1)
        residuals = self._design.T * (observed - self._expected(trend)) - observed * means[:, sets.last]
        return np.asarray(residuals + self._accrued(*self._mean_increments(trend)).T)
