"""Defines the kind `glm`, and fits it."""

from dataclasses import dataclass

import numpy as np

from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.models.base import FitContext
from reportgen.models.common.folds import in_several_folds
from reportgen.models.common.linear.binomial import Regression
from reportgen.models.common.linear.design import design_matrix
from reportgen.models.glm.fitted import GlmFit
from reportgen.models.glm.formula import Formula
from reportgen.models.glm.options import GlmOptions
from reportgen.models.glm.section import MEASURES, describe_glm
from reportgen.models.glm.selection import select


@dataclass(frozen=True)
class FittedGlm(GlmFit):
    """The predictor that `Glm.fit` returns."""

    def describe(self, draft: Draft, context: FitContext) -> None:
        describe_glm(self, draft, context)


class Glm(GlmOptions):
    """A generalised linear model of the probability of the event."""

    measures = MEASURES
    has_likelihood = True

    def fit(self, rows: Rows, features: list[str], seed: int) -> FittedGlm:
        rows = in_several_folds(rows, seed, 'set select = "aic"') if self.select == "auc" else rows
        formula = Formula.learn(features, rows, self.reference, self.splines, self.interactions)
        regression = Regression.of(design_matrix(formula, rows.frame), rows, self.link)
        solution, selection = regression.fit(np.arange(len(formula.effect_of_column))), None
        if self.select:
            formula, solution, selection = select(self.select, formula, solution, rows)
        return FittedGlm(self, formula, solution.summary(), selection)
