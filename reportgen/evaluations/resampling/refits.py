"""Repeats a model's whole procedure on resamples of its training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from reportgen.data.rows import Rows
from reportgen.data.samples.folds import fold_indices, with_folds, with_new_folds
from reportgen.errors import InputError
from reportgen.models.common.capabilities import SelectsTerms
from reportgen.pipeline.fitting import Fitted, Pipeline
from reportgen.stats import discrimination
from reportgen.stats.clusters import renumber
from reportgen.stats.estimates import Estimate, Floats, undefined
from reportgen.stats.optimism import Correction, emax, indexes, shifted_estimate
from reportgen.stats.scores import ScoreTable
from reportgen.wording import say
from reportgen.workers import spread

TOO_FEW = "the model cannot be fitted to most resamples"


class BootstrapFit(NamedTuple):
    """The figures of a model that was fitted to one bootstrap resample."""

    training: dict[str, Estimate]  # The model's figures on the resample that it was fitted to.
    test: dict[str, Estimate]  # The model's figures on the original cases.
    unseen_auc: float  # The out-of-bag AUC, on the cases that the resample left out.
    kept: list[str]  # The terms that the model kept.


@dataclass(frozen=True)
class Bootstrap:
    """The corrections for optimism from all the resamples."""

    corrections: dict[str, Correction]
    unseen_auc: float
    kept: list[list[str]]  # The terms that were kept, for each resample that could be fitted.
    failures: int  # The number of resamples to which the model could not be fitted.

    @classmethod
    def of(cls, apparent: dict[str, Estimate], fits: Sequence[BootstrapFit | None]) -> "Bootstrap":
        """Correct the apparent (in-sample) figures by their mean optimism. A fit that failed is None."""
        done = [fit for fit in fits if fit]
        corrections = {}
        for name, estimate in apparent.items():
            pairs = [(each.training[name].value, each.test[name].value) if each else (math.nan,) * 2 for each in fits]
            corrections[name] = Correction.of(name, estimate, *np.array(pairs).T)
        line = corrections["recalibration_intercept"], corrections["calibration_slope"]
        before, after = (
            emax(*(each.apparent for each in line)),
            emax(*(each.corrected.value for each in line)),
        )
        corrected_emax = Estimate(after, reason=line[1].corrected.reason)
        corrections["emax"] = Correction(before, math.nan, math.nan, corrected_emax, line[1].resamples)
        aucs = [fit.unseen_auc for fit in done if math.isfinite(fit.unseen_auc)]
        return cls(
            corrections,
            float(np.mean(aucs)) if aucs else math.nan,
            [each.kept for each in done],
            len(fits) - len(done),
        )


def bootstrap(pipeline: Pipeline, rows: Rows, apparent: dict[str, Estimate], resamples: int, seed: int) -> Bootstrap:
    """Refit the model to bootstrap resamples, which are the same for every model."""
    rows = with_folds(rows, seed)  # first, so that the copies of a case share a fold
    if rows.group is not None:
        rows = replace(rows, group=renumber(rows.group))

    def resample_fit(number: int) -> BootstrapFit | None:
        random = np.random.default_rng([seed, 3, number])
        return fit_resample(pipeline, rows, _draw_counts(rows, random), int(random.integers(2**31)))

    return Bootstrap.of(apparent, spread(resample_fit, range(resamples), f"Bootstrapping model {pipeline.name}"))


def _draw_counts(rows: Rows, random: np.random.Generator) -> Floats:
    """Draw how many cases each row gives to a resample: whole groups if there are any, and otherwise single cases."""
    if rows.group is not None:
        groups = int(rows.group.max()) + 1
        return rows.count * np.bincount(random.integers(groups, size=groups), minlength=groups)[rows.group]
    if rows.cases == len(rows.count):
        return np.bincount(random.integers(rows.cases, size=rows.cases), minlength=rows.cases).astype(float)
    return random.multinomial(rows.cases, rows.count / rows.count.sum()).astype(float)


def fit_resample(pipeline: Pipeline, rows: Rows, counts: Floats, seed: int) -> BootstrapFit | None:
    """Fit the model to one resample and judge it. Return None if it cannot be fitted."""
    indices = np.flatnonzero(counts)
    if pipeline.model.takes_counts:
        resample = rows.take(indices, counts[indices])
    else:
        resample = rows.take(np.repeat(indices, counts[indices].astype(int)))
    if (fitted := _refitted(pipeline, resample, seed)) is None:
        return None
    risk = _probabilities(fitted, rows)
    # A row may stand for several cases. This is how many of them are expected to be out of bag.
    missed = rows.count * (counts == 0 if rows.group is not None else (1 - 1 / rows.count) ** counts)

    def table(count: Floats) -> ScoreTable:
        at = np.flatnonzero(count)
        return ScoreTable.of(risk[at], rows.outcome[at], count[at], rows.weight[at])

    unseen = discrimination.auc(table(missed)).value if missed.any() else math.nan
    return BootstrapFit(indexes(table(counts)), indexes(table(rows.count)), unseen, kept_terms(fitted))


def kept_terms(fitted: Fitted) -> list[str]:
    """Return the names of the terms that the fit kept."""
    return fitted.predictor.kept_terms() if isinstance(fitted.predictor, SelectsTerms) else fitted.features


def _refitted(pipeline: Pipeline, rows: Rows, seed: int) -> Fitted | None:
    """Fit the pipeline to these rows, or return None if it cannot be fitted."""
    try:
        return pipeline.fit(rows, seed)
    except InputError:
        return None


def _probabilities(fitted: Fitted, rows: Rows) -> Floats:
    return np.asarray(fitted.probability(fitted.predict(rows.frame)))


@dataclass(frozen=True)
class CrossValidation:
    """The figures from repeated cross-validation."""

    estimates: dict[str, Estimate]  # Each figure and its interval, averaged over the repeats.
    stds: dict[str, float]  # Each figure's standard deviation between repeats.
    repeats: int  # The number of repeats in which every fold could be fitted.
    folds: int


def cross_validate(
    pipeline: Pipeline, rows: Rows, names: Sequence[str], folds: int | None, repeats: int, seed: int
) -> CrossValidation:
    """Cross-validate on folds that are the same for every model. Without `folds`, the rows' own are used once."""
    repeats = repeats if folds else 1

    def split(repeat: int) -> Rows:
        if folds is None:
            return with_folds(rows, seed)
        return with_new_folds(rows, folds, np.random.default_rng([seed, 4, repeat]))

    def held_out(job: tuple[int, int]) -> Floats | None:
        parts = split(job[0])
        held = np.asarray(parts.fold) == job[1]
        if held.all():
            return None
        learning = parts.take(np.flatnonzero(~held))
        # Within these rows the model draws folds of its own, or uses the spec's others, as it did within the whole.
        fitted = _refitted(pipeline, learning if folds is None else replace(learning, fold=None), seed)
        return _probabilities(fitted, parts.take(np.flatnonzero(held))) if fitted else None

    sizes = [len(np.unique(np.asarray(split(repeat).fold))) for repeat in range(repeats)]
    jobs = [(repeat, fold) for repeat, size in enumerate(sizes) for fold in range(size)]
    results, found = iter(spread(held_out, jobs, f"Cross-validating model {pipeline.name}")), []
    for repeat, size in enumerate(sizes):
        risks = [risk for risk in islice(results, size) if risk is not None]
        if len(risks) == size:
            found.append(_pooled(split(repeat), risks))
    estimates, stds = {}, {}
    for name in names:
        known = np.array([each[name][:3] for each in found if each[name].defined])
        enough = 2 * len(known) >= repeats
        reason = next((each[name].reason for each in found if not each[name].defined), TOO_FEW)
        estimates[name] = Estimate(*known.mean(axis=0).tolist()) if enough else undefined(reason)
        stds[name] = float(known[:, 0].std(ddof=1)) if enough and len(known) > 1 else math.nan
    return CrossValidation(estimates, stds, len(found), max(sizes))


def _pooled(rows: Rows, risks: list[Floats]) -> dict[str, Estimate]:
    """Return the figures of one repeat's out-of-fold predictions.

    The AUC compares cases within a fold, since differences between the folds' fits would otherwise count against it.
    """
    pooled, aucs, sizes = np.empty(len(rows.count)), [], []
    for (_, held), risk in zip(fold_indices(rows), risks, strict=True):
        pooled[held] = risk
        table = ScoreTable.of(risk, rows.outcome[held], rows.count[held], rows.weight[held])
        if not table.one_class:
            aucs.append(discrimination.auc(table).value)
            sizes.append(table.totals.prod())
    found = indexes(rows.score_table(pooled))
    if aucs and not any(np.ptp(risk) for risk in risks):  # the pooled ranking is then that of the folds alone
        lacking = undefined(say("every {case} has the same prediction"))
        found |= dict.fromkeys(
            ["calibration_slope", "recalibration_intercept", "r2", "d", "u", "q", "g", "gp"], lacking
        )
        found |= {"auc": Estimate(0.5), "gini": Estimate(0), "ks": Estimate(0)}
    elif aucs:
        shift = float(np.average(aucs, weights=sizes)) - found["auc"].value
        found |= {
            "auc": shifted_estimate("auc", found["auc"], shift),
            "gini": shifted_estimate("gini", found["gini"], 2 * shift),
        }
    return found
