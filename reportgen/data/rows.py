"""Prepared cases, and the samples that they form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportgen.data.labels import name_key
from reportgen.data.options import DataOptions, SplitOptions
from reportgen.data.targets import BinaryTarget, Target
from reportgen.disclosure import holders
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.wording import counted, upper_first


@dataclass(frozen=True)
class FollowUp:
    """Holds how long each row was followed, when `data.time` is given."""

    time: Floats
    ended: Bools  # by the event, even after the horizon
    horizon: float
    # Once the censored cases are set aside: the sample that had them, and the index of each of these rows in it.
    everyone: "Rows | None" = None
    index: Ints | None = None

    def take(self, indices: Ints) -> "FollowUp":
        index = None if self.index is None else self.index[indices]
        return replace(self, time=self.time[indices], ended=self.ended[indices], index=index)

    @property
    def censored(self) -> Bools:
        """Return which rows were last seen before the horizon, without the event."""
        return ~self.ended & (self.time < self.horizon)


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame  # the columns that models and binnings read: floats and categories
    target: Target
    count: Floats
    weight: Floats
    group: Ints | None = None
    date: pd.Series | None = None
    exposure: Floats | None = None
    fold: Ints | None = None  # from the spec's column, or from `folds.folded`
    folds: int = 10  # how many to draw, when they are needed
    follow_up: FollowUp | None = None
    person: Ints | None = None  # which rows are one person's, from data.group or a repeated data.id

    def take(self, places: Ints, count: Floats | None = None) -> "Rows":
        """These rows, if need be with other counts."""
        # A run of rows, such as all of them, needs no copy of the features.
        run = len(places) and places[0] >= 0 and (np.diff(places) == 1).all()
        return Rows(
            self.frame.iloc[places[0] : places[-1] + 1] if run else self.frame.iloc[places],
            self.target.take(places),
            self.count[places] if count is None else count,
            self.weight[places],
            None if self.group is None else self.group[places],
            None if self.date is None else self.date.iloc[places],
            None if self.exposure is None else self.exposure[places],
            None if self.fold is None else self.fold[places],
            self.folds,
            None if self.follow_up is None else self.follow_up.take(places),
            None if self.person is None else self.person[places],
        )

    @property
    def outcome(self) -> Bools:
        """Whether each row is an event. Only kinds that take a binary outcome may ask."""
        if not isinstance(self.target, BinaryTarget):
            raise TypeError(f"a {self.target.outcome_type} outcome has no events")
        return self.target.is_event

    def with_frame(self, frame: pd.DataFrame) -> "Rows":
        return replace(self, frame=frame)

    def cases_where(self, chosen: ArrayLike) -> int:
        return int(self.count[np.asarray(chosen)].sum())

    def holders(self, codes: Ints, size: int) -> Floats:
        """Return the number of individuals behind each level, which decides whether it may be named."""
        return holders(codes, size, self.count, self.person)

    @cached_property
    def mass(self) -> Floats:
        return self.count * self.weight

    @cached_property
    def cases(self) -> int:
        return int(self.count.sum())

    @cached_property
    def events(self) -> int:
        return self.cases_where(self.outcome)

    @property
    def event_rate(self) -> float:
        return float(np.average(self.outcome, weights=self.mass))

    @property
    def odds(self) -> float:
        """Of the event, by weight."""
        return float(self.mass[self.outcome].sum() / self.mass[~self.outcome].sum())

    @cached_property
    def weighted(self) -> bool:
        """Equal weights change nothing, so they count as none."""
        return bool((self.weight != self.weight[:1]).any())

    @property
    def rescaled(self) -> bool:
        """Whether sums of weights differ from numbers of cases, as they do even for equal weights."""
        return bool((self.weight != 1).any())


@dataclass(frozen=True)
class Sample:
    name: str
    title: str
    rows: Rows
    outcomes: bool = True
    censored: int = 0  # further cases, last seen before the horizon: the weights of `rows` stand for them

    @property
    def cases(self) -> int:
        return self.rows.cases + self.censored

    @property
    def short(self) -> str:
        return f"{self.title} {'cases' if self.name == 'all' else 'sample'}"

    @property
    def phrase(self) -> str:
        """For the middle of a sentence."""
        return self.short if self.name == "all" else f"the {self.short}"

    @property
    def basis(self) -> str:
        return f"{upper_first(self.short)}: {self.size}"

    @property
    def size(self) -> str:
        events = counted(self.rows.events, "event") if self.outcomes else "no outcomes yet"
        censored = f" ({self.censored:,} censored)" * bool(self.censored)
        return f"{counted(self.cases, 'case')}{censored}, {events}"


@dataclass(frozen=True)
class WaterfallStep:
    """A line of the waterfall."""

    step: str
    removed: int | None
    events_removed: int | None
    rows: int
    events: int


@dataclass(frozen=True)
class ColumnLabels:
    """The words that the report uses for columns."""

    words: dict[str, str] = field(default_factory=dict)

    def __call__(self, name: str) -> str:
        similar = (words for column, words in self.words.items() if name_key(column) == name_key(name))
        return self.words.get(name) or next(similar, name)


@dataclass(frozen=True)
class Dataset:
    samples: dict[str, Sample]
    split: SplitOptions  # the default, if the spec has none
    training: str | None  # the sample that fitted models learn from
    pooled: Sample | None  # the samples of a split that the spec did not ask for, together again
    waterfall: list[WaterfallStep]
    event: str
    labels: ColumnLabels
    options: DataOptions
    features: list[str]  # the columns that describe a case, if an evaluation asked for them
    identifiers: Sequence[str] = ()  # the text columns that would be among them, but seldom repeat
    lost: Sequence[str] = ()  # warnings about the cases that were dropped for want of a value

    @property
    def reference(self) -> Sample:
        """The training sample, or else the first."""
        return self.samples[self.training or next(iter(self.samples))]
