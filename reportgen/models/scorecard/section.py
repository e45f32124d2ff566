"""The scorecard's section."""

from collections.abc import Iterator

import numpy as np

from reportgen.data.rows import Sample
from reportgen.draft import Draft, Row, rows_of
from reportgen.exhibits import Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.features import bin_tables
from reportgen.features.bin_tables import BinTables
from reportgen.features.bins import Bins
from reportgen.features.encoding import Term
from reportgen.models.base import FitContext
from reportgen.models.common.linear.coefficients import coefficient_rows, note_estimates
from reportgen.models.common.linear.design import INTERCEPT
from reportgen.models.scorecard.card import Card
from reportgen.models.scorecard.reasons import Reasons
from reportgen.results import Measure
from reportgen.stats.edges import even_edges
from reportgen.stats.estimates import divide
from reportgen.stats.quantiles import unsorted_quantile
from reportgen.stats.tally import by_class
from reportgen.wording import counted, join_words, number, number_range, plain, upper_first

MEASURES = bin_tables.MEASURES | {"wrong_signs": Measure(label="Coefficients of the wrong sign", format="count")}
SCORE_BANDS = 30
LOWEST_SHARE = 0.2
TIED_SHARE = 0.02  # that ties may add to it before it is no longer a fifth
METHOD = (
    "An unpenalised logistic regression of the event on each feature's WoE. Safer bins have a higher WoE, so every "
    "coefficient should be negative; its test takes the bins as given, and so flatters it. The total is offset + "
    "factor × ln(odds against the event), where the factor is the points that double the odds over ln 2, and features "
    "share the intercept equally. Each bin's points are rounded, up or down so that the errors about cancel, and "
    "every figure in this pack comes from the rounded points. "
    "A case's reasons are the features on which it falls furthest below the reference group's average points."
)


def describe_card(draft: Draft, setting: FitContext, reasons: Reasons, cutoff: float | None, group: str) -> None:
    card, dataset = reasons.card, setting.dataset
    tables = BinTables(card.bins, dataset)
    draft.methods["Scorecards"] = METHOD
    held = {name: points[tables.used(name)] for name, points in card.points.items()}
    widest, scaling = max(held, key=lambda name: np.ptp(held[name])), card.scaling
    ends = [sum(end(points) for points in held.values()) for end in (np.min, np.max)]
    draft.lead = (
        f"A scorecard of {counted(len(held), 'feature')}, whose totals can run from {number_range(ends, 'points')}. "
        f"{plain(scaling.base_points)} points mean odds of {plain(scaling.base_odds)} to 1 against the event, and "
        f"{plain(scaling.pdo)} more double them. The total depends most on {tables.label(widest)}, whose bins "
        f"differ by up to {number(float(np.ptp(held[widest])), 'points')} points."
    )
    _show_features(draft, setting, card, tables)
    _show_points(draft, setting, card, tables)
    if any(bins.binner.table is None for bins in card.bins.values()):  # a [binning] table has its own chart
        draft.show(tables.chart(draft))
    _show_distribution(draft, setting, card, tables.test or tables.training, cutoff)
    _show_reasons(draft, reasons, tables, cutoff, group)
    draft.table("card", f"Rules of {setting.title}", _rules(reasons))
    tables.remark(draft)


def _show_features(draft: Draft, setting: FitContext, card: Card, tables: BinTables) -> None:
    terms, labels, sample = [INTERCEPT, *map(Term, card.bins)], setting.dataset.labels, tables.training.name
    rows = coefficient_rows(terms, card.fit, labels)
    for row, (name, bins) in zip(rows[1:], card.bins.items(), strict=True):
        sign = "Unknown" if name in card.separated else "Wrong" if name in card.wrong_signs else "Right"
        row |= tables.summary(name) | {"sign": sign}
        draft.metric("iv", bins.iv.sum(), model=setting.name, at={"feature": name}, sample=sample)
    wrong = len(card.wrong_signs) or (np.nan if card.separated else 0)
    draft.metric(
        "wrong_signs", wrong, reason="some coefficients have no finite estimate", model=setting.name, sample=sample
    )
    draft.show(
        TableView(
            caption=f"Features of {setting.title}",
            basis=setting.basis,
            table=draft.table(
                "coefficients", f"Coefficients of {setting.title}", [dict.fromkeys(rows[1]) | rows[0], *rows[1:]]
            ),
            where={"sign": ["Right", "Wrong", "Unknown"]},
            index=[column("label", "Feature")],
            columns=[
                *tables.summary_columns,
                column("estimate", "Coefficient", "index"),
                column("p_value", "p-value", "p_value"),
                column("sign", "Sign"),
            ],
            footnote=f"The intercept is {number(card.fit.coefficients[0], 'index')}. A coefficient should be negative.",
        )
    )
    if card.wrong_signs:
        draft.note(
            f"{setting.title}: safer bins earn fewer points for "
            f"{join_words([*map(tables.label, card.wrong_signs)], 4)}, "
            'where the coefficient has the wrong sign. Look for overlapping features, or set wrong_signs = "drop".',
            "warning",
        )
    if card.dropped:
        draft.note(
            f"Left off the card for a coefficient of the wrong sign: {join_words([*map(labels, card.dropped)])}."
        )
    if card.uninformative:
        names = join_words([*map(labels, card.uninformative)])
        draft.note(f"Left off the card, since their bins tell no cases apart or repeat another feature's: {names}.")
    note_estimates(draft, setting, terms, card.fit)


def _show_points(draft: Draft, setting: FitContext, card: Card, tables: BinTables) -> None:
    rows = [
        row
        for name in card.bins
        for row in tables.used_rows(name, points=card.points[name], exact_points=card.exact_points[name])
    ]
    neutral = {name: points[~card.bins[name].filled] for name, points in card.points.items()}
    unlisted = [each[0] for each in neutral.values() if len(each)]
    draft.show(
        TableView(
            caption=f"Points of {setting.title}",
            basis=tables.training.basis,
            table=draft.table("points", f"Points of {setting.title}", rows),
            index=[column("heading", "Feature"), *bin_tables.NUMBERED],
            columns=[*tables.columns, column("points", "Points", "points")],
            most_rows=150,
            footnote="A case's total is the sum of one bin's points for each feature."
            + "".join(f" Where no bin fits a value, it earns {number(each, 'points')}." for each in unlisted[:1]),
        )
    )


def _show_distribution(draft: Draft, setting: FitContext, card: Card, shown: Sample, cutoff: float | None) -> None:
    samples = setting.dataset.samples.values()
    totals = {sample.name: card.total(sample.rows.frame) for sample in samples}
    low, high = min(each.min() for each in totals.values()), max(each.max() for each in totals.values())
    step = 10.0**-card.scaling.decimals
    # Bands of whole steps, since others would hold unequal numbers of possible totals and make a comb.
    widths = np.diff(even_edges(0, max(high - low, step * SCORE_BANDS), SCORE_BANDS))
    width = np.ceil(widths[0] / step - 1e-6) * step
    first = np.floor(low / width + 1e-9)
    rows: list[Row] = []
    size = int(np.floor(high / width + 1e-9) - first) + 1
    starts = ((first + np.arange(size)) * width).round(card.scaling.decimals)
    for sample in samples:
        bands = np.searchsorted(starts, totals[sample.name], side="right") - 1
        count, mass = (by_class(bands, size, sample.rows.outcome, by) for by in (sample.rows.count, sample.rows.mass))
        shares = divide(mass, mass.sum(axis=1, keepdims=True)) if sample.outcomes else [None, None]
        rows += rows_of(
            sample=sample.name,
            points_from=starts,
            points_below=(starts + width).round(card.scaling.decimals),
            middle=starts + (width - step) / 2,
            rows=count.sum(axis=0).astype(int),
            share=mass.sum(axis=0) / mass.sum(),
            events=count[1].astype(int) if sample.outcomes else None,
            non_event_share=shares[0],
            event_share=shares[1],
        )
    table = draft.table("distribution", f"Distribution of the points of {setting.title}", rows)
    points, share = Axis(label="Total points", format="points"), Axis(label="Share of each group", low=0)
    guides = [] if cutoff is None else [Guide(label="Cut-off", x=cutoff)]
    line = Layer(mark="line", table=table, where={"sample": shown.name}, x="middle", y="share")
    outcomes = [
        line.but(y="non_event_share", label="Non-events", colour=1),
        line.but(y="event_share", label="Events", colour=2),
    ]
    each = [
        line.but(where={"sample": sample.name}, label=upper_first(sample.short), colour=place + 2 * (place > 0))
        for place, sample in enumerate(samples)
    ]
    panels = [
        Panel(title=f"By outcome, {shown.short}", x=points, y=share, layers=outcomes, guides=guides),
        Panel(title="By sample", x=points, y=share, layers=each, guides=guides),
    ]
    caption = f"Distribution of the points of {setting.title}, in bands of {number(width, 'points')}"
    draft.show(Chart(caption=caption, basis=shown.basis, panels=panels[: 1 + (len(samples) > 1)]))


def _show_reasons(draft: Draft, reasons: Reasons, tables: BinTables, cutoff: float | None, group: str) -> None:
    sample = tables.test or tables.training
    rows, totals = sample.rows, reasons.card.total(sample.rows.frame)
    if cutoff is not None and (totals < cutoff).any():
        low, who = totals < cutoff, f"below the cut-off of {plain(cutoff)}"
    else:
        limit = unsorted_quantile(totals, rows.mass, rows.cases, LOWEST_SHARE)
        low, who = totals <= limit, "that score in the lowest fifth"
        if np.average(low, weights=rows.mass) > LOWEST_SHARE + TIED_SHARE:
            who = f"that score {number(float(totals[low].max()), 'points')} or less"
    shares = reasons.shares(rows.take(np.flatnonzero(low)))
    found = [
        {"code": reasons.codes[name], "feature": name, "label": tables.label(name)}
        | {"reference_points": reasons.averages[name], "first_share": first, "given_share": among}
        for name, (first, among) in sorted(shares.items(), key=lambda item: [-round(each, 12) for each in item[1]])
    ]
    draft.show(
        TableView(
            caption=f"Reason codes of the {counted(rows.cases_where(low), 'case')} {who}",
            basis=sample.basis,
            table=draft.table("reasons", "Reason codes", found),
            index=[column("code", "Code"), column("label", "Feature")],
            columns=[
                column("reference_points", "Reference points", "tenths"),
                column("first_share", "First reason for", "percent"),
                column("given_share", f"Among the first {reasons.most} for", "percent"),
            ],
            footnote=f"Reference points are the average of {group}. Reasons are ranked by the shortfall from them.",
            most_rows=20,
        )
    )


def _rules(reasons: Reasons) -> Iterator[Row]:
    """The card for a machine: for each feature, the first rule that matches gives the points."""
    for name, bins in reasons.card.bins.items():
        for place, rule in _matches(bins):
            yield (
                {"feature": name, "column": bins.column, "bin": bins.names[place]}
                | dict.fromkeys(["rule", "value", "lower", "upper", "closed"])
                | rule
                | {"woe": bins.woe[place], "points": reasons.card.points[name][place]}
                | {"reason_code": reasons.codes[name], "shortfall": reasons.shortfalls[name][place]}
            )


def _matches(bins: Bins) -> Iterator[tuple[int, Row]]:
    yield len(bins.names) - 1, {"rule": "missing"}
    if bins.edges is None:
        yield from ((place, {"rule": "equals", "value": level}) for level, place in bins.listed.items())
        yield bins.fallback, {"rule": "otherwise"}
        return
    yield from ((place, {"rule": "equals", "value": code}) for code, place in bins.codes.items())
    for place, (lower, upper) in enumerate(zip([None, *bins.edges], [*bins.edges, None], strict=True)):
        yield place, {"rule": "between", "lower": lower, "upper": upper, "closed": bins.options.closed}
