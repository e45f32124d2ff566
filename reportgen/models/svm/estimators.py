"""The steps of a support vector machine, made to agree across platforms. Importing this loads scikit-learn."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC
from sklearn.utils import check_random_state

from reportgen.features.matrices import DECIMALS
from reportgen.stats.estimates import Bools, Floats

MOST_NEWTON_STEPS = 20
ROUGH_TOLERANCE = 1e-3  # liblinear's stopping tolerance; Newton's method then refines its solution
RIDGE = 1e-7  # added to the eigenvalues of the landmarks' kernel matrix, whose diagonal is 1


class StableNystroem(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Nyström's features for the radial kernel, with a ridge.

    The landmarks are the random training rows at which the kernel is evaluated.
    With few inputs the kernel matrix is nearly singular, and without a ridge its inverse magnifies rounding errors.
    """

    def __init__(self, gamma: float, landmarks: int, seed: int) -> None:
        self.gamma, self.landmarks, self.seed = gamma, landmarks, seed

    def fit(self, X: Floats, y: Any = None) -> Self:
        self.landmarks_ = X[check_random_state(self.seed).permutation(len(X))[: self.landmarks]]
        values, vectors = np.linalg.eigh(rbf_kernel(self.landmarks_, gamma=self.gamma))
        self.whitening_ = vectors / np.sqrt(np.abs(values) + RIDGE) @ vectors.T
        return self

    def transform(self, X: Floats) -> Floats:
        return np.asarray(rbf_kernel(X, self.landmarks_, gamma=self.gamma) @ self.whitening_.T)


class ExactLinearSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear support vector machine with the squared hinge loss, solved exactly.

    liblinear stops near the optimum at any tolerance, at a point that depends on the platform's rounding. The loss is
    quadratic once the cases inside the margin are known, so Newton's method goes on from there to the optimum itself.
    """

    def __init__(self, cost: float) -> None:
        self.cost = cost

    def fit(self, X: Floats, y: Bools, sample_weight: Floats | None = None) -> Self:
        rough = LinearSVC(C=self.cost, dual=False, tol=ROUGH_TOLERANCE).fit(X, y, sample_weight)
        self.classes_ = rough.classes_
        sign = np.where(y == self.classes_[1], 1.0, -1.0)
        costs = self.cost * (np.ones(len(y)) if sample_weight is None else sample_weight)
        self.solution_ = _newton(X, sign, costs, start=np.r_[rough.coef_[0], rough.intercept_])
        return self

    def decision_function(self, X: Floats) -> Floats:
        return _margins(X, self.solution_).round(DECIMALS)

    def predict(self, X: Floats) -> Any:
        return np.where(self.decision_function(X) > 0, self.classes_[1], self.classes_[0])


def _margins(inputs: Floats, solution: Floats) -> Floats:
    return np.asarray(inputs @ solution[:-1] + solution[-1])


def _newton(inputs: Floats, sign: Floats, costs: Floats, start: Floats) -> Floats:
    """Return the optimal slopes followed by the intercept, or `start` if the cases inside the margin never settle."""
    root_cost, inside = np.sqrt(2 * costs), sign * _margins(inputs, start) < 1
    for _ in range(MOST_NEWTON_STEPS):
        # liblinear penalises the intercept like any other coefficient.
        design = np.column_stack([inputs[inside], np.ones(inside.sum())])
        design *= root_cost[inside, None]
        solution = np.linalg.solve(design.T @ design + np.eye(len(start)), (root_cost * sign)[inside] @ design)
        before, inside = inside, sign * _margins(inputs, solution) < 1
        if (before == inside).all():
            return np.asarray(solution)
    return start
