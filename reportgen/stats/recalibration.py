"""Fits the outcome on a model's log-odds by logistic regression, for the calibration intercept and slope."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Estimate, Floats, logistic, logit, undefined, wald
from reportgen.stats.links import likelihood
from reportgen.stats.newton import Point, inverse, maximise
from reportgen.stats.scores import ScoreTable
from reportgen.stats.variance import Design, Sandwich
from reportgen.wording import say


@dataclass(frozen=True)
class LogisticFit:
    """The coefficients of a logistic recalibration, with their covariance."""

    coefficients: Floats
    sandwich: Sandwich
    deviance: float
    degrees_of_freedom: float  # Student's t for the coefficients' intervals and tests uses these

    @property
    def covariance(self) -> Floats:
        return self.sandwich.covariance

    def estimate(self, index: int) -> Estimate:
        """Return the intercept (0) or the slope (1) with its interval."""
        return wald(self.coefficients[index], self.covariance[index, index], degrees=self.degrees_of_freedom)


@dataclass(frozen=True)
class Recalibration:
    """The calibration intercept and slope of a model's predictions.

    Cases predicted at exactly 0 or 1 have no log-odds. As in R's val.prob, they are left out.
    """

    cases: float  # the number of cases that the fits use
    left_out: float  # the number of cases predicted at exactly 0 or 1
    intercept: Estimate  # calibration-in-the-large: the intercept with the slope fixed at 1
    slope: Estimate
    null_deviance: float = math.nan
    deviance: float = math.nan  # the deviance of the predictions before recalibration
    free: LogisticFit | None = None  # the fit of both intercept and slope, or None if it has no finite maximum


def recalibrate(table: ScoreTable) -> Recalibration:
    """Fit the intercept with the slope fixed at 1, and then both together."""
    uncertain = (table.p > 0) & (table.p < 1)
    inside = slice(None) if uncertain.all() else uncertain  # a slice spares the copies
    cases = float(table.count[:, inside].sum())
    left_out = table.cases - cases
    mass = table.mass[:, inside]
    if not mass.sum(axis=1).all():
        missing = undefined(table.one_class or "one outcome has only predictions of exactly 0 or 1")
        return Recalibration(cases, left_out, missing, missing)
    scale = cases / mass.sum()
    mass, design = mass * scale, table.design.subset(inside)
    log_odds = logit(table.p[inside])
    ones = np.ones_like(log_odds)
    base = np.log(mass[1].sum() / mass[0].sum())
    centred = np.array([base - mass.sum(axis=0) @ log_odds / cases])
    level = _fit(ones[None], log_odds, (np.zeros(1), centred), mass, design, scale)
    no_slope = _why_no_slope(log_odds, mass)
    starts = np.array([level.coefficients[0] if level else 0.0, 1]), np.array([base, 0])
    free = None if no_slope else _fit(np.stack([ones, log_odds]), 0 * ones, starts, mass, design, scale)
    unsettled = "the logistic fit does not converge"
    return Recalibration(
        cases,
        left_out,
        intercept=level.estimate(0) if level else undefined(unsettled),
        slope=free.estimate(1) if free else undefined(no_slope or unsettled),
        null_deviance=_deviance(np.array([base]), mass.sum(axis=1, keepdims=True)),
        deviance=_deviance(log_odds, mass),
        free=free,
    )


def _why_no_slope(log_odds: Floats, mass: Floats) -> str:
    """Return why the slope has no finite estimate, or an empty string if it has one."""
    if len(log_odds) == 1:
        return say("every {case} has the same prediction")
    non_events, events = log_odds[mass[0] > 0], log_odds[mass[1] > 0]
    if non_events[-1] <= events[0] or events[-1] <= non_events[0]:
        return say("the predictions separate {events} from {non_events}, so the slope is infinite")
    return ""


def _deviance(log_odds: Floats, mass: Floats) -> float:
    return float(-2 * (mass.sum(axis=0) @ likelihood("logit", log_odds, False).log + mass[1] @ log_odds))


def _fit(
    terms: Floats, offset: Floats, starts: tuple[Floats, Floats | None], mass: Floats, design: Design, scale: float
) -> LogisticFit | None:
    """Return the logistic fit on these terms, or None if it has no finite maximum.

    `starts` are a guess, and where to begin again if it proves a poor one. `mass` holds the design's weights times
    `scale`.
    """
    pooled = mass.sum(axis=0)

    def at(coefficients: Floats) -> Point:
        log_odds = offset + coefficients @ terms
        per_case = likelihood("logit", log_odds, False)
        deviance = -2 * float(pooled @ per_case.log + mass[1] @ log_odds)
        return Point(
            deviance, terms @ (mass[1] + pooled * per_case.slope), (terms * (pooled * per_case.curvature)) @ terms.T
        )

    maximum = maximise(at, starts[0], pooled.sum(), starts[1])
    if not maximum.settled:
        return None
    naive = inverse(maximum.information)
    if design.needs_sandwich:
        fitted = logistic(offset + maximum.coefficients @ terms)
        sandwich = design.sandwich(naive, terms, scale * np.stack([-fitted, 1 - fitted]))
    else:
        sandwich = Sandwich.model_based(naive)
    return LogisticFit(maximum.coefficients, sandwich, maximum.deviance, design.degrees_of_freedom)
