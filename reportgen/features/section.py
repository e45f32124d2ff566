"""The report's section for each [binning] table."""

from collections.abc import Mapping

import numpy as np

from reportgen.data.rows import Dataset
from reportgen.draft import Draft
from reportgen.errors import listing
from reportgen.exhibits import TableView, column
from reportgen.features.bin_tables import MEASURES as MEASURES
from reportgen.features.bin_tables import NUMBERED, BinTables
from reportgen.features.binning import Binning
from reportgen.features.bins import Binner, Bins, level_keys
from reportgen.features.learning import USUAL_SHARE, learn_bins
from reportgen.wording import counted, number, plain, upper_first

ONE_OUTCOME = "the sample has one outcome only"


def describe_binnings(tables: Mapping[str, Mapping[str, Binner]], dataset: Dataset) -> list[Draft]:
    return [_describe(name, binners, dataset) for name, binners in tables.items() if binners]


def _describe(name: str, binners: Mapping[str, Binner], dataset: Dataset) -> Draft:
    tables = BinTables({key: learn_bins(each, dataset.reference.rows) for key, each in binners.items()}, dataset)
    options = next(iter(binners.values())).options
    subject = dataset.labels(options.column) if options.column else counted(len(binners), "column")
    draft = Draft(
        f"binning.{name}", upper_first(options.title or f"{subject}, binned as {name}"), 2, comment=options.comment
    )
    for feature, bins in tables.features.items():
        at = {"feature": feature} | ({} if options.column else {"binning": name})
        draft.metric("iv", bins.iv.sum(), reason=ONE_OUTCOME, sample=tables.training.name, at=at)
    stored = draft.table(
        "bins", draft.title, (row for each in tables.strongest_first for row in tables.used_rows(each))
    )
    view = TableView(
        caption=f"{upper_first(subject)}: cases and events by bin",
        basis=tables.training.basis,
        table=stored,
        index=[column("bin", "Bin")],
        columns=[*tables.columns, column("iv", "IV", "fine")],
        footnote=_how(options, list(tables.features.values())),
    )
    if options.column:
        draft.lead = _range(tables.features[name])
        draft.show(view)
    else:
        _show_summary(draft, tables)
        draft.show(view.but(index=[column("heading", "Column"), *NUMBERED], most_rows=100))
    draft.show(tables.chart(draft))
    tables.remark(draft)
    _note_slips(draft, name, options, tables)
    return draft


def _range(bins: Bins) -> str:
    rate, names = bins.event_rate.round(12), bins.names
    low, high = np.nanargmin(rate), np.nanargmax(rate)
    if bins.filled.sum() == 1:
        return f"Every case falls in one bin ({names[low]}), so it carries no information."
    return (
        f"The event rate runs from {number(rate[low], 'percent')} ({names[low]}) to {number(rate[high], 'percent')} "
        f"({names[high]}). The information value is {number(bins.iv.sum(), 'index')}."
    )


def _show_summary(draft: Draft, tables: BinTables) -> None:
    rows = [*map(tables.summary, tables.strongest_first)]
    draft.lead = f"The greatest information value is that of {rows[0]['label']}, {number(rows[0]['iv'], 'index')}."
    draft.show(
        TableView(
            caption="Information value of each column",
            basis=tables.training.basis,
            table=draft.table("columns", "Information value of each column", rows),
            index=[column("label", "Column")],
            columns=tables.summary_columns,
            most_rows=30,
        )
    )


def _how(options: Binning, features: list[Bins]) -> str:
    if not options.learned:
        return ""
    share = number(USUAL_SHARE if options.min_share is None else options.min_share, "step")
    limits = f"at most {options.max_bins}, each with at least {share} of the cases"
    sizes = [bins.count[:, : bins.ordinary].sum(axis=0) / bins.count.sum() for bins in features if bins.ordinary > 1]
    if options.min_share is None and any((each < USUAL_SHARE).any() for each in sizes):
        limits += " (fewer where nearly all have one value)"
    limits += f" and {plain(options.min_events)} of each outcome" * bool(options.min_events)
    trend = {"auto": ", with an event rate that moves one way", "none": ""}
    numbers = {
        "optimal": f"Optimal bins: {limits}{trend.get(options.trend, f', with a {options.trend} event rate')}.",
        "quantile": "Bins of about equal size.",
        "width": "Bins of equal width; an empty one joins the next.",
    }[options.method]
    kinds = {bins.edges is None for bins in features}
    return " ".join([numbers] * (False in kinds) + [f"Levels are grouped by event rate: {limits}."] * (True in kinds))


def _note_slips(draft: Draft, name: str, options: Binning, tables: BinTables) -> None:
    """Levels and codes that the spec lists and the data never holds are probably slips of the pen."""
    grouped = [level for levels in (options.groups or {}).values() for level in levels]
    found: set[str] = set()
    binner = next(iter(tables.features.values())).binner
    for bins in tables.features.values() if grouped else []:
        for sample in tables.dataset.samples.values():
            places, keys = level_keys(sample.rows.frame[bins.slot], binner)
            found.update(keys[place] for place in np.unique(places[places >= 0]))
    if absent := [level for level in grouped if binner.key(level) not in found]:
        draft.note(f"The groups of {name} list {listing(absent)}, which no case has. Check the spelling.", "warning")
    used = {row["bin"] for feature in tables.features for row in tables.used_rows(feature)}
    if absent := [code for title, code in options.special_bins.items() if title not in used]:
        draft.note(f"The special codes of {name} include {listing(absent)}, which no case has.")
