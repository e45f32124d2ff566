"""Dates in their usual spellings. The time of day and any time zone are dropped."""

import re
from typing import Literal

import numpy as np
import pandas as pd

Order = Literal["dmy", "mdy", "ymd"]

_TIME = (
    r"(?:[T ,]+|:)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?"
    r" ?(?:[AaPp][Mm])? ?(?:Z|[A-Z]{3,4})? ?(?:[+-][0-9:]{2,5})?$"
)
_TRIPLE = re.compile(r"(\d{1,4})([-/. ]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_NAMED = [
    re.compile(rf"{_WEEKDAY}{_DAY}[-/. ]*{_MONTH}[-/, ]*(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{_WEEKDAY}{_MONTH}[-/ ]*{_DAY}[-/, ]+(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}"),
    re.compile(rf"{_MONTH}[-/ ]*(?P<year>\d{{4}})"),
    re.compile(r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d?)"),
    re.compile(r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)"),
]
# These could as well be numbers or categories, so they count only in a column that is known to hold dates.
_IF_DECLARED = [
    re.compile(r"(?P<year>(?:19|20)\d\d)(?:(?P<month>\d\d)(?P<day>\d\d)?)?"),
    re.compile(r"(?P<year>\d{4})[- ]?(?:m(?P<month>\d\d?)|q(?P<quarter>[1-4]))"),
    re.compile(r"q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})"),
    re.compile(rf"{_MONTH}[-/ ]?(?P<year>\d\d)"),
    re.compile(r"(?P<year>\d{4})年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?"),
]


class AmbiguousOrder(Exception):
    """Carries a cell that is one date with the day first and another with the month or year first."""


def _day_part(cells: pd.Series) -> pd.Series:
    return cells.str.replace(_TIME, "", regex=True).str.lower()


def _iso(year: str, month: str | None, day: str | None) -> str:
    if len(year) == 2:  # POSIX's rule
        year = ("20" if int(year) < 69 else "19") + year
    number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month or 1)
    return f"{year}-{number:02}-{int(day or 1):02}"


def _read(text: str, order: Order, declared: bool = True) -> str | None:
    if triple := _TRIPLE.fullmatch(text):
        parts = dict(zip("ymd" if len(triple[1]) == 4 else order, triple.group(1, 3, 4), strict=True))
        return _iso(parts["y"], parts["m"], parts["d"]) if len(parts["y"]) in (2, 4) else None
    for pattern in _NAMED + _IF_DECLARED * declared:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            month = str(3 * int(parts["quarter"]) - 2) if parts.get("quarter") else parts["month"]
            return _iso(parts["year"], month, parts.get("day"))
    return None


def look_like_dates(cells: pd.Series) -> bool:
    """Judged on the first few."""
    texts = _day_part(cells.dropna().head(50))
    dated = [bool(_read(text, "dmy", declared=False)) for text in texts]
    return sum(dated) > 0.8 * len(dated)


def _year_may_lead(texts: list[str]) -> bool:
    """As in 24-01-31. The last part then runs through the days of a month, and the first through a few years."""
    short = [match for match in map(_TRIPLE.fullmatch, texts) if match and len(match[1]) == len(match[4]) == 2]
    return len({match[1] for match in short}) < len({match[4] for match in short}) > 12


def read_dates(cells: pd.Series, order: Order | None) -> pd.Series:
    """Missing wherever the text is no date."""
    if not (cells.str.len().max() <= 10):
        cells = _day_part(cells)
    codes, found = pd.factorize(cells)
    texts = [text.lower() for text in found]
    orders: list[Order] = [order] if order else ["dmy", "mdy"]
    if not order and all(match[2] == "." for match in map(_TRIPLE.fullmatch, texts) if match):
        orders = ["dmy"]  # nobody writes the month first with dots
    if not order and _year_may_lead(texts):
        orders.append("ymd")
    readings = [
        pd.to_datetime([*(_read(text, each) or "" for text in texts), ""], format="%Y-%m-%d", errors="coerce")
        for each in orders
    ]
    best, *others = sorted(readings, key=lambda days: np.count_nonzero(days.isna()))
    for other in others:
        if not other.isna()[:-1].any() and not other.equals(best):
            raise AmbiguousOrder(found[int((other != best).argmax())])
    return pd.Series(best.as_unit("s")[codes], index=cells.index)
