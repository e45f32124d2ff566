"""Parses dates in their usual spellings. The time of day and any time zone are dropped."""

import re
from typing import Literal

import pandas as pd

Order = Literal["dmy", "mdy", "ymd"]

# Oracle and Db2 put dots between the hours, minutes and seconds.
_TIME = (
    r"(?:(?:[T ,]+|:)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?|[- ][0-9]{1,2}\.[0-9]{2}\.[0-9]{2}|T[0-9]{6})(?:[.,:][0-9]+)?"
    r" ?(?:[AaPp][Mm])? ?(?:Z|[A-Z]{3,4}|[A-Za-z]+/[A-Za-z_/]+)? ?(?:[+-][0-9:]{2,5})?(?: [A-Z]{3,4})?$"
)
_TRIPLE = re.compile(r"(\d{1,4})([-/. ]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_SHORT_NAMED = re.compile(rf"(\d\d)([-/. ]*){_MONTH}[-/. ]*(\d\d)")
_NAMED = [
    re.compile(rf"{_WEEKDAY}{_DAY}[-/. ]*{_MONTH}[-/, ]*(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{_WEEKDAY}{_MONTH}[-/ ]*{_DAY}[-/, ]+(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"(?P<year>\d{{4}})[-/ ]?{_MONTH}(?:[-/ ]?{_DAY})?"),
    re.compile(rf"{_MONTH}[-/ ]*(?P<year>\d{{4}})"),
    re.compile(r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d?)"),
    re.compile(r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)"),
]
# These could as well be numbers or categories, so they count only in a column that is known to hold dates.
_IF_DECLARED = [
    re.compile(r"(?P<year>(?:19|20)\d\d)(?:(?P<month>\d\d)(?:(?P<day>\d\d)(?:\d{6})?)?)?(?:[.,]0+)?"),
    re.compile(r"(?P<year>\d{4})[- ]?(?:m(?P<month>\d\d?)|q(?P<quarter>[1-4]))"),
    re.compile(r"q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})"),
    re.compile(rf"{_MONTH}[-/ ]?(?P<year>\d\d)"),
    re.compile(r"(?P<year>\d{4})年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?"),
]


# By default, 69 to 99 are in the 1900s. Excel draws that line at 30, so the years between have two readings.
_LATEST_YEAR, _DOUBTFUL_YEARS = 2068, range(2030, 2069)
_MOST_OF_A_MONTH = 20  # Two-digit values that span at least this range look like days of the month.


class AmbiguousDate(Exception):
    """Raised for a cell that could be either of two dates. Its argument is the cell without its time of day."""


class AmbiguousOrder(AmbiguousDate):
    """The cell is one date with the day first, and another with the month or year first."""


class AmbiguousCentury(AmbiguousDate):
    """The cell's year has two digits, and could be in either century."""


class HalfSwapped(AmbiguousDate):
    """The cell's day and month seem to have been exchanged by a spreadsheet."""


def months_as_days(days: pd.Series) -> bool:
    """Return whether all dates fall on 1 to 12 January, as monthly dates do once Excel swaps day and month."""
    distinct = pd.DatetimeIndex(days.dropna().unique())
    if not ((distinct.month == 1) & (distinct.day <= 12)).all():
        return False
    return distinct.day.nunique() == 12 or (distinct.day.nunique() > 2 and distinct.year.nunique() > 1)


def day_part(cells: pd.Series) -> pd.Series:
    """Return the cells in lower case, without the time of day."""
    if not (cells.str.len().max() <= 10):
        cells = cells.str.replace(_TIME, "", regex=True)
    return cells.str.lower()


def _parts(text: str, order: Order, declared: bool = True) -> tuple[str, str | None, str | None] | None:
    """Return the year, month and day as they are written, or None if the text is no date in this order."""
    if triple := _TRIPLE.fullmatch(text):
        parts = dict(zip("ymd" if len(triple[1]) == 4 else order, triple.group(1, 3, 4), strict=True))
        return (parts["y"], parts["m"], parts["d"]) if len(parts["y"]) in (2, 4) else None
    if order == "ymd" and (short := _SHORT_NAMED.fullmatch(text)):
        return short[1], short["month"], short[4]
    for pattern in _NAMED + _IF_DECLARED if declared else _NAMED:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            month = str(3 * int(parts["quarter"]) - 2) if parts.get("quarter") else parts["month"]
            return parts["year"], month, parts.get("day")
    return None


def _iso(text: str, order: Order, latest_year: int) -> str:
    """Return the date as year-month-day, or an empty string if the text is no date in this order."""
    if not (parts := _parts(text, order)):
        return ""
    year, month, day = parts
    if len(year) == 2:
        year = str(latest_year - (latest_year - int(year)) % 100)
    number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month or 1)
    return f"{year}-{number:02}-{int(day or 1):02}"


def _reading(texts: list[str], order: Order, latest_year: int) -> pd.DatetimeIndex:
    """Return the dates that the texts stand for in this order, with NaT where they stand for none."""
    days = pd.to_datetime([_iso(text, order, latest_year) for text in texts], format="%Y-%m-%d", errors="coerce")
    return days.as_unit("s")


def look_like_dates(cells: pd.Series) -> bool:
    """Return whether most of the first few cells are written as dates."""
    texts = day_part(cells.dropna().head(50))
    dated = [bool(_parts(text, "dmy", declared=False)) for text in texts]
    return sum(dated) > 0.8 * len(dated)


def _share_unread(days: pd.DatetimeIndex) -> float:
    """Return the share of the dates that failed to parse."""
    return 1 - len(days.dropna()) / max(len(days), 1)


def _monthly(days: pd.DatetimeIndex) -> bool:
    """Return whether the dates are all first days, or all last days, of months."""
    days = days.dropna()
    return len(days) > 0 and bool(days.is_month_start.all() or days.is_month_end.all())


def _year_may_lead(texts: list[str], year_last: pd.DatetimeIndex, year_first: pd.DatetimeIndex) -> bool:
    """Return whether dates such as 24-01-31 give no good ground to take the last part for the year."""
    short = [match for text in texts if (match := _TRIPLE.fullmatch(text) or _SHORT_NAMED.fullmatch(text))]
    short = [match for match in short if len(match[1]) == len(match[4]) == 2]
    if not short or _share_unread(year_first) > _share_unread(year_last):
        return False
    if _share_unread(year_last) > 0.5 or _monthly(year_first):
        return True
    if _monthly(year_last):
        return False
    # Days run through the month, while years mostly keep to a narrower range.
    days, years = ([int(match[group]) for match in short] for group in (1, 4))
    first, last = max(days) - min(days), max(years) - min(years)
    if short[0].re is _SHORT_NAMED:  # with the month's name, the day leads unless the dates show otherwise
        return last >= _MOST_OF_A_MONTH and last > 2 * first
    return first < _MOST_OF_A_MONTH or first <= last


def _only_reading(texts: list[str], latest_year: int) -> tuple[Order, pd.DatetimeIndex]:
    """Return the day, month and year order that parses most texts, and the dates. Raises AmbiguousOrder if unclear."""
    triples = [match for match in map(_TRIPLE.fullmatch, texts) if match]
    # Nobody writes the month first with dots, and a date that begins with a full year has only one reading.
    settled = all(match[2] == "." for match in triples) or all(len(match[1]) == 4 for match in triples)
    orders: list[Order] = ["dmy"] if settled else ["dmy", "mdy"]
    readings = [(order, _reading(texts, order, latest_year)) for order in orders]
    readings.sort(key=lambda reading: _share_unread(reading[1]))
    (order, best), *others = readings
    short_years = any(not re.search(r"\d{4}", text) for text in texts)
    if short_years and _year_may_lead(texts, best, year_first := _reading(texts, "ymd", latest_year)):
        if _share_unread(best) > 0.5:
            return "ymd", year_first
        others.append(("ymd", year_first))
    for _, other in others:
        if not other.hasnans and not other.equals(best):
            raise AmbiguousOrder(texts[int((other != best).argmax())])
    return order, best


def _check_not_half_swapped(texts: list[str], days: pd.DatetimeIndex) -> None:
    """Refuse a column that Excel opened in the wrong order: only the days up to 12 became dates."""
    triples = [(match, day) for text, day in zip(texts, days, strict=True) if (match := _TRIPLE.fullmatch(text))]
    converted = [(match[0], day) for match, day in triples if len(match[1]) == 4]
    left = [day for match, day in triples if len(match[1]) < 4]
    if left and all(day.day > 12 for day in left) and all(day.day <= 12 for _, day in converted):
        for text, day in converted:
            if day.day != day.month:
                raise HalfSwapped(text)


def read_dates(cells: pd.Series, order: Order | None, latest_year: int | None = None) -> pd.Series:
    """Return the dates, missing wherever the text is no date. Raises AmbiguousDate if one has two readings."""
    codes, distinct = pd.factorize(day_part(cells))
    texts = distinct.tolist()
    if order:
        days = _reading(texts, order, latest_year or _LATEST_YEAR)
    else:
        order, days = _only_reading(texts, latest_year or _LATEST_YEAR)
    _check_not_half_swapped(texts, days)
    if latest_year is None:
        for text in distinct[days.year.isin(_DOUBTFUL_YEARS)]:
            if (parts := _parts(text, order)) and len(parts[0]) == 2:
                raise AmbiguousCentury(text)
    return pd.Series(days.array.take(codes, allow_fill=True), index=cells.index)
