"""Totals each feature's distinct values within each node, so that every possible split can be scored at once.

*Mass* is a sum of case weights. *Positive mass* is that of the class that a split sets apart, usually the events.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.trees.cases import RankedFeatures, TreeCases

BLOCK = 2**17  # rows times features to handle at once: enough to hide NumPy's overhead, and still within the cache
DENSE = 1.5  # with fewer possible bins per row than this, counting into them all is quicker than sorting
TIE = 1e-10  # scores this close, in ratio, are equal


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
    sums: list[Floats]  # prefix sums over the bins: of count, of positive mass, and of mass if it is not the count

    @property
    def categorical(self) -> bool:
        return bool(self.ranked.categorical[self.features[0]])

    @property
    def nodes(self) -> int:
        return (len(self.starts) - 1) // len(self.features)

    @cached_property
    def sizes(self) -> Ints:
        """Return the number of bins in each segment."""
        return self.starts[1:] - self.starts[:-1]

    def per_bin(self, by_segment: Any) -> Any:
        """Repeat each segment's value for each of its bins."""
        return by_segment.repeat(self.sizes)

    def cumulative(self) -> tuple[list[Floats], list[Floats]]:
        """Return the count, positive mass and mass of the known values: up to each bin inclusive, and by segment."""
        firsts = self.starts[:-1]
        firsts = np.where(self.bins.take(firsts) % self.width == 0, firsts + 1, firsts)  # skip the missing values
        before = [amount.take(firsts) for amount in self.sums]
        below = [amount[1:] - self.per_bin(base) for amount, base in zip(self.sums, before, strict=True)]
        ends = self.starts[1:]
        totals: list[Floats] = [amount.take(ends) - base for amount, base in zip(self.sums, before, strict=True)]
        return _with_mass(below), _with_mass(totals)

    def bin_totals(self) -> list[Floats]:
        """Return the count, positive mass and mass in each bin."""
        return _with_mass([amount[1:] - amount[:-1] for amount in self.sums])

    def sorted_by_event_rate(self) -> "Histogram":
        """Order each segment's levels from the highest event rate to the lowest.

        The best subset of levels is then a cut in that order (Breiman et al., 1984).
        """
        amounts = self.bin_totals()
        segment, rank = np.divmod(self.bins, self.width)
        # The sort key keeps each segment together, with its missing values first.
        order = np.argsort(4 * segment - np.where(rank == 0, 2, amounts[1] / amounts[2]), kind="stable")
        sums = [_prefix_sums(amount.take(order)) for amount in amounts[: len(self.sums)]]
        return replace(self, bins=self.bins.take(order), sums=sums)

    def best_bins(self, scores: Floats) -> tuple[Floats, Ints]:
        """Return each segment's highest score, and the bins that tie for it if it is above zero."""
        highest = np.maximum.reduceat(scores, self.starts[:-1])
        return highest, np.flatnonzero(scores > self.per_bin(highest * (1 - TIE)))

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
        segment, rank = np.divmod(self.bins.take(indices), self.width)
        feature_starts = self.ranked.starts[self.features].take(segment // self.nodes)
        return np.asarray(self.ranked.distinct.take(feature_starts + rank))

    def by_node(self, by_segment: Any) -> Any:
        """Reshape a value for each segment into an array of nodes by features."""
        return by_segment.reshape(len(self.features), -1).T


def _with_mass(amounts: list[Floats]) -> list[Floats]:
    """Return count, positive mass and mass. Where no mass is stored, it is the count."""
    return amounts if len(amounts) == 3 else [*amounts, amounts[0]]


def _prefix_sums(amounts: Any, indices: Any = slice(None)) -> Floats:
    """Return the sum of the amounts before each index, up to the length itself. Integers stay so, for speed."""
    sums = np.zeros(len(amounts) + 1, amounts.dtype)
    amounts.cumsum(out=sums[1:], dtype=amounts.dtype)
    return np.asarray(sums[indices], float)


def rounded_for_exact_sums(cases: TreeCases, ranked: RankedFeatures) -> TreeCases:
    """Round counts and masses so that floating-point sums of them are exact.

    Equal splits then tie, whatever the order of the rows, nodes and features.
    """
    return replace(cases, count=_rounded(cases.count, len(ranked.order)), mass=_rounded(cases.mass, len(ranked.order)))


def _rounded(amounts: Floats | None, repeats: int) -> Floats | None:
    if amounts is None:
        return None
    unit = 2.0 ** (np.ceil(np.log2(amounts.sum() * repeats)) - 52)
    return np.asarray(np.maximum(np.round(amounts / unit), 1) * unit)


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
    # A key packs a row's segment, the rank of its value, and its class in the lowest bit.
    keys = ranked.codes[block].take(cases.rows, axis=1, mode="wrap").astype(cases.nodes.dtype, copy=False)
    keys += cases.nodes * (2 * width) + cases.positive
    if len(features) > 1:
        keys += np.arange(0, 2 * width * segments, 2 * width * nodes, dtype=keys.dtype)[:, None]
    if segments * width < DENSE * keys.size:
        bins, sums = _bin_by_counting(keys, cases, segments * width)
    else:
        bins, sums = _bin_by_sorting(keys, cases)
    starts = bins.searchsorted(np.arange(segments + 1, dtype=keys.dtype) * width)
    return Histogram(ranked, features, width, bins, starts, sums)


def _bin_by_counting(keys: Any, cases: TreeCases, size: int) -> tuple[Ints, list[Floats]]:
    """Return the occupied bins and their prefix sums, by counting into every possible bin."""

    def bin_sums(amounts: Floats | None) -> tuple[Any, Any]:
        sums = np.zeros(2 * size, int if amounts is None else float)
        np.add.at(sums, keys.ravel(), 1 if amounts is None else np.tile(amounts, len(keys)))
        return sums[1::2], sums[::2] + sums[1::2]

    positive, mass = bin_sums(cases.weights)
    bins = np.flatnonzero(mass > 0)
    amounts = [mass, positive] if cases.mass is None else [bin_sums(cases.count)[1], positive, mass]
    return bins, [_prefix_sums(amount.take(bins)) for amount in amounts]


def _bin_by_sorting(keys: Any, cases: TreeCases) -> tuple[Ints, list[Floats]]:
    """Return the occupied bins and their prefix sums, by sorting the keys."""
    if cases.weights is None:
        keys.sort()
    else:
        keys, order = _sorted_with_order(keys)
    keys = keys.ravel()
    bins, starts_bin = keys >> 1, np.ones(len(keys) + 1, bool)
    np.not_equal(bins[1:], bins[:-1], out=starts_bin[1:-1])
    firsts = np.flatnonzero(starts_bin)
    prefix_sums = partial(_prefix_sums, indices=firsts)
    count = firsts.astype(float) if cases.count is None else prefix_sums(cases.count.take(order))
    if cases.weights is None:
        return bins.take(firsts[:-1]), [count, prefix_sums(keys & 1)]
    mass = cases.weights.take(order)
    sums = [count, prefix_sums(mass * (keys & 1))]
    if cases.mass is not None:
        sums.append(prefix_sums(mass))
    return bins.take(firsts[:-1]), sums


def _sorted_with_order(keys: Any) -> tuple[Any, Ints]:
    """Return each feature's keys sorted, and the indices that they came from."""
    bits = keys.shape[1].bit_length()
    if int(keys[-1].max()).bit_length() + bits > 63:
        order = keys.argsort()
        return np.take_along_axis(keys, order, 1), order.ravel()
    packed = np.left_shift(keys, bits, dtype=np.int64) | np.arange(keys.shape[1])  # far quicker than argsort
    packed.sort()
    return packed >> bits, packed.ravel() & (2**bits - 1)
