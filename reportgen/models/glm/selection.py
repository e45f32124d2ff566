"""Backward elimination of whole effects."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from reportgen.data.folds import fold_indices
from reportgen.data.rows import Rows
from reportgen.models.base import CannotFit
from reportgen.models.common.linear.binomial import Solution
from reportgen.models.common.linear.design import linear_predictors
from reportgen.models.common.linear.nested import design_effect, refit_without
from reportgen.models.glm.formula import Effect, Formula
from reportgen.models.glm.shortcuts import least_rises, rough_refits
from reportgen.stats import discrimination
from reportgen.stats.areas import areas
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.workers import spread

Criterion = Literal["aic", "bic", "auc"]
DECIMALS = 7  # of a criterion; the rest is rounding, and must not choose between equals


class Step(NamedTuple):
    removed: Effect | None  # at the start, nothing
    df: int
    deviance: float
    criterion: float


@dataclass(frozen=True)
class Selection:
    by: Criterion
    path: list[Step]
    offered: list[Effect]
    folds: int  # that judged the AUC

    @property
    def removed(self) -> list[Effect]:
        return [step.removed for step in self.path if step.removed]


def select(by: Criterion, formula: Formula, full: Solution, rows: Rows) -> tuple[Formula, Solution, Selection]:
    """For the AUC, the rows come `folded`."""
    judge = _ByAuc(full, formula.owners, rows) if by == "auc" else _ByPenalty(full, formula.owners, by)
    places, path = list(range(len(formula.effects))), [Step(None, 0, full.deviance, judge.criterion)]
    while places:
        before = judge.solution
        if (removed := judge.remove_one(formula.removable(places))) is None:
            break
        places.remove(removed)
        df = len(before.kept) - len(judge.solution.kept)
        path.append(Step(formula.effects[removed], df, judge.solution.deviance, judge.criterion))
    # Separation shows in how a fit approaches its end, so that fit must not start there.
    final = judge.solution if full.maximum.settled else full.regression.fit(judge.solution.columns)
    selection = Selection(by, path, formula.effects, len(judge.held) if isinstance(judge, _ByAuc) else 0)
    return Formula([formula.effects[place] for place in places]), final, selection


class _ByPenalty:
    """Takes the path of R's stepAIC, but refits only the effects that could be the next to go."""

    def __init__(self, full: Solution, owners: Ints, by: Criterion) -> None:
        self.solution, self.owners = full, owners
        self.penalty = 2 if by == "aic" else math.log(full.regression.cases)

    @property
    def criterion(self) -> float:
        return self._criterion(self.solution)

    def _criterion(self, solution: Solution) -> float:
        return solution.deviance + self.penalty * solution.parameters

    def remove_one(self, candidates: list[int]) -> int | None:
        current, owners = self.solution, self.owners
        if idle := sorted(set(candidates) - set(owners[current.kept].tolist())):
            self.solution = refit_without(current, owners == idle[-1])
            return idle[-1]
        rises = least_rises(current, owners)
        widths = np.bincount(owners[current.kept[1:]], minlength=len(rises)).astype(float)
        for place in candidates:
            if len(current.kept) < len(current.columns) and self._frees_a_column(place):
                rises[place] = 0
            if current.regression.count is not None:  # the effective parameters of other effects shift a little too
                widths[place] = 2 * widths[place] * design_effect(current, owners[current.kept] == place) + 1
        floors = self.criterion + rises - self.penalty * widths
        best, chosen = (round(self.criterion, DECIMALS), len(rises)), None
        for place in sorted(candidates, key=floors.__getitem__):
            if floors[place] > best[0] + 10**-DECIMALS:
                break
            smaller = refit_without(current, owners == place)
            if (rank := (round(self._criterion(smaller), DECIMALS), place)) < best:
                best, chosen, self.solution = rank, place, smaller
        return chosen

    def _frees_a_column(self, place: int) -> bool:
        """Whether an aliased column would stand in for this effect."""
        columns = self.solution.columns
        return not np.isin(
            self.solution.regression.estimable(columns[self.owners[columns] != place]), self.solution.kept
        ).all()


class _ByAuc:
    """Judges by the mean AUC over held-out folds, weighted by their size."""

    def __init__(self, full: Solution, owners: Ints, rows: Rows) -> None:
        self.solution, self.owners = full, owners
        self.held = [held for learning, held in fold_indices(rows) if _both(rows, learning) and _both(rows, held)]
        if not self.held:
            raise CannotFit('its rows are too few to cross-validate the AUC. Set select = "aic".')
        self.sizes = [rows.mass[held].sum() for held in self.held]
        guess = full.coefficients if full.maximum.settled else None
        self.fits = [full.regression.without(held).fit(full.columns, guess, rough=True) for held in self.held]
        found = [self._areas(fold, fit.coefficients[None]) for fold, fit in enumerate(self.fits)]
        self.criterion = float(np.average(np.ravel(found), weights=self.sizes))

    def _areas(self, fold: int, coefficients: Floats) -> Floats:
        whole, held = self.solution.regression, self.held[fold]
        return areas(linear_predictors(whole.values[:, held].T, coefficients), whole.event[held], whole.mass[held])

    def _without_each(self, dropped: list[Bools], fold: int) -> Floats:
        return self._areas(fold, rough_refits(self.fits[fold], dropped))

    def remove_one(self, candidates: list[int]) -> int | None:
        dropped = [self.owners == place for place in candidates]
        by_fold = spread(partial(self._without_each, dropped), range(len(self.held)), "Cross-validating removals")
        tried = np.average(by_fold, axis=0, weights=self.sizes)
        # Of equals the last goes, as with aliasing.
        best = len(tried) - 1 - discrimination.first_best(tried[::-1])
        if tried[best] < self.criterion - discrimination.TIE:
            return None
        self.fits = [refit_without(fit, dropped[best], rough=True) for fit in self.fits]
        self.solution, self.criterion = refit_without(self.solution, dropped[best]), float(tried[best])
        return candidates[best]


def _both(rows: Rows, places: Ints) -> bool:
    return bool(rows.mass[places] @ rows.outcome[places] > 0 and rows.mass[places] @ ~rows.outcome[places] > 0)
