"""Turns a panel's snapshots, each with the outcome of a fixed window, into follow-up times.

A snapshot in month s shows whether the event came by s + window. So from an earlier snapshot in month t, the event came
within s − t + window months just if one of the snapshots from t to s shows it. Times are on that scale, and are exact
at each horizon that is the window plus a whole number of the intervals between snapshots.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.stats.estimates import Bools, Ints
from reportgen.stats.panels import Entries, entry_keys
from reportgen.workers.once import cached_property


class Exits(NamedTuple):
    """The months from some snapshots until the subject's follow-up ended, and how it ended."""

    time: Ints
    ended: Bools  # with the event
    left: Bools  # with the subject leaving the panel, after which the event cannot happen


@dataclass(frozen=True)
class Snapshots(Entries):
    """Each subject's outcome in each month.

    >>> subject, month, event = np.array([0, 0, 0, 1]), np.array([0, 12, 24, 0]), np.array([False, False, True, False])
    >>> panel = Snapshots.of(subject, month, event, np.ones(4, bool), window=12)
    >>> exits = panel.exits(subject, month)
    >>> exits.time.tolist(), exits.ended.tolist(), exits.left.tolist()
    ([36, 24, 12, 24], [True, True, True, False], [False, False, False, True])
    """

    event: Bools
    known: Bools  # whether the entry has an outcome
    window: int  # in months
    disputed: int  # the entries with the event in which another row has none

    @classmethod
    def of(cls, subject: Ints, month: Ints, event: Bools, known: Bools, window: int) -> "Snapshots":
        """Gather the rows. A subject with several in one month has the event if any does."""
        packed = np.sort((entry_keys(subject, month) << 2) + known + (known & event))
        same_entry = np.diff(packed >> 2) == 0
        last = packed[np.append(~same_entry, True)]
        disputed = np.count_nonzero(same_entry & (packed[:-1] & 3 == 1) & (packed[1:] & 3 == 2))
        return cls(last >> 2, last & 3 == 2, last & 3 > 0, window, int(disputed))

    @cached_property
    def _is_due(self) -> Bools:
        """Whether each entry is without the event, and so early that the panel could have the subject's next."""
        return np.asarray(~self.event & (self.month + self.interval <= self.month.max()))

    @property
    def share_continued(self) -> float:
        """The share of the entries that are due a successor and have one in time. It is low if this is no panel."""
        on_time = np.append(np.diff(self.keys) < 2 * self.interval, False)
        return float(on_time[self._is_due].mean()) if self._is_due.any() else 1.0

    def months_followed(self, month: Ints) -> Ints:
        """Return for how many months from these the panel has outcomes."""
        return np.asarray(self.month[self.known].max() - month + self.window)

    def exits(self, subject: Ints, month: Ints) -> Exits:
        """Follow these snapshots, which have outcomes, to the first with the event or else the last in their run."""
        keys, step = self.keys[self.known], self.interval
        # A run ends where the next window opens so late that an event could have been missed. Dates may slip a little.
        ends = self.event[self.known] | np.append(np.diff(keys) > self.window + (step - 1) // 2, True)
        has_left = self._is_due & (self.gaps == 0)
        start = entry_keys(subject, month)
        end = np.flatnonzero(self.known)[ends][np.searchsorted(keys[ends], start)]
        # A subject is seen to have left only at the next snapshot.
        steps = (self.keys[end] - start + step // 2) // step + has_left[end]
        return Exits(self.window + step * steps, self.event[end], has_left[end])
