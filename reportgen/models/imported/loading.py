"""Loads a user's model from a file, or takes it from Python. A mistake raises ValueError."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, ReportgenError, quote
from reportgen.models.imported.boosters import NATIVE_SUFFIXES, Booster, booster_of, load_booster
from reportgen.models.imported.not_models import AS_A_SCORE, refuse_unless_model
from reportgen.models.imported.onnx_model import OnnxModel
from reportgen.models.imported.skops_file import FLAG, load_skops
from reportgen.runtime.files import read_bytes
from reportgen.wording.nouns import with_article
from reportgen.workers.once import cached_property

PICKLES = (".pkl", ".pickle", ".joblib")
# Turns a frame of the model's inputs, indexed by their rows in the data, into the object that the model is called on.
AsInput = Callable[[pd.DataFrame], Any]


@dataclass(frozen=True)
class WithInput:
    """A model from `validate`, which is called on the user's own kind of table, such as a Polars frame."""

    model: Any
    as_input: AsInput


@dataclass(frozen=True)
class Loaded:
    """A user's model, with where it came from."""

    model: Any  # any object with a predict_proba, decision_function or predict method
    source: str = "an object in Python"
    sha256: str | None = None
    as_input: AsInput | None = None

    @property
    def names(self) -> list[str] | None:
        """The names of its features, if it kept them."""
        is_booster = self.booster is not None and self.model is self.steps[-1]
        names = self.booster.names if self.booster and is_booster else getattr(self.model, "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]

    @property
    def classes(self) -> list[Any] | None:
        classes = getattr(self.model, "classes_", None)
        return None if classes is None else np.asarray(classes).tolist()

    @property
    def is_graph(self) -> bool:
        return isinstance(self.model, OnnxModel)

    @cached_property
    def booster(self) -> Booster | None:
        """The XGBoost, LightGBM or CatBoost model that makes its predictions, if one does."""
        return booster_of(self.steps[-1])

    @property
    def gives_probabilities(self) -> bool:
        if isinstance(self.model, Booster):
            return self.model.gives_probabilities
        return callable(getattr(self.model, "predict_proba", None))

    @property
    def gives_only_scores(self) -> bool:
        """True for a classifier that has a decision_function and no probabilities, such as a LinearSVC."""
        return not self.gives_probabilities and callable(getattr(self.model, "decision_function", None))

    @property
    def is_classifier(self) -> bool:
        """True if it has classes, or their probabilities or scores. A graph or booster may also be asked for them."""
        either = self.is_graph or isinstance(self.model, Booster)
        return bool(self.classes) or self.gives_only_scores or (self.gives_probabilities and not either)

    @property
    def steps(self) -> list[Any]:
        """The steps of a pipeline, or else the model alone. A search stands for its best model."""
        return _steps(self.model)

    @property
    def description(self) -> str:
        names = ", then ".join(type(step).__name__ for step in self.steps)
        return "ONNX graph" if self.is_graph else names

    @property
    def found(self) -> str:
        """The words by which an error message names it."""
        if isinstance(self.model, Booster):
            return f"a booster of {self.model.library} with the objective {quote(self.model.objective_name)}"
        return "an ONNX graph" if self.is_graph else with_article(type(self.steps[-1]).__name__)


def _steps(model: Any) -> list[Any]:
    if type(model).__name__.endswith("SearchCV") and hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if type(model).__name__ != "Pipeline":
        return [model]
    *earlier, last = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [*earlier, *_steps(last)]


def from_object(model: Any) -> Loaded:
    """Wrap a model from Python. Raises ValueError if it cannot predict."""
    if isinstance(model, WithInput):
        return replace(from_object(model.model), as_input=model.as_input)
    refuse_unless_model(model)
    loaded = Loaded(model)
    # A library's own booster has one predict method for every objective, which does not always give probabilities.
    is_bare = type(model).__name__ in ("Booster", "CatBoost") or isinstance(model, Booster)
    return with_booster(loaded, loaded.booster) if is_bare and loaded.booster else loaded


def with_booster(loaded: Loaded, booster: Booster) -> Loaded:
    """Return the model as this booster, called directly. Raises ValueError if its output would have no meaning."""
    loaded = replace(loaded, model=booster)
    if booster.objective is None:
        raise ValueError(
            f"found {loaded.found}, which is not known to give amounts, or probabilities that add up to 1. {AS_A_SCORE}"
        )
    return loaded


def from_file(path: Path, trusted: bool) -> Loaded:
    """Load the model in a file. Unless it is `trusted`, a file that could run code is refused."""
    suffix = path.suffix.lower()
    if suffix not in (allowed := (".onnx", ".skops", *PICKLES, *NATIVE_SUFFIXES)):
        raise ValueError(f"found path = {quote(path.name)}; allowed: a file that ends in {', '.join(allowed)}.")
    if suffix in PICKLES and not trusted:
        raise ValueError(
            f"{path.name} is a pickle, and opening one runs any code in it. If you trust its author, add {FLAG}. "
            "ONNX and skops files, and the boosters' own, need no such trust."
        )
    try:
        content = read_bytes(path, "path")
        model = _opened(content, path, trusted)
    except InputError as error:
        raise ValueError(error.problems[0].marked) from error
    except ReportgenError:
        raise
    except Exception as error:  # each library has its own exceptions, and a pickle may raise anything
        raise ValueError(f"cannot load {path.name}: {in_brief(error)}") from error
    return replace(from_object(model), source=path.name, sha256=hashlib.sha256(content).hexdigest())


def in_brief(error: Exception) -> str:
    """Return another library's error as one short sentence."""
    # XGBoost adds the time, and its place in the C++ code.
    message = re.sub(r"^\[[\d:]+\] \S+:\d+: ", "", str(error).partition("Stack trace:")[0])
    return (" ".join(message.split())[:400].rstrip(".") or type(error).__name__) + "."


def _opened(content: bytes, path: Path, trusted: bool) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".onnx":
        return OnnxModel(content)
    if suffix in NATIVE_SUFFIXES:
        return load_booster(content, path)
    if suffix in PICKLES:
        import joblib

        return joblib.load(BytesIO(content))
    return load_skops(content, trusted)
