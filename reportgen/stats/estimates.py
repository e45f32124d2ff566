"""Estimates with intervals, and the distributions behind them."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Z95 = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A value with its 95% interval, or the reason why there is none."""

    value: float
    low: float = math.nan
    high: float = math.nan
    reason: str = ""

    @property
    def defined(self) -> bool:
        return math.isfinite(self.value)

    def map(self, rising: Callable[[float], float]) -> "Estimate":
        return Estimate(rising(self.value), rising(self.low), rising(self.high), self.reason)

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def undefined(reason: str) -> Estimate:
    return Estimate(math.nan, reason=reason)


def wald(value: float, variance: float, least: float = -math.inf, most: float = math.inf) -> Estimate:
    margin = Z95 * math.sqrt(variance) if variance >= 0 else math.nan
    low, high = (min(max(end, least), most) for end in (value - margin, value + margin))  # NaN stays NaN
    return Estimate(float(value), float(low), float(high))


def divide(numerator: Any, denominator: Any) -> Any:
    """NaN where the denominator is zero."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def proportion(mass: Floats, square: Floats, reason: str = "there are no cases") -> Estimate:
    """The share of hits, from the weights and squared weights of (misses, hits).

    Wilson's interval, on the number of unweighted cases that would give the same variance.
    """
    total = mass.sum()
    if total <= 0:
        return undefined(reason)
    share = float(mass[1] / total)
    if 0 < share < 1 and square.all():
        size = share * (1 - share) * total**2 / (square[1] * (1 - share) ** 2 + square[0] * share**2)
    else:
        size = total**2 / square.sum() if square.any() else 1
    return wilson(share, size)


def wilson(share: float, size: float, z: float = Z95) -> Estimate:
    """Wilson's score interval for a share of this many cases."""
    share, size = min(max(float(share), 0.0), 1.0), float(size)  # rounding error may have put a sum just outside
    shrink = 1 + z**2 / size
    centre = (share + z**2 / (2 * size)) / shrink
    margin = z * math.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / shrink
    return Estimate(share, 0.0 if share == 0 else centre - margin, 1.0 if share == 1 else centre + margin)


def two_sided_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def chi_square_p(statistic: float, degrees: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(degrees, np.maximum(statistic, 0))) if degrees > 0 else math.nan


def logit(probability: Floats) -> Floats:
    return np.log(probability) - np.log1p(-probability)


def logistic(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        probability: Floats = 1 / (1 + np.exp(-log_odds))
    return probability
