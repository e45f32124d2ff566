"""Provides the outcome strata, such as events and non-events, for stratified splits, folds and subsamples."""

from collections.abc import Iterator

import numpy as np

from reportgen.stats.estimates import Bools, Ints


def each_stratum(strata: Ints) -> Iterator[Bools]:
    """Yield a mask for each stratum, the highest first. The order decides what a seed draws.

    >>> [mask.tolist() for mask in each_stratum(np.array([0, 1, 0]))]
    [[False, True, False], [True, False, True]]
    """
    for stratum in range(int(strata.max(initial=0)), -1, -1):
        yield strata == stratum


def group_strata(strata: Ints, group: Ints) -> Ints:
    """Return each group's stratum, which is the highest of its rows'. The groups are numbered from 0 without gaps.

    >>> group_strata(np.array([0, 1, 0]), np.array([0, 0, 1])).tolist()
    [1, 0]
    """
    highest = np.zeros(group.max(initial=-1) + 1, strata.dtype)
    np.maximum.at(highest, group, strata)
    return highest
