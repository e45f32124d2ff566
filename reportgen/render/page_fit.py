"""Estimates how much fits on page one. Heights are in points. Measuring would be as slow as writing the PDF."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from reportgen.results import Results

LINE_LENGTH = 110  # The number of characters in a printed line of prose.
ASSURED_FINDINGS, MOST_FINDINGS = 3, 8
_PAGE_HEIGHT = {"A4": 722, "Letter": 672}
_LINE_HEIGHT = 14
_MASTHEAD_HEIGHT = 37
_FIXED_HEIGHT = 205  # the verdict, the headings, the footnotes and the gaps between them


def lines_of(prose: str) -> int:
    """Estimate the printed lines of some Markdown. Each paragraph, list item, heading and table row starts a line."""
    return sum(1 + len(block) // LINE_LENGTH for block in re.split(r"\n\s*\n|\n(?=\s*(?:[-*+|#]|\d+\.))", prose))


def rows_that_fit(results: Results, model_titles: list[str], findings: Sequence[tuple[str, str]]) -> tuple[int, int]:
    """Return how many rows of headline figures, and how many findings, page one has room for: at least one of each.

    `model_titles` has an entry for each row of figures, and `findings` the status and text of each finding, worst
    first. The space goes to the worst few findings, then to the figures, and then to further findings.
    """
    height = _free_height(results)
    least_row_height = 31 if len(model_titles) <= 2 else 25
    row_heights = [max(least_row_height, 5 + 11 * _line_count(title, 22)) for title in model_titles]
    width = 92 if any(status == "inconclusive" for status, _ in findings) else 96  # that word widens its column
    finding_heights = [
        5 + _LINE_HEIGHT * max(_line_count(text, width), len(status.split())) for status, text in findings
    ]
    row_count = _count_within(row_heights, height - sum(finding_heights[:ASSURED_FINDINGS]))
    return row_count, _count_within(finding_heights, height - sum(row_heights[:row_count]))


def _line_count(text: str, line_length: int) -> int:
    return math.ceil(len(text) / line_length)


def _count_within(heights: list[int], limit: int) -> int:
    """Return how many of the first heights add up to no more than the limit, but at least one."""
    return max(sum(total <= limit for total in accumulate(heights)), 1)


def _free_height(results: Results) -> int:
    """Return the height that is left for the rows of figures and the findings."""
    cover, style = results.cover, results.style
    height = _PAGE_HEIGHT[cover.paper] - _FIXED_HEIGHT
    if style.logo or style.confidentiality:
        height -= _MASTHEAD_HEIGHT
    height -= 25 * _line_count(cover.title, 46) + 20 * _line_count(cover.subtitle, 88)
    height -= 11 * _line_count(cover.basis, 130) + sum(15 * _line_count(value, 96) for _, value in cover.facts)
    if cover.opinion or results.review.findings:
        height -= 50 + _LINE_HEIGHT * lines_of(cover.opinion)
    return height
