"""Random forests."""

import math
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.rows import Rows
from reportgen.data.samples.subsampling import subsample
from reportgen.features.encoding import Categorical
from reportgen.features.matrices import Matrix, Ranked
from reportgen.models.base import FitContext, Predictor
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.sklearn_adapter import RANKED_INPUTS, Depth, LeafSize, SklearnModel, SklearnPredictor
from reportgen.stats.estimates import Floats
from reportgen.wording import counted, number

MOST_DRAWN = 20_000  # the largest bootstrap sample for one tree
MOST_OUT_OF_BAG = 50_000  # the most cases whose out-of-bag predictions calibrate a forest
LEAST_VOTES = 5  # each calibration case must be out of bag for this many trees
EVENTS_PER_LEVEL = 10  # with fewer events per category level, out-of-bag predictions are optimistic


class Forest(SklearnModel, CalibratedModel):
    """A random forest. A case's probability is the mean event rate of its leaves, calibrated out of bag."""

    family = "A random forest"
    tree_scale = "probability"
    resists_outliers = True
    pull_to_average = 0.01
    method = (
        "Random forests",
        "scikit-learn's random forest. Each tree grows on a bootstrap sample of at most 20,000 training {cases}, and "
        "chooses each split by the Gini index among a random subset of the features. Its output is the mean over "
        "trees of the {event} rate in the {case}'s leaf. Leaves are kept large, so that those rates are risks, not "
        "votes. The mean is moved 1% of the way to the training {event} rate, so that no {case} is called certain."
        + RANKED_INPUTS,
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

        drawn, rarer_share = min(rows.cases, MOST_DRAWN), min(rows.events, rows.cases - rows.events) / rows.cases
        leaf = min(max(30, min(2 / rarer_share, 100)), drawn / 20)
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
        """Return True for weighted rows, since scikit-learn's forest keeps the weight of every row."""
        return rows.weighted

    def calibration_proxy(self) -> Self:
        """Return a forest with a third of the trees, which is about as many as judge a case out of bag."""
        return self.model_copy(update={"trees": max(self.trees // 3, min(self.trees, 20))})

    def held_out(self, predictor: Predictor, rows: Rows, seed: int) -> tuple[Floats, Rows] | None:
        """Return the out-of-bag predictions, unless they would flatter the forest."""
        assert isinstance(predictor, SklearnPredictor)
        forest, matrix = predictor.estimator, predictor.matrix
        levels = sum(len(feature.levels) for feature in matrix.encoding.features if isinstance(feature, Categorical))
        resampled = rows.fold is not None and (rows.count > 1).any()
        # A case that a tree left out still shapes it through its group, its copies and its level's event rate.
        if rows.group is not None or resampled:
            return None
        if EVENTS_PER_LEVEL * levels > min(rows.events, rows.cases - rows.events):
            return None
        cases = self.single_cases(rows, seed)
        size = len(cases.count)
        judged = subsample(cases.with_frame(pd.DataFrame({"position": np.arange(size)})), MOST_OUT_OF_BAG, seed)
        positions = judged.frame.position.to_numpy()
        inputs, total, votes = matrix(cases.frame.iloc[positions]), np.zeros(len(positions)), np.zeros(len(positions))
        for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            left_out = np.bincount(drawn, minlength=size)[positions] == 0
            if left_out.any():
                total[left_out] += tree.predict_proba(inputs[left_out])[:, 1]
            votes += left_out
        if votes.min() < LEAST_VOTES:  # heavy cases, such as oversampled ones, are in nearly every tree
            return None
        return predictor.pulled_to_average(total / votes), judged

    def facts(self, estimator: Any, context: FitContext) -> dict[str, str]:
        leaves = np.mean([tree.get_n_leaves() for tree in estimator.estimators_])
        return {
            "Trees": f"{self.trees:,}, with {number(leaves, 'count')} leaves on average",
            "Smallest leaf": counted(estimator.min_samples_leaf, "case"),
            "Features tried at each split": number(estimator.estimators_[0].max_features_, "count"),
        }
