"""How well scores rank events above non-events."""

import math

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.estimates import Estimate, Floats, divide, undefined, wald, wilson
from reportgen.stats.scores import ScoreTable

# Differences this small are rounding, and must not decide between equally good cuts.
TIE = 1e-12
# The sizes below are those of the rarer class. They come from simulations of the intervals' coverage.
AMPLE = 100  # for the normal intervals of the AUC and of average precision
AMPLE_FOR_KS = 1000  # the search for the widest gap biases it, and the bias fades slowly
FEWEST = 10  # for KS and average precision to have an interval at all
# DeLong's interval also holds on fewer cases than AMPLE, if enough of them are misplaced on average.
LEAST_FOR_DELONG, LEAST_MISPLACED = 30, 5
KOLMOGOROV_95 = 1.358
Z_SEARCHED = 2 * KOLMOGOROV_95  # the same, in standard errors of a gap at the median


def placements(table: ScoreTable) -> Floats:
    """DeLong's components: at each score, the share of the other class that is ranked correctly against it."""
    events_above = table.flagged[1, 1:] + table.mass[1] / 2
    non_events_below = table.accepted[0, :-1] + table.mass[0] / 2
    return np.stack([events_above / table.totals[1], non_events_below / table.totals[0]])


def auc(table: ScoreTable) -> Estimate:
    """The interval is DeLong's, or a score interval where a class is too small for that to hold its level."""
    if table.one_class:
        return undefined(table.one_class)
    (area, variance), rarer = auc_with_variance(table), table.rarer
    if suits_delong(area, rarer):
        return wald(area, variance, 0, 1)
    if rarer < LEAST_FOR_DELONG:  # whatever the scores, an AUC varies no more than a share of this many cases
        return wilson(area, rarer)
    return _auc_score_interval(area, variance, table.effective_sizes)


def suits_delong(area: float, rarer: float) -> bool:
    """Whether DeLong's interval holds its level at this AUC and size of the rarer class."""
    return rarer >= AMPLE or (rarer >= LEAST_FOR_DELONG and rarer * min(area, 1 - area) >= LEAST_MISPLACED)


def _auc_score_interval(area: float, variance: float, sizes: Floats) -> Estimate:
    """Wilson's interval, on the size that gives Newcombe's variance, or DeLong's if that is larger."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    size = sizes.prod() / (1 + (sizes.mean() - 1) * shape)
    if variance > TIE:
        size = min(size, area * (1 - area) / variance)
    return wilson(area, size)


def auc_with_variance(table: ScoreTable) -> tuple[float, float]:
    placed = placements(table)
    area = table.mass[1] @ placed[1] / table.totals[1]
    sizes = table.count.sum(axis=1)
    spread = (table.square * (placed - area) ** 2).sum(axis=1) / table.totals**2
    return float(area), float((spread * divide(sizes, sizes - 1)).sum())


def cumulative_gap(table: ScoreTable) -> Floats:
    """At each cut, the share of non-events accepted less the share of events accepted."""
    shares = divide(table.accepted, table.totals[:, None])
    return np.asarray(shares[0] - shares[1])


def first_best(merit: Floats) -> int:
    return int(np.argmax(merit >= np.nanmax(merit) - TIE))


def ks_cut(table: ScoreTable) -> int:
    return first_best(np.abs(cumulative_gap(table)))


def ks(table: ScoreTable) -> Estimate:
    """The interval is that of the gap where it is widest. Where the search for it matters, it reaches lower."""
    if table.one_class:
        return undefined(table.one_class)
    cut, sizes = ks_cut(table), table.effective_sizes
    shares = table.accepted[:, cut] / table.totals
    gap = float(abs(shares[0] - shares[1]))
    if table.rarer < FEWEST:
        return Estimate(gap)
    if table.rarer < AMPLE_FOR_KS or gap < Z_SEARCHED * math.sqrt((1 / sizes).sum()):
        return _gap_score_interval(shares, sizes)
    below = table.accepted_square[:, cut]
    above = table.accepted_square[:, -1] - below
    return wald(gap, ((below * (1 - shares) ** 2 + above * shares**2) / table.totals**2).sum(), 0, 1)


def _gap_score_interval(shares: Floats, sizes: Floats) -> Estimate:
    """Newcombe's interval for a difference of two shares, with Kolmogorov's allowance at the lower end."""
    (less, less_size), (more, more_size) = sorted(zip(shares.tolist(), sizes.tolist(), strict=True))
    down = math.hypot(more - wilson(more, more_size, Z_SEARCHED).low, wilson(less, less_size, Z_SEARCHED).high - less)
    up = math.hypot(wilson(more, more_size).high - more, less - wilson(less, less_size).low)
    gap = more - less
    significant = gap > KOLMOGOROV_95 * math.sqrt((1 / sizes).sum())
    return Estimate(gap, max(gap - down, 0) if significant else 0.0, min(gap + up, 1))


def average_precision(table: ScoreTable) -> Estimate:
    """Precision averaged over events, without interpolation.

    The interval is by the delta method. Where a class is small, it is Wilson's on no more than that many cases.
    """
    if table.one_class:
        return undefined(table.one_class)
    average, influences = precision_influences(table)
    variance, rarer = float(np.vdot(table.square, influences**2)), table.rarer
    if rarer < FEWEST:
        return Estimate(average)
    if rarer >= AMPLE:
        return wald(average, variance, 0, 1)
    return wilson(average, min(rarer, average * (1 - average) / variance) if variance > TIE else rarer)


def precision_influences(table: ScoreTable) -> tuple[float, Floats]:
    """Average precision, and how far a unit of weight of each class at each score would move it."""
    flagged = np.cumsum(table.pooled[::-1])[::-1]
    precision = np.cumsum(table.mass[1, ::-1])[::-1] / flagged
    recall_step = table.mass[1] / table.totals[1]
    average = float(recall_step @ precision)
    # A case changes the precision at every threshold that flags it.
    non_event_effect = -np.cumsum(recall_step * precision / flagged)
    event_effect = np.cumsum(recall_step * (1 - precision) / flagged) + (precision - average) / table.totals[1]
    return average, np.stack([non_event_effect, event_effect])


def events_accepted(table: ScoreTable, accept_rates: ArrayLike) -> Floats:
    """The weight of events among exactly this share of the safest cases, splitting a tie pro rata."""
    return np.asarray(np.interp(np.asarray(accept_rates, dtype=float), table.accept_rate, table.accepted[1]))


def bad_rate_at_exactly(table: ScoreTable, accept_rates: ArrayLike) -> Floats:
    return np.asarray(divide(events_accepted(table, accept_rates), np.asarray(accept_rates) * table.totals.sum()))


def widest_cut_within(table: ScoreTable, bad_rate: float) -> int | None:
    """The cut that accepts most while the event rate of those accepted is at most `bad_rate`."""
    within = np.flatnonzero(divide(table.accepted[1], table.accepted.sum(axis=0)) <= bad_rate + TIE)
    return int(within[-1]) if len(within) else None


def risk_at(table: ScoreTable, cut: int) -> float:
    """The cut-off that makes this cut: the riskiest score accepted."""
    return float(table.risk[cut - 1]) if cut else math.nextafter(table.risk[0], -math.inf)
