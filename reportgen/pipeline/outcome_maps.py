"""Learns maps from a model's output to calibrated predictions of amounts, fractions, counts and classes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.data.outcome_summary import outside_range
from reportgen.data.rows import Rows
from reportgen.data.targets import CLASS_TYPES
from reportgen.models.common.fit_options import Recalibrate
from reportgen.pipeline.step_map import StepMap
from reportgen.stats.amounts.calibration import Link, linked_line, straight_line
from reportgen.stats.amounts.table import AmountTable
from reportgen.stats.classes.recalibration import log_probabilities, multinomial_line, softmax
from reportgen.stats.classes.table import ClassTable
from reportgen.stats.estimates import Floats, logistic, logit
from reportgen.stats.influence import Linearised
from reportgen.wording import number

SLOPE_PRIOR_STD = 0.5
LEAST_SLOPE, MOST_SLOPE = 0.1, 3  # beyond these, rounding could tie cases that the model ranks
SLOPE_KEPT = ". The slope stays at 1, since the data give no finite, rising one"
LEAST_FRACTION = 1e-3  # A predicted fraction of 0 or 1, or beyond, has no log-odds and is moved in to this.


def shrunk_slope(slope: float, variance: float) -> float:
    """Return an estimated slope, shrunk towards 1 by a normal prior."""
    trust = SLOPE_PRIOR_STD**2 / (SLOPE_PRIOR_STD**2 + variance)
    return float(np.clip(1 + trust * (slope - 1), LEAST_SLOPE, MOST_SLOPE))


@dataclass(frozen=True)
class LineMap:
    """Calibrates an amount by an intercept and a slope, on its own scale or on that of its logarithm or log-odds."""

    link: Link | None
    intercept: float
    slope: float
    slope_fitted: bool
    never_negative: bool  # true if no training outcome is negative, so that no prediction should be

    def __call__(self, prediction: Floats) -> Floats:
        if self.link == "log":
            return np.asarray(np.exp(self.intercept) * prediction**self.slope)
        if self.link == "logit":
            return logistic(self.intercept + self.slope * logit(_inside(prediction)))
        return np.maximum(self.intercept + self.slope * prediction, 0 if self.never_negative else -np.inf)

    @property
    def summary(self) -> str:
        slope = number(self.slope, "index")
        if self.link == "log":
            text = f"the new rate is {number(np.exp(self.intercept), 'significant')} × its rate to the power {slope}"
        elif self.link == "logit":
            text = f"the new log-odds are {number(self.intercept, 'index')} + {slope} × its log-odds"
        else:
            text = f"the new prediction is {number(self.intercept, 'amount')} + {slope} × its own"
            text += ", but at least 0" if self.never_negative and self.intercept < 0 else ""
        return text + ("" if self.slope_fitted else SLOPE_KEPT)


def _inside(fractions: Floats) -> Floats:
    return np.where(fractions <= 0, LEAST_FRACTION, np.where(fractions >= 1, 1 - LEAST_FRACTION, fractions))


@dataclass(frozen=True)
class ClassMap:
    """Calibrates the probabilities of classes by one slope on their logarithms, and an intercept for each class."""

    least: float  # a probability of 0 has no logarithm, and is raised to this
    intercepts: Floats
    slope: float
    slope_fitted: bool

    def __call__(self, probabilities: Floats) -> Floats:
        return softmax(self.intercepts + self.slope * log_probabilities(probabilities, self.least))

    @property
    def summary(self) -> str:
        text = f"each probability is raised to the power {number(self.slope, 'index')}, and each class is reweighted"
        return text + ("" if self.slope_fitted else SLOPE_KEPT)


OutcomeMap = LineMap | StepMap | ClassMap


def learn_map(method: Recalibrate, prediction: Floats, rows: Rows, shrink: bool = False) -> OutcomeMap:
    """Fit a calibration to these rows' predictions. With `shrink`, an uncertain slope is pulled towards 1."""
    level_only = method == "intercept"
    method = default_method(rows) if level_only else method
    on_log_odds = method == "logistic" and rows.outcome_type == "fraction"
    table = rows.summarise(_inside(prediction) if on_log_odds else prediction)
    if isinstance(table, ClassTable):
        return _class_map(table, shrink, level_only)
    assert isinstance(table, AmountTable)
    if method == "isotonic":
        return _step_map(table)
    link: Link | None = "logit" if on_log_odds else "log" if table.outcome_type == "count" else None
    return _line_map(table, link, shrink, level_only)


def default_method(rows: Rows) -> Literal["linear", "logistic"]:
    """Return how to calibrate a kind that needs it. Log-odds would cap a fraction that can lie outside 0 to 1."""
    if rows.outcome_type in CLASS_TYPES or (rows.outcome_type == "fraction" and not any(outside_range(rows))):
        return "logistic"
    return "linear"


def _usable_slope(table: AmountTable | ClassTable, slope: Linearised, shrink: bool) -> float | None:
    """Return the slope to calibrate with, or None if the data give no finite, rising one."""
    if slope.reason:
        return None
    if shrink and np.isfinite(variance := table.variance(slope)):
        return shrunk_slope(slope.value, variance)
    return slope.value if slope.value > 0 else None


def _line_map(table: AmountTable, link: Link | None, shrink: bool, level_only: bool) -> LineMap:
    """Fit the slope, and then the intercept that makes the predicted total equal the observed one."""
    fitted: float | None = 1
    if not level_only:
        fitted = _usable_slope(table, (linked_line(table, link) if link else straight_line(table)).slope, shrink)
    slope, observed = fitted or 1.0, float(table.mass @ table.observed)
    if link == "log":
        expected = table.volume @ table.prediction**slope
        intercept = float(np.log(observed / expected)) if observed > 0 and expected > 0 else 0.0
    elif link == "logit":
        intercept = _logit_intercept(slope * logit(table.prediction), table.mass, observed)
    else:
        intercept = float((observed - slope * table.mass @ table.prediction) / table.mass.sum())
    return LineMap(link, intercept, slope, fitted is not None, bool(table.observed.min() >= 0))


def _logit_intercept(log_odds: Floats, mass: Floats, observed: float) -> float:
    """Return the shift in log-odds that gives the observed total, or 0 if the mean outcome is outside 0 to 1."""
    from scipy.optimize import brentq

    if not 1e-9 < observed / mass.sum() < 1 - 1e-9:
        return 0.0
    reach = np.abs(log_odds).max() + 25
    return float(brentq(lambda shift: mass @ logistic(log_odds + shift) - observed, -reach, reach))


def _step_map(table: AmountTable) -> StepMap:
    from scipy.optimize import isotonic_regression

    ranks = table.prediction_ranks
    volume = ranks.totals(table.volume)
    fit = isotonic_regression(ranks.totals(table.mass * table.observed) / volume, weights=volume)
    firsts = fit.blocks[:-1]
    means = fit.x[firsts]
    # A rate of zero would call any count impossible. The step gets half a count, within its neighbour.
    if table.outcome_type == "count" and len(means) > 1 and means[0] == 0:
        means[0] = min(0.5 / ranks.totals(table.count * table.units)[: firsts[1]].sum(), means[1] / 2)
    return StepMap.of(ranks.distinct, fit.blocks, means, "prediction")


def _class_map(table: ClassTable, shrink: bool, level_only: bool) -> ClassMap:
    least = max(float(table.prediction[table.prediction > 0].min(initial=0.5 / table.cases)), 1e-15)
    fitted = 1 if level_only else _usable_slope(table, multinomial_line(table, least).slope, shrink)
    slope = fitted or 1.0
    return ClassMap(least, multinomial_line(table, least, slope).intercepts, slope, fitted is not None)
