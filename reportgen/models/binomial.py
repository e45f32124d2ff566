"""Maximum likelihood for a binomial GLM through statsmodels, with what it takes to trust the result."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reportgen.data.rows import Rows
from reportgen.stats.estimates import Bools, Floats

Link = Literal["logit", "probit", "cloglog"]

ALIASED_BELOW = 1e-11  # the share of a column's variance that earlier columns leave unexplained
# Newton's method settles in a few steps or never: under separation each step is about as long as the last.
SETTLED_BELOW = 1e-4


def link_function(link: Link) -> Any:
    from statsmodels.genmod.families import links

    return {"logit": links.Logit, "probit": links.Probit, "cloglog": links.CLogLog}[link]()


@dataclass(frozen=True)
class BinomialFit:
    """The arrays have an entry for each column of the design, the intercept first."""

    coefficients: Floats  # zero where aliased
    covariance: Floats
    aliased: Bools
    diverging: Bools  # no finite estimate exists
    spread: Floats  # each column's standard deviation
    deviance: float
    null_deviance: float
    parameters: float  # with weights, the effective number (Lumley and Scott)


def fit_binomial(design: Floats, rows: Rows, link: Link) -> BinomialFit:
    """The design's first column is the intercept. It is standardised in place."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    share = rows.mass / rows.mass.sum()
    centre, spread = _standardise(design, share)
    kept = _independent(design, share)
    design = design if kept.all() else design[:, kept]
    rate = share @ rows.outcome
    family = Binomial(link_function(link))
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # separation is diagnosed below
        model = GLM(rows.outcome.astype(float), design, family, freq_weights=share * rows.cases, hasconst=True)
        start = np.r_[family.link(rate), np.zeros(design.shape[1] - 1)]
        found = model.fit(
            start,
            method="minimize",
            min_method="trust-exact",
            max_start_irls=0,
            maxiter=100,
            gtol=1e-11,
            optim_hessian="eim",
            cov_type="eim",
            disp=False,
        ).params
        # The expected information gives R's standard errors for probit and cloglog.
        inverse = np.linalg.pinv(-model.hessian(found, observed=False), rcond=1e-15, hermitian=True)
        step = inverse @ model.score(found)
        effects = np.eye(len(found))
        if rows.weighted:
            effects = inverse @ (design.T * (model.score_factor(found) ** 2 / rows.count)) @ design
        deviance = -2 * model.loglike(found)
    # Maps standardised coefficients back to the columns as they were given.
    restore = np.diag(1 / spread)
    restore[0, 1:] = -centre[1:] / spread[1:]
    restore = restore[:, kept]
    return BinomialFit(
        coefficients=restore @ found,
        covariance=restore @ effects @ inverse @ restore.T,
        aliased=~kept,
        diverging=np.abs(restore @ step) * spread > SETTLED_BELOW * np.r_[np.abs(restore[0]).sum(), spread[1:] * 0 + 1],
        spread=spread,
        deviance=deviance,
        null_deviance=-2 * rows.cases * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate)),
        parameters=float(np.trace(effects)),
    )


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
