"""Writes a GLM's section: its lead, its coefficients, its fit and its warnings."""

import math
from dataclasses import replace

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
    note_clustering,
    note_encoding,
    note_estimates,
    ratio_steps,
)
from reportgen.models.common.linear.design import INTERCEPT
from reportgen.models.glm.diagnostics import separated_shares
from reportgen.models.glm.fitted import GlmFit
from reportgen.models.glm.formula import Effect, Interaction, Spline
from reportgen.models.glm.term_section import show_curves, show_importance, show_selection, show_terms
from reportgen.results import Measure
from reportgen.wording import counted, join_words, number, say

RATIOS = {"logit": "Odds ratio", "cloglog": "Hazard ratio"}
NAMES = {"logit": "A logistic", "probit": "A probit", "cloglog": "A complementary log-log"}
MEASURES = {
    "deviance": Measure(label="Deviance", format="tenths", better="lower", range=(0, None)),
    "null_deviance": Measure(label="Null deviance", format="tenths", range=(0, None)),
    "aic": Measure(label="AIC", format="tenths", better="lower", range=(0, None)),
    "bic": Measure(label="BIC", format="tenths", better="lower", range=(0, None)),
    "vif": Measure(label="VIF", format="ratio", better="lower", range=(1, None)),
}
METHOD = (
    "Fitted by unpenalised maximum likelihood on the training rows. Standard errors come from the expected "
    "information, as in R, or with unequal weights or groups from the sandwich estimator; intervals and p-values are "
    "Wald's. A category is compared with its first level, unless the spec names another; a level with one outcome only "
    "gives way to the first with both. A missing number takes the training median and an indicator; a missing "
    "category is a level. AIC is the deviance plus twice the number of parameters, and BIC the deviance plus that "
    "number times the logarithm of the {cases}. With unequal weights or groups, each parameter counts by its design "
    "effect (Lumley and Scott)."
)


def describe_glm(glm: GlmFit, draft: Draft, context: FitContext) -> None:
    """Write the whole section into the draft."""
    labels, formula, ratio = context.dataset.labels, glm.formula, RATIOS.get(glm.options.link)
    draft.methods["Generalised linear models"] = say(METHOD)
    rows = _coefficients(glm, context)
    leaks = _leaking_features(glm, context)
    kinds = {type(effect) for effect in formula.effects}
    draft.lead = _lead(glm, leaks)
    if kinds == {Effect} and not leaks:  # otherwise no single coefficient can be read by itself
        draft.lead += clearest_effect(rows, labels, formula.encoding)
    if glm.selection:
        show_selection(glm.selection, draft, context)
    view = coefficient_table(draft, context, rows, ratio, formula.encoding)
    footnote = view.footnote
    if Spline in kinds:
        footnote += " A spline's coefficients mean something only together: see its chart."
    if Interaction in kinds:
        footnote += " A term within an interaction is the effect where the other is 0 or at its reference level."
    if glm.selection:
        footnote += say(" The terms were chosen on these {cases}, so p-values are too small.")
    draft.show(view.but(footnote=footnote))
    _show_fit(glm, draft, context)
    if formula.effects:
        show_terms(glm, draft, context)
        show_importance(rows[1:], "importance" in glm.options.diagnostics, draft, context)
        show_curves(glm, draft, context)
    _add_notes(glm, leaks, draft, context)


def _coefficients(glm: GlmFit, context: FitContext) -> list[Row]:
    """Return the rows of the table of coefficients. A spline's columns get no odds or hazard ratio."""
    formula, labels = glm.formula, context.dataset.labels
    steps = [1, *ratio_steps(formula, context.rows.frame, glm.fit.std[1:])]
    rows = coefficient_rows([INTERCEPT, *formula.terms], glm.fit, labels, RATIOS.get(glm.options.link), steps)
    for index, effect in enumerate(formula.effects):
        effect_rows = [rows[column] for column in np.flatnonzero(formula.effect_of_column == index)]
        if isinstance(effect, Interaction):
            indicators = all(isinstance(feature, Categorical) for feature in effect.features)
            for row, label in zip(effect_rows, effect.term_labels(labels), strict=True):
                row["label"] = label
                if indicators and row.get("per"):
                    row["per"] = None
        elif isinstance(effect, Spline):
            for row in effect_rows[: len(effect.knots) - 1]:
                row |= {key: None for key in row if "ratio" in key or key == "per"}
    return rows


def _leaking_features(glm: GlmFit, context: FitContext) -> dict[str, str]:
    """Return the features that alone separate many cases, each with a phrase that says how many."""
    leaks = {}
    rarer = 1 if context.rows.events <= context.rows.cases / 2 else 0
    for feature in glm.formula.encoding.features if glm.fit.diverging.any() else []:
        shares = separated_shares(feature, context.rows)
        if shares[rarer] >= GIVEAWAY_SHARE:
            parts = [
                f"{number(share, 'percent')} of {who}"
                for share, who in zip(shares, (say("{non_events}"), say("{events}")), strict=True)
                if share
            ]
            leaks[context.dataset.labels(feature.name)] = (
                say("every {case}") if shares.min() == 1 else join_words(parts[::-1])
            )
    return leaks


def _lead(glm: GlmFit, leaks: dict[str, str]) -> str:
    """Return the section's opening sentences. `leaks` holds the features that give away the outcome."""
    name, effects, fit = NAMES[glm.options.link], glm.formula.effects, glm.fit
    if not effects:
        return say("{name} regression with an intercept only: every {case} gets the same probability.", name=name)
    interactions = sum(isinstance(effect, Interaction) for effect in effects)
    lead = f"{name} regression on {counted(len(effects) - interactions, 'feature')}"
    lead += f" and {counted(interactions, 'interaction')}." if interactions else "."
    if leaks:
        verb = "gives" if len(leaks) == 1 else "give"
        return f"{lead} Its figures cannot be trusted, because {join_words([*leaks], most=4)} {verb} away the outcome."
    return f"{lead} It explains {number(1 - fit.deviance / fit.null_deviance, 'percent')} of the deviance."


def _show_fit(glm: GlmFit, draft: Draft, context: FitContext) -> None:
    fit, cases = glm.fit, context.rows.cases
    statistics = {
        "deviance": fit.deviance,
        "null_deviance": fit.null_deviance,
        "aic": fit.deviance + 2 * fit.parameters,
        "bic": fit.deviance + math.log(cases) * fit.parameters,
    }
    degrees = cases - int((~fit.aliased).sum())
    draft.table("fit", f"Fit of {context.title}", [statistics | {"df_residual": degrees, "rows": cases}])
    for name, value in statistics.items():
        draft.metric(name, value, model=context.name, sample=context.dataset.reference.name)
    facts = [(MEASURES[name].label, number(value, "tenths")) for name, value in statistics.items()]
    draft.show(Facts(items=[*facts, ("Residual degrees of freedom", number(degrees, "count"))]))


def _add_notes(glm: GlmFit, leaks: dict[str, str], draft: Draft, context: FitContext) -> None:
    """Add notes on options that could not be followed, on separation and aliasing, and on the encoding."""
    fit, formula = glm.fit, glm.formula
    straight = {name_key(effect.name) for effect in formula.effects if type(effect) is Effect}
    for name in glm.options.splines:
        if name_key(name) in straight:
            draft.note(f"{context.dataset.labels(name)} has too few distinct values for a spline, and stays straight.")
    wanted = {name_key(name): level for name, level in glm.options.reference.items()}
    for encoded in formula.encoding.features:
        level = wanted.get(name_key(encoded.name))
        if isinstance(encoded, Categorical) and level is not None and (index := find_label(level, encoded.levels)) != 0:
            if index is None:
                problem = not_among(level, encoded.levels, "its training levels are")
            else:
                problem = say("the training {cases} of {level} all have the same outcome.", level=encoded.levels[index])
            draft.note(f"{context.title}: the reference for {encoded.name} is not used; {problem}", "warning")
    for feature, settled in list(leaks.items())[:3]:
        warning = say(
            "{title}: {feature} gives away the outcome. By itself it settles {settled} in the training rows. "
            "If it is recorded after the {event}, leave it out with data.ignore.",
            title=context.title,
            feature=feature,
            settled=settled,
        )
        draft.note(warning, "warning")
    if fit.separates_all and not leaks:
        warning = say(
            "{title}: its terms together tell every training {event} from every {non_event}, with {coefficients} for "
            '{event_count}. Use fewer features, or kind = "elastic_net".',
            title=context.title,
            coefficients=counted((~fit.aliased).sum(), "coefficient"),
            event_count=counted(context.rows.events, "event"),
        )
        draft.note(warning, "warning")
    if fit.separates_all:  # every estimate is then arbitrary, and a list of them would hide the cause
        draft.note(f"{context.title}: no finite estimate exists (separation), so no coefficient has a test.")
        fit = replace(fit, diverging=np.zeros_like(fit.diverging))
    note_estimates(draft, context, [INTERCEPT, *formula.terms], fit)
    note_clustering(draft, context, [INTERCEPT, *formula.terms], glm.fit)
    note_encoding(draft, context, formula.encoding)
