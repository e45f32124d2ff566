"""Reads delimited text in batches of whole rows, and stores each column compactly and without loss."""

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

from reportgen.data.key_names import named_as_identifier
from reportgen.data.labels import name_key
from reportgen.data.parsing.numbers import DecimalMark, evident_mark
from reportgen.data.readers.column_buffers import NumberBuffer, TextBuffer, worth_parsing
from reportgen.data.readers.dialect import Dialect, allowing_long_fields, too_long
from reportgen.data.readers.limits import LONGEST_ROW, check_shape
from reportgen.data.readers.raw_column import RawColumn
from reportgen.data.readers.sheet import ReadRequest, Sheet
from reportgen.data.readers.stored import StoredFile
from reportgen.errors import InputError, input_error

SLAB = 6 << 20  # The number of characters in one batch of rows.
PIECE = 1 << 16  # The number of characters that are decoded at once.
MOST_RAGGED = 5000  # The most rows with the wrong number of fields that could still be footnotes.


def read(file: StoredFile, request: ReadRequest) -> Sheet:
    """Read a CSV or other delimited file."""
    dialect = Dialect.of(file, request)
    keys = {index: name_key(name) for name, index in request.column_positions(dialect.headings, file.name).items()}
    buffers: dict[int, TextBuffer | NumberBuffer] = {}
    malformed: dict[int, str] = {}
    rows, mark = 0, None
    for batch, problems in _batches(dialect):
        malformed |= {rows + row: problem for row, problem in problems.items()}
        if len(malformed) > MOST_RAGGED:
            raise input_error(f"{file.name}, line {dialect.line_of(min(malformed))}", malformed[min(malformed)])
        if not rows:
            mark = request.source.decimal_mark or _usual_mark(batch, dialect.separator)
            buffers = _new_buffers(batch, keys, request, mark, dialect)
        rows += len(batch)
        check_shape(rows, len(keys), file.name)
        for index, added in _append_batch(buffers, batch).items():
            if not added:
                del buffers[index]
                if rows == len(batch):  # this is the first batch, so the column can restart as text
                    buffers.setdefault(index, TextBuffer()).add(batch[index])
        del batch
    pa.default_memory_pool().release_unused()
    skipped = {index for index in keys if index not in buffers}

    def load(index: int) -> RawColumn:
        """Return a column and free its buffer, so that it is in memory only once."""
        if index not in buffers:
            # Read the other columns that turned out to be text as well, so that one more pass serves them all.
            buffers.update(
                _read_again(dialect, {index} | {other for other in skipped if keys[other] not in request.unused})
            )
            skipped.difference_update(buffers)
        buffer = buffers.pop(index)
        if isinstance(buffer, TextBuffer):
            return buffer.column()
        if buffer.saw_comma:
            sheet.remark("decimal commas")
        return buffer.column(written=cache(partial(_column_as_text, dialect, index)))

    def position(row: int) -> str:
        return f"line {dialect.line_of(row)}"

    sheet = Sheet(file.name, request, dialect.headings, rows, load, dialect.reading, position, mark, dialect.separator)
    sheet.malformed = malformed
    return sheet


def _append_batch(buffers: Mapping[int, TextBuffer | NumberBuffer], batch: pa.Table) -> dict[int, bool]:
    """Add each column to its buffer, and return which succeeded. Arrow releases the GIL, so threads help."""
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return dict(zip(buffers, threads.map(lambda index: buffers[index].add(batch[index]), buffers), strict=True))


def _new_buffers(
    first: pa.Table, keys: dict[int, str], request: ReadRequest, mark: DecimalMark | None, dialect: Dialect
) -> dict[int, TextBuffer | NumberBuffer]:
    """Choose a buffer for each column from the first batch. A small file is simply kept as text."""
    if dialect.file.size <= SLAB:
        return {index: TextBuffer() for index in keys}
    settled = mark or (None if dialect.separator == ";" else ".")
    # An ignored identifier is kept, since the search for repeated cases would otherwise read the file again.
    return {
        index: NumberBuffer(settled, request.missing)
        if settled and key not in request.as_text and worth_parsing(first[index])
        else TextBuffer()
        for index, key in keys.items()
        if key not in request.unused or named_as_identifier(request.name(dialect.headings[index]))
    }


def _read_again(dialect: Dialect, indices: set[int]) -> dict[int, TextBuffer]:
    """Go through the file once more, and collect these columns as text."""
    buffers = {index: TextBuffer() for index in indices}
    for batch, _ in _batches(dialect):
        _append_batch(buffers, batch)
    return buffers


def _column_as_text(dialect: Dialect, index: int) -> RawColumn:
    """Read a column again as text, to recover how its numbers were written."""
    return _read_again(dialect, {index})[index].column()


def _usual_mark(batch: pa.Table, separator: str) -> DecimalMark | None:
    """Return the decimal mark that an even sample of the batch's cells shows, if any."""
    sample = batch.take(np.arange(0, len(batch), max(len(batch) // 500, len(batch) * batch.num_columns // 20_000, 1)))
    cells = pa.chunked_array([chunk for column in sample.columns for chunk in column.chunks])
    if separator != ",":
        return evident_mark(cells.unique())
    return (pc.any(pc.match_substring(cells, ",")).as_py() and evident_mark(cells.unique())) or "."


def _batches(dialect: Dialect) -> Iterator[tuple[pa.Table, dict[int, str]]]:
    """Yield each batch of non-blank rows as a table of text, with a message for each row of the wrong width."""
    with dialect.body() as text:
        while lines := _next_lines(text, dialect.file.name):
            if b"\0" in lines:
                raise input_error(
                    dialect.file.key, f"{dialect.file.name} holds zero bytes, so it is damaged or not text."
                )
            problems: dict[int, str] = {}
            batch = _parse_regular(lines, dialect)
            if batch is None:
                batch, problems = _parse_irregular(lines.decode(), text, dialect)
            del lines
            if len(batch):
                yield batch, problems
            del batch


def _next_lines(text: IO[str], file_name: str) -> bytearray:
    """Return about SLAB characters of whole lines, in UTF-8.

    Decoding them all at once would make several large copies, whose memory the system must supply anew for each batch.
    """
    lines, wanted = bytearray(), SLAB
    while piece := text.read(min(PIECE, wanted)):
        lines += piece.encode()
        wanted -= len(piece)
    if len(rest := text.readline(LONGEST_ROW)) == LONGEST_ROW:
        raise too_long(file_name)
    lines += rest.encode()
    return lines


def _parse_regular(lines: bytearray, dialect: Dialect) -> pa.Table | None:
    """Parse quickly with Arrow. Return None unless all rows have the same fields and standard quoting."""
    content, quoted = pa.py_buffer(lines), b'"' in lines
    # Rows and header may differ in their trailing separators.
    first, separator = (
        lines[: 1 << 18].lstrip(b"\r\n").partition(b"\n")[0].partition(b"\r")[0],
        dialect.separator.encode(),
    )
    trailing = len(first) - len(first.rstrip(separator))
    exact = None if quoted else first.count(separator) + 1
    width = max(exact or (len(dialect.headings) if trailing else 0), dialect.named)
    names = [str(index) for index in range(min(width, len(dialect.headings) + trailing))]
    try:
        batch = pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    spare = batch.columns[dialect.named :] if batch.num_columns > len(dialect.headings) else []
    overfull = any(not pc.all(_blank(cells)).as_py() for cells in spare)
    if overfull or (quoted and _oddly_quoted(batch, lines.count(b"\n") + (0 if lines.endswith(b"\n") else 1))):
        return None
    blank = _blank(batch[0])
    for cells in batch.columns[1:]:
        if not pc.any(blank).as_py():
            break
        blank = pc.and_(blank, _blank(cells))
    if pc.any(blank).as_py():
        batch = batch.filter(pc.invert(blank))
    return batch.select(range(dialect.named))


def _blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells))


def _oddly_quoted(batch: pa.Table, lines: int) -> bool:
    """Return whether Arrow may have let an open quote swallow the next lines, or kept a quote after a space."""
    suspects = batch.columns[-1:] if len(batch) == lines else batch.columns
    swallowed = any(pc.any(pc.match_substring_regex(cells, "[\r\n]")).as_py() for cells in suspects)
    return bool(swallowed or any(pc.any(pc.starts_with(cells, ' "')).as_py() for cells in batch.columns))


@allowing_long_fields()
def _parse_irregular(lines: str, text: IO[str], dialect: Dialect) -> tuple[pa.Table, dict[int, str]]:
    """Parse slowly with the csv module. If the lines end within quotes, go on into the rest of the text."""
    batch_lines, named = io.StringIO(lines, newline="").readlines(), dialect.named
    rows: list[list[str]] = []
    problems: dict[int, str] = {}
    # A cell keeps its leading spaces, as in pandas, unless they separate fields or come before a quote.
    skip_spaces = dialect.separator == " " or bool(re.search(f'(?m)(^|{re.escape(dialect.separator)}) +"', lines))
    try:
        for _, last, fields in dialect.parse(
            chain(batch_lines, iter(partial(text.readline, LONGEST_ROW), "")), skip_spaces
        ):
            if fields and len(fields) != named and (problem := dialect.width_problem(fields)):
                problems[len(rows)] = problem
                rows.append(dialect.as_row(fields))
            elif fields:
                rows.append(fields[:named])
            if last - dialect.lines >= len(batch_lines):
                break
    except InputError:
        dialect.line_of(-1)  # parses from the top of the file, to raise the same error with its true line number
        raise
    columns = zip(*rows, strict=True) if rows else [()] * named
    return pa.table({str(index): pa.array(cells, pa.string()) for index, cells in enumerate(columns)}), problems
