"""Gives one column of one sheet its type, or names the line and value that prevent it.

The work is done on the column's distinct values, and only the result is expanded to its rows.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.labels import MISSING_NUMBERS, TRUTH, label_keys, name_key, spelling
from reportgen.data.options import ColumnKind, DataOptions
from reportgen.data.parsing import numbers
from reportgen.data.parsing.dates import (
    AmbiguousCentury,
    AmbiguousDate,
    AmbiguousOrder,
    day_part,
    look_like_dates,
    months_as_days,
    read_dates,
)
from reportgen.data.parsing.numbers import DecimalMark
from reportgen.data.readers.raw_column import RawColumn, narrow
from reportgen.data.readers.sheet import Sheet
from reportgen.disclosure import quote_cell
from reportgen.errors import InputError, input_error, quote
from reportgen.workers.once import cached_property

SAMPLED = 2000  # About this many values are inspected to infer a column's type.
MANY_NUMBERS = 20  # With more distinct values than this, nearly all numbers, a column is numeric.
# Every number or date holds a digit of some script, one of these words, or characters typed at full width.
NUMBER_SIGNS = "(?i)\\pN|true|false|inf|nan|[\uff01-\uff5e]"


@dataclass
class Cells:
    """Reads one sheet's raw column as text, numbers or dates."""

    name: str
    raw: RawColumn
    sheet: Sheet
    options: DataOptions

    @cached_property
    def _missing_codes(self) -> list[float]:
        """Return the entries of `data.missing` that are numbers, such as -999."""
        codes = pd.to_numeric([spelling(token).strip() for token in self.options.missing], errors="coerce")
        return [float(code) for code in codes if not np.isnan(code)]

    def _without_codes(self, values: pd.Series) -> pd.Series:
        return values.mask(values.isin(self._missing_codes)) if self._missing_codes else values

    def _without_missing_days(self, days: pd.Series) -> pd.Series:
        """Mask the dates in `data.missing`, such as 9999-12-31, however the file writes them."""
        tokens = pd.Series([spelling(token).strip() for token in self.options.missing], dtype="str")
        tokens = tokens[tokens.str.match("[0-9]{4}")]
        return days.mask(days.isin(read_dates(tokens, "ymd").dropna())) if len(tokens) else days

    @cached_property
    def _present(self) -> pd.Series:
        """Return the values as floats or dates if they already are, and otherwise as trimmed text, or NaN."""
        values, tokens = self.raw.values, [spelling(token).strip() for token in self.options.missing]
        if values.dtype.kind == "M":
            times = pd.DatetimeIndex(values).tz_localize(None).to_numpy()
            return self._without_missing_days(pd.Series(times.astype("datetime64[D]").astype("datetime64[s]")))
        if values.dtype.kind == "f" and values.dtype.itemsize == 4:  # type: ignore[union-attr]
            # Through text, a float32 keeps the digits that its owner sees.
            values = pa.array(values).cast(pa.string()).cast(pa.float64()).to_pandas()
        if values.dtype.kind in "iufb":
            return self._without_codes(values.astype(float))
        text = values.str.strip()
        absent = text.str.lower().isin(["", *map(str.lower, tokens)]) if tokens else text == ""
        if self._missing_codes:
            absent |= text.str.replace(r"^(-?[0-9]+)[.,]0{1,2}$", r"\1", regex=True).isin(tokens)
        if self.raw.numbers is not None:
            absent |= self.raw.numbers.isin(self._missing_codes)
        return text.mask(absent) if absent.any() else text

    @cached_property
    def _content(self) -> pd.Series:
        """Return the text, with NaN for the words that mean a missing number or date."""
        return self._present.mask(self._present.str.lower().isin(MISSING_NUMBERS))

    @cached_property
    def _is_text(self) -> bool:
        return self._present.dtype == "str"

    @cached_property
    def _mark(self) -> DecimalMark | None:
        """Return the decimal mark that the spec states, if any."""
        return self.sheet.request.source.decimal_mark or self.options.decimal_mark

    @cached_property
    def _usual_mark(self) -> DecimalMark | None:
        """Return the decimal mark that settles a cell, such as 1.234, that could be read either way."""
        if not self._mark and self.sheet.separator is None and self._content.str.contains(r"[.,][0-9]{3}\b").any():
            return self.sheet.mark_in_text or self.sheet.usual_mark
        return self._mark or self.sheet.usual_mark

    @cached_property
    def _plain(self) -> pd.Series | None:
        """Return the numbers, or None unless all are written as a program would write them."""
        return numbers.plain_numbers(self._content, self._usual_mark or ".")

    @cached_property
    def likely_kind(self) -> ColumnKind:
        """Infer whether the column holds numbers, dates or text."""
        if not self._is_text:
            return "date" if self._present.dtype.kind == "M" else "number"
        if self.raw.categorical or self._only_words() or (self._present.count() and not self._content.count()):
            return "text"
        if self._plain is None:
            filled, codes = self._content.notna().to_numpy(), self.raw.codes
            filled_codes = np.flatnonzero(filled) if codes is None else codes[filled[codes]]
            common = self._content.take(_even_sample(pd.Series(filled_codes, copy=False)).to_numpy())
            if look_like_dates(common):
                return "date"
            # Numbers may be the minority of the rows, as when most say "none given", and still be most of the values.
            distinct = _even_sample(self._content.dropna())
            numeric = _share_of_numbers(common) > 0.5 or (
                len(distinct) > MANY_NUMBERS and _share_of_numbers(distinct) > 0.9
            )
            if not numeric and not label_keys(distinct).isin(["0", "1"]).all():
                return "text"
        # Leading zeros make a code, such as a postcode.
        zero_led = self._present[self._present.str.startswith("0")]
        return "text" if zero_led.str.fullmatch("0[0-9]+").any() else "number"

    @cached_property
    def is_distinct(self) -> bool:
        """Return whether the reader has seen that no cell repeats, and no spaces around a cell could hide a repeat."""
        raw = self.raw
        if raw.codes is None or len(raw.values) != len(raw.codes) or raw.categorical:
            return False
        if raw.values.dtype != "str":
            return True
        written = pa.array(raw.values)
        return bool(pc.utf8_trim_whitespace(written).equals(written))

    def _only_words(self) -> bool:
        """Return True if no value could be a number or a date. A column of many distinct values is not searched."""
        if len(self._present) > SAMPLED:
            return False
        return pc.any(pc.match_substring_regex(pa.array(self._present), NUMBER_SIGNS)).as_py() is False

    def text(self) -> RawColumn:
        """Return the column as trimmed text, with NaN for missing cells."""
        if self._is_text:
            self._count_missing(self._present)
            return RawColumn(self._present, self.raw.codes)
        if self.raw.written:
            return replace(self, raw=self.raw.written()).text()
        self._count_missing(self._present)
        # Integers are spelled from the raw cells, since a float cannot hold a long account number.
        values = self.raw.values if self.raw.values.dtype.kind in "iub" else self._present
        codes, distinct = pd.factorize(values)
        distinct = distinct.strftime("%Y-%m-%d") if isinstance(distinct, pd.DatetimeIndex) else distinct
        text = pd.Series([*map(spelling, distinct.tolist()), None], dtype="str")
        column = RawColumn(text, narrow(np.where(self._present.notna(), codes, len(distinct)), len(text)))
        return column if self.raw.codes is None else column.taking(self.raw.codes)

    def dates(self) -> pd.Series:
        """Return each row's date. Raises InputError for a cell that is no date or has two readings."""
        if self._present.dtype.kind == "M":
            if (far := (self._present.dt.year < 1) | (self._present.dt.year > 9999)).any():
                raise self._refuse(far, "which is outside the years 1 to 9999")
            return self.raw.to_rows(self._present)
        if not self._is_text:
            return replace(self, raw=self.text()).dates()
        text, order = self._content, self.sheet.request.source.date_order or self.options.date_order
        try:
            days = read_dates(text, order, self._latest_year)
        except AmbiguousDate as error:
            raise self._refuse(day_part(text) == error.args[0], self._remedy(error)) from None
        if (unread := days.isna() & text.notna()).any():
            problem = "which is not a date"
            if text[unread].str.fullmatch(r"[0-9]{5}([.,][0-9]+)?").all():
                problem = "a count of days, which Excel starts in 1900 and SAS or Stata in 1960"
            raise self._refuse(unread, f"{problem}. Write dates as 2024-01-31, or list this in data.missing")
        self._count_missing(days := self._without_missing_days(days))
        if self.raw.cells is not None and not order and months_as_days(days):
            raise self._refuse(
                days.dt.day > 1,
                "and every date is between 1 and 12 January. Excel does this to the first days of months when it swaps "
                "day and month. Use the original file or, if the dates are right, "
                f'set {self._key("date_order")} = "ymd"',
            )
        return self.raw.to_rows(days)

    @property
    def _latest_year(self) -> int | None:
        if not isinstance(years := self.options.latest_year, dict):
            return years
        return next((year for name, year in years.items() if name_key(name) == name_key(self.name)), None)

    def _remedy(self, error: AmbiguousDate) -> str:
        """Return the end of the message about an ambiguous date, which says how to settle it."""
        if isinstance(error, AmbiguousOrder):
            key = self._key("date_order")
            return f'which could have the day, month or year first. Set {key} = "dmy", "mdy" or "ymd"'
        if isinstance(error, AmbiguousCentury):
            return (
                "whose year could be in the 1900s or the 2000s. Set data.latest_year to the latest year that the "
                "column can hold, such as this year for dates of birth"
            )
        return (
            "whose day and month may have been swapped: the column mixes dates, none with a day over 12, and text "
            "whose days are all over 12. Excel does this to a file in another order of day and month. "
            "Use the file as it was before Excel opened it"
        )

    @cached_property
    def unit(self) -> str:
        """Return the currency or percent sign that the cells carry, or an empty string."""
        if not self._is_text or self.raw.labelled:
            return ""
        marked = self._content[self._content.str.contains(numbers.UNIT)]
        return numbers.unit_of(marked.iloc[0]) if len(marked) else ""

    def numbers(self, percent_as_fraction: bool = False) -> pd.Series:
        """Return each row's number. With `percent_as_fraction`, 7% is 0.07. Raises InputError for any other cell."""
        if self._present.dtype.kind == "M":
            raise self._refuse(self._present.notna(), "which is a date where a number is needed")
        values = self._present
        if (stored := self.raw.numbers) is not None:
            # Cells that the source stores as numbers need no parsing, so only the others are parsed.
            written = replace(self, raw=RawColumn(self._present.mask(stored.notna()), self.raw.codes))
            values = stored.where(self._present.notna()).fillna(written._written_numbers(percent_as_fraction))
            self._check_one_unit(values)
        elif self._is_text:
            values = self._written_numbers(percent_as_fraction)
        if (infinite := (values > 1e100) | (values < -1e100)).any():
            raise self._refuse(infinite, "which is infinite or absurdly large. Correct it, or list it in data.missing")
        self._count_missing(values := self._without_codes(values))
        return self.raw.to_rows(values)

    def _written_numbers(self, percent_as_fraction: bool) -> pd.Series:
        """Parse the distinct texts as numbers, with the decimal mark that reads the most rows."""
        usual = self._usual_mark
        if self._plain is not None and (usual or self.sheet.separator != ";"):
            self._remark_on_commas(usual)
            return self._plain
        filled = self._content.notna()
        text = numbers.undecorated(self._content)
        if (truths := text.str.lower().isin(TRUTH)).any() and label_keys(text[filled]).isin(["0", "1"]).all():
            text = text.mask(truths, label_keys(text))
        readings = {mark: numbers.read_with(text, mark) for mark in ([self._mark] if self._mark else numbers.MARKS)}
        mark = max(readings, key=lambda mark: (self.raw.to_rows(readings[mark].notna()).sum(), mark == usual))
        values = readings[mark]
        if (stray := values.isna() & filled).any():
            advice = "Correct it, list it in data.missing, or name the column in data.categorical or data.ignore"
            raise self._refuse(stray, f"which is not a number like the rest of the column. {advice}")
        for other in readings.values():
            if other.count() == values.count() and (doubtful := filled & (other != values)).any() and not usual:
                advice = f'Set {self._key("decimal")} = "." or ","'
                raise self._refuse(doubtful, f"where the mark may be decimal or for thousands. {advice}")
        self._remark_on_commas(mark)
        self._check_one_unit(values)
        if self.unit == "%" and percent_as_fraction:
            return pd.Series(numbers.percent_to_fraction(values))
        if self.unit:
            self.sheet.remark(f"{self.name} read as written, without its {self.unit} sign")
        return values

    def _remark_on_commas(self, mark: DecimalMark | None) -> None:
        if mark == "," and self._content.str.contains(",", regex=False).any():
            self.sheet.remark("decimal commas")

    def _check_one_unit(self, values: pd.Series) -> None:
        """Refuse a column that mixes currencies, or percentages and plain numbers."""
        if not self.unit:
            return
        # A bare amount among dollars is dollars. A bare 0.2 among percentages could be either.
        bound = values.fillna(0) != 0 if self.unit == "%" else self._content.str.contains(numbers.UNIT)
        if (odd := bound & ~self._content.str.contains(self.unit, regex=False)).any():
            raise self._refuse(odd, f"but other values are in {self.unit}. Write the whole column in one unit")

    def _count_missing(self, typed: pd.Series) -> None:
        """Tell the sheet how many filled cells were read as missing."""
        cells = 0
        if typed.hasnans:
            filled = self.raw.values.notna()
            if self._is_text:
                filled &= self.raw.values.str.strip() != ""
            cells = int(self.raw.to_rows(typed.isna() & filled).sum())
        self.sheet.count_missing(self.name, cells + self.raw.spelled_missing)

    def _key(self, name: str) -> str:
        return f"{self.sheet.request.table}.{name}"

    def _refuse(self, faulty_values: pd.Series, problem: str) -> InputError:
        """Return the error of `refuse`, given a mask over the distinct values in place of the rows."""
        return self.refuse(self.raw.to_rows(faulty_values), problem)

    def refuse(self, faulty_rows: pd.Series, problem: str) -> InputError:
        """Return an error that names the first of the faulty rows and its cell."""
        row, count = int(faulty_rows.argmax()), faulty_rows.sum()
        others = f" It is one of {count:,} such cells." if count > 1 else ""
        cell = quote_cell(spelling(self.raw.at(row)))
        return input_error(f"{self.sheet.locate(row)}, column {quote(self.name)}", f"found {cell}, {problem}.{others}")


def _even_sample(values: pd.Series) -> pd.Series:
    """Return about SAMPLED evenly spaced values."""
    return values.iloc[:: max(len(values) // SAMPLED, 1)]


def _share_of_numbers(cells: pd.Series) -> float:
    """Return the share of the cells that are numbers, with the decimal mark that reads the most."""
    candidates = cells[~cells.str.contains("[A-Za-z]{4}")]  # no currency has so many letters
    if not candidates.str.contains("[0-9]").any():
        return 0
    text = numbers.undecorated(candidates)
    return max(numbers.read_with(text, mark).count() for mark in numbers.MARKS) / len(cells)
