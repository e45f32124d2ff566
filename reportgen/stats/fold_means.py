"""Averages a measure over cross-validation folds."""

import numpy as np

from reportgen.stats.estimates import Floats, divide


def mean_over_folds(values: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return the mean of the folds' values, weighted by the folds' sizes, and its standard error, as glmnet does.

    The last axis of `values` runs over the folds. A value that is not finite is left out of its mean.

    >>> mean, error = mean_over_folds(np.array([0.5, 1.0, np.nan]), np.array([10.0, 10.0, 10.0]))
    >>> float(mean), float(error)
    (0.75, 0.25)
    """
    usable = np.isfinite(values)
    values, sizes = np.where(usable, values, 0), np.where(usable, sizes, 0)
    share = divide(sizes, sizes.sum(axis=-1, keepdims=True))
    mean = (share * values).sum(axis=-1)
    variance = (share * (values - mean[..., None]) ** 2).sum(axis=-1)
    return mean, np.sqrt(divide(variance, usable.sum(axis=-1) - 1))
