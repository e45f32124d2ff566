"""Fits a Cox model, and tests its coefficients and their proportionality."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.rows import FollowUp, Rows
from reportgen.draft import Row
from reportgen.models.common.linear.cluster_support import ClusterSupport
from reportgen.models.common.linear.coefficients import Coefficients
from reportgen.models.common.linear.design import design_matrix
from reportgen.models.common.linear.formula import Effect, Formula
from reportgen.models.common.linear.nested import Reduction, corrected_test
from reportgen.models.common.linear.standardising import independent, standardise
from reportgen.models.common.linear.summary import SUSPECT_ERROR
from reportgen.models.cox.fitted import CauseFit
from reportgen.models.cox.options import CoxOptions
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.hazards import PartialLikelihood, RiskSets, Ties
from reportgen.stats.newton import SETTLED_BELOW, Point, inverse, maximise
from reportgen.stats.products import weighted_products
from reportgen.stats.rao_scott import ChiSquareTest, effective_parameters, few_clusters, jackknife
from reportgen.stats.separation import shrink_diverging
from reportgen.stats.survival import kaplan_meier
from reportgen.stats.variance import Design, Sandwich, design_of_rows
from reportgen.workers.once import cached_property


def follow_up_of(rows: Rows) -> FollowUp:
    """Return the rows' follow-up times, which the rows of a Cox model always have."""
    assert rows.follow_up is not None
    return rows.follow_up


def with_causes_swapped(rows: Rows) -> Rows:
    """Return the rows with the competing outcome in the place of the event, to fit or test its hazard."""
    follow_up = follow_up_of(rows)
    assert follow_up.competed is not None
    return replace(rows, follow_up=replace(follow_up, ended=follow_up.competed, competed=follow_up.ended))


def censored_at_horizon(rows: Rows) -> Rows:
    """Return the rows as if nobody had been followed beyond the horizon."""
    follow_up = follow_up_of(rows)
    in_time = follow_up.time <= follow_up.horizon
    competed = None if follow_up.competed is None else follow_up.competed & in_time
    time = np.minimum(follow_up.time, follow_up.horizon)
    return replace(rows, follow_up=replace(follow_up, time=time, ended=follow_up.ended & in_time, competed=competed))


def fit_cause(formula: Formula, rows: Rows, ties: Ties, times: Floats) -> tuple[CauseFit, Floats]:
    """Fit the hazard of the rows' event, with every other exit as censoring.

    Also return its baseline increments at `times`, which rise and include each event time up to the horizon.
    """
    follow_up = follow_up_of(rows)
    problem = CoxProblem.of(design_matrix(formula, rows.frame), rows, ties)
    maximum, finite = problem.maximum()
    in_time, increments = problem.sets.times <= follow_up.horizon, np.zeros(len(times))
    increments[times.searchsorted(problem.sets.times[in_time])] = problem.at(finite).hazard[1:][in_time]
    slopes = problem.restored(finite)
    estimates = replace(Inference(problem, maximum).estimates, coefficients=slopes)
    return CauseFit(formula, maximum, estimates, float(slopes @ problem.centre), float(increments.sum())), increments


@dataclass(frozen=True)
class CoxProblem:
    """Rows made ready for the partial likelihood. Its coefficients are for the standardised columns that are kept."""

    rows: Rows
    sets: RiskSets
    design: Floats
    centre: Floats
    std: Floats
    kept: Bools  # marks the columns that are not aliased
    weight: Floats  # the sampling weights, scaled to a mean of 1
    every_column: Floats  # the standardised design with its aliased columns, which may stand in for dropped ones
    gram: Floats

    @classmethod
    def of(cls, design: Floats, rows: Rows, ties: Ties) -> "CoxProblem":
        """Standardise the design in place, drop its intercept and aliased columns, and build the risk sets."""
        follow_up, share = follow_up_of(rows), rows.mass / rows.mass.sum()
        centre, std, gram = standardise(design, share)
        kept = independent(gram)[1:]
        weight = rows.weight * rows.count.sum() / rows.mass.sum()
        sets = RiskSets(follow_up.time, follow_up.ended, rows.count, weight, ties)
        columns = design[:, 1:] if kept.all() else design[:, 1:][:, kept]
        return cls(rows, sets, columns, centre[1:], std[1:], kept, weight, design[:, 1:], gram[1:, 1:])

    def without(self, dropped: Bools) -> "CoxProblem":
        """Return the problem without these columns."""
        kept = ~dropped
        kept[kept] = independent(self.gram[kept][:, kept])
        return replace(self, design=self.every_column[:, kept], kept=kept)

    def effects(self, formula: Formula) -> list[tuple[Effect, Bools]]:
        """Return each effect that has a kept column, with its flags among those columns."""
        of_column = formula.effect_of_column[1:][self.kept]
        return [(formula.effects[index], of_column == index) for index in np.unique(of_column)]

    @cached_property
    def sampling(self) -> Design:
        return design_of_rows(self.rows.count, self.weight, self.rows.cluster)

    def clustering(self, naive: Floats, influences: Floats) -> ClusterSupport | None:
        """Return the groups' support for some estimates, given the rows' influence on each, or None without groups."""
        if (cluster := self.rows.cluster) is None:
            return None
        return ClusterSupport.of(naive, influences, self.rows.count * self.weight**2, cluster, self.design.shape[1])

    def at(self, coefficients: Floats) -> PartialLikelihood:
        """Return the partial likelihood at these coefficients."""
        return PartialLikelihood(self.sets, self.design, coefficients)

    def _point(self, coefficients: Floats) -> Point:
        partial = self.at(coefficients)
        return Point(-2 * partial.log, partial.score(), partial.information())

    def maximum(self, guess: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the coefficients at the maximum, and those to predict with, in which any infinite ones are shrunk."""
        null = np.zeros(self.design.shape[1])
        if not len(null):
            return null, null
        start, fallback = (null, None) if guess is None else (guess, null)
        maximum = maximise(self._point, start, self.rows.cases, fallback)
        if maximum.settled and np.diag(inverse(maximum.information)).max() <= SUSPECT_ERROR**2:
            return maximum.coefficients, maximum.coefficients
        finite = shrink_diverging(self._point, maximum.coefficients, null, self.design.dot, self.sets.mass)
        return maximum.coefficients, finite

    def restored(self, values: Floats) -> Floats:
        """Convert standardised coefficients to those of the columns as they were given."""
        return np.asarray(self._restore @ values)

    @property
    def _restore(self) -> Floats:
        return np.diag(1 / self.std)[:, self.kept]


@dataclass(frozen=True)
class CoxLikelihood:
    """The `Likelihood` of a Cox model of the event."""

    ties: Ties
    censor_at_horizon: bool

    is_amount = has_dispersion = is_quasi = False

    @classmethod
    def of(cls, options: CoxOptions) -> "CoxLikelihood":
        return cls(options.ties, options.censor_at_horizon)

    @property
    def identity(self) -> object:
        return self

    def layout(self, width: int) -> Ints:
        return np.arange(1, width)

    def followed(self, rows: Rows) -> Rows:
        """Return the rows with the follow-up that the model learns from."""
        return censored_at_horizon(rows) if self.censor_at_horizon else rows

    def maximise(self, design: Floats, rows: Rows) -> "Inference":
        problem = CoxProblem.of(design, self.followed(rows), self.ties)
        return Inference(problem, problem.maximum()[0])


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
    def _residuals(self) -> Floats:
        return self.partial.score_residuals()

    @cached_property
    def _sandwich(self) -> Sandwich:
        if not self.problem.sampling.needs_sandwich:
            return Sandwich.model_based(self._inverse)
        if members := few_clusters(self.problem.rows.cluster, self.problem.rows.count, len(self.coefficients)):
            terms, mass = self.partial.information_terms(), self.problem.sets.mass
            parts = (
                (self._residuals[:, rows] @ mass[rows], weighted_products(terms[:, rows], mass[rows]))
                for rows in members
            )
            return jackknife(self._inverse, parts)
        return self.problem.sampling.sandwich(self._inverse, self._residuals)

    @cached_property
    def estimates(self) -> Coefficients:
        """The coefficients of the original columns, with their covariance and the diverging ones marked."""
        problem = self.problem
        diverging = np.zeros(len(problem.kept), dtype=bool)
        unsettled = np.abs(self._inverse @ self.partial.score()) > SETTLED_BELOW * (np.abs(self.coefficients) + 1)
        diverging[problem.kept] = unsettled | (np.diag(self._inverse) > SUSPECT_ERROR**2)
        covariance = problem.restored(problem.restored(self._sandwich.covariance).T)
        clustering = None
        if problem.rows.cluster is not None:
            loadings = problem.restored(self._inverse)
            clustering = problem.clustering(problem.restored(loadings.T), loadings @ self._residuals)
        restored = problem.restored(self.coefficients)
        return Coefficients(restored, covariance, ~problem.kept, diverging, problem.std, clustering=clustering)

    @property
    def criterion(self) -> float:
        """The AIC of the partial likelihood."""
        return -2 * self.partial.log + 2 * self._parameters

    @property
    def _parameters(self) -> float:
        if not len(self.coefficients) or not self.problem.sampling.needs_sandwich:
            return len(self.coefficients)
        return effective_parameters(self._sandwich, self.problem.rows.cluster is not None)

    def without(self, dropped: Bools) -> Reduction:
        """Fit again without these columns, which count from the design's intercept, and test the smaller fit."""
        problem = self.problem.without(dropped[1:])
        smaller = Inference(problem, problem.maximum(self._guess(problem.kept))[0])
        return Reduction(
            self._ratio_test(smaller.partial.log, problem.kept), -2 * smaller.partial.log, smaller.criterion
        )

    def _guess(self, kept: Bools) -> Floats | None:
        """Return the estimates of a fit with only these columns if the log-likelihood were quadratic, or else None."""
        if self.estimates.diverging.any() or (kept & ~self.problem.kept).any():
            return None
        gone = ~kept[self.problem.kept]
        shift = self._inverse[:, gone] @ np.linalg.solve(self._inverse[np.ix_(gone, gone)], self.coefficients[gone])
        return np.asarray((self.coefficients - shift)[~gone])

    @cached_property
    def _clustering(self) -> ClusterSupport | None:
        """The groups' support for the standardised coefficients."""
        if self.problem.rows.cluster is None:
            return None
        return self.problem.clustering(self._inverse, self._inverse @ self._residuals)

    def _ratio_test(self, log_likelihood: float, kept: Bools) -> ChiSquareTest:
        """Return the likelihood-ratio test of a smaller fit, which has these columns."""
        if not (df := int(self.problem.kept.sum() - kept.sum())):
            return ChiSquareTest.of(0, math.nan)
        rise = max(2 * (self.partial.log - log_likelihood), 0)
        return corrected_test(rise, df, ~kept[self.problem.kept], self._sandwich, self._clustering)

    def overall_tests(self) -> Row:
        """Return the likelihood-ratio, Wald and score chi-squares for all terms together, and the first's p-value."""
        score, ratio = self.null.score(), self._ratio_test(self.null.log, np.zeros_like(self.problem.kept))
        tests: Row = {
            "likelihood_ratio": ratio.chi_square,
            "wald": self.coefficients @ inverse(self._sandwich.covariance) @ self.coefficients,
            "score": score @ inverse(self._score_variance(self.null)) @ score,
            "df": ratio.df,
            "p_value": ratio.p_value,
        }
        return tests | {"wald": math.nan, "score": math.nan} if ratio.too_few_groups else tests

    def proportionality(self, column_sets: list[Bools]) -> Iterator[ChiSquareTest]:
        """Yield, for each set of kept columns, the score test that its effect changes with the Kaplan-Meier curve."""
        rows, sets, partial = self.problem.rows, self.problem.sets, self.partial
        curve = kaplan_meier(follow_up_of(rows).time, sets.ended, rows.count, rows.weight)
        # The Kaplan-Meier incidence just before each event time.
        trend = np.r_[0, curve.share[curve.time[1:].searchsorted(sets.times)]]
        trend -= np.average(trend, weights=sets.events)
        trend /= np.abs(trend[1:]).max() or 1
        explained = self._inverse @ (crossed := partial.information(trend))
        naive: Floats = partial.information(trend**2) - crossed @ explained
        score, variance, clustering = partial.score(trend), naive, None
        if self.problem.sampling.needs_sandwich:
            residuals = partial.score_residuals(trend) - explained.T @ self._residuals
            variance = self.problem.sampling.score_covariance(residuals)
            clustering = self.problem.clustering(naive, residuals)
        for columns in column_sets:
            within, df = (naive if clustering else variance)[np.ix_(columns, columns)], int(columns.sum())
            if not np.linalg.eigvalsh(within)[0] > 1e-8:
                yield ChiSquareTest.of(df, math.nan)
            elif clustering:
                yield clustering.wald_test(score, variance, columns)
            else:
                yield ChiSquareTest.of(df, float(score[columns] @ np.linalg.solve(within, score[columns])))
