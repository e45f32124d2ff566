"""Turns the hazards of two competing causes into each case's cumulative incidence of the first.

With hazard ratios a and b, and baseline increments h1 and h2 at each event time, the incidence is the sum over times of
a h1 times the product of (1 - a h1 - b h2) over earlier times. Summing that for every case would take cases × times
steps. Over a span of time in which a case's hazard is small, a short power series in a and b gives the same sum, so a
case needs only a few spans however many times there are.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.products import blocks
from reportgen.workers.once import cached_property

DEGREE = 13  # where the span's hazard is at most 1, the series' error is below 1 / 14!, or about 1e-11
SHORT_SPAN = 24  # a span of this many times is quicker to sum directly
NEGLIGIBLE = 1e-13  # a case whose chance of having neither outcome is below this is followed no further


@dataclass(frozen=True)
class CompetingHazards:
    """The baseline hazard increments of the event and of the competing outcome, at the same rising times.

    >>> hazards = CompetingHazards(np.array([[0.1, 0.2], [0.4, 0.0]]))
    >>> hazards.incidence(np.array([[1.0, 2.0], [1.0, 1.0]])).round(6)
    array([0.2 , 0.36])
    """

    increments: Floats  # a row for each of the two causes, and a column for each time

    def incidence(self, ratios: Floats) -> Floats:
        """Return each case's probability of the event by the last time. `ratios` has a row for each cause.

        Where a case's two increments add up to more than 1, they share what is left of its probability. The result for
        a case does not depend on the other cases, so equal cases tie exactly.
        """
        cases = ratios.shape[1]
        survival, incidence = np.ones(cases), np.zeros(cases)
        self._advance(np.arange(cases), ratios, survival, incidence)
        return np.clip(incidence, 0, 1)

    def _advance(self, cases: Ints, ratios: Floats, survival: Floats, incidence: Floats) -> None:
        """Carry these cases' survival and incidence, in place, from the start of the span to its end."""
        cases, chances = cases[survival[cases] > NEGLIGIBLE], self._by_steps
        if len(cases) and self.increments.shape[1] > SHORT_SPAN:
            small = ratios[0][cases] * self._totals[0] + ratios[1][cases] * self._totals[1] <= 1
            for half in self._halves:
                half._advance(cases[~small], ratios, survival, incidence)
            cases, chances = cases[small], self._by_series
        for part in blocks(len(cases)):
            block = cases[part]
            stays, has_event = chances(ratios[0][block], ratios[1][block])
            incidence[block] += survival[block] * has_event
            survival[block] *= stays

    def _by_steps(self, event_ratio: Floats, competing_ratio: Floats) -> tuple[Floats, Floats]:
        """Return the chances of staying through the span and of the event in it, summed time by time."""
        stays, has_event = np.ones(len(event_ratio)), np.zeros(len(event_ratio))
        for event_increment, competing_increment in self.increments.T:
            event = event_ratio * event_increment
            either = event + competing_ratio * competing_increment
            has_event += stays * event / np.maximum(either, 1)
            stays *= np.maximum(1 - either, 0)
        return stays, has_event

    def _by_series(self, event_ratio: Floats, competing_ratio: Floats) -> tuple[Floats, Floats]:
        """Return the same chances from the power series in the cases' total hazards over the span, by Horner's rule."""
        event, competing = event_ratio * self._totals[0], competing_ratio * self._totals[1]
        total = np.zeros((2, len(event)))
        for i in reversed(range(DEGREE + 1)):
            inner = np.zeros_like(total)
            for j in reversed(range(DEGREE + 1 - i)):
                inner *= competing
                inner += self._series[i, j, :, None]
            total *= event
            total += inner
        return total[0], event * total[1]

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(self.increments.sum(axis=1))

    @cached_property
    def _halves(self) -> list["CompetingHazards"]:
        return [CompetingHazards(half) for half in np.array_split(self.increments, 2, axis=1)]

    @cached_property
    def _series(self) -> Floats:
        """The coefficients of event^i × competing^j in the chance of staying, and in that of the event over `event`."""
        event, competing = self.increments / np.where(self._totals > 0, self._totals, 1)[:, None]
        series = np.zeros((DEGREE + 1, DEGREE + 1, 2))
        # Row j is the coefficient of the latest power of `event`, in the chance of staying until just before each time.
        before = np.zeros((DEGREE + 1, len(event)))
        for i in range(DEGREE + 1):
            for j in range(DEGREE + 1 - i):
                change = event * before[j] + (competing * before[j - 1] if j else 0)
                running = (1 if i == j == 0 else 0) - np.r_[0, np.cumsum(change)]
                before[j] = running[:-1]
                series[i, j] = running[-1], event @ before[j]
        return series
