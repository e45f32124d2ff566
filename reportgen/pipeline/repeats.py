"""Finds rows that seem to repeat one case, in data that declare no group."""

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.data.samples.subsampling import row_hashes
from reportgen.stats.estimates import Ints

MOST_REPEATS = 60  # five years of monthly rows; a larger set of equal rows is a population segment, not one case
LEAST_SHARE = 0.1  # the share of rows that must be repeats before any are grouped
# With fewer features or groups, equal rows are just the cells of a small contingency table. Holding out a whole cell
# would hide a level from the fit.
LEAST_FEATURES, LEAST_GROUPS = 3, 100


def repeated_cases(rows: Rows) -> Ints | None:
    """Return a group id for each row, shared by rows with identical features, or None if few rows repeat.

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
