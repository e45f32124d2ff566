"""The parts of a support vector machine, made to agree across platforms. Importing this loads scikit-learn."""

from typing import Any, Self

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

from reportgen.stats.estimates import Bools, Floats

MOST_STEPS = 20
RIDGE = 1e-7  # on the landmarks' kernel matrix, whose diagonal is 1


class StableNystroem(Nystroem):  # type: ignore[misc]
    """With few features the radial kernel's matrix is nearly singular, and its inverse magnifies rounding errors."""

    def fit(self, X: Floats, y: Any = None) -> Self:
        super().fit(X, y)
        values, vectors = np.linalg.eigh(rbf_kernel(self.components_, gamma=self.gamma))
        self.normalization_ = vectors / np.sqrt(np.abs(values) + RIDGE) @ vectors.T
        return self


class ExactLinearSVC(LinearSVC):  # type: ignore[misc]
    """liblinear stops near the optimum at any tolerance, at a point that depends on the platform's rounding.

    The squared hinge loss is quadratic once the cases inside the margin are known, so Newton's method finishes exactly.
    """

    coef_: Floats
    intercept_: Floats

    def fit(self, X: Floats, y: Bools, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        sign = np.where(y == self.classes_[1], 1.0, -1.0)
        root_cost = np.sqrt(2 * self.C * (np.ones(len(y)) if sample_weight is None else sample_weight))
        solution = np.r_[self.coef_[0], self.intercept_]
        inside = sign * (X @ solution[:-1] + solution[-1]) < 1
        for _ in range(MOST_STEPS):
            # liblinear penalises the intercept like any other coefficient.
            design = np.column_stack([X[inside], np.ones(inside.sum())])
            design *= root_cost[inside, None]
            solution = np.linalg.solve(design.T @ design + np.eye(len(solution)), (root_cost * sign)[inside] @ design)
            before, inside = inside, sign * (X @ solution[:-1] + solution[-1]) < 1
            if (before == inside).all():
                self.coef_, self.intercept_ = solution[None, :-1], solution[-1:]
                break
        return self
