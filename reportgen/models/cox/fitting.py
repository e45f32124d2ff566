"""Estimates and tests of a Cox model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.follow_up import FollowUp
from reportgen.data.rows import Rows
from reportgen.features.encoding import Encoding
from reportgen.models.common.linear.binomial import SUSPECT_ERROR, independent, standardise
from reportgen.models.common.linear.coefficients import Coefficients
from reportgen.models.common.linear.design import design_matrix
from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.hazards import Partial, RiskSets, Ties
from reportgen.stats.newton import SETTLED_BELOW, Point, inverse, maximise
from reportgen.stats.separation import shrink_diverging
from reportgen.stats.survival import kaplan_meier


def follow_up_of(rows: Rows) -> FollowUp:
    assert rows.follow_up is not None
    return rows.follow_up


@dataclass(frozen=True)
class CoxProblem:
    """Rows made ready for the partial likelihood. Its coefficients are for the standardised columns that are kept."""

    rows: Rows
    sets: RiskSets
    design: Floats
    centre: Floats
    spread: Floats
    kept: Bools

    @classmethod
    def of(cls, encoding: Encoding, rows: Rows, ties: Ties) -> "CoxProblem":
        follow_up, share = follow_up_of(rows), rows.mass / rows.mass.sum()
        design = design_matrix(encoding, rows.frame)
        centre, spread, gram = standardise(design, share)
        kept = independent(gram)[1:]
        weight = rows.weight * rows.count.sum() / rows.mass.sum()
        sets = RiskSets(follow_up.time, follow_up.ended, rows.count, weight, ties)
        return cls(rows, sets, design[:, 1:] if kept.all() else design[:, 1:][:, kept], centre[1:], spread[1:], kept)

    def at(self, coefficients: Floats) -> Partial:
        return Partial(self.sets, self.design, coefficients)

    def _point(self, coefficients: Floats) -> Point:
        partial = self.at(coefficients)
        return Point(-2 * partial.log, partial.score(), partial.information())

    def maximum(self) -> tuple[Floats, Floats]:
        """Return the coefficients at the maximum, and those to predict with, in which any infinite ones are shrunk."""
        null = np.zeros(self.design.shape[1])
        if not len(null):
            return null, null
        found = maximise(self._point, null, self.rows.cases)
        if found.settled and np.diag(inverse(found.information)).max() <= SUSPECT_ERROR**2:
            return found.coefficients, found.coefficients
        return found.coefficients, shrink_diverging(self._point, found.coefficients, null, self.design, self.sets.mass)

    def restored(self, values: Floats) -> Floats:
        """Coefficients for the columns as they were given."""
        return np.asarray(self._restore @ values)

    @property
    def _restore(self) -> Floats:
        return np.diag(1 / self.spread)[:, self.kept]


@dataclass(frozen=True)
class Inference:
    """With unequal weights, variances are the sandwich's."""

    problem: CoxProblem
    found: Floats

    @cached_property
    def partial(self) -> Partial:
        return self.problem.at(self.found)

    @cached_property
    def null(self) -> Partial:
        return self.problem.at(0 * self.found)

    @cached_property
    def _inverse(self) -> Floats:
        return inverse(self.partial.information()) if len(self.found) else np.empty((0, 0))

    def _score_variance(self, partial: Partial) -> Floats:
        if not self.problem.rows.weighted:
            return partial.information()
        influences = partial.influences()
        return influences.T @ influences

    @cached_property
    def _effects(self) -> Floats:
        if not self.problem.rows.weighted:
            return np.eye(len(self.found))
        return self._inverse @ self._score_variance(self.partial)

    @cached_property
    def estimates(self) -> Coefficients:
        problem = self.problem
        diverging = np.zeros(len(problem.kept), dtype=bool)
        unsettled = np.abs(self._inverse @ self.partial.score()) > SETTLED_BELOW * (np.abs(self.found) + 1)
        diverging[problem.kept] = unsettled | (np.diag(self._inverse) > SUSPECT_ERROR**2)
        covariance = problem.restored(problem.restored(self._effects @ self._inverse).T)
        return Coefficients(problem.restored(self.found), covariance, ~problem.kept, diverging, problem.spread)

    def overall_tests(self) -> dict[str, float]:
        """Chi-squares for all terms together."""
        score = self.null.score()
        return {
            "likelihood_ratio": 2 * (self.partial.log - self.null.log) / np.diag(self._effects).mean(),
            "wald": self.found @ inverse(self._effects @ self._inverse) @ self.found,
            "score": score @ inverse(self._score_variance(self.null)) @ score,
        }

    def proportionality(self, groups: list[Bools]) -> Iterator[float]:
        """For each group of kept columns, the score test that its effect changes with the Kaplan-Meier curve."""
        rows, sets, partial = self.problem.rows, self.problem.sets, self.partial
        curve = kaplan_meier(follow_up_of(rows).time, sets.ended, rows.count, rows.weight)
        trend = np.r_[0, curve.share[curve.time[1:].searchsorted(sets.times)]]  # just before each event
        trend -= np.average(trend, weights=sets.events)
        trend /= np.abs(trend[1:]).max() or 1
        explained = self._inverse @ (crossed := partial.information(trend))
        if rows.weighted:
            influences = partial.influences(trend) - partial.influences() @ explained
            variance = influences.T @ influences
        else:
            variance = partial.information(trend**2) - crossed @ explained
        score = partial.score(trend)
        for group in groups:
            within = variance[np.ix_(group, group)]
            testable = np.linalg.eigvalsh(within)[0] > 1e-8
            yield float(score[group] @ np.linalg.solve(within, score[group])) if testable else np.nan
