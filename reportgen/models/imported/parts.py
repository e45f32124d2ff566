"""Walks through the objects that a model is made of."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def parts(model: Any) -> Iterator[tuple[Any, int]]:
    """Yield the model and the objects within it, each with the number of features of the nearest estimator.

    Only the model itself and scikit-learn's objects are opened.
    """
    waiting, seen = [(model, 0)], set()
    while waiting:
        part, width = waiting.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        inside: Any = ()
        if isinstance(part, dict):
            inside = part.values()
        elif isinstance(part, list | tuple):
            inside = part
        elif isinstance(part, np.ndarray):
            inside = part.flat if part.dtype == object else ()
        elif not isinstance(part, type):
            if part is model or type(part).__module__.startswith("sklearn."):
                attributes = getattr(part, "__dict__", {})
                inside, width = attributes.values(), attributes.get("n_features_in_", width)
            yield part, width
        waiting += [(each, width) for each in inside]
