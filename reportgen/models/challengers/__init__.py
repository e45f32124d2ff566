"""Challenger models from scikit-learn."""

from reportgen.models.challengers.ensembles import Boosting, Forest
from reportgen.models.challengers.separators import Lda, Svm

__all__ = ["Boosting", "Forest", "Lda", "Svm"]
