"""Maximum likelihood for a binomial GLM through statsmodels, with what it takes to trust the result."""

import warnings
from dataclasses import dataclass

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.coefficients import Coefficients
from reportgen.stats.estimates import Bools, Floats, divide
from reportgen.stats.links import Link

ALIASED_BELOW = 1e-11  # the share of a column's variance that earlier columns leave unexplained
# Newton's method settles in a few steps or never: under separation each step is about as long as the last.
SETTLED_BELOW = 1e-4
# Standard errors, for each standard deviation, that show separation with other evidence and without it.
SUSPECT_ERROR, BOUNDLESS_ERROR = 1e3, 1e6


@dataclass(frozen=True)
class BinomialFit(Coefficients):
    """The intercept comes first."""

    deviance: float
    null_deviance: float
    parameters: float  # with weights, the effective number (Lumley and Scott)


def fit_binomial(design: Floats, rows: Rows, link: Link) -> BinomialFit:
    """The design's first column is the intercept. It is standardised in place."""
    from reportgen.models.exact_glm import ExactGlm

    share = rows.mass / rows.mass.sum()
    centre, spread = _standardise(design, share)
    kept = _independent(design, share)
    design = design if kept.all() else design[:, kept]
    rate = share @ rows.outcome
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # separation is diagnosed below
        model = ExactGlm(rows.outcome, design, share * rows.cases, link)
        start = np.r_[model.family.link(rate), np.zeros(design.shape[1] - 1)]
        options = {"min_method": "trust-exact", "gtol": 1e-13, "max_trust_radius": 1e9, "skip_hessian": True}
        found = model.fit(start, method="minimize", maxiter=300, max_start_irls=0, disp=False, **options).params
        step = _inverse(-model.hessian(found)) @ model.score(found)
        # The expected information gives R's standard errors for probit and cloglog.
        inverse = _inverse(-model.hessian(found, observed=False))
        effects = np.eye(len(found))
        if rows.weighted:
            effects = inverse @ (design.T * (model.score_factor(found) ** 2 / rows.count)) @ design
        deviance = -2 * model.loglike(found)
    # Maps standardised coefficients back to the columns as they were given.
    restore = np.diag(1 / spread)
    restore[0, 1:] = -centre[1:] / spread[1:]
    restore = restore[:, kept]
    coefficients = restore @ found
    diverging = np.abs(restore @ step) > SETTLED_BELOW * (np.abs(coefficients) + 1 / spread)
    errors = np.sqrt(divide(np.diag(restore @ inverse @ restore.T), (restore**2).sum(axis=1)))
    diverging |= errors > (SUSPECT_ERROR if diverging.any() else BOUNDLESS_ERROR)
    return BinomialFit(
        coefficients=coefficients,
        covariance=restore @ effects @ inverse @ restore.T,
        aliased=~kept,
        diverging=diverging,
        spread=spread,
        deviance=deviance,
        null_deviance=-2 * rows.cases * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate)),
        parameters=float(np.trace(effects)),
    )


def _inverse(information: Floats) -> Floats:
    """A direction without information gets a huge variance, where a pseudo-inverse would give it none."""
    values, vectors = np.linalg.eigh(information)
    return np.asarray(vectors / np.maximum(values, 1e-16 * values.max() + 1e-300) @ vectors.T)


def _standardise(design: Floats, share: Floats) -> tuple[Floats, Floats]:
    centre, spread = np.zeros(design.shape[1]), np.ones(design.shape[1])
    for place in range(1, design.shape[1]):
        values = design[:, place]
        if np.ptp(values) == 0:
            values[:] = 0
            continue
        centre[place] = share @ values
        values -= centre[place]
        spread[place] = np.sqrt(share @ values**2)
        values /= spread[place]
    return centre, spread


def _independent(design: Floats, share: Floats) -> Bools:
    """As in R, a column is dropped when the columns before it already determine it."""
    residual = (design.T * share) @ design
    kept = np.zeros(len(residual), dtype=bool)
    for place in range(len(residual)):
        if residual[place, place] > ALIASED_BELOW:
            kept[place] = True
            residual -= np.outer(residual[place], residual[place]) / residual[place, place]
    return kept
