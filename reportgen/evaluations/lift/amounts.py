"""Shows how strongly an amount, a fraction or a count gathers among the highest predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.data.targets import MEAN_FORMAT
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.common import winners
from reportgen.evaluations.common.amount_bands import curve_rows, mean_noun, prediction_bands
from reportgen.evaluations.common.chart_parts import DIAGONAL
from reportgen.evaluations.evidence import Evidence, Scored, View
from reportgen.evaluations.lift import double_lift
from reportgen.evaluations.lift.events import MOST_SIDE_BY_SIDE
from reportgen.exhibits import MODEL, Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.results import Measure
from reportgen.stats.amounts import errors, lorenz
from reportgen.stats.estimates import Estimate, Floats, Ints, undefined
from reportgen.stats.influence import Linearised
from reportgen.wording import number, number_range, say
from reportgen.workers.once import cached_property

MEASURES = {
    "lift": Measure(label="Cumulative lift", format="ratio", better="higher"),
    "captured": Measure(label="Share of the outcome", format="percent", better="higher"),
}
METHOD = """\
{Cases} are ordered from the highest prediction to the lowest, and cut into groups of equal size, or for a rate of equal
exposure. A tie that straddles a cut is shared pro rata, so the order of rows does not matter. If a group would have
under five {cases}, neighbouring {cases} count as tied. With m_{g} the mean outcome of a group, and m the sample's,
    Lift = m_{g} / m

G(q) is the share of the total outcome that lies in the share q with the highest predictions. The Lorenz curve gives the
same from the other end, and so sags further below the diagonal for a better model.
    Cumulative lift = G(q) / q
"""
NO_SHARES = "negative outcomes offset much of the total"


@dataclass(frozen=True)
class Groups:
    """One model's sample in groups of equal volume, highest predictions first."""

    scored: Scored
    size: int

    @cached_property
    def tops(self) -> Floats:
        """The share of the volume down to the end of each group."""
        return np.arange(1, self.size + 1) / self.size

    @cached_property
    def order(self) -> Ints:
        """Each row's rank of prediction, or its band if exact groups would describe too few individuals."""
        table, person = self.scored.amounts, self.scored.sample.rows.person
        ranks = table.prediction_ranks.index
        volume = lorenz.cumulative(ranks, table.volume)
        cases = lorenz.Curve(volume / volume[-1], lorenz.cumulative(ranks, table.count))
        few_people = person is not None and len(np.unique(person)) < FEW_CASES * self.size
        if few_people or np.diff(cases.above(self.tops), prepend=0).min() < FEW_CASES - 1e-6:
            return prediction_bands(self.scored, self.size)
        return ranks

    @cached_property
    def curve(self) -> lorenz.Curve:
        return lorenz.curve(self.scored.amounts, self.order)

    @cached_property
    def no_shares(self) -> str:
        """The reason why there are no shares of the total outcome, or an empty string if there are."""
        return self.scored.no_contrast or ("" if self.scored.amounts.mostly_positive else NO_SHARES)

    def totals(self, amounts: Floats) -> Floats:
        """Return each group's total of the rows' amounts."""
        return np.diff(
            lorenz.Curve(self.curve.share, lorenz.cumulative(self.order, amounts)).above(self.tops), prepend=0
        )

    def means(self, amounts: Floats) -> Floats:
        """Return each group's mean of the rows' outcomes or expectations, per unit of any exposure."""
        table = self.scored.amounts
        if table.cases < FEW_CASES:
            return np.full(self.size, np.nan)
        return np.asarray(self.totals(table.mass * amounts) * self.size / table.volume.sum())

    @cached_property
    def observed(self) -> Floats:
        return self.means(self.scored.amounts.observed)

    def captured(self, top: float) -> Linearised:
        if self.no_shares:
            return Linearised.undefined(self.no_shares)
        return lorenz.captured(self.scored.amounts, self.order, self.curve, top)


def evaluate(size: int, evidence: Evidence, draft: Draft) -> None:
    """Write the section for a continuous outcome, a fraction or a count."""
    groups = {(each.model, each.sample.name): Groups(each, size) for each in evidence.scored}

    def of(scored: Scored) -> Groups:
        return groups[scored.model, scored.sample.name]

    shown = {view.sample.name for view in evidence.views}
    rows = [row for each in groups.values() for row in _rows(draft, each, each.scored.sample.name in shown)]
    table = draft.table("deciles", "Lift by group", rows)
    with_shares = [each.scored for each in groups.values() if not each.no_shares]
    points = [
        each.key | row for each in with_shares for row in curve_rows(each, each.amounts, each.amounts.prediction_ranks)
    ]
    ideal = [
        row
        for each in {scored.sample.name: scored for scored in with_shares}.values()
        for row in curve_rows(each, each.amounts, each.amounts.observed_ranks)
    ]
    curves = (
        (draft.table("lorenz", "Lorenz curves", points), draft.table("ideal", "The perfect Lorenz curve", ideal))
        if points
        else None
    )
    by_gini = winners.of_metric("gini")
    draft.lead = winners.lead(
        evidence,
        lambda cases, each: by_gini(cases, each) if of(each).no_shares else of(each).captured(1 / size),
        lambda winner: _describe_top_group([of(winner)]),
        lambda verdict: _describe_top_group([of(each) for each in verdict.ranked]),
    )
    for view in evidence.drawable:
        has_shares = not of(view.scored[0]).no_shares
        draft.show(_chart(view, size, table, curves if has_shares else None))
        draft.show(_table(view, size, table, has_shares))
    double_lift.show(draft, evidence, size)


def _rows(draft: Draft, groups: Groups, shown: bool) -> Iterator[Row]:
    """Publish each group's cumulative figures, and yield its row. Their intervals are slow, so need to be `shown`."""
    scored, table = groups.scored, groups.scored.amounts
    cases, predicted = groups.totals(table.count), groups.means(table.expected)
    lifts = groups.observed / (np.nan if groups.no_shares else errors.mean_observed(table).value)
    bounds = (0, 1) if table.observed.min() >= 0 else (None, None)
    for index, top in enumerate(groups.tops.tolist()):
        if groups.no_shares:
            captured = undefined(groups.no_shares)
        elif shown and top < 1:
            captured = table.estimate(groups.captured(top), *bounds)
        else:
            captured = Estimate(float(groups.curve.above(np.array(top)) / groups.curve.outcome[-1]))
        lift = Estimate(captured.value / top, captured.low / top, captured.high / top, captured.reason)
        scored.publish(draft, {"lift": lift, "captured": captured}, top=top)
        means = {"predicted": predicted[index], "observed": groups.observed[index], "lift": lifts[index]}
        sizes = {"group": index + 1, "top": top, "rows": cases[index]}
        yield scored.key | sizes | means | captured.columns("captured") | lift.columns("cumulative_lift")


def _units(scored: Scored) -> str:
    """Return the word for what the groups have equal shares of."""
    return "exposure" if scored.amounts.is_rate else say("{cases}")


def _describe_top_group(models: list[Groups]) -> str:
    """Return the clause of the lead on the group with the highest predictions, under one model or several."""
    first = models[0]
    share, scored = 1 / first.size, first.scored
    subject = f"the {number(round(share, 3), 'step')} of {_units(scored)} with the highest predictions"
    if first.no_shares:
        style = MEAN_FORMAT[scored.outcome_type]
        highest, lowest = (number_range([each.observed[index] for each in models], style) for index in (0, -1))
        return f"the mean outcome is {highest} in {subject}, and {lowest} in those with the lowest"
    captured = [each.captured(share).value for each in models]
    holds, its = ("holds", "its") if scored.amounts.is_rate else ("hold", "their")
    lifts = number_range([each / share for each in captured], "tenths")
    return f"{subject} {holds} {number_range(captured, 'percent')} of the total outcome, {lifts} times {its} share"


def _group_name(size: int) -> str:
    return "Decile" if size == 10 else "Group"


def _chart(view: View, size: int, table: str, curves: tuple[str, str] | None) -> Chart:
    """Return one sample's Lorenz curves, if it has any, and its mean outcome by group."""
    first = view.scored[0]
    line = Layer(mark="line", table=table, where=view.where, x="group", y="observed")
    floor = 0 if first.amounts.observed.min() >= 0 else None
    by_group = Panel(
        title="Lift" if curves else "",
        x=Axis(label=f"{_group_name(size)}, highest prediction first", names=True),
        y=Axis(label=f"Observed {mean_noun(first)}", format=MEAN_FORMAT[first.outcome_type], low=floor),
        layers=[line, line.but(mark="points")],
        guides=[Guide(label=DIAGONAL.label, y=errors.mean_observed(first.amounts).value)],
    )
    if not curves:
        return Chart(
            name="lift",
            caption=f"Mean outcome by {_group_name(size).lower()} of prediction",
            basis=view.basis,
            panels=[by_group],
            footnote=f"There is no Lorenz curve, because {NO_SHARES}.",
        )
    own = Layer(mark="line", table=curves[0], where=view.where, x="share", y="outcome_share")
    lorenz_panel = Panel(
        title="Lorenz curve",
        x=Axis(label=f"Share of {_units(first)}, lowest prediction first", low=0, high=1),
        y=Axis(label="Share of the outcome", low=floor, high=1),
        layers=[own.but(mark="dashes", table=curves[1], label="Perfect model", colour=0), own],
        guides=[DIAGONAL],
    )
    return Chart(
        name="lorenz",
        caption="Lorenz curve and lift",
        basis=view.basis,
        panels=[lorenz_panel, by_group],
        footnote="The further a Lorenz curve sags below the diagonal, the better the model ranks.",
    )


def _table(view: View, size: int, table: str, has_shares: bool) -> TableView:
    """Return one sample's table by group. Many models get a row each, with only their observed means."""
    first, name = view.scored[0], _group_name(size)
    style, group = MEAN_FORMAT[first.outcome_type], column("group", name, "count")
    columns = [column("observed", "Observed", style)]
    shown = TableView(
        caption=f"Observed {mean_noun(first)} by {name.lower()} of prediction, highest first",
        basis=view.basis,
        table=table,
        where=view.where,
        index=[group],
        columns=columns,
        across=MODEL,
        appendix=True,
    )
    if len(view.scored) > MOST_SIDE_BY_SIDE:
        return shown.but(index=[MODEL], columns=[columns[0].but(label="")], across=group)
    if len(view.scored) == 1:
        columns = [column("rows", say("{Cases}"), "count"), column("predicted", "Predicted", style), *columns]
    if not has_shares:
        return shown.but(columns=columns)
    columns.append(column("lift", "Lift", "ratio"))
    columns.append(column("captured", "Share of the outcome", "percent", interval=len(view.scored) <= 2))
    if len(view.scored) == 1:
        columns.append(column("cumulative_lift", "Cumulative lift", "ratio", interval=True))
    return shown.but(columns=columns, footnote="Shares of the outcome are cumulative.")
