"""Draws plots as SVG with matplotlib. Titles and legends are left to the page, where they can wrap."""

import re
from collections.abc import Sequence
from io import StringIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator

from reportgen.exhibits import Axis
from reportgen.formats import number
from reportgen.render.plots import Plot, Series
from reportgen.render.theme import FONT, FONT_FILES, INK, MUTED, RULE, Pen

TEXT_SIZE = 8  # points
HISTOGRAM_HEIGHT = 0.2  # of the y axis
STYLE: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": TEXT_SIZE,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # spares the search for a free place for the (empty) title
    "grid.color": RULE,
    "grid.linewidth": 0.4,
    "xtick.color": MUTED,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.5,
    "xtick.major.pad": 2.5,
    "ytick.color": MUTED,
    "ytick.left": False,
    "ytick.major.size": 0,
    "ytick.major.pad": 3,
}


def draw(plots: Sequence[Plot]) -> dict[str, str]:
    """The SVG of each plot, by name. A user's own matplotlib settings neither apply nor change."""
    if not any(font.fname == str(FONT_FILES[400]) for font in fontManager.ttflist):
        fontManager.addfont(FONT_FILES[400])
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        canvas = _Canvas()
        return {plot.name: canvas.draw(plot) for plot in plots}


def _line_style(pen: Pen) -> dict[str, Any]:
    return {"color": pen.colour, "linewidth": pen.width, "linestyle": (0, pen.dashes) if pen.dashes else "-"}


def _scale(axis: Axis, values: list[Any], most_ticks: int, padded: bool) -> tuple[float, float, list[float]]:
    """The axis's ends and ticks."""
    seen = np.concatenate([np.empty(0), *map(np.ravel, values)])
    seen = seen[np.isfinite(seen)] if np.isfinite(seen).any() else np.array([0.0, 1.0])
    low, high = seen.min() if axis.low is None else axis.low, seen.max() if axis.high is None else axis.high
    if high - low < 1e-9 * max(abs(high), 1e-3):
        high = low + max(abs(low) / 10, 0.01)
    ticks = np.asarray(MaxNLocator(most_ticks, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    slack = 1e-9 * (high - low)
    if padded:  # out to the nearest ticks, unless a dip barely passes one
        if axis.low is None and ticks[ticks > low][0] - low > 0.1 * (ticks[1] - ticks[0]):
            low = ticks[ticks <= low + slack][-1]
        high = ticks[ticks >= high - slack][0] if axis.high is None else high
    return float(low), float(high), [tick for tick in ticks if low - slack <= tick <= high + slack]


class _Canvas:
    """One set of axes serves every plot, since making axes and ticks costs more than drawing on them."""

    def __init__(self) -> None:
        self.figure = Figure(frameon=False)
        self.svg = FigureCanvasSVG(self.figure)
        self.axes = self.figure.add_axes((0, 0, 1, 1), frame_on=True, autoscale_on=False)
        self.axes.patch.set_visible(False)

    def draw(self, plot: Plot) -> str:
        axes, panel = self.axes, plot.panel
        curves = [series for series in plot.series if series.mark not in ("above", "below")]
        bars = [series for series in plot.series if series.mark in ("above", "below")]
        heights = [series.values[1:] for series in curves] + [
            guide.y for guide, _ in plot.guides if guide.y is not None
        ]
        left, right, x_ticks = _scale(
            panel.x, [series.values[0] for series in curves], 5 if plot.size[0] > 3 else 4, False
        )
        bottom, top, y_ticks = _scale(panel.y, heights, 6 if plot.size[1] > 2.5 else 5, padded=True)
        strip = HISTOGRAM_HEIGHT * (top - bottom) * bool(bars)
        axes.set_xlim(left, right)
        axes.set_ylim(bottom - strip, top + 0.01 * (top - bottom))
        y_labels = [number(tick, panel.y.format) for tick in y_ticks]
        axes.set_xticks(x_ticks, [number(tick, panel.x.format) for tick in x_ticks])
        axes.set_yticks(y_ticks, y_labels)
        self._place(plot, widest_tick=max(map(len, y_labels), default=0))
        for guide, pen in plot.guides:
            across = [(left, guide.y), (right, guide.y)] if guide.x is None else [(guide.x, bottom), (guide.x, top)]
            axes.plot(*zip(*(guide.points or across), strict=True), **_line_style(pen))
        self._histogram(bars, middle=bottom - 0.55 * strip, reach=0.38 * strip)
        for series in curves:
            self._series(series)
        return self._export(plot.name)

    def _place(self, plot: Plot, widest_tick: int) -> None:
        """Margins in points, from the known size of the labels. Automatic layout would double the cost."""
        width, height = (72 * inches for inches in plot.size)
        left, bottom = 17 + 0.58 * TEXT_SIZE * widest_tick, 27
        inner = (width - left - 13, height - bottom - 6)
        self.figure.set_size_inches(*plot.size)
        self.axes.set_position((left / width, bottom / height, inner[0] / width, inner[1] / height))
        self.axes.set_xlabel(plot.panel.x.label)
        self.axes.set_ylabel(plot.panel.y.label)
        self.axes.xaxis.set_label_coords(0.5, -16 / inner[1])
        self.axes.yaxis.set_label_coords((10 - left) / inner[0], 0.5)

    def _series(self, series: Series) -> None:
        x, y, *interval = series.values
        if series.mark != "points":
            self.axes.plot(
                x,
                y,
                drawstyle="steps-pre" if series.mark == "steps" else "default",
                **_line_style(series.pen),
            )
            return
        if interval:
            ends = np.column_stack([*interval, x * np.nan]).ravel()
            self.axes.plot(np.repeat(x, 3), ends, color=series.pen.colour, linewidth=0.6)
        self.axes.plot(x, y, "o", color=series.pen.colour, markersize=3.2, markeredgewidth=0, clip_on=False, zorder=3)

    def _histogram(self, bars: list[Series], middle: float, reach: float) -> None:
        tallest = max((np.nan_to_num(series.values[1]).max() for series in bars), default=0) or 1
        for series in bars:
            x, share = np.nan_to_num(series.values)
            half = 0.4 * (x[1] - x[0])
            tip = middle + share / tallest * (reach if series.mark == "above" else -reach)
            base = np.full_like(tip, middle)
            corners = (
                np.column_stack([x - half, x - half, x + half, x + half]),
                np.column_stack([base, tip, tip, base]),
            )
            self.axes.fill(corners[0].ravel(), corners[1].ravel(), facecolor=series.pen.colour, linewidth=0)

    def _export(self, name: str) -> str:
        # The salt makes ids repeatable between builds, and different between the plots of a page.
        matplotlib.rcParams["svg.hashsalt"] = name
        text = StringIO()
        self.svg.print_svg(text, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))  # type: ignore[no-untyped-call]
        for artist in [*self.axes.lines, *self.axes.patches]:
            artist.remove()
        svg = text.getvalue()
        svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
        svg = re.sub(r"(\.\d\d)\d{3,}", r"\1", svg)  # a hundredth of a point is finer than any printer
        return re.sub(r"\s*\n\s*", " ", svg)
