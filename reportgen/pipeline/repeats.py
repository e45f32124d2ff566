"""Finds rows that seem to repeat one case, in data that declare no group."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.key_names import named_as_case, named_as_identifier
from reportgen.data.needs import Needs
from reportgen.data.readers.raw_column import RawColumn
from reportgen.data.rows import Dataset, Rows
from reportgen.data.samples.censoring import with_censored
from reportgen.data.samples.subsampling import row_hashes
from reportgen.errors import InputError
from reportgen.features.identifiers import FEWEST_VALUES, are_whole, named_as_quantity
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.repeats import RepeatedRows, whole_groups
from reportgen.wording import number, say
from reportgen.workers.once import cached_property

MOST_REPEATS = 60  # five years of monthly rows; a larger set of equal rows is a population segment, not one case
LEAST_SHARE = 0.1  # the share of rows that must be repeats before any are grouped
# With fewer features or groups, equal rows are just the cells of a small contingency table. Holding out a whole cell
# would hide a level from the fit.
LEAST_FEATURES, LEAST_GROUPS = 3, 100
ALIKE, THE_SAME = 0.5, 0.9  # Correlations within groups at which their rows count as alike, and as the same.
SCREENED_ROWS = 10_000  # In a large file, a key must first pass on whole groups with about this many rows in all.
MOST_CELLS = 2_000_000  # In a file with more cells, a column is loaded for the search only if named as an identifier.
PROBED_ROWS = 1000
LONGEST_EXACT = 2**53  # A float holds every whole number below this.
REPEATS_HINT = "If rows repeat the same cases, set data.group to the column that identifies them."


def repeated_cases(rows: Rows) -> Ints | None:
    """Return a group id for each row, shared by rows with identical features, or None if few rows repeat.

    Rows with counts are totals over different cases, and are never taken for repeats.
    """
    if (rows.count != 1).any() or rows.frame.shape[1] < LEAST_FEATURES:
        return None
    group = pd.factorize(row_hashes(rows.frame))[0]
    size = np.bincount(group)[group]
    repeated = (size > 1) & (size <= MOST_REPEATS)
    if repeated.mean() < LEAST_SHARE or len(np.unique(group[repeated])) < LEAST_GROUPS:
        return None
    return np.where(repeated, group, len(group) + np.arange(len(group)))


@dataclass(frozen=True)
class RepeatSearch:
    """Searches some rows of the main file for repeated cases. Its arrays have an entry for every row of that file."""

    columns: Columns
    sample: Ints  # Each row's sample, or -1 if it is not searched. Only repeats within a sample count.
    is_event: Bools  # For another type of outcome, its `Target.dichotomy`.
    inputs: dict[str, np.ndarray]  # the scores and features by column, as floats or else as the codes of categories
    day: Ints | None

    def key_column(self, excluded: Collection[str | None]) -> tuple[str, RepeatedRows] | None:
        """Return the column that most plainly identifies repeated cases, with its repeated rows, or None."""
        found = []
        for name, keys in self._candidates(excluded):
            if repeats := self._screened(keys, partial(self._are_one_case, name)):
                found.append(((named_as_case(name), named_as_identifier(name), len(repeats.sizes)), name, repeats))
        return max(found, key=lambda each: each[0])[1:] if found else None

    def recurring(self, names: Collection[str]) -> RepeatedRows | None:
        """Return the rows whose values of these inputs recur, once a date, or None if they do not."""
        if (day := self.day) is None or not names:
            return None
        frame = pd.DataFrame({name: self.inputs[name] for name in names}, copy=False)
        # Equal rows are equal in every column, so whole groups of the most varied one hold whole groups of rows.
        widest = frame.iloc[:: len(frame) // PROBED_ROWS + 1].nunique().idxmax()
        index = self._among_searched(whole_groups(frame[widest].to_numpy(), SCREENED_ROWS))
        hashes = np.zeros(len(frame), np.uint64)
        hashes[index] = row_hashes(frame.iloc[index])
        if not ((repeats := self._repeats(hashes, index)) and repeats.once_a_date(day)):
            return None
        repeats = self._repeats(row_hashes(frame), np.flatnonzero(self.sample >= 0))
        return repeats if repeats and len(repeats.sizes) >= LEAST_GROUPS and repeats.once_a_date(day) else None

    def _candidates(self, excluded: Collection[str | None]) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each column that could hold identifiers and is cheap enough to read, with each row's key."""
        columns = self.columns
        small = len(self.sample) * len(columns.names) <= MOST_CELLS
        for name in columns.names:
            worth_a_look = (small or columns.is_loaded(name)) and not named_as_quantity(name)
            if name not in excluded and (worth_a_look or named_as_identifier(name)):
                with suppress(InputError):  # a fault in a column that the spec does not use does no harm
                    if (keys := _keys(columns.untyped(name), self._largest_group)) is not None:
                        yield name, keys

    @cached_property
    def _largest_group(self) -> int:
        """Return the most rows that one case can have, which is more in a long panel."""
        if self.day is None:
            return MOST_REPEATS
        return max(MOST_REPEATS, len(pd.unique(self.day)))

    def _among_searched(self, index: Ints) -> Ints:
        return index[self.sample[index] >= 0]

    def _repeats(self, keys: np.ndarray, index: Ints) -> RepeatedRows | None:
        """Return those of these rows whose key repeats, or None if they are few."""
        repeats = RepeatedRows.of(keys, self.sample, index, self._largest_group)
        return (
            repeats if len(repeats.sizes) >= FEWEST_VALUES and len(repeats.index) >= LEAST_SHARE * len(index) else None
        )

    def _screened(self, keys: np.ndarray, passes: Callable[[RepeatedRows, int], bool]) -> RepeatedRows | None:
        """Return the repeated rows if they pass a test, first on a subsample and then on all the searched rows."""
        for about in (SCREENED_ROWS, len(keys)):
            index = self._among_searched(whole_groups(keys, about))
            if not ((repeats := self._repeats(keys, index)) and passes(repeats, len(index))):
                return None
        return repeats

    def _are_one_case(self, name: str, repeats: RepeatedRows, rows: int) -> bool:
        """Return whether rows that share this column's value are one case. The plainer its name, the less it takes."""
        if named_as_case(name) and 2 * len(repeats.index) >= rows:
            return True
        outcome = repeats.outcome_correlation(self.is_event)
        if named_as_identifier(name) and outcome >= ALIKE:
            return True
        once_a_date = self.day is not None and repeats.once_a_date(self.day)
        if not (once_a_date or outcome >= THE_SAME):
            return False
        others = [repeats.correlation(values) for column, values in self.inputs.items() if column != name]
        others = [correlation for correlation in others if not np.isnan(correlation)]
        typical = float(np.median(others)) if others else 0
        if once_a_date:  # so is a running number within each date, but its rows have little in common
            return max(outcome, typical) >= ALIKE
        return typical >= THE_SAME


def _keys(column: RawColumn, largest_group: int) -> np.ndarray | None:
    """Return a number for each row's cell, or None if it is quick to see that these are not repeated identifiers."""
    values = column.values
    if values.dtype.kind in "Mb":
        return None
    probed: Floats = pd.to_numeric(values.iloc[:: len(values) // PROBED_ROWS + 1], errors="coerce").dropna().to_numpy()
    if len(probed) > min(len(values), PROBED_ROWS) / 4 and not are_whole(np.abs(probed.astype(float))):
        return None
    if column.codes is None:
        return _keys_of_cells(column, largest_group)
    rows = len(column.codes)
    return column.codes if max(FEWEST_VALUES, LEAST_SHARE * rows / largest_group) <= len(values) < rows else None


def _keys_of_cells(column: RawColumn, largest_group: int) -> np.ndarray | None:
    """Return the keys of a column that stores a value for each row. Long ids are never compared as floats."""
    values = column.values
    if values.dtype != "str":
        numbers = values.to_numpy(float, na_value=np.nan)
        if not (np.abs(numbers) >= LONGEST_EXACT).any():
            return numbers
    if values.dtype.kind != "f":
        return pd.factorize(values)[0]
    return _keys(column.written(), largest_group) if column.written else None


def comparable(values: pd.Series) -> np.ndarray:
    """Return a column of numbers, categories or text as an array in which equal cells are equal."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy()
    return values.to_numpy() if values.dtype.kind == "f" else pd.factorize(values)[0]


def repeats_warning(columns: Columns, dataset: Dataset, needs: Needs) -> str:
    """Return a warning if no group is declared and the rows plainly repeat the same cases, or else an empty string."""
    if (search := _search_of(columns, dataset, needs)) is None:
        return ""
    scores = {columns.find(score.use.name) or "" for score in needs.scores}
    if found := search.key_column(scores | {columns.find(use.name) for use in dataset.options.roles()}):
        name, repeats = found
        shared = f"{dataset.labels(name)} with another row"
    elif recurring := search.recurring(search.inputs) or search.recurring(scores & search.inputs.keys()):
        repeats = recurring
        shared = "score or features with a row of another date"
    else:
        return ""
    return say(
        "The rows seem to repeat the same {cases}: {rows} share their {shared}. They are treated as independent, so "
        "intervals are too narrow and tests too quick to find fault.",
        rows=number(len(repeats.index), "count"),
        shared=shared,
    )


def _search_of(columns: Columns, dataset: Dataset, needs: Needs) -> RepeatSearch | None:
    """Return the search of the rows with outcomes, or None if they have groups, or are totals over several cases."""
    options, size = dataset.options, columns.starts[1]
    sample_index, is_event = np.full(len(columns.index), -1), np.zeros(len(columns.index), dtype=bool)
    for index, sample in enumerate(dataset.samples.values()):
        rows = with_censored(sample.rows)
        if rows.group is not None or (rows.count != 1).any():
            return None
        if sample.outcomes:
            # A random split scatters a case's rows, so its two samples count as one.
            scattered = dataset.split.kind == "random" and sample.name == "test"
            sample_index[rows.frame.index] = 0 if scattered else index
            is_event[rows.frame.index] = rows.target.dichotomy()
    roles = {columns.find(use.name) for use in options.roles()}
    uses = {columns.find(use.name) or use.name: use for use in needs.inputs if use.kind != "date"}
    inputs = {name: comparable(columns.get(name, use.kind))[:size] for name, use in uses.items() if name not in roles}
    day = columns.get(options.date, "date").to_numpy().view(np.int64)[:size] if options.date else None
    return RepeatSearch(columns, sample_index[:size], is_event[:size], inputs, day)
