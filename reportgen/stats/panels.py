"""Reads a panel, in which a person has a row at each of several dates, and finds each one's grade some months on.

Days and months are counted from January 1970.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bools, Ints
from reportgen.stats.months import months_of
from reportgen.workers.once import cached_property

MONTH_BITS = 20  # A key holds a subject's code, and below it the month in so many bits.
MONTH_OFFSET = 2 ** (MONTH_BITS - 1)  # This keeps the months before 1970 above zero.
NO_ROW = -1
YEAR = 12
REVIEW_SLACK = 5  # A yearly review may come this many months early or late.
LEAST_FOLLOWED = 0.5  # In a panel, at least this share of the rows have a successor at the usual interval.
MOST_MIXED = 1 / 3  # If more of the persons have several grades in one month, they are sites and not persons.


def starts_of_runs(values: Ints) -> Bools:
    """Return which of the values differ from the one before."""
    return np.asarray(np.diff(values, prepend=values[:1] - 1) != 0)


def on_first_day(person: Ints, day: Ints) -> Bools:
    """Return which rows have their person's earliest date."""
    first = np.full(person.max() + 1, day.max())
    np.minimum.at(first, person, day)
    return np.asarray(day == first[person])


def preference(grade: Ints, grades: int) -> Ints:
    """Rank a person's grades of one day: the riskiest first, and codes past the scale's `grades` last.

    Applied to the ranks, it gives the grades back.
    """
    return np.where(grade < grades, grades - 1 - grade.astype(np.int64), grade)


def entry_keys(subject: Ints, month: Ints) -> Ints:
    """Return numbers that sort by subject and then by month. Two of one subject differ by the months between them."""
    return np.asarray((subject.astype(np.int64) << MONTH_BITS) + month + MONTH_OFFSET)


@dataclass(frozen=True)
class Entries:
    """The months in which each subject of a panel appears."""

    keys: Ints  # from `entry_keys`, ascending and distinct

    @cached_property
    def month(self) -> Ints:
        return np.asarray(self.keys % 2**MONTH_BITS - MONTH_OFFSET)

    @cached_property
    def gaps(self) -> Ints:
        """The months from each entry to the subject's next, or 0 if it is the last."""
        return np.append(np.where(np.diff(self.keys >> MONTH_BITS) == 0, np.diff(self.keys), 0), 0)

    @cached_property
    def interval(self) -> int:
        """The commonest number of months between a subject's entries, or 0 if none has two."""
        return int(np.bincount(self.gaps[self.gaps > 0], minlength=1).argmax())


@dataclass(frozen=True)
class Panel(Entries):
    """Each person's grade in each month.

    >>> days = np.array([0, 365, 0, 730])
    >>> panel = Panel.of(np.array([0, 0, 1, 0]), days, np.array([2, 3, 1, 4]), grades=5)
    >>> panel.interval, panel.grade_after(np.array([0, 1]), np.array([0, 0]), 12).tolist()
    (12, [3, -1])
    """

    grade: Ints
    mixed: int  # The number of entries for which the person had several different grades in the month.

    @classmethod
    def of(cls, person: Ints, day: Ints, grade: Ints, grades: int) -> "Panel":
        """Keep the riskiest grade of each person's first date in each month. There must be at least one row."""
        first_day, days, ranks = day.min(), np.ptp(day) + 1, int(max(grade.max() + 1, grades))
        # Sorting one number for each row is several times quicker than sorting by three keys.
        packed = np.sort((person.astype(np.int64) * days + day - first_day) * ranks + preference(grade, grades))
        packed, rank = np.divmod(packed, ranks)
        person, day = np.divmod(packed, days)
        month = months_of(day + first_day).astype(np.int64)
        first = starts_of_runs(person) | starts_of_runs(month)
        entry = np.cumsum(first, dtype=np.int64)
        mixed = np.count_nonzero(starts_of_runs(entry[~first & starts_of_runs(rank)]))
        return cls(entry_keys(person[first], month[first]), preference(rank[first], grades), int(mixed))

    @property
    def has_snapshots(self) -> bool:
        """Return whether persons have several rows a year, as against one yearly review on a date of their own."""
        return self.interval < YEAR - REVIEW_SLACK

    @property
    def slack(self) -> int:
        """Return the months by which a person's later row may miss the month in which it is due."""
        return 0 if self.has_snapshots else REVIEW_SLACK

    @cached_property
    def is_regular(self) -> bool:
        """Return whether most persons come back at a steady interval, unlike borrowers who take a loan now and then."""
        if not 0 < self.interval <= YEAR + REVIEW_SLACK or self.mixed > MOST_MIXED * len(self.month):
            return False
        interval = self.interval if self.has_snapshots else YEAR
        gaps = self.gaps[self.month + self.interval <= self.month.max()]
        return bool(np.mean(abs(gaps - interval) <= self.slack) >= LEAST_FOLLOWED)

    def grade_after(self, person: Ints, month: Ints, months: int) -> Ints:
        """Return each person's grade so many months later, or NO_ROW. Within the slack, the nearest row counts."""
        due = entry_keys(person, month + months)
        later = np.searchsorted(self.keys, due).clip(max=len(self.keys) - 1)
        earlier = (later - 1).clip(min=0)
        nearest = np.where(abs(self.keys[earlier] - due) <= abs(self.keys[later] - due), earlier, later)
        return np.where(abs(self.keys[nearest] - due) <= self.slack, self.grade[nearest], NO_ROW)
