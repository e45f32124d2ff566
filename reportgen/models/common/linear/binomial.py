"""Maximum likelihood for a binomial GLM, with what it takes to trust the result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.common.linear.coefficients import Coefficients
from reportgen.stats.estimates import Bools, Floats, Ints, divide
from reportgen.stats.links import Link, expected_curvature, likelihood, linear_of, slope
from reportgen.stats.newton import SETTLED_BELOW, Maximum, Point, inverse, maximise
from reportgen.stats.separation import shrink_diverging

ALIASED_BELOW = 1e-11  # the share of a column's variance that earlier columns leave unexplained
# Standard errors, for each standard deviation, that show separation with other evidence and without it.
SUSPECT_ERROR, BOUNDLESS_ERROR = 1e3, 1e6
SEPARATED_BELOW = 1e-5  # a deviance: one case on the wrong side, or in doubt, would cost far more
GIVEAWAY_SHARE = 0.5  # of the rarer outcome: safe levels that hold no event at all are common, and honest
BLOCK_ROWS = 4096  # are worked on at a time: they stay in the cache, and no copy of the design is made


@dataclass(frozen=True)
class BinomialFit(Coefficients):
    """The intercept comes first."""

    deviance: float
    null_deviance: float
    parameters: float  # with weights, the effective number (Lumley and Scott)

    @property
    def separates_all(self) -> bool:
        return self.converged and self.deviance < SEPARATED_BELOW


def fit_binomial(design: Floats, rows: Rows, link: Link) -> BinomialFit:
    """The design's first column is the intercept. It is standardised in place."""
    regression = Regression.of(design, rows, link)
    return regression.fit(np.arange(design.shape[1])).summary()


@dataclass(frozen=True)
class Regression:
    """A standardised design and its outcomes, ready for fits on any of its columns."""

    link: Link
    values: Floats  # a row for each column of the design
    event: Bools
    mass: Floats  # adds up to the number of cases
    count: Floats | None  # if weights differ
    centre: Floats
    spread: Floats
    gram: Floats  # the columns' mean products

    @classmethod
    def of(cls, design: Floats, rows: Rows, link: Link) -> "Regression":
        """The design's first column is the intercept. It is standardised in place."""
        share, count = rows.mass / rows.mass.sum(), rows.count if rows.weighted else None
        return cls(link, design.T, rows.outcome, share * rows.cases, count, *standardise(design, share))

    def without(self, places: Ints) -> "Regression":
        """These rows count for nothing. The design is shared, not copied."""
        mass = self.mass.copy()
        mass[places] = 0
        return replace(self, mass=mass, gram=_products(self.values, mass / mass.sum()))

    @cached_property
    def cases(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def rate(self) -> float:
        return min(float(self.mass @ self.event / self.cases), 1 - 1e-15)  # very uneven weights round it to 1

    @cached_property
    def _independent(self) -> Bools:
        return independent(self.gram)

    def estimable(self, columns: Ints) -> Ints:
        """As in R, a column is dropped when the columns before it already determine it."""
        if self._independent[columns].all():
            return columns
        return columns[independent(self.gram[columns][:, columns])]

    def null(self, size: int) -> Floats:
        """Return the coefficients of the model with an intercept only."""
        return np.append(linear_of(self.link, self.rate), np.zeros(size - 1))

    def fit(self, columns: Ints, guess: Floats | None = None, rough: bool = False) -> "Solution":
        """`columns` rise from 0, the intercept. `guess` has a standardised coefficient for every column."""
        kept = self.estimable(columns)
        null = self.null(len(kept))
        start, fallback = (null, None) if guess is None else (guess[kept], null)
        with np.errstate(over="ignore", invalid="ignore"):  # a step that overshoots is halved
            found = maximise(partial(self.at, kept), start, self.cases, fallback, rough)
        return Solution(self, columns, kept, found)

    def scores(self, coefficients: Floats) -> Floats:
        """The gradient of the log-likelihood at each row of `coefficients`, which has one for every column."""
        total = np.zeros_like(coefficients)
        for rows in blocks(len(self.mass)):
            slopes = slope(self.link, coefficients @ self.values[:, rows], self.event[rows])
            slopes *= self.mass[rows]
            total += slopes @ self.values[:, rows].T
        return total

    def at(self, kept: Ints, coefficients: Floats) -> Point:
        deviance, score, information = 0.0, np.zeros(len(kept)), np.zeros((len(kept), len(kept)))
        chosen = slice(None) if len(kept) == len(self.values) else kept
        for rows in blocks(len(self.mass)):
            block, mass = self.values[chosen, rows], self.mass[rows]
            each = likelihood(self.link, coefficients @ block, self.event[rows])
            deviance -= 2 * float(mass @ each.log)
            score += block @ (mass * each.slope)
            information += _products(block, np.abs(mass * each.curvature))
        return Point(deviance, score, information)


class Uncertainty(NamedTuple):
    naive: Floats  # the inverse of the information
    effects: Floats  # sandwich over naive covariance; the identity without weights

    @property
    def covariance(self) -> Floats:
        return self.effects @ self.naive


@dataclass(frozen=True)
class Solution:
    """A fit on some of a regression's columns, in standardised terms."""

    regression: Regression
    columns: Ints
    kept: Ints  # those that are not aliased
    maximum: Maximum

    @property
    def deviance(self) -> float:
        return self.maximum.deviance

    @property
    def parameters(self) -> float:
        return len(self.kept) if self.regression.count is None else float(np.trace(self.uncertainty.effects))

    @property
    def coefficients(self) -> Floats:
        """For every column of the regression."""
        padded = np.zeros(len(self.regression.values))
        padded[self.kept] = self.maximum.coefficients
        return padded

    @property
    def linear(self) -> Floats:
        return self.coefficients @ self.regression.values

    @cached_property
    def uncertainty(self) -> Uncertainty:
        regression, link, information = self.regression, self.regression.link, self.maximum.information
        if link != "logit":  # the expected information gives R's standard errors
            information = self._products(regression.mass * expected_curvature(link, self.linear))
        naive = inverse(information)
        if regression.count is None:
            return Uncertainty(naive, np.eye(len(naive)))
        scores = regression.mass * likelihood(link, self.linear, regression.event).slope
        return Uncertainty(naive, naive @ self._products(scores**2 / regression.count))

    def _products(self, weights: Floats) -> Floats:
        return np.asarray(_products(self.regression.values, weights)[self.kept][:, self.kept])

    def _finite_coefficients(self) -> Floats:
        """Return estimates that predict no case with certainty, unless the terms give the outcome away.

        That fault must show in the figures as it is.
        """
        regression, found = self.regression, self.maximum.coefficients
        certain = likelihood(regression.link, self.linear, regression.event).log > -SEPARATED_BELOW
        rarer = regression.event if regression.rate <= 0.5 else ~regression.event
        if np.average(certain[rarer], weights=regression.mass[rarer]) >= GIVEAWAY_SHARE:
            return found
        at, design = partial(regression.at, self.kept), regression.values[self.kept].T
        return shrink_diverging(at, found, regression.null(len(found)), design, regression.mass)

    def summary(self) -> BinomialFit:
        regression, found, rate = self.regression, self.maximum, self.regression.rate
        centre, spread = regression.centre[self.columns], regression.spread[self.columns]
        aliased = ~np.isin(self.columns, self.kept)
        # Maps standardised coefficients back to the columns as they were given.
        restore = np.diag(1 / spread)
        restore[0, 1:] = -centre[1:] / spread[1:]
        restore = restore[:, ~aliased]
        coefficients = restore @ found.coefficients
        diverging = np.abs(restore @ found.step) > SETTLED_BELOW * (np.abs(coefficients) + 1 / spread)
        variances = np.abs(np.diag(restore @ self.uncertainty.naive @ restore.T))  # huge ones may round below zero
        errors = np.sqrt(divide(variances, (restore**2).sum(axis=1)))
        diverging |= errors > (SUSPECT_ERROR if diverging.any() else BOUNDLESS_ERROR)
        if found.deviance < SEPARATED_BELOW:
            diverging = ~aliased
        elif found.converged and diverging.any():
            coefficients = restore @ self._finite_coefficients()
        return BinomialFit(
            coefficients=coefficients,
            covariance=restore @ self.uncertainty.covariance @ restore.T,
            aliased=aliased,
            diverging=diverging & found.converged,
            spread=spread,
            converged=found.converged,
            deviance=found.deviance,
            null_deviance=-2 * regression.cases * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate)),
            parameters=self.parameters,
        )


def standardise(design: Floats, share: Floats) -> tuple[Floats, Floats, Floats]:
    """In place, but for the intercept. Returns each column's mean and spread, and the new columns' mean products."""
    values = design.T
    centre = np.r_[0, values[1:] @ share]
    values -= centre[:, None]
    gram = _products(values, share)
    # What rounding leaves of a constant column is constant too, and so is aliased with the intercept.
    spread = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    spread[0] = 1
    values /= spread[:, None]
    return centre, spread, gram / np.outer(spread, spread)


def blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS))


def _products(values: Floats, weights: Floats) -> Floats:
    """X'WX."""
    total = np.zeros((len(values), len(values)))
    for rows in blocks(len(weights)):
        scaled = values[:, rows] * np.sqrt(weights[rows])
        total += scaled @ scaled.T
    return total


def independent(gram: Floats) -> Bools:
    """The columns that those before them do not determine."""
    factor = np.zeros_like(gram)  # Cholesky's, with a row of zeros for each aliased column
    for place in range(len(gram)):
        residual = gram[place, place:] - factor[:place, place] @ factor[:place, place:]
        if residual[0] > ALIASED_BELOW:
            factor[place, place:] = residual / np.sqrt(residual[0])
    return np.asarray(factor.diagonal() > 0)
