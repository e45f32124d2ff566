"""results.json and the CSV tables."""

import csv
import re
from io import StringIO

from reportgen.exhibits import Cell
from reportgen.results import Results, Table

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def data_files(results: Results) -> dict[str, bytes]:
    tables = {f"tables/{name}.csv": _csv(table) for name, table in results.table_map.items()}
    attachments = {name: text.encode() for name, text in results.attachments.items()}
    return attachments | tables | {"results.json": results.model_dump_json().encode()}


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _csv(table: Table) -> bytes:
    text = StringIO()
    keys = list(dict.fromkeys(key for row in table.rows for key in row))
    writer = csv.DictWriter(text, keys)
    writer.writerow({key: _inert(key) for key in keys})
    writer.writerows({key: _inert(cell) for key, cell in row.items()} for row in table.rows)
    return text.getvalue().encode()
