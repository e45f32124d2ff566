"""Finds the immature cases, whose outcome window is still open on the day `data.as_of`.

All of them are set aside, even those whose event has already happened. Keeping only those would overstate the rate.
"""

import datetime
from dataclasses import dataclass

import numpy as np

from reportgen.data.columns import Columns
from reportgen.data.options import DataOptions
from reportgen.data.rows import Sample
from reportgen.stats.estimates import Bools

IMMATURE = "immature"  # The name of the sample that takes the main file's immature cases.


@dataclass(frozen=True)
class ImmatureSample(Sample):
    """Holds cases that have no outcomes because their window is still open."""


def last_mature_day(as_of: datetime.date, months: int) -> np.datetime64:
    """Return the latest date whose window of this many calendar months has ended by `as_of`.

    A window that would end on a day that its last month lacks ends on that month's last day.

    >>> str(last_mature_day(datetime.date(2023, 2, 28), 1)), str(last_mature_day(datetime.date(2024, 2, 28), 1))
    ('2023-01-31', '2024-01-28')
    """
    day, month = np.datetime64(as_of, "D"), np.datetime64(as_of, "M")
    opened = month - months
    month_end: np.datetime64 = (opened + 1).astype("datetime64[D]") - 1
    if (day + 1).astype("datetime64[M]") != month:
        return month_end
    same_day: np.datetime64 = opened.astype("datetime64[D]") + (as_of.day - 1)
    return min(same_day, month_end)


def window_is_open(columns: Columns) -> Bools:
    """Return which rows are dated too late for their outcome to be known. A row without a date is not among them."""
    options = columns.options
    if options.outcome_months is None or options.as_of is None or options.date is None:
        return np.zeros(len(columns.index), dtype=bool)
    dates = columns.get(options.date, "date").to_numpy()
    return np.asarray(dates > last_mature_day(options.as_of, options.outcome_months))


def window_rule(options: DataOptions) -> str:
    """Return the words in which an error message says which cases have outcomes."""
    assert options.outcome_months is not None and options.as_of is not None
    return (
        f"with outcome_months = {options.outcome_months} and as_of = {options.as_of}, only cases dated up to "
        f"{last_mature_day(options.as_of, options.outcome_months)} have an outcome"
    )
