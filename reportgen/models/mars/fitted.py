"""Holds the result of a MARS fit, which the model predicts from and the section describes."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from reportgen.features.encoding import Encoding
from reportgen.models.common.linear.binomial import BinomialFit
from reportgen.models.common.linear.design import linear_predictor
from reportgen.stats.estimates import Floats, logistic
from reportgen.stats.mars import BasisFunction, term_values


@dataclass(frozen=True)
class HingeBasis:
    """The basis functions that were kept, which make the columns of the logistic regression."""

    encoding: Encoding
    terms: list[BasisFunction]  # without the intercept

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        variables = list(self.encoding.columns(frame))
        return (term_values(term, variables, len(frame)) for term in self.terms)

    def log_odds(self, frame: pd.DataFrame, fit: BinomialFit) -> Floats:
        return linear_predictor(self, frame, fit.coefficients[1:], fit.coefficients[0])


@dataclass(frozen=True)
class MarsFit:
    """The kept terms and their coefficients, with the record of both passes."""

    degree: int
    basis: HingeBasis
    fit: BinomialFit
    limits: tuple[float, float]  # of the log-odds
    subsets: list[list[BasisFunction]]  # the backward pass's, from the intercept alone up to all that were found
    errors: Floats  # each subset's mean squared residual
    gcv: Floats
    stop_reason: str  # why the forward pass stopped

    def predict(self, frame: pd.DataFrame) -> Floats:
        return logistic(self.basis.log_odds(frame, self.fit).clip(*self.limits))
