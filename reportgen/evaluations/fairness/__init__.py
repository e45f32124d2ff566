"""Compares decisions, errors and calibration between protected groups."""

from reportgen.evaluations.fairness.evaluation import Fairness

__all__ = ["Fairness"]
