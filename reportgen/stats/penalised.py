"""Fits regressions with the elastic-net penalty (Friedman, Hastie and Tibshirani, 2010).

Several fits that weight the same rows differently, such as the folds of a cross-validation, advance together.
Each step minimises a quadratic model of the loss plus the exact penalty. The model's Hessian is carried from
step to step and from penalty to penalty by BFGS updates, so most steps cost one pass over the rows.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.newton import UNBOUNDED
from reportgen.stats.penalised_losses import LOG_TOGETHER, Loss
from reportgen.stats.products import blocks

# A fit has converged when its next step would lower the objective by less than this share of the null loss.
PATH_TOLERANCE, FINAL_TOLERANCE = 1e-9, 1e-19
# On a long design the fits have nearly the same Hessian, so one serves them all, and is often renewed.
# The last step then lands so near the optimum that a longer one may be taken without a pass to confirm it.
LONG_ROWS, LONG_ROWS_PER_COEFFICIENT = 50_000, 1000
LONG_PATH_TOLERANCE, PENALTIES_BETWEEN_HESSIANS = 1e-8, 8
MOST_STEPS = 400
STEPS_BETWEEN_HESSIANS = 4
DAMPING = 1e-11  # keeps steps finite when columns are collinear, and leaves the optimum where it is
ROUNDING = 1e-13
FEW_COLUMNS = 120  # with more, the quadratic model holds only the columns that have come near to entering
NEAR = 0.8  # the share of its lasso penalty at which a column's gradient brings it into the active set
MANY_FREE = 500  # from this many free coefficients, conjugate gradients are quicker than elimination
SMALL_PRODUCT = 500  # NumPy releases the GIL for a result with more entries than this
BLOCK_CELLS = 80_000  # rows times fits in one block, few enough to stay in the processor's cache

# Calls each task and returns the results in order. It may use threads, since the tasks only read.
Runner = Callable[[Sequence[Callable[[], Any]]], list[Any]]


class PenalisedFits:
    """Several elastic-net fits to one design, each with its own row weights.

    Every array has a row for each fit. The penalty applies to the columns as standardised within each fit. With
    several linear predictors, a fit's coefficients are those of each in turn.
    """

    def __init__(self, design: Floats, loss: Loss, shares: Floats, l1_ratio: float, run: Runner) -> None:
        """Start each fit at its intercept-only model.

        `design` starts with the intercept and is well scaled. Each row of `shares` holds one fit's weights, which add
        up to 1.
        """
        self._design, self._shares, self._l1_ratio = design, shares, l1_ratio
        self._function, self._run, width = loss, run, design.shape[1]
        self._block = max(BLOCK_CELLS // len(shares) // loss.predictors // LOG_TOGETHER, 1) * LOG_TOGETHER
        self._is_long = len(design) >= max(LONG_ROWS, LONG_ROWS_PER_COEFFICIENT * width * loss.predictors)
        self._penalties_solved = 0
        squares = np.sum([shares[:, rows] @ design[rows] ** 2 for rows in blocks(len(design))], axis=0)
        moments = [np.tile(moment, loss.predictors) for moment in (shares @ design, squares)]
        variance = moments[1] - moments[0] ** 2
        self._constant = variance <= ROUNDING * moments[1]
        self._std = np.sqrt(np.where(self._constant, 0, variance))
        intercepts = np.arange(loss.predictors) * width
        # Only the differences between the intercepts of classes matter, so the first stays where it starts.
        self._constant[:, intercepts[1:] if loss.predictors > 1 else 0] = False
        self._ridge_unit = np.array([[loss.ridge_unit(share)] for share in shares])
        self._coefficients = np.zeros_like(variance)
        self._coefficients[:, intercepts] = [loss.intercepts(share) for share in shares]
        self._loss, self._gradient = self._evaluate(self._coefficients)
        self._null_loss = np.maximum(np.abs(self._loss), 1e-300)
        self._active_set: Ints = np.arange(0)
        self._activate(np.arange(variance.shape[1]) if variance.shape[1] <= FEW_COLUMNS else intercepts)
        self._damping = DAMPING * self._hessian[:, 0, :1]
        self.converged = True
        self.unbounded = False  # true once a penalty is too light to stop some fit's loss from falling without end

    @property
    def lambda_max(self) -> Floats:
        """Return the least lasso penalty that keeps every slope at zero. It is valid only before the first `solve`."""
        return np.asarray((np.abs(self._gradient) / np.where(self._std > 0, self._std, np.inf)).max(axis=1))

    def solve(self, penalty: float, tolerance: float | None = None) -> tuple[Floats, Floats]:
        """Return the coefficients at this penalty, and the share of the null deviance that they explain.

        Each call is warm-started from the last one's coefficients. The default tolerance suits a path of penalties.
        """
        tolerance = tolerance or (LONG_PATH_TOLERANCE if self._is_long else PATH_TOLERANCE)
        self._penalties_solved += 1
        if (
            self._is_long
            and not self._function.is_quadratic
            and self._penalties_solved % PENALTIES_BETWEEN_HESSIANS == 0
        ):
            self._renew_hessians()
        lasso = penalty * self._l1_ratio * self._std
        ridge = penalty * (1 - self._l1_ratio) * self._std**2 / self._ridge_unit
        diagonal = ridge + self._damping

        def penalty_term(coefficients: Floats) -> Floats:
            return np.asarray((lasso * np.abs(coefficients) + ridge / 2 * coefficients**2).sum(axis=1))

        step_size = np.ones(len(ridge))
        for count in range(1, MOST_STEPS + 1):
            gradient = self._gradient + ridge * self._coefficients
            if len(self._active_set) < ridge.shape[1]:
                self._screen(np.abs(gradient) * ~self._constant, lasso)
            active_set, hessian, target = self._active_set, self._hessian.copy(), self._coefficients.copy()
            np.einsum("ijj->ij", hessian)[:] += diagonal[:, active_set]
            parts = (array[:, active_set] for array in (gradient, self._coefficients, lasso))
            target[:, active_set] = _minimise_quadratic(hessian, self._constant[:, active_set], *parts)
            step = target - self._coefficients
            moving = (step[:, active_set] * _multiply(hessian, step[:, active_set])).sum(
                axis=1
            ) > tolerance * self._null_loss
            if not moving.any():
                break
            proposal = self._coefficients + step_size[:, None] * step
            loss, gradient = self._extrapolate(proposal) if self._model_is_exact else self._evaluate(proposal)
            if (loss + penalty_term(proposal) < -UNBOUNDED * self._null_loss).any():
                self.unbounded = True
                break
            better = (
                loss + penalty_term(proposal)
                <= self._loss + penalty_term(self._coefficients) + ROUNDING * self._null_loss
            )
            self._accept_step(proposal, loss, gradient, better)
            step_size = np.where(better, np.minimum(2 * step_size, 1), step_size / 4)
            if count % STEPS_BETWEEN_HESSIANS == 0:
                for fit in np.flatnonzero(moving & better).tolist():
                    self._hessian[fit] = self._exact_hessian([fit])
        else:
            self.converged, target, step = False, self._coefficients, 0 * step
        return target, 1 - (self._loss + (self._gradient * step).sum(axis=1)) / self._null_loss

    def _screen(self, abs_gradient: Floats, lasso: Floats) -> None:
        """Enlarge the active set if a column outside it violates the optimality (KKT) conditions."""
        abs_gradient[:, self._active_set] = 0
        if (abs_gradient > lasso).any():
            # Each enlargement costs a new Hessian, so the active set grows by half at least.
            strongest = np.argsort(-abs_gradient.max(axis=0), kind="stable")[: len(self._active_set) // 2]
            self._activate(np.r_[np.nonzero(abs_gradient > NEAR * lasso)[1], strongest])

    def _activate(self, columns: Ints) -> None:
        self._active_set = np.union1d(self._active_set, columns)
        self._renew_hessians()

    def _renew_hessians(self) -> None:
        fits = len(self._shares)
        if self._is_long and not self._function.is_quadratic:
            self._hessian = np.stack([self._exact_hessian(slice(None))] * fits)
        else:
            self._hessian = np.stack(self._run([partial(self._exact_hessian, [fit]) for fit in range(fits)]))

    def _blocks(self) -> Iterator[slice]:
        return (slice(start, start + self._block) for start in range(0, len(self._design), self._block))

    def _evaluate(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Return each fit's loss, and its gradient."""
        matrix = coefficients.reshape(-1, self._design.shape[1])
        used = np.flatnonzero(matrix.any(axis=0))
        # Under a heavy penalty most columns have no coefficient, and copying the others is the quicker way.
        columns = used if 2 * len(used) < matrix.shape[1] else slice(None)
        # NumPy's @ holds the GIL for a small result. np.dot never does, but it needs a contiguous block.
        copied = self._is_long and len(matrix) > 1 and matrix.size <= SMALL_PRODUCT
        product = np.dot if copied else np.matmul

        def part(rows: slice) -> tuple[Floats, Floats]:
            design = np.asfortranarray(self._design[rows]) if copied else self._design[rows]
            linear = (matrix[:, columns] @ design.T[columns]).reshape(len(coefficients), -1, len(design))
            loss, slopes = self._function.evaluate(linear, self._shares[:, rows], rows)
            return loss, product(slopes.reshape(len(matrix), -1), design)

        with np.errstate(all="ignore"):  # a step that overshoots may give infinite slopes, and is not taken
            parts = self._run([partial(part, rows) for rows in self._blocks()])
            loss, gradient = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        return loss, gradient.reshape(coefficients.shape)

    @property
    def _model_is_exact(self) -> bool:
        """True if the quadratic model is the loss itself, so that a step needs no pass over the rows."""
        return self._function.is_quadratic and len(self._active_set) == self._coefficients.shape[1]

    def _extrapolate(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Return the loss and its gradient under the quadratic model."""
        step = coefficients - self._coefficients
        change = _multiply(self._hessian, step)
        return self._loss + ((self._gradient + change / 2) * step).sum(axis=1), self._gradient + change

    def _exact_hessian(self, fits: list[int] | slice) -> Floats:
        """Return the Hessian of the loss over the active coefficients, at these fits' mean coefficients and weights."""
        predictor, column = np.divmod(self._active_set, self._design.shape[1])
        matrix = self._coefficients[fits].mean(axis=0).reshape(self._function.predictors, -1)

        def part(rows: slice) -> Floats:
            design, share = self._design[rows], self._shares[fits, rows].mean(axis=0)
            return self._function.hessian(design[:, column], predictor, matrix @ design.T, share, rows)

        if len(column) > FEW_COLUMNS:  # the parts would be too large to hold all at once
            return np.asarray(sum(map(part, self._blocks())))
        return np.asarray(sum(self._run([partial(part, rows) for rows in self._blocks()])))

    def _accept_step(self, proposal: Floats, loss: Floats, gradient: Floats, chosen: Bools) -> None:
        """Move the chosen fits to the proposed coefficients."""
        if not self._function.is_quadratic:
            self._update_hessians(proposal - self._coefficients, gradient - self._gradient, chosen)
        self._coefficients = np.where(chosen[:, None], proposal, self._coefficients)
        self._gradient = np.where(chosen[:, None], gradient, self._gradient)
        self._loss = np.where(chosen, loss, self._loss)

    def _update_hessians(self, step: Floats, change: Floats, chosen: Bools) -> None:
        """Update the chosen fits' Hessians by BFGS, from a step and the change in the gradient over it."""
        step = step[:, self._active_set]
        change = np.where(chosen[:, None], change[:, self._active_set], 0)  # a rejected step's may be infinite
        expected = _multiply(self._hessian, step)
        curvatures = [(step * array).sum(axis=1) for array in (change, expected)]
        informative = np.minimum(*curvatures) > ROUNDING**1.5 * self._null_loss
        vectors = np.stack([change, expected], axis=2)
        factors = np.array([1, -1]) / np.where(informative, curvatures, np.inf).T
        self._hessian += (vectors * factors[:, None, :]) @ vectors.transpose(0, 2, 1)


def _multiply(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply each matrix by its own vector."""
    return np.asarray(matrices @ vectors[:, :, None])[:, :, 0]


def _minimise_quadratic(hessian: Floats, fixed: Bools, gradient: Floats, start: Floats, lasso: Floats) -> Floats:
    """Minimise a quadratic around `start` plus the lasso penalty, by a search over the coefficients' signs."""
    coefficients, gradient = start.copy(), gradient.copy()
    signs, unpenalised = np.sign(coefficients), (lasso == 0) & ~fixed
    searching: Ints = np.arange(len(coefficients))
    at_minimum = np.ones(len(coefficients), dtype=bool)
    for count in range(20 + 4 * coefficients.shape[1]):
        entering = at_minimum[:, None] & (signs == 0) & ~unpenalised & ~fixed & (np.abs(gradient) > lasso * (1 + 1e-10))
        searching = searching[(entering.any(axis=1) | ~at_minimum)[searching]] if count else searching
        if not len(searching):
            break
        signs = np.where(entering, -np.sign(gradient), signs)
        step = np.zeros_like(coefficients)
        free = (signs != 0) | unpenalised
        step[searching] = _newton_step(hessian, (gradient + lasso * signs)[searching], free[searching], searching)
        # The step ends where the first coefficient would change its sign, and that one leaves.
        crossing = (signs * (coefficients + step) < 0) & ~unpenalised
        fraction = np.divide(-coefficients, step, out=np.ones_like(step), where=crossing)
        length = fraction.min(axis=1, keepdims=True)
        leaving = crossing & (fraction == length)
        coefficients = np.where(leaving, 0, coefficients + length * step)
        gradient += _multiply(hessian, length * step)
        signs[leaving] = 0
        at_minimum = ~leaving.any(axis=1)
    return coefficients


def _newton_step(hessian: Floats, gradient: Floats, free: Bools, fits: Ints) -> Floats:
    """Return Newton's step in the free coefficients alone."""
    used = np.flatnonzero(free.any(axis=0))
    system = hessian if len(fits) == len(hessian) else hessian[fits]
    if len(used) < free.shape[1]:
        free, system = free[:, used], system.take(used, axis=1).take(used, axis=2)
    if not free.all():
        system = np.where(free[:, :, None] & free[:, None, :], system, np.eye(len(used)))
    step = np.zeros_like(gradient)
    step[:, used] = _solve(system, -(gradient[:, used] * free))
    return step


def _solve(systems: Floats, targets: Floats) -> Floats:
    """Solve each linear system.

    One with many free coefficients mostly comes from a ridge penalty and is well conditioned, so conjugate gradients
    are tried first.
    """
    if len(systems) == 1 and targets.shape[1] >= MANY_FREE:
        from scipy.sparse.linalg import cg

        solution, failed = cg(systems[0], targets[0], rtol=1e-6, maxiter=50)
        if not failed:
            return np.asarray(solution[None])
    return np.asarray(np.linalg.solve(systems, targets[:, :, None])[:, :, 0])
