"""Draws one plot on matplotlib Axes, with margins that fit its measured labels.

matplotlib's constrained layout would find the margins too, but it doubles the time that a plot takes.
"""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Bbox, Transform

from reportgen.exhibits import Guide, Panel
from reportgen.render.charts.marks import GUIDES, Marks, smallest_gap
from reportgen.render.charts.plots import Floats, Plot, Series, on_axis
from reportgen.render.charts.text import font, shorten, text_width
from reportgen.render.charts.ticks import Ticks, name_ticks, number_ticks
from reportgen.render.charts.typeface import TEXT_SIZE
from reportgen.render.theme import INK, MUTED

ROTATION = 40  # The angle, in degrees, for x labels that do not fit horizontally.
SLANTED: dict[str, Any] = {"rotation": ROTATION, "rotation_mode": "anchor", "ha": "right", "va": "center"}
UPRIGHT: dict[str, Any] = {"rotation": 0, "rotation_mode": "default", "ha": "center", "va": "top"}
HISTOGRAM_HEIGHT = 0.2  # The height of the histogram under a plot, as a share of the y range.
# Margins and tick sizes, in points.
EDGE, AXIS_LABEL_ROOM, TICK_LABEL_ROOM, TICK_LABEL_GAP, TICK_LENGTH = 6, 12, 15, 4, 2.5
X, Y = 0, 1


def in_points(figure: Figure) -> Transform:
    """Return the transform for positions in points from a figure's lower left corner."""
    return Affine2D().scale(1 / 72) + figure.dpi_scale_trans


def add_plot(figure: Figure, plot: Plot, left: float = 0, bottom: float = 0) -> None:
    """Draw a plot on a figure, with the lower left corner of its margins at the given position in points."""
    _draw_plot(figure, figure.add_axes((0, 0, 1, 1)), plot, left, bottom)


def replace_plot(figure: Figure, plot: Plot) -> None:
    """Draw a plot in the place of a figure's only one. The result is the same as on a new figure."""
    [axes] = figure.axes
    for mark in [*axes.lines, *axes.patches, *axes.texts]:
        mark.remove()
    _draw_plot(figure, axes, plot, 0, 0)


def _draw_plot(figure: Figure, axes: Axes, plot: Plot, left: float, bottom: float) -> None:
    """Draw a plot on Axes that have no marks. Whatever is set for one plot must be set for every plot."""
    panel = plot.panel
    curves = [series for series in plot.series if series.mark not in ("above", "below")]
    histogram = [series for series in plot.series if series.mark in ("above", "below")]
    y = _y_ticks(plot, curves)
    x, rotated = _x_ticks(plot, curves, plot.points[X] - y.widest(plot.typeface) - 30)
    area = _plotting_area(plot, x, y, rotated)

    to_shares = in_points(figure) + figure.transFigure.inverted()
    axes.set_position(area.translated(left, bottom).transformed(to_shares).bounds)
    axes.patch.set_visible(False)
    _set_ticks(axes, plot, x, y, rotated)
    _set_axis_labels(axes, plot, area)
    strip = HISTOGRAM_HEIGHT * (y.high - y.low) if histogram else 0
    axes.set_xlim(x.low, x.high)
    axes.set_ylim((y.high, y.low) if panel.y.names else (y.low - strip, y.high + 0.01 * (y.high - y.low)))

    marks = Marks(axes, plot)
    marks.histogram(histogram, baseline=y.low - 0.55 * strip, height=0.38 * strip)
    for series in curves:
        marks.draw(series)
    for guide, pen in plot.guides:
        guide_x, guide_y = _guide_positions(guide, panel)
        marks.line(
            guide_x if len(guide_x) else [x.low, x.high], guide_y if len(guide_y) else [y.low, y.high], pen, GUIDES
        )


def _guide_positions(guide: Guide, panel: Panel) -> tuple[Floats, Floats]:
    """Return a guide's x and y positions. They are empty for an axis that the guide runs the whole length of."""
    x, y = zip(*guide.points, strict=True) if guide.points else ([guide.x] * 2, [guide.y] * 2)
    return (
        on_axis(np.array([value for value in x if value is not None], dtype=float), panel.x),
        on_axis(np.array([value for value in y if value is not None], dtype=float), panel.y),
    )


def _values_to_show(plot: Plot, curves: list[Series], axis: int) -> Floats:
    """Return the finite values that an axis's limits must include."""
    is_value_axis = axis == (X if plot.panel.y.names else Y)
    parts = [np.empty(0)]
    for series in curves:
        centres = series.values[axis]
        parts.append(centres)
        if is_value_axis:
            parts.append(series.values[2:].ravel())
            if series.mark == "bars":
                parts.append(np.zeros(1))
        has_width = series.mark in ("tiles", "cloud", "swarm") or (
            series.mark in ("bars", "spans") and not is_value_axis
        )
        if has_width and (len(np.unique(centres)) > 1 or series.mark == "bars"):
            half_width = smallest_gap(centres) / 2
            parts += [centres - half_width, centres + half_width]
    if is_value_axis:
        parts += [_guide_positions(guide, plot.panel)[axis] for guide, _ in plot.guides if not guide.points]
        # A limit that lay on the axis would be hidden by it.
        parts += [np.array([guide.y - abs(guide.y) / 100]) for guide, _ in plot.guides if guide.status and guide.y]
    values = np.concatenate(parts)
    return np.asarray(values[np.isfinite(values)])


def _y_ticks(plot: Plot, curves: list[Series]) -> Ticks:
    """Return the y ticks: category names, or as many round numbers as the plot's height allows."""
    width, height = plot.points
    if plot.panel.y.names:
        every = math.ceil(len(plot.names[Y]) * TEXT_SIZE / (height - 30)) or 1
        return name_ticks(plot.names[Y], 0.42 * width, plot.typeface, every)
    most = 6 if height > 150 else 5 if height > 144 else 3
    return number_ticks(plot.panel.y, _values_to_show(plot, curves, Y), most, round_limits=True)


def _x_ticks(plot: Plot, curves: list[Series], room: float) -> tuple[Ticks, bool]:
    """Return the x ticks for an axis of about `room` points, and whether their labels need rotating."""
    if not plot.panel.x.names:
        return _x_number_ticks(plot, curves, room), False
    names, typeface = plot.names[X], plot.typeface
    widest = name_ticks(names, room, typeface).widest(typeface)
    every = math.ceil((widest + TICK_LABEL_GAP) * len(names) / room) or 1
    # Periods along a line can do with some of their names; categories need them all.
    if every == 1 or (len(names) > 12 and not any(series.mark == "tiles" for series in curves)):
        return name_ticks(names, room, typeface, every), False
    every = math.ceil(len(names) * (TEXT_SIZE + 2) / room)
    return name_ticks(names, min(0.36 * plot.points[Y], 80), typeface, every), True


def _x_number_ticks(plot: Plot, curves: list[Series], room: float) -> Ticks:
    """Return as many ticks as leave a gap between their labels."""
    values = _values_to_show(plot, curves, X)
    if plot.panel.y.names and len(values):  # no mark may touch the edge, except bars that start from zero
        ends = np.array([values.min(), values.max()])
        values = np.where(ends == 0, 0, ends + 0.04 * np.ptp(ends) * np.array([-1, 1]))
    for most in range(8 if room > 330 else 5 if room > 150 else 4, 0, -1):
        ticks = number_ticks(plot.panel.x, values, most, round_limits=False)
        step = np.diff(ticks.positions).min(initial=np.inf) / (ticks.high - ticks.low) * room
        if ticks.widest(plot.typeface) + TICK_LABEL_GAP <= step:
            break
    return ticks


def _plotting_area(plot: Plot, x: Ticks, y: Ticks, rotated: bool) -> Bbox:
    """Return what is left of the plot, in points, after margins that hold its labels."""
    panel, typeface, (width, height) = plot.panel, plot.typeface, plot.points
    left = EDGE + y.widest(typeface) + (AXIS_LABEL_ROOM if panel.y.label else 0)
    bottom: float = TICK_LABEL_ROOM + (AXIS_LABEL_ROOM if panel.x.label else 0)
    right: float = EDGE if panel.x.names else 13
    angle = math.radians(ROTATION)
    if rotated:
        bottom += x.widest(typeface) * math.sin(angle)
    for position, label in zip(x.positions, x.labels, strict=True):  # a label may reach past either end of the axis
        share, label_width = (position - x.low) / (x.high - x.low), text_width(label, typeface)
        to_left, to_right = (label_width * math.cos(angle) + 3, 0) if rotated else (label_width / 2, label_width / 2)
        if share < 0.5:
            left = max(left, (to_left + 1 - share * (width - right)) / (1 - share))
        else:
            right = max(right, (to_right + 1 - (1 - share) * (width - left)) / share)
    return Bbox.from_extents(left, bottom, width - right, height - EDGE)


def _set_ticks(axes: Axes, plot: Plot, x: Ticks, y: Ticks, rotated: bool) -> None:
    """Set the ticks, and grid lines across the value axis. A heatmap has labels alone."""
    panel, label_font = plot.panel, font(plot.typeface)
    is_heatmap = any(series.mark == "tiles" for series in plot.series)
    has_tick_marks = not (is_heatmap or panel.x.names)
    axes.spines["bottom"].set_visible(not is_heatmap)
    axes.xaxis.set_tick_params(
        bottom=has_tick_marks, length=TICK_LENGTH, pad=1.5 if rotated else 2, gridOn=panel.y.names and not is_heatmap
    )
    axes.yaxis.set_tick_params(
        left=False,
        length=0,
        pad=3,
        labelcolor=INK if panel.y.names else MUTED,
        gridOn=not (panel.y.names or is_heatmap),
    )
    slant = SLANTED if rotated else UPRIGHT
    # The margins already fit the labels, so matplotlib need not measure them for a layout.
    axes.set_xticks(x.positions, x.labels, fontproperties=label_font, in_layout=False, **slant)
    axes.set_yticks(y.positions, y.labels, fontproperties=label_font, in_layout=False)


def _set_axis_labels(axes: Axes, plot: Plot, area: Bbox) -> None:
    """Label the axes along the plot's edges. A long label moves off centre to stay inside, and is cut if it must be."""
    typeface, (width, height) = plot.typeface, plot.points
    x_label, x_size = _fitted(plot.panel.x.label, width - 2, plot)
    y_label, y_size = _fitted(plot.panel.y.label, height - 2, plot)
    x_centre = min(area.x0 + area.width / 2, width - 1 - text_width(x_label, typeface, x_size) / 2)
    y_centre = min(area.y0 + area.height / 2, height - 1 - text_width(y_label, typeface, y_size) / 2)
    axes.set_xlabel(x_label, fontproperties=font(typeface, x_size), va="baseline")
    axes.set_ylabel(y_label, fontproperties=font(typeface, y_size), va="baseline")
    axes.xaxis.set_label_coords((x_centre - area.x0) / area.width, (4.5 - area.y0) / area.height)
    axes.yaxis.set_label_coords((8 - area.x0) / area.width, (y_centre - area.y0) / area.height)


def _fitted(label: str, room: float, plot: Plot) -> tuple[str, float]:
    """Return an axis label and its font size. Slightly smaller text is better than a cut."""
    size = TEXT_SIZE if text_width(label, plot.typeface) <= room else TEXT_SIZE - 1
    return shorten(label, room, plot.typeface, size), size
