"""Back-tests volume, calibration, ranking and stability, period by period."""

from reportgen.evaluations.over_time.evaluation import OverTime

__all__ = ["OverTime"]
