"""How a text file is written: its encoding, its separator, and where its header is."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO

from reportgen.data.limits import LONGEST_ROW
from reportgen.data.readers.stored import CHUNK, Stored
from reportgen.data.sheet import HEADER_WITHIN, Request
from reportgen.errors import InputError, mistake
from reportgen.files import ENCODINGS, decode
from reportgen.formats import counted

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
_FORMATS = "Allowed: CSV, Parquet, Excel, SAS, Stata, SPSS and R data files"

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))


@dataclass(frozen=True)
class Dialect:
    file: Stored
    encoding: str
    separator: str
    headings: list[str]
    lines_above: int
    lines: int  # up to and including the header

    @classmethod
    def of(cls, file: Stored, request: Request) -> "Dialect":
        encoding = request.source.encoding or _encoding(file, request.table)
        with _text(file, encoding) as text:
            lines = io.StringIO(text.read(LONGEST_ROW), newline="").readlines()[: 2 * HEADER_WITHIN]
        start = "".join(lines[:HEADER_WITHIN])
        if "\0" in start:
            raise mistake(file.key, f"{file.name} is not {ENCODINGS.get(encoding, encoding)} text. {_FORMATS}.")
        if re.match(r"(?i)\s*<(!doctype|html|\?xml)|\s*\[?\s*\{\s*\"", start):
            raise mistake(file.key, f"{file.name} is a web page, XML or JSON. {_FORMATS}.")
        if lines and len(lines[0]) >= LONGEST_ROW:
            raise too_long(file.name)
        best, best_merit = None, (0, 0)
        for above in range(min(len(lines), HEADER_WITHIN)):
            for separator in request.source.separator or SEPARATORS:
                reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
                headings = [heading.strip() for heading in next(reader)]
                if (merit := request.merit(headings)) > best_merit:
                    best, best_merit = cls(file, encoding, separator, headings, above, above + reader.line_num), merit
            if best_merit[0] == len(request.mentioned) > 1:
                break
        if best is None:
            raise mistake(file.name, f"found no header of column names in the first {HEADER_WITHIN} lines.")
        return best

    @property
    def reading(self) -> list[str]:
        return [
            ENCODINGS.get(self.encoding, self.encoding),
            f"separated by {SEPARATORS.get(self.separator) or repr(self.separator)}",
            *[f"{counted(self.lines_above, 'line')} above the header skipped"] * bool(self.lines_above),
        ]

    @property
    def named(self) -> int:
        """The number of fields up to the last that has a heading."""
        return max(place + 1 for place, heading in enumerate(self.headings) if heading)

    @contextmanager
    def body(self) -> Iterator[IO[str]]:
        with _text(self.file, self.encoding) as text:
            for _ in range(self.lines):
                text.readline()
            yield text

    def parse(self, lines: Iterable[str]) -> Iterator[tuple[int, int, list[str]]]:
        """Each record's first and last line, and its fields. Rows may differ only in empty trailing fields."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        first, named, width = self.lines + 1, self.named, len(self.headings)
        try:
            for fields in reader:
                if not "".join(fields).strip(" \t\r\n\u00a0\x1a"):
                    fields = []
                elif len(fields) < named or (len(fields) > width and "".join(fields[named:]).strip()):
                    raise self._ragged(first, len(fields))
                yield first, self.lines + reader.line_num, fields
                first = self.lines + reader.line_num + 1
        except csv.Error as error:
            raise mistake(
                f"{self.file.name}, line {first}", f"a quoted field does not close properly ({error})."
            ) from None

    def line_of(self, row: int) -> int:
        """The slow way through the file, which knows line numbers. It raises any fault on the way."""
        with self.body() as text:
            starts = (first for first, _, fields in self.parse(text) if fields)
            return next((first for place, first in enumerate(starts) if place == row), 0)

    def _ragged(self, line: int, found: int) -> InputError:
        expected = len(self.headings)
        advice = "A value that contains the separator needs quotes." if found > expected else "Complete or remove it."
        problem = f"found {counted(found, 'field')}, and the header has {expected}. {advice}"
        return mistake(f"{self.file.name}, line {line}", problem)


def too_long(name: str) -> InputError:
    return mistake(name, f"found a line of more than {LONGEST_ROW >> 20} MB, the limit for a row.")


def _encoding(file: Stored, table: str) -> str:
    """Judged on the first stretch that is not plain ASCII, which may be far into the file."""
    with file.open() as handle:
        chunks = iter(partial(handle.read, CHUNK), b"")
        sample = bytearray(next((chunk for chunk in chunks if not chunk.isascii()), b""))
        # It must not end within a character, in UTF-16 either.
        while sample[-1:] > b"\x7f" and len(sample) < 2 * CHUNK and (pair := handle.read(2)):
            sample += pair
    return decode(bytes(sample), file.name, file.key, f"Name its encoding in {table}.encoding. {_FORMATS}")[1]


@contextmanager
def _text(file: Stored, encoding: str) -> Iterator[IO[str]]:
    with file.open() as handle:
        try:
            yield io.TextIOWrapper(handle, "utf-8-sig" if encoding == "utf-8" else encoding, newline="")
        except UnicodeError:
            problem = f"is not {ENCODINGS.get(encoding, encoding)} text throughout"
            raise mistake(file.key, f"{file.name} {problem}. Save it as UTF-8, or set the key encoding.") from None
