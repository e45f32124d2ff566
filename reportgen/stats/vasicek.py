"""Vasicek's model of correlated events, in which all the cases of a year share one normal factor.

Given the factors, events are independent. Different years have independent factors. A *scenario* is one state of all
the factors, and a test allows for them by averaging its p-value over the scenarios.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from reportgen.stats.estimates import Bools, Floats, Ints

# The common factor's values: so close that the integrand's step is resolved even for millions of cases.
FACTOR = np.linspace(-8.5, 8.5, 8501)
# Every so many of those values are computed, and used for each year after the largest.
COMPUTED_STEP, FURTHER_YEAR_STEP = 25, 125
MOST_SCENARIOS = 1500
PROBIT_BIN = 0.02  # probabilities this close on the probit scale are treated as one
MOST_FITTED = 4  # a year's factor is never estimated further from zero than this


class Scenarios(NamedTuple):
    """The expected values of some sums over the events, in each scenario."""

    chance: Floats
    sums: Floats  # by sum and scenario
    means: Floats  # each sum's expected value over all scenarios

    @property
    def multiples(self) -> Floats:
        """The factor by which each scenario multiplies the first sum."""
        return self.sums[0] / self.means[0] if self.means[0] else np.ones_like(self.chance)


def conditional(p: Floats, factor: Floats, correlation: float) -> Floats:
    """Return the probabilities given the factor, which is negative in a bad year."""
    from scipy.special import ndtr, ndtri

    return np.asarray(ndtr((ndtri(p) - math.sqrt(correlation) * factor) / math.sqrt(1 - correlation)))


def years_of(months: Floats, mass: Floats, length: int = 12) -> Ints:
    """Number each row's year from 0, given its month as a running count, or NaN.

    Years start in the month that concentrates the weight most, so July to June is one year, and a stray early date
    splits none. Rows without a date join the largest year. `length` is the months that share a factor.

    >>> years_of(np.array([6.0, 17, 18, np.nan]), np.array([5.0, 5, 1, 1])).tolist()
    [0, 0, 1, 0]
    """
    dated = np.isfinite(months)
    if not dated.any():
        return np.zeros(len(months), np.intp)
    month = (months[dated] - months[dated].min()).astype(np.intp)
    by_month = np.bincount(month, mass[dated]) / mass.sum()
    by_start = [np.bincount((np.arange(len(by_month)) + shift) // length, by_month) for shift in range(length)]
    shift = int(np.argmax([round(float(shares @ shares), 12) for shares in by_start]))
    years = np.full(len(months), by_start[shift].round(12).argmax())
    years[dated] = (month + shift) // length
    return years


def _expected_sums(p: Floats, loads: Floats, correlation: float) -> Floats:
    """Return each row of `loads` summed over the events, as expected at each value of FACTOR."""
    from scipy.special import ndtri

    bins = np.unique(np.round(ndtri(p) / PROBIT_BIN), return_inverse=True)[1]
    means = np.bincount(bins, loads[0] * p) / np.maximum(np.bincount(bins, loads[0]), 1e-300)
    factor = FACTOR if len(means) == 1 else FACTOR[::COMPUTED_STEP]
    given = conditional(means.clip(0, 1)[:, None], factor, correlation)
    return np.array([np.interp(FACTOR, factor, np.bincount(bins, load) @ given) for load in loads])


def scenarios(p: Floats, years: Ints, correlation: float, mass: Floats, further: Iterable[Floats] = ()) -> Scenarios:
    """Return the scenarios for the weight of events, and for `further` sums, to which an event adds its row's entry."""
    loads = np.stack([mass, *further])
    density = np.exp(-(FACTOR**2) / 2)
    by_year = [_expected_sums(p[years == year], loads[:, years == year], correlation) for year in np.unique(years)]
    sums, *others = sorted(by_year, key=lambda each: -each[0] @ density)
    chance = density / density.sum()
    for other in others:
        chance, sums = _merged(chance, sums)
        chance = np.outer(chance, density[::FURTHER_YEAR_STEP] / density[::FURTHER_YEAR_STEP].sum()).ravel()
        sums = (sums[:, :, None] + other[:, None, ::FURTHER_YEAR_STEP]).reshape(len(loads), -1)
    if others:
        chance, sums = _merged(chance, sums)
    return Scenarios(chance, sums, loads @ p)


def _merged(chance: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """Merge the scenarios that have nearly the same weight of events, keeping the mean of every sum."""
    position = np.log(sums[0] + 1e-4 * (chance @ sums[0]) + 1e-300)
    bins = ((position - position.min()) / (np.ptp(position) or 1) * MOST_SCENARIOS).astype(np.intp)
    merged = np.bincount(bins, chance).astype(float)
    used = merged > 0
    return merged[used], np.array([np.bincount(bins, chance * each)[used] for each in sums]) / merged[used]


def fitted_factors(p: Floats, years: Ints, correlation: float, mass: Floats, outcome: Bools) -> Floats:
    """Return each year's factor, as the value at which its events are just as many as expected."""
    factors, allowed = np.zeros(years.max() + 1), abs(FACTOR) <= MOST_FITTED
    for year in np.unique(years):
        rows = years == year
        expected = _expected_sums(p[rows], mass[None, rows], correlation)[0]
        factors[year] = np.interp(-mass[rows] @ outcome[rows], -expected[allowed], FACTOR[allowed])
    return factors
