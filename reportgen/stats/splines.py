"""Builds restricted cubic splines, which are smooth curves that run straight beyond their outer knots."""

from collections.abc import Iterator

import numpy as np

from reportgen.stats.estimates import Floats
from reportgen.stats.quantiles import quantiles


def place_knots(values: Floats, mass: Floats, cases: float, knots: int) -> Floats:
    """Return knots at Harrell's quantiles, or at those of the distinct values where ties would make knots coincide.

    `mass` is each row's total weight, and `cases` is the unweighted size of the sample.
    """
    distinct, index = np.unique(values, return_inverse=True)
    if len(distinct) <= knots:
        return distinct
    outer = 0.1 if knots == 3 else 0.05 if knots < 7 else 0.025
    shares = np.linspace(outer, 1 - outer, knots)
    positions = quantiles(distinct, np.bincount(index, mass).astype(float), cases, shares)
    return positions if np.diff(positions).all() else np.quantile(distinct, shares)


def curved_columns(values: Floats, knots: Floats) -> Iterator[Floats]:
    """Yield the spline's nonlinear columns, which are two fewer than the knots and are scaled as in R's `rcs`."""
    for knot in knots[:-2]:
        before, last = knots[-2:]
        # Cubes are taken only up to the last knot, since far beyond it they would cancel and lose their digits.
        inside = np.minimum(values, last)
        cubic = np.maximum(inside - knot, 0) ** 3 - np.maximum(inside - before, 0) ** 3 * (last - knot) / (
            last - before
        )
        yield (cubic + 3 * (last - knot) * (before - knot) * (values - inside)) / (last - knots[0]) ** 2
