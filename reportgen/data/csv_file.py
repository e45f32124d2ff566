"""Reads delimited text into a sheet. The columns that the spec names show where the header is."""

import csv
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reportgen.data.labels import name_key
from reportgen.data.sheet import Sheet, refuse_repeats
from reportgen.errors import InputError, mistake
from reportgen.files import decode, read_bytes, unpack
from reportgen.formats import counted

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
HEADER_WITHIN = 50  # lines
LONGEST_ROW = 4 << 20  # bytes
ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    lines_above: int
    lines: int  # up to and including the header


def read_csv(path: Path, key: str, mentioned: Iterable[str], encoding: str | None = None) -> Sheet:
    stored = read_bytes(path, key)
    sha256 = hashlib.sha256(stored).hexdigest()
    text, found_encoding = decode(unpack(stored, path, key), path, key, encoding)
    del stored
    lines = StringIO(text[:LONGEST_ROW], newline="").readlines()[: 2 * HEADER_WITHIN]
    header = _find_header(lines, {name_key(name) for name in mentioned}, path.name)
    refuse_repeats([name for name in header.names if name], path.name)
    body = pa.py_buffer(text.encode())[len("".join(lines[: header.lines]).encode()) :]
    quoted = '"' in text
    del text
    records = partial(_records, path, key, encoding, header)
    # The first record sets the width, since rows and header may differ in their trailing separators.
    _, first = next(_parse(lines[header.lines :], header, path.name), (0, header.names))
    named = max((place + 1 for place, name in enumerate(header.names) if name), default=0)
    try:
        cells = _cells(body, header.separator, max(len(first), named), quoted)
    except pa.ArrowInvalid:
        cells = _uneven_cells(records(), named, len(header.names), path.name)
    del body
    pa.default_memory_pool().release_unused()

    def locate(record: int) -> str:
        return f"{path.name}, line {next(islice(records(), record, None), ('?',))[0]}"

    for place in cells.columns[len(header.names) :]:
        if (filled := cells[place].str.strip() != "").any():
            raise _ragged(locate(int(filled.argmax())), int(place) + 1, len(header.names))
    reading = [
        ENCODING_NAMES.get(found_encoding, found_encoding),
        f"separated by {SEPARATORS[header.separator]}",
    ]
    if header.lines_above:
        reading.append(f"{counted(header.lines_above, 'line')} above the header skipped")
    kept = {str(place): name for place, name in enumerate(header.names) if name}
    if unnamed := sum(not name for name in header.names[:named]):
        reading.append(f"{counted(unnamed, 'unnamed column')} skipped")
    cells = _without_blank_rows(cells[list(kept)].rename(columns=kept))
    if cells.empty:
        raise mistake(key, f"{path.name} has a header but no rows.")
    return Sheet(path.name, cells, locate, header.separator, sha256, reading)


def _find_header(lines: list[str], mentioned: set[str], source: str) -> Header:
    """The line that holds most of the mentioned names; among equals, the first with most words."""
    best, best_merit = None, (0, 0)
    for start in range(min(len(lines), HEADER_WITHIN)):
        for separator in SEPARATORS:
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            try:
                names = [" ".join(name.split()) for name in next(reader)]
            except csv.Error:
                continue
            words = sum(bool(re.search(r"[^\W\d]", name)) for name in names)
            merit = (len(mentioned.intersection(map(name_key, names))), words)
            if merit > best_merit:
                best, best_merit = Header(separator, names, start, start + reader.line_num), merit
    if best is None:
        raise mistake(source, f"found no header of column names in the first {HEADER_WITHIN} lines.")
    return best


def _cells(body: pa.Buffer, separator: str, width: int, quoted: bool) -> pd.DataFrame:
    names = [str(place) for place in range(width)]
    table = pyarrow.csv.read_csv(
        body,
        pyarrow.csv.ReadOptions(column_names=names, block_size=LONGEST_ROW),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    # Arrow lets a quote that never closes swallow the rest of the file, and keeps a quote that follows a space.
    if quoted and _oddly_quoted(table):
        raise pa.ArrowInvalid("quotes")
    cells: pd.DataFrame = table.to_pandas()
    return cells


def _oddly_quoted(table: pa.Table) -> bool:
    swallowed = pc.any(pc.match_substring_regex(table.columns[-1], "[\r\n]")).as_py()
    return bool(swallowed or any(pc.any(pc.starts_with(cells, ' "')).as_py() for cells in table.columns))


def _parse(lines: Iterable[str], header: Header, source: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not an empty line, with the line that it starts on."""
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.lines + 1
    try:
        for fields in reader:
            if fields:
                yield line, fields
            line = header.lines + reader.line_num + 1
    except csv.Error as error:
        raise mistake(f"{source}, line {line}", f"a quoted field does not close properly ({error}).") from error


def _records(path: Path, key: str, encoding: str | None, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The slow way, which knows line numbers. The file is read again so that nothing holds its text."""
    text, _ = decode(unpack(read_bytes(path, key), path, key), path, key, encoding)
    return _parse(islice(StringIO(text, newline=""), header.lines, None), header, path.name)


def _uneven_cells(records: Iterator[tuple[int, list[str]]], named: int, width: int, source: str) -> pd.DataFrame:
    """Rows may differ in their empty trailing fields, and in nothing else."""
    rows = []
    for line, fields in records:
        if "".join(fields[width:]).strip() or (len(fields) < named and "".join(fields).strip()):
            raise _ragged(f"{source}, line {line}", len(fields), width)
        rows.append((fields + [""] * width)[:width])
    return pd.DataFrame(rows, columns=[str(place) for place in range(width)], dtype="str")


def _ragged(place: str, found: int, expected: int) -> InputError:
    advice = "A value that contains the separator needs quotes." if found > expected else "Complete or remove it."
    return mistake(place, f"found {counted(found, 'field')}, and the header has {expected}. {advice}")


def _without_blank_rows(cells: pd.DataFrame) -> pd.DataFrame:
    blank = pd.Series(True, index=cells.index)
    for name in cells.columns:
        blank &= cells[name].str.strip() == ""
        if not blank.any():
            return cells
    return cells[~blank]
