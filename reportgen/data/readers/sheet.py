"""Defines `ReadRequest`, which every reader takes, and `Sheet`, the untyped table that every reader returns."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from reportgen.data.labels import name_key
from reportgen.data.parsing.numbers import DecimalMark, evident_mark
from reportgen.data.readers.limits import check_shape
from reportgen.data.readers.raw_column import RawColumn, from_series
from reportgen.data.source_options import Source
from reportgen.errors import InputError, input_error, quote
from reportgen.stats.estimates import Ints
from reportgen.wording import counted
from reportgen.workers.once import cached_property

HEADER_WITHIN = 50  # The header must be among this many first lines.
_READ_AS_MISSING = "read as missing"


@dataclass(frozen=True)
class ReadRequest:
    """Tells a reader which source to read and what the spec wants of it. Columns are given by their `name_key`."""

    table: str = "data"  # the spec's table that names the source
    source: Source = field(default_factory=Source)
    mentioned: frozenset[str] = frozenset()  # The columns that the spec names, which are used to find the header.
    # The target and its source columns, which are used to tell data rows from totals.
    outcome: frozenset[str] = frozenset()
    # The main file's data.columns, for a sample's file that also has no header.
    main_columns: Sequence[str] | None = None
    # Hints that only save work: the columns wanted as text, the ignored columns, and the spellings of "missing".
    as_text: frozenset[str] = frozenset()
    unused: frozenset[str] = frozenset()
    missing: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Return the spec's key that an error about the source names."""
        return f"{self.table}.{'path' if self.source.query is None else 'query'}"

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {name_key(old): new for old, new in self.source.rename.items()}

    def name(self, heading: str) -> str:
        """Return what the spec calls the column under this heading."""
        return self._renamed.get(name_key(heading)) or " ".join(heading.replace("\ufeff", "").split())

    @cached_property
    def _key_of(self) -> Callable[[str], str]:
        return cache(lambda heading: name_key(self.name(heading)))

    def header_score(self, headings: Sequence[str]) -> tuple[int, int]:
        """Score a row as a header: by the number of the spec's columns in it, and then by its number of words."""
        words = [heading for heading in headings if any(map(str.isalpha, heading))]
        return len(self.mentioned.intersection(map(self._key_of, headings))), len(words)

    def column_positions(self, headings: Sequence[str], source: str) -> dict[str, int]:
        """Return the position of each named column. A repeated name has that of its last column."""
        check_shape(0, sum(map(bool, headings)), source)
        return {name: index for index, name in enumerate(map(self.name, headings)) if name}


@dataclass
class Sheet:
    """Holds one source's headings, loads its columns on demand, and collects remarks on how it was read."""

    name: str
    request: ReadRequest
    headings: Sequence[str]
    rows: int
    load: Callable[[int], RawColumn]  # Loads the column at a position in `headings`.
    reading: list[str] = field(default_factory=list)  # Remarks for the report on how the source was read.
    # Describes a row as the user would find it, such as "line 12".
    position: Callable[[int], str] = lambda row: f"row {row + 1}"
    usual_mark: DecimalMark | None = None  # the decimal mark that a text file as a whole shows
    separator: str | None = None
    file_sha256: str | None = None
    # Loads a column as pandas would read it. Only formats that store types have this.
    with_pandas: Callable[[int], pd.Series] | None = None
    # For each row of the wrong width, the error to raise unless it proves to be a note.
    malformed: Mapping[int, str] = field(default_factory=dict)
    footer_rows: int = 0  # How many totals and notes were removed. `rows` does not count them.

    def __post_init__(self) -> None:
        self._positions = self.request.column_positions(self.headings, self.name)
        self.names = list(self._positions)
        self._spelled_missing: dict[str, int] = {}
        self._name_counts = Counter(map(self.request.name, self.headings))
        self._previews: dict[str, tuple[RawColumn, list[str]]] = {}
        self._kept: Ints | None = None  # The indices of the rows left after removing totals and notes, or None for all.
        check_shape(self.rows, len(self.names), self.name)
        if not self.rows or not self.names:
            raise input_error(
                self.request.key, f"{self.name} has {'a header but no rows' if self.names else 'no columns'}."
            )
        if unnamed := max(self._positions.values()) + 1 - sum(self._name_counts[name] for name in self.names):
            self.remark(f"{counted(unnamed, 'unnamed column')} skipped")
        for name, index in self._positions.items():
            if name_key(name) != name_key(self.headings[index].replace("\ufeff", "")):
                self.remark(f"{self.headings[index].strip()} renamed {name}")

    def column(self, name: str) -> RawColumn:
        """Load a column, without the rows of totals and notes."""
        column, remarks = (
            self._previews.pop(name) if name in self._previews else (self.load(self._position_of(name)), [])
        )
        for remark in remarks:
            self.remark(remark)
        return column if self._kept is None else column.only_rows(self._kept)

    def preview(self, name: str) -> RawColumn:
        """Return all the source's rows of a column. The pack says how it was read only if it comes to be used."""
        if name not in self._previews:
            known = len(self.reading)
            self._previews[name] = self.load(self._position_of(name)), self.reading[known:]
            del self.reading[known:]
        return self._previews[name][0]

    def peek(self, name: str) -> RawColumn:
        """Return a column as `column` does, but leave no remark in the pack on how it was read."""
        column = self.preview(name)
        return column if self._kept is None else column.only_rows(self._kept)

    def is_previewed(self, name: str) -> bool:
        return name in self._previews

    def pandas_column(self, name: str) -> pd.Series | None:
        """Return the column as pandas reads it, if the format stores types."""
        if self.with_pandas is None:
            return None
        series = self.with_pandas(self._position_of(name))
        return (series if self._kept is None else series.iloc[self._kept].infer_objects()).reset_index(drop=True)

    def _position_of(self, name: str) -> int:
        if self._name_counts[name] > 1:
            advice = "Give each its own name or, if no model needs them, list the name in data.ignore"
            raise input_error(self.name, f"more than one column is called {quote(name)}. {advice}.")
        return self._positions[name]

    def remove_rows(self, footers: Sequence[int]) -> None:
        """Leave out these rows of totals and notes, and count them."""
        self._kept = np.delete(np.arange(self.rows), footers)
        self.rows, self.footer_rows = len(self._kept), len(footers)
        self.remark(f"{counted(len(footers), 'row')} of totals or notes removed")

    def only(self, rows: Ints) -> "Sheet":
        """Return the sheet with only these of its rows, which ascend. Both share their remarks."""
        sheet = copy.copy(self)
        sheet._kept, sheet.rows = rows if self._kept is None else self._kept[rows], len(rows)
        sheet._previews = dict(self._previews)
        return sheet

    @cached_property
    def sha256(self) -> str:
        """Return the file's checksum or, for a DataFrame or a query, a checksum of its names and cells."""
        if self.file_sha256:
            return self.file_sha256
        digest = hashlib.sha256(json.dumps(self.names).encode())
        for index in self._positions.values():
            digest.update(self.load(index).fingerprint())
        return digest.hexdigest()

    @cached_property
    def mark_in_text(self) -> DecimalMark | None:
        """Return the decimal mark of the numbers that a source with typed cells holds as text."""
        cells: list[str] = []
        for name in self.names:
            with suppress(InputError):  # the problem matters only if the column is used
                if (column := self.column(name)).values.dtype == "str":
                    text = column.values if column.numbers is None else column.values[column.numbers.isna()]
                    cells += text.dropna().head(200).tolist()
        return evident_mark(cells)

    @property
    def row_numbers(self) -> Ints:
        """Return each row's number among the source's rows of data, from 1. Removed totals and notes leave gaps."""
        return (np.arange(self.rows) if self._kept is None else self._kept) + 1

    def locate(self, row: int) -> str:
        """Return where a row is in the source, for an error message."""
        return f"{self.name}, {self.position(row if self._kept is None else int(self._kept[row]))}"

    def remark(self, text: str) -> None:
        """Add to what the pack says about how the source was read."""
        if text not in self.reading:
            self.reading.append(text)

    def count_missing(self, name: str, cells: int) -> None:
        """Record how many of a column's cells were not empty, but spelled "missing"."""
        if cells:
            self._spelled_missing[name] = cells
            self.reading[:] = [remark for remark in self.reading if not remark.endswith(_READ_AS_MISSING)]
            self.remark(f"{counted(sum(self._spelled_missing.values()), 'filled cell')} {_READ_AS_MISSING}")

    def find(self, name: str) -> str | None:
        """Return the column of this name, or else the only one that differs just in case or spacing."""
        if name in self._positions:
            return name
        similar = self._by_key.get(name_key(name), [])
        return similar[0] if len(similar) == 1 else None

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self.names:
            by_key.setdefault(name_key(name), []).append(name)
        return by_key


def from_frame(frame: pd.DataFrame, request: ReadRequest | None = None) -> Sheet:
    """Make a sheet from the caller's DataFrame."""
    if frame.empty:
        raise input_error("data", "the DataFrame is empty.")
    return Sheet(
        "DataFrame",
        request or ReadRequest(),
        [str(name) for name in frame.columns],
        len(frame),
        lambda index: from_series(frame.iloc[:, index]),
        position=lambda row: f"row {frame.index[row]}",
        usual_mark=".",
        with_pandas=lambda index: frame.iloc[:, index],
    )
