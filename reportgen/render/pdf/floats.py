"""Fills a page that a figure would leave a third empty by starting the next one. CSS cannot do this.

The figure floats past the table after it or, if there is none, is drawn a little smaller. Figures keep their order
and their section, and so do tables.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from reportgen.render.html import html_page
from reportgen.render.outline import ChartFigure, Outline, Part, Table, TreeFigure
from reportgen.render.pdf.engines import Engine, Layout, Pages

MOST_CHANGES = 3  # Each takes another layout of the whole report.
LARGEST_GAP = 1 / 3  # As a share of the page's height, with its bottom margin.
SMALLEST_SCALE = 0.72  # Below this, a chart's labels are hard to read.
_RESERVE = 62  # The points of a gap that a figure cannot use: the page's bottom margin, and a little more.
_FIGURE = re.compile(r"(<figure\b[^>]*>\s*<figcaption><b)(>Figure (\d+)\..*?</figure>)", re.DOTALL)
# Marks that take no room: where the text before a figure ends, at its caption, and where it ends.
_MARK = r'<div id="{}-figure-\3" style="position: absolute; width: 1px; height: 1px"></div>'
_MARKED = _MARK.format("before") + r'\1 id="at-figure-\3"\2' + _MARK.format("after")


def lay_out_with_floats(outline: Outline, engine: Engine, meanwhile: Callable[[], object]) -> Layout:
    """Lay the report out, and again after each change that fills a gap. `meanwhile` overlaps the first layout."""
    scales: dict[str, float] = {}  # by the figure's number
    layout = engine.lay_out(_page(outline, scales), outline, meanwhile)
    for _ in range(MOST_CHANGES):
        if (changed := _with_first_gap_filled(outline, scales, layout.pages)) is None:
            break
        outline, scales = changed
        layout = engine.lay_out(_page(outline, scales), outline)
    return layout


def _page(outline: Outline, scales: dict[str, float]) -> str:
    css = "".join(
        f"#before-figure-{number} + figure {drawing} {{ width: {scale:.0%}; min-width: 0 }}"
        for number, scale in scales.items()
        for drawing in (".panel img", ".panel svg", "> img", "> svg")
    )
    html = _FIGURE.sub(_MARKED, html_page(outline, "print"))
    return html.replace("</style>", f"{css}</style>", 1)


def _with_first_gap_filled(
    outline: Outline, scales: dict[str, float], pages: Pages
) -> tuple[Outline, dict[str, float]] | None:
    """Return the outline and the figures' scales after one more change, or None if no change would fill a gap."""
    for part in outline.parts:
        for index, node in enumerate(part.exhibits):
            if not isinstance(node, ChartFigure | TreeFigure):
                continue
            number = node.label.split()[-1]
            before, start, end = (pages.places.get(f"{mark}-figure-{number}") for mark in ("before", "at", "after"))
            if not (before and start and end and before.page < start.page):
                continue
            if before.room_below < LARGEST_GAP * pages.height:
                continue
            if index + 1 < len(part.exhibits) and isinstance(part.exhibits[index + 1], Table):
                return _with_exhibits_swapped(outline, part, index), scales
            excess = (start.room_below - end.room_below) - (before.room_below - _RESERVE)
            scale = 1 - excess / _drawn_height(outline, node)
            if start.page == end.page and number not in scales and SMALLEST_SCALE <= scale < 1:
                return outline, scales | {number: scale}
    return None


def _with_exhibits_swapped(outline: Outline, part: Part, index: int) -> Outline:
    exhibits = list(part.exhibits)
    exhibits[index], exhibits[index + 1] = exhibits[index + 1], exhibits[index]
    return replace(
        outline, parts=[replace(part, exhibits=exhibits) if each is part else each for each in outline.parts]
    )


def _drawn_height(outline: Outline, figure: ChartFigure | TreeFigure) -> float:
    """Return the height in points of a figure's drawings, without the text around them."""
    if isinstance(figure, TreeFigure):
        names = [outline.drawings.trees[figure.label].name]
    else:
        chart = outline.drawings.charts[figure.label]
        names = [plot.name for plot in chart.plots[:: chart.per_row]]  # one from each row
    return sum(outline.drawings.sizes[name][1] for name in names)
