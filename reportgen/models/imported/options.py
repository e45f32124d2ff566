"""The imported kind at its three stages: as the spec gives it, with its model loaded, and matched with the data."""

from typing import Any, ClassVar, Self

import pandas as pd
from pydantic import model_validator

from reportgen.data.labels import name_key
from reportgen.data.options import ColumnUse, uses_of
from reportgen.data.rows import Rows
from reportgen.errors import input_error, not_among
from reportgen.models.base import Model, OwnData
from reportgen.models.imported.loading import Loaded, from_file, from_object
from reportgen.models.imported.matching import match_with_data
from reportgen.models.imported.predictor import ImportedPredictor
from reportgen.options import Label, NonEmptyList, Probability, SpecPath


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

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.model is None) or isinstance(self.model, str):
            raise ValueError("give either path, for a file, or model, for an object in Python.")
        return self

    @property
    def runs_in_workers(self) -> bool:
        """False for an object from Python, which may not survive pickling."""
        return self.path is not None

    def with_files_loaded(self, key: str, trust_model_code: bool) -> "LoadedImport":
        try:
            loaded = from_object(self.model) if self.path is None else from_file(self.path, trust_model_code)
        except ValueError as error:
            raise input_error(key, str(error)) from error
        return LoadedImport.model_construct(**dict(self), loaded=loaded, names=self._names_by_column(key, loaded))

    def _names_by_column(self, key: str, loaded: Loaded) -> dict[str, str]:
        """Return the model's own name for each column that it reads, in the order that it takes them."""
        names = loaded.names or self.features
        if names is None:
            raise input_error(
                key, "the model does not name its features. List them in features, in the order it takes them."
            )
        listed = self.features or names
        for column in listed:
            if name_key(column) not in map(name_key, names):
                raise input_error(key, f"in features, {not_among(column, names, 'the model takes')}")
        by_key = {name_key(column): column for column in listed}
        return {name if name in listed else by_key[name_key(name)]: name for name in names if name_key(name) in by_key}


class LoadedImport(Imported):
    """An imported model that is loaded, and so knows which columns it reads."""

    loaded: Loaded
    names: dict[str, str]  # the model's own name for each column

    @property
    def own_features(self) -> list[str]:
        return list(self.names)

    def uses(self, key: str) -> list[ColumnUse]:
        return uses_of(f"{key}.features", self.own_features)

    def matched(self, key: str, data: OwnData) -> tuple["MatchedImport", dict[str, pd.Series]]:
        predictor, slots = match_with_data(key, self.loaded, self.names, self.event_class, data)
        return MatchedImport.model_construct(**dict(self), predictor=predictor, private=data.private), slots


class MatchedImport(LoadedImport):
    """An imported model whose inputs are in every sample's frame, so that it can predict."""

    predictor: ImportedPredictor
    private: frozenset[str]  # the features whose values are never printed

    def slot(self, feature: str) -> str:
        return self.predictor.inputs[self.own_features.index(feature)].slot

    def hides(self, feature: str) -> bool:
        return feature in self.private

    def fit(self, rows: Rows, features: list[str], seed: int) -> ImportedPredictor:
        return self.predictor
