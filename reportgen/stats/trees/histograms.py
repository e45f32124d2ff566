"""Totals each feature's distinct values within each node, so that every possible split can be scored at once.

*Mass* is a sum of case weights. The *parts* are the mass of each class but the first, or else the sum of the amounts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.cases import RankedFeatures, TreeCases
from reportgen.workers.once import cached_property

BLOCK = 2**18  # rows times features to handle at once: enough to hide NumPy's overhead, and still within the cache
DENSE = 0.8  # with fewer possible bins per row than this, counting into them all is quicker than sorting
TIE = 1e-10  # scores this close, in ratio, are equal


class Sums(NamedTuple):
    """The cases, the mass and the parts of some sets of rows."""

    cases: Floats
    mass: Floats  # the very same array as the cases, if no row is weighted
    parts: list[Floats]

    def map(self, function: Callable[[Floats], Floats]) -> "Sums":
        """Apply a function to each array."""
        count = function(self.cases)
        mass = count if self.mass is self.cases else function(self.mass)
        return Sums(count, mass, list(map(function, self.parts)))

    def take(self, indices: Ints) -> "Sums":
        return self.map(methodcaller("take", indices))

    def table(self, indices: Ints) -> Floats:
        """Return the mass and the parts of some of the sets, as the rows of one array."""
        return np.array([sums.take(indices) for sums in (self.mass, *self.parts)])

    @property
    def outcome(self) -> Floats:
        """Return the sum of the outcomes, where classes are numbered from 0. Over the mass, it orders the sets."""
        return self.parts[0] if len(self.parts) == 1 else np.arange(1, len(self.parts) + 1) @ np.array(self.parts)


@dataclass(frozen=True)
class Histogram:
    """The totals of a block of features in all the nodes at one depth.

    A segment is one feature in one node. It has a bin for each value found there, in order, with the missing values
    first. The segments lie end to end.
    """

    ranked: RankedFeatures
    features: Ints
    width: int  # the most bins that a segment can have
    bins: Ints  # each occupied bin's id: its segment times `width`, plus its value's rank
    starts: Ints  # each segment's first bin, and then the number of bins
    sums: Sums  # prefix sums over the bins

    @property
    def categorical(self) -> bool:
        return bool(self.ranked.categorical[self.features[0]])

    @cached_property
    def nodes(self) -> int:
        return (len(self.starts) - 1) // len(self.features)

    @cached_property
    def sizes(self) -> Ints:
        """Return the number of bins in each segment."""
        return self.starts[1:] - self.starts[:-1]

    def per_bin(self, by_segment: Any) -> Any:
        """Repeat each segment's value for each of its bins."""
        return by_segment.repeat(self.sizes)

    @property
    def known(self) -> Bools:
        """Flag the bins that hold a value, as opposed to the missing ones."""
        return self.bins % self.width > 0

    def cumulative(self) -> tuple[Sums, Sums]:
        """Return the sums over the known values: up to each bin inclusive, and by segment."""
        firsts, ends = self.starts[:-1], self.starts[1:]
        firsts = firsts + (self.bins.take(firsts) % self.width == 0)  # skip the missing values
        below = self.sums.map(lambda sums: sums[1:] - sums.take(firsts).repeat(self.sizes))
        return below, below.take(ends - 1)

    @cached_property
    def bin_totals(self) -> Sums:
        """Return the sums in each bin."""
        return self.sums.map(lambda sums: sums[1:] - sums[:-1])

    def sorted_by(self, priority: Floats) -> "Histogram":
        """Order each segment's levels from the highest priority to the lowest, after its missing values."""
        segment, rank = np.divmod(self.bins, self.width)
        order = np.lexsort([np.where(rank > 0, -priority, -np.inf), segment])
        return replace(self, bins=self.bins.take(order), sums=self.bin_totals.take(order).map(_prefix_sums))

    def best_bins(self, scores: Floats) -> tuple[Floats, Ints]:
        """Return each segment's highest score, and the bins that tie for it if it is above zero."""
        highest = np.maximum.reduceat(scores, self.starts[:-1])
        return highest, (scores > self.per_bin(highest * (1 - TIE))).nonzero()[0]

    def first_bins(self, bins: Ints) -> Ints:
        """Return each segment's first bin among those given, or its last bin if it has none among them."""
        firsts = self.starts[1:] - 1
        np.minimum.at(firsts, self.bins.take(bins) // self.width, bins)
        return firsts

    def values_around(self, cuts: Ints) -> tuple[Floats, Floats]:
        """Return the feature's values on either side of the cuts that follow these bins."""
        return self.values(cuts), self.values(np.minimum(cuts + 1, self.starts[1:] - 1))

    def values(self, indices: Any) -> Floats:
        """Return the feature's value in each of these bins."""
        bins = self.bins[indices]
        feature_starts = self.ranked.starts[self.features].take(bins // (self.width * self.nodes))
        return np.asarray(self.ranked.distinct.take(feature_starts + bins % self.width))

    def by_node(self, by_segment: Any) -> Any:
        """Reshape a value for each segment into an array of nodes by features."""
        return by_segment.reshape(len(self.features), -1).T


def _prefix_sums(amounts: Any, indices: Ints | None = None) -> Floats:
    """Return the sum of the amounts before each index, up to the length itself. Integers stay so, for speed."""
    sums = np.empty(len(amounts) + 1, amounts.dtype)
    sums[0] = 0
    amounts.cumsum(out=sums[1:], dtype=amounts.dtype)
    return np.asarray(sums if indices is None else sums.take(indices), float)


def rounded_for_exact_sums(cases: TreeCases, ranked: RankedFeatures) -> TreeCases:
    """Round counts, masses and amounts so that floating-point sums of them are exact.

    Equal splits then tie, whatever the order of the rows, nodes and features.
    """
    repeats = len(ranked.order)
    count, mass = (None if values is None else _rounded(values, repeats, 1) for values in (cases.count, cases.mass))
    amount = None if cases.amount is None else _rounded(cases.amount, repeats)
    return replace(cases, count=count, mass=mass, amount=amount)


def _rounded(values: Floats, repeats: int, fewest_units: float = -np.inf) -> Floats:
    """Round to whole units, which are so large that `repeats` times the sum of the values fits in a float."""
    unit = 2.0 ** (np.ceil(np.log2(np.abs(values).sum() * repeats or 1)) - 52)
    return np.asarray(np.maximum(np.round(values / unit), fewest_units) * unit)


def histograms(ranked: RankedFeatures, cases: TreeCases, nodes: int) -> Iterator[Histogram]:
    """Yield a histogram for each block of features, which are all numeric or all categorical.

    The cases must come from `rounded_for_exact_sums`, and no node may be empty.
    """
    features, rows = len(ranked.order), len(cases.rows)
    large_keys = 2 * nodes * int(ranked.widths.max()) * features >= 2**31
    key_type = np.int64 if large_keys else np.int32  # short keys sort twice as fast
    cases = replace(cases, nodes=cases.nodes.astype(key_type))
    block_size = max(BLOCK // rows, 1)
    for _, same_type in groupby(range(features), ranked.categorical[ranked.order].__getitem__):
        indices = list(same_type)
        for start in indices[::block_size]:
            yield _histogram(ranked, slice(start, min(start + block_size, indices[-1] + 1)), cases, nodes)


def _histogram(ranked: RankedFeatures, block: slice, cases: TreeCases, nodes: int) -> Histogram:
    """Return the histogram of the features in this slice of `ranked.order`."""
    features = ranked.order[block]
    width, segments = int(ranked.widths[features[-1]]), len(features) * nodes
    # A key packs a row's segment, the rank of its value, and in the lowest bit its class if there are only two.
    keys = ranked.codes[block].take(cases.rows, axis=1, mode="wrap").astype(cases.nodes.dtype, copy=False)
    offsets: Any = cases.nodes * (2 * width)
    if cases.classes == 2:
        offsets += cases.label
    keys += offsets
    if len(features) > 1:
        keys += np.arange(0, 2 * width * segments, 2 * width * nodes, dtype=keys.dtype)[:, None]
    if segments * width < DENSE * keys.size:
        bins, sums = _bin_by_counting(keys, cases, segments * width)
    else:
        bins, sums = _bin_by_sorting(keys, cases)
    starts = bins.searchsorted(np.arange(segments + 1, dtype=keys.dtype) * width)
    return Histogram(ranked, features, width, bins, starts, sums)


def _bin_by_counting(keys: Any, cases: TreeCases, size: int) -> tuple[Ints, Sums]:
    """Return the occupied bins and their prefix sums, by counting into every possible bin."""
    classes = cases.classes
    if classes != 2:
        keys = keys >> 1 if cases.label is None else (keys >> 1).astype(int) * classes + cases.label

    def by_class(values: Floats | None) -> list[Any]:
        sums = np.bincount(keys.ravel(), None if values is None else np.tile(values, len(keys)), classes * size)
        return [sums[label::classes] for label in range(classes)]

    first, *parts = by_class(cases.weights)
    mass = sum(parts, first)
    count = mass if cases.mass is None else reduce(np.add, by_class(cases.count))
    bins = (mass > 0).nonzero()[0]
    totals = Sums(count, mass, parts if cases.amount is None else by_class(cases.amount))
    return bins, totals.take(bins).map(_prefix_sums)


def _bin_by_sorting(keys: Any, cases: TreeCases) -> tuple[Ints, Sums]:
    """Return the occupied bins and their prefix sums, by sorting the keys."""
    if cases.weights is None and cases.classes == 2:  # the keys hold all that is summed
        keys.sort()
    else:
        keys, order = _sorted_with_order(keys)
    keys = keys.ravel()
    bins, starts_bin = keys >> 1, np.ones(len(keys) + 1, bool)
    np.not_equal(bins[1:], bins[:-1], out=starts_bin[1:-1])
    firsts = starts_bin.nonzero()[0]
    prefix_sums = partial(_prefix_sums, indices=firsts)
    weights = None if cases.weights is None else cases.weights.take(order)
    count = firsts.astype(float) if cases.count is None else prefix_sums(cases.count.take(order))
    if cases.label is None:
        assert cases.amount is not None
        parts = [cases.amount.take(order)]
    else:
        parts = [keys & 1] if cases.classes == 2 else _indicators(cases.label.take(order), cases.classes)
        parts = parts if weights is None else [weights * part for part in parts]
    mass = count if cases.mass is None else prefix_sums(weights)
    return bins.take(firsts[:-1]), Sums(count, mass, [prefix_sums(part) for part in parts])


def _indicators(labels: Any, classes: int) -> list[Any]:
    """Return 1 or 0 for each row, for every class but the first."""
    return [(labels == label).astype(np.int32) for label in range(1, classes)]


def _sorted_with_order(keys: Any) -> tuple[Any, Ints]:
    """Return each feature's keys sorted, and the indices that they came from."""
    bits = keys.shape[1].bit_length()
    if int(keys[-1].max()).bit_length() + bits > 63:
        order = keys.argsort()
        return np.take_along_axis(keys, order, 1), order.ravel()
    packed = np.left_shift(keys, bits, dtype=np.int64) | np.arange(keys.shape[1])  # far quicker than argsort
    packed.sort()
    return packed >> bits, packed.ravel() & (2**bits - 1)
