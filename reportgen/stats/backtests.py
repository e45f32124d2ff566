"""Tests a number of events against a probability. Counts need not be whole, so that they can be effective ones."""

import math

import numpy as np

from reportgen.stats.estimates import Floats
from reportgen.stats.vasicek import Scenarios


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


def binomial_p(events: float, cases: float, probability: float, scenarios: Scenarios | None = None) -> float:
    """Return the probability of at least this many events, averaged over any scenarios for the economy."""
    if scenarios is None:
        return float(_at_least(events, cases, probability))
    return float(scenarios.chance @ _at_least(events, cases, np.minimum(probability * scenarios.multiples, 1)))


def departure_p(
    observed: float, expected: float, total: float, variance: float, scenarios: Scenarios | None = None
) -> float:
    """Return the two-sided p-value of an observed number, from the binomial with this mean and variance.

    A normal approximation would mislead where events are few. `variance` leaves out that between any scenarios.
    """
    share = expected / total if total else math.nan
    if not (0 < share < 1 and variance > 0):  # predictions of 0 and 1 are refuted by any difference at all
        return float(math.isclose(observed, expected))
    per_case = variance / (expected * (1 - share))
    events, cases = observed / per_case, total / per_case
    if scenarios is None:
        at_most = binomial_p(cases - events, cases, 1 - share)
    else:
        of_non_event = np.maximum(1 - share * scenarios.multiples, 0)
        at_most = float(scenarios.chance @ _at_least(cases - events, cases, of_non_event))
    return min(2 * min(binomial_p(events, cases, share, scenarios), at_most), 1.0)
