"""Lets a scikit-learn estimator serve as a kind of model."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.rows import Rows
from reportgen.data.samples.subsampling import expand_counts
from reportgen.data.targets import AMOUNT_TYPES, CLASS_TYPES
from reportgen.draft import Draft
from reportgen.exhibits import Facts
from reportgen.features.matrices import Matrix, Scaled
from reportgen.models.base import FitContext, FittedModel
from reportgen.models.common.capabilities import TreeEnsemble, TreeScale
from reportgen.models.common.learner_scale import LearnerScale
from reportgen.models.common.linear.coefficients import note_encoding
from reportgen.models.common.linear.design import check_size
from reportgen.results import OutcomeType
from reportgen.stats.estimates import Floats
from reportgen.wording import counted, fill_terms, say
from reportgen.workers import in_threads

Depth = Annotated[int, Field(ge=1, le=100)]
LeafSize = Annotated[int, Field(ge=1, le=10_000_000)]
# How `Scaled` encodes the features, for the end of a kind's `method`.
SCALED_INPUTS = (
    " Numbers are standardised, and each level of a category gets an indicator; a missing number takes the training "
    "median and an indicator."
)


def ranked_inputs(outcome_type: OutcomeType) -> str:
    """Return the paragraph of a method on how `Ranked` encodes the features."""
    order = "their training {event} rate, shrunk towards the overall rate,"
    if outcome_type in AMOUNT_TYPES:
        order = "their mean outcome in training, shrunk towards the overall mean,"
    elif outcome_type in CLASS_TYPES:
        order = "the first principal component of their training shares of the classes,"
    return (
        f"A category's levels are ordered by {order} and split as a number is. Each split learns where to send missing "
        "numbers; they take the median if the training rows had none."
    )


class SklearnModel(FittedModel):
    """The base of kinds that encode their features as a matrix and fit a scikit-learn estimator to it."""

    family: ClassVar[str]  # the opening words of its section, such as "A random forest"
    method: ClassVar[tuple[str, str]]  # its heading and text in the appendix, unless it defines `method_for`
    pull_to_average: ClassVar[float] = 0  # how much of the way to the training mean its predictions are moved
    block_rows: ClassVar[int] = 100_000  # the number of rows predicted at a time
    predicts_in_threads: ClassVar[bool] = False  # whether blocks share the cores, which the library leaves idle

    def method_for(self, response: LearnerScale) -> tuple[str, str]:
        """Return its heading and text in the appendix."""
        return self.method

    def tree_scale(self, response: LearnerScale) -> TreeScale | None:
        """Return the scale on which its trees add up, or None if it is not made of trees that do."""
        return None

    def monotone_directions(self, features: list[str]) -> dict[str, int]:
        """Return 1 or -1 for each of these features that has a monotone constraint."""
        return {}

    def response(self, rows: Rows) -> LearnerScale:
        """Learn how to encode the outcome."""
        return LearnerScale.of(rows)

    def matrix(self, rows: Rows, features: list[str]) -> Matrix:
        """Learn how to encode the features as numbers."""
        return Scaled.learn(features, rows, "standard")

    def single_cases(self, rows: Rows, seed: int) -> Rows:
        """Return the cases to learn from, one to a row, since scikit-learn takes no counts."""
        return expand_counts(rows)

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        """Return the unfitted estimator for these single cases. Every kind defines this."""
        raise NotImplementedError

    def train(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        """Fit the estimator, and return the object that `predictions` and `facts` are given."""
        response = self.response(rows)
        return estimator.fit(inputs, response.outcomes(rows), sample_weight=response.weights(rows))

    def predictions(self, estimator: Any, inputs: Floats, response: LearnerScale) -> Floats:
        """Return the fitted estimator's prediction for each row of the matrix, on the scale that it learned."""
        if response.link in ("identity", "log"):
            return np.asarray(estimator.predict(inputs))
        probabilities = np.asarray(estimator.predict_proba(inputs))
        return probabilities if response.present else probabilities[:, 1]

    def facts(self, estimator: Any, context: FitContext) -> dict[str, str]:
        """Return what the model's section lists about the fit, by heading."""
        return {}

    def fit(self, rows: Rows, features: list[str], seed: int) -> "SklearnPredictor":
        from sklearn.exceptions import ConvergenceWarning

        matrix, rows = self.matrix(rows, features), self.single_cases(rows, seed)
        check_size(len(rows.count), matrix.width)
        inputs, response, mean = matrix(rows.frame), self.response(rows), np.asarray(rows.target.mean(rows.weight))
        if not np.ptp(inputs, axis=0).any():
            return SklearnPredictor(self, matrix, response, None, mean, converged=True)
        with warnings.catch_warnings(record=True, action="always") as caught:
            estimator = self.train(self.estimator(rows, matrix, seed % 2**32), inputs, rows)
        converged = not any(warning.category is ConvergenceWarning for warning in caught or [])
        return SklearnPredictor(self, matrix, response, estimator, mean, converged)


@dataclass(frozen=True)
class SklearnPredictor:
    """A fitted estimator, with the encoding of its features and its outcome."""

    options: SklearnModel
    matrix: Matrix
    response: LearnerScale
    estimator: Any  # None if no feature varies
    mean: Floats  # the training rows' event rate, mean or rate, or their share of each class
    converged: bool

    def predict(self, frame: pd.DataFrame) -> Floats:
        if self.estimator is None or not len(frame):
            return np.full((len(frame), *self.mean.shape), self.mean)
        size = self.options.block_rows

        def of_block(start: int) -> Floats:
            inputs = self.matrix(frame.iloc[start : start + size])
            return self.options.predictions(self.estimator, inputs, self.response)

        tasks = [partial(of_block, start) for start in range(0, len(frame), size)]
        if self.options.predicts_in_threads and len(tasks) > 1:
            with warnings.catch_warnings():  # scikit-learn swaps the filters, and threads may not put them back
                learned = in_threads(tasks, len(frame))
        else:
            learned = [task() for task in tasks]
        return self.on_outcome_scale(np.concatenate(learned, dtype=float))

    def on_outcome_scale(self, learned: Floats) -> Floats:
        """Return the estimator's predictions in the outcome's units, and a little nearer the mean if the kind asks."""
        predictions = self.response.predictions(learned)
        return np.asarray(predictions + self.options.pull_to_average * (self.mean - predictions))

    def tree_ensemble(self) -> TreeEnsemble | None:
        scale = self.options.tree_scale(self.response)
        # The trees have no output for a class that the training rows lack.
        if self.estimator is None or scale is None or not all(self.response.present):
            return None
        return TreeEnsemble(self.estimator, self.matrix, scale)

    def monotone_directions(self) -> dict[str, int]:
        return self.options.monotone_directions([feature.name for feature in self.matrix.encoding.features])

    def describe(self, draft: Draft, context: FitContext) -> None:
        options = self.options
        if self.estimator is None:
            template = "{family} with no feature that varies: every {case} gets the same prediction."
            draft.lead = say(template, family=options.family)
            return
        heading, paragraph = options.method_for(self.response)
        draft.methods[heading] = fill_terms(paragraph)
        draft.lead = f"{options.family} on {counted(len(self.matrix.encoding.features), 'feature')}."
        if facts := options.facts(self.estimator, context):
            draft.show(Facts(items=list(facts.items())))
        if not self.converged:
            draft.note(f"{context.title}: its solver stopped before it converged.", "warning")
        note_encoding(draft, context, self.matrix.filled)
