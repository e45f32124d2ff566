"""Draws each kind of mark in a plot's frame."""

from typing import Any, NamedTuple

import numpy as np

from reportgen.render.charts.canvas import Pad
from reportgen.render.charts.plots import Floats, Plot, Series
from reportgen.render.charts.shades import WHITE, is_dark
from reportgen.render.theme import INK, Pen

DOT_SIZES = 6
TILE_TEXT_SIZE = 7


def gap(values: Floats) -> float:
    """Between the nearest two."""
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    return float(steps.min()) if len(steps) else 1.0


class Span(NamedTuple):
    """An axis: the values at its two ends, and its start and length in points."""

    first: float
    last: float
    start: float
    length: float

    @property
    def range(self) -> float:
        return abs(self.last - self.first)

    def places(self, values: Any) -> Floats:
        shares = (np.asarray(values, dtype=float) - self.first) / (self.last - self.first)
        return np.asarray(self.start + shares * self.length)


class Marks:
    def __init__(self, pad: Pad, x: Span, y: Span, plot: Plot) -> None:
        self.pad, self.x, self.y, self.sideways = pad, x, y, plot.panel.y.names
        bars = [each.values[int(self.sideways)] for each in plot.series if each.mark in ("bars", "spans")]
        self.bar_room = 0.76 * gap(np.concatenate([np.empty(0), *bars]))
        self.most = max((each.amounts.max() for each in plot.series if each.mark == "cloud"), default=1) or 1

    def draw(self, series: Series) -> None:
        x, y = series.values[:2]
        if series.mark in ("line", "dashes"):
            self.line(x, y, series.pen)
        elif series.mark == "steps":
            self.line(x.repeat(2)[:-1], y.repeat(2)[1:], series.pen)
        elif series.mark == "stairs":
            self.line(x.repeat(2)[1:], y.repeat(2)[:-1], series.pen)
        else:
            getattr(self, f"_{series.mark}")(series)

    def line(self, x: Any, y: Any, pen: Pen) -> None:
        self.pad.line(self.x.places(x), self.y.places(y), pen)

    def _turned(self, across: Any, along: Any) -> tuple[Any, Any]:
        """Between (x, y) and (the axis that marks stand on, the axis that they measure), either way."""
        return (along, across) if self.sideways else (across, along)

    def _seats(self, series: Series, room: float) -> tuple[Floats, Floats, float]:
        across, along = self._turned(*series.values[:2])
        seat, seats = series.seat
        return across + room * ((seat + 0.5) / seats - 0.5), along, room / seats

    def _boxes(self, sides: tuple[Any, Any], ends: tuple[Any, Any], colours: list[str] | str) -> None:
        x, y = self._turned(sides, ends)
        (left, right), (bottom, top) = map(self.x.places, x), map(self.y.places, y)
        corners = np.stack(np.broadcast_arrays(left, bottom, left, top, right, top, right, bottom), -1)
        known = np.isfinite(corners).all(axis=1)
        shades = np.broadcast_to(np.array(colours), len(corners))
        for colour in dict.fromkeys(shades[known]):
            self.pad.shapes(corners[known & (shades == colour)].reshape(-1, 4, 2), colour)

    def _whiskers(self, series: Series, across: Floats, colour: str) -> None:
        if len(series.values) > 2:
            ends = np.column_stack([*series.values[2:], across * np.nan]).ravel()
            self.line(*self._turned(np.repeat(across, 3), ends), Pen(colour, width=0.6))

    def _dots(self, x: Floats, y: Floats, colour: str, size: float) -> None:
        self.pad.dots(self.x.places(x), self.y.places(y), colour, size)

    def _points(self, series: Series) -> None:
        across, along, _ = self._seats(series, 0.7)
        self._whiskers(series, across, series.pen.colour)
        x, y = self._turned(across, along)
        colours = np.array(series.colours or [series.pen.colour] * len(x))
        for colour in dict.fromkeys(colours):
            self._dots(x[colours == colour], y[colours == colour], colour, 3.2)

    def _bars(self, series: Series) -> None:
        across, along, width = self._seats(series, self.bar_room)
        self._boxes((across - width / 2, across + width / 2), (0, along), series.colours or series.pen.colour)
        self._whiskers(series, across, INK)

    def _spans(self, series: Series) -> None:
        across, _, width = self._seats(series, self.bar_room)
        sides = (across - width / 2, across + width / 2)
        self._boxes(sides, (series.values[2], series.values[3]), series.colours or series.pen.colour)

    def _band(self, series: Series) -> None:
        x, _, low, high = series.values[:, np.isfinite(series.values[[0, 2, 3]]).all(axis=0)]
        outline = self.x.places(np.r_[x, x[::-1]]), self.y.places(np.r_[low, high[::-1]])
        self.pad.shapes(np.column_stack(outline)[None], series.pen.colour)

    def _cloud(self, series: Series) -> None:
        x, y = series.values[:2]
        sizes = np.ceil(DOT_SIZES * np.sqrt(series.amounts / self.most))
        colours = np.array(series.colours or [series.pen.colour] * len(x))
        for size, colour in sorted(set(zip(sizes, colours, strict=True)), reverse=True):
            chosen = (sizes == size) & (colours == colour)
            if size:
                self._dots(x[chosen], y[chosen], colour, (1 + 0.75 * size) * min(self.x.length / 110, 1.2))

    def _swarm(self, series: Series) -> None:
        """Rows at one spot are stacked. The square root keeps the sparse tails in sight."""
        across, along = self._turned(*series.values[:2])
        _, spot = np.unique(np.stack([across, along]), axis=1, return_inverse=True)
        totals = np.bincount(spot, series.amounts)[spot]
        busiest = np.array([totals[across == name].max() for name in range(int(across.max()) + 1) if name in across])
        thickness = 0.1 + 0.75 * np.sqrt(totals / busiest[np.unique(across, return_inverse=True)[1]].clip(1e-300))
        order = np.argsort(spot, kind="stable")
        before = np.empty(len(order))
        before[order] = np.cumsum(series.amounts[order]) - series.amounts[order]
        before -= np.array([before[spot == each].min() for each in range(spot.max() + 1)])[spot]
        low, high = (across + thickness * ((before + part) / totals.clip(1e-300) - 0.5) for part in (0, series.amounts))
        span = (self.x if self.sideways else self.y).range
        half = min(max(gap(along), span / 200), span / 50) / 2
        self._boxes((low, high), (along - half, along + half), series.colours or series.pen.colour)

    def _tiles(self, series: Series) -> None:
        x, y = series.values[:2]
        steps = (gap(x), gap(y))
        sides = [(middle - 0.48 * step, middle + 0.48 * step) for middle, step in zip((x, y), steps, strict=True)]
        self._boxes(*self._turned(*sides), series.colours or series.pen.colour)
        width, height = (span.length * step / span.range for span, step in zip((self.x, self.y), steps, strict=True))
        if height > TILE_TEXT_SIZE and width > 0.53 * TILE_TEXT_SIZE * max(map(len, series.texts), default=0):
            baselines = self.y.places(y) - 0.33 * TILE_TEXT_SIZE
            for across, up, text, colour in zip(
                self.x.places(x), baselines, series.texts, series.colours, strict=False
            ):
                self.pad.text(across, up, text, WHITE if is_dark(colour) else INK, "center", size=TILE_TEXT_SIZE)

    def histogram(self, bars: list[Series], middle: float, reach: float) -> None:
        tallest = max((np.nan_to_num(series.values[1]).max() for series in bars), default=0) or 1
        for series in bars:
            x, share = series.values[:2]
            half = 0.4 * min(gap(x), self.x.range / 8)
            tip = middle + share / tallest * (reach if series.mark == "above" else -reach)
            self._boxes((x - half, x + half), (middle, tip), series.pen.colour)
