"""Learns monotone maps from a model's output to calibrated probabilities. `outcome_maps` has the other types'."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.data.rows import Rows
from reportgen.data.samples.censoring import cohort_of
from reportgen.models.common.fit_options import Recalibrate
from reportgen.models.common.scale import Scale
from reportgen.pipeline.outcome_maps import SLOPE_KEPT, OutcomeMap, default_method, learn_map, shrunk_slope
from reportgen.pipeline.step_map import StepMap
from reportgen.stats.estimates import Floats, logistic, logit
from reportgen.stats.recalibration import Recalibration, recalibrate
from reportgen.stats.scores import ScoreTable
from reportgen.wording import number


@dataclass(frozen=True)
class OddsShift:
    """Multiplies the odds by a factor, which is Bayes' rule for a change of base rate."""

    factor: float

    def __call__(self, risk: Floats) -> Floats:
        return np.asarray(self.factor * risk / (self.factor * risk + (1 - risk)))


@dataclass(frozen=True)
class LogOdds:
    """Puts a model's output on the scale of a logistic fit: its log-odds, or else its standardised risk score."""

    scale: Scale
    least: float  # a probability of 0 or 1 has no log-odds, and is moved in by half a case
    centre: float
    std: float

    def __call__(self, risk: Floats) -> Floats:
        if (probability := self.scale.probability(risk)) is None:
            return np.clip((risk - self.centre) / self.std, -30, 30)
        return logit(np.where(probability == 0, self.least, np.where(probability == 1, 1 - self.least, probability)))


@dataclass(frozen=True)
class LogisticMap:
    """Calibrates by an intercept and a slope on the log-odds (Platt scaling)."""

    log_odds: LogOdds
    intercept: float
    slope: float
    slope_fitted: bool  # false if a slope was wanted, and the data give none

    def __call__(self, risk: Floats) -> Floats:
        return logistic(self.intercept + self.slope * self.log_odds(risk))

    @property
    def summary(self) -> str:
        given = "its log-odds" if self.log_odds.scale.gives_probabilities else "its standardised risk score"
        if self.slope == 1 and self.slope_fitted:
            return f"its log-odds are shifted by {number(self.intercept, 'index')}"
        text = f"the new log-odds are {number(self.intercept, 'index')} + {number(self.slope, 'index')} × {given}"
        return text + ("" if self.slope_fitted else SLOPE_KEPT)


CalibrationMap = LogisticMap | OutcomeMap


def learn_recalibration(method: Recalibrate, risk: Floats, rows: Rows, scale: Scale) -> CalibrationMap:
    """Fit the recalibration that the spec asks for to these rows' risks. For "intercept", they may be censored."""
    if rows.outcome_type != "binary":
        return learn_map(method, risk, rows)
    if method == "intercept":
        log_odds = _log_odds(risk, rows, scale)
        level = _regress(log_odds(risk), rows).intercept
        return LogisticMap(log_odds, level.value if level.defined else 0, 1, True)
    return _logistic(risk, rows, scale) if method == "logistic" else _isotonic(risk, rows)


def learn_calibration(held_out: Floats, rows: Rows) -> CalibrationMap:
    """Fit a logistic curve to held-out probabilities, or a line to amounts. An uncertain slope is shrunk towards 1."""
    if rows.outcome_type != "binary":
        return learn_map(default_method(rows), held_out, rows, shrink=True)
    log_odds = _log_odds(held_out, rows, Scale())
    fit = _regress(log_odds(held_out), rows)
    slope = shrunk_slope(fit.slope.value, fit.slope_variance) if fit.slope.defined else 1.0
    level = _regress(slope * log_odds(held_out), rows).intercept
    return LogisticMap(log_odds, level.value if level.defined else 0, slope, fit.slope.defined)


def _regress(log_odds: Floats, rows: Rows) -> Recalibration:
    """Regress the rows' outcomes on these log-odds, for a calibration intercept and slope."""
    if rows.follow_up and rows.follow_up.censored.any():
        return recalibrate(ScoreTable.of_cohort(logistic(log_odds), cohort_of(rows), np.asarray))
    return recalibrate(ScoreTable.of(logistic(log_odds), rows.outcome, rows.count, rows.weight, cluster=rows.cluster))


def _log_odds(risk: Floats, rows: Rows, scale: Scale) -> LogOdds:
    """Return the transform to log-odds, with its centre, spread and clipping taken from these risks."""
    centre = float(np.average(risk, weights=rows.mass))
    std = math.sqrt(np.average((risk - centre) ** 2, weights=rows.mass)) or 1
    inside = np.empty(0) if (p := scale.probability(risk)) is None else p[(p > 0) & (p < 1)]
    least = max(np.minimum(inside, 1 - inside).min(initial=0.5 / rows.cases), 1e-15)
    return LogOdds(scale, least, centre, std)


def _logistic(risk: Floats, rows: Rows, scale: Scale) -> LogisticMap:
    """Fit Platt scaling. If the slope is not finite and positive, fit only the intercept."""
    log_odds = _log_odds(risk, rows, scale)
    fit = _regress(log_odds(risk), rows)
    if fit.free is not None and fit.slope.value > 0:
        return LogisticMap(log_odds, float(fit.free.coefficients[0]), fit.slope.value, True)
    return LogisticMap(log_odds, fit.intercept.value if fit.intercept.defined else 0, 1, False)


def _isotonic(risk: Floats, rows: Rows) -> StepMap:
    """Fit an isotonic regression of the outcome on the risks."""
    from scipy.optimize import isotonic_regression

    table = ScoreTable.of(risk, rows.outcome, rows.count, rows.weight)
    fit = isotonic_regression(table.mass[1] / table.pooled, weights=table.pooled)
    firsts = fit.blocks[:-1]
    rates, cases = fit.x[firsts], np.add.reduceat(table.count.sum(axis=0), firsts)
    # An end step with one outcome would claim certainty. It gets half a case of the other, within its neighbour.
    if len(rates) > 1 and rates[0] == 0:
        rates[0] = min(0.5 / (cases[0] + 1), rates[1] / 2)
    if len(rates) > 1 and rates[-1] == 1:
        rates[-1] = max(1 - 0.5 / (cases[-1] + 1), (1 + rates[-2]) / 2)
    return StepMap.of(table.risk, fit.blocks, rates, "probability")
