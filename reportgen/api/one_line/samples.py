"""Holds the test and training samples that `validate` is given, and stacks them as the data of a spec."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from reportgen.api.one_line.tables import Table, is_array, no_columns, read_table, read_values
from reportgen.errors import input_error, listing, not_among
from reportgen.wording import counted
from reportgen.workers.once import cached_property


@dataclass(frozen=True)
class GivenSample:
    """Holds one sample's features and outcomes, which have the same rows."""

    name: str
    table: Table
    outcomes: pd.Series | None
    argument: tuple[str, Any]  # the name and the value of an argument that has these rows, to check others against


@dataclass(frozen=True)
class GivenSamples:
    """Holds the test sample, and then the training sample if there is one."""

    samples: list[GivenSample]

    @property
    def test(self) -> GivenSample:
        return self.samples[0]

    @cached_property
    def features(self) -> pd.DataFrame:
        """Return the samples' columns end to end. The test rows come first, so an error numbers them as X does."""
        frames = [sample.table.frame for sample in self.samples]
        if len(frames) == 1:
            return frames[0]
        stacked = {name: _stacked([frame[name] for frame in frames]) for name in frames[0]}
        return pd.DataFrame(stacked, pd.RangeIndex(sum(map(len, frames))), copy=False)

    @cached_property
    def outcomes(self) -> pd.Series | None:
        known = [sample.outcomes for sample in self.samples if sample.outcomes is not None]
        return pd.Series(_stacked(known), name=known[0].name) if known else None

    @property
    def names(self) -> "pd.Categorical[str]":
        """Return the name of each row's sample."""
        codes = np.repeat(np.arange(len(self.samples)), [len(sample.table.frame) for sample in self.samples])
        return pd.Categorical.from_codes(codes, pd.Index([sample.name for sample in self.samples]))

    def as_input(self, columns: Sequence[str], frame: pd.DataFrame) -> Any:
        """Return what a model that reads these columns is called on, for a frame of its inputs.

        Rows of one sample are taken from the user's own table, with its types and its index. Any others, such as
        those that an explanation makes up, are put in a table of the same kind.
        """
        positions, start = frame.index.to_numpy(), 0
        for sample in self.samples:
            rows, size = positions - start, len(sample.table.frame)
            if ((rows >= 0) & (rows < size)).all() and self._are_unchanged(columns, frame):
                return sample.table.select(None if np.array_equal(rows, np.arange(size)) else rows, columns)
            start += size
        return self.test.table.like(frame, columns)

    def _are_unchanged(self, columns: Sequence[str], frame: pd.DataFrame) -> bool:
        """Return whether the frame holds the data's own values at the positions in its index."""
        own = self.features[list(columns)].take(frame.index.to_numpy())
        return frame.index.is_unique and frame.set_axis(own.columns, axis=1).equals(own)


def _stacked(parts: list[pd.Series]) -> pd.Series:
    """Return the values end to end. Categories stay categories, also where the samples have different levels."""
    if len(parts) > 1 and all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        with suppress(TypeError):  # their levels are of different types, or in different orders
            return pd.Series(union_categoricals(parts))
    return pd.concat(parts, ignore_index=True)


def read_samples(features: Any, outcomes: Any, train: Any, known_names: Sequence[Sequence[str]]) -> GivenSamples:
    """Return the arguments X, y and train as samples. Raises InputError if they do not belong together."""
    test = _read_sample("test", ("X", "y"), features, outcomes, known_names)
    if train is None:
        return GivenSamples([test])
    if not isinstance(train, tuple | list) or len(train) != 2 or any(part is None for part in train):
        raise input_error("train", f"found a {type(train).__name__}; allowed: the pair (X_train, y_train).")
    if outcomes is None:
        raise input_error("y", "it is required with train.")
    training = _read_sample("train", ("train[0]", "train[1]"), train[0], train[1], known_names)
    own, wanted = training.table.frame.columns, test.table.frame.columns
    if type(training.table) is not type(test.table):
        found, allowed = (type(sample.table.given).__name__ for sample in (training, test))
        raise input_error("train[0]", f"found a {found} unlike X, which is a {allowed}. Give both in one form.")
    if len(differing := own.symmetric_difference(wanted)):
        raise input_error("train[0]", f"it needs the same columns as X, but only one has {listing(differing)}.")
    return GivenSamples([test, training])


def _read_sample(
    name: str, keys: tuple[str, str], features: Any, outcomes: Any, known_names: Sequence[Sequence[str]]
) -> GivenSample:
    """Return one sample. `keys` names its two arguments."""
    features_key, key = keys
    if features is None and not is_array(outcomes):
        raise input_error("X", "it is required. Call validate(model, X, y), or validate(predictions, y=y).")
    table = no_columns(len(outcomes)) if features is None else read_table(features_key, features, known_names)
    if not len(table.frame):
        raise input_error(key if features is None else features_key, "it has no rows.")
    if outcomes is None:
        return GivenSample(name, table, None, (features_key, features))
    if isinstance(outcomes, str):
        if outcomes not in table.frame:
            raise input_error(key, not_among(outcomes, table.frame.columns, f"the columns of {features_key} are"))
        return GivenSample(name, table, table.frame[outcomes], (features_key, features))
    values = read_values(key, outcomes)
    if values.shape[1] != 1:
        raise input_error(key, f"found {values.shape[1]:,} columns; allowed: one, with each row's label or amount.")
    check_same_rows(key, outcomes, len(values), features_key, features, len(table.frame))
    return GivenSample(name, table, values.iloc[:, 0], (key, outcomes))


def check_same_rows(key: str, given: Any, rows: int, other_key: str, other: Any, other_rows: int) -> None:
    """Refuse two arguments whose rows cannot be paired by position."""
    if rows != other_rows:
        raise input_error(key, f"it has {counted(rows, 'row')}, and {other_key} has {other_rows:,}.")
    if not all(isinstance(each, pd.Series | pd.DataFrame) for each in (given, other)):
        return
    index = given.index
    if index.is_unique and not index.equals(other.index) and index.isin(other.index).all():
        raise input_error(
            key,
            f"its index has the labels of {other_key} in another order, and rows are paired by position. Reorder it "
            f"with .loc[{other_key}.index], or pass its .to_numpy() if the positions are right.",
        )
