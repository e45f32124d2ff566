"""Confusion matrices, their rates, and how the rates move with the cut-off."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.draft import Draft, Row, rows_of
from reportgen.evaluations.common.catalogue import metric_columns
from reportgen.evaluations.common.cutoffs import AtCutoffs, Cutoff
from reportgen.evaluations.evidence import Evidence, Scored, View
from reportgen.exhibits import MODEL, Axis, Chart, Guide, Layer, Matrices, Panel, TableView, column
from reportgen.options import Positive
from reportgen.results import Measure
from reportgen.stats import confusion
from reportgen.wording import number, plain

MOST_MATRICES = 6
MOST_WITH_INTERVALS = 4
MOST_PANELS = 4  # beyond which the models share a panel for each rate
CUTOFF = column("cutoff", "Cut-off", "cutoff")
MEASURES = {
    "accept_rate": Measure(label="Accepted", format="percent"),
    "accuracy": Measure(label="Accuracy", format="percent"),
    "baseline_accuracy": Measure(label="No-model accuracy", format="percent"),
    "sensitivity": Measure(label="Sensitivity", format="percent"),
    "specificity": Measure(label="Specificity", format="percent"),
    "fpr": Measure(label="False positive rate", format="percent"),
    "fnr": Measure(label="False negative rate", format="percent"),
    "precision": Measure(label="Precision", format="percent"),
    "f_beta": Measure(label="F-beta", format="index"),
}
# Each error rate is drawn dashed, in the colour of the rate that it complements.
CURVES = {"accuracy": 0, "sensitivity": 2, "specificity": 3, "precision": 4, "f_beta": 5}
ERROR_CURVES = {"fnr": 2, "fpr": 3}


class Confusion(AtCutoffs):
    """Confusion matrices and their rates at chosen cut-offs."""

    heading = "Decisions at a cut-off"
    standard_order = 60
    measures = MEASURES
    method = (
        "A case is flagged when it is riskier than the cut-off, and accepted at the cut-off or safer. Sensitivity "
        "is the share of events flagged, specificity the share of non-events accepted, and precision the share of "
        "flagged cases that are events; the false negative and false positive rates are the complements of the "
        "first two. F-beta is the harmonic mean of precision and sensitivity, with sensitivity counting beta times "
        "as much. No-model accuracy is that of always predicting the commoner outcome. Intervals are Wilson's."
    )

    beta: Positive = 1
    """How many times more sensitivity matters than precision, in F-beta."""

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        counts, rates, chosen = [], [], {}
        points: list[Row] = []
        for each in evidence.scored:
            cutoffs = chosen[each.model, each.sample.name] = [
                *self.cutoffs_for(each, evidence.training.get(each.model))
            ]
            for cutoff in cutoffs:
                key = each.key | {"cutoff": cutoff.value, "unit": cutoff.unit, "source": cutoff.source}
                counts.append(key | confusion.counts(each.table, cutoff.cut))
                rates.append(key | each.publish(draft, confusion.rates(each.table, cutoff.cut, self.beta), **cutoff.at))
            points += self._curves(each, cutoffs)
        counted = draft.table("counts", "Confusion counts", counts)
        rated = draft.table("rates", "Rates at each cut-off", rates)
        curves = draft.table("curve", "Rates against the cut-off", points)
        draft.lead = evidence.lead(lambda view: self._sentence(view, chosen))
        measures = MEASURES | {"f_beta": MEASURES["f_beta"].but(label=f"F{plain(self.beta)}")}
        for view in evidence.views:
            shown = {each.model: chosen[each.model, view.sample.name] for each in view.scored}
            decisions = sum(map(len, shown.values()))
            sources = {cutoff.source for own in shown.values() for cutoff in own}
            draft.show(_counts(view, counted, sources, matrices=decisions <= MOST_MATRICES))
            roomy = decisions <= MOST_WITH_INTERVALS
            draft.show(
                TableView(
                    caption="Rates at each cut-off",
                    basis=view.basis,
                    table=rated,
                    where=view.where,
                    index=[MODEL, CUTOFF],
                    columns=metric_columns(measures, *measures, interval=roomy),
                    transpose=roomy,
                    footnote="95% intervals are in brackets." * roomy,
                )
            )
        view = evidence.views[0]
        panels = [_panel(each, chosen[each.model, view.sample.name], curves, measures) for each in view.scored]
        if len(panels) > MOST_PANELS:
            panels = [*_shared_panels(view, curves)]
        draft.show(Chart(caption="Rates against the cut-off", basis=view.basis, panels=panels))

    def _curves(self, scored: Scored, cutoffs: list[Cutoff]) -> Iterator[Row]:
        table = scored.table
        marked = [
            scored.scale.risk(each.value) if each.unit == "points" else each.value
            for each in cutoffs
            if each.unit == scored.scale.unit
        ]
        ends = [*table.quantiles([0, 0.995]), *marked]
        risks = np.linspace(min(ends), max(ends), 101)
        rates = confusion.rate_curves(table, table.cuts(risks), self.beta)
        return rows_of(**scored.key, cutoff=scored.scale.printed(risks), unit=scored.scale.unit, **rates)

    def _sentence(self, view: View, chosen: dict[tuple[str, str], list[Cutoff]]) -> str:
        scored = view.scored[0]
        cutoff = chosen[scored.model, view.sample.name][0]
        rates = {
            name: number(rate.value, "percent")
            for name, rate in confusion.rates(scored.table, cutoff.cut, self.beta).items()
        }
        return (
            f"{scored.title} at a cut-off of {cutoff.text} flags {rates['sensitivity']} of events and "
            f"{rates['fpr']} of non-events. Its accuracy is {rates['accuracy']}, against "
            f"{rates['baseline_accuracy']} without a model."
        )


def _counts(view: View, table: str, sources: set[str], matrices: bool) -> Matrices | TableView:
    index = [MODEL, CUTOFF, column("source", "How it was set")]
    footnote = "Counts are weighted." * view.sample.rows.rescaled
    if len(sources) == 1 and not matrices:
        index, footnote = index[:-1], f"How the cut-offs were set: {sources.pop()}. {footnote}".strip()
    shared: dict[str, Any] = {
        "basis": view.basis,
        "table": table,
        "where": view.where,
        "index": index,
        "footnote": footnote,
    }
    if matrices:
        return Matrices(caption="Confusion matrices", **shared)
    labels = ("Events flagged", "Non-events flagged", "Events accepted", "Non-events accepted")
    columns = [column(cell, label, "count") for cell, label in zip(confusion.CELLS, labels, strict=True)]
    return TableView(caption="Confusion counts", columns=columns, **shared)


def _axis(unit: str) -> Axis:
    return Axis(label="Cut-off in points", format="points") if unit == "points" else Axis(label="Cut-off")


def _shared_panels(view: View, table: str) -> Iterator[Panel]:
    for unit in dict.fromkeys(each.scale.unit for each in view.scored):
        where = view.where | {"unit": unit, "model": [each.model for each in view.scored]}
        for name in ("sensitivity", "specificity", "precision", "accuracy"):
            line = Layer(mark="line", table=table, where=where, x="cutoff", y=name)
            yield Panel(title=MEASURES[name].label, x=_axis(unit), y=Axis(label="Rate", low=0, high=1), layers=[line])


def _panel(scored: Scored, cutoffs: list[Cutoff], table: str, measures: dict[str, Measure]) -> Panel:
    line = Layer(mark="line", table=table, where=scored.key, x="cutoff", y="")
    layers = [line.but(y=name, label=measures[name].label, colour=colour) for name, colour in CURVES.items()]
    layers += [
        line.but(mark="dashes", y=name, label=measures[name].label, colour=colour)
        for name, colour in ERROR_CURVES.items()
    ]
    return Panel(
        title=scored.title,
        x=_axis(scored.scale.unit),
        y=Axis(label="Rate", low=0, high=1),
        layers=layers,
        guides=[Guide(label="Chosen cut-off", x=each.value) for each in cutoffs if each.unit == scored.scale.unit],
    )
