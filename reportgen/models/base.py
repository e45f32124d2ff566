"""What every kind of model provides."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, Literal, Protocol, Self

import pandas as pd
from pydantic import model_validator

from reportgen.data.columns import Columns
from reportgen.data.options import ColumnUse
from reportgen.data.prepare import ScoreColumn
from reportgen.data.rows import Dataset, Rows
from reportgen.draft import Draft
from reportgen.errors import Problems, not_among
from reportgen.models.common.fit_options import Balancing, Recalibrate, TuneBy
from reportgen.models.common.scale import Scale
from reportgen.models.common.top_features import Top
from reportgen.options import Distinct, NonEmptyList, Options, Probability, Thresholds, validate
from reportgen.options.report import Prose
from reportgen.results import Measure, OutcomeType
from reportgen.stats.estimates import Floats, Ints

MOST_TRIALS = 200


class CannotFit(Exception):
    """Says why, in the user's terms. The pipeline adds the model's key."""


@dataclass(frozen=True)
class FitContext:
    """What a fitted model may need to know in order to describe itself."""

    name: str
    title: str
    dataset: Dataset  # its frames hold the model's binned features too
    rows: Rows  # that it learned from, which balancing makes differ from the training sample's
    basis: str  # of those rows, for captions
    adjust: Callable[[Floats], Floats]  # from its own output to the pack's: corrected and recalibrated


@dataclass(frozen=True)
class OwnData:
    """The data as they were read, for an existing model that takes its own features from them."""

    columns: Columns
    rows: Ints  # those that are in some sample
    private: frozenset[str]  # its features that hold ids, names or dates
    barred: dict[str, str]  # its features that no model may use, each with the reason


class Predictor(Protocol):
    def predict(self, frame: pd.DataFrame) -> Floats:
        """Each row's risk on the model's `Scale`: higher is riskier."""

    def describe(self, draft: Draft, setting: FitContext) -> None:
        """Writes the model's own section."""


class Model(Options):
    """A kind of model: its fields are its options in the spec."""

    cache_ignores = ("title", "comment", "documented", "limits")
    outcome_types: ClassVar[tuple[OutcomeType, ...]] = ("binary",)
    takes_weights: ClassVar[bool] = True
    takes_counts: ClassVar[bool] = True
    takes_censored: ClassVar[bool] = False  # it learns from follow-up times, and not through censoring weights
    cacheable: ClassVar[bool] = True  # its options and its package's source determine all that it does
    has_likelihood: ClassVar[bool] = False  # its predictor is a `HasLikelihood`, so nested models can be tested
    trained_here: ClassVar[bool] = False  # it is fitted to the training rows, and is not an existing model
    measures: ClassVar[dict[str, Measure]] = {}  # the metrics that its section publishes

    title: str | None = None
    """Words to print in place of its name."""
    comment: Prose = ""
    """The author's remarks, printed in its section."""
    cutoff: float | None = None
    """Its decision threshold, in its own units."""
    documented: dict[str, float] = {}
    """Figures from its development, such as { auc = 0.74 }, to test the current ones against."""
    limits: dict[Literal["gini_fall", "p_value"], Thresholds] = {}
    """For the advice on a documented AUC or Gini: { gini_fall = { amber = 0.1, red = 0.2 } }."""
    recalibrate: Recalibrate | None = None
    """Refits its probabilities to the training rows' outcomes, out of fold if the model is fitted there too."""

    @property
    def learns(self) -> bool:
        """Whether it needs training rows, and is in-sample on them."""
        return self.recalibrate is not None

    @property
    def runs_in_workers(self) -> bool:
        """Whether its predictor can be sent to other processes."""
        return True

    @property
    def shrunk_by(self) -> str:
        """The option, if any, that keeps its probabilities close to the average on purpose, and the way out."""
        return ""

    def risk_scale(self) -> Scale:
        return Scale()

    def uses(self, key: str) -> list[ColumnUse]:
        """The columns that it names. `key` is its table in the spec."""
        return [score.use for score in self.score_columns(key)]

    def score_columns(self, key: str) -> list[ScoreColumn]:
        return []

    @property
    def own_features(self) -> list[str]:
        """The columns that an existing model reads."""
        return []

    def matched(self, key: str, data: OwnData) -> tuple[Self, dict[str, pd.Series]]:
        """Return the model, ready for these data, and the slots that it adds to every frame.

        Each slot holds floats or categories, indexed by `data.rows`. Raises InputError if the data do not suit it.
        """
        return self, {}

    def slot(self, feature: str) -> str:
        """Return the name under which a frame holds this feature for the model."""
        return feature

    def hides(self, feature: str) -> bool:
        """Return whether the feature's values must never be printed."""
        return False

    @classmethod
    def describe_together(cls, draft: Draft, predictors: dict[str, Predictor], titles: dict[str, str]) -> None:
        """Adds what compares all the models of this kind to the opening of the models' section."""

    def check_features(self, key: str, rows: Rows, features: list[str], problems: Problems) -> None:
        """Finds the options that disagree with the training rows, whose frame lacks the binned features."""

    def fit(self, rows: Rows, features: list[str], seed: int) -> Predictor:
        """Raises CannotFit if these rows are beyond it."""
        raise NotImplementedError


class FittedModel(Model):
    """A model that learns from the training rows, and predicts probabilities."""

    trained_here = True

    cutoff: Probability | None = None
    """Its decision threshold: a case is flagged when its probability is above it."""
    features: Distinct[str] | Top | None = None
    """Its columns and binnings. Without it: the default features. [] is the intercept-only benchmark.
    { top = 5, by = "auc" } picks them by a ranking of the training rows."""
    ignore: Distinct[str] = []
    """Features to leave out."""
    balance: Balancing | None = None
    """Resamples the training rows: { method = "undersample", event_share = 0.33 }, or "oversample". A method alone
    means equal shares."""
    correct_probabilities: bool = True
    """Whether to correct probabilities that balancing, a prior, class weights or a forest's averaging distort."""
    tune: dict[str, NonEmptyList[Any]] = {}
    """Options with values to try, as in { max_depth = [3, 5] }. Cross-validation chooses among all combinations."""
    tune_by: TuneBy = "log_loss"
    """The measure that tuning goes by."""

    @model_validator(mode="after")
    def _tunable(self) -> Self:
        allowed = [key for key in type(self).model_fields if key not in FittedModel.model_fields or key == "balance"]
        for key in self.tune:
            if key not in allowed:
                raise ValueError(f"in tune, {not_among(key, allowed)}")
        if (trials := math.prod(map(len, self.tune.values()))) > MOST_TRIALS:
            raise ValueError(f"tune lists {trials:,} combinations; allowed: {MOST_TRIALS}.")
        self.candidates()
        return self

    @property
    def learns(self) -> bool:
        return True

    @property
    def cross_validated(self) -> bool:
        return bool(self.tune or self.recalibrate)

    def keeps_cases(self, rows: Rows) -> bool:
        """Return whether a fit to these rows would hold any of them, as support vectors do. It is then not cached."""
        return False

    def grid(self) -> list[dict[str, Any]]:
        return [dict(zip(self.tune, values, strict=True)) for values in product(*self.tune.values())]

    def candidates(self) -> list[Self]:
        """This model with each setting of its grid."""
        if not self.tune:
            return [self]
        given, problems = {key: getattr(self, key) for key in self.model_fields_set - {"tune"}}, Problems()
        found = [validate(type(self), given | setting, ["tune"], problems) for setting in self.grid()]
        if problems:
            raise ValueError(f"in {problems[0].key}: {problems[0].marked}")
        return [each for each in found if each]

    def uses(self, key: str) -> list[ColumnUse]:
        features = self.features.among if isinstance(self.features, Top) else self.features
        named = {"features": features or [], "ignore": self.ignore}
        return [ColumnUse(f"{key}.{option}", name) for option, names in named.items() for name in names]
