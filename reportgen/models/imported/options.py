"""The options of an imported model, and its predictions."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationInfo, model_validator

from reportgen.data.columns import Columns
from reportgen.data.labels import name_key, spelling
from reportgen.data.options import Use, uses_of
from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.errors import mistake, not_among
from reportgen.exhibits import Facts
from reportgen.formats import counted, series
from reportgen.models.base import Model, Setting
from reportgen.models.imported.loading import Loaded, from_file, from_object, in_brief
from reportgen.models.imported.matching import Handover, event_places
from reportgen.options import Label, Probability, Some, SpecPath, Surroundings
from reportgen.stats.estimates import Floats

BLOCK = 100_000  # rows that the model is given at once
SLACK = 1e-5  # single precision may overshoot 0 and 1


class Imported(Model):
    """An existing fitted model, from a file or from Python. Unlike a score, it can be explained."""

    cutoff: Probability | None = None
    """Its decision threshold: a case is flagged when its probability is above it."""
    path: SpecPath | None = None
    """An .onnx or .skops file. A .pkl, .pickle or .joblib file can run code, and needs --trust-model-code."""
    model: Any = None
    """From Python, in place of `path`: any object whose predict_proba takes a DataFrame."""
    features: Some[str] | None = None
    """Its columns, in the order that it takes them. Needed only if the model did not keep their names."""
    event_class: Label | None = None
    """The model's class that means the event. Needed only if its classes are not the outcome's labels."""

    _loaded: Loaded
    _names: dict[str, str]  # a column -> the model's name for it
    _predictor: "ImportedPredictor"

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        if (self.path is None) == (self.model is None) or isinstance(self.model, str):
            raise ValueError("give either path, for a file, or model, for an object in Python.")
        trusted = (info.context or Surroundings()).trust_model_code
        self._loaded = from_object(self.model) if self.path is None else from_file(self.path, trusted)
        names = self._loaded.names or self.features
        if names is None:
            raise ValueError("the model does not name its features. List them in features, in the order it takes them.")
        listed = {name_key(name): name for name in self.features or names}
        for column in listed.values():
            if name_key(column) not in map(name_key, names):
                raise ValueError(f"in features, {not_among(column, names, 'the model takes')}")
        self._names = {listed[name_key(name)]: name for name in names if name_key(name) in listed}
        return self

    @property
    def own_features(self) -> list[str]:
        return list(self._names)

    def uses(self, key: str) -> list[Use]:
        return uses_of(f"{key}.features", self.own_features)

    def matched(self, key: str, columns: Columns) -> Self:
        loaded, known, matched = self._loaded, self._loaded.levels, self.model_copy()
        classes = loaded.classes or [0, 1]
        places = event_places(key, classes, self.event_class, columns)
        inputs = [Handover.learn(name, column, columns, known) for column, name in self._names.items()]
        matched._predictor = ImportedPredictor(key, loaded, inputs, classes, places)
        return matched

    def fit(self, rows: Rows, features: list[str], seed: int) -> "ImportedPredictor":
        return self._predictor


@dataclass(frozen=True)
class ImportedPredictor:
    key: str
    loaded: Loaded
    inputs: list[Handover]
    classes: list[Any]
    places: list[int]  # of the event's classes

    def predict(self, frame: pd.DataFrame) -> Floats:
        starts = range(0, len(frame), BLOCK)
        return np.concatenate([self._risk(self._handed(frame.iloc[start : start + BLOCK])) for start in starts])

    @property
    def live(self) -> bool:
        return self.loaded.sha256 is None

    @property
    def estimator(self) -> Any:
        return self.loaded.steps[-1]

    def final_inputs(self, frame: pd.DataFrame) -> Any:
        """What the last step of a pipeline is given."""
        inputs: Any = self._handed(frame)
        for step in self.loaded.steps[:-1]:
            inputs = step.transform(inputs)
        return inputs.toarray() if hasattr(inputs, "toarray") else inputs

    def _handed(self, frame: pd.DataFrame) -> pd.DataFrame:
        handed = pd.DataFrame({each.name: each(frame) for each in self.inputs})
        for name, levels in self.loaded.categories.items():
            handed[name] = pd.Categorical.from_codes(pd.Index(levels).get_indexer(handed[name]), pd.Index(levels))
        # LightGBM takes labels only as categoricals, and matches their levels by name.
        if type(self.loaded.model).__module__.startswith("lightgbm"):
            return handed.astype({name: "category" for name in handed if handed[name].dtype == "str"})
        return handed

    def _risk(self, handed: pd.DataFrame) -> Floats:
        from joblib import parallel_config

        try:
            # A forest with n_jobs adds its trees in the order that they finish, which changes the last digits.
            with warnings.catch_warnings(), parallel_config("sequential"):
                warnings.filterwarnings("ignore", "X has feature names|Found unknown categories")
                found = np.asarray(self.loaded.model.predict_proba(handed), dtype=float)
        except Exception as error:  # the user's code may raise anything
            raise mistake(self.key, f"the model failed on these data: {in_brief(error)}") from error
        if len(self.classes) == 2 and found.shape in [(len(handed),), (len(handed), 1)]:
            found = np.column_stack([1 - found, found])
        if found.shape != (len(handed), len(self.classes)):
            raise mistake(self.key, f"it must give each row a probability for each of {len(self.classes)} classes.")
        if not (found >= -SLACK).all() or not np.allclose(found.sum(axis=1), 1, rtol=0, atol=100 * SLACK):
            raise mistake(self.key, "some of its outputs are not probabilities: from 0 to 1, and adding up to 1.")
        return np.asarray(found[:, self.places].sum(axis=1).clip(0, 1))

    def describe(self, draft: Draft, setting: Setting) -> None:
        loaded, labels = self.loaded, setting.dataset.labels
        event = series([f'"{spelling(self.classes[place])}"' for place in self.places])
        draft.lead = (
            f"An existing model on {counted(len(self.inputs), 'feature')}, imported from {loaded.source}. "
            f"The risk is its probability of the class {event}."
        )
        facts = {
            "Type": loaded.description,
            "Features": series([labels(each.column) for each in self.inputs], most=40),
            "SHA-256 of the file": loaded.sha256,
        }
        draft.table("source", f"Source of {setting.title}", [{"source": loaded.source, "sha256": loaded.sha256}])
        draft.show(Facts(items=[(name, value) for name, value in facts.items() if value]))
        known = loaded.levels
        for each in self.inputs:
            samples = setting.dataset.samples.values()
            if cases := sum(sample.rows.cases_where(each.unknown(sample.rows.frame, known)) for sample in samples):
                text = f"in {counted(cases, 'case')}, {labels(each.column)} has a level that its encoders do not know"
                draft.note(f"{setting.title}: {text}.", "warning")
