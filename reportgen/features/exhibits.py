"""The report's table for each binning."""

from collections.abc import Mapping

import numpy as np

from reportgen.data.rows import Dataset, Rows
from reportgen.draft import Draft, rows_of
from reportgen.errors import listing
from reportgen.exhibits import TableView, column
from reportgen.features.binning import MISSING, Bins
from reportgen.formats import number, series, upper_first
from reportgen.results import Measure
from reportgen.stats.estimates import Floats, divide
from reportgen.stats.woe import weight_of_evidence

MEASURES = {"iv": Measure(label="Information value", format="index")}
METHOD = (
    "A bin's weight of evidence (WoE) is ln(its share of non-events / its share of events), so safer bins are "
    "positive. Information value (IV) adds up, over bins, the difference of those shares times the WoE. A bin "
    "that holds one outcome only has half a case added to both, to keep its WoE finite."
)


def _totals(bins: Bins, rows: Rows) -> tuple[Floats, Floats]:
    """The cases and the weight of non-events and events in each bin."""
    cell = bins.assign(rows.frame).cat.codes.to_numpy(int) + len(bins.names) * rows.outcome
    count, mass = (np.bincount(cell, by, 2 * len(bins.names)).reshape(2, -1) for by in (rows.count, rows.mass))
    return count.astype(float), mass.astype(float)


def describe_binnings(binnings: Mapping[str, Bins], dataset: Dataset) -> list[Draft]:
    return [_describe(name, bins, dataset) for name, bins in binnings.items()]


def _describe(name: str, bins: Bins, dataset: Dataset) -> Draft:
    options, sample = bins.options, dataset.reference
    title = upper_first(options.title or f"{dataset.labels(options.column)}, binned as {name}")
    draft = Draft(f"binning.{name}", title, level=2, comment=options.comment)
    draft.methods["Weight of evidence"] = METHOD
    totals = {other.name: _totals(bins, other.rows) for other in dataset.samples.values()}
    names = np.array(bins.names)
    # The bins that the spec did not list are shown only if some sample has a case in them.
    declared = np.isin(names, list(options.groups)) if options.groups else names != MISSING
    shown = declared | sum(count for count, _ in totals.values()).any(axis=0)  # type: ignore[union-attr]
    count, mass = (by_class[:, shown] for by_class in totals[sample.name])
    names, rate = names[shown], divide(mass[1], mass.sum(axis=0))
    woe, iv = weight_of_evidence(mass, sample.rows.cases)
    rows = rows_of(
        bin=names,
        rows=count.sum(axis=0).astype(int),
        share=mass.sum(axis=0) / mass.sum(),
        events=count[1].astype(int),
        event_rate=rate,
        woe=woe,
        iv=iv,
    )
    draft.metric("iv", iv.sum(), reason="the sample has one outcome only", sample=sample.name, at={"feature": name})
    low, high = np.nanargmin(rate), np.nanargmax(rate)
    draft.lead = (
        f"The event rate runs from {number(rate[low], 'percent')} ({names[low]}) to {number(rate[high], 'percent')} "
        f"({names[high]}). The information value is {number(iv.sum(), 'index')}."
    )
    draft.show(
        TableView(
            caption=f"{upper_first(dataset.labels(options.column))}: cases and events by bin",
            basis=sample.basis,
            table=draft.table("bins", title, rows),
            index=[column("bin", "Bin")],
            columns=[
                column("rows", "Cases", "count"),
                column("share", "Share", "percent"),
                column("events", "Events", "count"),
                column("event_rate", "Event rate", "rate"),
                column("woe", "WoE", "index"),
                column("iv", "IV", "fine"),
            ],
        )
    )
    if len(pure := names[count.any(axis=0) & ~count.all(axis=0)]):
        draft.note(f"One outcome only, so the WoE is smoothed, in: {series(list(pure))}.")
    if absent := bins.absent_levels([other.rows.frame for other in dataset.samples.values()]):
        draft.note(f"The groups of {name} list {listing(absent)}, which no case has. Check the spelling.", "warning")
    return draft
