"""Random forests."""

import math
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.rows import Rows
from reportgen.data.samples.subsampling import subsample
from reportgen.data.targets import ALL_TYPES, AMOUNT_TYPES, AmountTarget
from reportgen.disclosure import FEW_CASES
from reportgen.features.encoding import Categorical
from reportgen.features.matrices import Matrix
from reportgen.features.ranks import Ranked
from reportgen.models.base import FitContext, Predictor
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.capabilities import TreeScale
from reportgen.models.common.learner_scale import LearnerScale, informative_cases
from reportgen.models.common.sklearn_adapter import Depth, LeafSize, SklearnModel, SklearnPredictor, ranked_inputs
from reportgen.stats.estimates import Floats
from reportgen.wording import counted, number
from reportgen.workers import threads_for

MOST_DRAWN = 20_000  # the largest bootstrap sample for one tree
MOST_OUT_OF_BAG = 50_000  # the most cases whose out-of-bag predictions calibrate a forest
USUAL_FEATURES = 10  # in deciding whether threads save time, this many cells count as one row
LEAST_VOTES = 5  # each calibration case must be out of bag for this many trees
EVENTS_PER_LEVEL = 10  # with fewer events per category level, out-of-bag predictions are optimistic
METHOD = """\
This is scikit-learn's random forest. Each tree grows on a bootstrap sample of at most 20,000 training {{cases}}, and
chooses each split by {impurity} among a random subset of the features. Its output is the mean over trees of {leaf} in
the {{case}}'s leaf. {more} The output is moved 1% of the way to that of a model without features{why}.

{inputs}
"""


class Forest(SklearnModel, CalibratedModel):
    """A random forest. A case's prediction is the mean outcome of its leaves, calibrated out of bag."""

    family = "A random forest"
    outcome_types = ALL_TYPES
    resists_outliers = True
    pull_to_average = 0.01
    predicts_in_threads = True

    trees: int = Field(default=100, ge=1, le=5000)
    """The number of trees."""
    max_depth: Depth | None = None
    """The most splits from a tree's root to a leaf. By default only the leaf size limits it."""
    min_leaf: LeafSize | None = None
    """The fewest cases in a leaf. The default is 30, up to 100 for a rare event or 300 for rare claims, and at most 5%
    of the cases."""
    max_features: Annotated[int, Field(ge=1, le=5000)] | Annotated[float, Field(gt=0, le=1)] | None = None
    """The features tried at each split: a number, or a share. The default is the square root of their number, or for
    amounts and counts a third of them if that is more."""

    def matrix(self, rows: Rows, features: list[str]) -> Matrix:
        return Ranked.learn(features, rows)

    def response(self, rows: Rows) -> LearnerScale:
        return LearnerScale.of(rows, "identity" if rows.outcome_type == "fraction" else None)

    def tree_scale(self, response: LearnerScale) -> TreeScale:
        return "outcome" if response.outcome_type in AMOUNT_TYPES else "probability"

    def method_for(self, response: LearnerScale) -> tuple[str, str]:
        words = {
            "impurity": "the Gini impurity",
            "leaf": "the share of each class" if response.present else "the {event} rate",
            "more": "Leaves are kept large, so that these are probabilities, not votes.",
            "why": ", so that no {case} is called certain",
        }
        if response.link == "identity":
            words = {"impurity": "the sum of squares", "leaf": "the mean outcome", "more": "", "why": ""}
        elif response.link == "log":
            drawn = "{Cases} are drawn in proportion to their exposure."
            words = {"impurity": "the Poisson deviance", "leaf": "the rate", "more": drawn, "why": ""}
        return "Random forests", METHOD.format(**words, inputs=ranked_inputs(response.outcome_type))

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        drawn, rarer_share = min(rows.cases, MOST_DRAWN), max(informative_cases(rows), 1) / rows.cases
        # Where most amounts or counts are zero, a leaf's mean rests on the few that are not.
        wanted, most = (15, 300) if rows.outcome_type in AMOUNT_TYPES else (2, 100)
        leaf = min(max(30, min(wanted / rarer_share, most)), drawn / 20)
        tried = math.isqrt(matrix.width)
        if rows.outcome_type in AMOUNT_TYPES:
            tried = max(math.ceil(math.sqrt(matrix.width)), matrix.width // 3)
        settings = {
            "max_depth": self.max_depth,
            "min_samples_leaf": self.min_leaf or math.ceil(leaf),
            "max_features": min(self.max_features or tried, matrix.width),
            "max_samples": drawn,
            "random_state": seed,
        }
        if rows.outcome_type not in AMOUNT_TYPES:
            return RandomForestClassifier(self.trees, **settings)
        criterion = "poisson" if rows.outcome_type == "count" else "squared_error"
        return RandomForestRegressor(self.trees, criterion=criterion, **settings)

    def train(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        """Grow the trees in threads, and then turn those off, since they would sum predictions in a varying order."""
        estimator.set_params(n_jobs=threads_for(inputs.size // USUAL_FEATURES))
        return super().train(estimator, inputs, rows).set_params(n_jobs=None)

    @property
    def needs_calibration(self) -> bool:
        return True

    def keeps_cases(self, rows: Rows) -> bool:
        """Return True if the forest would keep each row's weight or exposure, or a few individuals' amounts."""
        if not isinstance(rows.target, AmountTarget):
            return rows.weighted
        leaves = [each.min_leaf or rows.cases / 20 for each in self.candidates()]
        few = min(leaves) < FEW_CASES or rows.person is not None
        return rows.weighted or rows.target.exposure is not None or few

    def calibration_proxy(self) -> Self:
        """Return a forest with a third of the trees, which is about as many as judge a case out of bag."""
        return self.model_copy(update={"trees": max(self.trees // 3, min(self.trees, 20))})

    def held_out(self, predictor: Predictor, rows: Rows, seed: int) -> tuple[Floats, Rows] | None:
        """Return the out-of-bag predictions, unless they would flatter the forest."""
        assert isinstance(predictor, SklearnPredictor)
        forest, matrix = predictor.estimator, predictor.matrix
        levels = sum(len(feature.levels) for feature in matrix.encoding.features if isinstance(feature, Categorical))
        resampled = rows.fold is not None and (rows.count > 1).any()
        # A case that a tree left out still shapes it through its group, its copies and its level's mean outcome.
        if rows.group is not None or resampled:
            return None
        if EVENTS_PER_LEVEL * levels > informative_cases(rows):
            return None
        cases = self.single_cases(rows, seed)
        size = len(cases.count)
        judged = subsample(cases.with_frame(pd.DataFrame({"position": np.arange(size)})), MOST_OUT_OF_BAG, seed)
        positions = judged.frame.position.to_numpy()
        inputs, votes = matrix(cases.frame.iloc[positions]), np.zeros(len(positions))
        total = np.zeros((len(positions), forest.n_classes_) if predictor.response.present else len(positions))
        for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            left_out = np.bincount(drawn, minlength=size)[positions] == 0
            if left_out.any():
                total[left_out] += self.predictions(tree, inputs[left_out], predictor.response)
            votes += left_out
        if votes.min() < LEAST_VOTES:  # heavy cases, such as oversampled ones, are in nearly every tree
            return None
        return predictor.on_outcome_scale((total.T / votes).T), judged

    def facts(self, estimator: Any, context: FitContext) -> dict[str, str]:
        leaves = np.mean([tree.get_n_leaves() for tree in estimator.estimators_])
        return {
            "Trees": f"{self.trees:,}, with {number(leaves, 'count')} leaves on average",
            "Smallest leaf": counted(estimator.min_samples_leaf, "case"),
            "Features tried at each split": number(estimator.estimators_[0].max_features_, "count"),
        }
