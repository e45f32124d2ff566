"""Undersampling and oversampling of the training rows."""

from dataclasses import replace

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.common.fit_options import Balance
from reportgen.stats.estimates import Floats

MOST_COPIES = 10_000  # the most copies that oversampling makes of one case


def balanced(rows: Rows, balance: Balance, seed: int, as_weights: bool) -> Rows:
    """Return the rows resampled to the wanted share of events.

    With `as_weights`, copies of a row become a weight on it, and so add no evidence to the model's tests.
    """
    random = np.random.default_rng([seed, 2])
    odds_ratio = balance.event_share / (1 - balance.event_share) / rows.odds
    scarce = rows.outcome if odds_ratio > 1 else ~rows.outcome
    factor, count = max(odds_ratio, 1 / odds_ratio), rows.count.copy()
    if balance.method == "undersample":
        count[~scarce] = _drawn(count[~scarce], 1 / factor, random, least=1)
        return rows.take(np.flatnonzero(count), count[count > 0])
    times, rest = divmod(min(factor, MOST_COPIES), 1)
    count[scarce] = times * count[scarce] + _drawn(count[scarce], rest, random)
    if as_weights:
        return replace(rows, weight=rows.weight * count / rows.count)
    return rows.take(np.repeat(np.arange(len(count)), np.round(count / rows.count).astype(int)))


def _drawn(count: Floats, share: float, random: np.random.Generator, least: int = 0) -> Floats:
    """Draw this share of all the cases without replacement, and return how many come from each row."""
    cases = count.astype(np.int64)
    return random.multivariate_hypergeometric(cases, max(round(share * cases.sum()), least)).astype(float)
