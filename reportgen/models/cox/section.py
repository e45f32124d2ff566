"""Writes the section of a Cox model: hazard ratios, concordance, and the test of proportional hazards."""

import math
from dataclasses import replace

import numpy as np

from reportgen.data.rows import Sample
from reportgen.draft import Draft, Row
from reportgen.exhibits import SAMPLE, Facts, TableView, column
from reportgen.models.base import FitContext
from reportgen.models.common.linear.coefficients import (
    clearest_effect,
    coefficient_rows,
    coefficient_table,
    note_encoding,
    note_estimates,
    ratio_steps,
)
from reportgen.models.cox.fitted import CoxFit
from reportgen.models.cox.fitting import CoxProblem, Inference, follow_up_of
from reportgen.models.cox.risk_groups import show_risk_groups
from reportgen.results import Measure
from reportgen.stats.estimates import Estimate, Floats, chi_square_p
from reportgen.stats.survival import concordance
from reportgen.wording import counted, join_words, number, say

MEASURES = {
    "concordance": Measure(label="Concordance", format="index", better="higher", range=(0, 1)),
    "proportional_hazards_p": Measure(
        label="Proportional hazards p-value", format="p_value", better="higher", range=(0, 1)
    ),
}
RATIO = "Hazard ratio"
METHOD = (
    "Fitted by maximum partial likelihood on the whole follow-up of every training {case}, censored or not, including "
    "{events} after the horizon. With unequal sampling weights, variances come from the sandwich estimator. The "
    "probability of the {event} by the horizon is 1 − exp(−H × the {case}'s hazard ratio), where H is the baseline "
    "cumulative hazard. Concordance is Harrell's: among pairs where one {case} is known to have had the {event} first, "
    "the share in which it was ranked riskier, with a jackknife interval. Proportional hazards are tested as in R's "
    "cox.zph, by a score test of each effect changing along the Kaplan-Meier curve. Risk groups are cut at quantiles "
    "of the training predictions, and their Kaplan-Meier intervals are on the log-log scale."
)


def describe_cox(cox: CoxFit, draft: Draft, context: FitContext) -> None:
    """Write the lead, the metrics, the tables and the charts into the draft."""
    draft.methods["Cox regression"] = say(METHOD)
    dataset, terms = context.dataset, cox.encoding.terms
    inference = Inference(CoxProblem.of(cox.encoding, context.rows, cox.ties), cox.standardised)
    if not len(cox.standardised):
        draft.lead = say("A Cox model with no feature that varies: every {case} gets the same probability.")
        return
    estimates = replace(inference.estimates, coefficients=cox.slopes)
    steps = ratio_steps(cox.encoding, context.rows.frame, estimates.std)
    rows = coefficient_rows(terms, estimates, dataset.labels, RATIO, steps)
    basis = f"{context.basis} by the horizon and {_events(dataset.reference):,} in all"
    table = coefficient_table(draft, context, rows, RATIO, cox.encoding)
    draft.show(table.but(caption=f"Hazard ratios of {context.title}", basis=basis))
    _show_fit(cox, inference, draft, context)
    judged = [sample for sample in dataset.samples.values() if sample.outcomes]
    shown = [sample for sample in judged if sample is not dataset.reference] or judged
    linear = {sample.name: cox.linear(sample.rows.frame) for sample in judged}
    concordance_shown = _show_concordance(judged, linear, draft, context)[shown[0].name]
    features = counted(len(cox.encoding.features), "feature")
    draft.lead = say("A Cox model of the time to the {event}, on {features}.", features=features)
    draft.lead += clearest_effect(rows, dataset.labels, cox.encoding)
    if concordance_shown.defined:
        sample = f"{shown[0].phrase} (in-sample)" if shown[0] is dataset.reference else shown[0].phrase
        draft.lead += f" Its concordance is {number(concordance_shown.value, 'index')} on {sample}."
    draft.lead += say(" Other sections judge its probability of the {event} by the horizon.")
    show_risk_groups(cox, shown, linear, draft, context)
    if not inference.estimates.diverging.any():
        _show_proportionality(cox, inference, basis, draft, context)
    note_estimates(
        draft, context, terms, estimates, "whose training {cases} have no {event}, or have theirs before all others"
    )
    note_encoding(draft, context, cox.encoding)


def _events(sample: Sample) -> int:
    """Return the sample's events over the whole follow-up, including those after the horizon."""
    return sample.rows.cases_where(follow_up_of(sample.rows).ended)


def _show_fit(cox: CoxFit, inference: Inference, draft: Draft, context: FitContext) -> None:
    """Store the log-likelihoods, overall tests and baseline survival, and show the main ones."""
    tests, degrees = inference.overall_tests(), len(cox.standardised)
    if inference.estimates.diverging.any():
        tests["wald"] = math.nan
    fit = {"log_likelihood": inference.partial.log, "null_log_likelihood": inference.null.log} | tests
    fit |= {"df": degrees, "p_value": chi_square_p(tests["likelihood_ratio"], degrees)}
    fit |= {"rows": context.rows.cases, "events": _events(context.dataset.reference)}
    fit |= {"mean_linear_predictor": cox.centre, "baseline_survival": math.exp(-cox.hazard)}
    draft.table("fit", f"Fit of {context.title}", [fit])
    facts = [
        (f"Likelihood-ratio χ² ({degrees:,} df)", number(fit["likelihood_ratio"], "tenths")),
        ("p-value", number(fit["p_value"], "p_value")),
        ("Mean linear predictor", number(cox.centre, "significant")),
        (say("{Event}-free at the horizon, at that mean"), number(fit["baseline_survival"], "rate")),
    ]
    draft.show(Facts(items=facts))


def _show_concordance(
    samples: list[Sample], linear: dict[str, Floats], draft: Draft, context: FitContext
) -> dict[str, Estimate]:
    """Show Harrell's concordance in each sample, and return it by the sample's name."""
    by_sample, table = {}, []
    for sample in samples:
        rows, follow_up = sample.rows, follow_up_of(sample.rows)
        estimate = concordance(linear[sample.name], follow_up.time, follow_up.ended, rows.count, rows.weight)
        draft.metric("concordance", *estimate, model=context.name, sample=sample.name)
        by_sample[sample.name] = estimate
        table.append(
            {"sample": sample.name, "rows": rows.cases, "events": _events(sample)} | estimate.columns("concordance")
        )
    draft.show(
        TableView(
            caption=f"Concordance of {context.title} over the whole follow-up",
            table=draft.table("concordance", f"Concordance of {context.title}", table),
            index=[SAMPLE],
            columns=[
                column("rows", say("{Cases}"), "count"),
                column("events", say("{Events} at any time"), "count"),
                column("concordance", "Concordance", "index", interval=True),
            ],
            footnote=say(
                "How often the earlier of two {events} is ranked riskier; 0.5 is guessing. "
                "95% intervals are in brackets."
            ),
        )
    )
    return by_sample


def _show_proportionality(cox: CoxFit, inference: Inference, basis: str, draft: Draft, context: FitContext) -> None:
    """Show the test of proportional hazards for each feature and overall, and warn if it fails."""
    feature_of_column = np.array([term.feature for term in cox.encoding.terms])[inference.problem.kept]
    names = list(dict.fromkeys(feature_of_column.tolist()))
    groups = [*(feature_of_column == name for name in names), np.ones(len(feature_of_column), dtype=bool)]
    labels = [*map(context.dataset.labels, names), "All together"]
    rows: list[Row] = [
        {"feature": name, "label": label, "chi_square": statistic, "df": group.sum()}
        | {"p_value": chi_square_p(statistic, int(group.sum()))}
        for name, label, group, statistic in zip(
            [*names, None], labels, groups, inference.proportionality(groups), strict=True
        )
    ]
    draft.show(
        TableView(
            caption=f"Do the hazard ratios of {context.title} change with time?",
            basis=basis,
            table=draft.table("proportional_hazards", f"Tests of proportional hazards for {context.title}", rows),
            index=[column("label", "Feature")],
            columns=[
                column("chi_square", "χ²", "ratio"),
                column("df", "Degrees of freedom", "count"),
                column("p_value", "p-value", "p_value"),
            ],
            footnote="The model assumes that they do not. A small p-value is evidence that they do.",
        )
    )
    overall = rows[-1]["p_value"]
    draft.metric("proportional_hazards_p", overall, model=context.name, sample=context.dataset.reference.name)
    if overall < 0.01:
        changing = [row["label"] for row in rows[:-1] if row["p_value"] < 0.05 / len(names)]
        notably = f", notably for {join_words(changing)}" if changing else ""
        draft.note(
            f"{context.title}: its hazard ratios change with time{notably}."
            " Read them as averages over the follow-up, and check its calibration at the horizon.",
            "warning",
        )
