"""Random forests and gradient boosting."""

import math
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.data.cases import subsample
from reportgen.data.labels import name_key
from reportgen.data.options import ColumnUse, uses_of
from reportgen.data.rows import Rows
from reportgen.errors import not_among, quote
from reportgen.features.encoding import Categorical
from reportgen.features.matrices import Matrix, Ranked
from reportgen.models.base import CannotFit, FitContext, Predictor
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.holdout import set_aside
from reportgen.models.common.sklearn_adapter import Challenger, FittedChallenger
from reportgen.stats.estimates import Floats
from reportgen.wording import counted, join_words, number, plain

Direction = Literal["increasing", "decreasing", 1, -1]
Depth = Annotated[int, Field(ge=1, le=100)]
LeafSize = Annotated[int, Field(ge=1, le=10_000_000)]
SIGNS = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1}
MOST_DRAWN = 20_000  # cases for each tree of a forest
LEAST_TO_WATCH = 10  # cases of each outcome that early stopping needs
WATCHED, MOST_WATCHED = 0.15, 50_000  # a share of the cases, and a number of them
LARGE_SAMPLE = 200_000
MOST_OUT_OF_BAG = 50_000  # cases that calibrate a forest
LEAST_VOTES = 5  # trees that left a case out
EVENTS_PER_LEVEL = 10
INPUTS = (
    " A category's levels are ordered by their training event rate, shrunk towards the overall rate, and split as a "
    "number is. Each split learns where to send missing numbers; they take the median if the training rows had none."
)


class Forest(Challenger, CalibratedModel):
    """A random forest. A case's probability is the mean event rate of its leaves, calibrated out of bag."""

    family = "A random forest"
    tree_scale = "probability"
    caution = 0.01
    method = (
        "Random forests",
        "scikit-learn's random forest. Each tree grows on a bootstrap sample of at most 20,000 training cases, and "
        "chooses each split by the Gini index among a random subset of the features. Its output is the mean over "
        "trees of the event rate in the case's leaf. Leaves are kept large, so that those rates are risks, not votes. "
        "The mean is moved 1% of the way to the training event rate, so that no case is called certain." + INPUTS,
    )

    trees: int = Field(default=100, ge=1, le=5000)
    """The number of trees."""
    max_depth: Depth | None = None
    """The most splits from a tree's root to a leaf. By default only the leaf size limits it."""
    min_leaf: LeafSize | None = None
    """The fewest cases in a leaf. The default is 30, up to 100 for a rare event, and at most 5% of the cases."""
    max_features: Annotated[int, Field(ge=1, le=5000)] | Annotated[float, Field(gt=0, le=1)] | None = None
    """The features tried at each split: a number, or a share. The default is the square root of their number."""

    def matrix(self, rows: Rows, features: list[str]) -> Matrix:
        return Ranked.learn(features, rows)

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        drawn, rarer = min(rows.cases, MOST_DRAWN), min(rows.events, rows.cases - rows.events) / rows.cases
        leaf = min(max(30, min(2 / rarer, 100)), drawn / 20)
        return RandomForestClassifier(
            self.trees,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf or math.ceil(leaf),
            max_features=min(self.max_features, matrix.width) if self.max_features else "sqrt",
            max_samples=drawn,
            random_state=seed,
        )

    @property
    def needs_calibration(self) -> bool:
        return True

    def keeps_cases(self, rows: Rows) -> bool:
        """scikit-learn's forest keeps the weight of every row."""
        return rows.weighted

    def calibration_proxy(self) -> Self:
        """About a third of the trees judge a case out of bag, too."""
        return self.model_copy(update={"trees": max(self.trees // 3, min(self.trees, 20))})

    def held_out(self, predictor: Predictor, rows: Rows, seed: int) -> tuple[Floats, Rows] | None:
        """Return the out-of-bag predictions, unless they would flatter the forest."""
        assert isinstance(predictor, FittedChallenger)
        forest, matrix = predictor.estimator, predictor.matrix
        levels = sum(len(each.levels) for each in matrix.encoding.features if isinstance(each, Categorical))
        resampled = rows.fold is not None and (rows.count > 1).any()
        # A case that a tree left out still shapes it through its group, its copies and its level's event rate.
        if rows.group is not None or rows.person is not None or resampled:
            return None
        if EVENTS_PER_LEVEL * levels > min(rows.events, rows.cases - rows.events):
            return None
        cases = self.cases(rows, seed)
        size = len(cases.count)
        judged = subsample(cases.with_frame(pd.DataFrame({"place": np.arange(size)})), MOST_OUT_OF_BAG, seed)
        places = judged.frame.place.to_numpy()
        inputs, total, votes = matrix(cases.frame.iloc[places]), np.zeros(len(places)), np.zeros(len(places))
        for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            left_out = np.bincount(drawn, minlength=size)[places] == 0
            if left_out.any():
                total[left_out] += tree.predict_proba(inputs[left_out])[:, 1]
            votes += left_out
        if votes.min() < LEAST_VOTES:  # heavy cases, such as oversampled ones, are in nearly every tree
            return None
        return predictor.cautious(total / votes), judged

    def facts(self, estimator: Any, setting: FitContext) -> dict[str, str]:
        leaves = np.mean([tree.get_n_leaves() for tree in estimator.estimators_])
        return {
            "Trees": f"{self.trees:,}, with {number(leaves, 'count')} leaves on average",
            "Smallest leaf": counted(estimator.min_samples_leaf, "case"),
            "Features tried at each split": number(estimator.estimators_[0].max_features_, "count"),
        }


class Boosting(Challenger, CalibratedModel):
    """Gradient-boosted trees on histograms of the features."""

    family = "Gradient boosting"
    tree_scale = "logit"
    method = (
        "Gradient boosting",
        "scikit-learn's histogram gradient boosting. Small trees are added one at a time, each fitted to the gradient "
        "of the log-loss. With early stopping, a random 15% of the training cases, or 50,000 if that is fewer, is set "
        "aside with groups kept whole, and trees are added until its loss has not fallen for 20 of them. A monotone "
        "constraint holds whatever the other features are." + INPUTS,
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
        wanted = {name_key(name): SIGNS[direction] for name, direction in self.monotone.items()}
        return {name: wanted[name_key(name)] for name in features if name_key(name) in wanted}

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        features = matrix.encoding.features
        signs = self._signs([feature.name for feature in features])
        for feature in features:
            if feature.name in signs and isinstance(feature, Categorical):
                raise CannotFit(f"in monotone, found {quote(feature.name)}, whose values are categories, not numbers.")
        return HistGradientBoostingClassifier(
            learning_rate=self.learning_rate or (0.2 if rows.cases > LARGE_SAMPLE else 0.05),
            max_iter=self.trees,
            max_leaf_nodes=self.max_leaves,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            l2_regularization=self.l2,
            monotonic_cst=[signs.get(feature.name, 0) for feature in features],
            early_stopping=self.early_stopping and min(rows.events, rows.cases - rows.events) >= LEAST_TO_WATCH,
            n_iter_no_change=20,
            random_state=seed,
        )

    def train(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        numbered = replace(rows, frame=pd.DataFrame({"place": np.arange(len(inputs))}))
        share = min(WATCHED, MOST_WATCHED / rows.cases) * estimator.early_stopping
        learning, *watched = (
            (inputs[part.frame.place], part.outcome, part.weight if rows.weighted else None)
            for part in set_aside(numbered, share, estimator.random_state)
        )
        watching = dict(zip(("X_val", "y_val", "sample_weight_val"), *watched, strict=True)) if watched else {}
        with _threads().limit(limits=1):
            return estimator.set_params(early_stopping=bool(watched)).fit(*learning, **watching)

    def probabilities(self, estimator: Any, inputs: Floats) -> Floats:
        with _threads().limit(limits=1):
            return super().probabilities(estimator, inputs)

    def facts(self, estimator: Any, setting: FitContext) -> dict[str, str]:
        stopped = ", chosen by early stopping" * (estimator.n_iter_ < self.trees)
        facts = {
            "Trees": f"{estimator.n_iter_:,}{stopped}",
            "Each tree": f"at most {self.max_depth} deep, with {counted(self.min_leaf, 'case')} or more in a leaf",
            "Learning rate": plain(estimator.learning_rate),
        }
        for sign, heading in {1: "Risk may only rise with", -1: "Risk may only fall with"}.items():
            if names := [setting.dataset.labels(name) for name, way in self.monotone.items() if SIGNS[way] == sign]:
                facts[heading] = join_words(names, most=30)
        return facts


@cache
def _threads() -> Any:
    """Boosting's own threads would ignore --jobs, and fight those of other workers."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
