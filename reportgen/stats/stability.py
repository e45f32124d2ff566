"""Measures how far a distribution over bins has moved, and tests whether chance explains it."""

import math
from typing import NamedTuple

import numpy as np

from reportgen.stats.estimates import Floats, Ints, chi_square_p, divide

SPARSE = 5  # with fewer cases than this, a bin's term of the PSI is far from chi-square


class Distribution(NamedTuple):
    """A sample's cases and weight in each bin."""

    cases: Floats
    share: Floats  # each bin's share of the total weight
    square: Floats  # the squared weights, over the square of the total weight

    @classmethod
    def of(cls, codes: Ints, bins: int, count: Floats, weight: Floats | None = None) -> "Distribution":
        """Return the distribution of rows, given each one's bin as a code."""
        cases = np.bincount(codes, count, bins).astype(float)
        mass, square = (
            (cases, cases) if weight is None else (np.bincount(codes, count * weight**power, bins) for power in (1, 2))
        )
        return cls(cases, mass / mass.sum(), square / mass.sum() ** 2)

    def last_against_the_rest(self) -> "Distribution":
        """Return the distribution over two bins: all but the last together, and the last."""
        return Distribution(*(np.array([values[:-1].sum(), values[-1]]) for values in self))

    def effective_size(self, shares: Floats) -> float:
        """Return how many unweighted cases would be as precise about these shares, by Rao and Scott's design effect."""
        used = shares > 0
        if used.sum() < 2:
            return float(1 / self.square.sum())
        # An empty bin shows no weights, and is taken to have the sample's.
        typical = np.where(self.share > 0, divide(self.square, self.share), self.square.sum())[used]
        shares = shares[used]
        variance = typical * (1 - shares) ** 2 + shares * (shares @ typical - shares * typical)
        return float((len(shares) - 1) / variance.sum())


class Shift(NamedTuple):
    """Each bin's contribution to the population stability index (PSI), and the p-value of there being no shift."""

    contributions: Floats
    p_value: float

    @property
    def psi(self) -> float:
        return float(self.contributions.sum())

    def undefined(self) -> "Shift":
        """Return a shift over the same bins in which every figure is NaN."""
        return Shift(np.full_like(self.contributions, math.nan), math.nan)


def shift(reference: Distribution, current: Distribution) -> Shift:
    """Return the population stability index, with the chi-square test of PSI / (1/n + 1/m).

    Where only one sample has cases in a bin, both shares get that of one case in the two samples together.
    """
    shares, cases = np.stack([reference.share, current.share]), np.array([reference.cases.sum(), current.cases.sum()])
    smoothed = shares + (shares == 0).any(axis=0) / cases.sum()
    contributions = (smoothed[1] - smoothed[0]) * np.log(smoothed[1] / smoothed[0])
    common = cases @ shares / cases.sum()
    if (bins := int(np.count_nonzero(common))) < 2:
        return Shift(contributions, 1.0)
    sizes = np.array([[reference.effective_size(common)], [current.effective_size(common)]])
    effective_cases = sizes * shares
    ratios = divide(shares, effective_cases.sum(axis=0) / sizes.sum())
    likelihood_ratio = 2 * (effective_cases * np.log(np.where(effective_cases > 0, ratios, 1))).sum(axis=0)
    terms = np.where(effective_cases.min(axis=0) < SPARSE, likelihood_ratio, contributions / (1 / sizes).sum())
    return Shift(contributions, chi_square_p(math.fsum(terms), bins - 1))
