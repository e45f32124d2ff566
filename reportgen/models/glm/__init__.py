"""Logistic regression and its relatives."""

from reportgen.models.glm.model import Glm

__all__ = ["Glm"]
