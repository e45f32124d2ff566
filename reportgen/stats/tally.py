"""Totals the non-events (row 0) and events (row 1) at each of a feature's values or bins."""

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.scores import ScoreTable


def by_class(codes: Ints, size: int, outcome: Bools, amounts: Floats) -> Floats:
    """Return the total of the rows' amounts for each class and code."""
    return np.bincount(codes + size * outcome, amounts, 2 * size).reshape(2, size).astype(float, copy=False)


def tally(values: Floats, outcome: Bools, count: Floats, weight: Floats) -> ScoreTable:
    """Return a table of the values that are not missing, as if they were scores. It does not map back to rows."""
    known = ~np.isnan(values)
    if not known.any():
        none = np.empty((2, 0))
        return ScoreTable(np.empty(0), None, none, none, none, np.empty(0, int), False)
    if not ((count == 1).all() and (weight == 1).all()):
        return ScoreTable.of(values[known], outcome[known], count[known], weight[known], lambda risk: None)
    # Sorting values is several times quicker than finding their order.
    distinct, cases = np.unique(values if known.all() else values[known], return_counts=True)
    of_events, events = np.unique(values[known & outcome], return_counts=True)
    totals = np.zeros((2, len(distinct)))
    totals[1, np.searchsorted(distinct, of_events)] = events
    totals[0] = cases - totals[1]
    return ScoreTable(distinct, None, totals, totals, totals, np.empty(0, int), False)


def pooled(codes: Ints, amounts: Floats) -> Floats:
    """Add up the columns that share a code."""
    return np.stack([np.bincount(codes, row) for row in amounts]).astype(float)


def between(amounts: Floats, cuts: Ints) -> Floats:
    """Split the last axis before each index in `cuts`, which rise and exclude both ends, and total each piece."""
    return np.add.reduceat(amounts, np.r_[0, cuts].astype(int), axis=-1)
