"""Restricted cubic splines: smooth curves that run straight beyond their outer knots."""

from collections.abc import Iterator

import numpy as np

from reportgen.stats.estimates import Floats
from reportgen.stats.quantiles import quantiles


def place_knots(values: Floats, mass: Floats, cases: float, knots: int) -> Floats:
    """At Harrell's quantiles. Where ties would make knots coincide, at those of the distinct values."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) <= knots:
        return distinct
    outer = 0.1 if knots == 3 else 0.05 if knots < 7 else 0.025
    shares = np.linspace(outer, 1 - outer, knots)
    found = quantiles(distinct, np.bincount(place, mass).astype(float), cases, shares)
    return found if np.diff(found).all() else np.quantile(distinct, shares)


def curved_columns(values: Floats, knots: Floats) -> Iterator[Floats]:
    """What the spline adds to the straight line: two columns fewer than knots, scaled as in R's `rcs`."""
    for knot in knots[:-2]:
        before, last = knots[-2:]
        # Cubes are taken only up to the last knot, since far beyond it they would cancel and lose their digits.
        inside = np.minimum(values, last)
        cubic = np.maximum(inside - knot, 0) ** 3 - np.maximum(inside - before, 0) ** 3 * (last - knot) / (
            last - before
        )
        yield (cubic + 3 * (last - knot) * (before - knot) * (values - inside)) / (last - knots[0]) ** 2
