"""Draws plots as SVG with matplotlib. Titles and legends are left to the page, where they can wrap."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np

from reportgen.exhibits import Guide, Panel
from reportgen.render.charts.canvas import Frame, Pad
from reportgen.render.charts.marks import Marks, Span, gap
from reportgen.render.charts.plots import Floats, Plot, Series, on_axis
from reportgen.render.charts.ticks import TEXT_SIZE, Ticks, name_ticks, number_ticks, shortened, text_width
from reportgen.render.theme import INK, MUTED, RULE, Pen

SLANT = 40  # degrees
HISTOGRAM_HEIGHT = 0.2  # of the y axis
TICK, MIDDLE = 2.5, 0.33 * TEXT_SIZE  # in points: a tick's length, and from a text's baseline to its middle
AREAS = ("bars", "spans", "swarm", "tiles")  # drawn over the grid, and under the guides


def draw(plots: Sequence[Plot]) -> dict[str, str]:
    """The SVG of each plot, by name. A user's own matplotlib settings neither apply nor change."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams["svg.fonttype"] = "none"
        return {plot.name: _draw(plot) for plot in plots}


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
    return number_ticks(plot.panel.y, _reach(plot, curves, 1), 6 if height > 2.32 else 5 if height > 2 else 3, True)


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


def _frame(plot: Plot, x: Ticks, y: Ticks, slanted: bool) -> Frame:
    """From the known size of the labels."""
    panel, (width, height) = plot.panel, plot.points
    left = 6 + y.widest + 12 * bool(panel.y.label)
    bottom = 15 + slanted * x.widest * math.sin(math.radians(SLANT)) + 12 * bool(panel.x.label)
    right = 6.0 if panel.x.names else 13.0
    if slanted:  # the first name leans out to the left
        left = max(left, text_width(x.labels[0]) * math.cos(math.radians(SLANT)) - width / 3 / len(x.labels))
    elif x.labels:  # the last label may reach past the axis's end
        beyond = (x.high - x.places[-1]) / (x.high - x.low) * (width - left - 30)
        right = max(right, text_width(x.labels[-1]) / 2 - beyond)
    return Frame(left, bottom, width - left - right, height - bottom - 6)


def _draw(plot: Plot) -> str:
    matplotlib.rcParams["svg.hashsalt"] = plot.name  # makes ids repeatable, and different between a page's plots
    panel, (width, height) = plot.panel, plot.points
    curves = [series for series in plot.series if series.mark not in ("above", "below")]
    bars = [series for series in plot.series if series.mark in ("above", "below")]
    y = _y_ticks(plot, curves)
    x, slanted = _x_ticks(plot, curves, width - y.widest - 30)
    frame, strip = _frame(plot, x, y, slanted), HISTOGRAM_HEIGHT * (y.high - y.low) * bool(bars)
    ends = (y.high, y.low) if panel.y.names else (y.low - strip, y.high + 0.01 * (y.high - y.low))
    pad = Pad(width, height, frame)
    marks = Marks(pad, Span(x.low, x.high, frame.left, frame.width), Span(*ends, frame.bottom, frame.height), plot)
    across, up = marks.x.places(x.places), marks.y.places(y.places)
    for series in curves:
        if series.mark == "band":
            marks.draw(series)
    if not any(series.mark == "tiles" for series in curves):
        _rules(pad, panel, frame, across, up)
    for place, label in zip(across, x.labels, strict=True):
        if slanted:
            pad.text(place + MIDDLE, frame.bottom - 9, label, MUTED, "right", SLANT)
        else:
            pad.text(place, frame.bottom - 11, label, MUTED, "center")
    for place, label in zip(up, y.labels, strict=True):
        pad.text(frame.left - 3, place - MIDDLE, label, INK if panel.y.names else MUTED, "right")
    _axis_labels(pad, plot, frame)
    marks.histogram(bars, middle=y.low - 0.55 * strip, reach=0.38 * strip)
    for series in curves:
        if series.mark in AREAS:
            marks.draw(series)
    for guide, pen in plot.guides:
        at_x, at_y = _guide_places(guide, panel)
        marks.line(at_x if len(at_x) else [x.low, x.high], at_y if len(at_y) else [y.low, y.high], pen)
    for series in sorted(curves, key=lambda series: series.mark == "points"):
        if series.mark not in ("band", *AREAS):
            marks.draw(series)
    return pad.finish()


def _rules(pad: Pad, panel: Panel, frame: Frame, across: Floats, up: Floats) -> None:
    """Grid lines cross the axis that marks measure."""
    left, bottom, right, top = frame.left, frame.bottom, frame.left + frame.width, frame.bottom + frame.height
    grid = [(x, bottom, x, top) for x in across] if panel.y.names else [(left, y, right, y) for y in up]
    axis = [(left, bottom, right, bottom), *((x, bottom, x, bottom - TICK) for x in across if not panel.x.names)]
    for lines, pen in ((grid, Pen(RULE, width=0.4)), (axis, Pen(MUTED, width=0.5))):
        x, y = np.array([[*line, np.nan, np.nan] for line in lines]).reshape(-1, 2).T
        pad.line(x, y, pen, clipped=False)


def _axis_labels(pad: Pad, plot: Plot, frame: Frame) -> None:
    """A long one slides along sooner than leave the drawing."""
    width, height = plot.points
    under, beside = shortened(plot.panel.x.label, width), shortened(plot.panel.y.label, height + 10)
    pad.text(min(frame.left + frame.width / 2, width - text_width(under) / 2), 4.5, under, INK, "center")
    rise = min(frame.bottom + frame.height / 2, max(height - text_width(beside) / 2, height / 2))
    pad.text(8, rise, beside, INK, "center", 90)
