"""Compares every row with every other, by one value or by two, without forming the pairs."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints

BLOCK_ENTRIES = 2**16  # a block of this many fits in the processor's cache


@dataclass(frozen=True)
class Ranks:
    """The order of some values, with ties together."""

    distinct: Floats  # ascending
    index: Ints  # each row's index among the distinct values

    @classmethod
    def of(cls, values: "Floats | Ranks") -> "Ranks":
        """Return the ranks of the values, unless they are ranks already."""
        return values if isinstance(values, Ranks) else cls(*np.unique(values, return_inverse=True))

    def take(self, rows: Bools | Ints) -> "Ranks":
        """Return the ranks of these rows among themselves, without sorting again.

        >>> Ranks.of(np.array([5.0, 1, 5, 9])).take(np.array([3, 0])).index.tolist()
        [1, 0]
        """
        index, present = self.index[rows], np.zeros(len(self.distinct), bool)
        present[index] = True
        kept, position = np.flatnonzero(present), np.empty(len(present), np.intp)
        position[kept] = np.arange(len(kept))
        return Ranks(self.distinct[kept], position[index])

    def totals(self, amounts: Floats) -> Floats:
        """Return the total of the rows' amounts at each distinct value."""
        return np.bincount(self.index, amounts, len(self.distinct)).astype(float, copy=False)

    def balance(self, amounts: Floats) -> Floats:
        """Return, for each row, the total amount of the rows below it less that of the rows above it.

        >>> Ranks.of(np.array([5.0, 1, 5, 9])).balance(np.ones(4)).tolist()
        [0.0, -3.0, 0.0, 3.0]
        """
        return _below_less_above(self.totals(amounts))[self.index]

    def untied(self, amounts: Floats) -> Floats:
        """Return, for each row, the total amount of the rows with another value."""
        totals = self.totals(amounts)
        return np.asarray((totals.sum() - totals)[self.index])


def _below_less_above(totals: Floats) -> Floats:
    running = np.cumsum(totals)
    return np.asarray(2 * running - totals - running[-1])


def concordance(first: Ranks, second: Ranks, weight: Floats) -> Floats:
    """Return, for each row, the weight of the rows that both values order alike, less those that they order unalike.

    It takes n log n steps.

    >>> concordance(Ranks.of(np.array([1.0, 2, 3])), Ranks.of(np.array([1.0, 3, 2])), np.ones(3)).tolist()
    [2.0, 0.0, 0.0]
    """
    if len(second.distinct) > len(first.distinct):  # the work grows with the bits of the second index
        first, second = second, first
    size = len(second.distinct)
    # Rows that tie in both values form a cell. Cells are in order of the first value, and then of the second.
    cells, cell = np.unique(first.index.astype(np.int64) * size + second.index, return_inverse=True)
    major, minor = np.divmod(cells, size)
    mass = np.bincount(cell, weight).astype(float, copy=False)
    before = np.cumsum(mass) - mass
    of_earlier = 2 * lower_before(minor, mass, equal_share=0.5) - before
    of_all = _below_less_above(np.bincount(minor, mass).astype(float, copy=False))[minor]
    # So far, cells that tie in the first value have counted as concordant.
    tied = np.bincount(major, mass)[major] - mass
    return np.asarray((2 * of_earlier - of_all - tied)[cell])


def lower_before(values: Ints, weight: Floats, equal_share: float) -> Floats:
    """Return, for each entry, the weight of the earlier entries with a lower value, and a share of the equal ones.

    >>> lower_before(np.array([1, 0, 2, 1]), np.ones(4), equal_share=0.5).tolist()
    [0.0, 0.0, 2.0, 1.5]
    """
    earlier = np.zeros(int(values.max()) + 1)  # the weight of each value in the blocks so far
    length, lower = max(BLOCK_ENTRIES, 8 * len(earlier)), np.empty(len(values))
    for start in range(0, len(values), length):
        block = slice(start, start + length)
        in_earlier_blocks = np.cumsum(earlier) - (1 - equal_share) * earlier
        lower[block] = _lower_in_block(values[block], weight[block], equal_share) + in_earlier_blocks[values[block]]
        earlier += np.bincount(values[block], weight[block], len(earlier))
    return lower


def _lower_in_block(values: Ints, weight: Floats, equal_share: float) -> Floats:
    """Return what `lower_before` does, in one piece.

    This is a radix sort from the highest bit down (a wavelet matrix). Entries that agree in all higher bits lie
    together, in their original order. In such a run, an entry whose next bit is 1 exceeds those whose bit is 0.
    """
    size = len(values)
    shift = size.bit_length()
    packed = (values.astype(np.int64) << shift) | np.arange(size)  # each entry carries its position along
    lower, bounds, steps = np.zeros(size), np.array([0, size]), np.arange(size)
    for bit in reversed(range(int(values.max()).bit_length())):
        is_one = (packed & (1 << (bit + shift))) != 0
        zeros, ones = np.flatnonzero(~is_one), np.flatnonzero(is_one)
        order = np.concatenate([zeros, ones])
        packed, weight, lower = packed[order], weight[order], lower[order]
        zero_bounds = zeros.searchsorted(bounds)
        one_bounds = bounds - zero_bounds
        running = np.r_[0, np.cumsum(weight[: len(zeros)])]
        lower[len(zeros) :] += running[ones - steps[: len(ones)]]
        lower[len(zeros) :] -= np.repeat(running[zero_bounds[:-1]], np.diff(one_bounds))
        bounds = np.concatenate([zero_bounds[:-1], len(zeros) + one_bounds])
    running = np.r_[0, np.cumsum(weight)]
    lower += equal_share * (running[:-1] - np.repeat(running[bounds[:-1]], np.diff(bounds)))
    by_position = np.empty(size)
    by_position[packed & ((1 << shift) - 1)] = lower
    return by_position
