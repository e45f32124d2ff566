"""Computes a fitted GLM's drop-one tests and variance inflation factors, and finds features that separate it."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from reportgen.data.rows import ColumnLabels, Rows
from reportgen.draft import Row
from reportgen.features.encoding import Numeric
from reportgen.models.common.linear.binomial import BinomialFit, Regression, Solution
from reportgen.models.common.linear.design import design_matrix
from reportgen.models.common.linear.nested import ratio_test, refit_without
from reportgen.models.glm.formula import EncodedFeature, Formula, Spline
from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.links import Link
from reportgen.stats.newton import inverse
from reportgen.stats.rao_scott import ChiSquareTest

TermTest = Literal["likelihood_ratio", "wald"]
# Up to here, a refit for every term takes about a second in all.
MOST_ROWS, MOST_WORK = 100_000, 100_000_000
UNTESTED: Row = {"deviance": None, "aic": None, "chi_square": None, "p_value": None, "remark": "In an interaction"}


def affordable_test(formula: Formula, rows: Rows) -> TermTest:
    """Return the likelihood-ratio test if a refit for every effect is quick, and otherwise Wald's."""
    work = len(rows.count) * len(formula.effects) * len(formula.terms) * max(1, len(formula.terms) / 100)
    return "likelihood_ratio" if len(rows.count) <= MOST_ROWS and work <= MOST_WORK else "wald"


def term_rows(
    formula: Formula, fit: BinomialFit, link: Link, rows: Rows, test: TermTest, labels: ColumnLabels
) -> Iterator[Row]:
    """Yield a table row with each effect's test and VIF, and one more for the curvature of each spline."""
    full = None
    if test == "likelihood_ratio" and fit.converged and not fit.separates_all:
        full = Regression.of(design_matrix(formula, rows.frame), rows, link).fit(
            np.arange(len(formula.effect_of_column))
        )
    removable, inflation = formula.removable(range(len(formula.effects))), _generalised_vifs(formula, fit)
    for index, effect in enumerate(formula.effects):
        columns = formula.effect_of_column == index
        width = int((columns & ~fit.aliased).sum())
        row = {"term": effect.name, "label": effect.label(labels), "test": test, "df": width}
        gvif = inflation[index]
        vif = {"gvif": gvif, "vif": gvif ** (1 / width) if width else math.nan}
        yield row | (_drop_test(columns, fit, full) if index in removable else UNTESTED) | vif
        if isinstance(effect, Spline):
            curved = np.isin(np.arange(len(columns)), np.flatnonzero(columns)[1 : len(effect.knots) - 1])
            names = {"term": f"{effect.name}: curvature", "label": f"{effect.label(labels)}: curvature"}
            yield row | names | _drop_test(curved, fit, full) | dict.fromkeys(vif)


def _drop_test(dropped: Bools, fit: BinomialFit, full: Solution | None) -> Row:
    """Test the flagged columns: by the likelihood ratio if the `full` fit is given, and otherwise by Wald's test."""
    estimated = dropped & ~fit.aliased
    separated = bool(fit.diverging[dropped].any())
    deviance = aic = math.nan
    if full:
        smaller = refit_without(full, dropped)
        test, deviance, aic = ratio_test(full, smaller), smaller.deviance, smaller.deviance + 2 * smaller.parameters
    elif separated or not fit.converged or not estimated.any():
        test = ChiSquareTest.of(int(estimated.sum()), math.nan)
    elif fit.clustering:
        test = fit.clustering.wald_test(fit.coefficients, fit.covariance, estimated)
    else:
        z = fit.coefficients[estimated] / np.sqrt(fit.covariance.diagonal()[estimated])
        test = ChiSquareTest.of(len(z), float(z @ inverse(_correlation(fit.covariance, estimated)) @ z))
    if not fit.converged:
        remark = "Not converged"
    elif test.df == 0:
        remark = "Redundant"
    elif separated:
        remark = "Separation"
    else:
        remark = "Too few groups" if test.too_few_groups else ""
    p_value = math.nan if remark else test.p_value
    return {
        "df": test.df,
        "deviance": deviance,
        "aic": aic,
        "chi_square": test.chi_square,
        "p_value": p_value,
        "remark": remark,
    }


def _correlation(covariance: Floats, chosen: Bools) -> Floats:
    """Return the correlation matrix of the chosen coefficients' estimates."""
    errors = np.sqrt(covariance.diagonal()[chosen])
    return np.asarray(covariance[chosen][:, chosen] / np.outer(errors, errors))


def _generalised_vifs(formula: Formula, fit: BinomialFit) -> Floats:
    """Return Fox and Monette's generalised VIF of each effect, from the correlations of the estimates."""
    # Overlap is a property of the terms, which a clustered covariance would only blur with its noise.
    covariance = fit.clustering.naive if fit.clustering else fit.covariance
    usable = ~fit.aliased & ~fit.diverging & (formula.effect_of_column >= 0) & (covariance.diagonal() > 0)
    vifs = np.full(len(formula.effects), math.nan)
    if fit.converged and usable.any():
        correlation, effects = _correlation(covariance, usable), formula.effect_of_column[usable]
        precision = inverse(correlation)
        for index in np.setdiff1d(effects, formula.effect_of_column[fit.diverging]):
            columns = effects == index
            vifs[index] = abs(np.linalg.det(correlation[columns][:, columns] @ precision[columns][:, columns]))
    return vifs


def separated_shares(feature: EncodedFeature, rows: Rows) -> Floats:
    """Return the shares of non-events and of events whose outcome this feature alone makes certain."""
    values, event = rows.frame[feature.name], rows.outcome
    if isinstance(feature, Numeric):
        numbers = values.to_numpy()
        known = ~np.isnan(numbers)
        codes = np.where(known, 0, 3)  # 0 and 2 are the two sides of a threshold, 1 is on it, and 3 is missing
        for lower in (event, ~event):
            low, high = numbers[known & lower].max(initial=-np.inf), numbers[known & ~lower].min(initial=np.inf)
            if low <= high:
                codes = np.where(known, (numbers >= high).astype(int) + (numbers > low), 3)
    else:
        codes = feature.codes(rows.frame)
    mass = np.stack([np.bincount(codes, rows.mass * side) for side in (~event, event)])
    return np.asarray((mass * (mass[::-1] == 0)).sum(axis=1) / mass.sum(axis=1))
