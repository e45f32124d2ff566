"""Compares the exposure that had the event with the exposure that was expected to, however unequal exposures are.

A few large exposures can decide the total, and in most samples none of them has the event. The residuals then show far
too little variance. So each possible ratio is tested twice, and is rejected only if both tests reject it: against the
distribution that the total would have if the odds of all predictions were shifted to give that ratio, and against the
variance of the residuals, which is the larger one where the model is most wrong about the largest exposures.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.stats.clusters import renumber
from reportgen.stats.cohort import Cohort
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, critical_value, logistic, logit, undefined
from reportgen.stats.variance import Design, design_of_rows
from reportgen.stats.vasicek import Scenarios
from reportgen.wording import say
from reportgen.workers.once import cached_property

SMALLEST_CHANCE = 1e-12  # keeps log-odds and normal scores finite
SIZE_BIN, ODDS_BIN = 0.1, 1.0  # cases this close in log size and in log-odds are pooled
# The shifts of the log-odds that are tested, as standard errors from the estimate: close together near it.
STEPS = np.sinh(np.linspace(-5, 5, 50))
MOST_SHIFT = 25
MOST_ITERATIONS = 200


class _Pools(NamedTuple):
    """Pools of like cases. The total is the sum of each pool's `size` times its binomial number of events."""

    exposure: Floats
    size: Floats  # what one event adds to the total, together with the events that come with it in its cluster
    log_odds: Floats

    def totals(self, shifts: Floats) -> Floats:
        """Return the expected total under each shift of the log-odds."""
        return np.asarray(logistic(self.log_odds + shifts[:, None]) @ self.exposure)

    def chance_below(self, total: float, shifts: Floats) -> Floats:
        """Return the chance of a total below this one under each shift, in which a tie counts half."""
        # An event in a far larger pool would exceed the total by itself. Such lumps would spoil the approximation.
        large = self.size > 2 * total
        log_odds, trials = self.log_odds + shifts[:, None], self.exposure / self.size
        none_large = np.exp(-np.logaddexp(0, log_odds[:, large]) @ trials[large])
        if not total:
            return np.asarray(none_large / 2)
        if self.exposure[~large].sum() <= total * (1 + 1e-9):
            all_others = np.exp(-np.logaddexp(0, -log_odds[:, ~large]) @ trials[~large])
            return np.asarray(none_large * (1 - all_others / 2))
        return np.asarray(none_large * _saddlepoint_cdf(trials[~large], self.size[~large] / total, log_odds[:, ~large]))


def _saddlepoint_cdf(trials: Floats, size: Floats, log_odds: Floats) -> Floats:
    """Return, for each row of log-odds, the chance that a weighted sum of binomials is below 1 (Barndorff-Nielsen)."""
    from scipy.special import ndtr

    tilt, low, high = np.zeros(len(log_odds)), np.full(len(log_odds), -1e12), np.full(len(log_odds), 1e12)
    for _ in range(MOST_ITERATIONS):
        chance = logistic(log_odds + tilt[:, None] * size)
        mean, variance = chance @ (trials * size), (chance * (1 - chance)) @ (trials * size**2)
        if (settled := abs(mean - 1) < 1e-12).all():
            break
        low, high = np.where(mean < 1, tilt, low), np.where(mean > 1, tilt, high)
        with np.errstate(all="ignore"):
            newton = tilt - np.log(mean) * mean / variance
        midpoint = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
        tilt = np.where(settled, tilt, np.where((low < newton) & (newton < high), newton, midpoint))
    cumulant = (np.logaddexp(0, log_odds + tilt[:, None] * size) - np.logaddexp(0, log_odds)) @ trials
    root, wald = np.sign(tilt) * np.sqrt(2 * np.maximum(tilt - cumulant, 0)), tilt * np.sqrt(variance)
    with np.errstate(all="ignore"):  # at the mean itself, the correction is 0 / 0
        return np.asarray(ndtr(np.where(abs(root) > 1e-3, root + np.log(wald / root) / root, root)))


class ExposureRatio(NamedTuple):
    """The total exposure, that with the event and that expected to have it, and the ratio of the last two."""

    total: float
    observed: float
    expected: float
    estimate: Estimate  # Its interval holds the ratios that are not rejected at 5%.
    curve: tuple[Floats, Floats] | None = None  # rising ratios, and the normal score of the test of each
    degrees: float = math.inf

    def p_value(self, noise: float = 1, scenarios: Scenarios | None = None) -> float:
        """Return the two-sided p-value of the ratio being 1, or NaN if it has no interval.

        `noise` multiplies the variance. The p-value is averaged over any scenarios for the economy.
        """
        from scipy.special import stdtr

        if self.curve is None:
            return math.nan
        ratios, scores = self.curve
        chance, multiples = (scenarios.chance, scenarios.multiples) if scenarios else (np.ones(1), np.ones(1))
        z = np.interp(np.log(np.maximum(multiples, SMALLEST_CHANCE)), np.log(ratios), scores) / math.sqrt(noise)
        below = float(chance @ stdtr(self.degrees, z))
        return max(2 * min(below, 1 - below), 0.0)


@dataclass(frozen=True)
class ExposureTest:
    """Tests the exposure with the event against that expected. The rows include any censored cases.

    >>> exposure, ones = np.repeat([1.0, 10], 500), np.ones(1000)
    >>> test = ExposureTest(exposure, np.full(1000, 0.02), np.arange(1000) >= 980, ones, ones)
    >>> ratio = test.result().estimate
    >>> round(ratio.value, 2), ratio.low > 1
    (1.82, True)
    """

    exposure: Floats  # at least 0
    p: Floats
    outcome: Bools
    count: Floats
    weight: Floats
    cluster: Ints | None = None
    cohort: Cohort | None = None  # the rows' follow-up, if some are censored

    @cached_property
    def _mass(self) -> Floats:
        return self.count * self.weight

    @cached_property
    def _events(self) -> Floats:
        """Each row's outcome, in which an event also stands for censored cases."""
        return self.outcome * (self.cohort.censoring_weights if self.cohort else 1.0)

    @cached_property
    def total(self) -> float:
        return float(self._mass @ self.exposure)

    @cached_property
    def observed(self) -> float:
        return float(self._mass @ (self.exposure * self._events))

    @cached_property
    def expected(self) -> float:
        return float(self._mass @ (self.exposure * self.p))

    @cached_property
    def design(self) -> Design:
        return design_of_rows(self.count, self.weight, self.cluster)

    def result(self) -> ExposureRatio:
        """Return the totals, with the tests of each ratio. It holds none of the rows."""
        totals = self.total, self.observed, self.expected
        if not self.total:
            return ExposureRatio(*totals, undefined(say("no {case} has an exposure")))
        if self.expected < SMALLEST_CHANCE * self.total:
            return ExposureRatio(*totals, undefined("every prediction is zero"))
        ratio = self.observed / self.expected
        if self.design.withheld:
            return ExposureRatio(*totals, Estimate(ratio, reason=self.design.withheld))
        (ratios, scores), degrees = self._curve(), self.design.degrees_of_freedom
        critical = critical_value(degrees)
        low, high = np.exp(np.interp([-critical, critical], -scores, np.log(ratios))).tolist()
        return ExposureRatio(*totals, Estimate(ratio, min(low, ratio), max(high, ratio)), (ratios, scores), degrees)

    def _curve(self) -> tuple[Floats, Floats]:
        """Return rising ratios, and under each the normal score of the total by the test that rejects it less."""
        from scipy.special import gammaincc, ndtri

        pools, shifts = self._pools, self._shifts()
        totals = pools.totals(shifts)
        below = pools.chance_below(self.observed, shifts)
        if self.observed and (variance := self._residual_variance()):
            by_gamma = gammaincc(self.observed**2 / variance, totals * self.observed / variance)
            below = np.where(totals < self.observed, np.minimum(below, by_gamma), np.maximum(below, by_gamma))
        scores = ndtri(np.clip(below, SMALLEST_CHANCE, 1 - SMALLEST_CHANCE))
        return totals / self.expected, np.minimum.accumulate(scores)

    def _shifts(self) -> Floats:
        """Return the shifts of the log-odds to test: none at all, and others around the one that fits best."""
        pools, coarse = self._pools, np.linspace(-MOST_SHIFT, MOST_SHIFT, 101)
        # Without events, the tests centre on the total of one typical event.
        total = self.observed or self.expected / (logistic(pools.log_odds) @ (pools.exposure / pools.size))
        best = np.interp(math.log(total), np.log(pools.totals(coarse)), coarse)
        error = math.sqrt(logistic(pools.log_odds + best) @ (pools.exposure * pools.size)) / total
        return np.unique(np.r_[0, np.clip(best + min(error, 0.5) * STEPS, -MOST_SHIFT, MOST_SHIFT)])

    def _residual_variance(self) -> float:
        """Return the variance of the observed total less the ratio times the expected, from the residuals."""
        observed = self.exposure * self.outcome
        if self.cohort:
            observed = self.cohort.pseudo_values(observed)
        return self.design.variance(observed - self.observed / self.expected * self.exposure * self.p)

    @cached_property
    def _pools(self) -> _Pools:
        held = np.flatnonzero(self.exposure)
        exposure, size = (self._mass * self.exposure)[held], self._event_sizes()[held]
        p = np.clip(self.p[held], SMALLEST_CHANCE, 1 - SMALLEST_CHANCE)
        # The irrational offset keeps round exposures and probabilities off the edges of the pools.
        by_size = np.floor(np.log(size / self.total) / SIZE_BIN + 0.5**0.5).astype(np.intp)
        by_odds = np.floor(logit(p) / ODDS_BIN + 0.5**0.5).astype(np.intp)
        pool = renumber(by_size * (np.ptp(by_odds) + 1) + by_odds)
        total, expected = np.bincount(pool, exposure).astype(float), np.bincount(pool, exposure * p)
        return _Pools(total, np.bincount(pool, exposure * p * size) / expected, logit(expected / total))

    def _event_sizes(self) -> Floats:
        """Return what an event in each row would add to the total, with the events that it brings in its cluster."""
        weight, non_events = self.weight, self.count * self.p * ~self.outcome
        if self.outcome.any() and non_events.any():  # a file sampled by outcome gives events other weights
            of_events = np.average((weight * self._events)[self.outcome], weights=self.count[self.outcome])
            of_others = weight * of_events / np.average(weight, weights=non_events)
            weight = np.where(self.outcome, weight * self._events, of_others)
        size = weight * self.exposure
        if self.cluster is None:
            return size
        cluster = renumber(self.cluster)
        return np.asarray(size + self._correlation(cluster) * (np.bincount(cluster, self.count * size)[cluster] - size))

    def _correlation(self, cluster: Ints) -> float:
        """Return the correlation of two outcomes in one cluster. It is taken as 1 if no event can show it."""
        p = np.minimum(self.p * (self.count @ self.outcome) / (self.count @ self.p), 1)
        residuals: Floats = self.outcome - p
        others = np.bincount(cluster, self.count)[cluster] - 1
        totals = np.bincount(cluster, self.count * residuals)
        if_alike = float(self.count @ (self.outcome * (1 - p) * others))
        return float(np.clip((totals @ totals - self.count @ residuals**2) / if_alike, 0, 1)) if if_alike else 1.0
