"""The result of an elastic-net fit, which the model predicts from and the section describes."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from reportgen.features.encoding import Encoding
from reportgen.models.common.linear.design import linear_predictor
from reportgen.models.elastic_net.path import CvCurve, PenaltyPath
from reportgen.stats.estimates import Floats, logistic


@dataclass(frozen=True)
class NetFit:
    """The coefficients at the chosen penalty, with the path that it was chosen from."""

    l1_ratio: float
    rule: Literal["1se", "min"] | None  # the rule that chose the penalty, or None if the penalty was given
    encoding: Encoding
    penalty: float
    coefficients: Floats  # the coefficients in the features' own units, with the intercept first
    standardised: Floats
    explained: float  # the share of the null deviance that the fit explains
    converged: bool
    seed: int  # the seed from which the folds were drawn
    path: PenaltyPath | None  # None unless cross-validation chose the penalty
    deviance: CvCurve | None

    def predict(self, frame: pd.DataFrame) -> Floats:
        return logistic(linear_predictor(self.encoding, frame, self.coefficients[1:], self.coefficients[0]))
