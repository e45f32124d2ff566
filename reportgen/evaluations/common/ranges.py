"""Records a numeric variable's range in the reference sample, since open outer bins would hide cases that leave it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Row
from reportgen.stats.edges import as_printed
from reportgen.stats.estimates import Bools, Floats

HEAP_SHARE = 0.09  # a value at an end of the range is a floor or a cap if this share of the cases hold it
OVERSIZED_BIN = 2.2  # an outer quantile bin that is this many times the usual size can hold only one value


class End(NamedTuple):
    """One end of a range. As with any edge, a value on `bound` counts as below it."""

    bound: float = math.nan
    heaped: bool = False  # True if many cases share the value at this end, which is then a floor or a cap.
    guessed: bool = False  # True if an earlier pack did not record this end, so that it was estimated from the bins.


class Range(NamedTuple):
    """The lowest and highest values of a number in a sample. An end that is not known has the bound NaN."""

    low: End = End()
    high: End = End()

    @classmethod
    def of(cls, values: pd.Series, rows: Rows, edges: Sequence[float]) -> "Range":
        """Measure the range. An end that few cases share is rounded outwards, so that it is nobody's value."""
        numbers: Floats = values.to_numpy()
        known = np.isfinite(numbers)
        if not (edges and known.any()):
            return cls()
        finite = numbers if known.all() else numbers[known]
        low, high = float(finite.min()), float(finite.max())
        span = high - low or abs(high) or 1
        at_low, at_high = (_individuals(numbers == end, rows) for end in (low, high))
        down, up = (
            _rounding_step(distance if distance > 0 else span) for distance in (edges[0] - low, high - edges[-1])
        )
        bounds = (
            just_below(low, span) if at_low >= FEW_CASES else (math.ceil(low / down - 1e-9) - 1) * down,
            high if at_high >= FEW_CASES else (math.floor(high / up + 1e-9) + 1) * up,
        )
        least = max(HEAP_SHARE * rows.cases_where(known), FEW_CASES)
        lowest, highest = as_printed(np.array(bounds)).tolist()
        return cls(End(lowest, at_low >= least), End(highest, at_high >= least))

    @classmethod
    def restored(cls, row: Row) -> "Range":
        """Read the range from a row that `columns` wrote."""
        ends = ((row[side], row[f"{side}_heaped"]) for side in cls._fields)
        return cls(*(End() if bound is None else End(bound, heaped) for bound, heaped in ends))

    def columns(self) -> Row:
        """Return the cells that a pack stores. A guessed end is stored as unknown."""
        stored: Row = {}
        for side, end in zip(self._fields, self, strict=True):
            stored |= {side: math.nan if end.guessed else end.bound, f"{side}_heaped": end.heaped and not end.guessed}
        return stored

    def beyond(self, values: pd.Series) -> tuple[Bools, Bools]:
        """Return which values lie below the range, and which above it. None lies beyond an unknown end."""
        numbers = values.to_numpy()
        # The margin allows for a cap that was stored with 15 digits.
        return numbers <= self.low.bound, numbers > self.high.bound + 1e-12 * abs(self.high.bound)


def inferred_range(edges: Sequence[float], shares: Floats, profile: Row) -> Range:
    """Return the floor and cap that bins imply, for a pack that stores no range. `shares` omits missing values.

    An outer bin far larger than the others holds one value. The pack's profile of the feature tells which, and
    otherwise it is taken to be near the bin's edge.
    """
    if not edges or not shares.any():
        return Range()
    shares, span = shares / shares.sum(), edges[-1] - edges[0] or abs(edges[0]) or 1
    floor, cap = (math.nan if profile.get(key) is None else profile[key] for key in ("p1", "p99"))
    low, high = End(), End()
    if shares[0] > OVERSIZED_BIN * np.median(shares[1:]):
        known = floor <= edges[0]
        low = End(just_below(floor if known else edges[0] - min(abs(edges[0]), span), span), True, not known)
    if shares[-1] > OVERSIZED_BIN * np.median(shares[:-1]):
        known = cap > edges[-1]
        high = End(cap if known else edges[-1] + span, True, not known)
    return Range(low, high)


def just_below(value: float, span: float) -> float:
    """Return a printable number a little below the value, by at most a thousandth of the span."""
    return float(as_printed(np.array([value - min(10 ** math.floor(math.log10(span) - 3), 1)]))[0])


def _rounding_step(distance: float) -> float:
    """Return the power of ten that is a third to a thirtieth of the distance."""
    return float(10 ** math.floor(math.log10(distance / 3)))


def _individuals(chosen: Bools, rows: Rows) -> float:
    """Return how many people the chosen rows belong to."""
    cases = rows.cases_where(chosen)
    return cases if rows.person is None or cases < FEW_CASES else float(rows.holders(chosen.astype(np.int8) - 1, 1)[0])
