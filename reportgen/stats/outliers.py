"""Finds the few cases whose extreme prediction, weight or feature value could dominate a statistic."""

import numpy as np

from reportgen.stats.estimates import Bools, Floats, logit
from reportgen.stats.scores import ScoreTable

FEW_SHARE, FEW_AT_LEAST = 0.01, 3  # "a few cases" are up to this share of them, or this number
FAR_OUT = 3  # log-odds this many interquartile ranges beyond a quartile are extreme (Tukey's outer fences)
OUTLYING = 10  # a value is outlying if it lies beyond the 5%-95% range by this many times that range's width
HEAVY_SHARE = 0.25  # heavy rows are reported only if they hold this share of an outcome's weight
SCREEN_BEYOND = 10_000  # with more values than this, a quick test comes before the quantiles


def few(cases: float) -> float:
    """Return the most cases that count as a few among so many."""
    return max(FEW_SHARE * cases, FEW_AT_LEAST)


def extreme_predictions(table: ScoreTable) -> Bools:
    """Mark the distinct scores whose log-odds lie far from the rest, if only a few cases have them."""
    low, high = np.interp(table.quantiles([0.25, 0.75]), table.risk, table.p)
    inside = (table.p > 0) & (table.p < 1)
    if not 0 < low <= high < 1:
        return np.zeros_like(inside)
    low, high = logit(np.array([low, high]))
    log_odds = logit(np.where(inside, table.p, 0.5))
    reach = FAR_OUT * max(high - low, 1)
    extreme = inside & ((log_odds < low - reach) | (log_odds > high + reach))
    return np.asarray(extreme & (table.count[:, extreme].sum() <= few(table.cases)))


def without_scores(table: ScoreTable, left_out: Bools) -> ScoreTable:
    """Return the table without these distinct scores. It no longer maps back to rows."""
    kept = ~left_out
    return ScoreTable(
        risk=table.risk[kept],
        probability=table.p[kept],
        count=table.count[:, kept],
        mass=table.mass[:, kept],
        square=table.square[:, kept],
        score_index=np.empty(0, int),
        weighted=table.weighted,
        clustered=table.clustered.subset(kept) if table.clustered else None,
    )


def heavy_rows(count: Floats, weight: Floats, outcome: Bools) -> Bools:
    """Mark the few rows that each weigh as much as many others, if they hold much of an outcome's weight."""
    heavy = np.zeros(len(count), dtype=bool)
    for rows in (outcome, ~outcome):
        if rows.any():
            mass = count * weight * rows
            heavy_in_class = rows & (weight > 20 * np.median(weight[rows])) & (weight > 0.02 * mass.sum())
            heavy |= heavy_in_class & (mass[heavy_in_class].sum() >= HEAVY_SHARE * mass.sum())
    return np.asarray(heavy & (count[heavy].sum() <= few(count.sum())))


def outlying_rows(values: Floats) -> Bools:
    """Mark the values that lie many times further out than the bulk of a feature is wide."""
    known = values[~np.isnan(values)]
    if len(known) > SCREEN_BEYOND:  # the extremes alone clear most features, without ordering them
        std = known.std()
        if max(known.max() - known.mean(), known.mean() - known.min()) < 4 * std:
            return np.zeros(len(values), dtype=bool)
    low, high = np.quantile(known, [0.05, 0.95]) if len(known) else (0, 0)
    reach = OUTLYING * (high - low)
    return np.asarray((reach > 0) & ((values < low - reach) | (values > high + reach)))
