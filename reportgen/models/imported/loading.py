"""Models from files and from Python, behind one face. Mistakes are ValueErrors, for the spec's validation to place."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.errors import InputError, ReportgenError, listing, needing_extra, quote
from reportgen.files import read_bytes
from reportgen.models.imported.onnx_model import OnnxModel

FLAG = "--trust-model-code (from Python, trust_model_code=True)"
PICKLES = (".pkl", ".pickle", ".joblib")
# Parts of ordinary scikit-learn models that skops does not list as safe. They hold numbers, and run nothing on loading.
PLAIN_TYPES = {
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
}


@dataclass(frozen=True)
class Loaded:
    model: Any  # it has predict_proba
    source: str = "an object in Python"
    sha256: str | None = None

    @property
    def names(self) -> list[str] | None:
        """Of its features, if it kept them."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]

    @property
    def classes(self) -> list[Any] | None:
        classes = getattr(self.model, "classes_", None)
        return None if classes is None else np.asarray(classes).tolist()

    @property
    def levels(self) -> set[str]:
        """Every text level that its encoders know."""
        lists = [levels for part, _ in _parts(self.model) for levels in getattr(part, "categories_", [])]
        return {level for levels in [*lists, *self.categories.values()] for level in levels if isinstance(level, str)}

    @cached_property
    def categories(self) -> dict[str, list[Any]]:
        """The levels of the features that XGBoost splits as categories. It keeps them from version 3.1."""
        booster: Any = self.model.get_booster() if hasattr(self.model, "get_booster") else None
        if not hasattr(booster, "get_categories") or "c" not in (booster.feature_types or []):
            return {}
        found = booster.get_categories(export_to_arrow=True).to_arrow()
        return {name: levels.to_pylist() for name, levels in found if levels is not None}

    @property
    def steps(self) -> list[Any]:
        if type(self.model).__name__ != "Pipeline":
            return [self.model]
        return [step for _, step in self.model.steps if step not in (None, "passthrough")]

    @property
    def description(self) -> str:
        names = ", then ".join(type(step).__name__ for step in self.steps)
        return "ONNX graph" if isinstance(self.model, OnnxModel) else names


def from_object(model: Any) -> Loaded:
    if not callable(getattr(model, "predict_proba", None)):
        raise ValueError(f"found a {type(model).__name__}, which has no predict_proba method.")
    return Loaded(model)


def from_file(path: Path, trusted: bool) -> Loaded:
    suffix = path.suffix.lower()
    if suffix not in (allowed := (".onnx", ".skops", *PICKLES)):
        raise ValueError(f"found path = {quote(path.name)}; allowed: a file that ends in {listing(allowed)}.")
    if suffix in PICKLES and not trusted:
        raise ValueError(
            f"{path.name} is a pickle, and opening one runs any code in it. If you trust its author, add {FLAG}. "
            "ONNX and skops files need no such trust."
        )
    try:
        content = read_bytes(path, "path")
        model = OnnxModel(content) if suffix == ".onnx" else _from_python_file(content, suffix, trusted)
    except InputError as error:
        raise ValueError(error.problems[0].message) from error
    except ReportgenError:
        raise
    except Exception as error:  # each library has its own, and a pickle may raise anything
        raise ValueError(f"cannot load {path.name}: {in_brief(error)}") from error
    return replace(from_object(model), source=path.name, sha256=hashlib.sha256(content).hexdigest())


def in_brief(error: Exception) -> str:
    return (" ".join(str(error).split())[:400].rstrip(".") or type(error).__name__) + "."


def _from_python_file(content: bytes, suffix: str, trusted: bool) -> Any:
    if suffix in PICKLES:
        import joblib

        return joblib.load(BytesIO(content))
    with needing_extra("skops", "A skops file"):
        import skops.io
    types = skops.io.get_untrusted_types(data=content)
    if (unknown := sorted(set(types) - PLAIN_TYPES)) and not trusted:
        raise ValueError(f"it holds code beyond scikit-learn's models: {listing(unknown)}. If you trust it, add {FLAG}")
    model = skops.io.loads(content, trusted=types)
    for part, width in _parts(model):
        if not _sound(part, width):
            raise ValueError("one of its trees points outside itself, so the file is damaged")
    return model


def _sound(part: Any, width: int) -> bool:
    """scikit-learn follows a tree's links unchecked, which is why skops distrusts them."""
    if type(part).__name__ == "Tree":
        nodes = part.__getstate__()["nodes"]
        inner, keys = nodes["left_child"] != -1, ("left_child", "right_child", "feature")
    elif type(part).__name__ == "TreePredictor":
        nodes = part.nodes
        inner, keys = nodes["is_leaf"] == 0, ("left", "right", "feature_idx")
        if (nodes["bitset_idx"][inner & (nodes["is_categorical"] != 0)] >= len(part.raw_left_cat_bitsets)).any():
            return False
    else:
        return True
    *children, feature = (nodes[key][inner] for key in keys)
    forwards = all(((np.flatnonzero(inner) < child) & (child < len(nodes))).all() for child in children)
    return len(nodes) > 0 and forwards and bool(((feature >= 0) & (feature < width)).all())


def _parts(model: Any) -> Iterator[tuple[Any, int]]:
    """The model and scikit-learn's objects within it, each with the number of features of the nearest estimator."""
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
        elif part is model or type(part).__module__.startswith("sklearn."):
            attributes = getattr(part, "__dict__", {})
            inside, width = attributes.values(), attributes.get("n_features_in_", width)
            yield part, width
        waiting += [(each, width) for each in inside]
