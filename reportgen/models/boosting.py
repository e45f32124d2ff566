"""Fits gradient-boosted trees with scikit-learn, with early stopping and monotone constraints."""

from functools import cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.data.labels import name_key
from reportgen.data.options import ColumnUse, uses_of
from reportgen.data.rows import Rows
from reportgen.errors import not_among, quote
from reportgen.features.encoding import Categorical
from reportgen.features.matrices import Matrix, Ranked
from reportgen.models.base import CannotFit, FitContext
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.holdout import set_aside
from reportgen.models.common.sklearn_adapter import RANKED_INPUTS, Depth, LeafSize, SklearnModel
from reportgen.stats.estimates import Floats
from reportgen.wording import counted, join_words, plain

Direction = Literal["increasing", "decreasing", 1, -1]
SIGNS = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1}
LEAST_FOR_EARLY_STOPPING = 10  # early stopping needs this many cases of each outcome
HELD_OUT_SHARE, MOST_HELD_OUT = 0.15, 50_000  # limits on the size of the early-stopping validation set
LARGE_SAMPLE = 200_000


class Boosting(SklearnModel, CalibratedModel):
    """Gradient-boosted trees on histograms of the features."""

    family = "Gradient boosting"
    tree_scale = "logit"
    resists_outliers = True
    method = (
        "Gradient boosting",
        "scikit-learn's histogram gradient boosting. Small trees are added one at a time, each fitted to the gradient "
        "of the log-loss. With early stopping, a random 15% of the training {cases}, or 50,000 if that is fewer, is "
        "set aside with groups kept whole, and trees are added until its loss has not fallen for 20 of them. A "
        "monotone constraint holds whatever the other features are." + RANKED_INPUTS,
    )

    trees: int = Field(default=500, ge=1, le=10_000)
    """The most trees."""
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    """The share of each tree's correction that is applied. The default is 0.05, and 0.2 for over 200,000 cases."""
    max_depth: Depth = 4
    """The most splits from a tree's root to a leaf."""
    max_leaves: int = Field(default=31, ge=2, le=4096)
    """The most leaves of a tree."""
    min_leaf: LeafSize = 20
    """The fewest cases in a leaf."""
    l2: float = Field(default=10, ge=0, le=1e9)
    """The penalty on the leaves' squared values, which shrinks those of small leaves most."""
    early_stopping: bool = True
    """Whether to stop adding trees once the loss on a share of the training rows no longer falls."""
    monotone: dict[str, Direction] = {}
    """Numeric features that may move the risk one way only, as in { dti = "increasing", income = "decreasing" }."""

    @model_validator(mode="after")
    def _constrains_its_features(self) -> Self:
        for name in self.monotone:
            if isinstance(self.features, list) and name_key(name) not in map(name_key, self.features):
                raise ValueError(f"in monotone, {not_among(name, self.features, 'its features are')}")
        return self

    @property
    def needs_calibration(self) -> bool:
        return self.oversampled

    def uses(self, key: str) -> list[ColumnUse]:
        return super().uses(key) + uses_of(f"{key}.monotone", list(self.monotone))

    def matrix(self, rows: Rows, features: list[str]) -> Matrix:
        return Ranked.learn(features, rows)

    def _signs(self, features: list[str]) -> dict[str, int]:
        """Return 1 or -1 for each of these features that has a monotone constraint."""
        wanted = {name_key(name): SIGNS[direction] for name, direction in self.monotone.items()}
        return {name: wanted[name_key(name)] for name in features if name_key(name) in wanted}

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        features = matrix.encoding.features
        signs = self._signs([feature.name for feature in features])
        for feature in features:
            if feature.name in signs and isinstance(feature, Categorical):
                raise CannotFit(f"in monotone, found {quote(feature.name)}, whose values are categories, not numbers.")
        rarer = min(rows.events, rows.cases - rows.events)
        return HistGradientBoostingClassifier(
            learning_rate=self.learning_rate or (0.2 if rows.cases > LARGE_SAMPLE else 0.05),
            max_iter=self.trees,
            max_leaf_nodes=self.max_leaves,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            l2_regularization=self.l2,
            monotonic_cst=[signs.get(feature.name, 0) for feature in features],
            early_stopping=self.early_stopping and rarer >= LEAST_FOR_EARLY_STOPPING,
            n_iter_no_change=20,
            random_state=seed,
        )

    def train(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        """Fit with a validation set of our own, since scikit-learn's would split groups."""
        numbered = rows.with_frame(pd.DataFrame({"position": np.arange(len(inputs))}))
        share = min(HELD_OUT_SHARE, MOST_HELD_OUT / rows.cases) if estimator.early_stopping else 0
        training, *held_out = (
            (inputs[part.frame.position], part.outcome, part.weight if rows.weighted else None)
            for part in set_aside(numbered, share, estimator.random_state)
        )
        validation = dict(zip(("X_val", "y_val", "sample_weight_val"), held_out[0], strict=True)) if held_out else {}
        with _threads().limit(limits=1):
            return estimator.set_params(early_stopping=bool(held_out)).fit(*training, **validation)

    def probabilities(self, estimator: Any, inputs: Floats) -> Floats:
        with _threads().limit(limits=1):
            return super().probabilities(estimator, inputs)

    def facts(self, estimator: Any, context: FitContext) -> dict[str, str]:
        stopped = ", chosen by early stopping" if estimator.n_iter_ < self.trees else ""
        facts = {
            "Trees": f"{estimator.n_iter_:,}{stopped}",
            "Each tree": f"at most {self.max_depth} deep, with {counted(self.min_leaf, 'case')} or more in a leaf",
            "Learning rate": plain(estimator.learning_rate),
        }
        for sign, heading in {1: "Risk may only rise with", -1: "Risk may only fall with"}.items():
            if names := [context.dataset.labels(name) for name, way in self.monotone.items() if SIGNS[way] == sign]:
                facts[heading] = join_words(names, most=30)
        return facts


@cache
def _threads() -> Any:
    """Return a controller to limit OpenMP's threads, which would ignore --jobs and compete with other workers."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
