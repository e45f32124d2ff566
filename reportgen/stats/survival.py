"""Computes statistics of censored times. At equal times, events come before censorings.

`ended` marks the rows that had the event. A row stands for `count` cases of one `weight`, and `mass` is their product.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, critical_value, divide, undefined
from reportgen.stats.ranks import Ranks, lower_before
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


def stages(time: Floats, ended: Bools) -> Ints:
    """Return a number for each row, such that an event can be compared with every row that has a higher one."""
    times = Ranks.of(time)
    event_times_so_far = np.cumsum(times.totals(ended.astype(float)) > 0)
    return np.asarray(2 * event_times_so_far[times.index] - ended)


def concordance(
    risk: Floats | Ranks, time: Floats, ended: Bools, count: Floats, weight: Floats, cluster: Ints | None = None
) -> Estimate:
    """Return Harrell's C, with the infinitesimal jackknife's interval."""
    mass = count * weight
    totals = pair_totals(Ranks.of(risk).index, stages(time, ended), ended.astype(float), np.ones(len(time)), mass)
    return share_concordant(totals, mass, design_of_rows(count, weight, cluster))


def share_concordant(totals: Floats, mass: Floats, design: Design) -> Estimate:
    """Return the share of pairs that are concordant, from `pair_totals`. Tied risks count half."""
    pairs, agreement = totals
    if not (total := mass @ pairs):
        return undefined(say("no {event} comes before another {case}'s last observation"))
    somers = mass @ agreement / total
    return design.interval((1 + somers) / 2, design.variance((agreement - somers * pairs) / total), 0, 1)


def pair_totals(rank: Ints, stage: Ints, as_first: Floats, as_second: Floats, mass: Floats) -> Floats:
    """Return each row's total weight of partners (row 0), and that of the concordant less the discordant (row 1).

    A pair is two rows of different stages, and is concordant if the one of the lower stage ranks as riskier. Besides
    their masses, it weighs that row's `as_first` times the other's `as_second`.
    """
    # In order of risk and then stage, a row's concordant partners are those before it in a higher stage, and those
    # after it in a lower one.
    top = int(stage.max())
    order = np.argsort(rank.astype(np.int64) * (top + 1) + stage)
    rank, stage, as_first, as_second, mass = rank[order], stage[order], as_first[order], as_second[order], mass[order]
    with_later = _among_higher_stages(rank, stage, mass * as_second)
    with_earlier = _among_higher_stages(-rank[::-1], top - stage[::-1], (mass * as_first)[::-1])[:, ::-1]
    totals = np.empty((2, len(order)))
    totals[:, order] = as_first * with_later + as_second * with_earlier
    return totals


def _among_higher_stages(rank: Ints, stage: Ints, weight: Floats) -> Floats:
    """Return, for each row, the weight in higher stages, and that of lower rank less that of higher rank among it.

    The rows must be in order of rank, and then of stage.
    """
    higher = np.r_[from_the_end(np.bincount(stage, weight))[1:], 0][stage]
    new_rank = np.diff(rank) != 0
    running = np.cumsum(weight)
    tied = running[_last_of_run(new_rank)] - running[_last_of_run(new_rank | (np.diff(stage) != 0))]
    return np.stack([higher, 2 * lower_before(stage.max() - stage, weight, equal_share=0) + tied - higher])


def _last_of_run(changes: Bools) -> Ints:
    """Return, for each row, the index of the last row of its run. `changes` marks each row after which one ends."""
    ends = np.flatnonzero(np.r_[changes, True])
    return np.repeat(ends, np.diff(ends, prepend=-1))
