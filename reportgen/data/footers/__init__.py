"""Removes the rows that are not cases: totals, subtotals, notes and repeated headers.

A word alone never removes a row, since a customer may be called Total. The row must also add up, or be unlike the
cases in what it holds.
"""

from reportgen.data.footers.suspects import Suspects, worth_searching
from reportgen.data.footers.verdicts import find_footers
from reportgen.data.readers.sheet import Sheet
from reportgen.errors import input_error

FEWEST_ROWS = 3  # fewer do not show what a case looks like


def remove_footers(sheet: Sheet) -> None:
    """Remove such rows from the sheet, and refuse any malformed row that is not one of them."""
    footers: list[int] = []
    if sheet.rows >= FEWEST_ROWS and (sheet.malformed or worth_searching(sheet)):
        footers = find_footers(Suspects.of(sheet))
    if faulty := sheet.malformed.keys() - footers:
        raise input_error(sheet.locate(min(faulty)), sheet.malformed[min(faulty)])
    if 0 < len(footers) < sheet.rows:
        sheet.remove_rows(footers)
