"""Colour as a scale of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.exhibits import Axis, Chart
from reportgen.render.theme import ACCENT, MODEL_COLOURS, MUTED, Pen
from reportgen.wording import number

STEPS = 10  # few colours make a small drawing, since shapes of one colour share a path
WHITE, PALEST, MIDDLE = "#ffffff", "#eef2f6", "#d4d8de"


def blend(first: str, second: str, share: float) -> str:
    ends = [np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) for colour in (first, second)]
    return "#" + bytes(np.round((1 - share) * ends[0] + share * ends[1]).astype(np.uint8)).hex()


def is_dark(colour: str) -> bool:
    return bool(np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) @ [0.3, 0.59, 0.11] < 135)


@dataclass(frozen=True)
class Shades:
    axis: Axis
    low: float
    high: float
    ends: tuple[str, str] | None

    @classmethod
    def of(cls, chart: Chart, values: Sequence[float | None]) -> "Shades":
        axis, known = chart.shades or Axis(label=""), [value for value in values if value is not None] or [0.0]
        low, high = min(known) if axis.low is None else axis.low, max(known) if axis.high is None else axis.high
        if low < 0 < high:  # so that the palest colour means zero
            low, high = -max(-low, high), max(-low, high)
        return cls(axis.but(format="percent") if axis.format == "step" else axis, low, high, chart.shade_ends)

    def colour(self, value: float | None) -> str:
        if value is None:
            return MUTED
        share = round(STEPS * min(max((value - self.low) / (self.high - self.low or 1), 0), 1)) / STEPS
        if not self.ends and not self.low < 0 < self.high:
            return blend(PALEST, ACCENT, share)
        middle = MIDDLE if self.ends else PALEST
        return blend(middle, ACCENT, 1 - 2 * share) if share < 0.5 else blend(middle, MODEL_COLOURS[1], 2 * share - 1)

    def paint(self, values: Sequence[float | None]) -> tuple[list[str], list[str]]:
        colours = {value: self.colour(value) for value in set(values)}
        return [colours[value] for value in values], [number(value, self.axis.format) for value in values]

    @property
    def legend(self) -> list[tuple[str, Pen]]:
        values = [self.low, self.high] if self.ends else [self.low, (self.low + self.high) / 2, self.high]
        words = self.ends or [number(value, self.axis.format) for value in values]
        prefix = f"{self.axis.label}: " * bool(self.axis.label)
        return [(prefix + each, Pen(self.colour(value), (), 5)) for each, value in zip(words, values, strict=True)]
