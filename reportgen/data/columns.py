"""Gives typed access to the columns of the spec's files, whose rows are stacked. A column is typed on first use."""

import copy
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import accumulate

import numpy as np
import pandas as pd

from reportgen.data.expressions.evaluator import ExpressionEvaluator
from reportgen.data.expressions.syntax import parse
from reportgen.data.labels import as_in_data, categories, name_key, spelling
from reportgen.data.options import ColumnKind, ColumnUse, DataOptions, uses_of
from reportgen.data.parsing.typos import describe_near_miss, near_miss
from reportgen.data.readers.limits import MOST_LEVELS
from reportgen.data.readers.raw_column import RawColumn, from_series
from reportgen.data.readers.sheet import Sheet
from reportgen.data.typed.across_files import align_identifiers, align_value_labels, concatenate_files
from reportgen.data.typed.cells import Cells
from reportgen.data.typed.units import in_one_unit, within_bounds
from reportgen.errors import InputError, Problems, input_error, not_among, quote
from reportgen.options import Label, key_path
from reportgen.stats.estimates import Ints
from reportgen.wording import counted

_TARGET_KEYS = ("data.target", "--target")
_UPPER_BOUNDS = {"probability": 1, "percent": 100}
_SCALED = ("probability", "fraction", "percent")  # the kinds of number in which a % sign has a meaning


class Columns:
    """Finds, types and caches the columns that the spec names, including the derived ones."""

    def __init__(
        self,
        options: DataOptions,
        sheets: list[Sheet],
        excused: list[list[str]],
        uses: Iterable[ColumnUse] = (),
        awaited: Sequence[str] = (),
        vouched: bool = False,
    ) -> None:
        """The first sheet is the main file. `excused` lists the columns that each sheet may lack.

        The `awaited` columns are those that the main file lacks because it has no outcomes yet. They are read as
        missing. `vouched` says that the previous pack had the same outcome.
        """
        self.options = options
        self.vouched = vouched
        self._awaited = {name_key(name): name for name in awaited}
        self.sheets = sheets
        # The first row of each file, followed by the total number of rows.
        self.starts = [0, *accumulate(sheet.rows for sheet in sheets)]
        self.index = pd.RangeIndex(self.starts[-1])
        self.names = [*sheets[0].names, *options.derived]
        self.merged: dict[str, int] = {}  # For each column, how many spellings were merged into a commoner one.
        self.notes: dict[str, str] = {}  # For each column whose values were changed, the note that the report prints.
        self._excused = [self.with_sources([*names, *awaited]) for names in excused]
        self._cells: dict[str, list[Cells]] = {}
        self._typed: dict[tuple[str, ColumnKind], pd.Series] = {}
        self._declared: dict[str | None, ColumnKind] = {
            **dict.fromkeys(map(self.find, options.categorical), "text"),
            **dict.fromkeys(map(self.find, options.numeric), "number"),
            # So that 7% means the same to an expression as to the model.
            **{self.find(use.name): use.kind for use in uses if use.kind in _SCALED},
            self.find(options.date or ""): "date",
        }
        if options.target_kind == "text":
            self._declared.setdefault(self.find(options.target), "text")
        else:
            self._declared[self.find(options.target)] = options.target_kind

    def only(self, rows: Ints) -> "Columns":
        """Return the columns as if the files held only these rows, which ascend."""
        columns = copy.copy(self)
        by_file = np.split(rows, rows.searchsorted(self.starts[1:-1]))
        columns.sheets = [
            sheet.only(own - start) for sheet, own, start in zip(self.sheets, by_file, self.starts, strict=False)
        ]
        columns.starts, columns.index = [0, *accumulate(map(len, by_file))], pd.RangeIndex(len(rows))
        columns._cells, columns._typed = {}, {}
        return columns

    def find(self, name: str) -> str | None:
        """Return the name of the column that the spec means by this name, or None."""
        if name in self.options.derived:
            return name
        derived = (other for other in self.options.derived if name_key(other) == name_key(name))
        return self.sheets[0].find(name) or next(derived, None) or self._awaited.get(name_key(name))

    def is_awaited(self, name: str) -> bool:
        """Return whether a column is absent only because it comes with the outcomes, which the file lacks too."""
        return name_key(name) in self._awaited

    def lacks_outcome(self, sheet: Sheet) -> bool:
        """Return whether the spec names no outcome, or this file lacks a column that the outcome is read from."""
        sources = self.with_sources([self.options.target]) - set(self.options.derived)
        return not self.options.target or not all(map(sheet.find, sources))

    def with_sources(self, names: Iterable[str]) -> set[str]:
        """Return these columns, and every column that they are derived from."""
        sources = set(filter(None, map(self.find, names)))
        for name, text in reversed(self.options.derived.items()):
            if name in sources:
                sources.update(filter(None, map(self.find, parse(text).columns)))
        return sources

    def check_names(self, uses: Iterable[ColumnUse], binnings: Collection[str], problems: Problems) -> None:
        """Add a problem for each name that is no column, that is already taken, or that is used too early."""
        for use in [
            *uses,
            *uses_of("data.labels", [name for name in self.options.labels if name not in binnings]),
        ]:
            if self.find(use.name) is None:
                names = [*self.names, *binnings] if use.key.endswith((".features", ".ignore")) else self.names
                advice = " If the file has no outcomes yet, leave it out." if use.key in _TARGET_KEYS else ""
                advice = f" {use.advice}" if use.advice else advice
                problems.add(use.key, not_among(use.name, names, "the columns are") + advice)
        for name in binnings:
            if self.find(name):
                problems.add(
                    f"binning.{name}",
                    "a column already has this name; choose another for the binned feature.",
                )
        waiting = list(self.options.derived)
        for name, text in self.options.derived.items():
            key = key_path("data", "derived", name)
            if self.sheets[0].find(name):
                problems.add(key, f"{self.sheets[0].name} already has a column of this name; choose another.")
            elif late := [used for used in parse(text).columns if self.find(used) in waiting]:
                problems.add(key, f"found {quote(late[0])}; a derived column can use only those above it.")
            waiting.remove(name)

    def formula(self, key: str, text: str) -> ExpressionEvaluator:
        """Return an evaluator for the expression `text`. Its errors name the spec's `key`."""
        return ExpressionEvaluator(
            key, text, self.get, self.labelled, self.is_derived, self.index, self.options.case_sensitive
        )

    def is_derived(self, name: str) -> bool:
        return self.find(name) in self.options.derived

    def kind(self, name: str) -> ColumnKind:
        """Return the column's type as the spec declares it, or else as the main file's cells suggest."""
        return self._declared.get(self.find(name)) or self.likely_kind(name)

    def likely_kind(self, name: str) -> ColumnKind:
        """Return the type that the main file's cells suggest, whatever the spec declares."""
        return self._parts(name)[0].likely_kind

    def labelled(self, name: str) -> bool:
        """Return whether the column's categories are labels for numbers, which it gives when asked for numbers."""
        return self._parts(name)[0].raw.labelled

    def match_labels(self, key: str, name: str, labels: Sequence[Label]) -> dict[Label, Label]:
        """Return the data's spelling of each label that the spec lists for this column. Refuses a near miss."""
        levels = self.get(name, "text").cat.categories.tolist()
        for label in labels:
            if nearest := near_miss(label, levels, labels):
                raise input_error(key, f"{describe_near_miss(label, nearest)} If they are different, list both.")
        return {label: as_in_data(label, levels, self.options.case_sensitive) for label in labels}

    def units(self, name: str) -> list[str]:
        """Return the currency or percent sign that the column has in each file, or "" where it has none."""
        return [part.unit for part in self._parts(name)]

    def spellings(self, name: str) -> int:
        """Return how many different cells a column of text has in the main sheet, without sorting them."""
        return len(self._parts(name)[0].text().values)

    def is_distinct(self, name: str) -> bool:
        """Return whether there is one file, and its reader has already seen that no cell of the column repeats."""
        if len(self.sheets) > 1 or self.is_derived(name):
            return False
        with suppress(InputError):
            return self._parts(name)[0].is_distinct
        return False

    def is_loaded(self, name: str) -> bool:
        """Return whether the main file's cells of this column are already in memory."""
        return name in self._cells or self.sheets[0].is_previewed(name)

    def untyped(self, name: str) -> RawColumn:
        """Return the main file's cells of a column, without the cost of typing them or any remark in the pack."""
        return self._parts(name)[0].raw if name in self._cells or self.is_derived(name) else self.sheets[0].peek(name)

    def forget(self) -> None:
        """Free the columns that have been typed. Any that is asked for later is read again."""
        self._cells.clear()
        self._typed.clear()

    def get(self, name: str, kind: ColumnKind = "auto") -> pd.Series:
        """Return the column over all files, as floats, dates, categories or, for the kind "code", strings.

        Raises InputError, with the file, line and cell, if a value is not of that kind.
        """
        if kind == "number" and (declared := self._declared.get(self.find(name), kind)) in _SCALED:
            kind = declared
        key = (self.find(name) or name, kind)
        if key not in self._typed:
            self._typed[key] = self.get(name, self.kind(name)) if kind == "auto" else self._read(*key)
        return self._typed[key]

    def _read(self, name: str, kind: ColumnKind) -> pd.Series:
        """Convert the column's cells in every file to this kind, and concatenate them."""
        parts = self._parts(name)
        if kind in ("number", *_SCALED):
            return self._numbers(name, parts, kind)
        if kind == "date":
            return concatenate_files([part.dates() for part in parts])
        texts = [part.text() for part in parts]
        if kind != "code":
            return self._categories(name, align_value_labels(parts, texts), parts[0].raw)
        if name in (self.find(self.options.id or ""), self.find(self.options.group or "")):
            texts = align_identifiers(texts)
        return concatenate_files([text.to_rows(text.values) for text in texts])

    def _numbers(self, name: str, parts: list[Cells], kind: ColumnKind) -> pd.Series:
        """Return the column as numbers in one unit. Probabilities just out of range by round-off are clipped."""
        as_fraction = kind in ("probability", "fraction")
        files = [part.numbers(as_fraction) for part in parts]
        if len(parts) > 1 and not as_fraction:
            files = in_one_unit(parts, files, percent=kind == "percent")
        if kind not in _UPPER_BOUNDS:
            return concatenate_files(files)
        values, moved = within_bounds(concatenate_files(files), _UPPER_BOUNDS[kind])
        if moved:
            self.notes[name] = (
                f"In {name}, {counted(moved, 'value')} lay outside 0 to {_UPPER_BOUNDS[kind]} by round-off alone, "
                f"and {'is' if moved == 1 else 'are'} taken as the bound."
            )
        return values

    def _categories(self, name: str, texts: list[RawColumn], main: RawColumn) -> pd.Series:
        """Return the texts as categories, with the spellings of one level merged."""
        codes = [np.arange(len(text.values)) if text.codes is None else text.codes for text in texts]
        rows = [
            np.bincount(file_codes, minlength=len(text.values)) for file_codes, text in zip(codes, texts, strict=True)
        ]
        cells = [
            text.values if times.all() else text.values.where(times > 0)
            for text, times in zip(texts, rows, strict=True)
        ]
        levels, merged = categories(cells, rows, self.options.case_sensitive)
        if len(levels.categories) > MOST_LEVELS and name in map(self.find, self.options.categorical):
            shown = f"{quote(name)} with {len(levels.categories):,} levels"
            raise input_error("data.categorical", f"found {shown}; allowed: {MOST_LEVELS:,}. Group them first.")
        if merged:
            self.merged[name] = merged
        if main.ordered:
            positions = {spelling(level).strip(): position for position, level in enumerate(main.values)}
            levels = levels.reorder_categories(
                sorted(levels.categories, key=lambda level: positions.get(level, len(positions)))
            )
        starts = accumulate(map(len, rows), initial=0)
        recoded = np.concatenate(
            [levels.codes[start:][file_codes] for start, file_codes in zip(starts, codes, strict=False)]
        )
        return pd.Series(pd.Categorical.from_codes(recoded, dtype=levels.dtype, validate=False), copy=False)

    def _parts(self, name: str) -> list[Cells]:
        """Return the column's cells in each sheet."""
        name = self.find(name) or name
        if name not in self._cells:
            pairs = zip(self.sheets, self._raw_parts(name), strict=True)
            self._cells[name] = [Cells(name, raw, sheet, self.options) for sheet, raw in pairs]
        return self._cells[name]

    def _raw_parts(self, name: str) -> Iterable[RawColumn]:
        """Yield the raw column of each sheet. It is all missing in a sheet that is allowed to lack it."""
        if name in self.options.derived:
            values = self.formula(key_path("data", "derived", name), self.options.derived[name]).values()
            if values.dtype == "str":
                values = values.astype("category")  # text that the spec wrote stays text
            for sheet, start in zip(self.sheets, self.starts, strict=False):
                yield from_series(values.iloc[start : start + sheet.rows])
            return
        self.require(name, excusing=True)
        for sheet in self.sheets:
            column = sheet.find(name)
            yield sheet.column(column) if column else RawColumn(pd.Series([np.nan]), np.zeros(sheet.rows, np.int8))

    def require(self, name: str, excusing: bool = False) -> None:
        """Refuse a file that lacks this column or its sources. With `excusing`, allow those that it may lack."""
        for source in sorted(self.with_sources([name]) - set(self.options.derived)):
            for sheet, excused in zip(self.sheets, self._excused, strict=True):
                if sheet.find(source) is None and not (excusing and source in excused):
                    raise input_error(
                        sheet.name, f"it lacks the column {quote(source)}, which {self.sheets[0].name} has."
                    )

    def readable(self, name: str, kind: ColumnKind = "auto") -> bool:
        """Return whether every file has the column, and all its cells can be read as this kind."""
        try:
            self.require(name)
            self.get(name, kind)
        except InputError:
            return False
        return True

    def refuse(self, name: str, faulty: pd.Series, problem: str) -> InputError:
        """Return an error that points at the first faulty row."""
        row = int(faulty.argmax())
        part = bisect_right(self.starts, row) - 1
        within = faulty.iloc[self.starts[part] : self.starts[part + 1]]
        return self._parts(name)[part].refuse(within, problem)
