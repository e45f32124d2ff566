"""Lets a scikit-learn classifier serve as a kind of model."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.rows import Rows
from reportgen.data.samples.subsampling import expand_counts
from reportgen.draft import Draft
from reportgen.exhibits import Facts
from reportgen.features.matrices import Matrix, Scaled
from reportgen.models.base import FitContext, FittedModel
from reportgen.models.common.capabilities import TreeEnsemble, TreeScale
from reportgen.models.common.linear.coefficients import note_encoding
from reportgen.models.common.linear.design import check_size
from reportgen.stats.estimates import Floats
from reportgen.wording import counted, fill_terms, say

Depth = Annotated[int, Field(ge=1, le=100)]
LeafSize = Annotated[int, Field(ge=1, le=10_000_000)]
# How each matrix encodes the features, for the end of a kind's `method`.
SCALED_INPUTS = (
    " Numbers are standardised, and each level of a category gets an indicator; a missing number takes the training "
    "median and an indicator."
)
RANKED_INPUTS = (
    " A category's levels are ordered by their training {event} rate, shrunk towards the overall rate, and split as a "
    "number is. Each split learns where to send missing numbers; they take the median if the training rows had none."
)


class SklearnModel(FittedModel):
    """The base of kinds that encode their features as a matrix and fit a scikit-learn classifier to it."""

    family: ClassVar[str]  # the opening words of its section, such as "A random forest"
    method: ClassVar[tuple[str, str]]  # its heading and paragraph in the appendix
    tree_scale: ClassVar[TreeScale | None] = None  # the scale on which its trees add up, if it is made of trees
    pull_to_average: ClassVar[float] = 0  # how much of the way to the training event rate its probabilities are moved
    block_rows: ClassVar[int] = 100_000  # the number of rows predicted at a time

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
        """Fit the estimator, and return the object that `probabilities` and `facts` are given."""
        return estimator.fit(inputs, rows.outcome, sample_weight=rows.weight if rows.weighted else None)

    def probabilities(self, estimator: Any, inputs: Floats) -> Floats:
        """Return the fitted estimator's probability of the event for each row of the matrix."""
        return np.asarray(estimator.predict_proba(inputs)[:, 1])

    def facts(self, estimator: Any, context: FitContext) -> dict[str, str]:
        """Return what the model's section lists about the fit, by heading."""
        return {}

    def fit(self, rows: Rows, features: list[str], seed: int) -> "SklearnPredictor":
        from sklearn.exceptions import ConvergenceWarning

        matrix, rows = self.matrix(rows, features), self.single_cases(rows, seed)
        check_size(len(rows.count), matrix.width)
        inputs, rate = matrix(rows.frame), float(np.average(rows.outcome, weights=rows.weight))
        if not np.ptp(inputs, axis=0).any():
            return SklearnPredictor(self, matrix, None, rate, converged=True)
        with warnings.catch_warnings(record=True, action="always") as caught:
            estimator = self.train(self.estimator(rows, matrix, seed % 2**32), inputs, rows)
        converged = not any(warning.category is ConvergenceWarning for warning in caught or [])
        return SklearnPredictor(self, matrix, estimator, rate, converged)


@dataclass(frozen=True)
class SklearnPredictor:
    """A fitted estimator, with the encoding of its features."""

    options: SklearnModel
    matrix: Matrix
    estimator: Any  # None if no feature varies
    event_rate: float
    converged: bool

    def predict(self, frame: pd.DataFrame) -> Floats:
        risk = np.full(len(frame), self.event_rate)
        if self.estimator is None:
            return risk
        for start in range(0, len(frame), self.options.block_rows):
            block = slice(start, start + self.options.block_rows)
            risk[block] = self.options.probabilities(self.estimator, self.matrix(frame.iloc[block]))
        return self.pulled_to_average(risk)

    def pulled_to_average(self, risk: Floats) -> Floats:
        """Move the estimator's probabilities a little towards the event rate, if the kind asks for that."""
        return np.asarray(risk + self.options.pull_to_average * (self.event_rate - risk))

    def tree_ensemble(self) -> TreeEnsemble | None:
        if self.estimator is None or self.options.tree_scale is None:
            return None
        return TreeEnsemble(self.estimator, self.matrix, self.options.tree_scale)

    def describe(self, draft: Draft, context: FitContext) -> None:
        options = self.options
        if self.estimator is None:
            template = "{family} with no feature that varies: every {case} gets the same probability."
            draft.lead = say(template, family=options.family)
            return
        heading, paragraph = options.method
        draft.methods[heading] = fill_terms(paragraph)
        draft.lead = f"{options.family} on {counted(len(self.matrix.encoding.features), 'feature')}."
        if facts := options.facts(self.estimator, context):
            draft.show(Facts(items=list(facts.items())))
        if not self.converged:
            draft.note(f"{context.title}: its solver stopped before it converged.", "warning")
        note_encoding(draft, context, self.matrix.filled)
