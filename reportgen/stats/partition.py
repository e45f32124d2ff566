"""Joins neighbouring pre-bins into the bins of greatest information value, exactly, by dynamic programming."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.woe import weight_of_evidence

Trend = Literal["auto", "rising", "falling", "none"]
# Gains are whole multiples of this, so that rounding error cannot choose between equally good bins.
RESOLUTION = 1e-10


@dataclass(frozen=True)
class BinningProblem:
    """The limits that bins must keep to.

    Its methods take pre-bins as the cases (`count`) and weights (`mass`) of non-events in row 0 and events in row 1.
    """

    cases: float  # the size of the whole sample, including cases with missing values
    totals: Floats  # each class's weight in the whole sample
    most_bins: int
    least_cases: float
    least_events: float  # a bin needs at least this many events, and as many non-events
    trend: Trend

    def information(self, mass: Floats) -> float:
        """Return the information value of these bins."""
        return float(weight_of_evidence(mass, self.cases, self.totals)[1].sum())

    def best_cuts(self, count: Floats, mass: Floats, prices: Floats | float = 0) -> Ints:
        """Return how many pre-bins lie below each best edge. A cut must gain its entry in `prices` to be made."""
        if not self.totals.all() or count.shape[1] < 2:
            return np.empty(0, int)
        gain, rate = self._candidates(count, mass)
        gain[1:-1] -= np.round(np.reshape(prices, (-1, 1)) / RESOLUTION)
        if self.trend == "none":
            return _best_without_trend(gain, self.most_bins)
        signs = {"auto": [1, -1], "rising": [1], "falling": [-1]}[self.trend]
        return max(
            (_best_rising(gain, sign * rate, self.most_bins) for sign in signs), key=lambda solution: solution[0]
        )[1]

    def _candidates(self, count: Floats, mass: Floats) -> tuple[Floats, Floats]:
        """Return, at [i, j], the gain and event rate of pre-bins i to j - 1. A bin that breaks a limit gains -inf."""
        size = count.shape[1] + 1
        running_count, running_mass = (np.c_[[0, 0], np.cumsum(by_class, axis=1)] for by_class in (count, mass))
        held = running_count[:, None, :] - running_count[:, :, None]
        allowed = (held[0] + held[1] >= max(self.least_cases, 1)) & (np.minimum(*held) >= self.least_events)
        start, stop = np.nonzero(allowed)
        weights = np.stack([by_class[stop] - by_class[start] for by_class in running_mass])
        gain, rate = np.full((size, size), -np.inf), np.zeros((size, size))
        # Each bin costs a little, so that a split must gain something.
        gain[allowed] = np.round(weight_of_evidence(weights, self.cases, self.totals)[1] / RESOLUTION) - 2
        rate[allowed] = np.round(weights[1] / weights.sum(axis=0), 12)
        return gain, rate


def _best_without_trend(gain: Floats, most_bins: int) -> Ints:
    """Return the cuts of greatest total gain, whatever the order of the event rates."""
    best = [gain[0]]  # best[k][j] is the greatest gain of k + 1 bins that cover the first j pre-bins
    for _ in range(most_bins - 1):
        best.append((best[-1][:, None] + gain).max(axis=0))
    cuts = [len(gain) - 1]
    for earlier in reversed(best[: np.argmax([gains[-1] for gains in best])]):
        cuts.append(int(np.argmax(earlier + gain[:, cuts[-1]])))
    return np.array(cuts[:0:-1], dtype=int)


def _best_rising(gain: Floats, rate: Floats, most_bins: int) -> tuple[float, Ints]:
    """Return the greatest total gain of bins whose rates rise, and their cuts.

    The state of the search is the last bin. It may follow any bin that stops where it starts and has a lower rate.
    """
    size = len(gain)
    ending = np.ascontiguousarray(rate.T)
    order = np.argsort(ending, axis=1)
    lower = np.array([np.searchsorted(ending[cut, order[cut]], rate[cut]) for cut in range(size)])
    # Indices into flattened matrices: of the bins that stop at each cut, by rate, and of the last that may precede.
    by_rate, last_lower = order * size + np.arange(size)[:, None], lower - 1 + size * np.arange(size)[:, None]
    following = np.where(lower > 0, gain, -np.inf)
    best = [np.where(np.arange(size)[:, None] == 0, gain, -np.inf)]
    while len(best) < most_bins and np.isfinite(best[-1]).any():
        best.append(following + np.maximum.accumulate(best[-1].take(by_rate), axis=1).take(last_lower))
    extra_bins = int(np.argmax([gains[:, -1].max() for gains in best]))
    cuts = [size - 1, int(np.argmax(best[extra_bins][:, -1]))]
    for earlier in reversed(best[:extra_bins]):
        start, stop = cuts[-1], cuts[-2]
        cuts.append(int(np.argmax(np.where(rate[:, start] < rate[start, stop], earlier[:, start], -np.inf))))
    return float(best[extra_bins][:, -1].max()), np.array(cuts[-2:0:-1], dtype=int)
