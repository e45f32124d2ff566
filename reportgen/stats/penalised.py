"""Logistic regression with the elastic-net penalty (Friedman, Hastie and Tibshirani, 2010).

Several fits that weight the same rows differently, such as the folds of a cross-validation, advance together.
Each step minimises a quadratic model of the loss plus the exact penalty. The model's curvature is carried from
step to step and from penalty to penalty by BFGS updates, so most steps cost one pass over the rows.
"""

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints, logit

# A fit has settled when its next step would lower the objective by less than this share of the null loss.
CLOSE, EXACT = 1e-9, 1e-19
MOST_STEPS = 400
STEPS_BETWEEN_CURVATURES = 4
DAMPING = 1e-11  # keeps steps finite when columns are collinear, and leaves the optimum where it is
ROUNDING = 1e-13
FEW_COLUMNS = 120  # with more, the quadratic model holds only the columns that have come near to entering
NEAR = 0.8
MANY_FREE = 500  # coefficients, from which conjugate gradients are quicker than elimination
BLOCK_CELLS = 40_000  # so that a block's intermediate arrays stay in the processor's cache


class PenalisedFits:
    """Every array has a row for each fit. A penalty applies to columns as standardised within each fit."""

    def __init__(self, design: Floats, outcome: Bools, shares: Floats, l1_ratio: float) -> None:
        """`design` starts with the intercept and is well scaled. Each row of `shares` adds up to 1."""
        self._design, self._shares, self._l1_ratio = design, shares, l1_ratio
        self._sign = np.where(outcome, -1.0, 1.0)
        self._block = max(BLOCK_CELLS // len(shares), 1)
        moments = [shares @ design, np.column_stack([shares @ values**2 for values in design.T])]
        variance = moments[1] - moments[0] ** 2
        self._constant = variance <= ROUNDING * moments[1]
        self._spread = np.sqrt(np.where(self._constant, 0, variance))
        self._constant[:, 0] = False
        self._point = np.zeros_like(variance)
        self._point[:, 0] = logit(shares @ outcome)
        self._loss, self._gradient = self._evaluate(self._point)
        self._null_loss = self._loss
        self._working: Ints = np.arange(0)
        self._admit(np.arange(design.shape[1] if design.shape[1] <= FEW_COLUMNS else 1))
        self.settled = True

    @property
    def steepest(self) -> Floats:
        """Before any step: the least lasso penalty that keeps every slope at zero."""
        return np.asarray((np.abs(self._gradient) / np.where(self._spread > 0, self._spread, np.inf)).max(axis=1))

    def solve(self, penalty: float, tolerance: float = CLOSE) -> tuple[Floats, Floats]:
        """The coefficients, and the share of the null deviance that they explain. It starts from the last ones."""
        lasso = penalty * self._l1_ratio * self._spread
        ridge = penalty * (1 - self._l1_ratio) * self._spread**2
        diagonal = ridge + DAMPING * self._null_loss[:, None]

        def cost(point: Floats) -> Floats:
            return np.asarray((lasso * np.abs(point) + ridge / 2 * point**2).sum(axis=1))

        reach = np.ones(len(ridge))
        for count in range(1, MOST_STEPS + 1):
            gradient = self._gradient + ridge * self._point
            if len(self._working) < ridge.shape[1]:
                self._screen(np.abs(gradient) * ~self._constant, lasso)
            working, curvature, target = self._working, self._curvature.copy(), self._point.copy()
            np.einsum("ijj->ij", curvature)[:] += diagonal[:, working]
            parts = (each[:, working] for each in (gradient, self._point, lasso))
            target[:, working] = _minimise(curvature, self._constant[:, working], *parts)
            step = target - self._point
            moving = (step[:, working] * _times(curvature, step[:, working])).sum(axis=1) > tolerance * self._null_loss
            if not moving.any():
                break
            trial = self._point + reach[:, None] * step
            loss, gradient = self._evaluate(trial)
            better = loss + cost(trial) <= self._loss + cost(self._point) + ROUNDING * self._null_loss
            self._move(trial, loss, gradient, better)
            reach = np.where(better, np.minimum(2 * reach, 1), reach / 4)
            if count % STEPS_BETWEEN_CURVATURES == 0:
                for fit in np.flatnonzero(moving & better).tolist():
                    self._curvature[fit] = self._exact_curvature(fit)
        else:
            self.settled, target, step = False, self._point, 0 * step
        return target, 1 - (self._loss + (self._gradient * step).sum(axis=1)) / self._null_loss

    def _screen(self, pull: Floats, lasso: Floats) -> None:
        pull[:, self._working] = 0
        if (pull > lasso).any():
            # Each admission costs a new curvature, so the working set grows by half at least.
            strongest = np.argsort(-pull.max(axis=0), kind="stable")[: len(self._working) // 2]
            self._admit(np.r_[np.nonzero(pull > NEAR * lasso)[1], strongest])

    def _admit(self, columns: Ints) -> None:
        self._working = np.union1d(self._working, columns)
        self._curvature = np.stack([self._exact_curvature(fit) for fit in range(len(self._shares))])

    def _evaluate(self, point: Floats) -> tuple[Floats, Floats]:
        """The mean negative log-likelihood, and its gradient."""
        loss, gradient = np.zeros(len(point)), np.zeros_like(point)
        for start in range(0, len(self._sign), self._block):
            rows = slice(start, start + self._block)
            design, shares, sign = self._design[rows], self._shares[:, rows], self._sign[rows]
            against = point @ design.T  # the log-odds against each row's own outcome
            against *= sign
            odds = np.exp(np.clip(against, -100, 100))
            loss += np.einsum("ij,ij->i", shares, np.maximum(np.log1p(odds), against))
            odds /= odds + 1
            odds *= shares
            odds *= sign
            gradient += odds @ design
        return loss, gradient

    def _exact_curvature(self, fit: int) -> Floats:
        root = np.exp(-np.minimum(np.abs(self._design @ self._point[fit]), 100) / 2)
        root *= np.sqrt(self._shares[fit]) / (1 + root**2)
        curvature = np.zeros((len(self._working),) * 2)
        for start in range(0, len(root), self._block):
            scaled = self._design[start : start + self._block, self._working]
            scaled *= root[start : start + self._block, None]
            curvature += scaled.T @ scaled
        return curvature

    def _move(self, trial: Floats, loss: Floats, gradient: Floats, chosen: Bools) -> None:
        step, change = (trial - self._point)[:, self._working], (gradient - self._gradient)[:, self._working]
        expected = _times(self._curvature, step)
        bends = [(step * each).sum(axis=1) for each in (change, expected)]
        informative = chosen & (np.minimum(*bends) > ROUNDING**1.5 * self._null_loss)
        vectors = np.stack([change, expected], axis=2)
        factors = np.array([1, -1]) / np.where(informative, bends, np.inf).T
        self._curvature += (vectors * factors[:, None, :]) @ vectors.transpose(0, 2, 1)
        self._point = np.where(chosen[:, None], trial, self._point)
        self._gradient = np.where(chosen[:, None], gradient, self._gradient)
        self._loss = np.where(chosen, loss, self._loss)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(matrices @ vectors[:, :, None])[:, :, 0]


def _minimise(curvature: Floats, fixed: Bools, gradient: Floats, start: Floats, lasso: Floats) -> Floats:
    """The minimum of a quadratic around `start` plus lasso × |point|, by searching over the coefficients' signs."""
    point, gradient = start.copy(), gradient.copy()
    signs, smooth = np.sign(point), (lasso == 0) & ~fixed
    searching: Ints = np.arange(len(point))
    arrived = np.ones(len(point), dtype=bool)
    for count in range(20 + 4 * point.shape[1]):
        entering = arrived[:, None] & (signs == 0) & ~smooth & ~fixed & (np.abs(gradient) > lasso * (1 + 1e-10))
        searching = searching[(entering.any(axis=1) | ~arrived)[searching]] if count else searching
        if not len(searching):
            break
        signs = np.where(entering, -np.sign(gradient), signs)
        step = np.zeros_like(point)
        free = (signs != 0) | smooth
        step[searching] = _newton(curvature, (gradient + lasso * signs)[searching], free[searching], searching)
        # The step ends where the first coefficient would change its sign, and that one leaves.
        crossing = (signs * (point + step) < 0) & ~smooth
        room = np.divide(-point, step, out=np.ones_like(step), where=crossing)
        length = room.min(axis=1, keepdims=True)
        leaving = crossing & (room == length)
        point = np.where(leaving, 0, point + length * step)
        gradient += _times(curvature, length * step)
        signs[leaving] = 0
        arrived = ~leaving.any(axis=1)
    return point


def _newton(curvature: Floats, gradient: Floats, free: Bools, fits: Ints) -> Floats:
    """Newton's step in the free coefficients alone."""
    used = np.flatnonzero(free.any(axis=0))
    system = curvature if len(fits) == len(curvature) else curvature[fits]
    if len(used) < free.shape[1]:
        free, system = free[:, used], system.take(used, axis=1).take(used, axis=2)
    if not free.all():
        system = np.where(free[:, :, None] & free[:, None, :], system, np.eye(len(used)))
    step = np.zeros_like(gradient)
    step[:, used] = _solved(system, -(gradient[:, used] * free))
    return step


def _solved(systems: Floats, targets: Floats) -> Floats:
    """So many coefficients are free mostly under a ridge, which makes the system well conditioned."""
    if len(systems) == 1 and targets.shape[1] >= MANY_FREE:
        from scipy.sparse.linalg import cg

        found, failed = cg(systems[0], targets[0], rtol=1e-6, maxiter=50)
        if not failed:
            return np.asarray(found[None])
    return np.asarray(np.linalg.solve(systems, targets[:, :, None])[:, :, 0])
