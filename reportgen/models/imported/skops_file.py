"""Opens a skops file, which needs no trust as long as it holds only parts of scikit-learn's models."""

import functools
from importlib import import_module
from typing import Any

import numpy as np

from reportgen.errors import listing, needing_extra
from reportgen.models.imported.parts import parts

FLAG = "--trust-model-code (from Python, trust_model_code=True)"
# skops trusts estimators, but not the helpers that they hold. Those of these packages only compute.
CLASS_PACKAGES = (
    "calibration",
    "compose",
    "ensemble",
    "feature_selection",
    "gaussian_process",
    "metrics",
    "model_selection",
    "neighbors",
    "neural_network",
    "tree",
)
FUNCTION_PACKAGES = ("feature_selection", "metrics")


def load_skops(content: bytes, trusted: bool) -> Any:
    """Return the model. Raises ValueError if the file holds other code and is not trusted, or is damaged."""
    with needing_extra("skops", "A skops file"):
        import skops.io
    types = skops.io.get_untrusted_types(data=content)
    if not trusted and (unknown := [name for name in sorted(set(types) - _helpers()) if not _is_model_part(name)]):
        raise ValueError(f"it holds code beyond scikit-learn's models: {listing(unknown)}. If you trust it, add {FLAG}")
    model = skops.io.loads(content, trusted=types)
    if not all(_is_intact(part, width) for part, width in parts(model)):
        raise ValueError("one of its trees points outside itself, so the file is damaged")
    return model


@functools.cache
def _helpers() -> set[str]:
    """Return the names that skops gives to the harmless objects from other packages that models hold."""
    import skops.io
    from scipy.interpolate import BSpline
    from sklearn.utils import Bunch, check_array
    from sklearn.utils.metadata_routing import MetadataRequest

    examples = [
        BSpline([0, 1], [1], 0),
        Bunch(),
        MetadataRequest(owner=""),
        functools.partial(check_array),
        [np.dtype(float), np.number, np.integer, np.floating, np.bool_, np.object_, object],
    ]
    return {"numpy.dtype", *skops.io.get_untrusted_types(data=skops.io.dumps(examples))}


def _is_model_part(name: str) -> bool:
    """Return whether this dotted name is a class or function that one of the harmless packages itself defines."""
    module, _, attribute = name.rpartition(".")
    path = module.split(".")
    if len(path) < 2 or path[0] != "sklearn" or path[1] not in CLASS_PACKAGES or "tests" in path:
        return False
    try:
        member = getattr(import_module(module), attribute)
    except (ImportError, AttributeError):
        return False
    # A module also holds whatever it imported from elsewhere.
    defined_there = getattr(member, "__module__", None) == module
    return defined_there and (isinstance(member, type) or path[1] in FUNCTION_PACKAGES)


def _is_intact(part: Any, width: int) -> bool:
    """Return whether a tree's links stay within it. scikit-learn follows them unchecked."""
    if hasattr(part, "children_left"):
        inner = part.children_left != -1
        links = (part.children_left, part.children_right, part.feature)
    elif hasattr(part, "raw_left_cat_bitsets"):
        nodes = part.nodes
        inner = nodes["is_leaf"] == 0
        links = (nodes["left"], nodes["right"], nodes["feature_idx"])
        if (nodes["bitset_idx"][inner & (nodes["is_categorical"] != 0)] >= len(part.raw_left_cat_bitsets)).any():
            return False
    else:
        return True
    *children, feature = (each[inner] for each in links)
    forwards = all(((np.flatnonzero(inner) < child) & (child < len(inner))).all() for child in children)
    return len(inner) > 0 and forwards and bool(((feature >= 0) & (feature < width)).all())
