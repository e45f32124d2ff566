"""The result of a GLM's fit, which the model predicts from and the section describes."""

from dataclasses import dataclass

import pandas as pd

from reportgen.models.common.capabilities import LikelihoodFit
from reportgen.models.common.linear.binomial import BinomialFit
from reportgen.models.common.linear.design import linear_predictor
from reportgen.models.glm.formula import Formula
from reportgen.models.glm.options import GlmOptions
from reportgen.models.glm.selection import Selection
from reportgen.stats.estimates import Floats
from reportgen.stats.links import probability


@dataclass(frozen=True)
class GlmFit:
    """A GLM's effects and their estimates, after any backward elimination."""

    options: GlmOptions
    formula: Formula  # the effects that selection kept
    fit: BinomialFit
    selection: Selection | None

    def predict(self, frame: pd.DataFrame) -> Floats:
        coefficients = self.fit.coefficients
        return probability(self.options.link, linear_predictor(self.formula, frame, coefficients[1:], coefficients[0]))

    def kept_terms(self) -> list[str]:
        """Return the names of the effects that backward elimination kept."""
        return [effect.name for effect in self.formula.effects]

    def likelihood_fit(self) -> LikelihoodFit:
        """Return what a likelihood-ratio test against another model needs."""
        return LikelihoodFit(self.options.link, self.formula, self.fit, self.selection is not None)
