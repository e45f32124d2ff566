"""Chooses round bin edges for a numeric feature. Each is exactly the number that prints, and no bin is empty.

`ascending` holds the feature's sorted, distinct values, and `mass` the total weight of the cases at each.
"""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.estimates import Floats, Ints

DIGITS = 15  # the significant digits that an edge is printed with
# Keeps targets off the shares that whole cases make, where rounding would decide between two cuts.
NUDGE = 2**0.5 * 1e-9
WIDTHS = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 20])


def as_printed(values: Floats) -> Floats:
    """Return the values rounded to the digits that are printed."""
    return np.array([float(f"{value:.{DIGITS}g}") + 0.0 for value in values])


def roundest(low: Floats, high: Floats, right_closed: bool = True) -> Floats:
    """Return, for each pair, the number with the fewest digits that puts `low` below an edge and `high` above it."""
    low, high = low[:, None, None], high[:, None, None]
    middle = (low + high) / 2
    top = np.ceil(np.log10(np.maximum(np.maximum(abs(low), abs(high)), 1e-280)))
    power = top - np.repeat(np.arange(DIGITS + 1), 2)[:, None]
    # Dividing by a power of ten rounds correctly, where multiplying by its inverse does not.
    step, divisor = 10 ** np.maximum(power, 0) * np.tile([5, 1], DIGITS + 1)[:, None], 10 ** np.maximum(-power, 0)
    multiple = middle * divisor / step
    nearest = np.round(multiple)
    tried = np.concatenate([nearest, nearest + np.where(multiple < nearest, -1, 1)], axis=2) * step / divisor
    fits = (low <= tried) & (tried < high) if right_closed else (low < tried) & (tried <= high)
    tried, fits = (candidates.reshape(len(low), 4 * (DIGITS + 1)) for candidates in (tried, fits))
    return as_printed(np.where(fits.any(axis=1), tried[np.arange(len(low)), fits.argmax(axis=1)], middle.ravel()))


def cuts_of(ascending: Floats, edges: Floats, right_closed: bool = True) -> Ints:
    """Return how many of the values fall below each edge."""
    return np.searchsorted(ascending, edges, side="right" if right_closed else "left")


def interval_codes(values: Floats, edges: Sequence[float], missing: int, right_closed: bool = True) -> Ints:
    """Return the code of each value's interval, or `missing` for NaN. Codes go up to 255."""
    codes = np.zeros(len(values), np.uint8)
    for edge in edges:  # for so few edges, several times quicker than a search
        codes += (values > edge if right_closed else values >= edge).view(np.uint8)
    codes[np.isnan(values)] = missing
    return codes


def _without_empty_bins(ascending: Floats, edges: Floats, right_closed: bool) -> Floats:
    """Return the edges in order, without any that would make an empty bin."""
    edges = np.sort(edges)
    cuts, first = np.unique(cuts_of(ascending, edges, right_closed), return_index=True)
    return edges[first[(cuts > 0) & (cuts < len(ascending))]]


def _window(below: Floats, shares: Floats, slack: float) -> tuple[Ints, Ints]:
    """Return the first and last gap between values with about each share below it, or else the nearest gap."""
    after = np.searchsorted(below, shares).clip(max=len(below) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(shares - below[before] < below[after] - shares, before, after)
    first, last = np.searchsorted(below, shares - slack), np.searchsorted(below, shares + slack) - 1
    return np.minimum(first, nearest), np.maximum(last, nearest)


def edges_near(ascending: Floats, mass: Floats, shares: Floats, slack: float, right_closed: bool = True) -> Floats:
    """Return the roundest edges with these shares of the weight below them, within `slack`, or else the nearest."""
    if len(ascending) < 2:
        return np.empty(0)
    cumulative = np.cumsum(mass)
    first, last = _window(cumulative[:-1] / cumulative[-1], shares + NUDGE, slack)
    return _without_empty_bins(ascending, roundest(ascending[first], ascending[last + 1], right_closed), right_closed)


def round_edges(ascending: Floats, mass: Floats, bins: int, right_closed: bool = True) -> Floats:
    """Return the edges of bins of about equal weight.

    Rounding moves each by a tenth of a bin at most, and ties give fewer bins.
    """
    return edges_near(ascending, mass, np.arange(1, bins) / bins, 0.1 / bins, right_closed)


def fine_edges(ascending: Floats, mass: Floats, bins: int, right_closed: bool = True) -> Floats:
    """Return the edges of fine pre-bins, which are all possible edges if the values are few.

    Otherwise a much-repeated value has a bin to itself, and the rest share the other bins.
    """
    if len(ascending) <= bins:
        return _without_empty_bins(ascending, roundest(ascending[:-1], ascending[1:], right_closed), right_closed)
    heavy = np.flatnonzero(mass > mass.sum() / bins)
    light, others = mass.copy(), max(bins - len(heavy), 2)
    light[heavy] = 0
    below = np.cumsum(light)[:-1] / light.sum()
    shares = np.arange(1, others) / others + NUDGE
    first, last = _window(below, shares, 0.5 / others)
    # An edge beside a heavy value may move away from it, so as not to be 32,999 under 33,000.
    before, after = heavy[heavy > 0] - 1, heavy[heavy < len(below)]
    bounds = np.r_[0, heavy, len(below)]
    earliest = np.searchsorted(below, below[before] - 0.5 / others + NUDGE)
    latest = np.searchsorted(below, below[after] + 0.5 / others + NUDGE) - 1
    earliest = np.maximum(earliest, bounds[np.searchsorted(heavy, before, side="right")])
    latest = np.minimum(latest, bounds[np.searchsorted(heavy, after, side="right") + 1] - 1)
    first, last = np.r_[first, earliest, after], np.r_[last, before, latest]
    return _without_empty_bins(ascending, roundest(ascending[first], ascending[last + 1], right_closed), right_closed)


def even_edges(low: float, high: float, bins: int) -> Floats:
    """Return the multiples, strictly between the ends, of the least round width that makes at most this many bins."""
    for width in as_printed(WIDTHS * 10 ** np.floor(np.log10(max(high - low, 1e-280) / bins))):
        edges = np.unique(as_printed((np.floor(low / width) + np.arange(bins + 2)) * width))
        edges = edges[(edges > low) & (edges < high)]
        if len(edges) < bins:
            break
    return edges


def width_edges(ascending: Floats, bins: int, right_closed: bool = True) -> Floats:
    """Return the edges of bins of one round width. An empty bin joins the next."""
    if len(ascending) < 2:
        return np.empty(0)
    return _without_empty_bins(ascending, even_edges(ascending[0], ascending[-1], bins), right_closed)
