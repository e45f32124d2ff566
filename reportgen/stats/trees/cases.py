"""Features coded by rank, and the rows that stand in the nodes at one depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.estimates import Bools, Floats, Ints


def level_starts(levels: Sequence[int]) -> Ints:
    """The levels of all categories are numbered in one run, from 1. Its end comes last."""
    return np.cumsum([1, *levels])


@dataclass(frozen=True)
class Coded:
    values: Floats  # feature, row. NaN is missing, and a category holds its levels' numbers
    categorical: Bools
    slots: int  # one more than the last level's number
    order: Ints  # of the features: numbers before categories, and narrow before wide
    codes: NDArray[np.int32]  # in that order: twice the value's rank from 1, or 0 if it is missing
    widths: Ints  # how many codes each feature has
    distinct: Floats  # the value of each code, feature after feature
    starts: Ints  # of each feature in `distinct`

    @classmethod
    def of(cls, values: Floats, levels: Sequence[int]) -> "Coded":
        """`levels` is how many each feature has, or 0 for a number."""
        codes, distinct = np.zeros(values.shape, np.int32), [np.empty(0)]
        for feature, column in enumerate(values):
            known = np.flatnonzero(~np.isnan(column))
            found, ranks = np.unique(column[known], return_inverse=True)
            codes[feature, known] = 2 * ranks + 2
            distinct.append(np.append(np.nan, found))
        widths = np.array([len(each) for each in distinct[1:]], dtype=int)
        categorical = np.array(levels) > 0
        order = np.lexsort([widths, categorical])
        slots = int(level_starts(levels)[-1])
        starts = np.cumsum(widths) - widths
        return cls(values, categorical, slots, order, codes[order], widths, np.concatenate(distinct), starts)


@dataclass(frozen=True)
class TreeCases:
    rows: Ints
    nodes: Ints
    marked: Bools  # the class that a split should set apart: events, or the right branch for a surrogate
    count: Floats | None = None  # None if each row is one case
    mass: Floats | None = None  # count times weight; None if that is the count

    @classmethod
    def of(cls, outcome: Bools, count: Floats, weight: Floats) -> "TreeCases":
        """Every row, in one root."""
        counts = None if (count == 1).all() else count
        mass = None if (weight == 1).all() else count * weight
        return cls(np.arange(len(outcome)), np.zeros(len(outcome), int), outcome, counts, mass)

    @property
    def weights(self) -> Floats | None:
        return self.count if self.mass is None else self.mass

    def take(self, places: Ints, nodes: Ints | None = None) -> "TreeCases":
        """These rows, if need be in other nodes."""
        return TreeCases(
            self.rows.take(places),
            self.nodes.take(places) if nodes is None else nodes,
            self.marked.take(places),
            None if self.count is None else self.count.take(places),
            None if self.mass is None else self.mass.take(places),
        )

    def within(self, chosen: Bools) -> "TreeCases":
        """The rows of the chosen nodes, which are numbered afresh."""
        if chosen.all():
            return self
        places = np.flatnonzero(chosen.take(self.nodes))
        return self.take(places, (np.cumsum(chosen) - 1).take(self.nodes.take(places)))

    def total(self, nodes: int, amounts: Floats | None) -> Floats:
        """By node and class."""
        return np.bincount(2 * self.nodes + self.marked, amounts, 2 * nodes).reshape(nodes, 2).astype(float)

    def totals(self, nodes: int) -> tuple[Floats, Floats]:
        """The count and the mass."""
        count = self.total(nodes, self.count)
        return count, count if self.mass is None else self.total(nodes, self.mass)
