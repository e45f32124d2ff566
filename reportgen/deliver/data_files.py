"""results.json and the CSV tables."""

import csv
import re
from io import StringIO

from reportgen.results import Results, Table

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def data_files(results: Results) -> dict[str, bytes]:
    tables = {f"tables/{name}.csv": _csv(table) for name, table in results.table_map.items()}
    attachments = {name: text.encode() for name, text in results.attachments.items()}
    return attachments | tables | {"results.json": results.model_dump_json().encode()}


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _csv(table: Table) -> bytes:
    text = StringIO()
    keys = list(dict.fromkeys(key for row in table.rows for key in row))
    lines = [keys, *(map(row.get, keys) for row in table.rows)]
    csv.writer(text).writerows([_inert(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
    return text.getvalue().encode()
