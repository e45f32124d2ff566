"""Fits the elastic net along glmnet's path of penalties, and cross-validates each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.data.samples.folds import fold_indices
from reportgen.models.base import CannotFit
from reportgen.models.common.linear.support import unbounded_fractions
from reportgen.models.elastic_net.problem import Problem
from reportgen.stats.discrimination import first_best
from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.fold_means import mean_over_folds
from reportgen.stats.penalised import FEW_COLUMNS, FINAL_TOLERANCE, PenalisedFits
from reportgen.workers import in_threads, with_progress
from reportgen.workers.once import cached_property

# These follow glmnet's documented defaults.
PENALTIES, FEWEST_PENALTIES = 100, 5
MIN_RATIO, MIN_RATIO_WHEN_WIDE = 1e-4, 1e-2  # lambda.min.ratio: the last penalty over the first
LEAST_L1_RATIO = 1e-3  # no finite ridge penalty makes every slope zero
LEAST_GAIN, MOST_EXPLAINED = 1e-5, 0.999

FITS_TOGETHER = 12  # the most fits that are solved in one batch
PAST_THE_BEST = 10  # the fewest penalties that a wide path tries beyond the best one
STRIDE = 4  # the ratio between the warm starts that lead down to a single penalty

Steps = Iterator[tuple[Floats, float]]  # at each penalty: every fit's coefficients, and the deviance explained


def single_fit(problem: Problem, l1_ratio: float, penalty: float) -> tuple[Floats, float, bool]:
    """Return the coefficients at one penalty, the share of deviance that they explain, and whether they converged."""
    fits = problem.fits([None], l1_ratio)
    stage = fits.lambda_max[0] / STRIDE
    while stage > penalty and not fits.unbounded:
        fits.solve(stage, tolerance=1e-3)
        stage /= STRIDE
    coefficients, explained = fits.solve(penalty, FINAL_TOLERANCE)
    if fits.unbounded:
        raise CannotFit(unbounded_fractions(problem.loss.outcome, problem.rows.count))
    return coefficients[0], float(explained[0]), fits.converged


@dataclass(frozen=True)
class PenaltyPath:
    """The fits at each penalty, from the heaviest down. Coefficients are for the standardised design."""

    penalties: Floats
    coefficients: Floats  # indexed by penalty, then coefficient
    explained: Floats  # the share of the null deviance that each fit explains
    fold_coefficients: Floats  # the fits without each fold, indexed by fold, penalty and coefficient

    @classmethod
    def of(cls, problem: Problem, l1_ratio: float) -> "PenaltyPath | None":
        """Fit the path to all the rows and without each of their folds.

        Return None if no column bears on the outcome.
        """
        rows, design = problem.rows, problem.design
        left_out = [None, *range(int(np.max(rows.fold)) + 1)]  # type: ignore[arg-type]
        # Fits that advance together share their passes over the rows, which matter little beside many columns.
        size = FITS_TOGETHER if problem.size <= max(FEW_COLUMNS, len(design) / 50) else 1
        batches = [problem.fits(left_out[start : start + size], l1_ratio) for start in range(0, len(left_out), size)]
        if batches[0].lambda_max[0] < 1e-12 * problem.loss.ridge_unit(rows.mass / rows.mass.sum()):
            return None
        min_ratio = MIN_RATIO_WHEN_WIDE if rows.cases < design.shape[1] - 1 else MIN_RATIO
        penalties = batches[0].lambda_max[0] / max(l1_ratio, LEAST_L1_RATIO) * np.geomspace(1, min_ratio, PENALTIES)
        steps = _until_flat(batches, penalties)
        if problem.size > FEW_COLUMNS:
            steps = _until_overfit(steps, problem)
        if not (found := list(with_progress(steps, "Trying penalties", PENALTIES))):
            raise CannotFit(unbounded_fractions(problem.loss.outcome, rows.count))
        coefficients, explained = (np.array(part) for part in zip(*found, strict=True))
        return cls(penalties[: len(coefficients)], coefficients[:, 0], explained, coefficients[:, 1:].swapaxes(0, 1))


def _until_flat(batches: list[PenalisedFits], penalties: Floats) -> Steps:
    """Yield the fits at each penalty, until the deviance explained stops rising."""
    before, last_gain = 0.0, 0.0
    for count, penalty in enumerate(penalties, start=1):
        solved = (batch.solve(penalty) for batch in batches)
        coefficients, explained = map(np.concatenate, zip(*solved, strict=True))
        if any(batch.unbounded for batch in batches):
            return
        yield coefficients, explained[0]
        gain = explained[0] - before
        # A ridge path starts flat, so gains must also be falling.
        if count >= FEWEST_PENALTIES and (gain < min(LEAST_GAIN, last_gain) or explained[0] > MOST_EXPLAINED):
            return
        before, last_gain = explained[0], gain


def _until_overfit(steps: Steps, problem: Problem) -> Steps:
    """Pass on the steps until the held-out deviance is clearly past its minimum.

    With many columns the light penalties cost the most time, and would not be chosen.
    """
    folds = [(problem.design[held_out].T, held_out) for _, held_out in fold_indices(problem.rows)]
    sizes, losses = np.array([problem.rows.mass[held_out].sum() for _, held_out in folds]), []
    for coefficients, explained in steps:
        yield coefficients, explained
        pairs = zip(folds, coefficients[1:].reshape(len(folds), problem.loss.predictors, -1), strict=True)
        losses.append([deviance(problem, fit @ part, held_out) for (part, held_out), fit in pairs])
        curve = CvCurve.over(np.array(losses).T, sizes)
        best = curve.choices["min"]
        if len(losses) > best + PAST_THE_BEST and curve.mean[-1] > curve.mean[best] + 2 * curve.error[best]:
            return


# Scores one fold at each penalty, from the problem, the linear predictors and the held-out indices.
FoldScore = Callable[[Problem, Floats, Ints], Floats]


def deviance(problem: Problem, linear: Floats, held_out: Ints) -> Floats:
    """Return the mean deviance of the held-out rows."""
    return problem.mean(problem.loss.deviances(linear, held_out), held_out)


@dataclass(frozen=True)
class CvCurve:
    """A measure at each penalty: its mean over the folds, weighted by their size, and the standard error of that."""

    mean: Floats
    error: Floats

    @classmethod
    def of(cls, scores: Sequence[FoldScore], path: PenaltyPath, problem: Problem) -> list["CvCurve"]:
        """Return the curve of each score, which is computed on each held-out fold at each penalty."""

        def scored(fold: int) -> tuple[list[Floats], float]:
            held_out, linear = problem.held_out(fold, path.fold_coefficients[fold], ties=list(scores) != [deviance])
            return [score(problem, linear, held_out) for score in scores], problem.rows.mass[held_out].sum()

        tasks = [partial(scored, fold) for fold in range(len(path.fold_coefficients))]
        folds = in_threads(tasks, len(problem.design), "Scoring penalties")
        values, sizes = (np.array(part) for part in zip(*folds, strict=True))
        return [cls.over(of_score, sizes) for of_score in values.swapaxes(0, 1)]

    @classmethod
    def over(cls, values: Floats, sizes: Floats) -> "CvCurve":
        """Average `values`, which has a row for each fold. A fold with an undefined value is left out."""
        usable = np.isfinite(values).all(axis=1)
        return cls(*mean_over_folds(values[usable].T, sizes[usable]))

    @cached_property
    def choices(self) -> dict[str, int]:
        """Return the indices of glmnet's lambda.min and lambda.1se."""
        best = first_best(-self.mean / abs(self.mean[0]))  # ties are judged in any unit of the outcome
        return {"min": best, "1se": int(np.argmax(self.mean <= self.mean[best] + self.error[best]))}
