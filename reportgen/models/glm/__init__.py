"""Logistic regression and its relatives."""

from reportgen.models.glm.model import FittedGlm, Glm

__all__ = ["FittedGlm", "Glm"]
