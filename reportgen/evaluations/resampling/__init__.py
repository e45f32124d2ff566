"""Honest figures without a test sample."""

from reportgen.evaluations.resampling.evaluation import Resampling

__all__ = ["Resampling"]
