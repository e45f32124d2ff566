"""SHAP values: how each feature moves a prediction."""

from reportgen.evaluations.shap.evaluation import Shap

__all__ = ["Shap"]
