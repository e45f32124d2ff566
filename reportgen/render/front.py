"""Keeps page one to one page. Heights are estimates in points, since a trial layout would cost as much as the PDF."""

import re
from typing import Any

from reportgen.exhibits import MODEL, SAMPLE, column
from reportgen.render.tables import Tabulator
from reportgen.results import Finding, Results

LINE_LENGTH = 110  # characters
FEWEST_FINDINGS, MOST_FINDINGS = 3, 8
_PAGE = {"A4": 722, "Letter": 672}
_LINE = 14
_FIXED = 205  # the verdict, the headings, the footnotes and the gaps between them


def lines_of(prose: str) -> int:
    """Roughly, once printed. A paragraph, a list's item, a heading and a table's row each start a line."""
    return sum(1 + len(block) // LINE_LENGTH for block in re.split(r"\n\s*\n|\n(?=\s*(?:[-*+|#]|\d+\.))", prose))


def _lines(text: str, length: int) -> int:
    return -(-len(text) // length)


def findings_that_fit(results: Results) -> list[Finding]:
    cover, style = results.cover, results.style
    room = _PAGE[cover.paper] - _FIXED - 37 * bool(style.logo or style.confidentiality)
    room -= 25 * _lines(cover.title, 46) + 20 * _lines(cover.subtitle, 88) + 11 * _lines(cover.basis, 130)
    room -= sum(15 * _lines(value, 96) for _, value in cover.facts)
    room -= sum(
        max(31 if len(cover.rows) <= 2 else 25, 11 * _lines(results.models[model].title, 24)) for model, _ in cover.rows
    )
    if cover.opinion or results.review.findings:
        room -= 50 + _LINE * lines_of(cover.opinion)
    fitting: list[Finding] = []
    for finding in results.findings[:MOST_FINDINGS]:
        room -= 5 + _LINE * max(_lines(finding.text + " (advice)" * finding.advisory, 96), 1 + (" " in finding.status))
        if room < 0 and len(fitting) >= FEWEST_FINDINGS:
            break
        fitting.append(finding)
    return fitting


def headline(results: Results, tabulator: Tabulator) -> dict[str, Any]:
    cover, measures = results.cover, results.measures
    index = [MODEL, SAMPLE] if len({sample for _, sample in cover.rows}) > 1 else [MODEL]
    columns = [column(name, measures[name].label, measures[name].format, interval=True) for name in cover.headline]
    rows = [[tabulator.cell(row, each) for each in index + columns] for row in results.headline_rows]
    return {"index": index, "columns": columns, "rows": rows}
