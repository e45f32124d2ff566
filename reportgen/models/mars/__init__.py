"""Multivariate adaptive regression splines, with a logistic fit on the terms that they find."""

from reportgen.models.mars.model import Mars

__all__ = ["Mars"]
