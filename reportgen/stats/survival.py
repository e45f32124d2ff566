"""Computes statistics of censored times. At equal times, events come before censorings.

`ended` marks the rows that had the event. A row stands for `count` cases of one `weight`, and `mass` is their product.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, critical_value, divide, undefined
from reportgen.stats.variance import Clustered, Design, Independent, design_of_rows
from reportgen.wording import say


def from_the_end(values: ArrayLike) -> Floats:
    """Return running sums down the first axis, from the last entry back."""
    return np.cumsum(np.asarray(values, dtype=float)[::-1], axis=0)[::-1]


class Incidence(NamedTuple):
    """The share of cases that have had the event, from time zero and then at each distinct time."""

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


def kaplan_meier(
    time: Floats,
    ended: Bools,
    count: Floats,
    weight: Floats,
    cluster: Ints | None = None,
    competed: Bools | None = None,
) -> Incidence:
    """Return the cumulative incidence, with intervals on the log-log scale.

    It is one minus Kaplan-Meier's curve, or Aalen-Johansen's if `competed` marks rows that had a competing event. The
    variance is the infinitesimal jackknife's, which is Greenwood's for one kind of event and independent, equal cases.

    >>> time, ones = np.array([1.0, 2, 3, 4]), np.ones(4)
    >>> round(kaplan_meier(time, time == 2, ones, ones).at(3).value, 3)
    0.333
    >>> round(kaplan_meier(time, time == 2, ones, ones, competed=time == 1).at(3).value, 3)
    0.25
    """
    times, index = np.unique(time, return_inverse=True)
    state = ended if competed is None else ended + 2 * competed  # censored, the event, or a competing event
    cell, shape = index + len(times) * state, (3, len(times))
    cases, (censored, events, competing), square = (
        np.bincount(cell, amounts, 3 * len(times)).reshape(shape).astype(float, copy=False)
        for amounts in (count, count * weight, count * weight**2)
    )
    design: Design = Independent(cases, square, bool(np.ptp(weight)))
    if cluster is not None:
        design = Clustered.of(shape, cell, cluster, count, weight)
    survivors = np.r_[from_the_end(censored + events + competing)[1:], 0] + censored
    share, variance = _aalen_johansen(events, competing, survivors, design)
    with np.errstate(divide="ignore", invalid="ignore"):  # before the first event, and when all have had it
        log_free = np.log1p(-share)
        margin = critical_value(design.degrees_of_freedom) * np.sqrt(variance) / ((1 - share) * -log_free)
        ends = [-np.expm1(log_free * np.exp(side * margin)) for side in (-1, 1)]
    low, high = (np.r_[np.nan, end] for end in ends)
    return Incidence(np.r_[0, times], np.r_[0, share], low, high)


def _aalen_johansen(events: Floats, competing: Floats, survivors: Floats, design: Design) -> tuple[Floats, Floats]:
    """Return the cumulative incidence and its variance, from the weight that exits and survives at each time."""
    at_risk = survivors + events + competing
    survival = np.cumprod(survivors / at_risk)
    per_event = np.r_[1, survival[:-1]] / at_risk
    share = np.minimum(np.cumsum(per_event * events), 1)
    if not survivors[-1] and not competing.any():
        share[-1] = 1  # exactly, whatever the round-off
    per_exit = np.nan_to_num(divide(1, survivors))

    def variance_of(of_event: Floats, of_competing: Floats) -> Floats:
        """Return the variance of a sum over time of these amounts for each exit, less what the hazards predict."""
        pending = -np.cumsum((of_event * events + of_competing * competing) / at_risk)
        return design.curve_variance(np.stack([pending, pending + of_event, pending + of_competing]), pending)

    # A case's influence is A - share * B, where A and B are such sums. Their covariance follows from that of A + B.
    a, b = np.stack([per_event + share * per_exit, share * per_exit]), np.stack([per_exit, per_exit])
    of_a, of_b, of_both = (variance_of(*amounts) for amounts in (a, b, a + b))
    return share, np.maximum(of_a - share * (of_both - of_a - of_b) + share**2 * of_b, 0)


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
