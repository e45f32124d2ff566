"""The path of penalties, and its cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.folds import fold_indices
from reportgen.data.rows import Rows
from reportgen.models.base import CannotFit
from reportgen.models.common.linear.design import linear_predictors
from reportgen.stats.discrimination import first_best
from reportgen.stats.estimates import Floats, Ints, divide
from reportgen.stats.penalised import EXACT, FEW_COLUMNS, PenalisedFits

# These follow glmnet's documented defaults.
PENALTIES, FEWEST_PENALTIES = 100, 5
SPAN, SPAN_WHEN_WIDE = 1e-4, 1e-2  # the last penalty over the first
LEAST_L1_RATIO = 1e-3  # no finite ridge penalty makes every slope zero
LEAST_GAIN, MOST_EXPLAINED = 1e-5, 0.999
LEAST_PROBABILITY = 1e-5

FITS_TOGETHER = 12
PAST_THE_BEST = 10  # penalties, at least
STRIDE = 4  # between the penalties that lead down to a single one

Steps = Iterator[tuple[Floats, float]]  # at each penalty: every fit's coefficients, and the deviance explained


def single_fit(design: Floats, rows: Rows, l1_ratio: float, penalty: float) -> tuple[Floats, float, bool]:
    """The coefficients at one penalty, the share of deviance that they explain, and whether they settled."""
    fits = PenalisedFits(design, rows.outcome, _shares(rows, [None]), l1_ratio)
    stage = fits.steepest[0] / STRIDE
    while stage > penalty:
        fits.solve(stage, tolerance=1e-3)
        stage /= STRIDE
    coefficients, explained = fits.solve(penalty, EXACT)
    return coefficients[0], float(explained[0]), fits.settled


def _shares(rows: Rows, left_out: list[int | None]) -> Floats:
    mass = np.stack([rows.mass if fold is None else rows.mass * (rows.fold != fold) for fold in left_out])
    if not ((mass @ rows.outcome).all() and (mass @ ~rows.outcome).all()):
        raise CannotFit(
            "its rows are too few to cross-validate: without one fold, an outcome is gone. Give penalty as a number."
        )
    return np.asarray(mass / mass.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Path:
    """Coefficients are for the standardised design, and penalties run from the heaviest."""

    penalties: Floats
    coefficients: Floats  # penalty, column
    explained: Floats
    without_folds: Floats  # fold, penalty, column

    @classmethod
    def of(cls, design: Floats, rows: Rows, l1_ratio: float) -> "Path | None":
        """For `folded` rows. There is none if no column has any bearing on the outcome."""
        left_out = [None, *range(int(np.max(rows.fold)) + 1)]  # type: ignore[arg-type]
        # Fits that advance together share their passes over the rows, which matter little beside many columns.
        size = FITS_TOGETHER if design.shape[1] <= max(FEW_COLUMNS, len(design) / 50) else 1
        batches = [
            PenalisedFits(design, rows.outcome, _shares(rows, left_out[start : start + size]), l1_ratio)
            for start in range(0, len(left_out), size)
        ]
        if batches[0].steepest[0] < 1e-12:
            return None
        span = SPAN_WHEN_WIDE if rows.cases < design.shape[1] - 1 else SPAN
        penalties = batches[0].steepest[0] / max(l1_ratio, LEAST_L1_RATIO) * np.geomspace(1, span, PENALTIES)
        steps = _until_flat(batches, penalties)
        if design.shape[1] > FEW_COLUMNS:
            steps = _until_overfit(steps, design, rows)
        found, explained = (np.array(part) for part in zip(*steps, strict=True))
        return cls(penalties[: len(found)], found[:, 0], explained, found[:, 1:].swapaxes(0, 1))

    def held_out(self, design: Floats, rows: Rows) -> Iterator[tuple[Ints, Floats]]:
        """Each fold's places, and its log-odds at each penalty from the fit without it."""
        for coefficients, (_, held) in zip(self.without_folds, fold_indices(rows), strict=True):
            yield held, linear_predictors(design[held], coefficients)


def _until_flat(batches: list[PenalisedFits], penalties: Floats) -> Steps:
    before, last_gain = 0.0, 0.0
    for count, penalty in enumerate(penalties, start=1):
        solved = (batch.solve(penalty) for batch in batches)
        coefficients, explained = map(np.concatenate, zip(*solved, strict=True))
        yield coefficients, explained[0]
        gain = explained[0] - before
        # A ridge path starts flat, so gains must also be falling.
        if count >= FEWEST_PENALTIES and (gain < min(LEAST_GAIN, last_gain) or explained[0] > MOST_EXPLAINED):
            return
        before, last_gain = explained[0], gain


def _until_overfit(steps: Steps, design: Floats, rows: Rows) -> Steps:
    """With many columns the light penalties cost most, and are not chosen once held-out cases fare clearly worse."""
    folds = [(design[held], held) for _, held in fold_indices(rows)]
    sizes, losses = np.array([rows.mass[held].sum() for _, held in folds]), []
    for coefficients, explained in steps:
        yield coefficients, explained
        pairs = zip(folds, coefficients[1:], strict=True)
        losses.append([deviance(part @ fit, rows, held) for (part, held), fit in pairs])
        curve = Curve.over(np.array(losses).T, sizes)
        best = curve.choices["min"]
        if len(losses) > best + PAST_THE_BEST and curve.mean[-1] > curve.mean[best] + 2 * curve.error[best]:
            return


FoldScore = Callable[[Floats, Rows, Ints], Floats]  # log-odds at each penalty, of the rows at these places


def deviance(log_odds: Floats, rows: Rows, held: Ints) -> Floats:
    most = np.log(1 / LEAST_PROBABILITY - 1)
    against = np.clip(log_odds * np.where(rows.outcome[held], -1, 1), -most, most)
    return np.asarray(2 * np.log(1 + np.exp(against)) @ rows.mass[held] / rows.mass[held].sum())


@dataclass(frozen=True)
class Curve:
    """A measure at each penalty: its mean over folds, weighted by their size, and the standard error of that."""

    mean: Floats
    error: Floats

    @classmethod
    def of(cls, score: FoldScore, path: Path, design: Floats, rows: Rows) -> "Curve":
        folds = [(score(log_odds, rows, held), rows.mass[held].sum()) for held, log_odds in path.held_out(design, rows)]
        return cls.over(*(np.array(part) for part in zip(*folds, strict=True)))

    @classmethod
    def over(cls, values: Floats, sizes: Floats) -> "Curve":
        """`values` has a row for each fold."""
        usable = np.isfinite(values).all(axis=1)
        values, share = values[usable], sizes[usable] / sizes[usable].sum()
        mean = share @ values if usable.any() else np.full(values.shape[1], np.nan)
        return cls(mean, np.sqrt(divide(share @ (values - mean) ** 2, max(len(share) - 1, 0))))

    @cached_property
    def choices(self) -> dict[str, int]:
        """The place of the least value, and of the heaviest penalty within one standard error of it."""
        best = first_best(-self.mean)
        return {"min": best, "1se": int(np.argmax(self.mean <= self.mean[best] + self.error[best]))}
