"""Reads .xlsx, .xlsm, .xlsb, .xls and .ods workbooks. The columns that the spec names show which sheet is meant."""

import zipfile
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from reportgen.data.labels import name_key, spelling
from reportgen.data.readers.choice import choose
from reportgen.data.readers.column_buffers import gather
from reportgen.data.readers.header import Header, check_width, find_header, no_header
from reportgen.data.readers.limits import check_unpacked
from reportgen.data.readers.sheet import HEADER_WITHIN, ReadRequest, Sheet
from reportgen.data.readers.stored import StoredFile, reading
from reportgen.errors import input_error, quote

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def read(file: StoredFile, request: ReadRequest) -> Sheet:
    """Read the worksheet that the spec names, or else the visible one with most of the spec's columns."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with reading(file.name, file.key), file.open() as handle:
        if file.start.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(handle).infolist())
            check_unpacked(size, handle.seek(0, 2), file.name, file.key)
        handle.seek(0)
        book = CalamineWorkbook.from_filelike(handle)
        worksheets = [worksheet for worksheet in book.sheets_metadata if worksheet.typ == SheetTypeEnum.WorkSheet]
        if request.source.sheet is None:
            worksheets = [worksheet for worksheet in worksheets if worksheet.visible == SheetVisibleEnum.Visible]
        opened: dict[str, tuple[CalamineSheet, Header | None]] = {}

        def headings(name: str) -> list[str]:
            worksheet = book.get_sheet_by_name(name, load_merged_cells=False)
            header = find_header(_first_rows(worksheet), request)
            opened[name] = worksheet, header
            return header.headings if header and worksheet.height else []

        name = choose([worksheet.name for worksheet in worksheets], headings, request, file.name, "sheets")
        return _sheet(file, request, *opened[name])


def _rows(worksheet: "CalamineSheet") -> Iterator[list[Any]]:
    """Yield all the sheet's rows. An error, such as #DIV/0!, is its text, as it would be in a CSV file."""
    from python_calamine import CellError

    for row in worksheet.iter_rows(preserve_errors=True, empty_as_none=True) if worksheet.height else []:
        yield [cell.value if type(cell) is CellError else cell for cell in row]


def _texts(row: list[Any]) -> list[str]:
    return ["" if cell is None else spelling(cell).strip() for cell in row]


def _first_rows(worksheet: "CalamineSheet") -> list[list[str]]:
    return [_texts(row) for row in islice(_rows(worksheet), 2 * HEADER_WITHIN)]


def _sheet(file: StoredFile, request: ReadRequest, worksheet: "CalamineSheet", header: Header | None) -> Sheet:
    """Collect the worksheet's non-blank rows below the header into a `Sheet`."""
    title, row_numbers = f"sheet {quote(worksheet.name)}", array("i")
    if header is None:
        raise no_header(f"{file.name}, {title}", "row", request)
    if not header.height:
        check_width(header, _first_rows(worksheet), file.name, request)
    indices = request.column_positions(header.headings, file.name).values()
    # Text that is joined into one cell is a CSV file that was opened with the wrong separator.
    if len(indices) == 1 and name_key(header.headings[min(indices)]) not in request.mentioned:
        raise input_error(f"{file.name}, {title}", "found just one column. Use Text to Columns, or give the CSV file.")

    def filled_rows() -> Iterator[list[Any]]:
        for number, row in islice(enumerate(_rows(worksheet), 1), header.end, None):
            if any(row[index] is not None and str(row[index]).strip() for index in indices):
                row_numbers.append(number)
                yield row

    rows, load = gather(filled_rows(), max(indices) + 1, file.name)
    remarks = [f"workbook, {title}", *header.remarks("row")]
    return Sheet(
        file.name, request, header.headings, rows, load, remarks, lambda row: f"{title}, row {row_numbers[row]}"
    )
