"""Recalibrates predictions so that only faults of particular regions remain, and tests a region for one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.stats.amounts.segments import typical_variances
from reportgen.stats.amounts.table import AmountTable
from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.influence import Linearised
from reportgen.stats.newton import inverse
from reportgen.stats.quantiles import quantiles
from reportgen.stats.regions.predictions import Predictions
from reportgen.workers.once import cached_property

# Predictions may be too low, too high, or too weakly related to the outcomes.
Fault = Literal["low", "high", "slope"]
KNOTS = (0, 0.05, 0.35, 0.65, 0.95, 1)  # the quantiles of the predictions at which the recalibration may bend


@dataclass(frozen=True)
class Benchmark:
    """What the outcomes should be if the model's faults were only those of the whole sample, and of known regions."""

    rows: Predictions
    terms: Floats
    information: Floats
    fitted: Floats  # each row's expected outcome
    gradient: Floats  # how fast that rises on the scale of the link

    @classmethod
    def fit(cls, rows: Predictions, known: Sequence[Bools] = ()) -> "Benchmark":
        """Fit a linear spline of the predictions, and a level and a slope of its own for each `known` region."""
        centred = rows.linear - np.average(rows.linear, weights=rows.mass)
        own_terms = [term for inside in known for term in (inside, inside * centred)]
        terms = np.array([*_spline(rows), *own_terms], float)
        best = rows.regress(terms)
        return cls(rows, terms, best.information, *rows.means(rows.linear + best.coefficients @ terms))

    @cached_property
    def residual(self) -> Floats:
        return self.rows.observed - self.fitted

    @cached_property
    def variance(self) -> Floats:
        """The variance of each row's outcome, judged by its prediction alone."""
        rows = self.rows
        if rows.link == "logit":
            return self.gradient
        table = AmountTable(
            count=rows.count,
            weight=rows.weight,
            outcome_type="count",  # the type that allows for units
            prediction=rows.predicted,
            observed=rows.observed,
            exposure=rows.units,
        )
        return typical_variances(table)

    def p_values(self, inside: Bools, fault: Fault, noise: float = 1) -> tuple[float, float]:
        """Return the p-values of a region having this fault against the benchmark, and against the predictions.

        Each is NaN if there is no test. It is two-sided, but 1 if the departure is the other way. `noise`
        multiplies the variance.
        """
        rows, weight = self.rows, self.rows.mass * self.gradient
        if not weight @ inside > 0:
            return math.nan, math.nan
        direction: Floats
        if fault == "slope":
            direction = inside * (np.average(rows.linear, weights=weight * inside) - rows.linear)
        else:
            direction = inside * (1.0 if fault == "low" else -1.0)
        # The fit has already removed the part of the region's errors that its own terms can explain.
        explained = (inverse(self.information) @ (self.terms @ (weight * direction))) @ self.terms
        against_rest = self._p_of_total(direction - explained, self.residual, noise)
        return against_rest, self._p_of_total(direction, rows.observed - rows.expected, noise)

    def _p_of_total(self, direction: Floats, residual: Floats, noise: float) -> float:
        rows = self.rows
        score = rows.mean(direction * residual)
        modelled = self._variance_of_total(direction) / rows.mass.sum() ** 2
        p_value = rows.p_value(Linearised(score.value, score.influence, modelled_variance=modelled), 0, noise)
        return p_value if score.value > 0 or math.isnan(p_value) else 1.0

    def _variance_of_total(self, direction: Floats) -> float:
        """Return the variance of the residuals' total in this direction, if every region had the usual errors.

        A region that happens to lack its rare events, or its largest amounts, understates its own variance.
        """
        rows, std = self.rows, np.sqrt(self.variance)
        square = rows.mass * rows.weight
        independent = float(square @ (direction * std) ** 2)
        if (design := rows.clustered) is None:
            return independent
        pairs = design.variance(std) - square @ self.variance
        shared = design.variance(self.residual) - square @ self.residual**2
        correlation = float(np.clip(shared / pairs, 0, 1)) if pairs > 0 else 0.0
        return (1 - correlation) * independent + correlation * design.variance(direction * std)


def _spline(rows: Predictions) -> list[Floats]:
    """Return the terms of a linear spline of the predictions. Each is 1 at its own knot, and 0 at the others."""
    distinct, index = np.unique(rows.linear, return_inverse=True)
    knots = quantiles(distinct, np.bincount(index, rows.count).astype(float), rows.cases, KNOTS)
    knots = np.unique(knots.round(9))
    return [np.interp(rows.linear, knots, heights) for heights in np.eye(len(knots))]
