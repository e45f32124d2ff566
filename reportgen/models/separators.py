"""Linear discriminant analysis and support vector machines."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from reportgen.data.cases import expand_counts, subsample
from reportgen.data.folds import fold_indices, with_new_folds
from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.features.matrices import DECIMALS, Matrix
from reportgen.models.base import CannotFit, FitContext
from reportgen.models.common.linear.design import check_size
from reportgen.models.common.sklearn_adapter import Challenger
from reportgen.options import Positive, Probability
from reportgen.stats.estimates import Floats, logistic
from reportgen.stats.recalibration import recalibrate
from reportgen.stats.scores import ScoreTable
from reportgen.wording import counted, number, plain

CALIBRATION_FOLDS = 3
ROUGH_TOLERANCE = 1e-3  # of liblinear, whose solution is then made exact
KERNEL_ROWS = 256  # that fit in a processor's cache
SUREST = 10  # log-odds that a probability holds precisely
INPUTS = (
    " Numbers are standardised, and each level of a category gets an indicator; a missing number takes the training "
    "median and an indicator."
)


class Lda(Challenger):
    """Linear discriminant analysis."""

    family = "Linear discriminant analysis"
    method = (
        "Linear discriminant analysis",
        "Events and non-events are each taken to be multivariate normal, with their own means and a common covariance. "
        "Bayes' rule, with the training event rate as the prior, then makes the log-odds linear in the features. "
        "Skewed features and rare events make those log-odds far too extreme, so by default their level and slope "
        "come from a logistic fit to the training outcomes, which leaves the ranking as it is. A level or flag that "
        f"fewer than {FEW_CASES} training cases hold then counts as average." + INPUTS,
    )

    shrinkage: Probability | Literal["auto"] = 0
    """How far the covariance is shrunk towards a multiple of the identity. "auto" is Ledoit and Wolf's estimate."""
    calibrate: bool = True
    """Whether a logistic fit turns the discriminant into probabilities. False gives those of Bayes' rule."""

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        if min(rows.events, rows.cases - rows.events) < 2:
            raise CannotFit("it needs at least 2 events and 2 non-events in the training rows.")
        # Indicators that add up to 1 make the covariance singular. A trace of shrinkage mends that, and moves nothing.
        priors = np.bincount(rows.outcome, rows.weight) / rows.weight.sum()
        return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=self.shrinkage or 1e-9, priors=priors)

    def train(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        self._discriminant(estimator, inputs, rows)
        if self.calibrate:
            _mute_sparse_indicators(estimator, inputs, rows)
        margins = estimator.decision_function(inputs)
        unit = max(np.abs(margins).max() / SUREST, 1)
        if self.calibrate:
            fit = recalibrate(ScoreTable.of(logistic(margins / unit), rows.outcome, rows.count, rows.weight)).free
            if fit is not None:  # there is none if the discriminant separates the outcomes
                level, slope = fit.coefficients / [1, unit]
                estimator.coef_, estimator.intercept_ = slope * estimator.coef_, level + slope * estimator.intercept_
        return estimator

    def _discriminant(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        """scikit-learn takes no weights here, so it gets mirrored pairs with the weighted means and covariance."""
        if not rows.weighted:
            return estimator.fit(inputs, rows.outcome)
        centres, offsets = np.empty_like(inputs), np.empty_like(inputs)
        for side in (rows.outcome, ~rows.outcome):
            weight = rows.weight[side] / rows.weight[side].mean()
            centres[side] = np.average(inputs[side], axis=0, weights=weight)
            offsets[side] = (inputs[side] - centres[side]) * np.sqrt(weight)[:, None]
        return estimator.fit(np.vstack([centres + offsets, centres - offsets]), np.tile(rows.outcome, 2))

    def probabilities(self, estimator: Any, inputs: Floats) -> Floats:
        return logistic(estimator.decision_function(inputs).round(DECIMALS))

    def facts(self, estimator: Any, setting: FitContext) -> dict[str, str]:
        shrinkage = "Ledoit and Wolf's" if self.shrinkage == "auto" else plain(self.shrinkage)
        prior = {"Prior event rate": number(estimator.priors_[1], "percent")}
        prior["Probabilities"] = "from a logistic fit" if self.calibrate else "by Bayes' rule"
        return prior | ({"Shrinkage": shrinkage} if self.shrinkage else {})


class Svm(Challenger):
    """A support vector machine, with Platt's probabilities."""

    family = "A support vector machine"
    method = (
        "Support vector machines",
        "scikit-learn's linear support vector machine, with the squared hinge loss. The radial kernel is represented "
        "by its values at training cases drawn at random (Nyström's method), so that time grows in step with the rows; "
        "it is exact when every case is such a landmark. A logistic curve, fitted to margins from three-fold "
        "cross-validation on the training rows, turns a margin into a probability (Platt's method)." + INPUTS,
    )

    kernel: Literal["rbf", "linear"] = "rbf"
    """The radial basis function, or none."""
    cost: Positive = 0.3
    """The weight of the cases' loss against the margin's width, often called C. Less is smoother."""
    gamma: Positive | None = None
    """For "rbf": how quickly similarity falls with squared distance. The default is 0.25 / features."""
    landmarks: int = Field(default=200, ge=2, le=5000)
    """For "rbf": the training cases that represent the kernel."""
    max_rows: int = Field(default=50_000, ge=100, le=1_000_000)
    """The most cases to learn from. Those of a larger sample are drawn at random, keeping more of the rarer outcome."""

    def keeps_cases(self, rows: Rows) -> bool:
        """The landmarks are training cases."""
        return self.kernel == "rbf"

    def cases(self, rows: Rows, seed: int) -> Rows:
        return expand_counts(subsample(rows, self.max_rows, seed))

    def estimator(self, rows: Rows, matrix: Matrix, seed: int) -> Any:
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.pipeline import Pipeline

        from reportgen.models.exact_svm import ExactLinearSVC, StableNystroem

        folds = list(
            fold_indices(with_new_folds(replace(rows, fold=None), CALIBRATION_FOLDS, np.random.default_rng(seed)))
        )
        if len(folds) < CALIBRATION_FOLDS or not all(np.ptp(rows.outcome[held].astype(int)) for _, held in folds):
            raise CannotFit(f"its probabilities need both outcomes in each of {CALIBRATION_FOLDS} training folds.")
        machine = CalibratedClassifierCV(
            ExactLinearSVC(C=self.cost, dual=False, tol=ROUGH_TOLERANCE), cv=folds, ensemble=False
        )
        if self.kernel == "linear":
            return Pipeline([("machine", machine)])
        landmarks, gamma = min(self.landmarks, rows.cases), self.gamma or 0.25 / len(matrix.encoding.features)
        check_size(rows.cases, landmarks)
        kernel = StableNystroem(gamma=gamma, n_components=landmarks, random_state=seed)
        return Pipeline([("kernel", kernel), ("machine", machine)])

    def train(self, estimator: Any, inputs: Floats, rows: Rows) -> Any:
        return estimator.fit(inputs, rows.outcome, machine__sample_weight=rows.weight)

    def probabilities(self, estimator: Any, inputs: Floats) -> Floats:
        """The pipeline's own, but without its product of two large matrices, which explanations would wait for."""
        [fitted] = estimator["machine"].calibrated_classifiers_
        weights, [curve] = fitted.estimator.coef_[0], fitted.calibrators
        if self.kernel == "linear":
            margins = inputs @ weights
        else:
            kernel = estimator["kernel"]
            margins = _radial_sums(inputs, kernel.components_, kernel.gamma, kernel.normalization_.T @ weights)
        return np.asarray(curve.predict((margins + fitted.estimator.intercept_).round(DECIMALS)))

    def facts(self, estimator: Any, setting: FitContext) -> dict[str, str]:
        kernel = "linear"
        if self.kernel == "rbf":
            found = estimator["kernel"]
            kernel = (
                f"radial, with gamma {number(found.gamma, 'significant')} and {counted(found.n_components, 'landmark')}"
            )
        drawn = {"Learned from": f"{counted(self.max_rows, 'case')}, drawn at random"}
        return {"Kernel": kernel, "Cost": plain(self.cost)} | (drawn if setting.rows.cases > self.max_rows else {})


def _mute_sparse_indicators(discriminant: Any, inputs: Floats, rows: Rows) -> None:
    """Give the few cases of a rare level or flag the mean margin, since its tiny variance makes its weight huge."""
    for index, values in enumerate(inputs.T):
        if len(ends := np.unique(values[: 2 * FEW_CASES])) > 2:
            continue
        usual = ends[np.argmax([np.count_nonzero(values[: 2 * FEW_CASES] == end) for end in ends])]
        holders = np.flatnonzero(values != usual)
        if 0 < len(holders) < FEW_CASES <= len(values) / 10 and not np.ptp(values[holders]):
            offsets = inputs[holders].mean(axis=0) - np.average(inputs, axis=0, weights=rows.weight)
            discriminant.coef_[0, index] -= discriminant.coef_[0] @ offsets / offsets[index]


def _radial_sums(inputs: Floats, landmarks: Floats, gamma: float, weights: Floats) -> Floats:
    """Each row's weighted sum of kernels. Two more columns let one product give the squared distances."""
    rows = np.column_stack([inputs, np.einsum("ij,ij->i", inputs, inputs), np.ones(len(inputs))])
    columns = gamma * np.vstack([2 * landmarks.T, -np.ones(len(landmarks)), -(landmarks**2).sum(axis=1)])
    exponents = (rows[start : start + KERNEL_ROWS] @ columns for start in range(0, len(rows), KERNEL_ROWS))
    return np.concatenate([np.exp(each, out=each) @ weights for each in exponents])
