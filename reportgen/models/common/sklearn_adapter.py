"""What lets a scikit-learn classifier serve as a kind of model."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from reportgen.data.cases import expand_counts
from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.exhibits import Facts
from reportgen.features.matrices import Matrix, Scaled
from reportgen.models.base import FitContext, FittedModel
from reportgen.models.common.capabilities import TreeEnsemble, TreeScale
from reportgen.models.common.linear.coefficients import note_encoding
from reportgen.models.common.linear.design import check_size
from reportgen.stats.estimates import Floats
from reportgen.wording import counted

BLOCK = 100_000  # rows that are predicted together


class Challenger(FittedModel):
    family: ClassVar[str]  # opens its section: "A random forest"
    method: ClassVar[tuple[str, str]]  # its heading and paragraph in the appendix
    tree_scale: ClassVar[TreeScale | None] = None
    caution: ClassVar[float] = 0  # the share of the way to the training event rate that its probabilities are moved

    def matrix(self, rows: Rows, features: list[str]) -> Matrix:
        return Scaled.learn(features, rows, "standard")

    def cases(self, rows: Rows, seed: int) -> Rows:
        return expand_counts(rows)

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        """Unfitted. The rows are single cases."""
        raise NotImplementedError

    def facts(self, estimator: Any, setting: FitContext) -> dict[str, str]:
        return {}

    def train(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        return estimator.fit(inputs, rows.outcome, **{"sample_weight": rows.weight} if rows.weighted else {})

    def probabilities(self, estimator: Any, inputs: Floats) -> Floats:
        return np.asarray(estimator.predict_proba(inputs)[:, 1])

    def fit(self, rows: Rows, features: list[str], seed: int) -> "FittedChallenger":
        from sklearn.exceptions import ConvergenceWarning

        matrix, rows = self.matrix(rows, features), self.cases(rows, seed)
        check_size(len(rows.count), matrix.width)
        inputs, rate = matrix(rows.frame), float(np.average(rows.outcome, weights=rows.weight))
        if not np.ptp(inputs, axis=0).any():
            return FittedChallenger(self, matrix, None, rate, converged=True)
        with warnings.catch_warnings(record=True, action="always") as caught:
            estimator = self.train(self.estimator(rows, matrix, seed % 2**32), inputs, rows)
        converged = not any(each.category is ConvergenceWarning for each in caught or [])
        return FittedChallenger(self, matrix, estimator, rate, converged)


@dataclass(frozen=True)
class FittedChallenger:
    options: Challenger
    matrix: Matrix
    estimator: Any  # None if no feature varies
    event_rate: float
    converged: bool

    def predict(self, frame: pd.DataFrame) -> Floats:
        risk = np.full(len(frame), self.event_rate)
        for start in range(0, len(frame) if self.estimator is not None else 0, BLOCK):
            inputs = self.matrix(frame.iloc[start : start + BLOCK])
            risk[start : start + BLOCK] = self.options.probabilities(self.estimator, inputs)
        return self.cautious(risk)

    def cautious(self, risk: Floats) -> Floats:
        """Move the estimator's probabilities a little towards the event rate, if the kind asks for that."""
        return np.asarray(risk + self.options.caution * (self.event_rate - risk))

    def tree_ensemble(self) -> TreeEnsemble | None:
        if self.estimator is None or self.options.tree_scale is None:
            return None
        return TreeEnsemble(self.estimator, self.matrix, self.options.tree_scale)

    def final_inputs(self, frame: pd.DataFrame) -> Floats:
        return self.matrix(frame)

    def describe(self, draft: Draft, setting: FitContext) -> None:
        options = self.options
        if self.estimator is None:
            draft.lead = f"{options.family} with no feature that varies: every case gets the same probability."
            return
        draft.methods.update([options.method])
        draft.lead = f"{options.family} on {counted(len(self.matrix.encoding.features), 'feature')}."
        if facts := options.facts(self.estimator, setting):
            draft.show(Facts(items=list(facts.items())))
        if not self.converged:
            draft.note(f"{setting.title}: its solver stopped before it converged.", "warning")
        note_encoding(draft, setting, self.matrix.filled)
