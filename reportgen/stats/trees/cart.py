"""Grows CART trees, and sends cases down them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.cases import Coded, TreeCases
from reportgen.stats.trees.class_costs import ClassCosts
from reportgen.stats.trees.search import Impurity, search
from reportgen.stats.trees.shape import Shape, Tree
from reportgen.stats.trees.splits import LEFT, RIGHT, UNDECIDED, Sides, Splits
from reportgen.stats.trees.surrogates import add_surrogates
from reportgen.stats.trees.tallies import TIE


class Grown(NamedTuple):
    shape: Shape
    splits: list[Splits]  # of each depth's inner nodes, unless cases were held out
    held: list[Floats]  # the held-out cases' mass, and its squares, by node and outcome


@dataclass(frozen=True)
class Grower:
    coded: Coded
    stakes: ClassCosts
    min_split: float = 20
    min_leaf: float = 7
    max_depth: int = 30
    surrogates: int = 5
    impurity: Impurity = "gini"

    def tree(self, cases: TreeCases, price: float = 0) -> Tree:
        """One tree, unpruned. `price` is the fall in risk that a split must bring to survive pruning."""
        shape, splits, _ = self.grow(cases, np.array([price]))
        blank = Splits.blank(self.coded, 0, 1 + self.surrogates)
        return Tree(shape.divided, shape.count, shape.mass, Splits.joined([blank, *splits]))

    def grow(self, cases: TreeCases, prices: Floats, held: TreeCases | None = None) -> Grown:
        """A tree for each price. Held-out cases follow the others down, so that the splits need not be kept."""
        depths, kept, tested = [], [], []
        born, ceiling = np.ones(len(prices), bool), np.full(len(prices), np.inf)
        for depth in range(self.max_depth + 1):
            count, mass = cases.totals(len(born))
            # The most that splits from here down could gain, after paying for the splits that lead here.
            ceiling = np.minimum(ceiling, self.stakes.risk(mass))
            divided = born & (ceiling > prices * (1 + TIE)) & count.all(axis=1) & (count.sum(axis=1) >= self.min_split)
            divided &= depth < self.max_depth and len(self.coded.values) > 0
            if held:
                weight = 1 if held.mass is None else held.mass / (1 if held.count is None else held.count)
                squares = None if held.weights is None else held.weights * weight
                tested.append(np.stack([held.total(len(born), each)[born] for each in (held.weights, squares)]))
            if not divided.any():
                depths.append((divided[born], count[born], mass[born]))
                break
            prices, ceiling = prices[divided].repeat(2), (ceiling - prices)[divided].repeat(2)
            splits, cases, held = self._divide(cases.within(divided), held and held.within(divided), len(prices) // 2)
            divided[divided] = found = splits.credit[:, 0] > 0
            depths.append((divided[born], count[born], mass[born]))
            kept += [] if held else [splits.take(found)]
            born = found.repeat(2)
        shape = Shape(*map(np.concatenate, zip(*depths, strict=True)))
        return Grown(shape, kept, list(np.concatenate(tested, axis=1)) if tested else [])

    def _divide(
        self, cases: TreeCases, held: TreeCases | None, nodes: int
    ) -> tuple[Splits, TreeCases, TreeCases | None]:
        """Splits each node, and moves the rows to its children."""
        costs, values = self.stakes.costs, self.coded.values
        emphasis, turns = costs[1] / costs[0], 1 + self.surrogates
        splits, gain, *_ = search(self.coded, cases, nodes, self.min_leaf, self.impurity, emphasis, turns)
        splits.asked[:, 0] = gain.argmax(axis=1)
        splits.credit[:, 0] = gain.max(axis=1) * costs[0]
        moving = [cases, held] if held else [cases]
        sides = [splits.sides(values, each.rows, each.nodes) for each in moving]
        waiting = [np.flatnonzero(each == UNDECIDED) for each in sides]
        wanted = np.full(nodes, not held and self.surrogates > 0)
        for each, places in zip(moving, waiting, strict=True):
            wanted[each.nodes[places]] = True
        wanted &= splits.credit[:, 0] > 0
        majority = np.full(nodes, LEFT, np.int8)
        if wanted.any():
            majority[wanted] = add_surrogates(splits, wanted, self.coded, self._class_weighted(cases), sides[0])
        for each, side, places in zip(moving, sides, waiting, strict=True):
            answers, at = side[places], each.nodes[places]
            splits.ask_surrogates(answers, values, each.rows[places], at)
            # Where there is no majority, a training case goes no further.
            fallback = np.where(majority == UNDECIDED, RIGHT, majority) if each is held else majority
            side[places] = np.where(answers == UNDECIDED, fallback[at], answers)
        return splits, _moved(cases, sides[0]), held and _moved(held, sides[1])

    def _class_weighted(self, cases: TreeCases) -> TreeCases:
        weights = self.stakes.class_weights
        if weights[0] == weights[1]:
            return cases
        return replace(cases, mass=weights.take(cases.marked) * (1 if cases.weights is None else cases.weights))


def _moved(cases: TreeCases, sides: Sides) -> TreeCases:
    cases = replace(cases, nodes=2 * cases.nodes + sides)
    return cases.take(np.flatnonzero(sides != UNDECIDED)) if (sides == UNDECIDED).any() else cases


def majorities(tree: Tree, inner: Ints | int) -> Sides:
    """The side of these nodes that has more training cases."""
    left, right = (tree.count[tree.left[inner] + side].sum(axis=-1) for side in (LEFT, RIGHT))
    return np.where(left == right, UNDECIDED, left < right).astype(np.int8)


def descend(tree: Tree, values: Floats) -> Ints:
    """Where each row ends: in a leaf, or in a node that it cannot answer and whose sides are the same size."""
    ends, majority = np.zeros(values.shape[1], int), majorities(tree, tree.inner)
    going: Bools = tree.divided.take(ends)
    rows = np.flatnonzero(going)
    while len(rows):
        splits = tree.split.take(ends.take(rows))
        sides = tree.splits.sides(values, rows, splits)
        tree.splits.ask_surrogates(sides, values, rows, splits)
        sides = np.where(sides == UNDECIDED, majority.take(splits), sides)
        going = sides != UNDECIDED
        rows, reached = rows[going], (1 + 2 * splits + sides)[going]
        ends[rows] = reached
        rows = rows[tree.divided.take(reached)]
    return ends
