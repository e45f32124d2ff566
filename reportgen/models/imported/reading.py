"""Reads one column of one source as pandas would, since that is what a user's model was fitted on."""

import ast
import csv
import datetime
from dataclasses import dataclass
from io import StringIO

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.expressions.syntax import parse
from reportgen.data.labels import spelling
from reportgen.data.readers.raw_column import RawColumn
from reportgen.data.readers.sheet import Sheet
from reportgen.data.typed.cells import Cells
from reportgen.errors import InputError
from reportgen.workers.once import cached_property

EXCEL_ERRORS = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"]


@dataclass(frozen=True)
class Reading:
    """A column's values, as pandas reads them, with alternative readings as numbers or dates."""

    values: pd.Series
    cells: Cells | None = None
    written: pd.Series | None = None  # the text of each cell, where pandas had to infer a type from it

    @cached_property
    def as_numbers(self) -> pd.Series | None:
        """The codes behind value labels, or the numbers in text such as "$1,200", if there are any."""
        if self.values.dtype.kind == "b":
            return self.values.astype(float if self.values.hasnans else "int64")
        if self.cells is None or self.values.dtype.kind != "O":
            return None
        cells = self.cells
        declared = cells.name in cells.options.numeric
        # Nothing shows whether the model takes 45% as 45 or as 0.45.
        if not declared and not cells.raw.labelled and self.values.astype(str).str.contains("%").any():
            return None
        try:
            if declared or cells.raw.labelled or cells.likely_kind == "number":
                return whole_as_integers(cells.numbers())
        except InputError:
            pass
        return None

    @cached_property
    def stray_text(self) -> InputError | None:
        """The error that names a cell such as "#DIV/0!", for which pandas reads a column of numbers as text."""
        if self.cells is None or self.values.dtype.kind != "O":
            return None
        try:
            if self.cells.likely_kind == "number":
                self.cells.numbers()
        except InputError as error:
            return error
        return None

    @cached_property
    def as_dates(self) -> pd.Series | None:
        """The dates in text, as pandas gives them when it is asked to parse them."""
        if self.cells is None or self.values.dtype.kind != "O":
            return None
        try:
            if self.cells.likely_kind != "date":
                return None
            days = self.cells.dates()
        except InputError:
            return None
        try:
            return pd.to_datetime(self.values, format="ISO8601")  # unlike `days`, this keeps the time of day
        except (ValueError, TypeError):
            return days.astype("datetime64[us]")


def read_column(columns: Columns, name: str, source: int) -> Reading:
    """Return the column of the spec's name in the source at this position, untouched by the spec's typing keys."""
    name = columns.find(name) or name
    if name in columns.options.derived:
        return _derived(columns, name, source)
    sheet = columns.sheets[source]
    heading = sheet.find(name) or name
    raw = sheet.column(heading)
    # A code such as -999 stays a number. A word such as "?" counts only once the column is read as numbers.
    words = [token for token in columns.options.missing if np.isnan(pd.to_numeric(spelling(token), errors="coerce"))]
    options = columns.options.model_copy(update={"missing": words})
    if (stored := sheet.pandas_column(heading)) is not None:
        return Reading(stored, Cells(name, raw, sheet, options))
    if raw.written:
        numbers = raw.to_rows(raw.values)
        if not raw.spelled_missing and (numbers % 1 != 0).any():
            return Reading(numbers)  # plainly floats, which spares a pass over the file
        raw = raw.written()
    cells = Cells(name, raw, sheet, options)
    if raw.codes is not None:  # a value that only a removed row had must not decide the type
        codes, used = pd.factorize(raw.codes)
    else:
        codes = used = np.arange(len(raw.values))

    def by_row(per_value: pd.Series) -> pd.Series:
        return per_value.take(codes).reset_index(drop=True)

    if sheet.request.source.query is not None:
        records = [(cell,) for cell in _objects(raw)[used]]
        return Reading(by_row(pd.DataFrame.from_records(records, coerce_float=True).iloc[:, 0]), cells)
    if sheet.separator is None:
        values, text = _from_workbook(_objects(raw)[used])
        return Reading(by_row(values), cells, by_row(text))
    text = raw.values.take(used)
    if _has_foreign_marks(sheet, cells, text):
        return Reading(cells.numbers(), cells, by_row(text))
    return Reading(by_row(_inferred(text)), cells, by_row(text))


def whole_as_integers(numbers: pd.Series) -> pd.Series:
    """Return integers if no number is missing or has a fraction."""
    whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return numbers.astype("int64") if whole else numbers


def _objects(raw: RawColumn) -> np.ndarray:
    return raw.values.to_numpy(object) if raw.cells is None else raw.cells


def _inferred(text: pd.Series, missing: list[str] | None = None) -> pd.Series:
    """Return what read_csv makes of a column with these cells."""
    file = StringIO(text.to_csv(index=False, header=False, quoting=csv.QUOTE_ALL))
    return pd.read_csv(file, header=None, na_values=missing, skip_blank_lines=False, low_memory=False).iloc[:, 0]


def _has_foreign_marks(sheet: Sheet, cells: Cells, text: pd.Series) -> bool:
    """Return whether these are numbers whose decimal mark may not be the point that pandas assumes."""
    if (sheet.request.source.decimal_mark or sheet.usual_mark or ("," if sheet.separator == ";" else ".")) == ".":
        return False
    return bool(text.str.contains("[.,]").any() and not text.str.contains("%").any() and cells.likely_kind == "number")


def _from_workbook(cells: np.ndarray) -> tuple[pd.Series, pd.Series]:
    """Return what read_excel makes of a column with these cells, and their text."""
    objects = pd.Series(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells], dtype=object
    )
    text = pd.Series(["" if pd.isna(cell) else str(cell) for cell in objects], dtype="str")
    values = _inferred(text, EXCEL_ERRORS)
    if values.dtype.kind != "O":
        return values, text
    present = objects[values.notna()]
    if all(isinstance(cell, datetime.date) for cell in present):
        return pd.to_datetime(objects.where(values.notna())).dt.as_unit("us"), text
    if all(isinstance(cell, bool) for cell in present):
        return values.astype(float), text
    if all(isinstance(cell, str) for cell in present):
        return values, text
    return objects.where(values.notna(), np.nan), text


def _derived(columns: Columns, name: str, source: int) -> Reading:
    """Return a derived column with the type that the same expression has in pandas."""
    formula = columns.options.derived[name]
    expression = parse(formula)
    tree = expression.tree
    if isinstance(tree, ast.Name):
        return read_column(columns, tree.id, source)
    values = columns.formula(f"data.derived.{name}", formula).values()
    values = values.iloc[columns.starts[source] : columns.starts[source + 1]].reset_index(drop=True)
    if values.dtype.kind != "f" or values.hasnans:
        return Reading(values)
    if _is_condition(tree):
        return Reading(values.astype(bool))
    return Reading(values if _gives_floats(tree, columns, source) else whole_as_integers(values))


def _is_condition(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not)


def _gives_floats(node: ast.AST, columns: Columns, source: int) -> bool:
    """Return whether pandas would give this expression as floats, even where its values are whole."""
    if _is_condition(node):
        return False
    if isinstance(node, ast.Name):
        return read_column(columns, node.id, source).values.dtype.kind == "f"
    if isinstance(node, ast.Constant):
        return isinstance(node.value, float)
    children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return isinstance(node, ast.Div) or any(_gives_floats(child, columns, source) for child in children)
