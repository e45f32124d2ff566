"""The result of a Cox fit, which the model predicts from and the section describes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.features.encoding import Encoding
from reportgen.models.common.linear.design import linear_predictor
from reportgen.stats.estimates import Floats
from reportgen.stats.hazards import MAX_LINEAR_PREDICTOR, Ties


@dataclass(frozen=True)
class CoxFit:
    """A Cox model's coefficients and baseline hazard."""

    ties: Ties
    risk_groups: int  # how many Kaplan-Meier curves its section draws
    encoding: Encoding
    standardised: Floats  # the estimates for the standardised columns of `CoxProblem`
    slopes: Floats  # the coefficients used to predict, which are finite even under separation
    centre: float  # the linear predictor at the training means
    hazard: float  # the cumulative hazard at the horizon, at the training means

    def linear(self, frame: pd.DataFrame) -> Floats:
        """Return each row's log hazard ratio against a case at the training means."""
        return linear_predictor(self.encoding, frame, self.slopes, -self.centre)

    def probability(self, linear: Floats) -> Floats:
        """Return the probability of the event by the horizon, for these log hazard ratios."""
        return np.asarray(
            -np.expm1(-self.hazard * np.exp(np.clip(linear, -MAX_LINEAR_PREDICTOR, MAX_LINEAR_PREDICTOR)))
        )

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self.probability(self.linear(frame))
