"""Chooses an axis's limits and the values of its ticks, and words their labels as the report writes numbers."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from reportgen.exhibits import Axis
from reportgen.render.charts.plots import Floats, on_axis
from reportgen.render.charts.text import one_line, shorten, text_width
from reportgen.render.charts.typeface import Typeface
from reportgen.wording import number, plain


class Ticks(NamedTuple):
    """An axis's limits, and the positions and labels of its ticks."""

    low: float
    high: float
    positions: list[float]
    labels: list[str]

    def widest(self, typeface: Typeface) -> float:
        """Return the width of the widest label, in points."""
        return max((text_width(label, typeface) for label in self.labels), default=0)


def name_ticks(names: list[str], room: float, typeface: Typeface, every: int = 1) -> Ticks:
    """Return a tick for one name in `every`, with labels of at most `room` points."""
    labels = _distinct_labels([one_line(name) for name in names[::every]], room, typeface)
    return Ticks(-0.5, max(len(names), 1) - 0.5, [*map(float, range(0, len(names), every))], labels)


def _distinct_labels(names: list[str], room: float, typeface: Typeface) -> list[str]:
    """Shorten names. Those that would come out alike lose the start that they share instead of their middle."""
    labels = [shorten(name, room, typeface) for name in names]

    def distinct(name: str, label: str) -> str:
        alike = [other for other, other_label in zip(names, labels, strict=True) if other_label == label]
        shared = next((index for index, letters in enumerate(zip(*alike, strict=False)) if len(set(letters)) > 1), 0)
        return shorten(f"{name[:4]}…{name[shared - 2 :]}", room, typeface) if shared > 8 else label

    return [*map(distinct, names, labels)]


def number_ticks(axis: Axis, values: Floats, most: int, round_limits: bool) -> Ticks:
    """Return ticks for an axis that shows the finite `values`, with at most `most` intervals between them.

    With `round_limits`, a limit that the axis does not fix moves out to the next tick.
    """
    extremes = [values.min(), values.max()] if len(values) else [0.0, 1.0]
    given = on_axis(np.array([axis.low, axis.high], dtype=float), axis)
    low, high = np.where(np.isnan(given), extremes, given)
    if high - low < 1e-9 * max(abs(high), 1e-3):
        high = low + max(abs(low) / 10, 0.01)
    if axis.log:
        return _log_ticks(axis, float(low), float(high), most)
    locator = MaxNLocator(most, steps=[1, 2, 5, 10] if axis.format != "step" else [1, 2, 2.5, 5, 10])
    ticks = np.asarray(locator.tick_values(low, high))
    slack = 1e-9 * (high - low)
    if round_limits:
        # A dip that barely passes a tick is not worth a whole interval.
        if axis.low is None and ticks[ticks > low][0] - low > 0.1 * (ticks[1] - ticks[0]):
            low = ticks[ticks <= low + slack][-1]
        if axis.high is None:
            high = ticks[ticks >= high - slack][0]
    positions = [float(tick) for tick in ticks if low - slack <= tick <= high + slack]
    if axis.format == "count":
        positions = [position for position in positions if position % 1 == 0]
    return Ticks(float(low), float(high), positions, _labels(positions, axis))


def _log_ticks(axis: Axis, low: float, high: float, most: int) -> Ticks:
    """Return the roundest values that give three ticks or more. Limits and positions are logarithms to base 10."""
    powers = range(math.floor(low), math.ceil(high) + 1)
    for multiples in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), np.arange(10, 100) / 10):
        candidates = [multiple * 10.0**power for power in powers for multiple in multiples]
        values = [value for value in candidates if low <= math.log10(value) <= high]
        if len(values) >= 3:
            break
    values = values[:: math.ceil(len(values) / (most + 1)) or 1]
    return Ticks(low, high, [*map(math.log10, values)], _labels(values, axis))


def _labels(values: list[float], axis: Axis) -> list[str]:
    """Write the ticks' values with only the decimals that tell them apart."""
    if axis.format in ("step", "percent", "rate"):
        return [number(value, "step") for value in values]
    largest = max(map(abs, values), default=0)
    if largest >= 1e5 and not axis.log and np.ptp(values) > largest / 100:  # close ticks need all their digits
        unit, size = ("m", 1e6) if largest >= 1e6 else ("k", 1e3)
        return [plain(value / size).replace("-", "−") + (unit if value else "") for value in values]
    noise = 0 if axis.log else 1e-9 * largest
    texts = [plain(float(f"{value:.9g}") if abs(value) > noise else 0.0).replace("-", "−") for value in values]
    if axis.log or any("e" in text for text in texts):
        return texts
    decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
    return [f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−") for value in values]
