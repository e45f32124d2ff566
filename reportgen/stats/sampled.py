"""Gives intervals to statistics of rows, from each row's influence on them, also where outcomes are skewed."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, critical_value, two_sided_p, undefined
from reportgen.stats.influence import Linearised
from reportgen.stats.variance import Clustered, Design, design_of_rows, mean_influence
from reportgen.wording import say
from reportgen.workers.once import cached_property

FEWEST_CASES = 20  # With fewer effective cases, there is no interval and no test.
MOST_LEVERAGE = 0.9  # A case or cluster with more counts as having this, which keeps its influence finite.
ROUND_OFF = 1e-12  # A standard error this small beside its figure is none.
NEGLIGIBLE = 1e-8  # A figure this small beside its standard error is zero, as a fit's own mean error is.


@dataclass(frozen=True, kw_only=True)
class SampledRows:
    """How rows were sampled. A row stands for `count` cases, each of this `weight`."""

    count: Floats
    weight: Floats
    cluster: Ints | None = None  # each row's cluster code, or None if the cases are independent

    @cached_property
    def mass(self) -> Floats:
        """Each row's total weight."""
        return self.count * self.weight

    @cached_property
    def cases(self) -> float:
        return float(self.count.sum())

    @cached_property
    def design(self) -> Design:
        """The sampling design, which turns the rows' influence values into variances."""
        return design_of_rows(self.count, self.weight, self.cluster)

    @property
    def clustered(self) -> Clustered | None:
        """The design if the cases are clustered, and otherwise None."""
        return self.design if isinstance(self.design, Clustered) else None

    @cached_property
    def effective_size(self) -> float:
        """The unweighted cases that would be as precise as these, by Kish's formula."""
        return round(float(self.mass.sum() ** 2 / (self.mass @ self.weight)), 6)

    @property
    def too_few(self) -> str:
        """The reason why there is no interval or test, or an empty string if there are."""
        if self.design.withheld:
            return "there are too few groups"
        return say("there are too few {cases}") if self.effective_size < FEWEST_CASES else ""

    def mean(self, values: Floats) -> Linearised:
        """Return the weighted mean of a value for each row."""
        return Linearised(*mean_influence(values, self.mass))

    def ratio(self, numerator: Floats, denominator: Floats) -> Linearised:
        """Return the ratio of the weighted totals of two values for each row."""
        total = float(self.mass @ denominator)
        ratio = float(self.mass @ numerator) / total
        return Linearised(ratio, (numerator - ratio * denominator) / total)

    def proportion(self, hits: Floats, among: Bools | bool = True) -> Estimate:
        """Return the share of some cases that are hits, with Wilson's interval. `hits` is 1 or 0 for each row."""
        members = (1 - hits) * among, hits * among
        mass, square = (np.array([sums @ each for each in members]) for sums in (self.mass, self.mass * self.weight))
        return self.design.proportion(mass, square, lambda: members)

    def variance(self, figure: Linearised) -> float:
        return self.design.variance(figure.influence, unbiased=True)

    def estimate(self, figure: Linearised, least: float | None = None, most: float | None = None) -> Estimate:
        """Return a figure with its interval, which stays within the figure's range from `least` to `most`."""
        if figure.reason:
            return undefined(figure.reason)
        if self.too_few:
            return Estimate(figure.value)
        influence, error = self._error(figure)
        if not ROUND_OFF * abs(figure.value) < error < math.inf:
            return Estimate(figure.value)
        skewness, degrees = self._shape(influence / error)
        critical = critical_value(degrees)
        down, up = _studentised(critical, skewness), -_studentised(-critical, skewness)
        if figure.leverage is not None:  # Hall's transformation is for means, so here it may only widen
            down, up = max(down, critical), max(up, critical)
        least_reach = critical_value(self.design.degrees_of_freedom) * math.sqrt(figure.modelled_variance)
        low, high = figure.value - max(error * down, least_reach), figure.value + max(error * up, least_reach)
        value = figure.value if abs(figure.value) > NEGLIGIBLE * error else 0.0
        return Estimate(value, *np.clip([low, high], least, most).tolist())

    def p_value(self, figure: Linearised, null: float, noise: float = 1) -> float:
        """Return the two-sided p-value of a figure being `null`, or NaN if there is no test.

        It is below 0.05 when the interval of `estimate` excludes that value. `noise` multiplies the variance.
        """
        if figure.reason or self.too_few:
            return math.nan
        influence, error = self._error(figure)
        if not math.isfinite(error):
            return math.nan
        if error <= ROUND_OFF * max(abs(figure.value), abs(null)):  # every case agrees, so any difference is real
            return float(math.isclose(figure.value, null, abs_tol=ROUND_OFF))
        skewness, degrees = self._shape(influence / error)
        t = (figure.value - null) / (error * math.sqrt(noise))
        z = t + skewness * (t**2 / 3 + skewness * t**3 / 27 + 1 / 6)  # the inverse of `_studentised`
        p_value = two_sided_p(z if figure.leverage is None else min(abs(z), abs(t)), degrees)
        if not figure.modelled_variance:
            return p_value
        modelled = (figure.value - null) / math.sqrt(noise * figure.modelled_variance)
        return max(p_value, two_sided_p(modelled, self.design.degrees_of_freedom))

    def _error(self, figure: Linearised) -> tuple[Floats, float]:
        """Return a figure's influence values, allowing for any leverage, and its standard error."""
        influence = figure.influence if figure.leverage is None else figure.influence / self._rest(figure.leverage)
        largest = float(np.abs(influence).max())  # dividing by it keeps the squares of a wild prediction finite
        if not 0 < largest < math.inf:
            return influence, largest
        return influence, largest * math.sqrt(self.design.variance(influence / largest, unbiased=True))

    def _rest(self, leverage: Floats) -> Floats:
        """Return, for each row, the share of a denominator that is left without its case or cluster.

        Dividing the influence by this gives the jackknife's, which for a regression is the variance known as HC3.
        """
        held: Floats
        if self.clustered:
            held = np.bincount(self.clustered.cluster, self.mass * leverage).astype(float)[self.clustered.cluster]
        else:
            held = self.weight * leverage
        return np.asarray(1 - np.clip(held, 0, MOST_LEVERAGE))

    def _shape(self, influence: Floats) -> tuple[float, float]:
        """Return the skewness of a statistic, and the degrees of freedom of its variance.

        The degrees are Satterthwaite's, and are few when a few cases or clusters supply most of the variance.
        """
        if self.clustered:
            shares = np.bincount(self.clustered.cluster, self.mass * influence).astype(float)
            copies: Floats = np.ones(len(shares))
        else:
            shares, copies = self.weight * influence, self.count
        squares = shares * shares
        repeated, units = copies * squares, float(copies.sum())
        second = float(repeated.sum())
        unsteadiness = float(repeated @ squares) / second**2 - 1 / units
        degrees = min(2 / max(unsteadiness, 1e-300), units - 1, self.design.degrees_of_freedom)
        return float(repeated @ shares) / second**1.5, degrees


def _studentised(z: float, skewness: float) -> float:
    """Return the quantile of a skewed, studentised statistic that matches the symmetric quantile `z` (Hall, 1992)."""
    if abs(skewness) < 1e-6:
        return z
    return 3 / skewness * (math.cbrt(1 + skewness * (z - skewness / 6)) - 1)
