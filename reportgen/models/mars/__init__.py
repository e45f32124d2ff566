"""Multivariate adaptive regression splines, with a logistic fit on the terms that they find."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.features.encoding import Encoding
from reportgen.models.base import FitContext, FittedModel
from reportgen.models.common.linear.binomial import BinomialFit, fit_binomial
from reportgen.models.common.linear.design import check_size, design_matrix, linear_predictor
from reportgen.models.mars.section import MEASURES, describe_mars
from reportgen.stats.discrimination import first_best
from reportgen.stats.estimates import Floats, logistic, logit
from reportgen.stats.mars import Growth, Product, eliminate, term_values

MOST_TERMS = 201
THRESHOLD = 0.001
RARE_BELOW = 0.05  # the R² of a given effect shrinks with the share of the rarer outcome


class Mars(FittedModel):
    """Multivariate adaptive regression splines: finds bends and interactions, then fits a logistic regression."""

    measures = MEASURES

    degree: Annotated[int, Field(ge=1, le=5)] = 1
    """The most features that one term may multiply. With 1 there are no interactions."""
    max_terms: Annotated[int, Field(ge=3, le=MOST_TERMS)] | None = None
    """The most terms before pruning, with the intercept: earth's nk. The default is one more than twice the
    features' columns, from 21 to 201."""
    penalty: Annotated[float, Field(ge=0, le=1000)] | None = None
    """The degrees of freedom that GCV charges for each knot. The default is 2, or 3 with interactions."""
    threshold: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The search stops when a step would raise R² by less than this. The default is earth's 0.001, and less in
    proportion if the rarer outcome is under 5%."""

    def fit(self, rows: Rows, features: list[str], seed: int) -> "FittedMars":
        encoding = Encoding.learn(features, rows)
        most_terms = self.max_terms or min(max(2 * len(encoding.terms) + 1, 21), MOST_TERMS)
        check_size(len(rows.count), max(most_terms, len(encoding.terms)))
        families = np.array([features.index(term.feature) for term in encoding.terms])
        share = rows.mass / rows.mass.sum()
        growth = Growth(list(encoding.columns(rows.frame)), families, rows.outcome, rows.count, share)
        rarer = min(share @ rows.outcome, share @ ~rows.outcome)
        threshold = THRESHOLD * min(rarer / RARE_BELOW, 1) if self.threshold is None else self.threshold
        ending = growth.grow(self.degree, most_terms, threshold)
        kept, errors = zip(*eliminate(growth), strict=True)
        subsets = [[growth.terms[place] for place in places] for places in kept]
        gcv = self._gcv(np.array(errors), rows)
        basis = Hinges(encoding, subsets[first_best(-gcv / gcv[0])][1:])
        fit = fit_binomial(design_matrix(basis, rows.frame), rows, "logit")
        limits = _limits(basis.log_odds(rows.frame, fit), rows)
        return FittedMars(self.degree, basis, fit, limits, subsets, np.array(errors), gcv, ending)

    def _gcv(self, errors: Floats, rows: Rows) -> Floats:
        """Unequal weights give each term more noise to fit, as fewer cases would."""
        noise = rows.mass * (rows.outcome - rows.event_rate) ** 2
        cases = rows.mass.sum() * noise.sum() / (noise @ rows.weight)
        penalty = (2 if self.degree == 1 else 3) if self.penalty is None else self.penalty
        terms = np.arange(1, len(errors) + 1)
        freedom = 1 - (terms + penalty * (terms - 1) / 2) / max(cases, 2)
        return np.asarray(np.divide(errors, freedom**2, out=np.full(len(errors), np.inf), where=freedom > 0))


def _limits(log_odds: Floats, rows: Rows) -> tuple[float, float]:
    """The training cases' range, short of half a case from certainty, in round figures.

    A hinge runs on without end, and one over a few like cases has no finite slope.
    """
    rate = rows.event_rate
    surest = logit(np.array([rate / (2 * rows.events), 1 - (1 - rate) / (2 * (rows.cases - rows.events))]))
    low, high = np.clip([log_odds.min(), log_odds.max()], *surest)
    return math.floor(10 * low) / 10, math.ceil(10 * high) / 10


@dataclass(frozen=True)
class Hinges:
    encoding: Encoding
    terms: list[Product]  # without the intercept

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        variables = list(self.encoding.columns(frame))
        return (term_values(term, variables, len(frame)) for term in self.terms)

    def log_odds(self, frame: pd.DataFrame, fit: BinomialFit) -> Floats:
        return linear_predictor(self, frame, fit.coefficients[1:], fit.coefficients[0])


@dataclass(frozen=True)
class FittedMars:
    degree: int
    basis: Hinges
    fit: BinomialFit
    limits: tuple[float, float]  # of the log-odds
    subsets: list[list[Product]]  # the backward pass's, from the intercept alone up to all that were found
    errors: Floats  # each subset's mean squared residual
    gcv: Floats
    ending: str  # why the forward pass stopped

    def predict(self, frame: pd.DataFrame) -> Floats:
        return logistic(self.basis.log_odds(frame, self.fit).clip(*self.limits))

    def describe(self, draft: Draft, setting: FitContext) -> None:
        describe_mars(self, draft, setting)
