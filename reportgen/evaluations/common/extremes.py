"""Detects when a few extreme predictions explain why a calibration slope is far from 1."""

from reportgen.evaluations.evidence import Scored
from reportgen.stats import outliers
from reportgen.stats.estimates import Bools, Estimate
from reportgen.stats.recalibration import recalibrate

SLOPE_CHANGE = 0.2  # the change in the slope that a few cases must make before they are named


def slope_without_extremes(scored: Scored) -> tuple[Bools, Estimate] | None:
    """Return the few rows with extreme predictions and the slope without them, if they cause its departure from 1."""
    if scored.table.probability is None or not abs((slope := scored.recalibration.slope.value) - 1) > SLOPE_CHANGE:
        return None
    extreme = outliers.extreme_predictions(scored.table)
    if not extreme.any():
        return None
    without = recalibrate(outliers.without_scores(scored.table, extreme)).slope
    explained = abs(without.value - 1) < abs(slope - 1) / 2 and abs(without.value - slope) > SLOPE_CHANGE
    return (extreme[scored.table.score_index], without) if explained else None
