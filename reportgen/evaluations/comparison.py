"""Challengers against a champion, on the same cases."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from pydantic import Field

from reportgen.draft import Draft, Row, rows_of
from reportgen.errors import Problems, not_among, quote
from reportgen.evaluations.base import PairingT
from reportgen.evaluations.common.advice import P_VALUE, SIGNIFICANCE, AdvisingEvaluation
from reportgen.evaluations.evidence import Evidence, Pairing, Scored, View
from reportgen.exhibits import MODEL, Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.options import NonEmptyList, Share
from reportgen.results import Measure
from reportgen.stats import calibration, comparison
from reportgen.stats.comparison import Cases, Difference
from reportgen.stats.discrimination import TIE, bad_rate_at_exactly
from reportgen.stats.estimates import Estimate, proportion, undefined
from reportgen.wording import counted, join_words, number, plain

RATES = np.arange(1, 21) / 20
LOSSES = {"brier": calibration.squared_errors, "log_loss": calibration.log_losses}
MOST_SPANS = 3


class Comparison(AdvisingEvaluation):
    """Every model against a baseline: paired tests, bad rates at equal acceptance, and swap sets."""

    heading = "Comparison of models"
    standard_order = 65
    default_limits = ()
    measures = {
        "auc_difference": Measure(label="AUC less the baseline's", format="fine"),
        "auc_difference_p": Measure(label="Paired DeLong p-value", format="p_value"),
        "brier_difference": Measure(label="Brier score less the baseline's", format="fine"),
        "brier_difference_p": Measure(label="Paired Brier p-value", format="p_value"),
        "log_loss_difference": Measure(label="Log-loss less the baseline's", format="fine"),
        "log_loss_difference_p": Measure(label="Paired log-loss p-value", format="p_value"),
        "bad_rate_difference": Measure(label="Bad rate less the baseline's", format="rate"),
        "swap_share": Measure(label="Cases swapped in", format="percent"),
        "swap_in_bad_rate": Measure(label="Bad rate of those swapped in", format="percent"),
        "swap_out_bad_rate": Measure(label="Bad rate of those swapped out", format="percent"),
    }
    method = (
        "AUCs are compared by DeLong's paired test, and Brier scores and log-losses by the mean of their differences "
        "case by case. The tests are two-sided, take the models as given, do not hold on training rows, and need "
        "30 events and 30 non-events. Bad rates are compared at equal acceptance, with ties split pro rata. Cases "
        "swapped in are accepted by the model and flagged by the baseline; those swapped out are the reverse."
    )

    baseline: str | None = None
    """The model that the others are compared with. The default is the first."""
    accept_rates: NonEmptyList[Share] = Field(default=[0.8], max_length=10)
    """The shares of cases accepted, for the swap sets."""

    def _baseline(self, pairings: Sequence[Pairing]) -> str:
        return self.baseline or (self.models[0] if self.models and len(self.models) > 1 else pairings[0].model)

    def select(self, pairings: Sequence[PairingT]) -> list[PairingT]:
        baseline = self._baseline(pairings)
        samples = {each.sample.name for each in pairings if each.model == baseline}
        return [each for each in super().select(pairings) if each.model != baseline and each.sample.name in samples]

    def check(self, key: str, pairings: Sequence[Pairing], problems: Problems) -> None:
        models, baseline = {each.model: None for each in pairings}, self._baseline(pairings)
        if baseline not in models:
            problems.add(f"{key}.baseline", not_among(baseline, models, "the models are"))
        elif set(self.models or models) <= {baseline}:
            problems.add(key, f"there is no other model to compare with {quote(baseline)}.")
        else:
            super().check(key, pairings, problems)

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        name = self._baseline(evidence.everything)
        baselines = {each.sample.name: each for each in evidence.everything if each.model == name}
        pairs: list[Row] = []
        curves: list[Row] = []
        swaps: list[Row] = []
        level = SIGNIFICANCE.set_by(self.limits).sizes[0]
        for each in evidence.scored:
            baseline, rows = baselines[each.sample.name], each.sample.rows
            cases = Cases(rows.outcome, rows.count, rows.weight)
            challengers = sum(other.sample is each.sample for other in evidence.scored)
            curve = [*_bad_rates(draft, each, baseline)]
            pairs.append(_pair(draft, cases, each, baseline, level / challengers) | {"lower_at": _lower_at(curve)})
            curves += curve
            swaps += (_swap(draft, cases, each, baseline, rate) for rate in self.accept_rates)
        paired = draft.table("pairs", "Paired differences from the baseline", pairs)
        curved = draft.table("acceptance", "Bad rates at equal acceptance", curves)
        swapped = draft.table("swaps", "Swap sets", swaps)
        draft.lead = evidence.lead(lambda view: _sentence(view, baselines[view.sample.name], pairs))
        for view in evidence.drawable:
            title = baselines[view.sample.name].title
            allowance = f", divided by the {len(view.scored)} comparisons" if len(view.scored) > 1 else ""
            table = TableView(
                caption=f"Ranking against {title}",
                basis=view.basis,
                table=paired,
                where=view.where,
                index=[MODEL],
                columns=[
                    column("auc_difference", "Gain in AUC", "fine", interval=True),
                    P_VALUE,
                    column("verdict", "Ranking"),
                    column("lower_at", "Lower bad rate when accepting"),
                ],
                footnote=f"A difference is clear when its p-value is below {plain(level)}{allowance}.",
            )
            draft.show(table)
            probable = baselines[view.sample.name].table.probability is not None
            if models := [each.model for each in view.scored if probable and each.table.probability is not None]:
                columns = [
                    each
                    for key, label in (("brier", "Brier score"), ("log_loss", "Log-loss"))
                    for each in (
                        column(f"{key}_difference", label, "fine", interval=True),
                        P_VALUE.but(key=f"{key}_p_value"),
                    )
                ]
                where, footnote = (
                    view.where | {"model": models},
                    "Each is the model's less the baseline's: below zero is better.",
                )
                draft.show(
                    table.but(caption=f"Accuracy against {title}", where=where, columns=columns, footnote=footnote)
                )
            draft.show(_chart(view, curved, title))
            draft.show(_swap_table(view, swapped, title))


def _pair(draft: Draft, cases: Cases, scored: Scored, baseline: Scored, level: float) -> Row:
    ours, theirs = scored.table, baseline.table
    found = {"auc": comparison.auc_difference(cases, ours, theirs)}
    for name, loss in LOSSES.items():
        found[name] = Difference(undefined("both models must give probabilities"))
        if ours.probability is not None and theirs.probability is not None:
            found[name] = Difference.on(
                ours, *cases.mean(cases.each(ours, loss(ours)) - cases.each(theirs, loss(theirs)))
            )
    row: Row = scored.key | {"baseline": baseline.model}
    for name, each in found.items():
        row |= scored.publish(draft, {f"{name}_difference": each.estimate})
        scored.publish(draft, {f"{name}_difference_p": Estimate(each.p_value, reason=each.estimate.reason)})
        prefix = "" if name == "auc" else f"{name}_"
        row |= {f"{prefix}z": each.z, f"{prefix}p_value": each.p_value}
    verdict = "No clear difference" if not row["p_value"] < level else "Better" if row["z"] > 0 else "Worse"
    if math.isnan(row["p_value"]):
        verdict = "Not evaluable"
    return row | {"verdict": verdict if scored.validation and baseline.validation else "In-sample"}


def _bad_rates(draft: Draft, scored: Scored, baseline: Scored) -> Iterator[Row]:
    ours, theirs = (bad_rate_at_exactly(each.table, RATES) for each in (scored, baseline))
    gaps = np.where(abs(ours - theirs) < TIE, 0, ours - theirs)
    for rate, gap in zip(RATES.tolist(), gaps, strict=True):
        scored.publish(draft, {"bad_rate_difference": Estimate(gap)}, accept_rate=rate)
    lower = [scored.model if gap < 0 else baseline.model if gap > 0 else None for gap in gaps]
    return rows_of(
        **scored.key,
        baseline=baseline.model,
        accept_rate=RATES,
        bad_rate=ours,
        baseline_bad_rate=theirs,
        difference=gaps,
        lower=lower,
    )


def _lower_at(curve: list[Row]) -> str:
    runs = [
        [row["accept_rate"] for row in run] for lower, run in groupby(curve, lambda row: row["difference"] < 0) if lower
    ]
    if len(runs) > MOST_SPANS:
        return f"At {sum(map(len, runs))} of {len(curve) - 1} rates"
    spans = [" to ".join(dict.fromkeys(number(rate, "step") for rate in (run[0], run[-1]))) for run in runs]
    return ", ".join(spans) or "At no rate"


def _swap(draft: Draft, cases: Cases, scored: Scored, baseline: Scored, rate: float) -> Row:
    sets, total = comparison.swap_sets(cases, scored.table, baseline.table, rate), scored.table.totals.sum()
    row: Row = scored.key | {"baseline": baseline.model, "accept_rate": rate}
    published = {"swap_share": Estimate(sets["swap_in"][0].sum() / total)}
    for name, (mass, square) in sets.items():
        bad_rate = proportion(mass, square, "no case is swapped")
        row |= {f"{name}_rows": mass.sum(), f"{name}_events": mass[1]} | bad_rate.columns(f"{name}_bad_rate")
        published |= {f"{name}_bad_rate": bad_rate} if name.startswith("swap") else {}
    scored.publish(draft, published, accept_rate=rate)
    return row | {
        "swap_share": published["swap_share"].value,
        "events_avoided": row["swap_out_events"] - row["swap_in_events"],
    }


def _sentence(view: View, baseline: Scored, pairs: list[Row]) -> str:
    rows = {row["model"]: row for row in pairs if row["sample"] == view.sample.name}
    titles: dict[str, list[str]] = {}
    for each in view.scored:
        titles.setdefault(rows[each.model]["verdict"], []).append(each.title)
    scarce = comparison.too_few(baseline.table)
    if len(view.scored) == 1:
        row = rows[view.scored[0].model]
        gap, p_value = row["auc_difference"], number(row["p_value"], "p_value")
        clear = {"Better": "a clear gain", "Worse": "a clear loss", "No clear difference": "which could be chance"}
        verdict = f", {clear[row['verdict']]} (p-value {p_value})" if row["verdict"] in clear else ""
        if row["verdict"] == "Not evaluable" and scarce:
            verdict = f", but {scarce} to tell the models apart"
        apart = f"{number(abs(gap), 'index')} {'below' if gap < 0 else 'above'}"
        if abs(gap) < 0.0005:
            apart = "within 0.001 of"
        return f"the AUC of {view.scored[0].title} is {apart} that of {baseline.title}{verdict}."
    untested = [*titles.get("In-sample", []), *titles.get("Not evaluable", [])]
    if len(untested) == len(rows):
        reason = f": {scarce}" if scarce and "Not evaluable" in titles else ""
        return f"{counted(len(rows), 'model')} are set against {baseline.title}, without a verdict{reason}."
    better, worse = _rank(titles.get("Better", []), "no model"), _rank(titles.get("Worse", []), "none")
    text = f"{better} clearly better than {baseline.title}, and {worse} clearly worse."
    return f"{text} There is no verdict on {join_words(untested, 4)}." if untested else text


def _rank(titles: list[str], nobody: str) -> str:
    return f"{join_words(titles, 4) or nobody} {'rank' if len(titles) > 1 else 'ranks'}"


def _chart(view: View, table: str, baseline: str) -> Chart:
    panel = Panel(
        x=Axis(label="Cases accepted, safest first", low=0, high=1),
        y=Axis(label="Bad rate less the baseline's"),
        layers=[Layer(mark="line", table=table, where=view.where, x="accept_rate", y="difference")],
        guides=[Guide(label=baseline, y=0)],
    )
    footnote = f"Below zero, the model has a lower bad rate than {baseline}."
    return Chart(caption="Bad rates at equal acceptance", basis=view.basis, panels=[panel], footnote=footnote)


def _swap_table(view: View, table: str, baseline: str) -> TableView:
    return TableView(
        caption=f"Swap sets against {baseline}",
        basis=view.basis,
        table=table,
        where=view.where,
        index=[MODEL, column("accept_rate", "Accepted", "step")],
        columns=[
            column("swap_share", "Swapped each way", "percent"),
            column("swap_in_bad_rate", "Bad rate, swapped in", "percent", interval=True, blank=True),
            column("swap_out_bad_rate", "Bad rate, swapped out", "percent", interval=True, blank=True),
            column(
                "events_avoided", "Events avoided, weighted" if view.sample.rows.rescaled else "Events avoided", "count"
            ),
        ],
        footnote=f"Cases swapped in are accepted by the model and flagged by {baseline}.",
    )
