"""Logistic regression with a lasso, ridge or mixed penalty."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.data.folds import with_folds
from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.features.encoding import Encoding
from reportgen.models.base import FitContext, Predictor
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.folds import in_several_folds
from reportgen.models.common.linear.binomial import standardise
from reportgen.models.common.linear.design import design_matrix, linear_predictor
from reportgen.models.elastic_net.path import Curve, Path, deviance, single_fit
from reportgen.models.elastic_net.section import MEASURES, describe_net
from reportgen.options import Positive, Probability
from reportgen.stats.estimates import Floats, logistic


class ElasticNet(CalibratedModel):
    """Logistic regression whose coefficients are shrunk, and perhaps set to zero, by a penalty."""

    measures = MEASURES

    l1_ratio: Probability = 0.5
    """The lasso's share of the penalty, glmnet's alpha: 1 is the lasso, and 0 is ridge regression."""
    penalty: Literal["1se", "min"] | Positive = "1se"
    """The penalty's strength, glmnet's lambda. "min" is the one with the least cross-validated deviance, and "1se"
    the heaviest within one standard error of that."""

    @property
    def shrunk_by(self) -> str:
        if self.penalty == "1se":
            return 'penalty = "1se" shrinks them on purpose, and "min" does so less'
        return "the penalty shrinks them"

    def fit(self, rows: Rows, features: list[str], seed: int) -> "FittedNet":
        rows = in_several_folds(rows, seed, "give penalty as a number") if isinstance(self.penalty, str) else rows
        encoding = Encoding.learn(features, rows)
        design, centre, spread = standard_design(encoding, rows)
        path = curve = None
        if not isinstance(self.penalty, str):
            penalty = self.penalty
        elif path := Path.of(design, rows, self.l1_ratio):
            curve = Curve.of(deviance, path, design, rows)
            penalty = float(path.penalties[curve.choices[self.penalty]])
        else:
            penalty = 1
        standardised, explained, settled = single_fit(design, rows, self.l1_ratio, penalty)
        coefficients = standardised / spread
        coefficients[0] -= coefficients[1:] @ centre[1:]
        return FittedNet(self, encoding, penalty, coefficients, standardised, explained, settled, seed, path, curve)

    def held_out(self, predictor: Predictor, rows: Rows, seed: int) -> tuple[Floats, Rows] | None:
        """Return the cross-validated predictions at the chosen penalty, if cross-validation chose it."""
        assert isinstance(predictor, FittedNet)
        if predictor.path is None:
            return None
        rows, chosen = with_folds(rows, seed), list(predictor.path.penalties).index(predictor.penalty)
        risk = np.empty(len(rows.count))
        for held, log_odds in predictor.path.held_out(standard_design(predictor.encoding, rows)[0], rows):
            risk[held] = logistic(log_odds[chosen])
        return risk, rows


def standard_design(encoding: Encoding, rows: Rows) -> tuple[Floats, Floats, Floats]:
    design = design_matrix(encoding, rows.frame)
    centre, spread, _ = standardise(design, rows.mass / rows.mass.sum())
    return design, centre, spread


@dataclass(frozen=True)
class FittedNet:
    options: ElasticNet
    encoding: Encoding
    penalty: float
    coefficients: Floats  # the intercept first
    standardised: Floats
    explained: float  # the share of the null deviance
    settled: bool
    seed: int  # that drew the folds
    path: Path | None  # if cross-validation chose the penalty
    deviance: Curve | None

    def predict(self, frame: pd.DataFrame) -> Floats:
        return logistic(linear_predictor(self.encoding, frame, self.coefficients[1:], self.coefficients[0]))

    def describe(self, draft: Draft, setting: FitContext) -> None:
        rows = with_folds(setting.rows, self.seed) if self.path else setting.rows
        describe_net(self, standard_design(self.encoding, rows)[0], rows, draft, setting)
