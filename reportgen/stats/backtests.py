"""Tests a number of events against a probability. Counts need not be whole, so that they can be effective ones."""

import math

import numpy as np

from reportgen.stats.estimates import Floats

# The common factor's values: so close that the integrand's step is resolved even for millions of cases.
FACTOR = np.linspace(-8.5, 8.5, 8501)


def _at_least(events: float, cases: float, probability: float | Floats) -> Floats:
    """Return the binomial probability of at least this many events."""
    from scipy.special import betainc

    if events <= 0:
        return np.ones_like(probability, dtype=float)
    return np.asarray(betainc(events, max(cases - events, 0) + 1, probability))


def jeffreys_p(events: float, cases: float, probability: float) -> float:
    """Return the one-sided p-value of the Jeffreys test, which is small when the probability is too low."""
    from scipy.special import betainc

    return float(betainc(events + 0.5, cases - events + 0.5, probability))


def binomial_p(events: float, cases: float, probability: float, correlation: float = 0) -> float:
    """Return the probability of at least this many events.

    With an asset correlation, the cases share one normal factor, as in Vasicek's model.
    """
    from scipy.special import ndtr, ndtri

    if not correlation:
        return float(_at_least(events, cases, probability))
    conditional = ndtr((ndtri(probability) - math.sqrt(correlation) * FACTOR) / math.sqrt(1 - correlation))
    return float(np.average(_at_least(events, cases, conditional), weights=np.exp(-(FACTOR**2) / 2)))


def departure_p(observed: float, expected: float, total: float, variance: float) -> float:
    """Return the two-sided p-value of an observed number, from the binomial with this mean and variance.

    A normal approximation would mislead where events are few.
    """
    share = expected / total if total else math.nan
    if not (0 < share < 1 and variance > 0):  # predictions of 0 and 1 are refuted by any difference at all
        return float(math.isclose(observed, expected))
    per_case = variance / (expected * (1 - share))
    events, cases = observed / per_case, total / per_case
    return min(2 * min(binomial_p(events, cases, share), binomial_p(cases - events, cases, 1 - share)), 1.0)
