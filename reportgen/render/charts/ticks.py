"""An axis's ends, its ticks, and their labels."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from reportgen.exhibits import Axis
from reportgen.render.charts.plots import on_axis
from reportgen.wording import number, plain

TEXT_SIZE = 8  # points


class Ticks(NamedTuple):
    low: float
    high: float
    places: list[float]
    labels: list[str]

    @property
    def widest(self) -> float:
        return max(map(text_width, self.labels), default=0)


def text_width(text: str) -> float:
    """In points, a little over the truth. Measuring each label would double the cost of a chart."""
    narrow, wide = sum(letter in " .,:;'()ijlrtf" for letter in text), sum(letter in "%MWmw" for letter in text)
    capitals, square = sum(map(str.isupper, text)), sum(letter > "\u2e7f" for letter in text)
    return TEXT_SIZE * (0.52 * len(text) - 0.22 * narrow + 0.3 * wide + 0.08 * capitals + 0.5 * square)


def shortened(text: str, points: float) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    whole = text = " ".join(text.split())
    for kept in range(min(len(whole), 120) - 1, 3, -1):
        if text_width(text) <= points:
            break
        text = f"{whole[: kept - kept // 3]}…{whole[-(kept // 3) :]}"
    return text


def _told_apart(names: list[str], points: float) -> list[str]:
    """Names that would be cut alike lose the part that they share instead."""
    labels = [shortened(name, points) for name in names]

    def distinct(name: str, label: str) -> str:
        alike = [other for other, its in zip(names, labels, strict=True) if its == label]
        shared = next((place for place, letters in enumerate(zip(*alike, strict=False)) if len(set(letters)) > 1), 0)
        return shortened(f"{name[:4]}…{name[shared - 2 :]}", points) if shared > 8 else label

    return [*map(distinct, names, labels)]


def name_ticks(names: list[str], points: float, every: int = 1) -> Ticks:
    labels = _told_apart(names[::every], points)
    return Ticks(-0.5, max(len(names), 1) - 0.5, [*map(float, range(0, len(names), every))], labels)


def number_ticks(axis: Axis, values: list[Any], most: int, padded: bool) -> Ticks:
    seen = np.concatenate([np.empty(0), *map(np.ravel, values)])
    seen = seen[np.isfinite(seen)] if np.isfinite(seen).any() else np.array([0.0, 1.0])
    given = on_axis(np.array([axis.low, axis.high], dtype=float), axis)
    low, high = np.where(np.isnan(given), [seen.min(), seen.max()], given)
    if high - low < 1e-9 * max(abs(high), 1e-3):
        high = low + max(abs(low) / 10, 0.01)
    if axis.log:
        return _log_ticks(axis, float(low), float(high), most)
    locator = MaxNLocator(most, steps=[1, 2, 5, 10] if axis.format != "step" else [1, 2, 2.5, 5, 10])
    ticks = np.asarray(locator.tick_values(low, high))
    slack = 1e-9 * (high - low)
    if padded:  # out to the nearest ticks, unless a dip barely passes one
        if axis.low is None and ticks[ticks > low][0] - low > 0.1 * (ticks[1] - ticks[0]):
            low = ticks[ticks <= low + slack][-1]
        high = ticks[ticks >= high - slack][0] if axis.high is None else high
    places = [float(tick) for tick in ticks if low - slack <= tick <= high + slack]
    if axis.format == "count":
        places = [place for place in places if place % 1 == 0]
    return Ticks(float(low), float(high), places, _labels(places, axis))


def _log_ticks(axis: Axis, low: float, high: float, most: int) -> Ticks:
    powers = range(math.floor(low), math.ceil(high) + 1)
    for leads in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), np.arange(10, 100) / 10):
        values = [lead * 10.0**power for power in powers for lead in leads]
        if len(values := [value for value in values if low <= math.log10(value) <= high]) >= 3:
            break
    values = values[:: math.ceil(len(values) / (most + 1)) or 1]
    return Ticks(low, high, [*map(math.log10, values)], _labels(values, axis))


def _labels(values: list[float], axis: Axis) -> list[str]:
    """Ticks are round, so they need only the decimals that tell them apart."""
    if axis.format in ("step", "percent", "rate"):
        return [number(value, "step") for value in values]
    largest = max(map(abs, values), default=0)
    if largest >= 1e5 and not axis.log and np.ptp(values) > largest / 100:  # close ticks need all their digits
        unit, size = ("m", 1e6) if largest >= 1e6 else ("k", 1e3)
        return [plain(value / size).replace("-", "−") + unit * bool(value) for value in values]
    tiny = 1e-9 * largest * (not axis.log)
    texts = [plain(float(f"{value:.9g}") if abs(value) > tiny else 0.0).replace("-", "−") for value in values]
    if axis.log or any("e" in text for text in texts):
        return texts
    decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
    return [f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−") for value in values]
