"""Translates derived columns into SQL, where NULL spreads through arithmetic and logic as a missing value does."""

import ast
from collections.abc import Iterable
from functools import reduce

from reportgen.data.expressions.round_off import MOST_ROUND_OFF, ROUND_OFF, may_have_round_off
from reportgen.data.expressions.syntax import parse
from reportgen.data.options import DataOptions
from reportgen.features.bins import DerivedInput
from reportgen.models.scorecard.sql_cells import SqlCell, double, forms, sql_number

ARITHMETIC: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
COMPARISONS: dict[type, str] = {ast.Eq: "=", ast.NotEq: "<>", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
FUNCTIONS = {
    "abs": "ABS({0})",
    "ceil": "CEIL({0})",
    "floor": "FLOOR({0})",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
}
PAIRWISE = {
    "coalesce": "COALESCE({0}, {1})",
    "max": "CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END",
    "min": "CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END",
}
# The same comparisons for a computed number, from the difference of the two sides and the round-off allowed.
TOLERANT: dict[type, str] = {
    ast.Eq: "ABS({0}) <= {1}",
    ast.NotEq: "ABS({0}) > {1}",
    ast.Lt: "{0} < -{1}",
    ast.LtE: "{0} <= {1}",
    ast.Gt: "{0} > {1}",
    ast.GtE: "{0} >= -{1}",
}
LONGEST = 50_000  # the most characters that one SQL expression may have


class Unwritable(Exception):
    """An expression that has no portable form in SQL."""


def _filled(template: str, *parts: str) -> str:
    """Fill the template, or raise Unwritable if it grows too long, as nesting can since operands are repeated."""
    if len(text := template.format(*parts)) > LONGEST:
        raise Unwritable
    return text


class Translator:
    """Translates formulas into SQL, and records which of the table's columns they read as numbers."""

    def __init__(self, options: DataOptions, sources: Iterable[DerivedInput]) -> None:
        self.options, self.sources = options, {source.written: source for source in sources}
        self.numbers: list[SqlCell] = []  # the table's cells that have been read as numbers

    def column(self, name: str) -> str | None:
        """Return SQL for this derived column, or None if its formula has no portable form."""
        try:
            return self._number(parse(self.options.derived[name]).tree)
        except Unwritable:
            return None

    def _number(self, node: ast.expr) -> str:
        """Return SQL for the expression's value as a number. A condition gives 1 or 0."""
        match node:
            case ast.Name(id=name):
                return self._named(self.sources[name])
            case ast.Constant(value=int() | float() as value):
                return double(sql_number(value))
            case ast.UnaryOp(op=ast.USub()):
                return f"(-{self._number(node.operand)})"
            case ast.BinOp() if type(node.op) in ARITHMETIC:
                template = "({} {} NULLIF({}, 0))" if isinstance(node.op, ast.Div) else "({} {} {})"
                return _filled(template, self._number(node.left), ARITHMETIC[type(node.op)], self._number(node.right))
            case ast.Call(func=ast.Name(id=function)) if function in FUNCTIONS:
                return _filled(FUNCTIONS[function], self._number(node.args[0]))
            case ast.Call(func=ast.Name(id=function)) if function in PAIRWISE:
                return reduce(lambda a, b: _filled(PAIRWISE[function], a, b), map(self._number, node.args))
            case ast.Call(func=ast.Name(id="if_else"), args=[test, yes, no]):
                return self._choice(test, self._number(yes), self._number(no))
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()) | ast.Call(func=ast.Name(id="is_missing")):
                return self._choice(node, double("1"), double("0"))
        raise Unwritable

    def _named(self, source: DerivedInput) -> str:
        """Return SQL for a column as a number. A derived column is replaced by its formula."""
        if source.kind in ("text", "date"):
            raise Unwritable
        if source.name in self.options.derived:
            return self._number(parse(self.options.derived[source.name]).tree)
        cell = SqlCell(source.name, self.options, numeric=True, flag=source.kind == "flag")
        if cell not in self.numbers:
            self.numbers.append(cell)
        return f"CASE WHEN {cell.missing} THEN NULL ELSE {cell.value} END"

    def _choice(self, test: ast.expr, yes: str, no: str) -> str:
        """Return SQL that gives `yes` or `no` by the test, and NULL if the test is NULL."""
        return _filled("CASE WHEN {0} THEN {1} WHEN NOT {0} THEN {2} END", self._condition(test), yes, no)

    def _condition(self, node: ast.expr) -> str:
        """Return SQL for the expression as a condition."""
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return f"(NOT {self._condition(node.operand)})"
            case ast.BoolOp():
                return (
                    f"({(' AND ' if isinstance(node.op, ast.And) else ' OR ').join(map(self._condition, node.values))})"
                )
            case ast.Call(func=ast.Name(id="is_missing"), args=[operand]):
                cell = self._text_cell(operand)
                return f"({cell.missing})" if cell else f"({self._number(operand)} IS NULL)"
            case ast.Compare(ops=[test], comparators=[ast.List(elts=items) | ast.Tuple(elts=items)]):
                among = " OR ".join(self._compared(node.left, ast.Eq(), item) for item in items)
                return f"({among})" if isinstance(test, ast.In) else f"(NOT ({among}))"
            case ast.Compare():
                tests = map(self._compared, [node.left, *node.comparators], node.ops, node.comparators)
                return f"({' AND '.join(tests)})"
        return f"({self._number(node)} = 1)"

    def _compared(self, left: ast.expr, test: ast.cmpop, right: ast.expr) -> str:
        """Return SQL for one comparison, allowing for round-off in computed numbers."""
        match self._text_cell(left), test, right:
            case SqlCell() as cell, ast.Eq() | ast.NotEq(), ast.Constant(value=str() as word):
                first = f"CASE WHEN {cell.missing} THEN NULL WHEN {cell.among(forms(word.strip()))} THEN 1 ELSE 0 END"
                return f"{first} {COMPARISONS[type(test)]} 1"
        first, second = self._number(left), self._number(right)
        if not may_have_round_off([left, right], lambda name: self.sources[name].name in self.options.derived):
            return _filled("{} {} {}", first, COMPARISONS[type(test)], second)
        if isinstance(right, ast.Constant) and isinstance(right.value, int | float):
            allowed = sql_number(min(ROUND_OFF * right.value, MOST_ROUND_OFF))
        else:
            allowed = _filled(PAIRWISE["min"], f"{ROUND_OFF} * ABS({second})", str(MOST_ROUND_OFF))
        return _filled(TOLERANT[type(test)], f"({first} - {second})", allowed)

    def _text_cell(self, node: ast.expr) -> SqlCell | None:
        """Return the table's text column that the node names, or None if it names none."""
        source = self.sources[node.id] if isinstance(node, ast.Name) else None
        if source and source.kind == "text" and source.name not in self.options.derived:
            return SqlCell(source.name, self.options, numeric=False, flag=False)
        return None
