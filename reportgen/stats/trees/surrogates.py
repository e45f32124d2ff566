"""Finds surrogate splits: splits on other features that mimic the primary one, for rows that lack its feature.

*Mass* is a sum of case weights. A surrogate's *agreement* is the mass that it sends the same way as the primary split.
"""

import numpy as np

from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.trees.cases import RankedFeatures, TreeCases
from reportgen.stats.trees.histograms import TIE, Histogram, histograms, rounded_for_exact_sums
from reportgen.stats.trees.splits import UNDECIDED, Sides, Splits, midpoint

MIN_EACH_WAY = 2  # a surrogate must send at least this many cases each way


def add_surrogates(splits: Splits, wanted: Bools, ranked: RankedFeatures, cases: TreeCases, sides: Sides) -> Sides:
    """Add surrogates to the wanted nodes' splits, best first, and return those nodes' majority sides.

    `sides` says where the primary split sends each row. A node whose sides are equal has the majority UNDECIDED.
    """
    cases = cases.with_labels(sides, 2).within(wanted)
    undecided = cases.take(np.flatnonzero(cases.label == UNDECIDED))
    cases = cases.take(np.flatnonzero(cases.label != UNDECIDED)) if len(undecided.rows) else cases
    cases, chosen = rounded_for_exact_sums(cases, ranked), np.flatnonzero(wanted)
    nodes, ranks = len(chosen), splits.features.shape[1]
    sent = cases.total(nodes, cases.weights)
    excess_right = sent[:, 1] - sent[:, 0]
    majority = np.where(np.abs(excess_right) <= TIE * sent.sum(axis=1), UNDECIDED, excess_right > 0).astype(np.int8)
    if ranks == 1:
        return majority
    surrogates, agreement = Splits.blank(ranked, nodes, ranks), np.zeros((nodes, len(ranked.values)))
    for histogram in histograms(ranked, cases, nodes):
        if histogram.categorical:
            best_agreement = _by_levels(histogram, surrogates)
        else:
            best_agreement = _by_threshold(histogram, surrogates, undecided)
        agreement[:, histogram.features] = histogram.by_node(best_agreement)

    # rpart's adjusted agreement: the share of the majority rule's mistakes that a surrogate avoids.
    adjusted = np.round((agreement - sent.max(axis=1, keepdims=True)) / sent.min(axis=1, keepdims=True), 10)
    all_nodes, primary = np.arange(nodes), splits.features[chosen, 0]
    adjusted[all_nodes, primary] = 0
    order = np.argsort(-adjusted, axis=1, kind="stable")[:, : ranks - 1]
    adjusted_agreement = np.maximum(adjusted[all_nodes[:, None], order], 0)
    splits.features[chosen, 1 : 1 + order.shape[1]] = np.where(adjusted_agreement > 0, order, -1)
    splits.improvement[chosen, 1 : 1 + order.shape[1]] = adjusted_agreement * splits.improvement[chosen, :1]
    is_primary = np.arange(len(ranked.values)) == primary[:, None]
    splits.threshold[chosen] = np.where(is_primary, splits.threshold[chosen], surrogates.threshold)
    splits.flipped[chosen] = np.where(is_primary, splits.flipped[chosen], surrogates.flipped)
    splits.levels[chosen] = surrogates.levels  # a category mimics its own split exactly
    return majority


def _by_threshold(histogram: Histogram, surrogates: Splits, undecided: TreeCases) -> Floats:
    """Store each numeric feature's best surrogate, and return the mass on which it agrees with the primary split."""
    (count, mass, [right]), (all_count, all_mass, [all_right]) = histogram.cumulative()
    # Twice the agreement beyond a half, if values below the cut go left.
    signed_margin = 2 * mass - 4 * right + histogram.per_bin(2 * all_right - all_mass)
    allowed = (count >= MIN_EACH_WAY) & (count <= histogram.per_bin(all_count - MIN_EACH_WAY))
    margin, cuts = histogram.best_bins(np.abs(signed_margin) * allowed)
    cut = histogram.first_bins(cuts)
    low, high = map(histogram.by_node, histogram.values_around(cut))
    # The threshold lies halfway to the next value in the node, even in a row that lacks the primary feature.
    between = np.array([histogram.ranked.values[feature].take(undecided.rows) for feature in histogram.features]).T
    row, feature = np.nonzero((between > low[undecided.nodes]) & (between < high[undecided.nodes]))
    np.minimum.at(high, (undecided.nodes[row], feature), between[row, feature])
    surrogates.threshold[:, histogram.features] = midpoint(low, high)
    surrogates.flipped[:, histogram.features] = histogram.by_node(signed_margin.take(cut) < 0)
    return np.where(margin > 0, (all_mass + margin) / 2, 0)


def _by_levels(histogram: Histogram, surrogates: Splits) -> Floats:
    """Store each category's best surrogate, and return the mass on which it agrees with the primary split."""
    known = histogram.known
    count, mass, [right] = histogram.bin_totals.map(lambda totals: totals * known)

    def segment_sums(amounts: Floats) -> Floats:
        return np.add.reduceat(amounts, histogram.starts[:-1])

    excess_right = 2 * right - mass
    goes_right = np.where(excess_right == 0, histogram.per_bin(segment_sums(excess_right) >= 0), excess_right > 0)
    surrogates.set_levels(histogram, goes_right)
    agreeing = np.maximum(right, mass - right)
    # Like rpart, pass over a category that gets fewer than two cases wrong: it is all but a copy of the split.
    wrong = segment_sums(np.clip(count * (1 - agreeing / np.maximum(mass, 1e-300)), agreeing < mass, None))
    return np.where(wrong > MIN_EACH_WAY - 0.5, segment_sums(agreeing), 0)
