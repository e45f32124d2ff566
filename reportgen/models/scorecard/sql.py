"""The card as one SQL query, which reads a cell as the data's reader does."""

import ast
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from reportgen.data.labels import MISSING_NUMBERS, TRUTH, name_key, spelling
from reportgen.data.rows import Dataset
from reportgen.data.syntax import parse
from reportgen.features.bins import Bins
from reportgen.formats import plain
from reportgen.models.scorecard.reasons import Reasons

OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
LONGEST_EXPRESSION = 50_000  # characters
LONGEST_CHAIN = 100
TAG_WIDTH = 4


class Unwritable(Exception):
    """An expression that has no portable form in SQL."""


def card_sql(reasons: Reasons, dataset: Dataset, table: str) -> tuple[str, list[str]]:
    """The query, and the derived columns that it leaves to the table."""
    card, reader = reasons.card, Reader(dataset)
    points = {name: _name(f"points_{name}") for name in card.bins}
    derived = {bins.column: reader.derived(bins) for bins in card.bins.values() if bins.column in reader.formulas}
    cases = [
        _case(reader.rules(bins, [*map(_number, card.points[name])]), points[name]) for name, bins in card.bins.items()
    ]
    total = _chained(list(points.values()), " + ")
    total = f"ROUND({total}, {card.scaling.decimals})" if card.scaling.decimals else total
    steps = {
        "card_derived": [f"{text} AS {_name(name)}" for name, text in derived.items() if text],
        "card_points": cases,
        "card_shortfalls": [f"{_reason_order(reasons, points)} AS reason_order"],
    }
    # New columns come first, so that one of the table's own can never stand in for them.
    source, parts = ".".join(map(_name, table.split("."))), []
    for step, added in steps.items():
        if added:
            selected = ",\n    ".join([*added, "t.*"])
            parts.append(f"{step} AS MATERIALIZED (\n  SELECT\n    {selected}\n  FROM {source} t\n)")
            source = step
    scaling, joined = card.scaling, ", ".join(parts)
    results = ",\n    ".join([f"{total} AS total_points", *_reason_columns(reasons), "t.*"])
    return (
        "-- Adds total_points, reason codes and each feature's points to every row. Higher is safer.\n"
        f"-- Before any recalibration, the odds against the event are {plain(scaling.base_odds)} to 1 at "
        f"{plain(scaling.base_points)} points, and double every {plain(scaling.pdo)}.\n"
        "-- MATERIALIZED only saves time: remove the word if your database lacks it.\n"
        f"WITH {joined}\nSELECT\n    {results}\nFROM {source} t;\n"
    ), [name for name, text in derived.items() if not text]


def _tags(reasons: Reasons) -> dict[str, str]:
    return {name: f"{place:0{TAG_WIDTH}}" for place, name in enumerate(reasons.codes, start=1)}


def _reason_order(reasons: Reasons, points: dict[str, str]) -> str:
    """A tag for each feature that falls short, worst first, as one text.

    Finding each reason from those before it would grow exponentially in a database that inlines the steps.
    """
    tags = _tags(reasons)
    terms = [
        f"CASE WHEN {points[name]} = {_number(earned)} THEN '{tags[name]}' ELSE '' END"
        for name, earned in reasons.ladder
    ]
    return _chained(terms, "\n      || ") or "''"


def _reason_columns(reasons: Reasons) -> Iterator[str]:
    codes = [f"WHEN '{tag}' THEN {_text(reasons.codes[name])}" for name, tag in _tags(reasons).items()]
    for rank in range(reasons.most):
        yield _case(codes, f"reason_{rank + 1}", f" SUBSTR(reason_order, {1 + rank * TAG_WIDTH}, {TAG_WIDTH})")


def _chained(terms: list[str], operator: str) -> str:
    """Long chains are bracketed, since databases limit an expression's depth."""
    if len(terms) <= LONGEST_CHAIN:
        return operator.join(terms)
    starts = range(0, len(terms), LONGEST_CHAIN)
    return _chained([f"({operator.join(terms[at : at + LONGEST_CHAIN])})" for at in starts], operator)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _case(branches: Iterable[str], name: str, subject: str = "") -> str:
    return "\n      ".join([f"CASE{subject}", *branches]) + f"\n    END AS {name}"


def _as_text(column: str) -> str:
    return f"TRIM(CAST(t.{_name(column)} AS VARCHAR(4000)))"


def _among(column: str, texts: Iterable[str], case_sensitive: bool = False) -> str:
    if case_sensitive:
        return f"{_as_text(column)} IN ({', '.join(map(_text, sorted(set(texts))))})"
    # Databases differ in which letters they can lower, so each does that to both sides itself.
    listed = {_text(text.lower()) if text.isascii() else f"LOWER({_text(text)})" for text in texts}
    return f"LOWER({_as_text(column)}) IN ({', '.join(sorted(listed))})"


def _forms(text: str) -> list[str]:
    """A database may hold the code 1 as 1.0, or as true."""
    whole = TRUTH.get(text.lower(), text)
    if not re.fullmatch(r"-?\d+", whole):
        return [text]
    return [text, whole, f"{whole}.0", *(word for word, digit in TRUTH.items() if digit == whole)]


class Reader:
    """Cells may be stored as numbers or as text, and missing ones as NULL or as they were spelled in the file."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.formulas = dataset, dataset.options.derived
        self.tokens = [spelling(token).strip() for token in dataset.options.missing]

    def _missing(self, column: str, numeric: bool) -> str:
        codes: list[float] = pd.to_numeric(self.tokens * numeric, errors="coerce").tolist()
        words = [form for token in self.tokens for form in _forms(token) if form not in TRUTH or form == token]
        tests = [f"t.{_name(column)} IS NULL", _among(column, ["", *words, *MISSING_NUMBERS * numeric])]
        if listed := ", ".join(_number(code) for code in codes if np.isfinite(code)):
            tests.append(f"{self._value(column)} IN ({listed})")
        return " OR ".join(tests)

    def _value(self, column: str, truth: bool = False) -> str:
        value = f"CAST(t.{_name(column)} AS DOUBLE PRECISION)"
        return (
            f"CASE LOWER({_as_text(column)}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {value} END"
            if truth
            else value
        )

    def rules(self, bins: Bins, points: list[str]) -> Iterator[str]:
        numeric = self.dataset.reference.rows.frame[bins.slot].dtype.kind == "f"
        yield f"WHEN {self._missing(bins.column, numeric)} THEN {points[-1]}"
        yield from self._levels(bins, points) if bins.edges is None else self._intervals(bins, bins.edges, points)

    def _intervals(self, bins: Bins, edges: list[float], points: list[str]) -> Iterator[str]:
        values = self.dataset.reference.rows.frame[bins.slot].to_numpy()
        value = self._value(bins.column, truth=bool(((values == 0) | (values == 1) | np.isnan(values)).all()))
        for code, place in bins.codes.items():
            yield f"WHEN {value} = {_number(code)} THEN {points[place]}"
        for edge, earned in zip(edges, points, strict=False):
            yield f"WHEN {value} {'<=' if bins.options.closed == 'right' else '<'} {_number(edge)} THEN {earned}"
        yield f"ELSE {points[len(edges)]}"

    def _levels(self, bins: Bins, points: list[str]) -> Iterator[str]:
        binner, texts = bins.binner, [*bins.listed, *bins.binner.spellings]
        values = self.dataset.reference.rows.frame[bins.slot]
        texts += values.cat.categories.tolist() if isinstance(values.dtype, pd.CategoricalDtype) else []
        homes: dict[int, list[str]] = {}
        for text in texts:
            if (place := bins.homes.get(binner.key(text))) is not None:
                homes.setdefault(place, []).extend(_forms(text))
        for place in sorted(homes):
            yield f"WHEN {_among(bins.column, homes[place], binner.case_sensitive)} THEN {points[place]}"
        yield f"ELSE {points[bins.fallback]}"

    def derived(self, bins: Bins) -> str | None:
        tree = parse(self.formulas[bins.column]).tree
        try:
            return self._expression(tree) if bins.edges is not None else None
        except Unwritable:
            return None

    def _expression(self, node: ast.expr) -> str:
        if len(text := self._written(node)) > LONGEST_EXPRESSION:
            raise Unwritable
        return text

    def _written(self, node: ast.expr) -> str:
        """Arithmetic, whose operands can only be numbers. NULL spreads as a missing value does."""
        write = self._expression
        match node:
            case ast.Name(id=name):
                for other, formula in self.formulas.items():
                    if name_key(other) == name_key(name):
                        return write(parse(formula).tree)
                return f"CASE WHEN {self._missing(name, True)} THEN NULL ELSE {self._value(name, True)} END"
            case ast.Constant(value=int() | float() as value):
                return f"CAST({_number(value)} AS DOUBLE PRECISION)"
            case ast.UnaryOp(op=ast.USub()):
                return f"(-{write(node.operand)})"
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div()):
                right = f"NULLIF({write(node.right)}, 0)" if isinstance(node.op, ast.Div) else write(node.right)
                return f"({write(node.left)} {OPERATORS[type(node.op)]} {right})"
            case ast.Call(func=ast.Name(id="abs")):
                return f"ABS({write(node.args[0])})"
        raise Unwritable
