"""Computes statistics of censored times. At equal times, events come before censorings.

`ended` marks the rows that had the event. A row stands for `count` cases of one `weight`, and `mass` is their product.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, critical_value, undefined
from reportgen.stats.variance import Clustered, Design, Independent, design_of_rows
from reportgen.wording import say


def from_the_end(values: ArrayLike) -> Floats:
    """Return running sums down the first axis, from the last entry back."""
    return np.cumsum(np.asarray(values, dtype=float)[::-1], axis=0)[::-1]


class Incidence(NamedTuple):
    """One minus the Kaplan-Meier curve, from time zero and then at each distinct time."""

    time: Floats
    share: Floats
    low: Floats
    high: Floats

    def step_indices(self, times: Floats | float) -> Ints:
        """Return the index of the step of the curve that holds each time."""
        return np.asarray(self.time.searchsorted(times, side="right") - 1)

    def at(self, time: float) -> Estimate:
        """Return the share of cases that have had the event by this time."""
        if time > self.time[-1] and self.share[-1] < 1:
            return undefined(say("no {case} is followed that long"))
        index = self.step_indices(time)
        return Estimate(float(self.share[index]), float(self.low[index]), float(self.high[index]))


def kaplan_meier(time: Floats, ended: Bools, count: Floats, weight: Floats, cluster: Ints | None = None) -> Incidence:
    """Return the cumulative incidence, with intervals on the log-log scale.

    The variance is linearised, and is Greenwood's for independent cases of equal weight.
    """
    times, index = np.unique(time, return_inverse=True)
    cell, shape = index + len(times) * ended, (2, len(times))  # the censored are in row 0, and events in row 1
    cases, (censored, events), square = (
        np.bincount(cell, amounts, 2 * len(times)).reshape(shape).astype(float, copy=False)
        for amounts in (count, count * weight, count * weight**2)
    )
    design: Design = Independent(cases, square, bool(np.ptp(weight)))
    if cluster is not None:
        design = Clustered.of(shape, cell, cluster, count, weight)
    survivors = np.r_[from_the_end(events + censored)[1:], 0] + censored
    with np.errstate(divide="ignore", invalid="ignore"):  # before the first event, and when none survive
        hazard = events / (survivors + events)
        log_survival = np.cumsum(np.log1p(-hazard))
        at_risk_influence = np.cumsum(hazard / survivors)  # a case's influence on log survival while at risk
        settled = np.stack([at_risk_influence, at_risk_influence - 1 / survivors])
        error = np.sqrt(design.curve_variance(settled, at_risk_influence))
        margin = critical_value(design.degrees_of_freedom) * error / -log_survival
        ends = [-np.expm1(log_survival * np.exp(side * margin)) for side in (-1, 1)]
    return Incidence(np.r_[0, times], np.r_[0, 0 - np.expm1(log_survival)], *(np.r_[np.nan, end] for end in ends))


def censoring_weights(time: Floats, ended: Bools, mass: Floats, horizon: float) -> Floats:
    """Return one over each case's chance of being observed until its outcome was known, or 0 if it never was.

    Censored cases thus pass their weight to those followed for longer, and the weighted event rate is Kaplan-Meier's.
    """
    censored = ~ended & (time < horizon)
    times, index = np.unique(np.minimum(time, horizon), return_inverse=True)
    lost = np.bincount(index, mass * censored)
    later = from_the_end(np.bincount(index, mass))[1:]
    growth = np.cumprod(np.r_[1, 1 + lost[: len(times) - 1] / later])
    return np.where(censored, 0, growth[index])


def concordance(
    risk: Floats, time: Floats, ended: Bools, count: Floats, weight: Floats, cluster: Ints | None = None
) -> Estimate:
    """Return Harrell's C, with the infinitesimal jackknife's interval."""
    event_times = np.unique(time[ended])
    # An event can be compared with every case of a later stage.
    stage = 2 * event_times.searchsorted(time, side="right") - ended
    mass = count * weight
    totals, events = np.bincount(stage, mass), np.bincount(stage, mass * ended)
    pairs = ended * np.r_[from_the_end(totals)[1:], 0][stage] + np.r_[0, np.cumsum(events)[:-1]][stage]
    if not (total := mass @ pairs):
        return undefined(say("no {event} comes before another {case}'s last observation"))
    agreement = _agreement(risk, stage, mass * ended, mass, ended)
    somers = mass @ agreement / total
    design = design_of_rows(count, weight, cluster)
    return design.interval((1 + somers) / 2, design.variance((agreement - somers * pairs) / total), 0, 1)


def _agreement(risk: Floats, stage: Ints, event_mass: Floats, mass: Floats, ended: Bools) -> Floats:
    """Return, for each row, the weight of its concordant partners less that of its discordant ones.

    Two stages first differ at one binary digit. For each digit, rows that agree in the higher ones lie together in
    order of risk, so running sums count all such pairs at once.
    """
    order, agreement = np.argsort(risk), np.zeros(len(risk))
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
            balances.append((running[:-1] + running[1:] - (ends[:-1] + ends[1:])[block])[tie])  # safer minus riskier
        agreement[order] += np.where(late, -balances[1], balances[0] * ended[order])
        order = np.r_[order[~late], order[late]]
    return agreement
