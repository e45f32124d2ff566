"""Writes the section on replication: its verdict, the size of the mismatches, and where they occur."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.data.rows import Rows, WaterfallStep
from reportgen.data.targets import CLASS_TYPES
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.replication.conditions import Condition
from reportgen.evaluations.replication.differences import Differences
from reportgen.evaluations.replication.fills import Fill
from reportgen.exhibits import SAMPLE, Axis, Chart, Layer, Panel, TableView, column
from reportgen.results import Check, Measure
from reportgen.stats.estimates import Bools, Estimate, Floats
from reportgen.wording import counted, join_words, number, plain, say, upper_first
from reportgen.workers.once import cached_property

NEARLY_ALL = 0.9  # If this share of the cases mismatch, no feature is searched for.
MOST_BANDS = 6  # the most powers of ten in the chart of sizes
MEASURES = {
    "mismatches": Measure(label="Mismatches", format="count", better="lower", range=(0, None)),
    "mismatch_share": Measure(label="Share of mismatches", format="rate", better="lower", range=(0, 1)),
    "max_difference": Measure(label="Largest difference", format="significant", better="lower", range=(0, None)),
}
UNIT_NAMES = {"probability": "percentage points", "points": "points", "amount": ""}


@dataclass(frozen=True)
class Comparison:
    """What was found on all the samples together."""

    samples: Sequence[Differences]
    rows: Rows  # the samples' rows end to end, whose events are the mismatches
    conditions: Sequence[Condition]
    fill: Fill | None

    @cached_property
    def difference(self) -> Floats:
        """Each row's difference, in the unit that is printed."""
        return _printed(np.concatenate([each.difference for each in self.samples]), self.samples[0])

    @property
    def uncompared(self) -> list[WaterfallStep]:
        """The steps that removed cases from the data for want of a value, such as a score or an outcome."""
        return [step for step in self.samples[0].second.dataset.waterfall if step.lacking]

    @property
    def basis(self) -> str:
        if len(self.samples) == 1:
            return f"{upper_first(self.samples[0].second.sample.short)}: {counted(self.rows.cases, 'case')}"
        return f"The samples together: {counted(self.rows.cases, 'case')}"

    def in_words(self, size: float) -> str:
        return f"{number(size, 'amount')} {UNIT_NAMES[self.samples[0].unit]}".rstrip()

    def heading(self, text: str) -> str:
        unit = UNIT_NAMES[self.samples[0].unit]
        return f"{text} ({unit})" if unit else text


def _printed(difference: Floats, sample: Differences) -> Floats:
    return 100 * difference if sample.unit == "probability" else difference


def publish(draft: Draft, samples: Sequence[Differences]) -> None:
    """Publish each sample's metrics, and store their table."""
    rows = []
    for each in samples:
        mismatches, largest = each.rows.cases_where(each.mismatched), np.abs(each.difference).max()
        figures = {"mismatches": mismatches, "mismatch_share": mismatches / each.rows.cases, "max_difference": largest}
        row = each.second.publish(draft, {name: Estimate(value) for name, value in figures.items()})
        rows.append(row | {"against": each.first.model, "rows": each.rows.cases, "largest": _printed(largest, each)})
    draft.table("samples", "Agreement by sample", rows)


def describe(draft: Draft, found: Comparison) -> None:
    """Write the lead, the advice and the exhibits."""
    first, second, rows = found.samples[0].first, found.samples[0].second, found.rows
    largest = found.in_words(np.abs(found.difference).max())
    if rows.events:
        share = number(rows.events / rows.cases, "percent")
        verdict = (
            f"does not reproduce {first.title}: they differ for {rows.events:,} of {counted(rows.cases, 'case')} "
            f"({share}), by up to {largest}. {_cause(found)}"
        ).rstrip()
        draft.lead = f"{second.title} {verdict}"
    else:
        which = "the" if rows.cases == 1 or found.uncompared else "all"
        verdict = f"reproduces {first.title} for {which} {counted(rows.cases, 'case')}"
        verdict += " that could be compared." if found.uncompared else "."
        draft.lead = f"{second.title} {verdict}"
        draft.lead += (
            f" The largest difference, {largest}, is within what is allowed." if found.difference.any() else ""
        )
    draft.advisories.append(
        Check(
            name="mismatches",
            metric="mismatches",
            model=second.model,
            sample=second.sample.name if len(found.samples) == 1 else None,
            evaluation=draft.evaluation,
            value=rows.events,
            limits="red from 1",
            status="red" if rows.events else "green",
            text=f"{second.title}: the output {verdict}",
            topic=f"{second.model} does not reproduce {first.model}",
        )
    )
    if found.uncompared:
        # A blank from production may itself be the fault, so even one is put on page one.
        lost = join_words([f"{counted(step.removed or 0, 'case')} with no {step.lacking}" for step in found.uncompared])
        draft.note(f"The comparison of {second.title} with {first.title} leaves out {lost}.", "warning")
        if any(step.lacking == "outcome" for step in found.uncompared):
            draft.note(f"{draft.id}: to compare the rows that have no outcome too, leave out data.target.", "hint")
    _show_samples(draft, found)
    if found.conditions:
        _show_conditions(draft, found)
    if rows.events >= FEW_CASES:
        _show_sizes(draft, found)
    if rows.events and _is_last_digit(found):
        draft.note(f"{draft.id}: if production cuts digits off, set tolerance to one unit of the last digit.", "hint")


def _cause(found: Comparison) -> str:
    """Return the sentences on where the mismatches lie and what reproduces them."""
    rows, sentences = found.rows, []
    if _is_last_digit(found):
        return "None is larger than one unit of the last digit, as when digits are cut off and not rounded."
    if found.conditions:
        covered = rows.cases_where(rows.outcome & np.any([each.holds for each in found.conditions], axis=0))
        where = ", or ".join(each.text for each in found.conditions)
        sentences.append(f"{upper_first(_some(covered, rows.events))} lie where {where}.")
    if fill := found.fill:
        sentences.append(
            f"{fill.other} appears to take a missing {join_words(fill.labels, most=6)} as {fill.value}: doing so in "
            f"{fill.title} removes {_some(fill.reproduced, rows.events)}."
        )
    if sentences or rows.events < FEW_CASES:
        return " ".join(sentences)
    if rows.events >= NEARLY_ALL * rows.cases:
        return "So many suggest another version of the model, or a fault in an input that is always used."
    return "No single feature clearly shows where."


def _some(part: int, whole: int) -> str:
    if whole == 1:
        return "that mismatch"
    return "all of the mismatches" if part == whole else f"{part:,} of the mismatches"


def _is_last_digit(found: Comparison) -> bool:
    """Return whether many cases mismatch, but none by more than a whole unit of a column's last digit."""
    if found.rows.events < found.rows.cases / 4 or not all(each.precisions for each in found.samples):
        return False
    return not any(each.beyond(2 * each.allowance).any() for each in found.samples)


def _allowance(found: Comparison) -> str:
    """Return the sentence that says how large a difference is allowed."""
    sample = found.samples[0]
    if sample.tolerance is not None:
        size = f"{plain(round(100 * sample.tolerance, 12) if sample.unit == 'probability' else sample.tolerance)}"
        return f"The author allows a difference of {size} {UNIT_NAMES[sample.unit]}".rstrip() + "."
    roundings: dict[str, dict[str, None]] = {}
    for scored, precision in (pair for each in found.samples for pair in each.precisions):
        if precision.significant:
            roundings.setdefault(scored.title, {})[f"{precision.significant} significant digits"] = None
        elif precision.decimals is not None:
            # A percentage was divided by 100 as it was read.
            decimals = max(precision.decimals - (2 if scored.scale.units == "percent" else 0), 0)
            words = counted(decimals, "decimal place") if decimals else "whole numbers"
            roundings.setdefault(scored.title, {})[words] = None
    if not roundings:
        return "Only the round-off of arithmetic in single precision is allowed."
    written = join_words([f"{title} is written to {' or '.join(words)}" for title, words in roundings.items()])
    return f"{written}, and a difference within that rounding is no mismatch."


def _show_samples(draft: Draft, found: Comparison) -> None:
    first, second = found.samples[0].first, found.samples[0].second
    draft.show(
        TableView(
            caption=f"Agreement of {second.title} with {first.title}",
            table=f"{draft.id}.samples",
            index=[SAMPLE],
            columns=[
                column("rows", say("{Cases}"), "count"),
                column("mismatches", "Mismatches", "count"),
                column("mismatch_share", "Share", "percent"),
                column("largest", found.heading("Largest difference"), "amount"),
            ],
            footnote=_allowance(found),
        )
    )


def _show_conditions(draft: Draft, found: Comparison) -> None:
    rows, has_sign = found.rows, found.samples[0].first.outcome_type not in CLASS_TYPES

    def row(feature: str | None, text: str, holds: Bools) -> Row:
        chosen, cases = holds & rows.outcome, rows.cases_where(holds)
        mismatches = rows.cases_where(chosen)
        mean = np.average(found.difference[chosen], weights=rows.count[chosen]) if mismatches >= FEW_CASES else None
        figures = {"rows": cases, "mismatches": mismatches, "share": mismatches / cases, "mean_difference": mean}
        return {"feature": feature, "condition": text} | figures

    rest = ~np.any([each.holds for each in found.conditions], axis=0)
    table = [row(each.feature, each.text, each.holds) for each in found.conditions]
    table += [row(None, say("All other {cases}"), rest)] if rest.any() else []
    first, second = found.samples[0].first, found.samples[0].second
    meaning = f"{second.title} less {first.title}" if has_sign else "that of the class on which they differ most"
    once = say(" {A_case} counts in the first row that it fits.") if len(found.conditions) > 1 else ""
    draft.show(
        TableView(
            caption="Where the mismatches occur",
            basis=found.basis,
            table=draft.table("conditions", "Where the mismatches occur", table),
            index=[column("condition", "Where")],
            columns=[
                column("rows", say("{Cases}"), "count"),
                column("mismatches", "Mismatches", "count"),
                column("share", "Share", "percent"),
                column("mean_difference", found.heading("Mean difference"), "amount", blank=True),
            ],
            footnote=f"The difference is {meaning}, averaged over the mismatches.{once}",
        )
    )


def _size_rows(found: Comparison) -> Iterator[Row]:
    """Yield the number of mismatches in each power of ten of their size, and on each side."""
    chosen, title = found.rows.outcome, found.samples[0].second.title
    difference, count = found.difference[chosen], found.rows.count[chosen]
    exponents = np.floor(np.log10(np.abs(difference)) + 1e-9)
    top = int(exponents.max())
    bottom = max(int(exponents.min()), top - MOST_BANDS + 1)
    sides = {f"{title} is lower": difference < 0, f"{title} is higher": difference > 0}
    if found.samples[0].first.outcome_type in CLASS_TYPES:
        sides = {"Mismatches": difference > 0}
    sides = {side: on_side for side, on_side in sides.items() if on_side.any()}
    for exponent in range(bottom, top + 1):
        low, high = (plain(math.pow(10, each)) for each in (exponent, exponent + 1))
        band = f"under {high}" if exponent == bottom else f"{low} to {high}"
        for side, on_side in sides.items():
            yield {"size": band, "side": side, "rows": int(count[on_side & (exponents.clip(bottom) == exponent)].sum())}


def _show_sizes(draft: Draft, found: Comparison) -> None:
    table = draft.table("sizes", "Mismatches by size", _size_rows(found))
    panel = Panel(
        x=Axis(label="Mismatches", format="count", low=0),
        y=Axis(label="", names=True),
        layers=[Layer(mark="bars", table=table, x="rows", y="size", by="side")],
    )
    draft.show(
        Chart(
            caption=found.heading("Mismatches by the size of the difference"),
            basis=found.basis,
            panels=[panel],
            per_row=1,
        )
    )
