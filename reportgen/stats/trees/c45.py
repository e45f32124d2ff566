"""Quinlan's C4.5, with two branches to a split: gain ratio, shared cases and pessimistic pruning."""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.cases import Coded, TreeCases
from reportgen.stats.trees.complexity import Subtrees, complexities, standing
from reportgen.stats.trees.search import information, search
from reportgen.stats.trees.shape import Shape, Tree
from reportgen.stats.trees.splits import UNDECIDED, Splits
from reportgen.stats.trees.tallies import TIE

SMALLEST_PIECE = 0.02  # of a training row. A smaller one follows the larger branch, or pieces would multiply for ever
BLOCK = 20_000  # rows to send down at once, since each may end in every leaf


def grow(coded: Coded, cases: TreeCases, min_leaf: float, max_depth: int) -> Tree:
    whole = np.ones(len(cases.rows)) if cases.count is None else cases.count
    depths, kept, born = [], [Splits.blank(coded, 0, 1)], np.ones(1, bool)
    for depth in range(max_depth + 1):
        count, mass = cases.totals(len(born))
        divided = born & (count.min(axis=1) > 0.5) & (count.sum(axis=1) >= 2 * min_leaf)
        divided &= depth < max_depth and len(coded.values) > 0
        if not divided.any():
            depths.append((divided[born], count[born], mass[born]))
            break
        cases = cases.within(divided)
        splits = _choose(coded, cases, min_leaf, mass[divided].sum(axis=1))
        divided[divided] = found = splits.credit[:, 0] > 0
        depths.append((divided[born], count[born], mass[born]))
        kept.append(splits.take(found))
        cases, born = _shared_out(cases.within(found), kept[-1], coded, whole), np.ones(2 * found.sum(), bool)
    divided, count, mass = map(np.concatenate, zip(*depths, strict=True))
    return Tree(divided, count, mass, Splits.joined(kept))


def _choose(coded: Coded, cases: TreeCases, least: float, mass: Floats) -> Splits:
    """The best gain ratio, among the features whose gain is at least the average."""
    splits, gain, below, known, cuts = search(coded, cases, len(mass), least, "entropy", 1, 1)
    # A feature pays for the information that it takes to name its threshold or its subset.
    gain = np.maximum(gain - np.where(coded.categorical, (cuts - 1) * math.log(2), np.log(np.maximum(cuts, 1))), 0)
    gain *= below * (known - below) > 0
    average = gain.sum(axis=1, keepdims=True) / np.maximum(np.count_nonzero(gain, axis=1, keepdims=True), 1)
    spread = information(below, known) + information(known, mass[:, None])
    ratio = np.divide(gain, spread, out=np.zeros_like(gain), where=(gain > 0) & (gain >= average * (1 - TIE)))
    splits.asked[:, 0] = best = (ratio >= ratio.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)
    splits.credit[:, 0] = gain[np.arange(len(best)), best]
    return splits


def _shared_out(cases: TreeCases, splits: Splits, coded: Coded, whole: Floats) -> TreeCases:
    """The rows in the children. One that cannot answer goes to both, in proportion to those that can."""
    sides = splits.sides(coded.values, cases.rows, cases.nodes)
    undecided, decided = np.flatnonzero(sides == UNDECIDED), np.flatnonzero(sides != UNDECIDED)
    children = 2 * cases.nodes + sides
    if not len(undecided):
        return replace(cases, nodes=children)
    count = np.ones(len(sides)) if cases.count is None else cases.count
    cases = replace(cases, count=count)
    mass = count if cases.mass is None else cases.mass
    sent = np.bincount(children[decided], mass[decided], 2 * len(splits.asked)).reshape(-1, 2)
    at = cases.nodes[undecided]
    shares = (sent / sent.sum(axis=1, keepdims=True))[at]
    crumbs = count[undecided] < SMALLEST_PIECE * whole[cases.rows[undecided]]
    shares[crumbs] = np.eye(2)[shares[crumbs].argmax(axis=1)]
    piece, side = np.nonzero(shares)
    moved = cases.take(np.append(decided, undecided[piece]), np.append(children[decided], 2 * at[piece] + side))
    for amounts in (moved.count, moved.mass):
        if amounts is not None:
            amounts[len(decided) :] *= shares[piece, side]
    return moved


def pessimistic_errors(errors: Floats, cases: Floats, confidence: float) -> Floats:
    """The cases times the upper confidence limit of their error rate: exact for no errors, and Wilson's from one."""
    z = NormalDist().inv_cdf(1 - confidence)
    rate = np.minimum((np.maximum(errors, 1) + 0.5) / cases, 1)
    limit = (rate + z**2 / (2 * cases) + z * np.sqrt(rate * (1 - rate) / cases + (z / (2 * cases)) ** 2)) / (
        1 + z**2 / cases
    )
    flawless = 1 - confidence ** (1 / cases)
    return np.asarray(cases * (flawless + np.minimum(errors, 1) * (limit - flawless)))


def prune(tree: Tree, confidence: float) -> Tree:
    """From the leaves up, a branch becomes a leaf unless that raises its pessimistic errors."""
    cases = tree.count.sum(axis=1)
    expected = pessimistic_errors(tree.mass.min(axis=1) / tree.mass.sum(axis=1) * cases, cases, confidence)
    expected *= tree.mass.sum(axis=1) / cases
    divided = tree.divided.copy()
    for inner, children in tree.families(upwards=True):
        below = expected[children].sum(axis=0)
        divided[inner] = below < expected[inner] - 0.1
        expected[inner] = np.where(divided[inner], below, expected[inner])
    return tree.pruned(divided)


def prune_globally(tree: Tree) -> Tree:
    """The smallest cost-complexity subtree whose training errors are within a standard error of the tree's."""
    risk, total = tree.mass.min(axis=1), tree.mass[0].sum()
    worth = complexities(tree, risk, np.zeros(1))
    subtrees = Subtrees.of(tree, risk, worth, 0)
    least = subtrees.risks[-1]
    within = subtrees.risks <= least + math.sqrt(least * (1 - least / total))
    return tree.pruned(standing(worth, subtrees.prices[within.argmax()]))


def rates(shape: Shape) -> Floats:
    """Each node's event rate, with one more case at the rate of the root."""
    cases, plain = shape.count.sum(axis=1), shape.mass[:, 1] / shape.mass.sum(axis=1)
    return np.asarray((plain * cases + plain[0]) / (cases + 1))


def journey(tree: Tree, values: Floats) -> Iterator[tuple[Ints, Ints, Floats, Bools]]:
    """Depth by depth: pieces of rows, their nodes, their shares of the row, and whether they could answer there."""
    proportions = tree.shares()
    for start in range(0, values.shape[1], BLOCK):
        rows = np.arange(start, min(start + BLOCK, values.shape[1]))
        nodes, shares = np.zeros(len(rows), int), np.ones(len(rows))
        while len(rows):
            going = np.flatnonzero(tree.divided.take(nodes))
            splits = tree.split.take(nodes.take(going))
            sides = tree.splits.sides(values, rows.take(going), splits)
            answered = np.zeros(len(rows), bool)
            answered[going] = known = sides != UNDECIDED
            yield rows, nodes, shares, answered
            going = np.append(going, going[~known])
            nodes = np.append(1 + 2 * splits + np.maximum(sides, 0), 2 + 2 * splits[~known])
            rows, shares = rows.take(going), shares.take(going) * np.where(answered[going], 1, proportions.take(nodes))
