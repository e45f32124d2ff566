"""Back-tests a rating scale."""

from reportgen.evaluations.grades.evaluation import Grades

__all__ = ["Grades"]
