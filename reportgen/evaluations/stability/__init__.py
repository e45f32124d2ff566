"""Measures whether the cases are still like those that the model was built on."""

from reportgen.evaluations.stability.evaluation import Stability

__all__ = ["Stability"]
