"""Accumulates columns compactly while a source is read in batches of rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.labels import MISSING_NUMBERS
from reportgen.data.parsing.numbers import DecimalMark, cast_numbers
from reportgen.data.readers.limits import check_shape
from reportgen.data.readers.raw_column import Codes, RawColumn, distinct_objects, from_objects, from_text, narrow
from reportgen.stats.estimates import Floats

CELLS_AT_ONCE = 200_000
_ABSENT = ["", *{spell(word) for word in MISSING_NUMBERS for spell in (str.lower, str.upper)}, "NaN", "None"]


def _joined(parts: list[tuple[Codes, Any]], distinct: RawColumn) -> RawColumn:
    """Join the batches' codes into one column. `distinct` has a row for each value of each batch."""
    value_codes = np.arange(len(distinct.values)) if distinct.codes is None else distinct.codes
    value_codes = narrow(value_codes, len(distinct.values))
    starts = np.cumsum([0, *(len(values) for _, values in parts)])
    codes = np.concatenate(
        [value_codes[start:][part_codes] for start, (part_codes, _) in zip(starts, parts, strict=False)]
    )
    return replace(distinct, codes=codes)


class TextBuffer:
    """Collects a column of text, as each batch's distinct values and codes."""

    def __init__(self) -> None:
        self._parts: list[tuple[Codes, pa.Array]] = []

    def add(self, cells: pa.ChunkedArray) -> bool:
        """Add a batch's cells. Always return True, since any cell can be kept as text."""
        if self._parts and len(self._parts[0][0]) == len(self._parts[0][1]):  # all distinct, so skip encoding
            self._parts.append((narrow(np.arange(len(cells)), len(cells)), cells.combine_chunks()))
            return True
        encoded = pc.dictionary_encode(cells)  # all its chunks share one dictionary
        values = encoded.chunks[-1].dictionary
        codes = np.concatenate([narrow(chunk.indices.to_numpy(), len(values)) for chunk in encoded.chunks])
        self._parts.append((codes, values))
        return True

    def column(self) -> RawColumn:
        values = pa.chunked_array([values for _, values in self._parts])
        if pc.all(pc.less(values[:-1], values[1:])).as_py():  # sorted ids are distinct, with no need to hash them
            return _joined(self._parts, RawColumn(pd.Series(values, dtype="str")))
        return _joined(self._parts, from_text(values))


def worth_parsing(cells: pa.ChunkedArray) -> bool:
    """Return whether values repeat so seldom that, if they are numbers, keeping only the numbers saves memory."""
    some = cells.slice(0, 20_000)
    return len(some.unique()) > len(some) / 4


class NumberBuffer:
    """Collects a column as floats, for as long as every cell is a number that `Cells` would read the same way."""

    def __init__(self, mark: DecimalMark, missing: Iterable[str]) -> None:
        self._mark, self._absent = mark, pa.array([*_ABSENT, *missing])
        self._parts: list[Floats] = []
        self._spelled_missing = 0
        self.saw_comma = False

    def add(self, cells: pa.ChunkedArray) -> bool:
        """Add a batch's cells, and return False if they cannot be kept as numbers."""
        text = pc.ascii_trim_whitespace(cells)
        if pc.any(absent := pc.is_in(text, self._absent)).as_py():
            self._spelled_missing += pc.sum(pc.not_equal(text.filter(absent), "")).as_py()
            text = pc.if_else(absent, None, text)
        values = cast_numbers(text, self._mark)
        if values is None or (not self._parts and np.isnan(values).all()):
            return False
        whole = text.filter(pc.ascii_is_decimal(text))
        if len(whole) and pc.any(pc.not_equal(whole.filter(pc.starts_with(whole, "0")), "0")).as_py():
            return False  # leading zeros mark an identifier, which must stay text
        self.saw_comma = self.saw_comma or (self._mark == "," and bool(pc.any(pc.match_substring(text, ",")).as_py()))
        self._parts.append(values)
        return True

    def column(self, written: Callable[[], RawColumn]) -> RawColumn:
        return RawColumn(
            pd.Series(np.concatenate(self._parts), copy=False), written=written, spelled_missing=self._spelled_missing
        )


def gather(rows: Iterable[Sequence[Any]], width: int, name: str) -> tuple[int, Callable[[int], RawColumn]]:
    """Collect rows of Python objects. Return their number, and a function that loads the column at an index."""
    buffers: list[list[tuple[Codes, Any]]] = [[] for _ in range(width)]
    rows, count = iter(rows), 0
    while batch := list(islice(rows, max(CELLS_AT_ONCE // max(width, 1), 100))):
        count += len(batch)
        check_shape(count, width, name)
        for buffer, cells in zip(buffers, zip(*batch, strict=True), strict=False):
            buffer.append(distinct_objects(np.fromiter(cells, object, len(cells))))

    def load(index: int) -> RawColumn:
        codes, distinct = distinct_objects(np.concatenate([values for _, values in buffers[index]]))
        return _joined(buffers[index], from_objects(distinct).taking(codes))

    return count, load
