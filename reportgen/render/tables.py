"""Lays a table's view out as a grid of formatted cells."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from reportgen.exhibits import Column, Spark, TableView
from reportgen.render.charts.sparklines import spark_bars
from reportgen.render.theme import accent, model_pens
from reportgen.results import Results
from reportgen.wording import number, upper_first

Row = dict[str, Any]
Item = TypeVar("Item")

MOST_COLUMNS = 12  # an interval counts as two
MOST_TRANSPOSED = 6
_LONG_RUN = re.compile(r"\S{17,}")
_BREAKS = re.compile(r"[^-_./]{16}|[-_./]")
WORDS = ("text", "model", "sample", "status")


@dataclass(frozen=True)
class Cell:
    text: str
    numeric: bool = False
    interval: str | None = None  # None if the column has no intervals
    colour: str = ""  # of the model that it names
    status: str = ""
    span: int = 1
    drawing: str = ""  # an SVG in place of the text

    @property
    def pieces(self) -> list[str]:
        """The text, cut wherever a long word may break, so that no name can push a table off the page."""
        if self.numeric and not self.colour:
            return [self.text]
        return _LONG_RUN.sub(lambda run: _BREAKS.sub("\\g<0>\0", run[0]), self.text).split("\0")


@dataclass(frozen=True)
class Grid:
    groups: list[Cell]  # a header row above the column names, if there is one
    header: list[Cell]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class Layout:
    grids: list[Grid]  # a wide table is continued in further grids
    omitted: int

    @property
    def long(self) -> bool:
        """Whether keeping it on one page could leave much of the page before it empty."""
        lines = sum(1 + max(len(cell.text) for cell in row) // 40 for grid in self.grids for row in grid.rows)
        return lines > 12


class Tabulator:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.pens = model_pens(results)
        performance = results.table_map["performance.metrics"].rows
        self.in_sample = {(row["model"], row["sample"]) for row in performance if row["in_sample"]}

    def cell(self, row: Row, column: Column) -> Cell:
        value, style = row.get(column.key), column.format
        if column.spark:
            return Cell("", drawing=self._spark(row, column.spark))
        no_interval = "" if column.interval else None
        if value is None and (column.blank or style in WORDS):
            return Cell("", style not in WORDS, no_interval)
        if style == "text":
            return Cell(str(value))
        if style == "status":
            return Cell(upper_first(str(value)), status=str(value))
        if style == "model":
            return Cell(self.results.models[str(value)].title, colour=self.pens[str(value)].colour)
        if style == "sample":
            marked = (row.get("model"), value) in self.in_sample
            return Cell(upper_first(self.results.samples[str(value)].title) + " (in-sample)" * marked)
        if style == "cutoff":
            in_points = row["unit"] == "points" and value is not None
            return Cell(f"{number(value, 'points')} pts" if in_points else number(value, "rate"), True)
        if style == "measure":
            style = self.results.measures[row["metric"]].format
            style = "index" if style == "ratio" else style  # a further digit shows which side of a limit it is on
        ends = [row.get(key) for key in column.interval or ()]
        if ends and None not in ends:
            return Cell(number(value, style), True, f"({number(ends[0], style)}, {number(ends[1], style)})")
        return Cell(number(value, style), True, no_interval)

    def _spark(self, row: Row, spark: Spark) -> str:
        rows: list[Row] = self.results.table_map[spark.table].select({key: row[key] for key in spark.match})
        return spark_bars([[each[key] or 0 for each in rows] for key in spark.heights], accent(self.results))

    def lay_out(self, view: TableView) -> Layout:
        rows: list[Row] = self.results.table_map[view.table].select(view.where)
        if view.transpose and rows:
            return Layout([self._transposed(view, part) for part in _even_parts(rows, MOST_TRANSPOSED)], 0)
        heads = {row[view.across.key]: self.cell(row, view.across) for row in rows} if view.across else {}
        if view.across and len(heads) > 1:
            width = sum(3 if column.interval else 1 for column in view.columns)
            parts = _even_parts(list(heads), max(MOST_COLUMNS // width, 1))
            grids = [self._pivoted(view, view.across.key, rows, {key: heads[key] for key in part}) for part in parts]
            omitted = max(len(grid.rows) for grid in grids) - view.most_rows
            return Layout([replace(grid, rows=grid.rows[: view.most_rows]) for grid in grids], max(omitted, 0))
        columns = view.index + view.columns
        body = [[self.cell(row, column) for column in columns] for row in rows[: view.most_rows]]
        if columns[0].format == "model":  # name each model once
            firsts = [None, *(cells[0] for cells in body)]
            body = [
                [Cell("") if cells[0] == above else cells[0], *cells[1:]]
                for cells, above in zip(body, firsts, strict=False)
            ]
        return Layout([Grid([], [*map(_heading, columns)], body)], max(len(rows) - view.most_rows, 0))

    def _pivoted(self, view: TableView, across: str, rows: list[Row], heads: dict[Any, Cell]) -> Grid:
        lines: dict[tuple[Any, ...], dict[Any, Row]] = {}
        for row in rows:
            if row[across] in heads:
                lines.setdefault(tuple(row[column.key] for column in view.index), {})[row[across]] = row
        body = [
            [self.cell(next(iter(line.values())), column) for column in view.index]
            + [
                self.cell(line.get(head, {}), column if head in line else column.but(blank=True))
                for head in heads
                for column in view.columns
            ]
            for line in lines.values()
        ]
        if [column.label for column in view.columns] == [""]:  # one figure, which the caption names
            return Grid([], [*map(_heading, view.index), *heads.values()], body)
        headings = [*map(_heading, view.columns)]
        span = sum(1 + (heading.interval is not None) for heading in headings)
        groups = [Cell("", span=len(view.index)), *(replace(head, span=span) for head in heads.values())]
        return Grid(groups, [*map(_heading, view.index), *headings * len(heads)], body)

    def _transposed(self, view: TableView, rows: Sequence[Row]) -> Grid:
        """Each row's index becomes the heading of a column, with the model on top."""
        paired = "" if any(column.interval for column in view.columns) else None
        *above, header = (
            [replace(self.cell(row, column), numeric=True, interval=paired) for row in rows] for column in view.index
        )
        if view.index[-1].format == "cutoff":
            header = [replace(cell, text=f"Cut-off {cell.text}") for cell in header]
        groups = [Cell(""), *(replace(cell, span=1 if paired is None else 2) for cell in above[0])] if above else []
        body = [[Cell(column.label), *(self.cell(row, column) for row in rows)] for column in view.columns]
        return Grid(groups, [Cell("Statistic"), *header], body)


def _heading(column: Column) -> Cell:
    return Cell(column.label, column.format not in WORDS, "" if column.interval else None)


def _even_parts(items: Sequence[Item], most: int) -> Iterator[Sequence[Item]]:
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return (items[start : start + size] for start in range(0, len(items), size))
