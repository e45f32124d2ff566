"""Matches a model's classes with the spec's event, and its features with the data's columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.labels import label_key
from reportgen.data.outcome import Outcome
from reportgen.errors import listing, mistake, not_among
from reportgen.options import Label


def event_places(key: str, classes: list[Any], declared: Label | None, columns: Columns) -> list[int]:
    """Which of the model's probabilities are the event's."""
    keys = [label_key(each) for each in classes]
    if declared is not None:
        if label_key(declared) not in keys:
            raise mistake(f"{key}.event_class", not_among(declared, classes, "the model's classes are"))
        return [keys.index(label_key(declared))]
    outcome = Outcome.read(columns)
    labels, events = set(map(label_key, outcome.labels.cat.categories)), set(map(label_key, outcome.events))
    places = [place for place, each in enumerate(keys) if each in events]
    # A class 1 beside a class 0 need not mean what an outcome 1 beside an outcome 2 does.
    if not 0 < len(places) < len(keys) or not (labels <= set(keys) or set(keys) <= labels):
        raise mistake(
            f"{key}.event_class",
            f"the model's classes are {listing(classes)}, which are not the outcome's labels. "
            f"Say which class means {listing(outcome.events)}.",
        )
    return places


@dataclass(frozen=True)
class Handover:
    """One feature, as the model expects it. The pack tidies labels, and a model knows only those it was fitted on."""

    name: str  # the model's own
    column: str
    values: pd.Index | None = None  # as the pack has them, if they are labels
    spellings: Any = None  # an array of the same, as the model has them

    @classmethod
    def learn(cls, name: str, column: str, columns: Columns, known: set[str]) -> "Handover":
        ours, found = columns.get(column), columns.as_found(column)
        labelled = isinstance(ours.dtype, pd.CategoricalDtype)
        if not labelled and (found.dtype.kind in "iufbM" or not found.dropna().isin(known).all()):
            return cls(name, column)
        pairs = pd.DataFrame({"ours": ours.astype(object), "found": found.astype(object)}).value_counts()
        commonest = dict(reversed(pairs.index.tolist()))
        values = ours.cat.categories if labelled else pd.Index(ours.dropna().unique())
        by_key = {label_key(level): level for level in sorted(known)}
        spellings = [commonest.get(value, value) for value in values]
        spellings = [
            by_key.get(label_key(each), each) if isinstance(each, str) and each not in known else each
            for each in spellings
        ]
        # Boosting libraries read a categorical's codes, so the user's own type goes back to them.
        own_type = isinstance(found.dtype, pd.CategoricalDtype) and set(spellings) <= set(found.cat.categories)
        return cls(name, column, values, pd.Series(spellings, dtype=found.dtype if own_type else None).array)

    def __call__(self, frame: pd.DataFrame) -> Any:
        if self.values is None:
            return frame[self.column].to_numpy()
        return self.spellings.take(self.values.get_indexer(pd.Index(frame[self.column])), allow_fill=True)

    def unknown(self, frame: pd.DataFrame, known: set[str]) -> np.ndarray:
        """The rows whose label the model has never met, if it says which it has."""
        labels = {each for each in (() if self.values is None else self.spellings) if isinstance(each, str)}
        return pd.Series(self(frame)).isin(labels - known if known else ()).to_numpy()
