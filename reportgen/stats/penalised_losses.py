"""Defines the losses that the elastic net minimises. Each is evaluated for several fits at once.

An array of linear predictors is indexed by fit, predictor and row. Only the multinomial loss has several predictors.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.families import AmountFamily, Binomial, Cases, MeanFamily
from reportgen.stats.families.base import Outcomes
from reportgen.stats.newton import maximise
from reportgen.workers.once import cached_property

LEAST_PROBABILITY = 1e-5  # as in glmnet, a held-out probability stays this far from 0 and 1
LEAST_SHARE = 1e-12  # stands for the share of a class that a fold's training rows lack
LARGEST_LOG_ODDS, LOG_TOGETHER = 100, 6  # a product of this many of the largest odds does not overflow
LEAST_SQUARES = AmountFamily("gaussian", "identity", 0)


class Loss(ABC):
    """Half the mean deviance of some rows' outcomes."""

    outcome: Outcomes

    @property
    def predictors(self) -> int:
        return 1

    @property
    def is_quadratic(self) -> bool:
        return False

    @abstractmethod
    def intercepts(self, share: Floats) -> Floats:
        """Return the estimates of the model without terms, for rows with these weights."""

    def ridge_unit(self, share: Floats) -> float:
        """Return the divisor of the ridge penalty, which frees it of the outcome's unit."""
        return 1

    @abstractmethod
    def evaluate(self, linear: Floats, shares: Floats, rows: slice) -> tuple[Floats, Floats]:
        """Return these rows' part of each fit's loss, and its gradient in `linear`, which may be overwritten."""

    @abstractmethod
    def hessian(self, design: Floats, predictor: Ints, linear: Floats, share: Floats, rows: slice) -> Floats:
        """Return these rows' part of one fit's Hessian. `predictor` says where each column of `design` enters."""

    @abstractmethod
    def deviances(self, linear: Floats, rows: Ints) -> Floats:
        """Return the deviance of each of these held-out rows under each fit."""

    @abstractmethod
    def predictions(self, linear: Floats, rows: Ints) -> Floats:
        """Return each fit's means for these rows, or their probabilities of each class."""


@dataclass(frozen=True)
class MeanLoss(Loss):
    """The loss of any family with one linear predictor."""

    family: MeanFamily
    outcome: Outcomes
    offset: Floats | None

    @property
    def is_quadratic(self) -> bool:
        return self.family == LEAST_SQUARES

    def with_offset(self, linear: Floats, rows: slice | Ints) -> Floats:
        """Return the only linear predictor, with the offset."""
        return linear[..., 0, :] if self.offset is None else linear[..., 0, :] + self.offset[rows]

    def intercepts(self, share: Floats) -> Floats:
        start = self.family.intercepts(self.outcome, share, self.offset)
        if self.offset is None:
            return start
        at = partial(self.family.point, Cases(np.ones((1, len(share))), self.outcome, share, self.offset))
        with np.errstate(all="ignore"):
            return maximise(at, start, 1, scale=abs(at(start).deviance)).coefficients

    def ridge_unit(self, share: Floats) -> float:
        if not self.is_quadratic:
            return 1
        # glmnet fits a Gaussian outcome after standardising it.
        left = self.outcome if self.offset is None else self.outcome - self.offset
        return float(np.sqrt(share @ (left - share @ left) ** 2)) or 1

    def evaluate(self, linear: Floats, shares: Floats, rows: slice) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):  # a step that overshoots is shortened
            per_row = self.family.likelihood(self.with_offset(linear, rows), self.outcome[rows])
            return -np.einsum("ij,ij->i", shares, per_row.log), -(shares * per_row.slope)[:, None]

    def hessian(self, design: Floats, predictor: Ints, linear: Floats, share: Floats, rows: slice) -> Floats:
        curvature = self.family.likelihood(self.with_offset(linear, rows), self.outcome[rows]).curvature
        scaled = design * np.sqrt(np.abs(share * curvature))[:, None]
        return np.asarray(scaled.T @ scaled)

    def deviances(self, linear: Floats, rows: Ints) -> Floats:
        linear = self.with_offset(linear, rows)
        if isinstance(self.family, Binomial):
            linear = linear.clip(self.family.linear_of(LEAST_PROBABILITY), self.family.linear_of(1 - LEAST_PROBABILITY))
        return -2 * self.family.likelihood(linear, self.outcome[rows]).log

    def predictions(self, linear: Floats, rows: Ints) -> Floats:
        return self.family.mean(self.with_offset(linear, rows))


@dataclass(frozen=True)
class LogisticLoss(MeanLoss):
    """The loss of logistic regression, computed in place and without the curvature, which is much quicker."""

    equal_weights: bool = False  # true if each fit weights all of its rows alike

    @cached_property
    def _sign(self) -> Floats:
        return np.where(self.outcome, -1.0, 1.0)

    def evaluate(self, linear: Floats, shares: Floats, rows: slice) -> tuple[Floats, Floats]:
        wrong_log_odds, sign = self.with_offset(linear, rows), self._sign[rows]
        wrong_log_odds *= sign  # the log-odds against each row's own outcome
        # A single fit is solved to round-off, for which it needs the digits that `log1p` keeps.
        if self.equal_weights and len(shares) > 1 and wrong_log_odds.max() < LARGEST_LOG_ODDS:
            odds = np.exp(wrong_log_odds, out=wrong_log_odds)
            loss = shares.max(axis=1) * _sum_of_logs(odds * (shares > 0) + 1)
        else:
            odds = np.exp(np.clip(wrong_log_odds, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))
            loss = np.einsum("ij,ij->i", shares, np.maximum(np.log1p(odds), wrong_log_odds))
        odds /= odds + 1
        odds *= shares
        odds *= sign
        return loss, odds[:, None]

    def deviances(self, linear: Floats, rows: Ints) -> Floats:
        limit = np.log(1 / LEAST_PROBABILITY - 1)
        return np.asarray(
            2 * np.log(1 + np.exp((self.with_offset(linear, rows) * self._sign[rows]).clip(-limit, limit)))
        )


@dataclass(frozen=True)
class MultinomialLoss(Loss):
    """The multinomial loss as glmnet has it: every class has a predictor, so the penalty favours none of them."""

    outcome: Outcomes
    classes: int

    @property
    def predictors(self) -> int:
        return self.classes

    def intercepts(self, share: Floats) -> Floats:
        return np.log(np.maximum(np.bincount(self.outcome, share, self.classes), LEAST_SHARE))

    def indicators(self, rows: slice | Ints) -> Floats:
        """Return a row for each class, with 1 for its cases and 0 for the others."""
        return np.asarray(self.outcome[rows] == np.arange(self.classes)[:, None], dtype=float)

    def evaluate(self, linear: Floats, shares: Floats, rows: slice) -> tuple[Floats, Floats]:
        linear -= linear.max(axis=1, keepdims=True)
        odds, indicators = np.exp(linear), self.indicators(rows)
        total = odds.sum(axis=1)
        loss = np.einsum("ij,ij->i", shares, np.log(total) - np.einsum("ikj,kj->ij", linear, indicators))
        odds /= total[:, None]
        odds -= indicators
        odds *= shares[:, None]
        return loss, odds

    def hessian(self, design: Floats, predictor: Ints, linear: Floats, share: Floats, rows: slice) -> Floats:
        root = np.sqrt(_softmax(linear)[predictor].T)
        within = design * np.sqrt(share)[:, None] * root
        between = within * root
        return np.asarray(np.where(predictor == predictor[:, None], within.T @ within, 0) - between.T @ between)

    def deviances(self, linear: Floats, rows: Ints) -> Floats:
        own = (_softmax(linear) * self.indicators(rows)).sum(axis=-2)
        return np.asarray(-2 * np.log(own.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))

    def predictions(self, linear: Floats, rows: Ints) -> Floats:
        return _softmax(linear)


def _sum_of_logs(values: Floats) -> Floats:
    """Return the sum of each row's logarithms. Those are slow, so several values are multiplied first."""
    together = math.gcd(values.shape[1], LOG_TOGETHER)
    return np.asarray(np.log(values.reshape(len(values), together, -1).prod(axis=1)).sum(axis=1))


def _softmax(linear: Floats) -> Floats:
    from scipy.special import softmax

    return np.asarray(softmax(linear, axis=-2))
