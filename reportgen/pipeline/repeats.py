"""Finds rows that seem to repeat one case, in data that declare no group."""

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.data.samples.subsampling import row_hashes
from reportgen.stats.estimates import Ints

MOST_REPEATS = 60  # more equal rows than five years of months are a segment of the population
LEAST_SHARE = 0.1
# With fewer, equal rows are the cells of a small table, and to hold one out is to hide a level from the fit.
LEAST_FEATURES, LEAST_GROUPS = 3, 100


def repeated_cases(rows: Rows) -> Ints | None:
    """Return a group for each row, shared by a few rows with equal features, or None if such rows are scarce.

    Rows with counts are totals over different cases, and are never taken for repeats.
    """
    if (rows.count != 1).any() or rows.frame.shape[1] < LEAST_FEATURES:
        return None
    group = pd.factorize(row_hashes(rows.frame))[0]
    size = np.bincount(group)[group]
    repeated = (size > 1) & (size <= MOST_REPEATS)
    if repeated.mean() < LEAST_SHARE or len(np.unique(group[repeated])) < LEAST_GROUPS:
        return None
    return np.where(repeated, group, len(group) + np.arange(len(group)))
