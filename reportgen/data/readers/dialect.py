"""Works out how a text file is written: its encoding, its separator, and where its header is."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import IO

from reportgen.data.footers.words import NOTE
from reportgen.data.readers.header import Header, TextRow, check_width, find_header, is_number, no_header
from reportgen.data.readers.limits import LONGEST_ROW
from reportgen.data.readers.sheet import HEADER_WITHIN, ReadRequest
from reportgen.data.readers.stored import CHUNK, StoredFile
from reportgen.data.readers.unread import FORMATS
from reportgen.errors import InputError, input_error
from reportgen.runtime.files import ENCODINGS, decode
from reportgen.wording import counted
from reportgen.workers.once import cached_property

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}
_FIELDS_TO_LINES = bytes.maketrans(b',;\t"', b"\n\n\n\n")
# Matches non-ASCII bytes within words, which reveal the encoding. Units, amounts and accented capitals would mislead.
_WORD = re.compile(rb"(?<![A-Za-z\x80-\xff])[\x80-\xff]{2}|[a-z][\x80-\xff][a-z]|[\x80-\xff][a-z]{2}")


@contextmanager
def allowing_long_fields() -> Iterator[None]:
    """Let the csv module read a field as long as our longest row. Its limit is global, so it is put back afterwards."""
    previous = csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    try:
        yield
    finally:
        csv.field_size_limit(previous)


@dataclass(frozen=True)
class Dialect:
    """Describes how one text file is written, and parses its records accordingly."""

    file: StoredFile
    encoding: str
    separator: str
    header: Header
    lines: int  # The number of lines up to and including the header.
    row_names: bool  # Whether each row begins with a field that has no heading, as R writes them.

    @classmethod
    def of(cls, file: StoredFile, request: ReadRequest) -> "Dialect":
        """Work out the dialect from the file's first lines, where the spec does not state it."""
        encoding = request.source.encoding or _encoding(file, request.table)
        with _text(file, encoding) as text:
            lines = _first_lines(text)
        if "\0" in "".join(lines[:HEADER_WITHIN]):
            raise input_error(file.key, f"{file.name} is not {ENCODINGS.get(encoding, encoding)} text. {FORMATS}.")
        if re.match(r"(?i)\s*<(!doctype|html|\?xml)|\s*\[?\s*\{\s*\"", "".join(lines)):  # in UTF-16, say
            raise input_error(file.key, f"{file.name} is a web page, XML or JSON. {FORMATS}.")
        if lines and len(lines[0]) >= LONGEST_ROW:
            raise too_long(file.name)
        separator = request.source.separator or _separator(lines, request)
        rows, ends = _records(lines, separator)
        if (header := find_header(_without_titles(rows) if separator == " " else rows, request)) is None:
            raise no_header(file.name, "line", request)
        check_width(header, rows, file.name, request)
        below = ends[header.end - 1] if header.end else 0
        row_names = bool(header.height) and _has_row_names(
            header.headings, rows[header.end :], lines[below:], separator
        )
        return cls(file, encoding, separator, header, below, row_names)

    @cached_property
    def headings(self) -> list[str]:
        return ["", *self.header.headings] if self.row_names else self.header.headings

    @property
    def reading(self) -> list[str]:
        """Return the pack's remarks on how the file was read."""
        return [
            ENCODINGS.get(self.encoding, self.encoding),
            f"separated by {SEPARATORS.get(self.separator) or repr(self.separator)}",
            *self.header.remarks("line"),
        ]

    @cached_property
    def named(self) -> int:
        """Return the number of fields up to the last that has a heading."""
        return max(index + 1 for index, heading in enumerate(self.headings) if heading)

    @contextmanager
    def body(self) -> Iterator[IO[str]]:
        """Open the file as text, just below its header."""
        with _text(self.file, self.encoding) as text:
            for _ in range(self.lines):
                text.readline()
            yield text

    def parse(self, lines: Iterable[str], skip_spaces: bool = True) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each record's first and last line, and its fields. A ragged one is refused unless it may be a note."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=skip_spaces, strict=True)
        first = self.lines + 1
        try:
            for fields in reader:
                if not "".join(fields).strip(" \t\r\n\u00a0\x1a"):
                    fields = []
                elif (problem := self.width_problem(fields)) and not self._may_be_note(fields):
                    raise input_error(f"{self.file.name}, line {first}", problem)
                yield first, self.lines + reader.line_num, fields
                first = self.lines + reader.line_num + 1
        except csv.Error as error:
            raise input_error(
                f"{self.file.name}, line {first}", f"a quoted field does not close properly ({error})."
            ) from None

    @allowing_long_fields()
    def line_of(self, row: int) -> int:
        """Return a row's line number by parsing the file from the top. Any malformed line on the way is raised."""
        with self.body() as text:
            starts = (first for first, _, fields in self.parse(text) if fields)
            return next((first for index, first in enumerate(starts) if index == row), 0)

    def width_problem(self, fields: list[str]) -> str:
        """Return what is wrong with a row's number of fields. Rows may differ only in empty trailing fields."""
        found, expected = len(fields), len(self.headings)
        if found >= self.named and (found <= expected or not "".join(fields[self.named :]).strip()):
            return ""
        advice = "A value that contains the separator needs quotes." if found > expected else "Complete or remove it."
        return f"found {counted(found, 'field')}, and the header has {expected}. {advice}"

    def _may_be_note(self, fields: list[str]) -> bool:
        """Return whether a row of the wrong width could be a note or a total."""
        if len(fields) < self.named or not any(is_number(field.strip()) for field in fields):
            return True
        return re.search(NOTE, " ".join(fields).strip().lower()) is not None

    def as_row(self, ragged: list[str]) -> list[str]:
        """Fit a possible note or total to the columns. A sentence that the separator cut up is joined again."""
        sentence = (self.separator.strip() + " ").join(ragged).strip()
        cut_up = self.separator == " " and re.search(NOTE, sentence.lower()) and not is_number(ragged[-1])
        fields = [sentence] if len(ragged) > self.named or cut_up else ragged
        if self.row_names:  # a line without a row name would lose its text
            fields = fields if len(fields) > 1 else ["", *fields]
        return [*fields, *[""] * (self.named - len(fields))]


def _first_lines(text: IO[str]) -> list[str]:
    """Return the lines that may hold the header and some rows below it, up to the length of the longest row."""
    lines: list[str] = []
    room = LONGEST_ROW
    while len(lines) < 2 * HEADER_WITHIN and (line := text.readline(room)):
        lines.append(line)
        room -= len(line)
    return lines


@allowing_long_fields()
def _records(lines: list[str], separator: str) -> tuple[list[TextRow], list[int]]:
    """Return the trimmed fields of each record, and its last line."""
    rows, ends = [], [0]
    while ends[-1] < len(lines):
        reader = csv.reader(lines[ends[-1] :], delimiter=separator, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:  # a stray quote in a title must not swallow the header
            reader = csv.reader([lines[ends[-1]]], delimiter=separator, skipinitialspace=True)
            row = next(reader)
        if separator == " " and row and not row[-1]:
            row.pop()
        rows.append([cell.strip() for cell in row])
        ends.append(ends[-1] + reader.line_num)
    return rows, ends[1:]


def _usual_width(rows: list[TextRow]) -> int:
    """Return the number of fields that most rows have, or 0 if they do not agree."""
    widths = Counter(len(row) for row in rows if any(row))
    return next((width for width, times in widths.items() if times > widths.total() / 2), 0)


def _without_titles(rows: list[TextRow]) -> list[TextRow]:
    """Empty the rows that cannot be the header of a file with spaces. A title's words would pass for names."""
    width = _usual_width(rows)
    return [row if not width or width - len(row) in (0, 1) else [] for row in rows]


def _separator(lines: list[str], request: ReadRequest) -> str:
    """Return the separator that gives the best header or, where there is none, the most even rows."""

    def score(separator: str) -> tuple[int, ...]:
        rows, _ = _records(lines, separator)
        width = _usual_width(rows)
        even = width > 1
        rows = _without_titles(rows) if separator == " " else rows
        if separator == " " and not even:
            return ()
        named, words = max(map(request.header_score, rows[:HEADER_WITHIN]), default=(0, 0))
        if names := request.source.columns or (None if named else request.main_columns):
            return even and width - len(names) in (0, 1), named, even, separator != " "
        return False, named, even, separator != " ", words

    return max(SEPARATORS, key=score)


def _has_row_names(headings: TextRow, rows: list[TextRow], lines: list[str], separator: str) -> bool:
    """Return whether the file is laid out as R's write.table does it, with a header that is one field short."""
    longer = [row for row in rows if len(row) == len(headings) + 1]
    names = [row[0] for row in longer]
    if len(longer) <= max(len(rows) / 2, 2) or len(set(names)) < len(names) or not any(row[-1] for row in longer):
        return False
    if not all(names) or not headings[0]:
        return False
    if separator != ",":
        return True
    # Unquoted decimal commas also add a field, and a row may well begin with an id.
    counting = all(map(str.isdecimal, names)) and all(int(one) < int(other) for one, other in pairwise(names))
    points = any("." in cell and is_number(cell) for row in longer for cell in row)
    return (counting and lines[0].startswith('"')) or (points and (counting or lines[0].startswith('"')))


def too_long(name: str) -> InputError:
    """Return the error for a file with a line longer than LONGEST_ROW."""
    return input_error(name, f"found a line of more than {LONGEST_ROW >> 20} MB, the limit for a row.")


def _encoding(file: StoredFile, table: str) -> str:
    """Return the encoding of the first stretch that is not plain ASCII, which may be far into the file."""
    with file.open() as handle:
        chunks = iter(partial(handle.read, CHUNK), b"")
        sample = bytearray(next((chunk for chunk in chunks if not chunk.isascii()), b""))
        # It must not end within a character, in UTF-16 either.
        while sample[-1:] > b"\x7f" and len(sample) < 2 * CHUNK and (pair := handle.read(2)):
            sample += pair
    content = bytes(sample)
    if not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" not in content:
        # Among many numbers, a few garbled words would count for nothing.
        fields = dict.fromkeys(content.translate(_FIELDS_TO_LINES).splitlines())
        content = b"\n".join(field for field in fields if not field.isascii() and _WORD.search(field)) or content
    return decode(content, file.name, file.key, f"Name its encoding in {table}.encoding. {FORMATS}")[1]


@contextmanager
def _text(file: StoredFile, encoding: str) -> Iterator[IO[str]]:
    """Open the file as text, and turn a decoding failure into an InputError."""
    with file.open() as handle:
        try:
            yield io.TextIOWrapper(handle, "utf-8-sig" if encoding == "utf-8" else encoding, newline="")
        except UnicodeError:
            problem = f"is not {ENCODINGS.get(encoding, encoding)} text throughout"
            raise input_error(file.key, f"{file.name} {problem}. Save it as UTF-8, or set the key encoding.") from None
