"""What each effect of a fitted GLM adds, how far it overlaps with the others, and whether it gives the outcome away."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from reportgen.data.rows import ColumnLabels, Rows
from reportgen.draft import Row
from reportgen.features.encoding import Numeric
from reportgen.models.common.linear.binomial import BinomialFit, Regression, Solution
from reportgen.models.common.linear.design import design_matrix
from reportgen.models.common.linear.nested import RatioTest, ratio_test, refit_without
from reportgen.models.glm.formula import EncodedFeature, Formula, Spline
from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.links import Link
from reportgen.stats.newton import inverse

TermTest = Literal["likelihood_ratio", "wald"]
# Up to here, a refit for every term takes about a second in all.
MOST_ROWS, MOST_WORK = 100_000, 100_000_000
UNTESTED: Row = {"deviance": None, "aic": None, "chi_square": None, "p_value": None, "remark": "In an interaction"}


def affordable_test(formula: Formula, rows: Rows) -> TermTest:
    work = len(rows.count) * len(formula.effects) * len(formula.terms) * max(1, len(formula.terms) / 100)
    return "likelihood_ratio" if len(rows.count) <= MOST_ROWS and work <= MOST_WORK else "wald"


def term_rows(
    formula: Formula, fit: BinomialFit, link: Link, rows: Rows, test: TermTest, labels: ColumnLabels
) -> Iterator[Row]:
    """A row for each effect, and one more for the curvature of each spline."""
    full = None
    if test == "likelihood_ratio" and fit.converged and not fit.separates_all:
        full = Regression.of(design_matrix(formula, rows.frame), rows, link).fit(np.arange(len(formula.owners)))
    removable, inflation = formula.removable(range(len(formula.effects))), _inflation(formula, fit)
    for place, effect in enumerate(formula.effects):
        own = formula.owners == place
        width = int((own & ~fit.aliased).sum())
        row = {"term": effect.name, "label": effect.label(labels), "test": test, "df": width}
        gvif = inflation[place]
        vif = {"gvif": gvif, "vif": gvif ** (1 / width) if width else math.nan}
        yield row | (_tested(own, fit, full) if place in removable else UNTESTED) | vif
        if isinstance(effect, Spline):
            curved = np.isin(np.arange(len(own)), np.flatnonzero(own)[1 : len(effect.knots) - 1])
            names = {"term": f"{effect.name}: curvature", "label": f"{effect.label(labels)}: curvature"}
            yield row | names | _tested(curved, fit, full) | dict.fromkeys(vif)


def _tested(dropped: Bools, fit: BinomialFit, full: Solution | None) -> Row:
    estimated = dropped & ~fit.aliased
    separated = bool(fit.diverging[dropped].any())
    deviance = aic = math.nan
    if full:
        smaller = refit_without(full, dropped)
        found, deviance, aic = ratio_test(full, smaller), smaller.deviance, smaller.deviance + 2 * smaller.parameters
    elif separated or not fit.converged or not estimated.any():
        found = RatioTest(int(estimated.sum()), math.nan)
    else:
        z = fit.coefficients[estimated] / np.sqrt(fit.covariance.diagonal()[estimated])
        found = RatioTest(len(z), float(z @ inverse(_correlation(fit, estimated)) @ z))
    remark = "Not converged" if not fit.converged else "Redundant" if found.df == 0 else "Separation" * separated
    p_value = math.nan if remark else found.p_value
    return {
        "df": found.df,
        "deviance": deviance,
        "aic": aic,
        "chi_square": found.chi_square,
        "p_value": p_value,
        "remark": remark,
    }


def _correlation(fit: BinomialFit, chosen: Bools) -> Floats:
    errors = np.sqrt(fit.covariance.diagonal()[chosen])
    return np.asarray(fit.covariance[chosen][:, chosen] / np.outer(errors, errors))


def _inflation(formula: Formula, fit: BinomialFit) -> Floats:
    """Fox and Monette's generalised VIF, from the correlations of the estimates."""
    usable = ~fit.aliased & ~fit.diverging & (formula.owners >= 0) & (fit.covariance.diagonal() > 0)
    found = np.full(len(formula.effects), math.nan)
    if fit.converged and usable.any():
        correlation, owners = _correlation(fit, usable), formula.owners[usable]
        precision = inverse(correlation)
        for place in np.setdiff1d(owners, formula.owners[fit.diverging]):
            own = owners == place
            found[place] = abs(np.linalg.det(correlation[own][:, own] @ precision[own][:, own]))
    return found


def settled_shares(feature: EncodedFeature, rows: Rows) -> Floats:
    """The shares of non-events and of events whose outcome this feature alone makes certain."""
    values, event = rows.frame[feature.name], rows.outcome
    if isinstance(feature, Numeric):
        numbers = values.to_numpy()
        known = ~np.isnan(numbers)
        codes = 3 * ~known  # 0 and 2 are the two sides of a threshold, and 1 is on it
        for lower in (event, ~event):
            low, high = numbers[known & lower].max(initial=-np.inf), numbers[known & ~lower].min(initial=np.inf)
            if low <= high:
                codes = np.where(known, (numbers >= high).astype(int) + (numbers > low), 3)
    else:
        codes = feature.codes(rows.frame)
    mass = np.stack([np.bincount(codes, rows.mass * side) for side in (~event, event)])
    return np.asarray((mass * (mass[::-1] == 0)).sum(axis=1) / mass.sum(axis=1))
