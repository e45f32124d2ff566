"""What every kind of model provides."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import pandas as pd

from reportgen.data.options import Use
from reportgen.data.prepare import ScoreColumn
from reportgen.data.rows import Dataset, Rows
from reportgen.draft import Draft
from reportgen.models.scale import Scale
from reportgen.options import Distinct, Options, Probability
from reportgen.results import Measure
from reportgen.stats.estimates import Floats


class CannotFit(Exception):
    """Says why, in the user's terms. The pipeline adds the model's key."""


@dataclass(frozen=True)
class Setting:
    """What a fitted model may need to know in order to describe itself."""

    name: str
    title: str
    dataset: Dataset  # its frames hold the model's binned features too


class Predictor(Protocol):
    def predict(self, frame: pd.DataFrame) -> Floats:
        """Each row's risk on the model's `Scale`: higher is riskier."""

    def describe(self, draft: Draft, setting: Setting) -> None:
        """Writes the model's own section."""


class Model(Options):
    """A kind of model: its fields are its options in the spec."""

    takes_weights: ClassVar[bool] = True
    takes_counts: ClassVar[bool] = True
    measures: ClassVar[dict[str, Measure]] = {}  # the metrics that its section publishes

    title: str | None = None
    """Words to print in place of its name."""
    comment: str = ""
    """The author's remarks, printed in its section."""
    cutoff: float | None = None
    """Its decision threshold, in its own units."""

    def risk_scale(self) -> Scale:
        return Scale()

    def uses(self, key: str) -> list[Use]:
        """The columns that it names. `key` is its table in the spec."""
        return [score.use for score in self.score_columns(key)]

    def score_columns(self, key: str) -> list[ScoreColumn]:
        return []

    def fit(self, rows: Rows, features: list[str], seed: int) -> Predictor:
        """Raises CannotFit if these rows are beyond it."""
        raise NotImplementedError


class FittedModel(Model):
    """A model that learns from the training rows, and predicts probabilities."""

    cutoff: Probability | None = None
    """Its decision threshold: a case is flagged when its probability is above it."""
    features: Distinct[str] | None = None
    """Its columns and binnings. Without it: the default features. [] is the intercept-only benchmark."""
    ignore: Distinct[str] = []
    """Features to leave out."""

    def uses(self, key: str) -> list[Use]:
        named = {"features": self.features or [], "ignore": self.ignore}
        return [Use(f"{key}.{option}", name) for option, names in named.items() for name in names]
