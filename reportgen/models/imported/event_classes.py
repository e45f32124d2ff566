"""Matches a model's classes with the spec's event."""

from typing import Any

from reportgen.data.columns import Columns
from reportgen.data.labels import label_key
from reportgen.data.preparation.outcome import OutcomeLabels
from reportgen.errors import input_error, listing, not_among
from reportgen.options import Label


def event_indices(key: str, classes: list[Any], declared: Label | None, columns: Columns) -> list[int]:
    """Return the indices of the classes that mean the event. Raises InputError if they are in doubt."""
    keys = [label_key(label) for label in classes]
    if declared is not None:
        if label_key(declared) not in keys:
            raise input_error(f"{key}.event_class", not_among(declared, classes, "the model's classes are"))
        return [keys.index(label_key(declared))]
    outcome = OutcomeLabels.read(columns)
    labels, events = set(map(label_key, outcome.labels.cat.categories)), set(map(label_key, outcome.events))
    indices = [index for index, class_key in enumerate(keys) if class_key in events]
    # A class 1 beside a class 0 need not mean what an outcome 1 beside an outcome 2 does.
    if not 0 < len(indices) < len(keys) or not (labels <= set(keys) or set(keys) <= labels):
        raise input_error(
            f"{key}.event_class",
            f"the model's classes are {listing(classes)}, which are not the outcome's labels. "
            f"Say which class means {listing(outcome.events)}.",
        )
    return indices
