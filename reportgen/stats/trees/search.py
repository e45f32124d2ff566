"""Finds each feature's best split of each node, by the Gini index or by entropy."""

from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.trees.cases import RankedFeatures, TreeCases
from reportgen.stats.trees.histograms import TIE, Histogram, histograms, rounded_for_exact_sums
from reportgen.stats.trees.splits import Splits, midpoint

Impurity = Literal["gini", "entropy"]


class ClassMass(NamedTuple):
    """The total weight (mass) of the events, and that of all cases, in some sets of rows."""

    events: Floats
    mass: Floats

    def take(self, indices: Ints) -> "ClassMass":
        return ClassMass(self.events.take(indices), self.mass.take(indices))

    def minus(self, other: "ClassMass") -> "ClassMass":
        return ClassMass(self.events - other.events, self.mass - other.mass)


def weighted_entropy(part: Floats, whole: Floats) -> Floats:
    """Return the entropy in nats of dividing `whole` into `part` and the rest, times `whole`."""
    whole, part, rest = (amount * np.log(np.maximum(amount, 1e-300)) for amount in (whole, part, whole - part))
    return np.asarray(whole - part - rest)


def _cut_scores(impurity: Impurity, histogram: Histogram, below: ClassMass, whole: ClassMass) -> Floats:
    """Score the cut after each bin. Within a segment, the scores are proportional to the fall in impurity."""
    events, mass = map(histogram.per_bin, whole)
    if impurity == "entropy":
        after = weighted_entropy(*below) + weighted_entropy(events - below.events, mass - below.mass)
        return np.asarray(histogram.per_bin(weighted_entropy(*whole)) - after)
    # (E × m − e × M)² / (m × (M − m)), for e events in a mass m below the cut, of E in M. In place, for speed.
    events *= below.mass
    events -= below.events * mass
    events *= events
    mass -= below.mass
    mass *= below.mass
    return np.asarray(np.divide(events, mass, out=events))


def _weighted_impurity(impurity: Impurity, *parts: ClassMass) -> Any:
    """Return the impurity times the mass, summed over the parts.

    It follows the definition term by term, so that rounding breaks most ties between splits as it does in rpart.
    """
    total: Any = 0
    for event in (False, True):
        for events, mass in parts:
            share = (events if event else mass - events) / mass
            total += mass * (share * (1 - share) if impurity == "gini" else -share * np.log(np.maximum(share, 1e-300)))
    return total


class Candidates(NamedTuple):
    """Each feature's best split of each node, judged on the rows where the feature is known."""

    splits: Splits
    gain: Floats  # the fall in impurity, indexed [node, feature]; 0 if there is no split
    below: Floats  # the total case weight below the split point
    known: Floats  # the total weight of the cases that have a value for the feature
    cuts: Floats  # the number of split points that there were to choose from


def search_splits(
    ranked: RankedFeatures,
    cases: TreeCases,
    nodes: int,
    min_leaf: float,
    impurity: Impurity,
    event_weight: float,
    ranks: int,
) -> Candidates:
    """Return each feature's best split of each node. The side with the lower event rate is the left.

    `min_leaf` is the fewest cases on a side, and an event's mass counts `event_weight` times. The splits have room for
    `ranks` features in each node, which the caller chooses.
    """
    splits = Splits.blank(ranked, nodes, ranks)
    candidates = Candidates(splits, *np.zeros((4, nodes, len(ranked.values))))
    for histogram in histograms(ranked, rounded_for_exact_sums(cases, ranked), nodes):
        histogram = histogram.sorted_by_event_rate() if histogram.categorical else histogram
        (count, *amounts), (all_count, *totals) = histogram.cumulative()
        below, whole = _reweighted(ClassMass(*amounts), event_weight), _reweighted(ClassMass(*totals), event_weight)
        allowed = (count >= min_leaf) & (count <= histogram.per_bin(all_count - min_leaf))
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = _cut_scores(impurity, histogram, below, whole)
            scores *= allowed
            gain, cut = _best_cuts(impurity, histogram, np.fmax(scores, 0, out=scores), below, whole)
        below = below.take(cut)
        results = [np.where(gain > TIE * whole.mass, gain, 0), below.mass, whole.mass, histogram.sizes - 1]
        for table, by_segment in zip(candidates[1:], results, strict=True):
            table[:, histogram.features] = histogram.by_node(by_segment)
        if histogram.categorical:
            splits.set_levels(histogram, np.arange(len(count)) <= histogram.per_bin(cut))
        else:
            splits.threshold[:, histogram.features] = histogram.by_node(midpoint(*histogram.values_around(cut)))
            splits.flipped[:, histogram.features] = histogram.by_node(
                below.events * whole.mass > whole.events * below.mass
            )
    return candidates


def _reweighted(amounts: ClassMass, event_weight: float) -> ClassMass:
    """Return the totals with each event's weight multiplied by `event_weight`."""
    if event_weight == 1:
        return amounts
    return ClassMass(event_weight * amounts.events, amounts.mass + (event_weight - 1) * amounts.events)


def _best_cuts(
    impurity: Impurity, histogram: Histogram, scores: Floats, below: ClassMass, whole: ClassMass
) -> tuple[Floats, Ints]:
    """Return each segment's fall in impurity, and the bin that its best cut follows."""
    _, bins = histogram.best_bins(scores)
    segments = histogram.bins.take(bins) // histogram.width
    below, both = below.take(bins), whole.take(segments)
    after = _weighted_impurity(impurity, below, both.minus(below))
    lowest = np.full(len(whole.mass), np.inf)
    np.minimum.at(lowest, segments, after)
    return _weighted_impurity(impurity, whole) - lowest, histogram.first_bins(bins[after == lowest.take(segments)])
