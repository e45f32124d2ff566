"""Reads delimited text a slab at a time, and keeps each column in the least space that loses nothing."""

import io
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reportgen.data.labels import name_key
from reportgen.data.numbers import DecimalMark, evident_mark
from reportgen.data.raw_column import RawColumn
from reportgen.data.readers.column_buffers import NumberBuffer, TextBuffer, worth_parsing
from reportgen.data.readers.dialect import Dialect, allowing_long_fields, too_long
from reportgen.data.readers.limits import LONGEST_ROW, check_shape
from reportgen.data.readers.stored import StoredFile
from reportgen.data.sheet import ReadRequest, Sheet
from reportgen.errors import InputError, input_error

SLAB = 6 << 20  # characters
PIECE = 1 << 16  # characters that are decoded at once
MOST_RAGGED = 5000  # rows; more than this are not notes


def read(file: StoredFile, request: ReadRequest) -> Sheet:
    dialect = Dialect.of(file, request)
    keys = {place: name_key(name) for name, place in request.places(dialect.headings, file.name).items()}
    piles: dict[int, TextBuffer | NumberBuffer] = {}
    malformed: dict[int, str] = {}
    rows, mark = 0, None
    for slab, faults in _slabs(dialect):
        malformed |= {rows + row: fault for row, fault in faults.items()}
        if len(malformed) > MOST_RAGGED:
            raise input_error(f"{file.name}, line {dialect.line_of(min(malformed))}", malformed[min(malformed)])
        if not rows:
            mark = request.source.decimal_mark or _usual_mark(slab, dialect.separator)
            piles = _piles(slab, keys, request, mark, dialect)
        rows += len(slab)
        check_shape(rows, len(keys), file.name)
        for place, added in _added(piles, slab).items():
            if not added:
                del piles[place]
                if rows == len(slab):  # nothing is lost yet
                    piles.setdefault(place, TextBuffer()).add(slab[place])
        del slab
    pa.default_memory_pool().release_unused()
    skipped = {place for place in keys if place not in piles}

    def load(place: int) -> RawColumn:
        """Hands the column over, so that it is held in one place only."""
        if place not in piles:  # and so that there is just one more pass, the others that proved to be text
            piles.update(_read_again(dialect, {place} | {each for each in skipped if keys[each] not in request.unused}))
            skipped.difference_update(piles)
        pile = piles.pop(place)
        if isinstance(pile, TextBuffer):
            return pile.column()
        if pile.saw_comma:
            sheet.remark("decimal commas")
        return pile.column(written=cache(partial(_written, dialect, place)))

    def position(row: int) -> str:
        return f"line {dialect.line_of(row)}"

    sheet = Sheet(file.name, request, dialect.headings, rows, load, dialect.reading, position, mark, dialect.separator)
    sheet.malformed = malformed
    return sheet


def _added(piles: Mapping[int, TextBuffer | NumberBuffer], slab: pa.Table) -> dict[int, bool]:
    """Arrow releases the interpreter's lock, so the columns can be piled side by side."""
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return dict(zip(piles, threads.map(lambda place: piles[place].add(slab[place]), piles), strict=True))


def _piles(
    first: pa.Table, keys: dict[int, str], request: ReadRequest, mark: DecimalMark | None, dialect: Dialect
) -> dict[int, TextBuffer | NumberBuffer]:
    """A small file is simply kept as text."""
    if dialect.file.size <= SLAB:
        return {place: TextBuffer() for place in keys}
    settled = mark or (None if dialect.separator == ";" else ".")
    return {
        place: NumberBuffer(settled, request.missing)
        if settled and key not in request.as_text and worth_parsing(first[place])
        else TextBuffer()
        for place, key in keys.items()
        if key not in request.unused
    }


def _read_again(dialect: Dialect, places: set[int]) -> dict[int, TextBuffer]:
    piles = {place: TextBuffer() for place in places}
    for slab, _ in _slabs(dialect):
        _added(piles, slab)
    return piles


def _written(dialect: Dialect, place: int) -> RawColumn:
    return _read_again(dialect, {place})[place].column()


def _usual_mark(slab: pa.Table, separator: str) -> DecimalMark | None:
    spread = slab.take(np.arange(0, len(slab), max(len(slab) // 500, len(slab) * slab.num_columns // 20_000, 1)))
    cells = pa.chunked_array([chunk for column in spread.columns for chunk in column.chunks])
    if separator != ",":
        return evident_mark(cells.unique())
    return (pc.any(pc.match_substring(cells, ",")).as_py() and evident_mark(cells.unique())) or "."


def _slabs(dialect: Dialect) -> Iterator[tuple[pa.Table, dict[int, str]]]:
    """Yield the rows that are not blank, as text, with a column for each heading, and the faults of ragged ones."""
    with dialect.body() as text:
        while lines := _next_lines(text, dialect.file.name):
            if b"\0" in lines:
                raise input_error(
                    dialect.file.key, f"{dialect.file.name} holds zero bytes, so it is damaged or not text."
                )
            faults: dict[int, str] = {}
            slab = _regular(lines, dialect)
            if slab is None:
                slab, faults = _irregular(lines.decode(), text, dialect)
            del lines
            if len(slab):
                yield slab, faults
            del slab


def _next_lines(text: IO[str], file_name: str) -> bytearray:
    """Return about SLAB characters of whole lines, in UTF-8.

    Decoding them all at once would make several large copies, whose memory the system must supply anew for each slab.
    """
    lines, wanted = bytearray(), SLAB
    while piece := text.read(min(PIECE, wanted)):
        lines += piece.encode()
        wanted -= len(piece)
    if len(rest := text.readline(LONGEST_ROW)) == LONGEST_ROW:
        raise too_long(file_name)
    lines += rest.encode()
    return lines


def _regular(lines: bytearray, dialect: Dialect) -> pa.Table | None:
    """The quick way, for rows that all have as many fields as the first and are quoted by the book."""
    content, quoted = pa.py_buffer(lines), b'"' in lines
    # Rows and header may differ in their trailing separators.
    first, separator = (
        lines[: 1 << 18].lstrip(b"\r\n").partition(b"\n")[0].partition(b"\r")[0],
        dialect.separator.encode(),
    )
    trailing = len(first) - len(first.rstrip(separator))
    exact = None if quoted else first.count(separator) + 1
    width = max(exact or (len(dialect.headings) if trailing else 0), dialect.named)
    names = [str(place) for place in range(min(width, len(dialect.headings) + trailing))]
    try:
        slab = pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    spare = slab.columns[dialect.named :] if slab.num_columns > len(dialect.headings) else []
    overfull = any(not pc.all(_blank(cells)).as_py() for cells in spare)
    if overfull or (quoted and _oddly_quoted(slab, lines.count(b"\n") + (0 if lines.endswith(b"\n") else 1))):
        return None
    blank = _blank(slab[0])
    for cells in slab.columns[1:]:
        if not pc.any(blank).as_py():
            break
        blank = pc.and_(blank, _blank(cells))
    if pc.any(blank).as_py():
        slab = slab.filter(pc.invert(blank))
    return slab.select(range(dialect.named))


def _blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells))


def _oddly_quoted(slab: pa.Table, lines: int) -> bool:
    """Arrow lets a quote that is left open swallow the next lines, and keeps a quote that follows a space."""
    suspects = slab.columns[-1:] if len(slab) == lines else slab.columns
    swallowed = any(pc.any(pc.match_substring_regex(cells, "[\r\n]")).as_py() for cells in suspects)
    return bool(swallowed or any(pc.any(pc.starts_with(cells, ' "')).as_py() for cells in slab.columns))


@allowing_long_fields()
def _irregular(lines: str, text: IO[str], dialect: Dialect) -> tuple[pa.Table, dict[int, str]]:
    """Goes on into the rest of the text if the slab ends within quotes."""
    own, named = io.StringIO(lines, newline="").readlines(), dialect.named
    rows: list[list[str]] = []
    faults: dict[int, str] = {}
    # A cell keeps its leading spaces, as in pandas, unless they separate fields or come before a quote.
    skip_spaces = dialect.separator == " " or bool(re.search(f'(?m)(^|{re.escape(dialect.separator)}) +"', lines))
    try:
        for _, last, fields in dialect.parse(chain(own, iter(partial(text.readline, LONGEST_ROW), "")), skip_spaces):
            if fields and len(fields) != named and (fault := dialect.fault(fields)):
                faults[len(rows)] = fault
                rows.append(dialect.as_row(fields))
            elif fields:
                rows.append(fields[:named])
            if last - dialect.lines >= len(own):
                break
    except InputError:
        dialect.line_of(-1)  # meets the same fault, with its line counted from the top
        raise
    columns = zip(*rows, strict=True) if rows else [()] * named
    return pa.table({str(place): pa.array(cells, pa.string()) for place, cells in enumerate(columns)}), faults
