"""A part of a sample against the other parts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from reportgen.stats.backtests import departure_p
from reportgen.stats.calibration import events_variance
from reportgen.stats.discrimination import auc_with_variance
from reportgen.stats.estimates import Estimate, Floats, divide, logistic, logit, undefined, wald
from reportgen.stats.recalibration import Recalibration, recalibrate
from reportgen.stats.scores import ScoreTable

LEAST_OF_EACH_CLASS = 10  # for an AUC to be near enough normal
LEAST_LEAD = 0.005  # of an attainable AUC over one half, for it to be a yardstick
NEAR_CERTAIN = 1e-12
PartT = TypeVar("PartT")


class Contrast(NamedTuple):
    """A part's figure, beside the one that the other parts would lead one to expect."""

    own: float
    rest: float
    p_value: float
    gravity: tuple[float, ...] = ()


class Level(NamedTuple):
    observed: float
    expected: float
    variance: float  # of the observed, for each unit of the ratio of observed to expected

    @classmethod
    def of(cls, table: ScoreTable, whole: ScoreTable, ratio: float, noise: float) -> "Level":
        """`ratio` is the whole sample's."""
        variance = events_variance(table, np.minimum(ratio * table.p, (1 + table.p) / 2), whole)
        return cls(table.totals[1], float(table.pooled @ table.p), noise * variance / ratio)


def level_contrast(part: Level, others: Sequence[Level]) -> Contrast:
    """Given the events in all, does the part have its expected share of them?"""
    rest = Level(*map(sum, zip(*others, strict=True)))
    events, expected = part.observed + rest.observed, part.expected + rest.expected
    share, own = part.expected / expected, part.observed / part.expected
    variance = events / expected * ((1 - share) ** 2 * part.variance + share**2 * rest.variance)
    z = abs(part.observed - share * events) / math.sqrt(variance) if variance else 0
    # Two parts are always equally far from each other, and the blame goes to the one that is further from 1.
    gravity = (round(z, 6), abs(math.log(own)) if own else math.inf)
    return Contrast(
        own, rest.observed / rest.expected, departure_p(part.observed, share * events, events, variance), gravity
    )


def fitted_probabilities(table: ScoreTable, fit: Recalibration | None) -> Callable[[ScoreTable], Floats] | None:
    """What a logistic fit to the whole sample makes of a part's scores, even of points that give no probabilities."""
    middle, spread = table.risk.mean(), np.ptp(table.risk) or 1

    def log_odds(part: ScoreTable) -> Floats:
        if part.probability is None:
            return np.asarray((part.risk - middle) / spread)
        return logit(part.p.clip(NEAR_CERTAIN, 1 - NEAR_CERTAIN))

    free = (fit or recalibrate(replace(table, probability=logistic(log_odds(table))))).free
    return None if free is None else lambda part: logistic(free.coefficients[0] + free.coefficients[1] * log_odds(part))


class SegmentRanking(NamedTuple):
    auc: float
    variance: float
    attainable: float  # the AUC that this spread of scores gives if they work as they do in the whole sample
    events: float

    @classmethod
    def of(cls, table: ScoreTable, p: Floats) -> "SegmentRanking | None":
        if (events := table.count.sum(axis=1).min()) < LEAST_OF_EACH_CLASS:
            return None
        p = p.clip(NEAR_CERTAIN, 1 - NEAR_CERTAIN)
        attainable, _ = auc_with_variance(replace(table, mass=table.pooled * np.stack([1 - p, p])))
        return cls(*auc_with_variance(table), attainable, events)


def ranking_contrast(part: SegmentRanking, others: Sequence[SegmentRanking]) -> Contrast:
    """Of Gini coefficients. A part whose cases are alike has a low one through no fault, which is allowed for.

    The test is one-sided, and Student's, since the variance of a part's AUC rests on its few events.
    """
    from scipy.special import stdtr

    auc, variance, attainable, events = np.array(others).T
    weights = events / events.sum()
    # The part is expected to reach as much of its attainable Gini as the others do of theirs.
    theirs = weights @ (attainable - 0.5)
    scale = (part.attainable - 0.5) / theirs if theirs > LEAST_LEAD else 0
    expected = 0.5 + scale * (weights @ (auc - 0.5)) if scale else part.attainable
    z = float(np.nan_to_num(divide(expected - part.auc, np.sqrt(part.variance + scale**2 * weights**2 @ variance))))
    return Contrast(2 * part.auc - 1, 2 * expected - 1, float(stdtr(part.events - 1, -z)), (round(z, 6),))


def against_the_rest(
    parts: dict[int, PartT],
    contrast: Callable[[PartT, list[PartT]], Contrast],
    departs: Callable[[int, Contrast], bool],
) -> dict[int, Contrast]:
    """The gravest departure leaves "the rest" before the next is judged, so that one fault is not found twice.

    A part that is left alone was the yardstick, and has nothing to be compared with.
    """
    remaining = dict(parts)
    settled: dict[int, Contrast] = {}
    while len(remaining) > 1:
        found = {
            key: contrast(part, [each for other, each in remaining.items() if other != key])
            for key, part in remaining.items()
        }
        if not (departing := [key for key, each in found.items() if departs(key, each)]):
            return settled | found
        gravest = max(departing, key=lambda key: found[key].gravity)
        settled[gravest] = found[gravest]
        del remaining[gravest]
    return settled | {key: Contrast(math.nan, math.nan, 1.0) for key in remaining if settled}


def rate_ratio(mass: Floats, square: Floats) -> tuple[Estimate, float]:
    """The first row's share of hits over the second's, from (misses, hits); and the p-value of their being equal."""
    totals = mass.sum(axis=1)
    shares, common = mass[:, 1] / totals, mass[:, 1].sum() / totals.sum()
    # Sizes on which unweighted shares would be as precise.
    typical = np.where(mass > 0, divide(square, mass), (square.sum(axis=1) / totals)[:, None])
    sizes = totals / (typical @ [common, 1 - common])
    rarer = shares if common < 0.5 else 1 - shares
    found, part = sizes * rarer, sizes[0] / sizes.sum()
    variance = found.sum() * part * (1 - part) * (1 - found.sum() / sizes.sum())
    p_value = departure_p(found[0], found.sum() * part, found.sum(), variance)
    if not shares[1]:
        return undefined("the reference group's rate is zero"), p_value
    ratio = float(shares[0] / shares[1])
    # Katz's interval, with half a case added to keep it open at shares of 0 and 1.
    spread = (1 / (sizes * shares + 0.5) - 1 / (sizes + 1)).sum()
    return (wald(math.log(ratio), spread).map(math.exp)._replace(value=ratio) if ratio else Estimate(0.0)), p_value
