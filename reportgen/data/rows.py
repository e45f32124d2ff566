"""Defines the prepared rows, and the samples and dataset that they form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportgen.data.labels import name_key
from reportgen.data.options import ColumnUse, DataOptions, SplitOptions
from reportgen.data.targets import AmountTarget, BinaryTarget, ClassTarget, Target, ToProbability
from reportgen.disclosure import count_individuals
from reportgen.results import OutcomeType
from reportgen.stats.clusters import count_clusters
from reportgen.stats.cohort import FollowUpStates
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.losses import OutcomeTable
from reportgen.stats.scores import ScoreTable
from reportgen.stats.variance import design_of_rows
from reportgen.wording import counted, number, say, upper_first
from reportgen.wording.sentences import sample_phrase
from reportgen.workers.once import cached_property


@dataclass(frozen=True)
class FollowUp(FollowUpStates):
    """Holds how long each row was followed, when `data.time` is given."""

    time: Floats
    ended: Bools  # Whether follow-up ended with the event, even if that was after the horizon.
    horizon: float
    # Set once censored cases are removed: the full rows including them, and each remaining row's index in those.
    everyone: "Rows | None" = None
    index: Ints | None = None
    competed: Bools | None = None  # Whether follow-up ended with a competing event. None if the spec has none.

    def take(self, indices: Ints) -> "FollowUp":
        index = None if self.index is None else self.index[indices]
        competed = None if self.competed is None else self.competed[indices]
        return replace(self, time=self.time[indices], ended=self.ended[indices], index=index, competed=competed)


@dataclass(frozen=True)
class Rows:
    """Holds prepared rows. Each stands for `count` identical cases, each of which has the sampling `weight`."""

    frame: pd.DataFrame  # the columns that models and binnings read: floats and categories
    target: Target
    count: Floats
    weight: Floats
    group: Ints | None = None  # A code for each row's data.group, or else its data.id if ids repeat in a sample.
    date: pd.Series | None = None
    exposure: Floats | None = None
    fold: Ints | None = None  # Each row's cross-validation fold, from the spec's column or `folds.with_folds`.
    folds: int = 10  # The number of folds to draw if `fold` is not set.
    follow_up: FollowUp | None = None
    person: Ints | None = None  # A code shared by one person's rows, from data.group or a repeated data.id.

    def take(self, indices: Ints, count: Floats | None = None) -> "Rows":
        """Return the rows at these indices, with other counts if `count` is given."""
        # A run of rows, such as all of them, needs no copy.
        consecutive = len(indices) and indices[0] >= 0 and (np.diff(indices) == 1).all()
        chosen = slice(indices[0], indices[-1] + 1) if consecutive else indices
        return Rows(
            self.frame.iloc[chosen],
            self.target.take(indices),
            self.count[chosen] if count is None else count,
            self.weight[chosen],
            None if self.group is None else self.group[chosen],
            None if self.date is None else self.date.iloc[chosen],
            None if self.exposure is None else self.exposure[chosen],
            None if self.fold is None else self.fold[chosen],
            self.folds,
            None if self.follow_up is None else self.follow_up.take(indices),
            None if self.person is None else self.person[chosen],
        )

    @property
    def outcome_type(self) -> OutcomeType:
        return self.target.outcome_type

    @property
    def amounts(self) -> AmountTarget:
        """Return the outcomes of a continuous, fraction or count type. Only kinds that take those may ask."""
        if not isinstance(self.target, AmountTarget):
            raise TypeError(f"a {self.outcome_type} outcome has no amounts")
        return self.target

    @property
    def classes(self) -> ClassTarget:
        """Return the outcomes of a multiclass or ordinal type. Only kinds that take those may ask."""
        if not isinstance(self.target, ClassTarget):
            raise TypeError(f"a {self.outcome_type} outcome has no classes")
        return self.target

    @property
    def outcome(self) -> Bools:
        """Return whether each row is an event. Only kinds that take a binary outcome may ask."""
        if not isinstance(self.target, BinaryTarget):
            raise TypeError(f"a {self.target.outcome_type} outcome has no events")
        return self.target.is_event

    @cached_property
    def cluster(self) -> Ints | None:
        """Return each row's group if some group has several cases, or None if the cases are independent."""
        return None if self.groups == self.cases else self.group

    @cached_property
    def groups(self) -> int:
        """Return the number of groups. Without any, each case is a group of its own."""
        return self.cases if self.group is None else count_clusters(self.group)

    @cached_property
    def event_groups(self) -> int:
        """Return the number of groups with an event. In a panel, these are the distinct events."""
        return self.events if self.group is None else count_clusters(self.group[self.outcome])

    @cached_property
    def repetition(self) -> float:
        """Return how many cases say as much about the outcome as one would, where a person has several rows."""
        if self.person is None or self.cluster is None:
            return 1.0
        design = design_of_rows(self.count, self.weight, self.cluster)
        return design.design_effect(lambda: self.target.dichotomy().astype(float))

    def summarise(self, prediction: Floats, to_probability: ToProbability = np.asarray) -> OutcomeTable:
        """Return the table of these predictions against the outcomes. Its intervals allow for how rows were sampled."""
        return self.target.summarise(prediction, self, to_probability)

    def score_table(self, risk: Floats, to_probability: ToProbability = np.asarray) -> ScoreTable:
        """Return what `summarise` does, for a binary outcome."""
        return BinaryTarget(self.outcome).summarise(risk, self, to_probability)

    def text(self, name: str) -> pd.Series:
        """Return a column that some kind uses as text, such as the grade or the centre."""
        return self.frame[ColumnUse("", name, "text").slot]

    def with_frame(self, frame: pd.DataFrame) -> "Rows":
        return replace(self, frame=frame)

    def cases_where(self, chosen: ArrayLike) -> int:
        """Return the number of cases in the chosen rows."""
        chosen = np.asarray(chosen)
        return int(self.count @ chosen if chosen.dtype == bool else self.count[chosen].sum())

    def holders(self, codes: Ints, size: int) -> Floats:
        """Return the number of individuals behind each level, which decides whether it may be named."""
        return count_individuals(codes, size, self.count, self.person)

    def holders_where(self, chosen: Bools) -> float:
        """Return the number of individuals behind the chosen rows, which decides whether they may be described."""
        return float(self.holders(chosen.astype(np.intp), 2)[1])

    @cached_property
    def mass(self) -> Floats:
        """Return each row's total weight, which is its count times its sampling weight."""
        return self.count * self.weight

    @cached_property
    def counted_exposure(self) -> Floats:
        """Return each row's exposure, in which one that is missing or negative counts as none. There must be some."""
        assert self.exposure is not None
        return np.fmax(self.exposure, 0)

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
        """Return the weighted odds of the event."""
        return float(self.mass[self.outcome].sum() / self.mass[~self.outcome].sum())

    @cached_property
    def weighted(self) -> bool:
        """Return whether the weights differ from each other. Equal weights change no estimate."""
        return bool((self.weight != self.weight[:1]).any())

    @property
    def rescaled(self) -> bool:
        """Return whether sums of weights differ from numbers of cases, as they do even for equal weights."""
        return bool((self.weight != 1).any())


@dataclass(frozen=True)
class Sample:
    """Holds a named set of rows, such as the test sample. `outcomes` is false if they are not known yet."""

    name: str
    title: str
    rows: Rows
    outcomes: bool = True
    censored: int = 0  # The number of censored cases, which are not in `rows` but are represented by its weights.

    @property
    def cases(self) -> int:
        return self.rows.cases + self.censored

    @property
    def groups(self) -> int:
        """Return the number of groups, with those of censored cases. Without any, it is the number of cases."""
        follow_up = self.rows.follow_up
        return (follow_up.everyone if follow_up and follow_up.everyone else self.rows).groups

    @property
    def short(self) -> str:
        """Return a name such as "test sample" or "all cases", for a label."""
        return say("{title} {cases}", title=self.title) if self.name == "all" else f"{self.title} sample"

    @property
    def phrase(self) -> str:
        """Return a name such as "the test sample", for the middle of a sentence."""
        return sample_phrase(self.name, self.title)

    @property
    def basis(self) -> str:
        """Return the line under an exhibit's caption, with the sample's name and size."""
        return f"{upper_first(self.short)}: {self.size}"

    @property
    def size(self) -> str:
        """Return the numbers of cases and events in words, with the groups that hold them if cases are clustered."""
        rows, cases = self.rows, counted(self.cases, "case")
        if self.censored:
            cases += f" ({self.censored:,} censored)"
        if self.groups < self.cases:
            cases += f" in {counted(self.groups, 'group')}"
        if not self.outcomes:
            return f"{cases}, no outcomes yet"
        if rows.outcome_type == "count":
            return f"{cases}, total count {number(float(rows.count @ rows.amounts.values), 'count')}"
        if rows.outcome_type != "binary":
            return cases
        events = counted(rows.events, "event")
        if self.groups < self.cases and rows.events:
            events += f" in {counted(rows.event_groups, 'group')}"
        return f"{cases}, {events}"


@dataclass(frozen=True)
class PendingSample(Sample):
    """Holds cases that the spec would judge, but whose file has no outcomes yet."""


@dataclass(frozen=True)
class WaterfallStep:
    """Holds one line of the table of exclusions: the cases and events that a step removed, and those left."""

    step: str
    removed: int | None
    events_removed: int | None
    rows: int
    events: int  # Only a binary outcome has any.
    lacking: str = ""  # What the removed cases lack, such as "outcome", if that is the reason.


@dataclass(frozen=True)
class ColumnLabels:
    """Gives the words that the report uses for a column."""

    words: dict[str, str] = field(default_factory=dict)

    def __call__(self, name: str) -> str:
        similar = (words for column, words in self.words.items() if name_key(column) == name_key(name))
        return self.words.get(name) or next(similar, name)


@dataclass(frozen=True)
class History:
    """Holds the outcome of every row of a panel, also of those in no sample, so that a subject can be followed.

    The index of a sample's `date` gives its rows' positions here.
    """

    subject: Ints  # A code for each row's data.id if ids repeat, and otherwise for its data.group.
    date: pd.Series
    event: Bools
    known: Bools  # False where the outcome is missing or immature, or the spec excludes the row.


@dataclass(frozen=True)
class Dataset:
    """Holds the samples, and what the report says about how they were made."""

    samples: dict[str, Sample]
    split: SplitOptions  # The spec's split, or the default if it gives none.
    training: str | None  # The name of the sample that fitted models learn from.
    pooled: Sample | None  # The training and test samples together, if the spec did not ask for a split.
    waterfall: list[WaterfallStep]
    event: str  # The outcome labels that mean the event, as the report prints them. Empty unless binary.
    labels: ColumnLabels
    options: DataOptions
    features: list[str]  # the columns that describe a case, if an evaluation asked for them
    identifiers: Sequence[str] = ()  # Text columns left out of `features` because their values seldom repeat.
    lost: Sequence[str] = ()  # warnings about the cases that were dropped for want of a value
    pending: str = ""  # Why the main file has no outcomes yet, in words that can follow "because". Empty if it has.
    history: History | None = None  # Only a binary outcome with groups and data.outcome_months has one.
    imputed_sets: int = 0  # The number of sets, if missing values are imputed. The samples' frames keep their gaps.

    @property
    def has_outcomes(self) -> bool:
        """Return whether any sample has outcomes."""
        return any(sample.outcomes for sample in self.samples.values())

    @property
    def outcome_type(self) -> OutcomeType:
        return self.options.outcome_type

    @property
    def outcome_label(self) -> str:
        """Return the report's words for the outcome's column."""
        return self.labels(self.options.target) or "the outcome"

    @property
    def group_label(self) -> str:
        """Return the report's words for the column that forms the groups: data.group, or else data.id."""
        return self.labels(self.options.group or self.options.id or "")

    @property
    def reference(self) -> Sample:
        """Return the training sample, or else the first."""
        return self.samples[self.training or next(iter(self.samples))]
