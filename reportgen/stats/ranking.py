"""How well scores rank events above non-events."""

import math

import numpy as np
from numpy.typing import ArrayLike

from reportgen.stats.estimates import Estimate, Floats, divide, undefined, wald
from reportgen.stats.scores import ScoreTable

# Differences this small are rounding, and must not decide between equally good cuts.
TIE = 1e-12


def placements(table: ScoreTable) -> Floats:
    """DeLong's components: at each score, the share of the other class that is ranked correctly against it."""
    events_above = table.flagged[1, 1:] + table.mass[1] / 2
    non_events_below = table.accepted[0, :-1] + table.mass[0] / 2
    return np.stack([events_above / table.totals[1], non_events_below / table.totals[0]])


def auc(table: ScoreTable) -> Estimate:
    return undefined(table.one_class) if table.one_class else wald(*auc_with_variance(table), 0, 1)


def auc_with_variance(table: ScoreTable) -> tuple[float, float]:
    placed = placements(table)
    area = table.mass[1] @ placed[1] / table.totals[1]
    sizes = table.count.sum(axis=1)
    spread = (table.square * (placed - area) ** 2).sum(axis=1) / table.totals**2
    return float(area), float((spread * divide(sizes, sizes - 1)).sum())


def separation(table: ScoreTable) -> Floats:
    """At each cut, the share of non-events accepted less the share of events accepted."""
    shares = divide(table.accepted, table.totals[:, None])
    return np.asarray(shares[0] - shares[1])


def first_best(merit: Floats) -> int:
    return int(np.argmax(merit >= np.nanmax(merit) - TIE))


def ks_cut(table: ScoreTable) -> int:
    return first_best(np.abs(separation(table)))


def ks(table: ScoreTable) -> Estimate:
    """The interval is that of the gap at the cut where it is widest."""
    if table.one_class:
        return undefined(table.one_class)
    cut = ks_cut(table)
    shares = table.accepted[:, cut] / table.totals
    below = table.accepted_square[:, cut]
    above = table.accepted_square[:, -1] - below
    variance = ((below * (1 - shares) ** 2 + above * shares**2) / table.totals**2).sum()
    return wald(abs(shares[0] - shares[1]), variance, 0, 1)


def average_precision(table: ScoreTable) -> Estimate:
    """Precision averaged over events, without interpolation. The interval is by the delta method."""
    if table.one_class:
        return undefined(table.one_class)
    average, influences = precision_influences(table)
    return wald(average, np.vdot(table.square, influences**2), 0, 1)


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
