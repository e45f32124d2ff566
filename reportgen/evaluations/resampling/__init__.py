"""Validates a model without a test sample, by the bootstrap or cross-validation."""

from reportgen.evaluations.resampling.evaluation import Resampling

__all__ = ["Resampling"]
