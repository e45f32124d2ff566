"""The nodes of one or more trees, depth by depth, with the two children of a node side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.splits import Splits


@dataclass(frozen=True)
class Shape:
    divided: Bools
    count: Floats  # node, outcome
    mass: Floats

    @cached_property
    def inner(self) -> Ints:
        return np.flatnonzero(self.divided)

    @property
    def roots(self) -> int:
        return len(self.divided) - 2 * len(self.inner)

    @cached_property
    def split(self) -> Ints:
        """The place of an inner node among the inner nodes."""
        return np.cumsum(self.divided) - 1

    @cached_property
    def left(self) -> Ints:
        """Of an inner node. Its right child is the next."""
        return self.roots + 2 * self.split

    @cached_property
    def parent(self) -> Ints:
        """A root is its own."""
        return np.concatenate([np.arange(self.roots), self.inner.repeat(2)])

    @cached_property
    def layers(self) -> list[Ints]:
        """The inner nodes at each depth."""
        layers: list[Ints] = []
        start, end = 0, self.roots
        while len(inner := start + np.flatnonzero(self.divided[start:end])):
            layers.append(inner)
            start, end = end, end + 2 * len(inner)
        return layers

    def families(self, upwards: bool = False) -> Iterator[tuple[Ints, Ints]]:
        """Each depth's inner nodes, and their children in two rows."""
        for inner in reversed(self.layers) if upwards else self.layers:
            yield inner, self.left[inner] + np.arange(2)[:, None]

    def summed(self, amounts: Floats) -> Floats:
        """Over each node and those below it."""
        amounts = amounts.copy()
        for inner, children in self.families(upwards=True):
            amounts[inner] += amounts[children].sum(axis=0)
        return amounts

    def reached(self, divided: Bools) -> Bools:
        """The nodes that remain if only these are divided."""
        reached = np.arange(len(divided)) < self.roots
        for inner, children in self.families():
            reached[children] = reached[inner] & divided[inner]
        return reached


@dataclass(frozen=True)
class Tree(Shape):
    splits: Splits  # of the inner nodes

    def pruned(self, divided: Bools) -> "Tree":
        kept = self.reached(divided)
        divided = divided & kept & self.divided
        return Tree(divided[kept], self.count[kept], self.mass[kept], self.splits.take(divided[self.inner]))

    def importance(self) -> Floats:
        """Each feature's gains as the primary split, and its share of the gain as a surrogate."""
        splits, features = self.splits, self.splits.threshold.shape[1]
        used = splits.asked >= 0
        return np.bincount(splits.asked[used], splits.credit[used], features).astype(float)

    def shares(self) -> Floats:
        """Each node's mass as a share of its parent's."""
        mass = self.mass.sum(axis=1)
        return np.asarray(mass / mass[self.parent])
