"""One case's log-likelihood and its derivatives under each link, exact far into the tails."""

import math
from typing import Literal, NamedTuple

import numpy as np

from reportgen.stats.estimates import Bools, Floats, logistic

Link = Literal["logit", "probit", "cloglog"]


class Likelihood(NamedTuple):
    """As functions of the linear predictor."""

    log: Floats
    slope: Floats
    curvature: Floats  # minus the second derivative


def likelihood(link: Link, linear: Floats, event: Bools | bool) -> Likelihood:
    sign = np.where(event, 1.0, -1.0)
    if link == "logit":
        log = -np.logaddexp(0, -sign * linear)
        miss = -np.expm1(log)
        return Likelihood(log, sign * miss, miss * np.exp(log))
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


def expected_curvature(link: Link, linear: Floats) -> Floats:
    return -likelihood(link, linear, True).slope * likelihood(link, linear, False).slope


def probability(link: Link, linear: Floats) -> Floats:
    return logistic(linear) if link == "logit" else np.exp(likelihood(link, linear, True).log)
