"""Whether predicted probabilities come true."""

from collections.abc import ItemsView, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import Field

from reportgen.draft import Draft, Row, rows_of
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.advice import (
    LEVEL,
    P_VALUE,
    STATUS,
    Adviser,
    AdvisingEvaluation,
    DefaultLimit,
    LimitTest,
    factor,
    fitting_noise,
    misprediction,
    rates,
)
from reportgen.evaluations.common.extremes import slope_without_extremes
from reportgen.evaluations.evidence import Evidence, Pairing, Scored, View
from reportgen.exhibits import MODEL, Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.results import Measure
from reportgen.stats import calibration
from reportgen.stats.estimates import divide
from reportgen.stats.quantiles import quantiles
from reportgen.wording import counted, number, number_range

SLOPE = DefaultLimit("calibration_slope", "the calibration slope", (0.1, 0.2), "amber if out by {}, red {}")
HISTOGRAM_BARS = 40
MOST_MODELS_TABULATED = 2
MOST_MODELS_DRAWN = 9
MOST_WITH_ALL_STATISTICS = 6
MEASURES = {
    "dxy": Measure(label="Somers' Dxy", format="index"),
    "r2": Measure(label="Nagelkerke R²", format="index"),
    "d": Measure(label="Discrimination index D", format="fine"),
    "d_chi_square": Measure(label="D: chi-square", format="tenths"),
    "d_p": Measure(label="D: p-value", format="p_value"),
    "u": Measure(label="Unreliability index U", format="fine"),
    "u_chi_square": Measure(label="U: chi-square", format="tenths"),
    "u_p": Measure(label="U: p-value", format="p_value"),
    "q": Measure(label="Quality index Q = D − U", format="fine"),
    "recalibration_intercept": Measure(label="Intercept with a free slope", format="ratio"),
    "emax": Measure(label="Largest error (Emax)", format="rate"),
    "e90": Measure(label="90th percentile error (E90)", format="rate"),
    "eavg": Measure(label="Mean error (Eavg)", format="rate"),
    "spiegelhalter_z": Measure(label="Spiegelhalter z", format="ratio"),
    "spiegelhalter_p": Measure(label="Spiegelhalter p-value", format="p_value"),
    "hosmer_lemeshow": Measure(label="Hosmer-Lemeshow chi-square", format="tenths"),
    "hosmer_lemeshow_df": Measure(label="Hosmer-Lemeshow degrees of freedom", format="count"),
    "hosmer_lemeshow_p": Measure(label="Hosmer-Lemeshow p-value", format="p_value"),
}


def needs_probabilities(pairing: Pairing) -> str:
    needs = "its points become probabilities only with base_points, base_odds and pdo"
    return "" if pairing.scale.gives_probabilities else needs


class Calibration(AdvisingEvaluation):
    """Observed against predicted rates, with the statistics of R's val.prob and Hosmer-Lemeshow."""

    heading = "Calibration"
    standard_order = 40
    measures = MEASURES
    default_limits = (LEVEL, SLOPE)
    method = (
        "Cases are grouped at quantiles of the prediction, keeping ties together, and each group's event rate has "
        "a Wilson interval. The smooth curve is lowess with a span of two thirds; Emax, E90 and Eavg are its "
        "distances from the predictions. These, Dxy, R², D, U, Q and Spiegelhalter's test follow R's val.prob. "
        "Hosmer-Lemeshow has as many degrees of freedom as groups, or two fewer in-sample. Advice is amber or red "
        "only when a departure is both large and significant (with Bonferroni's allowance for the model's "
        "validation samples). On a random holdout, the tests behind the advice allow for the training rows' own noise."
    )

    groups: int = Field(default=10, ge=2, le=50)
    """The number of groups, for the points and for Hosmer-Lemeshow."""

    def unsuited(self, pairing: Pairing) -> str:
        return needs_probabilities(pairing)

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        groups, statistics, advice, tops, footnote = [], [], [], {}, ""
        curves: list[Row] = []
        bars: list[Row] = []
        for each in evidence.scored:
            table = each.table
            grouped, curve = calibration.grouped(table, self.groups), calibration.smooth(table)
            rows = [*_group_rows(each, grouped)]
            # Zoom to where the predictions are, but keep every group's interval in sight.
            reach = max(
                quantiles(table.p, table.pooled, table.cases, [0.99])[0],
                *(row["observed_high"] for row in rows),
            )
            tops[each.model, each.sample.name] = top = min(1.05 * reach, 1)
            groups += rows
            curves += rows_of(**each.key, predicted=curve[0], observed=np.clip(curve[1], 0, 1))
            bars += _histogram(each, top)
            known = catalogue.estimates(each)
            own = {
                "dxy": known["gini"],
                **calibration.likelihood_indexes(each.recalibration),
                **calibration.smooth_errors(table, curve),
                **calibration.spiegelhalter(table),
                **calibration.hosmer_lemeshow(table, grouped, in_sample=not each.validation),
            }
            each.publish(draft, own)
            quoted = {name: known[name] for name in ("auc", "brier", "calibration_slope")}
            statistics.append(each.key | {name: estimate.value for name, estimate in (quoted | own).items()})
            if each.validation:
                adviser = self.adviser(sum(other.validation and other.model == each.model for other in evidence.scored))
                adviser.advise(draft, each, trials := [*_trials(each)])
                advice.append(each.key | {key: value for trial in trials for key, value in _columns(trial, adviser)})
                footnote = footnote or adviser.footnote(*self.default_limits)
        by_group = draft.table("groups", "Calibration by group", groups)
        smooth = Layer(
            mark="line",
            table=draft.table("smooth", "Smoothed event rates", curves),
            x="predicted",
            y="observed",
        )
        spread = draft.table("distribution", "Distribution of predictions", bars)
        layers = [
            Layer(mark="above", table=spread, x="predicted", y="events", label="Events", colour=0),
            Layer(mark="below", table=spread, x="predicted", y="non_events", label="Non-events", colour=1),
            smooth,
            smooth.but(mark="points", table=by_group, interval=("observed_low", "observed_high")),
        ]
        tabulated = draft.table("statistics", "Calibration statistics", statistics)
        draft.lead = evidence.lead(_sentence)
        if advice:
            draft.show(_advice_table(evidence, draft.table("advice", "Calibration advice", advice), footnote))
        for view in evidence.views:
            draft.show(_chart(view, layers, tops))
            if len(view.scored) <= MOST_MODELS_TABULATED:
                draft.show(_group_table(view, by_group))
        draft.show(_statistics_table(evidence, tabulated))


def _columns(trial: LimitTest, adviser: Adviser) -> ItemsView[str, Any]:
    name = trial.custom.metric
    return {**trial.estimate.columns(name), f"{name}_p": trial.p_value, f"{name}_status": adviser.status(trial)}.items()


def _advice_table(evidence: Evidence, table: str, footnote: str) -> TableView:
    columns = []
    for name in (LEVEL.metric, SLOPE.metric):
        columns += catalogue.metric_columns(catalogue.MEASURES, name, interval=True)
        columns += [P_VALUE.but(key=f"{name}_p"), STATUS.but(key=f"{name}_status")]
    return TableView(
        caption="Calibration against customary limits",
        basis=evidence.basis,
        table=table,
        where=evidence.where,
        index=evidence.index,
        columns=columns,
        footnote=footnote,
    )


def _statistics_table(evidence: Evidence, table: str) -> TableView:
    shown = TableView(
        caption="Calibration statistics",
        basis=evidence.basis,
        table=table,
        where=evidence.where,
        index=evidence.index,
        columns=catalogue.metric_columns(catalogue.MEASURES, "auc", "brier", "calibration_slope")
        + catalogue.metric_columns(MEASURES, *MEASURES),
        transpose=True,
        footnote="In a large sample these tests reject even trivial departures, so they carry no status.",
    )
    if sum(len(view.scored) for view in evidence.views) <= MOST_WITH_ALL_STATISTICS:
        return shown
    columns = catalogue.metric_columns(MEASURES, "r2", "emax", "e90", "eavg", "spiegelhalter_p", "hosmer_lemeshow_p")
    return shown.but(columns=columns, transpose=False, footnote=f"{shown.footnote} The rest are in tables/{table}.csv.")


def _group_rows(scored: Scored, groups: calibration.Groups) -> Iterator[Row]:
    table = scored.table
    for place, (start, stop) in enumerate(pairwise(groups.cuts)):
        count = table.count[:, start:stop]
        sizes = {"group": place + 1, "rows": round(count.sum()), "events": round(count[1].sum())}
        yield (
            scored.key
            | sizes
            | {"predicted": groups.predicted[place]}
            | table.event_rate(start, stop).columns("observed")
        )


def _histogram(scored: Scored, top: float) -> Iterator[Row]:
    """Each class's share of its own cases, so that rare events still show."""
    table, edges = scored.table, np.linspace(0, top, HISTOGRAM_BARS + 1)
    cuts = np.r_[0, np.searchsorted(table.p, edges[1:], side="right")]
    shares = divide(np.diff(table.accepted[:, cuts]), table.totals[:, None])
    return rows_of(**scored.key, predicted=(edges[:-1] + edges[1:]) / 2, non_events=shares[0], events=shares[1])


def _chart(view: View, layers: list[Layer], tops: dict[tuple[str, str], float]) -> Chart:
    drawn = view.scored[:MOST_MODELS_DRAWN]
    own = [tops[each.model, view.sample.name] for each in drawn]
    # Panels share a scale, but one wild model must not squeeze the others into a corner.
    shared = max(top for top in own if top <= 2 * min(own))
    rest = f" The first {len(drawn)} models are drawn; name others in this section's models."
    panels = [
        Panel(
            title=each.title,
            x=Axis(label="Predicted probability", low=0, high=top),
            y=Axis(label="Observed event rate", low=0, high=top),
            layers=[layer.but(where=each.key) for layer in layers],
            guides=[Guide(label="Perfect calibration", points=[(0, 0), (1, 1)])],
        )
        for each, top in zip(drawn, np.maximum(own, shared).tolist(), strict=True)
    ]
    return Chart(
        caption="Observed against predicted event rates",
        basis=view.basis,
        panels=panels,
        footnote="Dots are groups of similar risk, with 95% intervals, and the line is a smooth fit. Above the "
        "diagonal, risk is under-predicted. The bars show where events and non-events lie. "
        "The top 1% of predictions may be off the scale." + rest * (len(drawn) < len(view.scored)),
    )


def _group_table(view: View, table: str) -> TableView:
    return TableView(
        caption="Observed and predicted event rates by group, safest first",
        basis=view.basis,
        table=table,
        where=view.where,
        index=[column("group", "Group", "count")],
        columns=[
            column("rows", "Cases", "count"),
            column("events", "Events", "count"),
            column("predicted", "Predicted", "rate"),
            column("observed", "Observed", "rate", interval=True),
        ],
        across=MODEL,
    )


def _rates(scored: Scored) -> str:
    return rates(scored.table.event_rate().value, calibration.mean_prediction(scored.table))


def _sentence(view: View) -> str:
    if len(view.scored) == 1:
        slope = view.scored[0].recalibration.slope
        ending = f", with a calibration slope of {catalogue.with_interval(slope, 'ratio')}" * slope.defined
        return f"the event rate is {_rates(view.scored[0])}{ending}."
    means = [calibration.mean_prediction(each.table) for each in view.scored]
    slopes = [each.recalibration.slope.value for each in view.scored if each.recalibration.slope.defined]
    observed = number(view.scored[0].table.event_rate().value, "rate")
    text = f"the event rate is {observed}, and the models predict {number_range(means, 'rate')}."
    if len(slopes) > 1:
        text += f" Their calibration slopes are {number_range(slopes, 'ratio')}; 1 is ideal."
    return text


def _trials(scored: Scored) -> Iterator[LimitTest]:
    ratio, fit = scored.estimate(calibration.observed_expected), scored.recalibration
    noise = fitting_noise(scored, scored.table.cases)
    fault, p_value = misprediction(ratio.value), calibration.level_p(scored.table, noise)
    yield LimitTest(LEVEL, ratio, factor(ratio.value), p_value, fault, f"{fault}, with {_rates(scored)}")
    fault = "the predictions are too extreme" if fit.slope.value < 1 else "differences in risk are understated"
    finding = f"{fault}, with a calibration slope of {number(fit.slope.value, 'ratio')}"
    model = scored.fitted.model
    if fit.slope.value > 1 and model.shrunk_by and not (model.recalibrate or scored.fitted.calibration):
        finding += f": {model.shrunk_by}"
    if few := slope_without_extremes(scored):
        cases = counted(scored.sample.rows.cases_where(few[0]), "case")
        fault = "a few predictions are extreme"
        finding = f"{cases} with extreme predictions bring the calibration slope to {number(fit.slope.value, 'ratio')}"
    slope, p_value = fit.slope, calibration.slope_p(fit, noise)
    if slope.low < 0 and slope.high > 1:  # the predictions may be perfect, or worthless
        span = number_range([slope.low, slope.high], "ratio")
        slope, p_value = slope._replace(reason=f"its interval, {span}, is too wide to tell anything"), np.nan
    yield LimitTest(SLOPE, slope, abs(slope.value - 1), p_value, fault, finding)
