"""Approximations and bounds that spare backward elimination most of its refits."""

import math

import numpy as np

from reportgen.models.common.linear.binomial import Solution, blocks
from reportgen.models.common.linear.nested import refit_without
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.links import likelihood
from reportgen.stats.newton import ROUGHLY, inverse

CERTAIN = 1e-9  # minus the log-likelihood of a case that separation has settled
BOUNDLESS_VARIANCE = 1e5
# How fast the logarithm of a case's curvature can change with its linear predictor. The logit's limit is exact; the
# others hold until the curvature is too small to matter.
STEEPEST = {"logit": 1, "probit": 10, "cloglog": 10}


def rough_refits(larger: Solution, dropped: list[Bools]) -> Floats:
    """The coefficients without each set of columns in turn, near enough to rank cases.

    They all advance together on the larger fit's curvature, so a step needs only their scores. One that makes
    slow progress in that way gets a fit of its own.
    """
    found, unsettled = np.tile(larger.coefficients, (len(dropped), 1)), np.ones(len(dropped), bool)
    if larger.maximum.converged and len(larger.kept) == len(larger.columns):  # else a column may stand in for another
        variance, kept = inverse(larger.maximum.information), larger.kept
        gone = np.array(dropped)[:, kept]
        pulls = [variance[:, own] @ inverse(variance[own][:, own]) for own in gone]
        found[:, kept] -= [pull @ larger.maximum.coefficients[own] for pull, own in zip(pulls, gone, strict=True)]
        going, before = np.arange(len(dropped)), np.full(len(dropped), np.inf)
        while len(going):
            scores = larger.regression.scores(found[going])[:, kept] * ~gone[going]
            steps = scores @ variance
            steps -= [pulls[place] @ step[gone[place]] for place, step in zip(going, steps, strict=True)]
            found[np.ix_(going, kept)] += steps
            promise = np.abs((steps * scores).sum(axis=1))
            unsettled[going[promise < ROUGHLY]] = False
            quick = (promise >= ROUGHLY) & (promise < before / 4)
            going, before = going[quick], promise[quick]
    for place in np.flatnonzero(unsettled):
        found[place] = refit_without(larger, dropped[place], rough=True).coefficients
    return np.where(dropped, 0, found)


def least_rises(larger: Solution, owners: Ints) -> Floats:
    """For each effect, a rise in deviance that leaving it out must at least cause, found without a refit.

    Wald's statistic gives the distance to the smaller model. Over that distance the curvature can fall only
    exponentially, at a rate set by the case whose linear predictor is least certain.
    """
    if not larger.maximum.converged:
        return np.zeros(owners.max() + 1)
    logit, found = larger.regression.link == "logit", larger.maximum.coefficients
    variance = larger.uncertainty.naive if logit else inverse(larger.maximum.information)  # the observed, in any case
    owner = owners[larger.kept] + 1
    wald = np.bincount(owner, found**2 / variance.diagonal(), owners.max() + 2)
    for place in np.flatnonzero(np.bincount(owner) > 1):
        own = owner == place
        wald[place] = found[own] @ inverse(variance[own][:, own]) @ found[own]
    wald[owner[variance.diagonal() > BOUNDLESS_VARIANCE]] = 0
    rate = STEEPEST[larger.regression.link] * math.sqrt(_widest_variance(larger, variance))
    reach = rate * np.sqrt(wald[1:])
    return np.asarray(2 * (np.expm1(-reach) + reach) / rate**2)


def _widest_variance(solution: Solution, variance: Floats) -> float:
    """Of a case's linear predictor. Separated cases add nothing to the deviance, so the bound can do without them."""
    regression, widest = solution.regression, 1e-12
    for rows in blocks(len(regression.mass)):
        block = regression.values[solution.kept, rows]
        each = np.einsum("ij,ij->j", variance @ block, block)
        if each.max() > 1:
            linear = solution.maximum.coefficients @ block
            each = each[
                regression.mass[rows] * likelihood(regression.link, linear, regression.event[rows]).log < -CERTAIN
            ]
        widest = each.max(initial=widest)
    return float(widest)
