"""Evaluates acceptance strategies: what each cut-off accepts, and at what bad rate."""

from reportgen.evaluations.strategy.evaluation import Strategy

__all__ = ["Strategy"]
