"""Picks the rows that could be totals or notes, and compares each of their cells with the rest of its column."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.data.footers.words import STATISTIC, TOTAL
from reportgen.data.labels import MISSING_NUMBERS, name_key
from reportgen.data.parsing import numbers
from reportgen.data.readers.raw_column import RawColumn
from reportgen.data.readers.sheet import Sheet
from reportgen.errors import InputError
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.workers.once import cached_property

SAMPLED_ROWS, ODD_ROWS = 2000, 200  # how many rows are inspected for signs of totals or notes
LABEL_COLUMNS = 3  # How many leading columns are searched for a label such as "Total".
FIRST_ROWS, LAST_ROWS = 2, 40  # How many rows at the top and bottom of a sheet are always suspected.
MOST_SUSPECTS = 5000  # The limit on labelled rows, and separately on rows with blank or stray cells.
FEW_VALUES = 10  # A column with at most this many distinct numbers is treated as discrete.
USUALLY = 0.6  # The share of a column's cells that makes a property typical of it.


class _LenientColumn:
    """Reads a column without refusing any cell. Its arrays have an entry for each distinct value."""

    def __init__(self, name: str, column: RawColumn, sheet: Sheet) -> None:
        self.name, self._column, self._sheet = name, column, sheet
        self.is_text = column.values.dtype == "str"
        self.is_outcome = name_key(name) in sheet.request.outcome

    def sample(self, rows: Ints) -> "_LenientColumn":
        """Return the column with only these rows, which are distinct and in order."""
        if len(rows) == self._sheet.rows and self._column.codes is None and not self.is_text:
            return self
        return _LenientColumn(self.name, self._column.only_rows(rows), self._sheet)

    def at(self, per_value: NDArray[Any], rows: Ints | slice = slice(None)) -> NDArray[Any]:
        """Expand an array with an entry for each distinct value to these rows."""
        return per_value[rows if self._column.codes is None else self._column.codes[rows]]

    @cached_property
    def _trimmed(self) -> pa.Array:
        """The text of each value, in Arrow. Every build comes here, and on short columns pandas is far slower."""
        return pc.utf8_trim_whitespace(pa.array(self._column.values, pa.large_string()).fill_null(""))

    @cached_property
    def text(self) -> pa.Array:
        return pc.utf8_lower(self._trimmed)

    @cached_property
    def blank(self) -> Bools:
        if not self.is_text:
            return np.asarray(pd.isna(self._column.values.array))
        missing = ["", *MISSING_NUMBERS, *map(str.lower, self._sheet.request.missing)]
        return np.asarray(pc.is_in(self.text, pa.array(missing, pa.large_string())))

    @cached_property
    def number(self) -> Floats:
        values, mark = self._column.values, self._sheet.request.source.decimal_mark or self._sheet.usual_mark or "."
        if values.dtype.kind == "M" or self._column.categorical:
            return np.full(len(values), np.nan)
        if self.is_text:
            text = pd.Series(pc.if_else(self.blank, None, self._trimmed), values.index, "str")
            plain = numbers.plain_numbers(text, mark)
            values = numbers.read_with(numbers.undecorated(text), mark) if plain is None else plain
            values = values if self._column.numbers is None else self._column.numbers.fillna(values)
        floats = values.to_numpy(float, na_value=np.nan)
        return np.where(np.abs(floats) < 1e100, floats, np.nan)

    @cached_property
    def repeats_heading(self) -> Bools:
        return np.asarray(pc.equal(self.text, self.name.lower())) if self.is_text else np.zeros(len(self.blank), bool)

    @cached_property
    def names_total(self) -> Bools:
        if not self.is_text:
            return np.zeros(len(self.blank), bool)
        # Python's patterns, unlike Arrow's, take any kind of space for the end of a word.
        return np.fromiter(map(re.compile(TOTAL).search, self.text.to_pylist()), bool)

    @cached_property
    def has_digit(self) -> Bools:
        if not self.is_text:
            return np.zeros(len(self.blank), bool)
        return np.asarray(pc.match_substring_regex(self.text, "[0-9]"))

    def texts(self, rows: Ints) -> list[str]:
        """Return the text of these rows' cells. A blank cell, and one that is stored as a number, have none."""
        if not self.is_text:
            return [""] * len(rows)
        return list(pc.if_else(self.blank, "", self.text).take(self.at(np.arange(len(self.blank)), rows)).to_pylist())

    def recurs(self, rows: Ints, among: Bools) -> Bools:
        """Return whether the value of each of `rows` is also in another of the rows `among`."""
        codes = self._column.codes if self._column.codes is not None else pd.factorize(self._column.values)[0] + 1
        return np.asarray(np.bincount(codes[among], minlength=int(codes.max()) + 1)[codes[rows]] > among[rows])


def _load(sheet: Sheet, names: Iterable[str]) -> list[_LenientColumn]:
    """Load the named columns, skipping any that cannot be read."""
    columns = []
    for name in dict.fromkeys(names):
        with suppress(InputError):  # it is raised again if the spec uses the column
            columns.append(_LenientColumn(name, sheet.preview(name), sheet))
    return columns


def _named(sheet: Sheet, keys: frozenset[str]) -> list[str]:
    return [name for name in sheet.names if name_key(name) in keys]


def worth_searching(sheet: Sheet) -> bool:
    """Return whether anything hints at totals or notes. Most sheets have none, so this looks at few rows.

    It inspects the first and last rows, those with unusual outcomes, and an even sample of the rest.
    """
    request = sheet.request
    used = _named(sheet, request.mentioned - request.unused)
    outcomes = _load(sheet, (_named(sheet, request.outcome) or used or sheet.names)[:LABEL_COLUMNS])
    odd = np.concatenate([_ends(sheet), *map(_oddest_rows, outcomes)])
    rows = np.union1d(odd, np.linspace(0, sheet.rows - 1, SAMPLED_ROWS).astype(int))
    outcomes = [cells.sample(rows) for cells in outcomes]
    if any(_has_odd_end(cells) or _stray(cells).any() for cells in outcomes):
        return True
    first = [name for name in sheet.names if name_key(name) not in request.unused][:LABEL_COLUMNS]
    sampled = {cells.name: cells for cells in outcomes}
    columns = [sampled.get(cells.name) or cells.sample(rows) for cells in _load(sheet, [*first, *used[:LABEL_COLUMNS]])]
    words = [cells.text for cells in columns if cells.is_text]
    if words and _any_match(words, f"{TOTAL}|{STATISTIC}"):
        return True
    if any(cells.repeats_heading.any() for cells in columns):
        return True
    gaps = np.zeros(len(rows), int)
    for cells in (sampled | {cells.name: cells for cells in columns}).values():
        # Blanks that many cases have are no hint.
        gap = _missing(cells)
        gaps += gap if gap.sum() <= LAST_ROWS else 0
    return bool(gaps[[0, -1]].any() or (gaps[np.isin(rows, odd)] > 1).any())


def _any_match(columns: list[pa.Array], pattern: str) -> bool:
    """Return whether any text matches. They go in one array, since Arrow compiles the pattern anew for each chunk."""
    texts = pa.array([text for column in columns for text in column.to_pylist()], pa.string())
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def _ends(sheet: Sheet) -> Ints:
    """Return the indices of the sheet's first and last few rows."""
    return np.union1d(np.arange(min(FIRST_ROWS, sheet.rows)), np.arange(max(sheet.rows - LAST_ROWS, 0), sheet.rows))


def _oddest_rows(cells: _LenientColumn) -> Ints:
    """Return some rows that are blank, some with a word among numbers, and some with the largest number."""
    size = np.abs(cells.number)
    kinds = cells.blank, np.isnan(size) & ~cells.blank, size == np.nanmax(size, initial=0)
    return np.concatenate([np.flatnonzero(cells.at(kind))[:ODD_ROWS] for kind in kinds])


def _has_odd_end(cells: _LenientColumn) -> bool:
    """Return whether the first or last row has a value unlike those between."""
    values = cells.at(cells.number)
    rows = np.arange(len(values))
    ends, between = rows[[0, -1]], rows[1:-1]
    if np.isnan(values[between]).mean() > USUALLY:
        return not set(cells.texts(ends)) <= set(cells.texts(between))
    if len(np.unique(values[between])) <= FEW_VALUES:
        return len(np.unique(values)) > len(np.unique(values[between]))
    return bool((np.abs(values[ends]) > np.nanmax(np.abs(values[between]))).any())


@dataclass(frozen=True)
class Suspects:
    """Holds the rows that may be totals or notes, and how their cells compare with the cases (the data rows).

    The arrays from `text` to `exceeds` have a row for each suspect and a column for each of the sheet's columns.
    """

    rows: Ints
    headings: list[str]
    is_outcome: Bools  # Whether each column is the target or one of its sources.
    labelled: Bools  # Whether each row has a word such as "total".
    text: NDArray[np.object_]
    filled: Bools
    number: Floats  # NaN, unless the cell is a number in a column of numbers
    fits: Bools  # The cell has a value that is typical of the cases.
    misfits: Bools  # The cell is blank where the cases are filled, or has a value that they never have.
    stray: Bools  # The cell is a word in a column of numbers or dates.
    exceeds: Bools  # The cell is a number larger than that of any case.
    # The next two hold three figures per column: its sum, its count of numbers, and its count of non-zero numbers.
    above: Floats  # The figures for the rows above each suspect.
    overall: Floats  # The figures for the whole sheet.

    @classmethod
    def of(cls, sheet: Sheet) -> "Suspects":
        """Pick the sheet's first and last rows, its labelled ones and those with gaps, and compare them."""
        columns = _load(sheet, sheet.names)
        labelled, gaps = np.zeros(sheet.rows, bool), np.zeros(sheet.rows, np.int16)
        for cells in columns:
            labelled |= cells.at(cells.names_total)
            gaps += _missing(cells) | _stray(cells) | cells.at(cells.repeats_heading)
        chosen = [_ends(sheet), _most_gaps(labelled, gaps), _most_gaps(gaps > 0, gaps)]
        rows = np.union1d(np.concatenate(chosen), np.fromiter(sheet.malformed, np.int64))
        # The cases to compare with, which exclude the likeliest footers.
        ordinary = ~labelled & (gaps == 0)
        ordinary[[0, -1]] = False
        if ordinary.sum() < sheet.rows / 2:
            ordinary = ~labelled & (gaps <= np.median(gaps))
            ordinary[[0, -1]] = False
        compared = [_compare(cells, rows, ordinary) for cells in columns]
        arrays = {key: np.stack([comparison[key] for comparison in compared], axis=-1) for key in compared[0]}
        is_outcome = np.array([cells.is_outcome for cells in columns])
        return cls(rows, [cells.name.lower() for cells in columns], is_outcome, labelled[rows], **arrays)


def _most_gaps(chosen: Bools, gaps: NDArray[Any]) -> Ints:
    """Return up to MOST_SUSPECTS of the chosen rows, those with the most blank or stray cells first."""
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(-gaps[rows], kind="stable")[:MOST_SUSPECTS]]


def _missing(cells: _LenientColumn) -> Bools:
    """Return the rows that are blank, if the column is usually filled."""
    blank = cells.at(cells.blank)
    return blank if 1 - blank.mean() >= USUALLY else np.zeros_like(blank)


def _holds(cells: _LenientColumn, kind: Bools) -> bool:
    """Return whether the column's filled cells are usually of this kind."""
    return bool(cells.at(kind).sum() >= max(USUALLY * cells.at(~cells.blank).sum(), 1))


def _stray(cells: _LenientColumn) -> Bools:
    """Return the rows that have a word, if the column holds numbers, or else dates or codes with digits."""
    usual = ~np.isnan(cells.number)
    if not _holds(cells, usual):
        usual = cells.has_digit
    return cells.at(~usual & ~cells.blank & _holds(cells, usual))


def _compare(cells: _LenientColumn, rows: Ints, ordinary: Bools) -> dict[str, NDArray[Any]]:
    """Compare the suspects' cells in one column with the ordinary rows'. The keys are fields of `Suspects`."""
    filled, stray = ~cells.at(cells.blank, rows), _stray(cells)[rows]
    values = cells.at(cells.number) if _holds(cells, ~np.isnan(cells.number)) else np.full(len(ordinary), np.nan)
    suspected, usual = values[rows], values[ordinary & ~np.isnan(values)]
    misfits, exceeds = _missing(cells)[rows] | stray, np.zeros(len(rows), bool)
    if len(usual):
        fits = (suspected >= usual.min()) & (suspected <= usual.max())
        exceeds = np.abs(suspected) > np.abs(usual).max()
        distinct = pd.unique(usual)
        if len(distinct) <= min(FEW_VALUES, len(usual) / 3):
            fits = np.isin(suspected, distinct)
            misfits |= filled & ~fits
    else:
        fits = filled & ~stray & cells.recurs(rows, ordinary)
    if cells.is_outcome:  # 0 and 1 are valid outcomes, even if one of them is rare
        fits |= np.isin(suspected, (0, 1))
        misfits &= ~fits
    parts = np.nan_to_num(values), ~np.isnan(values), np.nan_to_num(values) != 0
    return {
        "text": np.array(cells.texts(rows), object),
        "filled": filled,
        "number": suspected,
        "fits": fits,
        "misfits": misfits,
        "stray": stray,
        "exceeds": exceeds,
        "above": np.stack([np.cumsum(part)[rows] - part[rows] for part in parts], axis=-1),
        "overall": np.array([part.sum() for part in parts]),
    }
