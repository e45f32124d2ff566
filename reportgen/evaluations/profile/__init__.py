"""A review of the data: each feature, how features go together, and what a validator must know."""

from reportgen.evaluations.profile.evaluation import Profile

__all__ = ["Profile"]
