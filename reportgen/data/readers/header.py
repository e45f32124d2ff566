"""Finds the header among the first rows of a text file or a worksheet."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from reportgen.data.labels import MISSING_NUMBERS, name_key
from reportgen.data.readers.sheet import HEADER_WITHIN, ReadRequest
from reportgen.errors import InputError, input_error
from reportgen.wording import counted

TextRow = list[str]
_NUMBER = re.compile(r"[-+−(]?[$€£]? ?[.,]?[0-9][0-9.,' \u00a0]*(?:[eE][-+]?[0-9]+)? ?[%€]?\)?")


class Header(NamedTuple):
    """Holds the column headings, and says which rows they take up."""

    headings: TextRow
    above: int  # The number of rows before the header.
    height: int  # The number of rows in the header, or 0 if the spec gives the names.

    @property
    def end(self) -> int:
        return self.above + self.height

    def remarks(self, unit: str) -> list[str]:
        """Return the report's remarks on an unusual header. `unit` is "line" or "row"."""
        remarks = [f"{counted(self.above, unit)} above the header skipped"] if self.above else []
        if self.height != 1:
            remarks.append(f"header of {counted(self.height, unit)}" if self.height else "columns named in the spec")
        return remarks


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_header(rows: Sequence[TextRow], request: ReadRequest) -> Header | None:
    """Return the header, or the names in the key `columns`, or None if there is neither."""
    scores = [request.header_score(row) for row in rows[:HEADER_WITHIN]]
    header = None
    if any(map(any, scores)) and not _is_data(rows[(best := scores.index(max(scores)))], rows[best + 1 :], request):
        header = _with_neighbours(Header(rows[best], best, 1), rows, request)
    names = request.source.columns or (None if header else request.main_columns)
    # A copy of the file that does have these names in a header may have them in another order.
    if names is None or (header and _keys(header.headings) == _keys(names)):
        return header
    return Header(list(names), 0, 0)


def no_header(where: str, unit: str, request: ReadRequest) -> InputError:
    """Return the error for a source in which no header was found."""
    advice = f"If the first {unit} is data, name the columns in {request.table}.columns"
    return input_error(where, f"found no header of column names in the first {HEADER_WITHIN} {unit}s. {advice}.")


def check_width(header: Header, rows: Sequence[TextRow], file: str, request: ReadRequest) -> None:
    """Refuse a list of names that is longer or shorter than the rows."""
    widths = Counter(len(row) for row in rows if any(row))
    if header.height or not widths:
        return
    width = widths.most_common(1)[0][0]
    filled = max(index + 1 for row in rows if len(row) == width for index, cell in enumerate(row) if cell)
    if not filled <= len(header.headings) <= width:
        found = counted(len(header.headings), "name")
        raise input_error(f"{request.table}.columns", f"found {found}, and {file} has {counted(filled, 'column')}.")


def _keys(headings: Sequence[str]) -> set[str]:
    return {name_key(heading) for heading in headings if heading}


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not is_number(cell) and cell.lower() not in MISSING_NUMBERS


def _below(rows: Sequence[TextRow], index: int) -> TextRow:
    """Return the filled cells of one column."""
    return [row[index] for row in rows if index < len(row) and row[index]]


def _heads_numbers(row: TextRow, rest: Sequence[TextRow]) -> bool:
    """Return whether a word of the row stands above a column of numbers."""
    columns = (_below(rest, index) for index, cell in enumerate(row) if _is_word(cell))
    return any(sum(map(is_number, cells)) > len(cells) / 2 for cells in columns)


def _is_data(row: TextRow, rest: Sequence[TextRow], request: ReadRequest) -> bool:
    """Return whether the likeliest header is in fact like the rows below it."""
    rest = [other for other in rest if other != row]
    cells = {index: cell for index, cell in enumerate(row) if cell}
    # pandas numbers the columns of an array.
    counting = [list(map(str, range(start, start + len(cells)))) for start in (0, 1)]
    if list(cells.values()) in counting and len(cells) > 2:
        return False
    numbers = sum(map(is_number, cells.values()))
    if numbers == len(cells):
        return True
    recurring = {index for index, cell in cells.items() if _is_word(cell) and cell in _below(rest, index)}
    others = ["" if index in recurring else cell for index, cell in enumerate(row)]
    if _heads_numbers(others, rest):
        return False
    named = request.header_score([cell for cell in others if _is_word(cell)])[0]
    return not named and (numbers > 0 or len(recurring) > len(cells) / 2)


def _with_neighbours(header: Header, rows: Sequence[TextRow], request: ReadRequest) -> Header:
    """Add the rows above and below that belong to the header, as they do where its cells are merged."""
    while header.end < len(rows) and _is_lower_row(header.headings, rows[header.end], rows[header.end + 1 :], request):
        header = Header(_joined(header.headings, rows[header.end], request), header.above, header.height + 1)
    while header.above and _is_upper_row(rows[header.above - 1], header.headings, rows[header.end :], request):
        joined = _joined(rows[header.above - 1], header.headings, request)
        header = Header(joined, header.above - 1, header.height + 1)
    return header


def _is_lower_row(upper: TextRow, lower: TextRow, rest: Sequence[TextRow], request: ReadRequest) -> bool:
    """Return whether the row `lower` continues the header above it."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    first = next(index for index, cell in enumerate(upper) if cell)
    # A merged cell is saved as its text and then blanks, or as its text several times.
    spanned = [
        index
        for index, (top, bottom) in enumerate(pairs)
        if index > first and bottom and top in ("", pairs[index - 1][0]) and _below(rest, index)
    ]
    if not spanned:
        return False
    if not any(map(is_number, lower)) and not _is_data(lower, rest, request):
        return _heads_numbers(lower, rest) or request.header_score(lower)[0] > 0
    # Headings such as years: every heading that spans no others must then be merged downwards.
    alone = [pair for index, pair in enumerate(pairs) if pair[0] and not {index, index + 1}.intersection(spanned)]
    return bool(alone) and not any(bottom for _, bottom in alone) and all(lower[index - 1] for index in spanned)


def _is_upper_row(upper: TextRow, lower: TextRow, rest: Sequence[TextRow], request: ReadRequest) -> bool:
    """Return whether the row `upper` belongs to the header below it, and is not a title."""
    filled = [cell for cell in upper if cell]
    if not filled or filled[0].endswith(":") or filled[0].startswith("#"):
        return False
    pairs = enumerate(zip_longest(upper, lower, fillvalue=""))
    unnamed = [top for index, (top, bottom) in pairs if top and not bottom and _below(rest, index)]
    if len(filled) == 1:  # a title, unless it stands beside the first column
        return not upper[0] and bool(unnamed or _repeated(lower))
    if unnamed and len(upper) >= len(lower):
        return True
    joined = _joined(upper, lower, request)
    return (
        len(_repeated(joined)) < len(_repeated(lower))
        or request.header_score(joined)[0] > request.header_score(lower)[0]
    )


def _repeated(headings: TextRow) -> set[str]:
    return {heading for heading, times in Counter(headings).items() if heading and times > 1}


def _joined(upper: TextRow, lower: TextRow, request: ReadRequest) -> TextRow:
    """Name each column by its lowest heading, with its group in front if that heading is repeated or a number."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    repeated, names, group = _repeated(lower), [], ""
    for top, bottom in pairs:
        group = top or group
        full = f"{group} {bottom}".strip()
        usual = full if bottom in repeated or is_number(bottom) else bottom
        # The spec may have chosen another of the column's names.
        choices = [usual, full, top] if bottom else [top]
        names.append(next((name for name in choices if request.header_score([name])[0]), choices[0]))
    return names
