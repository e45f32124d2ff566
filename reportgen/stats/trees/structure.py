"""Stores the nodes of one or more trees in breadth-first order, with the two children of a node side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.splits import Splits
from reportgen.workers.once import cached_property


@dataclass(frozen=True)
class TreeStructure:
    """The nodes of one or more trees, without their split rules. The roots come first."""

    is_split: Bools
    count: Floats  # the number of training cases, indexed [node, class]. Amounts form a single class
    totals: Floats  # a row for each node: the total weight of each class, or the criterion's sums of the amounts

    @cached_property
    def internal(self) -> Ints:
        """Return the indices of the nodes that are split."""
        return np.flatnonzero(self.is_split)

    @property
    def roots(self) -> int:
        """Return the number of trees."""
        return len(self.is_split) - 2 * len(self.internal)

    @cached_property
    def split_index(self) -> Ints:
        """Return each internal node's position among the internal nodes."""
        return np.cumsum(self.is_split) - 1

    @cached_property
    def left_child(self) -> Ints:
        """Return each internal node's left child. Its right child is the next node."""
        return self.roots + 2 * self.split_index

    @cached_property
    def parent(self) -> Ints:
        """Return each node's parent. A root is its own parent."""
        return np.concatenate([np.arange(self.roots), self.internal.repeat(2)])

    @cached_property
    def root(self) -> Ints:
        """Return the root of each node's tree."""
        root = np.arange(len(self.is_split))
        for internal, children in self.parents_and_children():
            root[children] = root[internal]
        return root

    @cached_property
    def internal_by_depth(self) -> list[Ints]:
        """Return the internal nodes at each depth, from the roots down."""
        by_depth: list[Ints] = []
        start, end = 0, self.roots
        while len(internal := start + np.flatnonzero(self.is_split[start:end])):
            by_depth.append(internal)
            start, end = end, end + 2 * len(internal)
        return by_depth

    def parents_and_children(self, upwards: bool = False) -> Iterator[tuple[Ints, Ints]]:
        """Yield each depth's internal nodes, with a row of their left children and a row of their right ones."""
        for internal in reversed(self.internal_by_depth) if upwards else self.internal_by_depth:
            yield internal, self.left_child[internal] + np.arange(2)[:, None]

    def subtree_sums(self, amounts: Floats) -> Floats:
        """Return the sum of the amounts over each node and its descendants."""
        amounts = amounts.copy()
        for internal, children in self.parents_and_children(upwards=True):
            amounts[internal] += amounts[children].sum(axis=0)
        return amounts

    def reachable(self, is_split: Bools) -> Bools:
        """Flag the nodes that remain if only the nodes flagged in `is_split` are split."""
        reachable = np.arange(len(is_split)) < self.roots
        for internal, children in self.parents_and_children():
            reachable[children] = reachable[internal] & is_split[internal]
        return reachable


@dataclass(frozen=True)
class Tree(TreeStructure):
    """One tree with its split rules."""

    splits: Splits  # the split rule of each internal node, in node order

    def pruned(self, is_split: Bools) -> "Tree":
        """Return the subtree in which only the flagged nodes are split."""
        kept = self.reachable(is_split)
        is_split = is_split & kept & self.is_split
        return Tree(is_split[kept], self.count[kept], self.totals[kept], self.splits.take(is_split[self.internal]))

    def importance(self) -> Floats:
        """Return rpart's variable importance: a feature's improvement as a primary split or a surrogate, summed."""
        splits, size = self.splits, self.splits.threshold.shape[1]
        used = splits.features >= 0
        return np.bincount(splits.features[used], splits.improvement[used], size).astype(float)

    def shares_of_parent(self) -> Floats:
        """Return each node's mass as a share of its parent's, in a classification tree."""
        mass = self.totals.sum(axis=1)
        return np.asarray(mass / mass[self.parent])
