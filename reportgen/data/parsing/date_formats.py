"""Converts the numbers that SAS, Stata and SPSS mark as dates by their display format."""

import re

import numpy as np
import pandas as pd

from reportgen.stats.estimates import Floats

_DAY = 86_400  # The number of seconds in a day.
_SAS_DAYS = (
    r"DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|X?YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|YYMON|MONYY|MONNAME|MONTH|QTRR?|YEAR"
    r"|JULDAY|JULIAN|PDJUL[GI]|(WEEK|WORD)DAT[EX]|WEEKDAY|(YY)?WEEK[UVW]|MINGUO|J?NENGO[A-Z]*|JDATE[A-Z]*|H(EB)?DATE"
    r"|(B|E|IS|ND)8601DA|NLDATE[A-Z]*|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
)
_SAS_SECONDS = (
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|(B|E|IS|ND)8601(D[NTXZ]|LX)"
    r"|NLDATM[A-Z]*|[A-Z]{3}DFDT"
)
# For each program: a pattern for the format's name, and the unit of the number behind it.
_UNITS = {
    "SAS": {
        _SAS_DAYS: "days",
        _SAS_SECONDS: "seconds",
        r"TIME|TIMEAMPM|HHMM|TOD|(B|E|IS)8601TM": "time of day",
    },
    # The formats WKDAY and MONTH hold 1 to 7 and 1 to 12, which are no dates.
    "SPSS": {r"[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS": "seconds", r"D?TIME": "time of day"},
    "Stata": {
        r"%-?t?d.*": "days",
        r"%-?t[cC][Hh]{2}:MM(:SS)?": "time of day",
        r"%-?tc.*": "milliseconds",
        r"%-?tC.*": "milliseconds with leap seconds",
        r"%-?tw.*": "weeks",
        r"%-?tm.*": "months",
        r"%-?tq.*": "quarters",
        r"%-?th.*": "half-years",
        r"%-?ty.*": "years",
    },
}
_ORIGINS = {"SAS": "1960-01-01", "Stata": "1960-01-01", "SPSS": "1582-10-14"}
_MONTHS_IN = {"months": 1, "quarters": 3, "half-years": 6}
# A leap second came just before each of these days.
_AFTER_LEAP_SECONDS = sorted(
    [f"{year}-01-01" for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)]
    + [f"{year}-07-01" for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)]
)


def formatted_dates(values: pd.Series, program: str, display_format: str) -> pd.Series | None:
    """Return the dates that these numbers stand for, or None if their format is not one of dates or times.

    `program` is "SAS", "Stata" or "SPSS". A week, month or longer period gives its first day. A time without a date
    gives text.
    """
    name = display_format if program == "Stata" else display_format.upper().rstrip("0123456789.")
    unit = next((unit for pattern, unit in _UNITS[program].items() if re.fullmatch(pattern, name)), None)
    if unit is None:
        return None
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    known = np.isfinite(numbers)
    # Clipped so that nothing overflows. A date this far off is refused if the column is used.
    numbers = np.where(known, numbers, 0).clip(-1e15, 1e15)
    if unit == "time of day":
        seconds = (numbers / 1000 if program == "Stata" else numbers) % _DAY
        return pd.Series(pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S"), dtype="str").where(known)
    days = _days(numbers, unit, np.datetime64(_ORIGINS[program]))
    return pd.Series(days.astype("datetime64[s]")).where(known)


def _days(numbers: Floats, unit: str, origin: np.datetime64) -> np.ndarray:
    """Return the day on which each count of this unit since the origin falls."""
    if unit == "milliseconds with leap seconds":
        midnights = (np.array(_AFTER_LEAP_SECONDS, "datetime64[s]") - origin).astype(float)
        leaps = np.searchsorted(midnights + np.arange(len(midnights)), numbers / 1000, side="right")
        numbers, unit = numbers - 1000 * leaps, "milliseconds"
    per_day = {"seconds": _DAY, "milliseconds": 1000 * _DAY}.get(unit, 1)
    count = np.floor(numbers / per_day).clip(-1e8, 1e8).astype(np.int64)
    if unit == "years":
        return np.asarray(np.datetime64("0000") + count, "datetime64[D]")
    if unit == "weeks":  # Stata's year has 52, and the last takes the days left over
        return np.asarray((origin.astype("datetime64[Y]") + count // 52).astype("datetime64[D]") + count % 52 * 7)
    if unit in _MONTHS_IN:
        return np.asarray(origin.astype("datetime64[M]") + count * _MONTHS_IN[unit], "datetime64[D]")
    return np.asarray(origin + count)
