"""From columns to samples. Every row that is left out is counted in the waterfall."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.censoring import read_follow_up, untimed, weighted_for_censoring
from reportgen.data.columns import Columns
from reportgen.data.contradictions import refuse_contradictions
from reportgen.data.labels import MISSING_NUMBERS, name_key
from reportgen.data.lost_cases import Gap, describe_gap
from reportgen.data.options import MOST_FOLDS, ColumnKind, ColumnUse, SampleOptions, SplitOptions
from reportgen.data.outcome import OutcomeLabels
from reportgen.data.rows import ColumnLabels, Dataset, Rows, Sample, WaterfallStep
from reportgen.data.splits import divide, split_key
from reportgen.data.targets import BinaryTarget
from reportgen.data.weights import counts, outcome_weights, sampling_weights
from reportgen.disclosure import persons
from reportgen.errors import InputError, Problems, input_error, quote
from reportgen.options import key_path
from reportgen.stats.estimates import Bools, Ints
from reportgen.wording import counted

MAIN = -1  # the rows that no [samples] table takes


class ScoreColumn(NamedTuple):
    """A column that every case needs a value in, between two bounds."""

    use: ColumnUse
    least: float
    most: float
    advice: str


@dataclass(frozen=True)
class Needs:
    """What the models ask of the data."""

    inputs: list[ColumnUse]
    features: list[ColumnUse]  # those that `complete_cases` looks at
    scores: list[ScoreColumn]
    fitting: bool
    described: list[str]  # the features that evaluations read
    identifiers: Sequence[str] = ()


class Waterfall:
    def __init__(self, count: pd.Series, is_event: pd.Series, footer_rows: int) -> None:
        """`footer_rows` counts the rows of totals and notes that the readers have already removed."""
        self._count, self._events = count, count * is_event
        self.kept = count > 0
        self.gaps: list[Gap] = []
        cases, events = self._totals(self.kept)
        self.steps = [WaterfallStep("Cases read", None, None, cases + footer_rows, events)]
        if footer_rows:
            self.steps.append(WaterfallStep("Totals and notes", footer_rows, 0, cases, events))

    def _totals(self, rows: pd.Series) -> tuple[int, int]:
        return round(self._count[rows].sum()), round(self._events[rows].sum())

    def drop(self, reason: str, rows: pd.Series, always_shown: bool = False) -> None:
        removed = self.kept & rows
        if always_shown or removed.any():
            self.kept = self.kept & ~rows
            self.steps.append(WaterfallStep(reason, *self._totals(removed), *self._totals(self.kept)))

    def drop_lacking(self, lacking: str, rows: pd.Series, has_outcomes: bool = True) -> None:
        """Drop the rows that lack a value, and keep them for a comparison with the rest."""
        if (removed := self.kept & rows).any():
            self.gaps.append(Gap(lacking, removed.to_numpy(), has_outcomes))
            self.drop(f"No {lacking}", rows)


def prepare(
    columns: Columns,
    split: SplitOptions | None,
    samples: Mapping[str, SampleOptions],
    needs: Needs,
    seed: int,
) -> Dataset:
    options, labels = columns.options, ColumnLabels(columns.options.labels)
    frame = _read_inputs(columns, needs.inputs)
    outcome = OutcomeLabels.read(columns)
    home = _homes(columns, samples)
    judged = pd.Series(np.array([*(sample.outcomes for sample in samples.values()), True])[home])
    is_event = outcome.is_event & judged
    if follow_up := read_follow_up(columns, is_event):
        is_event = is_event & ~(follow_up.time > follow_up.horizon)
    count = counts(columns)
    waterfall = Waterfall(count, is_event, sum(sheet.footer_rows for sheet in columns.sheets))
    for place, exclusion in enumerate(options.exclude):
        matches = columns.formula(key_path("data", "exclude", place, "where"), exclusion.where).matches()
        waterfall.drop(exclusion.reason, matches, always_shown=True)
    waterfall.drop_lacking("outcome", judged & outcome.labels.isna(), has_outcomes=False)
    if follow_up:
        waterfall.drop_lacking("follow-up time", untimed(follow_up, columns, waterfall.kept & judged))
    if waterfall.kept.any():
        outcome.check(waterfall.kept & judged)
    for score in needs.scores:
        values = frame[score.use.slot]
        if (outside := waterfall.kept & ((values < score.least) | (values > score.most))).any():
            raise columns.refuse(score.use.name, outside, score.advice)
        waterfall.drop_lacking(f"score ({labels(score.use.name)})", values.isna())
    chosen = split or SplitOptions(kind="random" if needs.fitting else "none")
    key = split_key(columns, chosen)
    if key is not None and chosen.kind == "time":
        waterfall.drop_lacking("date", key.isna() & (home == MAIN))
    elif key is not None:
        waterfall.drop("In no sample", key.isna() & (home == MAIN))
    if options.complete_cases:
        incomplete = frame[[use.slot for use in needs.features]].isna().any(axis=1)
        waterfall.drop("A feature is missing", incomplete, always_shown=True)
    weight = sampling_weights(columns, waterfall.kept)
    waterfall.drop("Weight of zero", weight == 0)
    kept = waterfall.kept.to_numpy()
    if not (kept & (home == MAIN)).any():
        steps = "; ".join(f"{step.step}: {step.removed:,}" for step in waterfall.steps[1:] if step.removed)
        raise input_error(
            "data", f"no rows are left to split. Removed: {steps or 'none'}. Any others are in [samples]."
        )
    weight = weight * outcome_weights(columns, samples, (count * weight).where(waterfall.kept & judged, 0), is_event)
    judged_count = count.where(waterfall.kept & judged, 0).to_numpy()
    refuse_contradictions(columns, needs.inputs, needs.features, is_event.to_numpy(), judged_count, weight.to_numpy())
    rows = _with_folds(_rows(columns, frame, is_event, count, weight), columns, chosen)
    rows = replace(rows, follow_up=follow_up)

    main = np.flatnonzero(kept & (home == MAIN))
    parts, training = divide(rows.take(main), None if key is None else key.iloc[main], chosen, needs.fitting, seed)
    if training and isinstance(chosen.folds, str):
        _check_folds(parts[training], chosen.folds)
    titles = {"train": "training", "all": "all other" if samples else "all"}
    if len({score.use.slot for score in needs.scores}) > 1 and any("score" in gap.lacking for gap in waterfall.gaps):
        titles["all"] = "jointly scored"
    found = {name: Sample(name, titles.get(name, name), part) for name, part in parts.items()}
    pooled = Sample("all", titles["all"], rows.take(main)) if split is None and needs.fitting else None
    for place, (name, sample) in enumerate(samples.items()):
        if name_key(name) in map(name_key, [*found, *["all"] * bool(pooled)]):
            raise input_error(
                f"samples.{name}",
                f"the split already makes a sample called {quote(name)}; choose another name.",
            )
        if not (members := kept & (home == place)).any():
            raise input_error(f"samples.{name}", "the sample is empty: no row matches it, or all were excluded.")
        found[name] = Sample(name, sample.title or name, rows.take(np.flatnonzero(members)), sample.outcomes)
    found = {name: weighted_for_censoring(sample) for name, sample in found.items()}
    pooled = pooled and weighted_for_censoring(pooled)
    lost: list[str] = []
    if waterfall.gaps:
        compared = [*needs.described, *(use.name for use in needs.features if use.slot == use.name)]
        features = pd.DataFrame({labels(name): frame[name] for name in compared}, copy=False)
        sample_rows = _sample_rows(samples, home, key, chosen)
        arrays = count.to_numpy(), is_event.to_numpy(), judged.to_numpy()
        eligible = np.any([kept, *(gap.rows for gap in waterfall.gaps)], axis=0)
        for gap in waterfall.gaps:
            lost.append(describe_gap(gap, kept, eligible, *arrays, sample_rows, features, further=any(lost)))
    return Dataset(
        found,
        chosen,
        training,
        pooled,
        waterfall.steps,
        outcome.description,
        labels,
        options,
        needs.described,
        needs.identifiers,
        [text for text in lost if text],
    )


def _sample_rows(
    samples: Mapping[str, SampleOptions], home: Ints, key: pd.Series | None, split: SplitOptions
) -> dict[str, Bools]:
    """Return the rows that each sample would hold if none were dropped, as far as the spec decides that."""
    found = {f"the {each.title or name} sample": home == place for place, (name, each) in enumerate(samples.items())}
    if key is not None and split.kind == "time":
        later = (key >= pd.Timestamp(str(split.test_from))).to_numpy()
        found |= {"the training sample": (home == MAIN) & ~later, "the test sample": (home == MAIN) & later}
    elif key is not None:
        used = key.cat.remove_unused_categories().cat.categories
        found |= {f"the {value} sample": (home == MAIN) & (key == value).to_numpy() for value in used}
    return found


def _read_inputs(columns: Columns, inputs: list[ColumnUse]) -> pd.DataFrame:
    problems, typed = Problems(), {}
    for use in inputs:
        with problems.gathering():
            columns.require(use.name)
            typed[use.slot] = columns.get(use.name, use.kind)
    for name in columns.options.derived:
        with problems.gathering():
            columns.get(name)
    problems.raise_any()
    return pd.DataFrame(typed, index=columns.index, copy=False)


def _homes(columns: Columns, samples: Mapping[str, SampleOptions]) -> Ints:
    """For each row, the place in `samples` of the sample that takes it."""
    home, sheet = np.full(len(columns.index), MAIN), 1
    for place, (name, sample) in enumerate(samples.items()):
        if sample.where is None:
            home[columns.starts[sheet] : columns.starts[sheet + 1]] = place
            sheet += 1
        else:
            matches = columns.formula(f"samples.{name}.where", sample.where).matches().to_numpy()
            home[matches & (home == MAIN) & (columns.index < columns.starts[1])] = place
    return home


def _with_folds(rows: Rows, columns: Columns, split: SplitOptions) -> Rows:
    if isinstance(split.folds, int):
        return replace(rows, folds=split.folds)
    return replace(rows, fold=columns.get(split.folds, "text").cat.codes.to_numpy(np.int64))


def _check_folds(training: Rows, name: str) -> None:
    labels = np.unique(np.asarray(training.fold))
    if labels[0] < 0:
        blank = counted(training.cases_where(training.fold == -1), "training case")
        raise input_error("split.folds", f"the column {quote(name)} is empty for {blank}; each needs a fold.")
    if not 2 <= len(labels) <= MOST_FOLDS:
        found = counted(len(labels), "label")
        raise input_error(
            "split.folds", f"the column {quote(name)} has {found} in training rows; allowed: 2 to {MOST_FOLDS:,}."
        )


def _rows(columns: Columns, frame: pd.DataFrame, is_event: pd.Series, count: pd.Series, weight: pd.Series) -> Rows:
    options = columns.options
    group = _codes(columns.get(options.group, "code")) if options.group else None
    return Rows(
        frame,
        BinaryTarget(is_event.to_numpy()),
        count.to_numpy(),
        weight.to_numpy(),
        group,
        columns.get(options.date, "date") if options.date else None,
        columns.get(options.exposure, "number").to_numpy() if options.exposure else None,
        person=persons(group, _id_codes(columns)),
    )


def _id_codes(columns: Columns) -> Ints | None:
    name = columns.options.id
    if name is None or columns.is_distinct(name):
        return None
    kind: ColumnKind = "number" if _exact_numbers(columns, name) else "code"
    # A sample's file may lack the ids.
    return _codes(columns.get(name, kind)) if columns.readable(name, kind) else None


def _exact_numbers(columns: Columns, name: str) -> bool:
    """Whether a column of ids can be read as numbers, which is quicker than text, without losing digits."""
    try:
        return columns.kind(name) == "number" and bool(columns.get(name, "number").abs().max() < 2**53)
    except InputError:
        return False


def _codes(names: pd.Series) -> Ints:
    """Return a code for each row's name. A row without a name gets a code of its own."""
    if names.dtype == "str":
        names = names.mask(names.str.lower().isin(MISSING_NUMBERS))
    codes, _ = pd.factorize(names)
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)
