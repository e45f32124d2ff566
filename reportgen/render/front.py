"""Keeps page one to one page. Heights are estimates in points, since a trial layout would cost as much as the PDF."""

import re
from itertools import accumulate
from typing import Any

from reportgen.exhibits import MODEL, SAMPLE, column
from reportgen.render.tables import Tabulator
from reportgen.results import Results

LINE_LENGTH = 110  # characters
ASSURED_FINDINGS, MOST_FINDINGS = 3, 8
_PAGE = {"A4": 722, "Letter": 672}
_LINE = 14
_FIXED = 205  # the verdict, the headings, the footnotes and the gaps between them


def lines_of(prose: str) -> int:
    """Roughly, once printed. A paragraph, a list's item, a heading and a table's row each start a line."""
    return sum(1 + len(block) // LINE_LENGTH for block in re.split(r"\n\s*\n|\n(?=\s*(?:[-*+|#]|\d+\.))", prose))


def _lines(text: str, length: int) -> int:
    return -(-len(text) // length)


def _fitting(heights: list[int], room: int, fewest: int) -> int:
    return max(sum(total <= room for total in accumulate(heights)), fewest)


def _room(results: Results) -> int:
    """For the rows of figures and the findings."""
    cover, style = results.cover, results.style
    room = _PAGE[cover.paper] - _FIXED - 37 * bool(style.logo or style.confidentiality)
    room -= 25 * _lines(cover.title, 46) + 20 * _lines(cover.subtitle, 88) + 11 * _lines(cover.basis, 130)
    room -= sum(15 * _lines(value, 96) for _, value in cover.facts)
    return room - (50 + _LINE * lines_of(cover.opinion) if cover.opinion or results.review.findings else 0)


def page_one(results: Results, tabulator: Tabulator) -> dict[str, Any]:
    """The worst few findings have first call on the room, then the figures, and then more findings."""
    cover, measures, findings, room = results.cover, results.measures, results.findings, _room(results)
    index = [MODEL, SAMPLE] if len({sample for _, sample in cover.rows}) > 1 else [MODEL]
    columns = [column(name, measures[name].label, measures[name].format, interval=True) for name in cover.headline]
    rows = [[tabulator.cell(row, each) for each in index + columns] for row in results.headline_rows]
    row_heights = [max(31 if len(rows) <= 2 else 25, 5 + 11 * _lines(row[0].text, 22)) for row in rows]
    finding_heights = [
        5 + _LINE * max(_lines(each.text + " (advice)" * each.advisory, 96), len(each.status.split()))
        for each in findings[:MOST_FINDINGS]
    ]
    shown = _fitting(row_heights, room - sum(finding_heights[:ASSURED_FINDINGS]), fewest=1)
    listed = findings[: _fitting(finding_heights, room - sum(row_heights[:shown]), fewest=1)]
    return {
        "headline": {"index": index, "columns": columns, "rows": rows[:shown], "more": len(rows[shown:])},
        "findings": listed,
        "more_findings": len(findings) - len(listed),
    }
