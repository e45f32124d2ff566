"""Finds the round bin edges of greatest information value."""

import numpy as np

from reportgen.stats.edges import as_printed, cuts_of, edges_near, fine_edges, roundest
from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.partition import BinningProblem
from reportgen.stats.scores import ScoreTable
from reportgen.stats.tally import between

EVERY_EDGE_UP_TO = 200  # with at most this many distinct values, every possible edge is tried
EVEN_PRE_BINS = 100
HALVINGS = 7  # rounds of splitting in the search for changes in the event rate
REFINEMENTS = 2
MOST_POINTS = 50_000  # the cumulative event curve is thinned to this many points before it is searched
FREE_DIGITS, MOST_DIGITS = 2, 8  # an edge is penalised for each significant digit beyond FREE_DIGITS
ROUNDING_LOSS = 0.005  # the share of the information value that rounder edges may cost


def optimal_edges(values: ScoreTable, problem: BinningProblem, right_closed: bool) -> Floats:
    """Return the edges of greatest information value, which is found exactly over a set of pre-bins.

    `values` tabulates the feature's distinct values as if they were scores. If they are many, the edges are then
    rounded as far as costs almost no information value.
    """
    ascending, cases = values.risk, values.count[0] + values.count[1]
    scale = max(float(np.abs(ascending[[len(cases) // 4, 3 * len(cases) // 4]]).mean()) / 5, 1e-280)

    def best(edges: Floats, digit_penalty: float = 0) -> tuple[Floats, float]:
        edges = edges[np.argsort(_digits(edges, scale), kind="stable")]
        cuts, first = np.unique(cuts_of(ascending, edges, right_closed), return_index=True)
        inner = (cuts > 0) & (cuts < len(ascending))
        cuts, edges = cuts[inner], edges[first[inner]]
        count = between(values.count, cuts)
        mass = count if values.mass is values.count else between(values.mass, cuts)
        chosen = problem.best_cuts(count, mass, digit_penalty * (_digits(edges, scale) - FREE_DIGITS).clip(min=0))
        return edges[chosen - 1], problem.information(between(mass, chosen))

    if len(ascending) <= EVERY_EDGE_UP_TO:
        return best(roundest(ascending[:-1], ascending[1:], right_closed))[0]
    # An end bin is often best at the least size allowed, so there are edges just past that size.
    reach = 0.5 - problem.least_cases / values.cases - np.array([0, 1, 4]) / values.cases - np.array([0, 0, 1e-3])
    ends = edges_near(ascending, cases, 0.5 + np.r_[-reach, reach], 0, right_closed)
    even, change_points = fine_edges(ascending, cases, EVEN_PRE_BINS, right_closed), _change_points(values.mass)
    exact, best_information = best(
        np.r_[even, ends, roundest(ascending[change_points - 1], ascending[change_points], right_closed)]
    )
    if not len(exact):
        return exact
    if problem.trend == "none":
        # Without a trend many bins are at the least size, and each edge that moves lets its neighbours move.
        for _ in range(REFINEMENTS):
            below = np.cumsum(cases)[cuts_of(ascending, exact, right_closed) - 1]
            steps = np.r_[
                np.linspace(-1, 1, 9) * values.cases / EVEN_PRE_BINS, -problem.least_cases, problem.least_cases
            ]
            near = edges_near(ascending, cases, (below[:, None] + steps).ravel() / values.cases, 0, right_closed)
            exact, best_information = best(np.r_[exact, near])
    candidates = np.r_[even[_digits(even, scale) <= FREE_DIGITS], _roundings(exact, scale), exact]
    for digit_penalty in ROUNDING_LOSS * best_information / np.array([1, 3, 9, 27, 81]):
        edges, information = best(candidates, digit_penalty)
        if information >= (1 - ROUNDING_LOSS) * best_information:
            return edges
    return exact


def _change_points(mass: Floats) -> Ints:
    """Return cuts where the event rate changes. Each run is split, in turn, where its events are furthest from even."""
    starts = np.arange(0, mass.shape[1], -(-mass.shape[1] // MOST_POINTS))
    mass = between(mass, starts[1:])
    weight, events = (np.r_[0, np.cumsum(amounts)] for amounts in (mass[0] + mass[1], mass[1]))
    knots = np.array([0, len(starts)])
    for _ in range(HALVINGS):
        departures = (np.abs(events - np.interp(weight, weight[knots], events[knots])) / weight[-1]).round(12)[:-1]
        furthest = np.repeat(np.maximum.reduceat(departures, knots[:-1]), np.diff(knots))
        peaks = np.flatnonzero((departures == furthest) & (departures > 0))
        knots = np.union1d(knots, peaks[np.unique(np.searchsorted(knots, peaks), return_index=True)[1]])
    return np.asarray(starts[knots[1:-1]])


def _magnitudes(edges: Floats, scale: float) -> Floats:
    """Return the power of ten of each edge's first digit. Near zero, the leading zeros count."""
    return np.asarray(np.floor(np.log10(np.maximum(np.abs(edges), scale))))


def _digits(edges: Floats, scale: float) -> Floats:
    """Return how many significant digits each edge has."""
    written = (f"{abs(edge):.14e}".split("e") for edge in edges)
    last = [int(power) - len(figures.rstrip("0")) + 2 for figures, power in written]
    return np.where(edges == 0, 0, _magnitudes(edges, scale) - last + 1)


def _roundings(edges: Floats, scale: float) -> Floats:
    """Return the nearest numbers on each side of the edges, for each number of digits."""
    step = 10 ** (_magnitudes(edges, scale) - np.arange(FREE_DIGITS - 1, MOST_DIGITS)[:, None])
    return as_printed(np.r_[np.floor(edges / step) * step, np.ceil(edges / step) * step].ravel())
