"""A GLM's section."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.data.labels import find_label, name_key
from reportgen.draft import Draft, Row
from reportgen.errors import not_among
from reportgen.exhibits import Facts
from reportgen.features.encoding import Categorical
from reportgen.models.base import FitContext
from reportgen.models.common.linear.binomial import GIVEAWAY_SHARE
from reportgen.models.common.linear.coefficients import (
    clearest_effect,
    coefficient_rows,
    coefficient_table,
    note_encoding,
    note_estimates,
    ratio_steps,
)
from reportgen.models.common.linear.design import INTERCEPT
from reportgen.models.glm.diagnostics import settled_shares
from reportgen.models.glm.formula import Effect, Interaction, Spline
from reportgen.models.glm.term_section import show_curves, show_importance, show_selection, show_terms
from reportgen.results import Measure
from reportgen.wording import counted, join_words, number

if TYPE_CHECKING:
    from reportgen.models.glm.model import FittedGlm

RATIOS = {"logit": "Odds ratio", "cloglog": "Hazard ratio"}
NAMES = {"logit": "A logistic", "probit": "A probit", "cloglog": "A complementary log-log"}
MEASURES = {
    "deviance": Measure(label="Deviance", format="tenths"),
    "null_deviance": Measure(label="Null deviance", format="tenths"),
    "aic": Measure(label="AIC", format="tenths"),
    "bic": Measure(label="BIC", format="tenths"),
    "vif": Measure(label="VIF", format="ratio"),
}
METHOD = (
    "Fitted by unpenalised maximum likelihood on the training rows. Standard errors come from the expected "
    "information, as in R, or with unequal weights from the sandwich estimator; intervals and p-values are "
    "Wald's. A category is compared with its first level, unless the spec names another; a level with one outcome "
    "only gives way to the first with both. A missing number takes the "
    "training median and an indicator; a missing category is a level. AIC is the deviance plus twice the number of "
    "parameters, and BIC the deviance plus that number times the logarithm of the cases."
)


def describe_glm(glm: "FittedGlm", draft: Draft, setting: FitContext) -> None:
    labels, formula, ratio = setting.dataset.labels, glm.formula, RATIOS.get(glm.options.link)
    draft.methods["Generalised linear models"] = METHOD
    rows = _coefficients(glm, setting)
    giveaways = _giveaways(glm, setting)
    kinds = {type(effect) for effect in formula.effects}
    draft.lead = _lead(glm, giveaways)
    if kinds == {Effect} and not giveaways:  # otherwise no single coefficient can be read by itself
        draft.lead += clearest_effect(rows, labels, formula.encoding)
    if glm.selection:
        show_selection(glm.selection, draft, setting)
    view = coefficient_table(draft, setting, rows, ratio, formula.encoding)
    caveats = " A spline's coefficients mean something only together: see its chart." * (Spline in kinds)
    caveats += " A term within an interaction is the effect where the other is 0 or at its reference level." * (
        Interaction in kinds
    )
    caveats += " The terms were chosen on these cases, so p-values are too small." * bool(glm.selection)
    draft.show(view.but(footnote=view.footnote + caveats))
    _show_fit(glm, draft, setting)
    if formula.effects:
        show_terms(glm, draft, setting)
        show_importance(rows[1:], "importance" in glm.options.diagnostics, draft, setting)
        show_curves(glm, draft, setting)
    _remarks(glm, giveaways, draft, setting)


def _coefficients(glm: "FittedGlm", setting: FitContext) -> list[Row]:
    formula, labels = glm.formula, setting.dataset.labels
    steps = [1, *ratio_steps(formula, setting.rows.frame, glm.fit.spread[1:])]
    rows = coefficient_rows([INTERCEPT, *formula.terms], glm.fit, labels, RATIOS.get(glm.options.link), steps)
    for place, effect in enumerate(formula.effects):
        own = [rows[column] for column in np.flatnonzero(formula.owners == place)]
        if isinstance(effect, Interaction):
            indicators = all(isinstance(feature, Categorical) for feature in effect.features)
            for row, label in zip(own, effect.term_labels(labels), strict=True):
                row["label"] = label
                if indicators and row.get("per"):
                    row["per"] = None
        elif isinstance(effect, Spline):
            for row in own[: len(effect.knots) - 1]:
                row |= {key: None for key in row if "ratio" in key or key == "per"}
    return rows


def _giveaways(glm: "FittedGlm", setting: FitContext) -> dict[str, str]:
    """The features that alone settle the outcome of many cases, each with how many."""
    found, rarer = {}, int(setting.rows.events <= setting.rows.cases / 2)
    for feature in glm.formula.encoding.features if glm.fit.diverging.any() else []:
        shares = settled_shares(feature, setting.rows)
        if shares[rarer] >= GIVEAWAY_SHARE:
            parts = [
                f"{number(share, 'percent')} of {who}"
                for share, who in zip(shares, ("non-events", "events"), strict=True)
                if share
            ]
            found[setting.dataset.labels(feature.name)] = "every case" if shares.min() == 1 else join_words(parts[::-1])
    return found


def _lead(glm: "FittedGlm", giveaways: dict[str, str]) -> str:
    name, effects, fit = NAMES[glm.options.link], glm.formula.effects, glm.fit
    if not effects:
        return f"{name} regression with an intercept only: every case gets the same probability."
    joint = sum(isinstance(effect, Interaction) for effect in effects)
    lead = f"{name} regression on {counted(len(effects) - joint, 'feature')}"
    lead += f" and {counted(joint, 'interaction')}." if joint else "."
    if giveaways:
        verb = "gives" if len(giveaways) == 1 else "give"
        return (
            f"{lead} Its figures cannot be trusted, because {join_words([*giveaways], most=4)} {verb} away the outcome."
        )
    return f"{lead} It explains {number(1 - fit.deviance / fit.null_deviance, 'percent')} of the deviance."


def _show_fit(glm: "FittedGlm", draft: Draft, setting: FitContext) -> None:
    fit, cases = glm.fit, setting.rows.cases
    statistics = {
        "deviance": fit.deviance,
        "null_deviance": fit.null_deviance,
        "aic": fit.deviance + 2 * fit.parameters,
        "bic": fit.deviance + math.log(cases) * fit.parameters,
    }
    degrees = cases - int((~fit.aliased).sum())
    draft.table("fit", f"Fit of {setting.title}", [statistics | {"df_residual": degrees, "rows": cases}])
    for name, value in statistics.items():
        draft.metric(name, value, model=setting.name, sample=setting.dataset.reference.name)
    facts = [(MEASURES[name].label, number(value, "tenths")) for name, value in statistics.items()]
    draft.show(Facts(items=[*facts, ("Residual degrees of freedom", number(degrees, "count"))]))


def _remarks(glm: "FittedGlm", giveaways: dict[str, str], draft: Draft, setting: FitContext) -> None:
    fit, formula = glm.fit, glm.formula
    straight = {name_key(effect.name) for effect in formula.effects if type(effect) is Effect}
    for name in glm.options.splines:
        if name_key(name) in straight:
            draft.note(f"{setting.dataset.labels(name)} has too few distinct values for a spline, and stays straight.")
    wanted = {name_key(name): level for name, level in glm.options.reference.items()}
    for each in formula.encoding.features:
        level = wanted.get(name_key(each.name))
        if isinstance(each, Categorical) and level is not None and (place := find_label(level, each.levels)) != 0:
            problem = f"the training cases of {each.levels[place]} all have the same outcome." if place else ""
            problem = problem or not_among(level, each.levels, "its training levels are")
            draft.note(f"{setting.title}: the reference for {each.name} is not used; {problem}", "warning")
    for feature, cases in list(giveaways.items())[:3]:
        draft.note(
            f"{setting.title}: {feature} gives away the outcome. By itself it settles {cases} in the training rows. "
            "If it is recorded after the event, leave it out with data.ignore.",
            "warning",
        )
    if fit.separates_all and not giveaways:
        draft.note(
            f"{setting.title}: its terms together tell every training event from every non-event, with "
            f"{counted((~fit.aliased).sum(), 'coefficient')} for {counted(setting.rows.events, 'event')}. Use fewer "
            'features, or kind = "elastic_net".',
            "warning",
        )
    if fit.separates_all:  # every estimate is then arbitrary, and a list of them would hide the cause
        draft.note(f"{setting.title}: no finite estimate exists (separation), so no coefficient has a test.")
        fit = replace(fit, diverging=np.zeros_like(fit.diverging))
    note_estimates(draft, setting, [INTERCEPT, *formula.terms], fit)
    note_encoding(draft, setting, formula.encoding)
