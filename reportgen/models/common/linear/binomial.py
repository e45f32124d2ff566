"""Fits a binomial GLM by maximum likelihood, and detects aliased columns and separation."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.common.linear.cluster_support import ClusterSupport
from reportgen.models.common.linear.coefficients import Coefficients
from reportgen.stats.estimates import Bools, Floats, Ints, divide
from reportgen.stats.links import Link, expected_curvature, likelihood, linear_of, slope
from reportgen.stats.newton import SETTLED_BELOW, Maximum, Point, inverse, maximise
from reportgen.stats.products import blocks, weighted_products
from reportgen.stats.rao_scott import few_clusters, jackknife
from reportgen.stats.separation import shrink_diverging
from reportgen.stats.variance import Design, Sandwich, design_of_rows

ALIASED_BELOW = 1e-11  # a column is aliased if earlier ones leave less than this share of its variance
# A standardised coefficient with a standard error above the first suggests separation, and above the second shows it.
SUSPECT_ERROR, BOUNDLESS_ERROR = 1e3, 1e6
SEPARATED_BELOW = 1e-5  # a deviance below this means complete separation
GIVEAWAY_SHARE = 0.5  # separating this share of the rarer outcome suggests target leakage


@dataclass(frozen=True)
class BinomialFit(Coefficients):
    """The coefficients and deviances of a binomial GLM. The intercept comes first."""

    deviance: float
    null_deviance: float
    parameters: float  # the number of coefficients; with weights or clusters, Lumley and Scott's effective number

    @property
    def separates_all(self) -> bool:
        """True if the terms predict every case with certainty."""
        return self.converged and self.deviance < SEPARATED_BELOW


def fit_binomial(design: Floats, rows: Rows, link: Link) -> BinomialFit:
    """Fit a GLM on every column of a design matrix. The first is the intercept; the rest are standardised in place."""
    regression = Regression.of(design, rows, link)
    return regression.fit(np.arange(design.shape[1])).summary()


@dataclass(frozen=True)
class Regression:
    """A standardised design and its outcomes, ready for fits on any of its columns."""

    link: Link
    values: Floats  # the transposed design matrix
    event: Bools
    mass: Floats  # each row's total weight, scaled to add up to the number of cases
    count: Floats | None  # cases per row; None unless weights or clusters call for a sandwich covariance
    cluster: Ints | None
    centre: Floats
    std: Floats
    gram: Floats  # the weighted mean product of each pair of standardised columns

    @classmethod
    def of(cls, design: Floats, rows: Rows, link: Link) -> "Regression":
        """Prepare a design matrix, whose first column is the intercept. The rest are standardised in place."""
        share, count = rows.mass / rows.mass.sum(), rows.count if rows.weighted or rows.cluster is not None else None
        return cls(link, design.T, rows.outcome, share * rows.cases, count, rows.cluster, *standardise(design, share))

    def without(self, rows: Ints) -> "Regression":
        """Return the regression in which these rows have no weight. The design matrix is shared, not copied."""
        mass = self.mass.copy()
        mass[rows] = 0
        return replace(self, mass=mass, gram=weighted_products(self.values, mass / mass.sum()))

    @cached_property
    def cases(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def rate(self) -> float:
        """The weighted event rate."""
        return min(float(self.mass @ self.event / self.cases), 1 - 1e-15)  # very uneven weights round it to 1

    @cached_property
    def sampling(self) -> Design | None:
        """How the rows were sampled, or None if the model's own covariance holds."""
        return None if self.count is None else design_of_rows(self.count, self.mass / self.count, self.cluster)

    @cached_property
    def _independent(self) -> Bools:
        return independent(self.gram)

    def estimable(self, columns: Ints) -> Ints:
        """Return these columns without the aliased ones. As in R, those are determined by the columns before them."""
        if self._independent[columns].all():
            return columns
        return columns[independent(self.gram[columns][:, columns])]

    def null(self, size: int) -> Floats:
        """Return the coefficients of the model with an intercept only."""
        return np.append(linear_of(self.link, self.rate), np.zeros(size - 1))

    def fit(self, columns: Ints, guess: Floats | None = None, rough: bool = False) -> "Solution":
        """Fit the model on these columns, which rise from 0, the intercept.

        `guess` has a standardised coefficient for every column of the regression. A `rough` fit stops early.
        """
        kept = self.estimable(columns)
        null = self.null(len(kept))
        start, fallback = (null, None) if guess is None else (guess[kept], null)
        with np.errstate(over="ignore", invalid="ignore"):  # a step that overshoots is halved
            maximum = maximise(partial(self.at, kept), start, self.cases, fallback, rough)
        return Solution(self, columns, kept, maximum)

    def scores(self, coefficients: Floats) -> Floats:
        """Return the gradient of the log-likelihood at each row of `coefficients`, which covers every column."""
        total = np.zeros_like(coefficients)
        for rows in blocks(len(self.mass)):
            slopes = slope(self.link, coefficients @ self.values[:, rows], self.event[rows])
            slopes *= self.mass[rows]
            total += slopes @ self.values[:, rows].T
        return total

    def at(self, kept: Ints, coefficients: Floats) -> Point:
        """Return the deviance and its derivatives at these coefficients of the kept columns."""
        deviance, score, information = 0.0, np.zeros(len(kept)), np.zeros((len(kept), len(kept)))
        chosen = slice(None) if len(kept) == len(self.values) else kept
        for rows in blocks(len(self.mass)):
            block, mass = self.values[chosen, rows], self.mass[rows]
            per_row = likelihood(self.link, coefficients @ block, self.event[rows])
            deviance -= 2 * float(mass @ per_row.log)
            score += block @ (mass * per_row.slope)
            information += weighted_products(block, np.abs(mass * per_row.curvature))
        return Point(deviance, score, information)


@dataclass(frozen=True)
class Solution:
    """A fit on some of a regression's columns, in standardised terms."""

    regression: Regression
    columns: Ints
    kept: Ints  # the indices in `columns` that are not aliased
    maximum: Maximum

    @property
    def deviance(self) -> float:
        return self.maximum.deviance

    @property
    def parameters(self) -> float:
        """The number of coefficients, or under a sandwich covariance their effective number."""
        if self.regression.count is None:
            return len(self.kept)
        effective = float(np.trace(self.uncertainty.effects))
        # Few clusters understate the sandwich, and must not make a coefficient cheaper than independent cases would.
        return effective if self.regression.cluster is None else max(len(self.kept), effective)

    @property
    def coefficients(self) -> Floats:
        """The coefficient of every column of the regression, with zero for those that are not in the fit."""
        padded = np.zeros(len(self.regression.values))
        padded[self.kept] = self.maximum.coefficients
        return padded

    @property
    def linear(self) -> Floats:
        """Each row's linear predictor."""
        return self.coefficients @ self.regression.values

    @cached_property
    def naive(self) -> Floats:
        """The inverse information of the standardised coefficients that are kept."""
        regression, link, information = self.regression, self.regression.link, self.maximum.information
        if link != "logit":  # the expected information gives R's standard errors
            weights = regression.mass * expected_curvature(link, self.linear)
            information = weighted_products(regression.values, weights)[self.kept][:, self.kept]
        return inverse(information)

    @property
    def _residuals(self) -> Floats:
        return likelihood(self.regression.link, self.linear, self.regression.event).slope

    @cached_property
    def uncertainty(self) -> Sandwich:
        """The covariance of the standardised coefficients that are kept."""
        if (sampling := self.regression.sampling) is None:
            return Sandwich.model_based(self.naive)
        if members := few_clusters(self.regression.cluster, self.regression.count, len(self.kept)):
            return jackknife(self.naive, map(self._score_and_information, members))
        return sampling.sandwich(self.naive, self.regression.values, self._residuals, self.kept)

    def _score_and_information(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return these rows' parts of the score and of the expected information."""
        regression = self.regression
        block, mass = regression.values[np.ix_(self.kept, rows)], regression.mass[rows]
        linear = self.maximum.coefficients @ block
        score = block @ (mass * likelihood(regression.link, linear, regression.event[rows]).slope)
        return score, weighted_products(block, mass * expected_curvature(regression.link, linear))

    @cached_property
    def clustering(self) -> ClusterSupport | None:
        """The groups' support for the standardised coefficients that are kept, or None for independent cases."""
        return self._clustering_of(np.eye(len(self.kept)))

    def _clustering_of(self, contrasts: Floats) -> ClusterSupport | None:
        """Return the groups' support for each row of `contrasts`, which combines the coefficients that are kept."""
        regression = self.regression
        if regression.cluster is None or regression.count is None:
            return None
        loadings, residuals = np.zeros((len(contrasts), len(regression.values))), self._residuals
        loadings[:, self.kept] = contrasts @ self.naive
        influences = (loading @ regression.values * residuals for loading in loadings)
        naive, square = contrasts @ self.naive @ contrasts.T, regression.mass**2 / regression.count
        return ClusterSupport.of(naive, influences, square, regression.cluster, len(self.kept))

    def _finite_coefficients(self) -> Floats:
        """Return estimates that predict no case with certainty, unless the terms give the outcome away.

        Such a leak must show in the figures as it is.
        """
        regression, estimates = self.regression, self.maximum.coefficients
        certain = likelihood(regression.link, self.linear, regression.event).log > -SEPARATED_BELOW
        rarer = regression.event if regression.rate <= 0.5 else ~regression.event
        if np.average(certain[rarer], weights=regression.mass[rarer]) >= GIVEAWAY_SHARE:
            return estimates
        at, design = partial(regression.at, self.kept), regression.values[self.kept].T
        return shrink_diverging(at, estimates, regression.null(len(estimates)), design, regression.mass)

    def summary(self) -> BinomialFit:
        """Return the fit in the units of the original columns, with the diverging coefficients marked."""
        regression, maximum, rate = self.regression, self.maximum, self.regression.rate
        centre, std = regression.centre[self.columns], regression.std[self.columns]
        aliased = ~np.isin(self.columns, self.kept)
        # Maps standardised coefficients back to the columns as they were given.
        restore = np.diag(1 / std)
        restore[0, 1:] = -centre[1:] / std[1:]
        restore = restore[:, ~aliased]
        coefficients = restore @ maximum.coefficients
        diverging = np.abs(restore @ maximum.step) > SETTLED_BELOW * (np.abs(coefficients) + 1 / std)
        variances = np.abs(np.diag(restore @ self.naive @ restore.T))  # huge ones may round below zero
        errors = np.sqrt(divide(variances, (restore**2).sum(axis=1)))
        diverging |= errors > (SUSPECT_ERROR if diverging.any() else BOUNDLESS_ERROR)
        if maximum.deviance < SEPARATED_BELOW:
            diverging = ~aliased
        elif maximum.converged and diverging.any():
            coefficients = restore @ self._finite_coefficients()
        return BinomialFit(
            coefficients=coefficients,
            covariance=restore @ self.uncertainty.covariance @ restore.T,
            aliased=aliased,
            diverging=diverging & maximum.converged,
            std=std,
            converged=maximum.converged,
            clustering=self._clustering_of(restore),
            deviance=maximum.deviance,
            null_deviance=-2 * regression.cases * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate)),
            parameters=self.parameters,
        )


def standardise(design: Floats, share: Floats) -> tuple[Floats, Floats, Floats]:
    """Standardise every column but the intercept, in place.

    Return each column's mean and standard deviation, and the mean products of the new columns.
    """
    values = design.T
    centre = np.r_[0, values[1:] @ share]
    values -= centre[:, None]
    gram = weighted_products(values, share)
    # What rounding leaves of a constant column is constant too, and so is aliased with the intercept.
    std = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    std[0] = 1
    values /= std[:, None]
    return centre, std, gram / np.outer(std, std)


def independent(gram: Floats) -> Bools:
    """Mark the columns that are not linear combinations of those before them."""
    factor = np.zeros_like(gram)  # the Cholesky factor, with a row of zeros for each aliased column
    for index in range(len(gram)):
        residual = gram[index, index:] - factor[:index, index] @ factor[:index, index:]
        if residual[0] > ALIASED_BELOW:
            factor[index, index:] = residual / np.sqrt(residual[0])
    return np.asarray(factor.diagonal() > 0)
