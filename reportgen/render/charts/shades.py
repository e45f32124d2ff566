"""Maps numbers to colours, for heatmaps and shaded marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.exhibits import Axis, Chart
from reportgen.render.theme import ACCENT, MODEL_COLOURS, MUTED, Pen
from reportgen.wording import number

STEPS = 10  # few colours make a small drawing, since shapes of one colour share a path
WHITE, PALEST, MIDDLE = "#ffffff", "#eef2f6", "#d4d8de"


def blend(first: str, second: str, share: float) -> str:
    """Return the colour that lies `share` of the way from the first to the second."""
    ends = [np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) for colour in (first, second)]
    return "#" + bytes(np.round((1 - share) * ends[0] + share * ends[1]).astype(np.uint8)).hex()


def is_dark(colour: str) -> bool:
    """Return whether text on this colour should be white."""
    return bool(np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) @ [0.3, 0.59, 0.11] < 135)


@dataclass(frozen=True)
class Shades:
    """A chart's colour scale. It has two hues if it spans zero or its ends have names, and otherwise one."""

    axis: Axis
    low: float
    high: float
    ends: tuple[str, str] | None

    @classmethod
    def of(cls, chart: Chart, values: Sequence[float | None]) -> "Shades":
        """Return the scale that covers the values, within any limits that the chart sets."""
        axis, known = chart.shades or Axis(label=""), [value for value in values if value is not None] or [0.0]
        low, high = min(known) if axis.low is None else axis.low, max(known) if axis.high is None else axis.high
        if low < 0 < high:  # so that the palest colour means zero
            low, high = -max(-low, high), max(-low, high)
        return cls(axis.but(format="percent") if axis.format == "step" else axis, low, high, chart.shade_ends)

    def colour(self, value: float | None) -> str:
        """Return a value's colour, rounded to one of the scale's steps. A missing value is grey."""
        if value is None:
            return MUTED
        share = round(STEPS * min(max((value - self.low) / (self.high - self.low or 1), 0), 1)) / STEPS
        if not self.ends and not self.low < 0 < self.high:
            return blend(PALEST, ACCENT, share)
        middle = MIDDLE if self.ends else PALEST
        return blend(middle, ACCENT, 1 - 2 * share) if share < 0.5 else blend(middle, MODEL_COLOURS[1], 2 * share - 1)

    def paint(self, values: Sequence[float | None]) -> tuple[list[str], list[str]]:
        """Return each value's colour, and its text."""
        colours = {value: self.colour(value) for value in set(values)}
        return [colours[value] for value in values], [number(value, self.axis.format) for value in values]

    @property
    def legend(self) -> list[tuple[str, Pen]]:
        """Return the legend's entries for the ends of the scale, and for its middle if the ends have no names."""
        values = [self.low, self.high] if self.ends else [self.low, (self.low + self.high) / 2, self.high]
        words = self.ends or [number(value, self.axis.format) for value in values]
        prefix = f"{self.axis.label}: " if self.axis.label else ""
        return [(prefix + word, Pen(self.colour(value), (), 5)) for word, value in zip(words, values, strict=True)]
