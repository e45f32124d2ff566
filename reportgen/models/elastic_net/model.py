"""Defines the kind `elastic_net`: its options and its fit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.data.rows import Rows
from reportgen.data.samples.folds import with_folds
from reportgen.draft import Draft
from reportgen.features.encoding import Encoding
from reportgen.models.base import FitContext, Predictor
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.folds import in_several_folds
from reportgen.models.common.linear.binomial import standardise
from reportgen.models.common.linear.design import design_matrix
from reportgen.models.elastic_net.fitted import NetFit
from reportgen.models.elastic_net.path import CvCurve, PenaltyPath, deviance, single_fit
from reportgen.models.elastic_net.section import MEASURES, describe_net
from reportgen.options import Positive, Probability
from reportgen.stats.estimates import Floats, logistic


@dataclass(frozen=True)
class FittedNet(NetFit):
    """The predictor that `ElasticNet.fit` returns."""

    def describe(self, draft: Draft, context: FitContext) -> None:
        rows = with_folds(context.rows, self.seed) if self.path else context.rows
        describe_net(self, standardised_design(self.encoding, rows)[0], rows, draft, context)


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

    def fit(self, rows: Rows, features: list[str], seed: int) -> FittedNet:
        rows = in_several_folds(rows, seed, "give penalty as a number") if isinstance(self.penalty, str) else rows
        encoding = Encoding.learn(features, rows)
        design, centre, std = standardised_design(encoding, rows)
        path = curve = None
        if not isinstance(self.penalty, str):
            penalty = self.penalty
        elif path := PenaltyPath.of(design, rows, self.l1_ratio):
            curve = CvCurve.of(deviance, path, design, rows)
            penalty = float(path.penalties[curve.choices[self.penalty]])
        else:
            penalty = 1  # no column bears on the outcome, so any penalty gives the same fit
        standardised, explained, converged = single_fit(design, rows, self.l1_ratio, penalty)
        coefficients = standardised / std
        coefficients[0] -= coefficients[1:] @ centre[1:]
        rule = self.penalty if isinstance(self.penalty, str) else None
        return FittedNet(
            self.l1_ratio, rule, encoding, penalty, coefficients, standardised, explained, converged, seed, path, curve
        )

    def held_out(self, predictor: Predictor, rows: Rows, seed: int) -> tuple[Floats, Rows] | None:
        """Return the cross-validated predictions at the chosen penalty, if cross-validation chose it."""
        assert isinstance(predictor, FittedNet)
        if predictor.path is None:
            return None
        rows, chosen = with_folds(rows, seed), list(predictor.path.penalties).index(predictor.penalty)
        risk = np.empty(len(rows.count))
        for held_out, log_odds in predictor.path.held_out(standardised_design(predictor.encoding, rows)[0], rows):
            risk[held_out] = logistic(log_odds[chosen])
        return risk, rows


def standardised_design(encoding: Encoding, rows: Rows) -> tuple[Floats, Floats, Floats]:
    """Return the standardised design matrix, with each column's original mean and standard deviation."""
    design = design_matrix(encoding, rows.frame)
    centre, std, _ = standardise(design, rows.mass / rows.mass.sum())
    return design, centre, std
