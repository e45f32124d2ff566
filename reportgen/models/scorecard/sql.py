"""Writes a scorecard as one SQL query."""

from collections.abc import Iterable, Iterator

import pandas as pd

from reportgen.data.labels import as_in_data
from reportgen.data.rows import Dataset
from reportgen.features.bins import Bins, is_flag
from reportgen.models.scorecard.reasons import Reasons
from reportgen.models.scorecard.sql_cells import SqlCell, forms, sql_name, sql_number, sql_text
from reportgen.models.scorecard.sql_formulas import Translator
from reportgen.wording import plain, say

LONGEST_CHAIN = 100  # the most terms that are joined without brackets
TAG_WIDTH = 4  # the number of digits in the tag that stands for a feature in reason_order


def card_sql(reasons: Reasons, dataset: Dataset, table: str) -> tuple[str, list[str]]:
    """Return the query, and the derived columns that it cannot work out, which the table must hold."""
    card = reasons.card
    points = {name: sql_name(f"points_{name}") for name in card.bins}
    derived, cases = {}, []
    for name, bins in card.bins.items():
        translator = Translator(dataset.options, bins.binner.sources)
        if bins.column in dataset.options.derived:
            derived[bins.column] = None if bins.edges is None else translator.column(bins.column)
        operands = translator.numbers if derived.get(bins.column) else []
        cases.append(_case(_rules(bins, [*map(sql_number, card.points[name])], dataset, operands), points[name]))
    total = _chained(list(points.values()), " + ")
    total = f"ROUND({total}, {card.scaling.decimals})" if card.scaling.decimals else total
    steps = {
        "card_derived": [f"{text} AS {sql_name(name)}" for name, text in derived.items() if text],
        "card_points": cases,
        "card_shortfalls": [f"{_reason_order(reasons, points)} AS reason_order"],
    }
    # New columns come first, so that one of the table's own can never stand in for them.
    source, parts = ".".join(map(sql_name, table.split("."))), []
    for step, added in steps.items():
        if added:
            selected = ",\n    ".join([*added, "t.*"])
            parts.append(f"{step} AS MATERIALIZED (\n  SELECT\n    {selected}\n  FROM {source} t\n)")
            source = step
    scaling, joined = card.scaling, ", ".join(parts)
    results = ",\n    ".join([f"{total} AS total_points", *_reason_columns(reasons), "t.*"])
    return (
        "-- Adds total_points, reason codes and each feature's points to every row. Higher is safer.\n"
        f"-- Before any recalibration, the odds against the {say('{event}')} are {plain(scaling.base_odds)} to 1 at "
        f"{plain(scaling.base_points)} points, and double every {plain(scaling.pdo)}.\n"
        "-- The total is NULL where a number is stored as text that is not plain, such as 1,000 or 7%.\n"
        "-- MATERIALIZED only saves time: remove the word if your database lacks it.\n"
        f"WITH {joined}\nSELECT\n    {results}\nFROM {source} t;\n"
    ), [name for name, text in derived.items() if not text]


def _rules(bins: Bins, points: list[str], dataset: Dataset, operands: list[SqlCell]) -> Iterator[str]:
    """Yield the branches of the CASE that gives a feature's points. A derived column comes from the `operands`."""
    values = dataset.reference.rows.frame[bins.slot]
    cell = SqlCell(bins.column, dataset.options, values.dtype.kind == "f", is_flag(values))
    yield from (f"WHEN NOT ({operand.missing}) AND {operand.unreadable} THEN NULL" for operand in operands)
    yield f"WHEN {cell.missing} THEN {points[-1]}"
    if bins.edges is None:
        for index, texts in sorted(_spellings(bins, values).items()):
            yield f"WHEN {cell.among(texts)} THEN {points[index]}"
        yield f"ELSE {points[bins.fallback]}"
        return
    yield f"WHEN {cell.unreadable} THEN NULL"
    for code, index in bins.codes.items():
        yield f"WHEN {cell.value} = {sql_number(code)} THEN {points[index]}"
    for edge, earned in zip(bins.edges, points, strict=False):
        yield f"WHEN {cell.value} {'<=' if bins.options.closed == 'right' else '<'} {sql_number(edge)} THEN {earned}"
    yield f"ELSE {points[len(bins.edges)]}"


def _spellings(bins: Bins, values: pd.Series) -> dict[int, list[str]]:
    """Return every way in which a database may spell the levels that each bin lists, by the bin's index."""
    texts = [*bins.listed, *bins.binner.spellings]
    levels = values.cat.categories.tolist() if isinstance(values.dtype, pd.CategoricalDtype) else []
    by_bin: dict[int, list[str]] = {}
    keys = set(map(bins.binner.key, levels))
    for text in texts + levels:
        # One file may write the level 01 as 1.
        level = text if bins.binner.key(text) in keys else as_in_data(text, levels, bins.binner.case_sensitive)
        if (
            index := bins.bin_of_level.get(bins.binner.key(level), bins.bin_of_level.get(bins.binner.key(text)))
        ) is not None:
            by_bin.setdefault(index, []).extend(forms(text))
    return by_bin


def _tags(reasons: Reasons) -> dict[str, str]:
    """Return a fixed-width number for each feature, so that SUBSTR can pick it out of reason_order."""
    return {name: f"{index:0{TAG_WIDTH}}" for index, name in enumerate(reasons.codes, start=1)}


def _reason_order(reasons: Reasons, points: dict[str, str]) -> str:
    """Return SQL for one text that holds a tag for each feature that falls short, worst first.

    Finding each reason from those before it would grow exponentially in a database that inlines the steps.
    """
    tags = _tags(reasons)
    terms = [
        f"CASE WHEN {points[name]} = {sql_number(earned)} THEN '{tags[name]}' ELSE '' END"
        for name, earned in reasons.ranked_shortfalls
    ]
    return _chained(terms, "\n      || ") or "''"


def _reason_columns(reasons: Reasons) -> Iterator[str]:
    """Yield the SQL for reason_1, reason_2 and so on, each decoded from its tag in reason_order."""
    codes = [f"WHEN '{tag}' THEN {sql_text(reasons.codes[name])}" for name, tag in _tags(reasons).items()]
    for rank in range(reasons.most):
        yield _case(codes, f"reason_{rank + 1}", f" SUBSTR(reason_order, {1 + rank * TAG_WIDTH}, {TAG_WIDTH})")


def _chained(terms: list[str], operator: str) -> str:
    """Join the terms, bracketing long chains, since databases limit an expression's depth."""
    if len(terms) <= LONGEST_CHAIN:
        return operator.join(terms)
    starts = range(0, len(terms), LONGEST_CHAIN)
    return _chained([f"({operator.join(terms[at : at + LONGEST_CHAIN])})" for at in starts], operator)


def _case(branches: Iterable[str], name: str, subject: str = "") -> str:
    """Return a CASE expression with the alias `name`."""
    return "\n      ".join([f"CASE{subject}", *branches]) + f"\n    END AS {name}"
