"""The questions that nodes ask."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.cases import Coded
from reportgen.stats.trees.tallies import Tally

LEFT, RIGHT, UNDECIDED = 0, 1, -1
Sides = NDArray[np.int8]


class Splits(NamedTuple):
    """Each node has a question about every feature, and asks those in `asked` until one can be answered."""

    asked: Ints  # node, turn: the primary feature and then its surrogates, or -1
    credit: Floats  # node, turn: what the feature adds to its importance
    threshold: Floats  # node, feature. NaN for a category
    flipped: Bools  # node, feature: values below the threshold go right
    levels: Sides  # node, level's number

    @classmethod
    def blank(cls, coded: Coded, nodes: int, turns: int) -> "Splits":
        shape = (nodes, len(coded.values))
        return cls(
            np.full((nodes, turns), -1),
            np.zeros((nodes, turns)),
            np.full(shape, np.nan),
            np.zeros(shape, bool),
            np.full((nodes, coded.slots), UNDECIDED, np.int8),
        )

    @classmethod
    def joined(cls, parts: Sequence["Splits"]) -> "Splits":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, nodes: Any) -> "Splits":
        return Splits(*(each[nodes] for each in self))

    def sides(self, values: Floats, rows: Ints, nodes: Ints, turn: int = 0) -> Sides:
        """Where one turn's question sends each row. A level that the node never saw is like a missing value."""
        feature, every = self.asked[:, turn], np.arange(len(self.asked))
        value = values.ravel().take((feature * values.shape[1]).take(nodes) + rows)
        threshold = self.threshold[every, feature].take(nodes)
        above = value >= threshold
        sides: Sides = (above ^ self.flipped[every, feature].take(nodes)).view(np.int8)
        others = np.flatnonzero(above == (value < threshold))
        slot = np.fmax(value.take(others), 0).astype(int)
        sides[others] = self.levels.take(nodes.take(others) * self.levels.shape[1] + slot, mode="clip")
        return sides

    def ask_surrogates(self, sides: Sides, values: Floats, rows: Ints, nodes: Ints) -> None:
        waiting = np.flatnonzero(sides == UNDECIDED)
        for turn in range(1, self.asked.shape[1]):
            waiting = waiting[(sides[waiting] == UNDECIDED) & (self.asked[nodes[waiting], turn] >= 0)]
            if not len(waiting):
                return
            sides[waiting] = self.sides(values, rows[waiting], nodes[waiting], turn)

    def set_levels(self, tally: Tally, sides: Any) -> None:
        """From a side for each cell."""
        slot = np.fmax(tally.values(np.arange(len(tally.cells))), 0).astype(int)
        self.levels[tally.cells // tally.width % tally.nodes, slot] = sides
        self.levels[:, 0] = UNDECIDED


def midpoint(low: Floats, high: Floats) -> Floats:
    middle = low / 2 + high / 2
    return np.where(middle > low, middle, high)  # adjacent floats have nothing between them
