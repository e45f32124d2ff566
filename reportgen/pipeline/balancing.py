"""Undersampling and oversampling of the training rows."""

from dataclasses import replace

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.common.fit_options import Balance
from reportgen.stats.estimates import Floats

MOST_TIMES = 10_000  # that oversampling repeats a case


def balanced(rows: Rows, balance: Balance, seed: int, as_weights: bool) -> Rows:
    """Copies of a row are a weight on it, if the model takes weights: they then add no evidence to its tests."""
    random = np.random.default_rng([seed, 2])
    rise = balance.event_share / (1 - balance.event_share) / rows.odds
    scarce = rows.outcome if rise > 1 else ~rows.outcome
    factor, count = max(rise, 1 / rise), rows.count.copy()
    if balance.method == "undersample":
        count[~scarce] = _drawn(count[~scarce], 1 / factor, random, least=1)
        return rows.take(np.flatnonzero(count), count[count > 0])
    times, rest = divmod(min(factor, MOST_TIMES), 1)
    count[scarce] = times * count[scarce] + _drawn(count[scarce], rest, random)
    if as_weights:
        return replace(rows, weight=rows.weight * count / rows.count)
    return rows.take(np.repeat(np.arange(len(count)), np.round(count / rows.count).astype(int)))


def _drawn(count: Floats, share: float, random: np.random.Generator, least: int = 0) -> Floats:
    """How many of each row's cases are among this share of them all, drawn without replacement."""
    cases = count.astype(np.int64)
    return random.multivariate_hypergeometric(cases, max(round(share * cases.sum()), least)).astype(float)
