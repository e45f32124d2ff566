"""Fits a Cox model, and tests its coefficients and their proportionality."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.rows import FollowUp, Rows
from reportgen.features.encoding import Encoding
from reportgen.models.common.linear.binomial import SUSPECT_ERROR, independent, standardise
from reportgen.models.common.linear.coefficients import Coefficients
from reportgen.models.common.linear.design import design_matrix
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.hazards import PartialLikelihood, RiskSets, Ties
from reportgen.stats.newton import SETTLED_BELOW, Point, inverse, maximise
from reportgen.stats.separation import shrink_diverging
from reportgen.stats.survival import kaplan_meier
from reportgen.stats.variance import Design, Sandwich, design_of_rows


def follow_up_of(rows: Rows) -> FollowUp:
    """Return the rows' follow-up times, which the rows of a Cox model always have."""
    assert rows.follow_up is not None
    return rows.follow_up


@dataclass(frozen=True)
class CoxProblem:
    """Rows made ready for the partial likelihood. Its coefficients are for the standardised columns that are kept."""

    rows: Rows
    sets: RiskSets
    design: Floats
    centre: Floats
    std: Floats
    kept: Bools  # marks the columns that are not aliased
    sampling: Design

    @classmethod
    def of(cls, encoding: Encoding, rows: Rows, ties: Ties, cluster: Ints | None = None) -> "CoxProblem":
        """Standardise the rows' design matrix, drop its aliased columns, and build the risk sets."""
        follow_up, share = follow_up_of(rows), rows.mass / rows.mass.sum()
        design = design_matrix(encoding, rows.frame)
        centre, std, gram = standardise(design, share)
        kept = independent(gram)[1:]
        weight = rows.weight * rows.count.sum() / rows.mass.sum()
        sets = RiskSets(follow_up.time, follow_up.ended, rows.count, weight, ties)
        columns = design[:, 1:] if kept.all() else design[:, 1:][:, kept]
        return cls(rows, sets, columns, centre[1:], std[1:], kept, design_of_rows(rows.count, weight, cluster))

    def at(self, coefficients: Floats) -> PartialLikelihood:
        """Return the partial likelihood at these coefficients."""
        return PartialLikelihood(self.sets, self.design, coefficients)

    def _point(self, coefficients: Floats) -> Point:
        partial = self.at(coefficients)
        return Point(-2 * partial.log, partial.score(), partial.information())

    def maximum(self) -> tuple[Floats, Floats]:
        """Return the coefficients at the maximum, and those to predict with, in which any infinite ones are shrunk."""
        null = np.zeros(self.design.shape[1])
        if not len(null):
            return null, null
        maximum = maximise(self._point, null, self.rows.cases)
        if maximum.settled and np.diag(inverse(maximum.information)).max() <= SUSPECT_ERROR**2:
            return maximum.coefficients, maximum.coefficients
        finite = shrink_diverging(self._point, maximum.coefficients, null, self.design, self.sets.mass)
        return maximum.coefficients, finite

    def restored(self, values: Floats) -> Floats:
        """Convert standardised coefficients to those of the columns as they were given."""
        return np.asarray(self._restore @ values)

    @property
    def _restore(self) -> Floats:
        return np.diag(1 / self.std)[:, self.kept]


@dataclass(frozen=True)
class Inference:
    """The standard errors and tests of a fitted Cox model. Unequal weights or clusters make them the sandwich's."""

    problem: CoxProblem
    coefficients: Floats  # the maximum-likelihood estimates for the standardised columns

    @cached_property
    def partial(self) -> PartialLikelihood:
        return self.problem.at(self.coefficients)

    @cached_property
    def null(self) -> PartialLikelihood:
        return self.problem.at(0 * self.coefficients)

    @cached_property
    def _inverse(self) -> Floats:
        return inverse(self.partial.information()) if len(self.coefficients) else np.empty((0, 0))

    def _score_variance(self, partial: PartialLikelihood) -> Floats:
        sampling = self.problem.sampling
        return (
            sampling.score_covariance(partial.score_residuals()) if sampling.needs_sandwich else partial.information()
        )

    @cached_property
    def _sandwich(self) -> Sandwich:
        if not self.problem.sampling.needs_sandwich:
            return Sandwich.model_based(self._inverse)
        return self.problem.sampling.sandwich(self._inverse, self.partial.score_residuals())

    @cached_property
    def estimates(self) -> Coefficients:
        """The coefficients of the original columns, with their covariance and the diverging ones marked."""
        problem = self.problem
        diverging = np.zeros(len(problem.kept), dtype=bool)
        unsettled = np.abs(self._inverse @ self.partial.score()) > SETTLED_BELOW * (np.abs(self.coefficients) + 1)
        diverging[problem.kept] = unsettled | (np.diag(self._inverse) > SUSPECT_ERROR**2)
        covariance = problem.restored(problem.restored(self._sandwich.covariance).T)
        return Coefficients(problem.restored(self.coefficients), covariance, ~problem.kept, diverging, problem.std)

    def overall_tests(self) -> dict[str, float]:
        """Return the likelihood-ratio, Wald and score chi-squares for all terms together."""
        score = self.null.score()
        return {
            "likelihood_ratio": 2 * (self.partial.log - self.null.log) / np.diag(self._sandwich.effects).mean(),
            "wald": self.coefficients @ inverse(self._sandwich.covariance) @ self.coefficients,
            "score": score @ inverse(self._score_variance(self.null)) @ score,
        }

    def proportionality(self, groups: list[Bools]) -> Iterator[float]:
        """Yield, for each group of kept columns, the score test that its effect changes with the Kaplan-Meier curve."""
        rows, sets, partial = self.problem.rows, self.problem.sets, self.partial
        curve = kaplan_meier(follow_up_of(rows).time, sets.ended, rows.count, rows.weight)
        # The Kaplan-Meier incidence just before each event time.
        trend = np.r_[0, curve.share[curve.time[1:].searchsorted(sets.times)]]
        trend -= np.average(trend, weights=sets.events)
        trend /= np.abs(trend[1:]).max() or 1
        explained = self._inverse @ (crossed := partial.information(trend))
        if self.problem.sampling.needs_sandwich:
            residuals = partial.score_residuals(trend) - explained.T @ partial.score_residuals()
            variance = self.problem.sampling.score_covariance(residuals)
        else:
            variance = partial.information(trend**2) - crossed @ explained
        score = partial.score(trend)
        for group in groups:
            within = variance[np.ix_(group, group)]
            testable = np.linalg.eigvalsh(within)[0] > 1e-8
            yield float(score[group] @ np.linalg.solve(within, score[group])) if testable else np.nan
