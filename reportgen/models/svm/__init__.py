"""Support vector machines."""

from reportgen.models.svm.model import Svm

__all__ = ["Svm"]
