"""Splits on other features that mimic a node's own, for cases that cannot answer it."""

from dataclasses import replace

import numpy as np

from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.trees.cases import Coded, TreeCases
from reportgen.stats.trees.splits import UNDECIDED, Sides, Splits, midpoint
from reportgen.stats.trees.tallies import TIE, Tally, summable, tallies

FEWEST = 2  # cases that a surrogate must send each way


def add_surrogates(splits: Splits, wanted: Bools, coded: Coded, cases: TreeCases, sides: Sides) -> Sides:
    """Gives the wanted nodes their surrogates, best first. Returns the side of each one's majority, if it has one."""
    cases = replace(cases, marked=sides).within(wanted)  # type: ignore[arg-type]
    undecided = cases.take(np.flatnonzero(cases.marked == UNDECIDED))
    cases = cases.take(np.flatnonzero(cases.marked != UNDECIDED)) if len(undecided.rows) else cases
    cases, chosen = summable(cases, coded), np.flatnonzero(wanted)
    nodes, turns = len(chosen), splits.asked.shape[1]
    sent = cases.total(nodes, cases.weights)
    lead = sent[:, 1] - sent[:, 0]
    majority = np.where(np.abs(lead) <= TIE * sent.sum(axis=1), UNDECIDED, lead > 0).astype(np.int8)
    if turns == 1:
        return majority
    mimics, agreement = Splits.blank(coded, nodes, turns), np.zeros((nodes, len(coded.values)))
    for tally in tallies(coded, cases, nodes):
        agreed = _by_levels(tally, mimics) if tally.categorical else _by_threshold(tally, mimics, undecided)
        agreement[:, tally.features] = tally.by_node(agreed)

    # The share of the majority rule's mistakes that a surrogate avoids.
    adjusted = np.round((agreement - sent.max(axis=1, keepdims=True)) / sent.min(axis=1, keepdims=True), 10)
    every, primary = np.arange(nodes), splits.asked[chosen, 0]
    adjusted[every, primary] = 0
    order = np.argsort(-adjusted, axis=1, kind="stable")[:, : turns - 1]
    merit = np.maximum(adjusted[every[:, None], order], 0)
    splits.asked[chosen, 1 : 1 + order.shape[1]] = np.where(merit > 0, order, -1)
    splits.credit[chosen, 1 : 1 + order.shape[1]] = merit * splits.credit[chosen, :1]
    own = np.arange(len(coded.values)) == primary[:, None]
    splits.threshold[chosen] = np.where(own, splits.threshold[chosen], mimics.threshold)
    splits.flipped[chosen] = np.where(own, splits.flipped[chosen], mimics.flipped)
    splits.levels[chosen] = mimics.levels  # a category mimics its own split exactly
    return majority


def _by_threshold(tally: Tally, mimics: Splits, undecided: TreeCases) -> Floats:
    (count, right, mass), (all_count, all_right, all_mass) = tally.running()
    # Twice the agreement beyond a half, if values below the cut go left.
    lean = 2 * mass - 4 * right + tally.spread(2 * all_right - all_mass)
    margin, cuts = tally.best(np.abs(lean) * ((count >= FEWEST) & (count <= tally.spread(all_count - FEWEST))))
    cut = tally.first(cuts)
    low, high = map(tally.by_node, tally.around(cut))
    # The threshold lies halfway to the next value in the node, even in a row that had no say.
    between = tally.coded.values[tally.features[:, None], undecided.rows].T
    row, feature = np.nonzero((between > low[undecided.nodes]) & (between < high[undecided.nodes]))
    np.minimum.at(high, (undecided.nodes[row], feature), between[row, feature])
    mimics.threshold[:, tally.features] = midpoint(low, high)
    mimics.flipped[:, tally.features] = tally.by_node(lean.take(cut) < 0)
    return np.asarray((all_mass + margin) / 2 * (margin > 0))


def _by_levels(tally: Tally, mimics: Splits) -> Floats:
    known = tally.cells % tally.width > 0
    count, right, mass = (each * known for each in tally.each())

    def summed(amounts: Floats) -> Floats:
        return np.add.reduceat(amounts, tally.starts[:-1])

    lead = 2 * right - mass
    goes_right = np.where(lead == 0, tally.spread(summed(lead) >= 0), lead > 0)
    mimics.set_levels(tally, goes_right)
    agreeing = np.maximum(right, mass - right)
    # Like rpart, pass over a category that gets fewer than two cases wrong: it is all but a copy of the split.
    wrong = summed(np.clip(count * (1 - agreeing / np.maximum(mass, 1e-300)), agreeing < mass, None))
    return np.asarray(summed(agreeing) * (wrong > FEWEST - 0.5))
