"""What the report shows of rating grades."""

import math

from reportgen.draft import Draft, Row
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.advice import STATUS
from reportgen.evaluations.evidence import Evidence, Scored, View
from reportgen.exhibits import MODEL, SAMPLE, Axis, Chart, Layer, Panel, TableView, column
from reportgen.features.bands import OTHER
from reportgen.features.binning import MISSING
from reportgen.results import Measure
from reportgen.wording import counted, join_words, number

OVERALL = {
    "grade_auc": Measure(label="AUC on grades", format="index"),
    "rank_order_breaks": Measure(label="Rank-order breaks", format="count"),
    "largest_grade_share": Measure(label="Share of the largest grade", format="percent"),
    "hhi": Measure(label="Concentration (HHI)", format="index"),
    "herfindahl_index": Measure(label="Herfindahl index", format="index"),
    "exposure_hhi": Measure(label="HHI by exposure", format="index"),
    "exposure_herfindahl_index": Measure(label="Herfindahl index by exposure", format="index"),
    "unchanged_share": Measure(label="Grade unchanged", format="percent"),
    "upgraded_share": Measure(label="Upgraded", format="percent"),
    "downgraded_share": Measure(label="Downgraded", format="percent"),
    "upper_bandwidth": Measure(label="Bandwidth of downgrades", format="index"),
    "lower_bandwidth": Measure(label="Bandwidth of upgrades", format="index"),
}
MEASURES = OVERALL | {
    **{name: catalogue.MEASURES[name] for name in ("event_rate", "observed_expected")},
    "grade_share": Measure(label="Share of cases", format="percent"),
    "jeffreys_p": Measure(label="Jeffreys p-value", format="p_value"),
    "binomial_p": Measure(label="Binomial p-value", format="p_value"),
    "correlated_binomial_p": Measure(label="Correlated binomial p-value", format="p_value"),
    "rank_order_ratio": Measure(label="Event rate over the next grade's", format="ratio"),
}
MOST_MODELS = 2
GRADE = column("grade", "Grade")


def show(
    draft: Draft,
    evidence: Evidence,
    rows: list[Row],
    summaries: list[Row],
    footnotes: dict[tuple[str, str], str],
    correlated: bool,
) -> None:
    table = draft.table("grades", "Back-test by grade", rows)
    overall = draft.table("summary", "The scale as a whole", summaries)
    views = sorted(evidence.views, key=lambda view: not view.sample.outcomes)
    draft.lead = _sentence(views[0], rows, summaries, correlated)
    for view in views:
        shown = view.scored[:MOST_MODELS]
        if view.sample.outcomes:
            panels = [panel for each in shown for panel in _panels(each, table, rows, titled=len(shown) > 1)]
            draft.show(Chart(caption="Event rates and cases by grade", basis=view.basis, panels=panels, per_row=2))
        for each in shown:
            draft.show(_table(view, each, table, footnotes[each.model, each.sample.name], correlated))
    if any(len(view.scored) > MOST_MODELS for view in views):
        draft.note(f"The grades of the first {MOST_MODELS} models are shown. All are in tables/{table}.csv.")
    known = [name for name in OVERALL if any(row[name] is not None for row in summaries)]
    draft.show(
        TableView(
            caption="The scale as a whole",
            basis=evidence.basis,
            table=overall,
            where=evidence.where,
            index=[MODEL, SAMPLE],
            columns=[each.but(blank=True) for each in catalogue.metric_columns(OVERALL, *known)],
            transpose=True,
            footnote="HHI runs from 1 / grades, when they are equally used, to 1; the Herfindahl index from 0 to 1.",
        )
    )


def show_migration(draft: Draft, evidence: Evidence, moves: list[Row], forwards: bool) -> None:
    table = draft.table("migration", "Migration between grades", moves)
    start, end = ("Grade at the start", "At the end of the period") if forwards else ("Previous grade", "Grade now")
    for view in evidence.views:
        if not _own(scored := view.scored[0], moves):
            continue
        tiles = Layer(mark="tiles", table=table, where=scored.key, x="grade", y="previous", shade="share")
        draft.show(
            Chart(
                caption=f"Migration between the grades of {scored.title}",
                basis=view.basis,
                panels=[Panel(x=Axis(label=end, names=True), y=Axis(label=start, names=True), layers=[tiles])],
                per_row=1,
                shades=Axis(label="Share of the row", format="percent", low=0, high=1),
                footnote=f"Each row adds up to 100%. The counts are in tables/{table}.csv.",
            )
        )


def _own(scored: Scored, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.items() >= scored.key.items()]


def _sentence(view: View, rows: list[Row], summaries: list[Row], correlated: bool) -> str:
    scored = view.scored[0]
    *own, _ = _own(scored, rows)
    [summary] = _own(scored, summaries)
    used = sum(row["grade"] not in (OTHER, MISSING) for row in own)
    text = f"On {view.phrase}, {scored.title} uses {counted(used, 'grade')}"
    if flagged := [row["grade"] for row in own if row["status"] in ("amber", "red")]:
        text += f", and the PD is clearly too low in grade{'s' * (len(flagged) > 1)} {join_words(flagged)}"
    elif any(row["status"] for row in own):
        text += ", and in none is the PD clearly too low" + " once correlation is allowed for" * correlated
    if (breaks := summary["rank_order_breaks"]) is None or math.isnan(breaks + summary["grade_auc"]):
        return text + "."
    order = (
        f"The rank order has {counted(breaks, 'break')}"
        if breaks
        else "Event rates never fall from one grade to the next"
    )
    return f"{text}. {order}, and the AUC on grades is {number(summary['grade_auc'], 'index')}."


def _panels(scored: Scored, table: str, rows: list[Row], titled: bool) -> list[Panel]:
    where = scored.key | {"grade": [row["grade"] for row in _own(scored, rows)[:-1]]}
    x, prefix = Axis(label="Grade", names=True), f"{scored.title}: " * titled
    line = Layer(mark="line", table=table, where=where, x="grade", y="pd", label="PD" * (not titled))
    observed = line.but(
        mark="points", y="event_rate", interval=("event_rate_low", "event_rate_high"), label="Observed", colour=2
    )
    return [
        Panel(title=f"{prefix}PD and observed rate", x=x, y=Axis(label="Event rate", low=0), layers=[line, observed]),
        Panel(
            title=f"{prefix}Use of the scale",
            x=x,
            y=Axis(label="Share of cases", low=0),
            layers=[line.but(mark="bars", y="share", label="", colour=1)],
        ),
    ]


def _table(view: View, scored: Scored, table: str, limits: str, correlated: bool) -> TableView:
    columns = [column("rows", "Cases", "count")]
    columns += [column("share", "Share", "percent")] * (not view.sample.outcomes)
    columns += [column("exposure", "Exposure", "count")] * (view.sample.rows.exposure is not None)
    columns += [column("pd", "PD", "rate")]
    tests = {"jeffreys_p": "Jeffreys", "binomial_p": "Binomial"} | (
        {"correlated_binomial_p": "Correlated"} if correlated else {}
    )
    if view.sample.outcomes:
        columns += [column("events", "Events", "count"), column("event_rate", "Observed", "rate", interval=True)]
        columns += [*(column(key, label, "p_value") for key, label in tests.items()), STATUS]
    followed = "correlated" if correlated else "binomial"
    return TableView(
        caption=f"{'Back-test' if view.sample.outcomes else 'Cases'} of {scored.title} by grade, safest first",
        basis=view.basis,
        table=table,
        where=scored.key,
        index=[GRADE],
        columns=columns,
        footnote=f"A small p-value means that the PD is too low. Advice follows the {followed} test. {limits}"
        * view.sample.outcomes,
    )
