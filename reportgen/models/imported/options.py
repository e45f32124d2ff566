"""The options of an imported model, and its matching with the data."""

from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import ValidationInfo, model_validator

from reportgen.data.columns import Columns
from reportgen.data.labels import name_key
from reportgen.data.options import ColumnUse, uses_of
from reportgen.data.rows import Rows
from reportgen.errors import InputError, Problems, not_among, quote
from reportgen.models.base import Model, OwnData
from reportgen.models.imported.calling import Caller, caller_for
from reportgen.models.imported.choosing import SAME, SourceInputs, joined
from reportgen.models.imported.handover import Handover, as_categories, fits_in_floats
from reportgen.models.imported.levels import direct_encoders
from reportgen.models.imported.loading import Loaded, from_file, from_object
from reportgen.models.imported.matching import event_places
from reportgen.models.imported.predictor import ImportedPredictor
from reportgen.models.imported.reading import read_column
from reportgen.options import Label, NonEmptyList, Probability, SpecPath, ValidationContext

# Explanations try each value of a number that has this few. One with more, which the model encodes, is a category.
FEW_VALUES = 25
PROBED_ROWS = 1000


class Imported(Model):
    """An existing fitted model, from a file or from Python. Unlike a score, it can be explained."""

    cacheable: ClassVar[bool] = False  # the code behind it may change while its file does not

    cutoff: Probability | None = None
    """Its decision threshold: a case is flagged when its probability is above it."""
    path: SpecPath | None = None
    """An .onnx or .skops file. A .pkl, .pickle or .joblib file can run code, and needs --trust-model-code."""
    model: Any = None
    """From Python, in place of `path`: any object whose predict_proba takes a DataFrame."""
    features: NonEmptyList[str] | None = None
    """Its columns, in the order that it takes them. Needed only if the model did not keep their names."""
    event_class: Label | None = None
    """The model's class that means the event. Needed only if its classes are not the outcome's labels."""

    _loaded: Loaded
    _names: dict[str, str]  # a column -> the model's name for it
    _predictor: ImportedPredictor
    _private: frozenset[str] = frozenset()

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        if (self.path is None) == (self.model is None) or isinstance(self.model, str):
            raise ValueError("give either path, for a file, or model, for an object in Python.")
        trusted = (info.context or ValidationContext()).trust_model_code
        self._loaded = from_object(self.model) if self.path is None else from_file(self.path, trusted)
        names = self._loaded.names or self.features
        if names is None:
            raise ValueError("the model does not name its features. List them in features, in the order it takes them.")
        listed = self.features or names
        for column in listed:
            if name_key(column) not in map(name_key, names):
                raise ValueError(f"in features, {not_among(column, names, 'the model takes')}")
        by_key = {name_key(column): column for column in listed}
        self._names = {
            name if name in listed else by_key[name_key(name)]: name for name in names if name_key(name) in by_key
        }
        return self

    @property
    def own_features(self) -> list[str]:
        return list(self._names)

    @property
    def runs_in_workers(self) -> bool:
        return self.path is not None

    def uses(self, key: str) -> list[ColumnUse]:
        return uses_of(f"{key}.features", self.own_features)

    def slot(self, feature: str) -> str:
        return self._predictor.inputs[self.own_features.index(feature)].slot

    def hides(self, feature: str) -> bool:
        return feature in self._private

    def matched(self, key: str, data: OwnData) -> tuple[Self, dict[str, pd.Series]]:
        classes = self._loaded.classes or [0, 1]
        places = event_places(key, classes, self.event_class, data.columns)
        caller, frame, reread = self._read(key, classes, data)
        self._check_barred(caller, frame, data)
        encoders = direct_encoders(caller.model, frame)
        inputs, slots = [], {}
        for column, name in self._names.items():
            values, slot, distinct = frame[name], f"{column}\0{key}", None
            labels = None if column in data.private else _labels(data.columns, column)
            is_code = name in encoders and encoders[name].levels is not None and values.nunique() > FEW_VALUES
            if fits_in_floats(values) and labels is None and not is_code and column not in data.private:
                slots[slot] = pd.Series(values.to_numpy(float, na_value=np.nan), values.index)
            else:
                slots[slot], distinct = as_categories(values, labels)
            inputs.append(Handover(name, column, slot, values.dtype, distinct))
        unmerged = [column for column in self._names if data.columns.find(column) in data.columns.merged]
        matched = self.model_copy()
        matched._predictor = ImportedPredictor(self._loaded, caller, inputs, places, reread, unmerged)
        matched._private = data.private
        return matched, slots

    def _read(self, key: str, classes: list[Any], data: OwnData) -> tuple[Caller, pd.DataFrame, list[str]]:
        """Return what calls the model, its inputs for the samples' rows, and the columns that were read otherwise."""
        columns, caller, frames, reread = data.columns, None, [], set[str]()
        for column in self._names:
            columns.require(column)
        for position, sheet in enumerate(columns.sheets):
            start, end = columns.starts[position : position + 2]
            rows = data.rows[(start <= data.rows) & (data.rows < end)] - start
            readings = {name: read_column(columns, column, position) for column, name in self._names.items()}
            if caller is None:
                first = pd.DataFrame({name: each.values.take(rows[:PROBED_ROWS]) for name, each in readings.items()})
                caller = caller_for(key, self._loaded.model, classes, first)
            frame, changed = SourceInputs(caller, sheet.name, readings, rows, is_main=position == 0).choose()
            frames.append(frame.take(rows).set_axis(rows + start))
            reread.update(changed)
        assert caller is not None
        return caller, joined(caller, frames), [column for column, name in self._names.items() if name in reread]

    def _check_barred(self, caller: Caller, frame: pd.DataFrame, data: OwnData) -> None:
        """Refuse a column that no model may use, unless the model drops it: shuffling it changes no prediction."""
        if not data.barred:
            return
        problems, usual = Problems(), caller.probabilities(frame)
        order = np.random.default_rng(0).permutation(len(frame))
        for column, reason in data.barred.items():
            shuffled = frame.copy(deep=False)
            shuffled[self._names[column]] = frame[self._names[column]].take(order).set_axis(frame.index)
            if not np.allclose(caller.probabilities(shuffled), usual, rtol=0, atol=SAME):
                problems.add(caller.key, f"it uses {quote(column)}, {reason}.")
        problems.raise_any()

    def fit(self, rows: Rows, features: list[str], seed: int) -> ImportedPredictor:
        return self._predictor


def _labels(columns: Columns, name: str) -> pd.Series | None:
    """Return the column as the rest of the pack prints it, if that is as categories."""
    with suppress(InputError):
        if columns.kind(name) == "text":
            return columns.get(name)
    return None
