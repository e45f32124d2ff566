"""Computes one case's log-likelihood and its derivatives under each link, exactly even far into the tails."""

import math
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from reportgen.stats.estimates import Bools, Floats, logistic

Link = Literal["logit", "probit", "cloglog"]


class Likelihood(NamedTuple):
    """Each case's log-likelihood, with its derivatives with respect to the linear predictor."""

    log: Floats
    slope: Floats
    curvature: Floats  # minus the second derivative


def likelihood(link: Link, linear: Floats, event: Bools | bool) -> Likelihood:
    """Return the log-likelihood of each outcome at its linear predictor."""
    sign = 2.0 * np.asarray(event) - 1
    if link == "logit":
        margin = sign * linear
        odds_against = np.exp(-margin.clip(-300, 300))
        hit = 1 / (1 + odds_against)
        miss = odds_against * hit
        return Likelihood(np.minimum(margin + 300, 0) - np.log1p(odds_against), sign * miss, miss * hit)
    if link == "probit":
        from scipy.special import erfcx, log_ndtr

        hazard = math.sqrt(2 / math.pi) / erfcx(-sign * linear / math.sqrt(2))
        return Likelihood(log_ndtr(sign * linear), sign * hazard, hazard * (hazard + sign * linear))
    rate = np.exp(np.clip(linear, -300, 300))
    chance = -np.expm1(-rate)
    hazard = rate * np.exp(-rate) / chance
    return Likelihood(
        np.where(event, np.log(chance) + np.minimum(linear + 300, 0), -rate),
        np.where(event, hazard, -rate),
        np.where(event, hazard * (hazard + rate - 1), rate),
    )


def slope(link: Link, linear: Floats, event: Bools) -> Floats:
    """Return only the log-likelihood's first derivative, which for the logit is far quicker."""
    if link != "logit":
        return likelihood(link, linear, event).slope
    odds = np.exp(np.minimum(linear, 300))
    odds += 1
    return np.asarray(np.subtract(np.reciprocal(odds, out=odds), ~event, out=odds))


def expected_curvature(link: Link, linear: Floats) -> Floats:
    """Return each case's Fisher information about its linear predictor."""
    return -likelihood(link, linear, True).slope * likelihood(link, linear, False).slope


def probability(link: Link, linear: Floats) -> Floats:
    """Return the probability of the event at each linear predictor, which is the inverse link."""
    return logistic(linear) if link == "logit" else np.exp(likelihood(link, linear, True).log)


def linear_of(link: Link, chance: float) -> float:
    """Return the linear predictor that gives this probability."""
    if link == "probit":
        return NormalDist().inv_cdf(chance)
    return math.log(chance / (1 - chance) if link == "logit" else -math.log1p(-chance))
