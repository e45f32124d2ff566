"""Every table in one formatted workbook, behind an index sheet."""

import re
from datetime import datetime
from functools import cache
from io import BytesIO
from textwrap import wrap
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname

from reportgen.exhibits import Cell, TableView
from reportgen.render.theme import MUTED, accent
from reportgen.results import Results, Table
from reportgen.wording import upper_first

NUMBER_FORMATS = {
    "count": "#,##0",
    "percent": "0.0%",
    "rate": "0.00%",
    "step": "0.0%",
    "index": "0.000",
    "fine": "0.0000",
    "ratio": "0.00",
    "tenths": "#,##0.0",
    "p_value": "[<0.001]0.0E+00;0.000",
}
LONGEST_SHEET_NAME = 31
TINY = 0.001
HEADER_ROW = 3
NARROWEST, WIDEST = 12, 70  # characters
LINE_HEIGHT, MOST_LINES = 15, 27  # Excel allows a row 409 points
# Indents keep a figure apart from the text on its right, and a heading clear of its filter button.
TEXT = {"align": "left", "valign": "top", "indent": 1}
FIGURE = {"align": "right", "valign": "top"}
PADDING = "_0_0"  # the width of two digits; LibreOffice drops a right indent from some cells
_INITIALS = re.compile(r"\b(aic|auc|bic|cv|fn|fp|fpr|g?vif|iv|ks|npv|pd|ppv|psi|shap|tn|tp|tpr|woe)\b")


def workbook(results: Results) -> bytes:
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        # Excel's calendar has no time zones.
        built = datetime.fromisoformat(results.provenance["built"]).replace(tzinfo=None)
        book.set_properties({"title": results.cover.title, "created": built})
        writer = _Writer(book, results)
        sheets = _sheet_names(list(results.table_map))
        writer.index(sheets)
        for name, table in results.table_map.items():
            writer.table(sheets[name], name, table)
    return content.getvalue()


def _sheet_names(ids: list[str]) -> dict[str, str]:
    """Excel allows few characters, so a number keeps the names apart."""
    names = {}
    for place, name in enumerate(ids, start=1):
        short = re.sub(r"[^\w. -]", "_", re.sub(r"^(evaluations|models)\.", "", name))
        room = LONGEST_SHEET_NAME - len(f"{place} ")
        names[name] = f"{place} {short if len(short) <= room else short[: room - 13] + '…' + short[-12:]}"
    return names


class _Writer:
    def __init__(self, book: Any, results: Results) -> None:
        self.book, self.results = book, results
        self.format = cache(lambda **properties: book.add_format(properties))
        self.styles: dict[tuple[str, str], str] = {}  # of each column that the report shows
        for view in (block for each in results.sections for block in each.blocks if isinstance(block, TableView)):
            for column in view.index + view.columns:
                self.styles |= {(view.table, key): column.format for key in (column.key, *(column.interval or ()))}

    def index(self, sheets: dict[str, str]) -> None:
        results = self.results
        rows: list[dict[str, Cell]] = [
            {"sheet": sheets[name], "title": table.title, "rows": len(table.rows), "table": name}
            for name, table in results.table_map.items()
        ]
        status = f"Status: {results.status or 'no limits set'}"
        sheet = self._sheet("Index", results.cover.title, status, "", rows)
        link = self.format(font_color=accent(results), underline=1, **TEXT)
        for row, name in enumerate(sheets.values(), start=HEADER_ROW + 1):
            sheet.write_url(row, 0, f"internal:{quote_sheetname(name)}!A1", link, name)

    def table(self, sheet: str, name: str, table: Table) -> None:
        self._sheet(sheet, table.title, name, name, table.rows)

    def _figures(self, pattern: str) -> Any:
        return self.format(num_format=";".join(each + PADDING for each in pattern.split(";")), **FIGURE)

    def _sheet(self, name: str, title: str, remark: str, table: str, rows: list[dict[str, Cell]]) -> Any:
        """Text goes through write_string alone, so none of it becomes a formula or a link."""
        sheet, style, colour = self.book.add_worksheet(name), self.results.style, accent(self.results)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.write_string(0, 0, title, self.format(bold=True, font_size=14, font_color=colour))
        marks = " · ".join(filter(None, [remark, style.confidentiality, style.watermark]))
        sheet.write_string(1, 0, marks, self.format(font_color=MUTED))
        keys = list(dict.fromkeys(key for row in rows for key in row))
        lines: dict[int, int] = {}
        for place, key in enumerate(keys):
            cells = [row.get(key) for row in rows]
            texts = [cell for cell in cells if isinstance(cell, str)]
            heading = self.format(
                bold=True, font_color="white", bg_color=colour, **TEXT if texts else FIGURE | {"indent": 2}
            )
            sheet.write_string(HEADER_ROW, place, _heading(key), heading)
            printed = NUMBER_FORMATS.get(self.styles.get((table, key), ""))
            pattern = printed or _plain(cells)
            figures, tiny = self._figures(pattern), self._figures(printed or "0.00E+00")  # so that none reads as zero
            longest = max(len(key) + 2, _figure_length(cells, pattern), min(max(map(len, texts), default=0), WIDEST))
            sheet.set_column(place, place, max(NARROWEST, longest + 4))
            for row, cell in enumerate(cells, start=HEADER_ROW + 1):
                if isinstance(cell, str):
                    sheet.write_string(row, place, cell, self.format(text_wrap=len(cell) > WIDEST, **TEXT))
                    if len(cell) > WIDEST:
                        lines[row] = max(lines.get(row, 1), sum(len(wrap(each, WIDEST)) for each in cell.split("\n")))
                elif isinstance(cell, bool):
                    sheet.write_boolean(row, place, cell, self.format(**FIGURE))
                elif cell is not None:
                    sheet.write_number(row, place, cell, tiny if 0 < abs(cell) < TINY else figures)
        for row, count in lines.items():  # LibreOffice does not fit a row to its wrapped text
            sheet.set_row(row, LINE_HEIGHT * min(count, MOST_LINES))
        if keys:
            sheet.freeze_panes(HEADER_ROW + 1, 0)
            sheet.repeat_rows(HEADER_ROW)
            sheet.autofilter(HEADER_ROW, 0, HEADER_ROW + len(rows), len(keys) - 1)
        return sheet


def _heading(key: str) -> str:
    return upper_first(_INITIALS.sub(lambda match: match[0].upper(), key.replace("_", " ")))


def _figure_length(cells: list[Cell], pattern: str) -> int:
    """In a column that is too narrow, a figure shows as ###."""
    largest = max((abs(cell) for cell in cells if isinstance(cell, int | float)), default=0)
    return len(f"-{largest * (100 if '%' in pattern else 1):,.0f}") + len(pattern.split(".")[-1])


def _plain(cells: list[Cell]) -> str:
    """For a column that the report does not print."""
    return "#,##0.0000" if any(isinstance(cell, float) and not cell.is_integer() for cell in cells) else "#,##0"
