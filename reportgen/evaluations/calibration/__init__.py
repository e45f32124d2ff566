"""Tests whether predicted probabilities come true."""

from reportgen.evaluations.calibration.evaluation import Calibration

__all__ = ["Calibration"]
