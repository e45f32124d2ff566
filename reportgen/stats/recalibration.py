"""Logistic fits of the outcome on a model's log-odds: the calibration intercept and slope."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Estimate, Floats, logistic, logit, undefined, wald
from reportgen.stats.links import likelihood
from reportgen.stats.newton import Point, inverse, maximise
from reportgen.stats.scores import ScoreTable


@dataclass(frozen=True)
class LogisticFit:
    coefficients: Floats
    covariance: Floats
    design_effects: Floats  # sandwich over model-based covariance; the identity without weights
    deviance: float

    def estimate(self, index: int) -> Estimate:
        return wald(self.coefficients[index], self.covariance[index, index])


@dataclass(frozen=True)
class Recalibration:
    """Cases predicted at exactly 0 or 1 have no log-odds. As in R's val.prob, they are left out."""

    cases: float
    left_out: float
    intercept: Estimate  # with the slope fixed at 1
    slope: Estimate
    null_deviance: float = math.nan
    deviance: float = math.nan  # of the predictions as they are
    free: LogisticFit | None = None  # intercept and slope both fitted


def recalibrate(table: ScoreTable) -> Recalibration:
    uncertain = (table.p > 0) & (table.p < 1)
    inside = slice(None) if uncertain.all() else uncertain  # a slice spares the copies
    cases = float(table.count[:, inside].sum())
    left_out = table.cases - cases
    mass = table.mass[:, inside]
    if not mass.sum(axis=1).all():
        missing = undefined(table.one_class or "one outcome has only predictions of exactly 0 or 1")
        return Recalibration(cases, left_out, missing, missing)
    scale = cases / mass.sum()
    mass, square = mass * scale, table.square[:, inside] * scale**2 if table.weighted else None
    log_odds = logit(table.p[inside])
    ones = np.ones_like(log_odds)
    base = np.log(mass[1].sum() / mass[0].sum())
    centred = np.array([base - mass.sum(axis=0) @ log_odds / cases])
    level = _fit(ones[None], log_odds, (np.zeros(1), centred), mass, square)
    obstacle = _slope_obstacle(log_odds, mass)
    starts = np.array([level.coefficients[0] if level else 0.0, 1]), np.array([base, 0])
    free = None if obstacle else _fit(np.stack([ones, log_odds]), 0 * ones, starts, mass, square)
    unsettled = "the logistic fit does not converge"
    return Recalibration(
        cases,
        left_out,
        intercept=level.estimate(0) if level else undefined(unsettled),
        slope=free.estimate(1) if free else undefined(obstacle or unsettled),
        null_deviance=_deviance(np.array([base]), mass.sum(axis=1, keepdims=True)),
        deviance=_deviance(log_odds, mass),
        free=free,
    )


def _slope_obstacle(log_odds: Floats, mass: Floats) -> str:
    if len(log_odds) == 1:
        return "every case has the same prediction"
    non_events, events = log_odds[mass[0] > 0], log_odds[mass[1] > 0]
    if non_events[-1] <= events[0] or events[-1] <= non_events[0]:
        return "the predictions separate events from non-events, so the slope is infinite"
    return ""


def _deviance(log_odds: Floats, mass: Floats) -> float:
    return float(-2 * (mass.sum(axis=0) @ likelihood("logit", log_odds, False).log + mass[1] @ log_odds))


def _fit(
    terms: Floats, offset: Floats, starts: tuple[Floats, Floats | None], mass: Floats, square: Floats | None
) -> LogisticFit | None:
    """`starts` are a guess, and where to begin again if it proves a poor one."""
    pooled = mass.sum(axis=0)

    def at(coefficients: Floats) -> Point:
        log_odds = offset + coefficients @ terms
        each = likelihood("logit", log_odds, False)
        deviance = -2 * float(pooled @ each.log + mass[1] @ log_odds)
        return Point(deviance, terms @ (mass[1] + pooled * each.slope), (terms * (pooled * each.curvature)) @ terms.T)

    found = maximise(at, starts[0], pooled.sum(), starts[1])
    if not found.settled:
        return None
    naive, effects = inverse(found.information), np.eye(len(terms))
    if square is not None:
        fitted = logistic(offset + found.coefficients @ terms)
        effects = naive @ (terms * (square[0] * fitted**2 + square[1] * (1 - fitted) ** 2)) @ terms.T
    return LogisticFit(found.coefficients, effects @ naive, effects, found.deviance)
