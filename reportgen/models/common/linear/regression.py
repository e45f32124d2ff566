"""Fits a GLM of any family by maximum likelihood, on any of its design's columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.base import CannotFit
from reportgen.models.common.linear.cluster_support import ClusterSupport
from reportgen.models.common.linear.design import check_size
from reportgen.models.common.linear.response import Response
from reportgen.models.common.linear.standardising import centre_and_scale, clearly_independent, independent
from reportgen.models.common.linear.support import unbounded_fractions
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.families import AmountFamily, Cases, Family, MeanFamily
from reportgen.stats.families.base import Outcomes
from reportgen.stats.newton import Gradient, Maximum, Point, inverse, maximise
from reportgen.stats.products import blocks, weighted_products
from reportgen.stats.quasi_newton import finite_maximum
from reportgen.stats.rao_scott import effective_parameters, few_clusters, jackknife
from reportgen.stats.variance import Design, Sandwich, design_of_rows
from reportgen.workers.once import cached_property

SEPARATED_BELOW = 1e-5  # a deviance of events or classes below this means complete separation
EXACT_BELOW = 1e-10  # amounts are fitted exactly if the terms leave less than this share of their deviance
WIDE = 150  # from this many coefficients, many steps by the gradient cost less than a few by the information


@dataclass(frozen=True)
class Regression:
    """A standardised design and its outcomes, ready for fits on any of its columns.

    A column has one coefficient, except in a model of classes, where `layout` says which are whose.
    """

    response: Response
    values: Floats  # the transposed design matrix
    outcome: Outcomes
    offset: Floats | None
    mass: Floats  # each row's total weight, scaled to add up to the number of cases
    count: Floats  # cases per row
    weighted: bool  # true if the cases' weights differ
    cluster: Ints | None
    centre: Floats
    std: Floats

    @classmethod
    def of(cls, design: Floats, rows: Rows, response: Response) -> "Regression":
        """Prepare a design matrix, whose first column is the intercept. The rest are standardised in place."""
        check_size(len(design), len(response.family.layout(design.shape[1])))
        share = rows.mass / rows.mass.sum()
        cases = response.outcome(rows), response.offsets(rows), share * rows.cases, rows.count
        return cls(response, design.T, *cases, rows.weighted, rows.cluster, *centre_and_scale(design, share))

    def without(self, rows: Ints) -> "Regression":
        """Return the regression in which these rows have no weight. The design matrix is shared, not copied."""
        mass = self.mass.copy()
        mass[rows] = 0
        return replace(self, mass=mass)

    @property
    def family(self) -> Family:
        return self.response.family

    @cached_property
    def cases(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def layout(self) -> Ints:
        """The column of each coefficient."""
        return self.family.layout(len(self.values))

    @cached_property
    def scale(self) -> float:
        """The order of magnitude of one case's deviance, which for amounts depends on their unit."""
        if not (self.response.is_amount and isinstance(self.family, MeanFamily)):
            return 1.0
        mean = np.average(self.outcome, weights=self.mass, keepdims=True)
        rounding = 1e-14 * float((mean**2 / self.family.variance(mean))[0])
        return abs(self._deviance_about_mean) / self.cases + rounding

    @cached_property
    def _deviance_about_mean(self) -> float:
        return self.family.null_deviance(self.outcome, self.mass)

    @cached_property
    def null_deviance(self) -> float:
        """The deviance of the model without terms. As in R, it keeps the offset."""
        return self._deviance_about_mean if self.offset is None else self.fit(np.arange(1)).deviance

    @property
    def perfect_below(self) -> float:
        """The deviance under which the terms reproduce every outcome."""
        return EXACT_BELOW * self.scale * self.cases if self.response.is_amount else SEPARATED_BELOW

    @property
    def unevenly_sampled(self) -> bool:
        """True if weights or clusters make the likelihood overstate the evidence."""
        return self.weighted or self.cluster is not None

    @cached_property
    def sampling(self) -> Design | None:
        """How the rows were sampled, or None if the model's own covariance is used."""
        if not self.unevenly_sampled and self.response.errors != "robust":
            return None
        return design_of_rows(self.count, self.mass / self.count, self.cluster)

    @property
    def is_wide(self) -> bool:
        return len(self.layout) >= WIDE

    @cached_property
    def gram(self) -> Floats:
        """The weighted mean product of each pair of standardised columns."""
        return weighted_products(self.values, self.mass / self.cases)

    @cached_property
    def _independent(self) -> Bools:
        if self.is_wide and clearly_independent(self.values, self.mass / self.cases):
            return np.ones(len(self.values), bool)
        return independent(self.gram)

    def estimable(self, columns: Ints) -> Ints:
        """Return these columns without the aliased ones. As in R, those are determined by the columns before them."""
        if self._independent[columns].all():
            return columns
        return columns[independent(self.gram[columns][:, columns])]

    def coefficients_of(self, columns: Ints) -> Ints:
        """Return the indices of these columns' coefficients, among those of every column."""
        return columns if len(self.layout) == len(self.values) else np.flatnonzero(np.isin(self.layout, columns))

    @cached_property
    def null(self) -> Floats:
        """The coefficients of every column in the model without terms, or with an offset a start towards them."""
        intercepts = self.family.intercepts(self.outcome, self.mass, self.offset)
        return np.append(intercepts, np.zeros(len(self.layout) - len(intercepts)))

    def fit(self, columns: Ints, guess: Floats | None = None, rough: bool = False) -> "Solution":
        """Fit the model on these columns, which rise from 0, the intercept.

        `guess` has the standardised coefficients of every column of the regression. A `rough` fit stops early.
        Raises CannotFit if the likelihood has no maximum or cannot be computed.
        """
        kept = self.estimable(columns)
        estimated = self.coefficients_of(kept)
        null = self.null[estimated]
        if guess is None and len(estimated) >= WIDE:
            with np.errstate(all="ignore"):
                information = self.at(kept, null).information
            if np.isfinite(information).all():
                guess = self.search(kept, null, inverse(information))
        start, fallback = (null, None) if guess is None else (guess[estimated], null)
        with np.errstate(all="ignore"):  # a step that overshoots is halved
            maximum = maximise(partial(self.at, kept), start, self.cases, fallback, rough, self.scale)
        if maximum.deviance == -math.inf:
            raise CannotFit(unbounded_fractions(self.outcome, self.count))
        if not math.isfinite(maximum.deviance):
            raise CannotFit("its offset gives impossible means. An offset is on the scale of the link, such as a log.")
        return Solution(self, columns, kept, maximum)

    def search(self, kept: Ints, start: Floats, covariance: Floats) -> Floats | None:
        """Return the estimates on these independent columns by gradients alone, or None if they are not found so.

        `start` and its rough `covariance` are for those columns. The result is for every column, as a guess is.
        """
        estimated, padded = self.coefficients_of(kept), np.zeros(len(self.layout))

        def gradient(coefficients: Floats) -> Gradient:
            padded[estimated] = coefficients  # zeros for the other columns spare a copy of the design
            parts = [self.family.gradient(cases, padded) for cases in self.parts()]
            deviance, score = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
            return Gradient(float(deviance), score[estimated])

        with np.errstate(all="ignore"):  # a step that overshoots is halved
            found = finite_maximum(gradient, start, covariance, self.scale)
        if found is None:
            return None
        padded[estimated] = found
        return padded

    def to_own_units(self, columns: Ints) -> Floats:
        """Return the matrix that turns these columns' standardised coefficients into those of the given columns."""
        layout, loadings = columns[self.family.layout(len(columns))], self.family.loadings(len(columns))
        matrix = np.diag(1 / self.std[layout])
        matrix[: len(loadings)] -= loadings * self.centre[layout] / self.std[layout]
        return matrix

    def part(self, rows: slice | Ints = slice(None), columns: Ints | None = None) -> Cases:
        """Return some rows, on some columns. A slice of rows on all the columns is not copied."""
        values = self.values[:, rows]
        return Cases(
            values if columns is None or len(columns) == len(values) else values[columns],
            self.outcome[rows],
            self.mass[rows],
            None if self.offset is None else self.offset[rows],
        )

    def parts(self, columns: Ints | None = None) -> Iterator[Cases]:
        """Yield all the rows, in blocks that fit in the processor's cache."""
        return (self.part(rows, columns) for rows in blocks(len(self.mass)))

    def at(self, kept: Ints, coefficients: Floats) -> Point:
        """Return the deviance and its derivatives at these coefficients of the kept columns."""
        points = (self.family.point(cases, coefficients) for cases in self.parts(kept))
        deviance, score, information = next(points)
        for point in points:
            deviance += point.deviance
            score += point.score
            information += point.information
        return Point(deviance, score, information)


@dataclass(frozen=True)
class Solution:
    """A fit on some of a regression's columns, in standardised terms."""

    regression: Regression
    columns: Ints
    kept: Ints  # those of `columns` that are not aliased
    maximum: Maximum

    @property
    def deviance(self) -> float:
        return self.maximum.deviance

    @property
    def perfect(self) -> bool:
        """True if the terms reproduce every outcome."""
        return abs(self.deviance) < self.regression.perfect_below

    @cached_property
    def estimated(self) -> Ints:
        """The indices of the coefficients in the fit, among those of every column of the regression."""
        return self.regression.coefficients_of(self.kept)

    @property
    def layout(self) -> Ints:
        """The column of each coefficient in the fit."""
        return self.regression.layout[self.estimated]

    @property
    def size(self) -> int:
        """The number of coefficients in the fit."""
        return len(self.maximum.coefficients)

    @property
    def residual_degrees(self) -> int:
        return round(self.regression.cases) - self.size

    @property
    def parameters(self) -> float:
        """The number of coefficients, or with weights or clusters their effective number."""
        if not self.regression.unevenly_sampled:
            return self.size
        return effective_parameters(self.uncertainty, self.regression.cluster is not None)

    @property
    def coefficients(self) -> Floats:
        """The coefficients of every column of the regression, with zero for those that are not in the fit."""
        padded = np.zeros(len(self.regression.layout))
        padded[self.estimated] = self.maximum.coefficients
        return padded

    @property
    def linear(self) -> Floats:
        """Each row's linear predictor, in a family that has only one."""
        return self.regression.part().with_offset(self.coefficients @ self.regression.values)

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate of the factor in the outcome's variance, or 1 if the model has none."""
        return self.pearson_dispersion if self.regression.response.has_dispersion else 1.0

    @cached_property
    def pearson_dispersion(self) -> float:
        """Pearson's chi-square over the residual degrees of freedom. A perfect fit leaves it tiny, and not zero."""
        regression, family = self.regression, self.regression.family
        assert isinstance(family, MeanFamily)
        mean = family.mean(self.linear)
        chi_square = float(regression.mass @ ((regression.outcome - mean) ** 2 / family.variance(mean)))
        return max(chi_square, regression.perfect_below) / max(self.residual_degrees, 1)

    @cached_property
    def likelihood_loss(self) -> float:
        """Minus twice the log-likelihood, as in R's AIC, or NaN if the family has only a quasi-likelihood."""
        regression, family = self.regression, self.regression.family
        if not regression.response.has_likelihood:
            return math.nan
        if not isinstance(family, AmountFamily):
            return self.deviance
        poisson = family.distribution == "poisson"
        dispersion = 1 if poisson else max(self.deviance, regression.perfect_below) / regression.cases
        return -2 * family.log_likelihood(self.linear, regression.outcome, regression.mass, dispersion)

    def information_criterion(self, penalty: float) -> float:
        """Return the AIC for a penalty of 2, or the BIC for the logarithm of the cases. A dispersion counts as 1."""
        fits_dispersion = self.regression.response.distribution in ("gaussian", "gamma")
        return self.likelihood_loss + penalty * (self.parameters + (1 if fits_dispersion else 0))

    def criterion(self, penalty: float, largest: "Solution") -> float:
        """Return the criterion that ranks the models within `largest`, whose dispersion a quasi-likelihood takes."""
        if not self.regression.response.is_quasi:
            return self.information_criterion(penalty)
        return self.deviance / largest.dispersion + penalty * self.parameters

    @cached_property
    def naive(self) -> Floats:
        """The inverse information of the standardised coefficients in the fit, for a dispersion of 1."""
        regression, family = self.regression, self.regression.family
        if family.reports_newtons_information:
            return inverse(self.maximum.information)
        parts = [family.reported_information(cases, self.maximum.coefficients) for cases in regression.parts(self.kept)]
        return inverse(np.sum(parts, axis=0))

    @property
    def _score_terms(self) -> tuple[Floats, Floats | float]:
        return self.regression.family.score_terms(self.regression.part(), self.coefficients)

    @cached_property
    def uncertainty(self) -> Sandwich:
        """The covariance of the standardised coefficients in the fit."""
        regression = self.regression
        if (sampling := regression.sampling) is None:
            return Sandwich.model_based(self.naive * self.dispersion)
        if members := few_clusters(regression.cluster, regression.count, self.size):
            sandwich = jackknife(self.naive, map(self._score_and_information, members))
        else:
            sandwich = sampling.sandwich(self.naive, *self._score_terms, self.estimated)
        return Sandwich(self.naive * self.dispersion, sandwich.effects / self.dispersion)

    def _score_and_information(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return these rows' parts of the score and of the information."""
        family, cases = self.regression.family, self.regression.part(rows, self.kept)
        terms, residuals = family.score_terms(cases, self.maximum.coefficients)
        return terms @ (cases.mass * residuals), family.reported_information(cases, self.maximum.coefficients)

    @cached_property
    def clustering(self) -> ClusterSupport | None:
        """The support for the robust errors of the standardised coefficients in the fit, if they need any."""
        return self.support_of(np.eye(self.size))

    def support_of(self, contrasts: Floats) -> ClusterSupport | None:
        """Return how well the groups or cases support the robust error of each row of `contrasts`.

        Without groups, only a model of amounts needs this. An event's or class's variance is bounded by its mean.
        """
        regression, family = self.regression, self.regression.family
        if regression.sampling is None or (regression.cluster is None and not regression.response.is_amount):
            return None
        loadings = np.zeros((len(contrasts), len(regression.layout)))
        loadings[:, self.estimated] = contrasts @ self.naive
        naive = contrasts @ self.naive @ contrasts.T * self.dispersion
        if regression.cluster is not None:
            terms, residuals = self._score_terms
            influences, square = (loading @ terms * residuals for loading in loadings), regression.mass**2
            return ClusterSupport.of(naive, influences, square / regression.count, regression.cluster, self.size)
        assert isinstance(family, MeanFamily)
        # The model's variances stand in for the squared residuals, which a fit shrinks where the cases are few.
        variances = family.expected_curvature(self.linear) * (regression.mass / regression.count) ** 2
        parts = (
            ((loadings @ regression.values[:, rows]) ** 2 * variances[rows], regression.count[rows])
            for rows in blocks(len(variances))
        )
        return ClusterSupport.of_single_cases(naive, parts, self.residual_degrees)
