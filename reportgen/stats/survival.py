"""Statistics of censored times. At equal times, events come before censorings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.estimates import Z95, Bools, Estimate, Floats, Ints, undefined, wald


def from_the_end(values: ArrayLike) -> Floats:
    """Running sums down the first axis, from the last entry back."""
    return np.cumsum(np.asarray(values, dtype=float)[::-1], axis=0)[::-1]


class Incidence(NamedTuple):
    """One minus the Kaplan-Meier curve, from time zero and then at each distinct time."""

    time: Floats
    share: Floats
    low: Floats
    high: Floats

    def places(self, times: Floats | float) -> Ints:
        return np.asarray(self.time.searchsorted(times, side="right") - 1)

    def at(self, time: float) -> Estimate:
        if time > self.time[-1] and self.share[-1] < 1:
            return undefined("no case is followed that long")
        place = self.places(time)
        return Estimate(float(self.share[place]), float(self.low[place]), float(self.high[place]))


def kaplan_meier(time: Floats, ended: Bools, count: Floats, weight: Floats) -> Incidence:
    """Intervals are on the log-log scale, with a linearised variance that is Greenwood's for equal weights."""
    times, place = np.unique(time, return_inverse=True)
    events, censored, event_squares, censored_squares = (
        np.bincount(place, count * weight**power * chosen) for power in (1, 2) for chosen in (ended, ~ended)
    )
    later, later_squares = (
        np.r_[from_the_end(each)[1:], 0] for each in (events + censored, event_squares + censored_squares)
    )
    survivors = later + censored
    with np.errstate(divide="ignore", invalid="ignore"):  # before the first event, and when none survive
        hazard = events / (survivors + events)
        log_survival = np.cumsum(np.log1p(-hazard))
        exposed = np.cumsum(hazard / survivors)
        gone = np.cumsum(event_squares * (1 / survivors - exposed) ** 2 + censored_squares * exposed**2)
        margin = Z95 * np.sqrt(gone + later_squares * exposed**2) / -log_survival
        curves = [-np.expm1(log_survival * np.exp(side * margin)) for side in (-1, 1)]
    return Incidence(np.r_[0, times], np.r_[0, 0 - np.expm1(log_survival)], *(np.r_[np.nan, each] for each in curves))


def censoring_weights(time: Floats, ended: Bools, mass: Floats, horizon: float) -> Floats:
    """One over each case's chance of staying under observation until its outcome was known; 0 if it never was.

    Censored cases thus pass their weight to those followed for longer, and the weighted event rate is Kaplan-Meier's.
    """
    censored = ~ended & (time < horizon)
    times, place = np.unique(np.minimum(time, horizon), return_inverse=True)
    lost = np.bincount(place, mass * censored)
    later = from_the_end(np.bincount(place, mass))[1:]
    growth = np.cumprod(np.r_[1, 1 + lost[: len(times) - 1] / later])
    return np.where(censored, 0, growth[place])


def concordance(risk: Floats, time: Floats, ended: Bools, count: Floats, weight: Floats) -> Estimate:
    """Harrell's C, with the infinitesimal jackknife's interval."""
    event_times = np.unique(time[ended])
    # An event can be compared with every case of a later stage.
    stage = 2 * event_times.searchsorted(time, side="right") - ended
    mass = count * weight
    totals, events = np.bincount(stage, mass), np.bincount(stage, mass * ended)
    pairs = ended * np.r_[from_the_end(totals)[1:], 0][stage] + np.r_[0, np.cumsum(events)[:-1]][stage]
    if not (total := mass @ pairs):
        return undefined("no event comes before another case's last observation")
    agreement = _agreement(risk, stage, mass * ended, mass, ended)
    somers = mass @ agreement / total
    return wald((1 + somers) / 2, count @ (weight * (agreement - somers * pairs) / total) ** 2, 0, 1)


def _agreement(risk: Floats, stage: Ints, event_mass: Floats, mass: Floats, ended: Bools) -> Floats:
    """For each row, the weight of the partners that are ranked rightly against it, less that of those ranked wrongly.

    Two stages first differ at one binary digit. For each digit, rows that agree in the higher ones lie together
    in order of risk, so running sums count all such pairs at once.
    """
    order, found = np.argsort(risk), np.zeros(len(risk))
    for digit in reversed(range(int(stage.max()).bit_length())):
        stages = stage[order] >> digit
        late = (stages & 1).astype(bool)
        new_block = np.r_[True, np.diff(stages >> 1) != 0]
        new_tie = new_block | np.r_[True, np.diff(risk[order]) != 0]
        tie, tie_starts = np.cumsum(new_tie) - 1, np.flatnonzero(new_tie)
        block = np.cumsum(new_block[tie_starts]) - 1
        balances = []
        for partners in (mass[order] * late, event_mass[order] * ~late):
            running = np.r_[0, np.cumsum(np.add.reduceat(partners, tie_starts))]
            ends = running[np.r_[np.flatnonzero(new_block[tie_starts]), -1]]
            balances.append((running[:-1] + running[1:] - (ends[:-1] + ends[1:])[block])[tie])  # below less above
        found[order] += np.where(late, -balances[1], balances[0] * ended[order])
        order = np.r_[order[~late], order[late]]
    return found
