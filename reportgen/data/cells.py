"""Gives one column of one sheet its type, or names the line and value that prevent it."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from reportgen.data import numbers
from reportgen.data.dates import AmbiguousOrder, look_like_dates, read_dates
from reportgen.data.labels import MISSING_NUMBERS, TRUTH, spelling
from reportgen.data.options import DataOptions, Kind
from reportgen.data.sheet import Sheet
from reportgen.errors import InputError, mistake, quote


@dataclass
class Cells:
    name: str
    found: pd.Series
    sheet: Sheet
    options: DataOptions

    @cached_property
    def present(self) -> pd.Series:
        """Floats or dates if they already are, and otherwise trimmed text. Missing cells are NaN."""
        found, tokens = self.found, [spelling(token).strip() for token in self.options.missing]
        if found.dtype.kind == "M":
            return pd.Series(pd.DatetimeIndex(found).tz_localize(None).floor("D").as_unit("s"), index=found.index)
        if found.dtype.kind in "iufb":
            # Through text, a float32 keeps the digits that its owner sees.
            values = (found.astype("str") if str(found.dtype).lower() == "float32" else found).astype(float)
            return values.mask(values.isin(pd.to_numeric(tokens, errors="coerce"))) if tokens else values
        text = found.astype("str").str.strip()
        absent = text.str.lower().isin(["", *map(str.lower, tokens)]) if tokens else text == ""
        return text.mask(absent) if absent.any() else text

    @cached_property
    def _valued(self) -> pd.Series:
        """The text, less the words that mean a missing number or date."""
        return self.present.mask(self.present.str.lower().isin(MISSING_NUMBERS))

    @property
    def _is_text(self) -> bool:
        return self.present.dtype == "str"

    @cached_property
    def likely_kind(self) -> Kind:
        if not self._is_text:
            return "date" if self.present.dtype.kind == "M" else "number"
        if isinstance(self.found.dtype, pd.CategoricalDtype):
            return "text"
        if self._plain is None:
            filled = self._valued.dropna()
            spread = filled.iloc[:: max(len(filled) // 2000, 1)]
            if look_like_dates(spread):
                return "date"
            if self.present.notna().any() and filled.empty:
                return "text"
            text = numbers.undecorated(spread)
            readable = max(numbers.read_with(text, mark).count() for mark in numbers.MARKS)
            if readable <= len(spread) / 2 and not spread.str.lower().isin(TRUTH).all():
                return "text"
        # Leading zeros make a code, such as a postcode.
        zero_led = self.present[self.present.str.startswith("0")]
        return "text" if zero_led.str.fullmatch("0[0-9]+").any() else "number"

    def text(self) -> pd.Series:
        if self._is_text:
            return self.present
        # From the cells as found, since a float cannot hold a long account number.
        filled = self.found[self.present.notna()]
        return filled.map({value: spelling(value) for value in filled.unique()}).astype("str").reindex(self.found.index)

    def dates(self) -> pd.Series:
        if self.present.dtype.kind == "M":
            return self.present
        text = self._valued if self._is_text else self.text()
        try:
            days = read_dates(text, self.options.date_order)
        except AmbiguousOrder as error:
            advice = 'which could have the day or the month first. Set data.date_order = "dmy" or "mdy"'
            raise self.refuse(text.str.lower().str.startswith(error.args[0].lower()), advice) from None
        if (unread := days.isna() & text.notna()).any():
            problem = "which is not a date"
            if text[unread].str.fullmatch(r"[0-9]{5}([.,][0-9]+)?").all():
                problem = "a count of days, which Excel starts in 1900 and SAS or Stata in 1960"
            raise self.refuse(unread, f"{problem}. Write dates as 2024-01-31, or list this in data.missing")
        return days

    @cached_property
    def _plain(self) -> pd.Series | None:
        return numbers.plain_numbers(self.present)

    def numbers(self, percent_as_fraction: bool = False) -> pd.Series:
        if self.present.dtype.kind == "M":
            raise self.refuse(self.present.notna(), "which is a date where a number is needed")
        if not self._is_text:
            values = self.present
        elif self._plain is not None and (self.options.decimal or self.sheet.decimal_mark) == ".":
            values = self._plain
        else:
            values = self._written_numbers(percent_as_fraction)
        if (infinite := values.abs() > 1e100).any():
            raise self.refuse(infinite, "which is infinite or absurdly large. Correct it, or list it in data.missing")
        codes = pd.to_numeric([spelling(token) for token in self.options.missing], errors="coerce")
        return values.mask(values.isin(codes)) if len(codes) else values

    def _written_numbers(self, percent_as_fraction: bool) -> pd.Series:
        filled = self._valued.notna()
        if (lower := self._valued.str.lower())[filled].isin(TRUTH).all():
            return lower.map(TRUTH).astype(float)
        text = numbers.undecorated(self._valued)
        marks = [self.options.decimal] if self.options.decimal else numbers.MARKS
        readings = {mark: numbers.read_with(text, mark) for mark in marks}
        mark = max(readings, key=lambda mark: (readings[mark].count(), mark == self.sheet.decimal_mark))
        values = readings[mark]
        if (stray := values.isna() & filled).any():
            advice = "Correct it, list it in data.missing, or name the column in data.categorical or data.ignore"
            raise self.refuse(stray, f"which is not a number like the rest of the column. {advice}")
        for other in readings.values():
            doubtful = filled & (other != values)
            settled = self.sheet.decimal_mark or (self.sheet.separator != ";" and self._plain is not None)
            if other.count() == values.count() and doubtful.any() and not settled:
                raise self.refuse(
                    doubtful, 'where the mark may be decimal or for thousands. Set data.decimal = "." or ","'
                )
        if mark == "," and "decimal commas" not in self.sheet.reading and text.str.contains(",").any():
            self.sheet.reading.append("decimal commas")
        return self._without_units(values, percent_as_fraction)

    def _without_units(self, values: pd.Series, percent_as_fraction: bool) -> pd.Series:
        marked = self._valued[self._valued.str.contains(numbers.UNIT)]
        if marked.empty:
            return values
        unit = numbers.unit_of(marked.iloc[0])
        # A bare amount among dollars is dollars. A bare 0.2 among percentages could be either.
        bound = self._valued[values.fillna(0) != 0] if unit == "%" else marked
        if (odd := ~bound.str.contains(unit, regex=False)).any():
            raise self.refuse(odd, f"but other values are in {unit}. Write the whole column in one unit")
        if unit == "%" and percent_as_fraction:
            return pd.Series(numbers.percent_to_fraction(values))
        remark = f"{self.name} read as written, without its {unit} sign"
        if remark not in self.sheet.reading:
            self.sheet.reading.append(remark)
        return values

    def refuse(self, faulty: pd.Series, problem: str) -> InputError:
        record = int(faulty.index[int(faulty.argmax())])
        others = f" It is one of {faulty.sum():,} such cells." if faulty.sum() > 1 else ""
        found = quote(spelling(self.found.loc[record]))
        return mistake(f"{self.sheet.locate(record)}, column {quote(self.name)}", f"found {found}, {problem}.{others}")
