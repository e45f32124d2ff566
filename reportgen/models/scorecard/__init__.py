"""A points card: logistic regression on each feature's weight of evidence."""

from reportgen.models.scorecard.model import Scorecard

__all__ = ["Scorecard"]
