"""Cost-complexity pruning: the nested subtrees of a tree, and their cross-validated risks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.cart import Grower
from reportgen.stats.trees.cases import TreeCases
from reportgen.stats.trees.shape import Shape
from reportgen.stats.trees.tallies import TIE
from reportgen.workers import spread

BATCH = 250_000  # training rows, over all the folds whose trees grow together


def complexities(shape: Shape, risk: Floats, prices: Floats) -> Floats:
    """The price of a split at which each node stops being divided: its branch's fall in risk for each split.

    As in rpart, a branch is judged once, from the leaves up, after dropping its children's weaker branches whole.
    So the figure can differ a little from Breiman's weakest link. No branch survives at or below its tree's price.
    """
    price = np.resize(prices, len(risk))
    for inner, children in shape.families():
        price[children] = price[inner]
    worth, remaining, splits = np.zeros(len(risk)), risk.copy(), np.zeros(len(risk))
    for inner, children in shape.families(upwards=True):
        children = np.where(worth[children[0]] < worth[children[1]], children, children[::-1])
        for child in children:
            slope = (risk[inner] - remaining[children].sum(axis=0)) / (splits[children].sum(axis=0) + 1)
            weak = child[slope > worth[child] * (1 + TIE)]
            remaining[weak], splits[weak] = risk[weak], 0
        below, number = remaining[children].sum(axis=0), splits[children].sum(axis=0) + 1
        worth[inner] = np.maximum(risk[inner] - below, 0) / number
        pays = worth[inner] > np.maximum(price[inner] * (1 + TIE), TIE * risk[inner])
        remaining[inner], splits[inner] = np.where(pays, below, risk[inner]), number * pays
        worth[inner[worth[inner] <= TIE * risk[inner]]] = 0
    for inner, children in shape.families():
        worth[children] = np.minimum(worth[children], worth[inner])
    return worth


def standing(worth: Floats, price: float) -> Bools:
    """The nodes that stay divided at this price."""
    return worth > price * (1 + TIE)


class Subtrees(NamedTuple):
    """From the root alone to the whole tree."""

    prices: Floats  # the lowest at which each is the best
    splits: Ints
    risks: Floats

    @classmethod
    def of(cls, shape: Shape, risk: Floats, worth: Floats, price: float) -> "Subtrees":
        inner = np.flatnonzero(standing(worth, price))
        inner = inner[np.argsort(-worth[inner], kind="stable")]
        falling = np.append(worth[inner], min(price, worth[0]))
        splits = np.flatnonzero(np.append(True, falling[1:] * (1 + TIE) < falling[:-1]))
        gains = risk[inner] - risk[shape.left[inner]] - risk[shape.left[inner] + 1]
        return cls(falling[splits], splits, np.maximum(risk[0] - np.append(0, np.cumsum(gains))[splits], 0))


def cross_validate(grower: Grower, cases: TreeCases, fold: Ints, subtrees: Subtrees) -> tuple[Floats, Floats]:
    """Each subtree's risk on held-out folds, and its standard error.

    Each fold's tree is pruned at the geometric mean of the subtree's range of prices, scaled to the fold's size.
    """
    typical = np.append(np.inf, np.sqrt(subtrees.prices[1:] * subtrees.prices[:-1]))
    folds, together = int(fold.max()) + 1, max(BATCH // len(fold), 1)
    batches = np.array_split(np.arange(folds), -(-folds // together))
    sums = sum(spread(partial(_held_out, grower, cases, fold, typical), batches, "Cross-validating a tree"))
    mass, total, squares, linear, quadratic = np.asarray(sums)
    mean = total / mass
    return total, np.sqrt(np.maximum(quadratic - 2 * mean * linear + mean**2 * squares, 0))


def _held_out(grower: Grower, cases: TreeCases, fold: Ints, typical: Floats, batch: Ints) -> Floats:
    stakes, out = grower.stakes, fold == batch[:, None]
    learning, held = (cases.take(rows, trees) for trees, rows in map(np.nonzero, (~out, out)))
    whole = cases.total(1, cases.weights) @ stakes.class_weights
    scale = learning.total(len(batch), learning.weights) @ stakes.class_weights / whole
    shape, _, (mass, squares) = grower.grow(learning, typical[-1] * scale, held)
    worth = complexities(shape, stakes.risk(shape.mass), typical[-1] * scale)
    scale = np.resize(scale, len(worth))
    for inner, children in shape.families():
        scale[children] = scale[inner]
    # A node is a leaf from the subtree in which its parent is first divided, until it is divided itself.
    until = (-typical * (1 + TIE)).searchsorted(-worth / scale, side="right")
    since = until[shape.parent]
    since[: shape.roots] = 0
    penalty = stakes.penalties(shape)
    amounts = np.array([mass, mass * penalty, squares, squares * penalty, squares * penalty**2]) @ stakes.class_weights
    size = len(typical) + 1
    changes = [np.bincount(since, each, size) - np.bincount(until, each, size) for each in amounts]
    return np.cumsum(changes, axis=1)[:, :-1]
