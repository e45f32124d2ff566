"""The bad rate among accepted cases, as more of them are accepted."""

import math
from collections.abc import Iterator

import numpy as np

from reportgen.draft import Draft, Row, rows_of
from reportgen.evaluations.common import winners
from reportgen.evaluations.common.catalogue import metric_columns
from reportgen.evaluations.evidence import Evidence, Scored, View
from reportgen.evaluations.strategy import money
from reportgen.evaluations.strategy.money import InMoney
from reportgen.exhibits import MODEL, Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.options import Share
from reportgen.results import Measure
from reportgen.stats import influence
from reportgen.stats.discrimination import bad_rate_at_exactly, risk_at, widest_cut_within
from reportgen.stats.estimates import Estimate, undefined
from reportgen.wording import number

STEPS = np.arange(20, -1, -1) / 20
FEWER_STEPS = [0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]
MOST_SIDE_BY_SIDE = 2
MISSED_BY = 0.01
QUOTED_RATE = 0.8
MEASURES = {
    "bad_rate": Measure(label="Bad rate", format="rate"),
    "bad_rate_at_target": Measure(label="Bad rate at equal acceptance", format="rate"),
    "max_accept_rate": Measure(label="Highest acceptance", format="percent"),
}


class Strategy(InMoney):
    """The cut-off and bad rate at 5% steps of acceptance, and the strategy curve. It can also count money."""

    heading = "Acceptance strategy"
    standard_order = 50
    measures = MEASURES | money.MEASURES
    method = (
        "For each target rate of acceptance, the cut-off is that quantile of the sample's scores (type 7), and "
        "cases at the cut-off or safer are accepted. Tied scores can make a target unreachable, so the rate "
        "achieved is shown. The bad rate is the event rate among accepted cases. The curve and the bad rate at the "
        "aim share ties pro rata, so that models are compared at equal acceptance. The figures cover only cases whose "
        "outcome is known, and say nothing of applicants who were turned away."
    )

    target_bad_rate: Share | None = None
    """Finds the highest acceptance that keeps the bad rate at or under this."""

    def places(self, metric: str) -> dict[str, list[float]] | None:
        if metric == "max_accept_rate":
            return {"target_bad_rate": [self.target_bad_rate] if self.target_bad_rate else []}
        return {"target_rate": sorted(STEPS.tolist())} if metric in MEASURES else None

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        steps: list[Row] = []
        points: list[Row] = []
        rates = np.arange(5, 101) / 100
        for each in evidence.scored:
            steps += _steps(each, draft)
            points += rows_of(**each.key, accept_rate=rates, bad_rate=bad_rate_at_exactly(each.table, rates))
        table = draft.table("rates", "Strategy table", steps)
        curves = draft.table("curve", "Strategy curves", points)
        draft.lead = winners.lead(
            evidence,
            lambda cases, each: influence.events_flagged(cases, each.table, QUOTED_RATE),
            self._of_one,
            _of_all,
        )
        target = self.target_bad_rate
        panels = [
            Panel(
                title=view.heading,
                x=Axis(label="Cases accepted, safest first", low=0, high=1),
                y=Axis(label="Bad rate among the accepted", low=0),
                layers=[Layer(mark="line", table=curves, where=view.where, x="accept_rate", y="bad_rate")],
                guides=[Guide(label=f"Target of {number(target, 'step')}", y=target)] if target else [],
            )
            for view in evidence.views
        ]
        draft.show(Chart(caption="Strategy curve", basis=evidence.basis, panels=panels))
        if target:
            self._show_target(evidence, draft, target)
        for view in evidence.views:
            for shown in _tables(view, table, steps):
                draft.show(shown)
        if self.margin is not None:
            self.show_money(evidence, draft)

    def _show_target(self, evidence: Evidence, draft: Draft, target: float) -> None:
        rows = []
        for each in evidence.scored:
            table, cut = each.table, widest_cut_within(each.table, target)
            highest = Estimate(table.accept_rate[cut]) if cut else undefined("no cut-off meets the target")
            each.publish(draft, {"max_accept_rate": highest}, target_bad_rate=target)
            row = each.key | {"target_bad_rate": target, "unit": each.scale.unit}
            row |= _outcome(each, risk_at(table, cut) if cut else None, "")
            if training := evidence.training.get(each.model):
                cut = widest_cut_within(training.table, target)
                row |= _outcome(each, risk_at(training.table, cut) if cut else None, "training_")
            rows.append(row)
        columns = [
            column("cutoff", "Cut-off", "cutoff"),
            column("accept_rate", "Accepted", "percent"),
            *metric_columns(MEASURES, "bad_rate"),
        ]
        footnote = (
            "The first cut-off is found with hindsight, on the sample itself; n/e means that none meets the target."
        )
        if evidence.training:
            labels = ("Training cut-off", "Accepted at it", "Bad rate at it")
            columns += [
                each.but(key=f"training_{each.key}", label=label) for each, label in zip(columns, labels, strict=True)
            ]
            footnote += " The second met the target on the training rows, and shows what a policy set then would do."
        draft.show(
            TableView(
                caption=f"Highest acceptance with a bad rate of at most {number(target, 'step')}",
                basis=evidence.basis,
                table=draft.table("target", "Highest acceptance within the target bad rate", rows),
                where=evidence.where,
                index=evidence.index,
                columns=columns,
                footnote=footnote,
            )
        )

    def _of_one(self, scored: Scored) -> str:
        table = scored.table
        cut = int(table.cuts(table.quantiles([QUOTED_RATE]))[0])
        if cut == len(table.risk):
            return f"tied scores leave no cut-off near {number(QUOTED_RATE, 'step')} acceptance"
        # Where ties leave hardly any case flagged, rounding up would read as all.
        rate = table.accept_rate[cut]
        share = number(round(rate, 2), "step") if rate < 0.99 else number(math.floor(rate * 1e4) / 1e4, "rate")
        text = f"accepting the safest {share} {_change(table.event_rate().value, [table.event_rate(0, cut).value])}"
        if self.target_bad_rate:
            widest, target = widest_cut_within(table, self.target_bad_rate), number(self.target_bad_rate, "step")
            most = f"up to {number(table.accept_rate[widest], 'percent')}" if widest else "none"
            text += f", and {most} can be accepted within the target of {target}"
        return text


def _change(before: float, after: list[float]) -> str:
    """What accepting fewer cases does to the bad rate, under one model or several."""
    start, least, most = (number(rate, "percent") for rate in (before, min(after), max(after)))
    if start == least == most:
        return f"leaves the bad rate at {start}"
    verb = "cuts" if max(after) < before and most != start else "takes"
    end = least if least == most else f"between {least} and {most}"
    return f"{verb} the bad rate from {start} to {end}"


def _of_all(verdict: winners.Verdict) -> str:
    after = [float(bad_rate_at_exactly(each.table, QUOTED_RATE)) for each in verdict.ranked]
    before = verdict.ranked[0].table.event_rate().value
    return f"accepting the safest {number(QUOTED_RATE, 'step')} {_change(before, after)}"


def _tables(view: View, table: str, steps: list[Row]) -> Iterator[TableView]:
    """A few models stand side by side. More get a row each, in a table for each figure."""
    roomy = len(view.scored) <= MOST_SIDE_BY_SIDE
    rates = STEPS[:-1].tolist() if roomy else FEWER_STEPS
    # Without ties, a target is still missed by up to a case.
    slack = max(MISSED_BY, 2 / view.scored[0].table.cases)
    own = (row for row in steps if row["sample"] == view.sample.name and row["target_rate"] in rates)
    tied = list({row["model"]: None for row in own if abs(row["accept_rate"] - row["target_rate"]) > slack})
    cutoff, accepted = column("cutoff", "Cut-off", "cutoff"), column("accept_rate", "Accepted", "percent")
    equal, aim = column("bad_rate_at_target", "Bad rate at the aim", "rate"), column("target_rate", "Aim", "step")
    shown = TableView(
        caption="Cut-off and bad rate at each rate of acceptance",
        basis=view.basis,
        table=table,
        where=view.where | {"target_rate": [*rates]},
        index=[aim],
        columns=[
            cutoff,
            accepted,
            column("bad_rate", "Bad rate", "rate", interval=not (tied and len(view.scored) > 1)),
        ],
        across=MODEL,
    )
    splitting = "Tied scores are split pro rata, so that exactly the share aimed at is accepted."
    if roomy:
        footnote = "Tied scores put some aims out of reach. The bad rate at the aim splits the tie pro rata."
        yield shown.but(columns=[*shown.columns, equal], footnote=footnote) if tied else shown
        return
    shown = shown.but(index=[MODEL], across=aim)
    yield shown.but(
        caption="Bad rate at each rate of acceptance", columns=[equal.but(label="")], footnote=splitting if tied else ""
    )
    yield shown.but(caption="Cut-off at each rate of acceptance", columns=[cutoff.but(label="")])
    if tied:
        yield shown.but(
            caption="Acceptance that these cut-offs achieve, where tied scores put an aim out of reach",
            where=shown.where | {"model": tied},
            columns=[accepted.but(label="")],
        )


def _steps(scored: Scored, draft: Draft) -> Iterator[Row]:
    table = scored.table
    cutoffs = table.quantiles(STEPS)
    for rate, cutoff, cut in zip(STEPS.tolist(), cutoffs, table.cuts(cutoffs), strict=True):
        bad_rate = scored.publish(draft, {"bad_rate": table.event_rate(0, cut)}, target_rate=rate)
        equal = Estimate(float(bad_rate_at_exactly(table, rate)), reason="no case is accepted")
        scored.publish(draft, {"bad_rate_at_target": equal}, target_rate=rate)
        yield scored.key | {
            "target_rate": rate,
            "cutoff": scored.scale.printed(cutoff),
            "unit": scored.scale.unit,
            "accept_rate": table.accept_rate[cut],
            "accepted": table.accepted[:, cut].sum(),
            "bads": table.accepted[1, cut],
            **bad_rate,
            "bad_rate_at_target": equal.value,
        }


def _outcome(scored: Scored, risk: float | None, prefix: str) -> dict[str, float]:
    """What a cut-off does to this sample."""
    values = [math.nan] * 3
    if risk is not None:
        cut = int(scored.table.cuts(risk))
        values = [
            scored.scale.printed(risk),
            scored.table.accept_rate[cut],
            scored.table.event_rate(0, cut).value,
        ]
    return {prefix + key: value for key, value in zip(("cutoff", "accept_rate", "bad_rate"), values, strict=True)}
