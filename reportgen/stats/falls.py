"""Finds a fall in events over the last periods, as appears when their outcomes have not had time to happen."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints

FEWEST_PERIODS = 3
MOST_RATE_RATIO = 0.75  # The last periods' event rate must be at most this share of the earlier rate.
MOST_RATIO = 0.6  # Their observed / expected must be at most this share of the earlier one.
LEVEL = 0.005  # The one-sided level of the test, which is shared among the numbers of periods tried.


def lower_tails(events: Floats, mass: Floats) -> list[int]:
    """Return each number of last periods, up to half of all, whose event rate is well below that of the rest.

    >>> lower_tails(np.array([10.0, 10, 10, 10, 10, 4]), np.full(6, 100.0))
    [1, 2]
    """
    if len(events) < FEWEST_PERIODS:
        return []
    return [
        size
        for size in range(1, len(events) // 2 + 1)
        if events[-size:].sum() / mass[-size:].sum() < MOST_RATE_RATIO * events[:-size].sum() / mass[:-size].sum()
    ]


def falling_tail(
    month: Ints, events: Floats, expected: Floats, sizes: list[int], scale: float, design_effect: float
) -> int:
    """Return the number of last periods whose shortfall of events is clearest, or 0 if none is large and significant.

    Args:
        month: Each period's month, ascending.
        events: Each period's weighted events.
        expected: The events that the model predicts for each period. Their overall level does not matter.
        sizes: The numbers of last periods to try.
        scale: The variance of a weighted count of independent events, over its mean.
        design_effect: The factor by which clusters inflate that variance over all the periods.
    """
    critical = NormalDist().inv_cdf(1 - LEVEL / (len(month) // 2))
    clearest, largest_z = 0, critical
    for size in sizes:
        tail = np.arange(len(month)) >= len(month) - size
        # A case repeats at most once a period, so a short tail has a smaller design effect than the whole book.
        dispersion = max(scale * min(design_effect, size), _dispersion(events[~tail], expected[~tail]))
        z = min(_shortfall_z(events, expected, *pair) for pair in _comparisons(month, tail)) / math.sqrt(dispersion)
        latest = np.arange(len(month)) >= len(month) - math.ceil(size / 3)
        if z > largest_z and _is_large(events, expected, latest, ~tail):  # a dip that has passed is not immaturity
            clearest, largest_z = size, z
    return clearest


def _comparisons(month: Ints, tail: Bools) -> Iterator[tuple[Bools, Bools]]:
    """Yield the tail with all earlier periods and, to rule out a season, with the same months of earlier years."""
    yield tail, ~tail
    if (same_season := ~tail & np.isin(month % 12, month[tail] % 12)).any():
        yield tail, same_season


def _is_large(events: Floats, expected: Floats, later: Bools, earlier: Bools) -> bool:
    """Return whether observed / expected is much lower in the later periods than in the earlier ones."""
    return bool(
        events[later].sum() * expected[earlier].sum() < MOST_RATIO * events[earlier].sum() * expected[later].sum()
    )


def _shortfall_z(events: Floats, expected: Floats, later: Bools, earlier: Bools) -> float:
    """Return the root of the Poisson deviance between two sets of periods, or 0 unless the later falls far short."""
    if not _is_large(events, expected, later, earlier):
        return 0
    observed, fitted = (np.array([values[later].sum(), values[earlier].sum()]) for values in (events, expected))
    fitted *= observed.sum() / fitted.sum()
    some = (observed > 0) & (fitted > 0)
    return math.sqrt(max(2 * observed[some] @ np.log(observed[some] / fitted[some]), 0))


def _dispersion(events: Floats, expected: Floats) -> float:
    """Return the variance of the periods' events over its Poisson value, from neighbours, to ignore a trend."""
    events, expected = events[expected > 0], expected[expected > 0]
    if len(events) < 2 or not events.any():
        return 0
    expected = expected * events.sum() / expected.sum()
    return float(np.mean(np.diff(events / expected) ** 2 / (1 / expected[1:] + 1 / expected[:-1])))
