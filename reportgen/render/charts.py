"""Draws plots as SVG with matplotlib. Titles and legends are left to the page, where they can wrap."""

import math
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform

from reportgen.exhibits import Guide, Panel
from reportgen.render.marks import Marks, gap, line_style
from reportgen.render.plots import Floats, Plot, Series, on_axis
from reportgen.render.theme import FONT, FONT_FILES, INK, MUTED, RULE
from reportgen.render.ticks import TEXT_SIZE, Ticks, name_ticks, number_ticks, shortened, text_width

Labelled = Iterable[tuple[float, str]]

SLANT = 40  # degrees
HISTOGRAM_HEIGHT = 0.2  # of the y axis
STYLE: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": TEXT_SIZE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
}
TICK, MIDDLE = 2.5, 0.33 * TEXT_SIZE  # in points: a tick's length, and from a text's baseline to its middle


def draw(plots: Sequence[Plot]) -> dict[str, str]:
    """The SVG of each plot, by name. A user's own matplotlib settings neither apply nor change."""
    if not any(font.fname == str(FONT_FILES[400]) for font in fontManager.ttflist):
        fontManager.addfont(FONT_FILES[400])
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        canvas = _Canvas()
        return {plot.name: canvas.draw(plot) for plot in plots}


def _guide_places(guide: Guide, panel: Panel) -> tuple[Floats, Floats]:
    """Empty on an axis that the guide runs the whole length of."""
    x, y = zip(*guide.points, strict=True) if guide.points else ([guide.x] * 2, [guide.y] * 2)
    return (
        on_axis(np.array([value for value in x if value is not None], dtype=float), panel.x),
        on_axis(np.array([value for value in y if value is not None], dtype=float), panel.y),
    )


def _reach(plot: Plot, curves: list[Series], axis: int) -> list[Any]:
    """The values that an axis must show."""
    measuring = axis == (0 if plot.panel.y.names else 1)
    values: list[Any] = [series.values[axis] for series in curves]
    if measuring:
        values += [series.values[2:] for series in curves]
        values += [0.0 for series in curves if series.mark == "bars"]
    values += [_guide_places(guide, plot.panel)[axis] for guide, _ in plot.guides if measuring and not guide.points]
    for series in curves:  # marks with a width need room beyond their middles
        middles = series.values[axis]
        if series.mark in ("tiles", "cloud", "swarm") or (series.mark in ("bars", "spans") and not measuring):
            half = gap(middles) / 2 if len(np.unique(middles)) > 1 or series.mark == "bars" else 0
            values += [middles - half, middles + half]
    return values


def _y_ticks(plot: Plot, curves: list[Series]) -> Ticks:
    width, height = plot.size
    if plot.panel.y.names:
        every = math.ceil(len(plot.names[1]) * TEXT_SIZE / (72 * height - 30)) or 1
        return name_ticks(plot.names[1], 0.42 * 72 * width, every)
    return number_ticks(plot.panel.y, _reach(plot, curves, 1), 6 if height > 2.5 else 5 if height > 2 else 3, True)


def _x_ticks(plot: Plot, curves: list[Series], room: float) -> tuple[Ticks, bool]:
    """And whether they must be slanted to fit."""
    panel, names = plot.panel, plot.names[0]
    if not panel.x.names:
        reach = _reach(plot, curves, 0)
        if (
            panel.y.names
            and len(seen := np.concatenate([np.empty(0), *map(np.ravel, reach)]))
            and np.isfinite(seen).any()
        ):
            ends = np.array([np.nanmin(seen), np.nanmax(seen)])
            reach = [ends + 0.04 * np.ptp(ends) * np.array([-1, 1]) * (ends != 0)]  # so that no mark touches the edge
        for most in range(8 if room > 330 else 5 if room > 150 else 4, 0, -1):
            ticks = number_ticks(panel.x, reach, most, padded=False)
            if (ticks.widest + 4) * (len(ticks.labels) - 1) <= room:
                break
        return ticks, False
    upright = name_ticks(names, room)
    every = math.ceil((upright.widest + 4) * len(names) / room) or 1
    # Periods along a line can do with some of their names; categories need them all.
    if every == 1 or (len(names) > 12 and not any(series.mark == "tiles" for series in curves)):
        return name_ticks(names, room, every), False
    return name_ticks(names, min(26 * plot.size[1], 80), math.ceil(len(names) * (TEXT_SIZE + 2) / room)), True


class _Frame(NamedTuple):
    """The plotting area, in points from the drawing's lower left corner."""

    left: float
    bottom: float
    width: float
    height: float

    @classmethod
    def of(cls, plot: Plot, x: Ticks, y: Ticks, slanted: bool) -> "_Frame":
        """From the known size of the labels. Automatic layout would double the cost."""
        panel, (width, height) = plot.panel, (72 * inches for inches in plot.size)
        left = 6 + y.widest + 12 * bool(panel.y.label)
        bottom = 15 + slanted * x.widest * math.sin(math.radians(SLANT)) + 12 * bool(panel.x.label)
        if slanted:  # the first name leans out to the left
            left = max(left, text_width(x.labels[0]) * math.cos(math.radians(SLANT)) - width / 3 / len(x.labels))
        right = 6.0 if panel.x.names else 13.0
        if x.labels and not slanted:  # the last label may reach past the axis's end
            beyond = (x.high - x.places[-1]) / (x.high - x.low) * (width - left - 30)
            right = max(right, text_width(x.labels[-1]) / 2 - beyond)
        return cls(left, bottom, width - left - right, height - bottom - 6)


class _Canvas:
    """One set of axes serves every plot. Rules and labels are plain lines and text, which cost less than ticks."""

    def __init__(self) -> None:
        self.figure = Figure(frameon=False, dpi=72)
        self.svg = FigureCanvasSVG(self.figure)
        self.axes = self.figure.add_axes((0, 0, 1, 1), autoscale_on=False)
        self.axes.set_axis_off()

    def draw(self, plot: Plot) -> str:
        axes, panel = self.axes, plot.panel
        curves = [series for series in plot.series if series.mark not in ("above", "below")]
        bars = [series for series in plot.series if series.mark in ("above", "below")]
        y = _y_ticks(plot, curves)
        x, slanted = _x_ticks(plot, curves, 72 * plot.size[0] - y.widest - 30)
        frame, strip = _Frame.of(plot, x, y, slanted), HISTOGRAM_HEIGHT * (y.high - y.low) * bool(bars)
        self.figure.set_size_inches(*plot.size)
        axes.set_position(tuple(np.divide(frame, np.tile(plot.size, 2) * 72)))
        axes.set_xlim(x.low, x.high)
        axes.set_ylim((y.high, y.low) if panel.y.names else (y.low - strip, y.high + 0.01 * (y.high - y.low)))
        across = axes.transData.transform(np.column_stack([x.places, np.zeros(len(x.places))]))[:, 0]
        up = axes.transData.transform(np.column_stack([np.zeros(len(y.places)), y.places]))[:, 1]
        if not any(series.mark == "tiles" for series in curves):
            self._rules(panel, frame, across, up)
        self._tick_labels(panel, frame, zip(across, x.labels, strict=True), zip(up, y.labels, strict=True), slanted)
        self._axis_labels(plot, frame)
        for guide, pen in plot.guides:
            at_x, at_y = _guide_places(guide, panel)
            axes.plot(at_x if len(at_x) else [x.low, x.high], at_y if len(at_y) else [y.low, y.high], **line_style(pen))
        marks = Marks(axes, panel.y.names, curves, (frame.width, frame.height))
        marks.histogram(bars, middle=y.low - 0.55 * strip, reach=0.38 * strip)
        for series in curves:
            marks.draw(series)
        return self._export(plot.name)

    def _rules(self, panel: Panel, frame: _Frame, across: Floats, up: Floats) -> None:
        """Grid lines cross the axis that marks measure."""
        left, bottom, right, top = frame.left, frame.bottom, frame.left + frame.width, frame.bottom + frame.height
        grid = [(x, bottom, x, top) for x in across] if panel.y.names else [(left, y, right, y) for y in up]
        ticks = [(x, bottom, x, bottom - TICK) for x in across if not panel.x.names]
        for lines, colour, width in ((grid, RULE, 0.4), ([(left, bottom, right, bottom), *ticks], MUTED, 0.5)):
            x, y = np.array([[*line, np.nan, np.nan] for line in lines]).reshape(-1, 2).T
            line = Line2D(x, y, color=colour, linewidth=width, zorder=0.5, transform=IdentityTransform(), clip_on=False)
            self.axes.add_artist(line)

    def _text(self, x: float, y: float, text: str, colour: str, align: str, angle: float = 0) -> None:
        style: dict[str, Any] = {"ha": align, "rotation": angle, "rotation_mode": "anchor", "clip_on": False}
        self.axes.add_artist(Text(x, y, text, color=colour, transform=IdentityTransform(), **style))

    def _tick_labels(self, panel: Panel, frame: _Frame, across: Labelled, up: Labelled, slanted: bool) -> None:
        for x, label in across:
            if slanted:
                self._text(x + MIDDLE, frame.bottom - 9, label, MUTED, "right", SLANT)
            else:
                self._text(x, frame.bottom - 11, label, MUTED, "center")
        for y, label in up:
            self._text(frame.left - 3, y - MIDDLE, label, INK if panel.y.names else MUTED, "right")

    def _axis_labels(self, plot: Plot, frame: _Frame) -> None:
        """A long one slides along sooner than leave the drawing."""
        width, height = (72 * inches for inches in plot.size)
        under, beside = shortened(plot.panel.x.label, width), shortened(plot.panel.y.label, height + 10)
        self._text(min(frame.left + frame.width / 2, width - text_width(under) / 2), 4.5, under, INK, "center")
        rise = min(frame.bottom + frame.height / 2, max(height - text_width(beside) / 2, height / 2))
        self._text(8, rise, beside, INK, "center", 90)

    def _export(self, name: str) -> str:
        # The salt makes ids repeatable between builds, and different between the plots of a page.
        matplotlib.rcParams["svg.hashsalt"] = name
        text = StringIO()
        self.svg.print_svg(text, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))  # type: ignore[no-untyped-call]
        for artist in [*self.axes.lines, *self.axes.patches, *self.axes.texts]:
            artist.remove()
        svg = text.getvalue()
        svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
        svg = re.sub(r"(\.\d\d)\d{3,}", r"\1", svg)  # a hundredth of a point is finer than any printer
        return re.sub(r"\s*\n\s*", " ", svg)
