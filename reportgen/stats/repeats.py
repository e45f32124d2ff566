"""Measures whether rows that share a key behave as repeated records of one case."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints

FEWEST_CLASHES = 20  # Chance must put this many pairs of a group's rows on one date, or their absence shows nothing.
MOST_CLASHES = 0.05  # "One row for each date" allows this share of the pairs that chance would give.
FEWEST_RARER = 10  # The fewest rows with the rarer outcome that can show whether groups share it.
SURE_Z = 4


@dataclass(frozen=True)
class RepeatedRows:
    """Holds the rows whose key occurs more than once, in groups by key."""

    index: Ints  # the rows' positions
    group: Ints  # each row's group, numbered from 0 without gaps
    sizes: Ints  # the rows in each group

    @classmethod
    def of(cls, keys: np.ndarray, sample: Ints, index: Ints, largest: int) -> "RepeatedRows":
        """Group the rows at `index` by key within each sample, and keep the groups of 2 to `largest` rows."""
        _, key = np.unique(keys[index], return_inverse=True, equal_nan=False)
        _, group, sizes = np.unique(key + len(key) * sample[index], return_inverse=True, return_counts=True)
        kept = (sizes > 1) & (sizes <= largest)
        return cls(index[kept[group]], (np.cumsum(kept) - 1)[group[kept[group]]], sizes[kept])

    def correlation(self, values: Floats | Bools) -> float:
        """Return the correlation of a column between the rows of a group, or NaN if it has no variance."""
        own = values[self.index].astype(float)
        known = ~np.isnan(own)
        own, group = own[known], self.group[known]
        if not len(own) or not np.ptp(own):
            return math.nan
        own -= own.mean()
        others = np.bincount(group)[group] - 1
        mean_of_others = (np.bincount(group, own)[group] - own) / np.maximum(others, 1)
        return float(own @ mean_of_others / (own @ own))

    def outcome_correlation(self, is_event: Bools) -> float:
        """Return the correlation of the outcome within groups, or 0 if it could be chance."""
        events = int(is_event[self.index].sum())
        if min(events, len(self.index) - events) < FEWEST_RARER:
            return 0
        correlation = self.correlation(is_event)
        return correlation if correlation * math.sqrt(len(self.index) / 2) > SURE_Z else 0

    def once_a_date(self, day: Ints) -> bool:
        """Return whether a group's rows avoid each other's dates, where chance would often put them on the same."""
        _, date, on_date = np.unique(day[self.index], return_inverse=True, return_counts=True)
        by_chance = _pairs(self.sizes) * _pairs(on_date) / _pairs(np.array([len(date)]))
        clashes = _pairs(np.unique(self.group * len(on_date) + date, return_counts=True)[1])
        return by_chance >= FEWEST_CLASHES and clashes <= MOST_CLASHES * by_chance


def _pairs(sizes: Ints) -> float:
    return float(sizes @ (sizes - 1.0) / 2)


def whole_groups(keys: np.ndarray, about: int) -> Ints:
    """Return the positions of about this many rows, chosen by a hash of their keys so that equal keys stay together."""
    if len(keys) <= 2 * about:
        return np.arange(len(keys))
    # Multiplying by an odd constant mixes every bit of the key into the highest ones (Fibonacci hashing).
    hashes = keys.astype(float, copy=False).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.flatnonzero(hashes < np.uint64(2**64 * about // len(keys)))
