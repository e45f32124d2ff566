"""Draws a page's plots and trees as SVG, in the second process as far as that is quicker.

Titles and legends are left to the page, where they can wrap.
"""

import sys
from collections.abc import Iterable, Sequence
from functools import partial

from reportgen.render.charts.plots import Plot
from reportgen.render.charts.tree_layout import TreeLayout
from reportgen.workers import second_process

Drawing = Plot | TreeLayout

HEAD_START = 18  # the plots that the second process draws in the time that this one takes to import matplotlib
MOST_IN_A_BATCH = 3


def _batches(figures: Iterable[Sequence[Drawing]]) -> list[Sequence[Drawing]]:
    """Split each figure's drawings into the parts that one process takes at a time."""
    return [each[start : start + MOST_IN_A_BATCH] for each in figures for start in range(0, len(each), MOST_IN_A_BATCH)]


def start_drawing(figures: Iterable[Sequence[Drawing]]) -> None:
    """Have the second process draw these figures now, so that `draw` finds them ready if they are still the same."""
    for batch in _batches(figures):
        second_process.start_early(partial(draw_here, batch))


def draw(figures: Iterable[Sequence[Drawing]]) -> dict[str, str]:
    """Return the `<svg>` element of each figure's drawings, by name."""
    head_start = HEAD_START if second_process.is_free() and "matplotlib.figure" not in sys.modules else 0
    submitted = {second_process.submit(partial(draw_here, batch)): len(batch) for batch in _batches(figures)}
    if sum(size for pending, size in submitted.items() if pending.waiting) > head_start:
        for pending in reversed(submitted):  # the second process works from the other end
            if pending.take_back():
                pending.make_here()
    return {name: svg for pending in submitted for name, svg in pending.result().items()}


def draw_here(drawings: Sequence[Drawing]) -> dict[str, str]:
    """Return each drawing's `<svg>` element, by name, without the second process."""
    from reportgen.render.charts.figures import drawing_svg  # late, since most builds need no matplotlib

    return {drawing.name: drawing_svg(drawing) for drawing in drawings}
