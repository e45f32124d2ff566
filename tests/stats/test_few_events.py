"""With few events, an interval covers the truth 90% of the time or is not given."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

from reportgen.stats import calibration, comparison, discrimination
from reportgen.stats.estimates import Z95
from reportgen.stats.recalibration import recalibrate
from reportgen.stats.scores import ScoreTable

RUNS, NON_EVENTS = 300, 500


def table(scores, outcome, weight=None):
    ones = np.ones(len(outcome))
    return ScoreTable.of(scores, outcome, ones, ones if weight is None else weight)


def misses(estimate, truth):
    return estimate.low > truth or estimate.high < truth


@pytest.mark.parametrize("events", [3, 10, 30, 100])
@pytest.mark.parametrize("auc", [0.6, 0.8, 0.95])
def test_intervals_of_ranking_cover(auc, events):
    random, distance = np.random.default_rng(events), norm.ppf(auc) * 2**0.5
    grid = np.linspace(-8, 12, 20001)
    hits, false_alarms = events * norm.sf(grid - distance), NON_EVENTS * norm.sf(grid)
    precision = np.trapezoid(hits / (hits + false_alarms) * norm.pdf(grid - distance), grid)
    truths = [auc, 2 * norm.cdf(distance / 2) - 1, precision, auc - norm.cdf(0.8 * norm.ppf(auc))]
    outcome, missed = np.arange(events + NON_EVENTS) < events, np.zeros(4)
    cases = comparison.Cases(outcome, np.ones(len(outcome)), np.ones(len(outcome)))
    for _ in range(RUNS):
        scores = random.normal(size=len(outcome)) + distance * outcome
        good, weaker = table(scores, outcome), table(0.8 * scores + 0.6 * random.normal(size=len(outcome)), outcome)
        estimates = [discrimination.auc(good), discrimination.ks(good), discrimination.average_precision(good)]
        estimates.append(comparison.auc_difference(cases, good, weaker).estimate)
        missed += [misses(*pair) for pair in zip(estimates, truths, strict=True)]
    assert [estimate.low < estimate.high for estimate in estimates[:3]] == [True, events >= 10, events >= 10]
    assert (estimates[3].low < estimates[3].high) == (events == 100) or events == 30
    assert missed.max() <= 0.1 * RUNS


@pytest.mark.parametrize("events", [3, 10, 30])
def test_intervals_of_calibration_cover(events):
    random, missed = np.random.default_rng(events), np.zeros(4)

    def draw(size):
        outcome = random.random(size) < events / NON_EVENTS
        log_odds = np.log(events / (NON_EVENTS - events)) + 1.2 * (random.normal(size=size) + 1.2 * outcome - 0.6)
        return table(1 / (1 + np.exp(-log_odds)), outcome)

    population = draw(500_000)
    truths = [1, 0, 1, population.pooled @ (population.p * (1 - population.p)) / population.cases]
    for _ in range(RUNS):
        sample = draw(NON_EVENTS)
        fit = recalibrate(sample)
        estimates = [calibration.observed_expected(sample), fit.intercept, fit.slope, calibration.brier(sample)]
        missed += [misses(*pair) for pair in zip(estimates, truths, strict=True)]
    assert missed.max() <= 0.1 * RUNS


def test_ks_of_a_useless_score_reaches_zero():
    random, outcome = np.random.default_rng(0), np.arange(3000) < 1200
    lows = [discrimination.ks(table(random.normal(size=3000), outcome)).low for _ in range(100)]
    assert lows.count(0) >= 90


def test_a_perfect_ranking_of_few_events_is_not_certain():
    assert discrimination.auc(table(-np.arange(500.0), np.arange(500) < 3)).low < 0.6


def test_one_heavy_event_counts_as_few():
    outcome = np.arange(1000) < 200
    weight = np.where(np.arange(1000) == 0, 1000.0, 1)
    assert np.isnan(discrimination.ks(table(np.random.default_rng(0).normal(size=1000), outcome, weight)).low)


@pytest.mark.parametrize(("events", "distance"), [(40, 1), (100, 2.5)])
def test_ample_events_keep_delongs_interval(events, distance):
    outcome = np.arange(events + NON_EVENTS) < events
    scores = np.random.default_rng(0).normal(size=len(outcome)) + distance * outcome
    wins = scores[outcome, None] > scores[~outcome]
    error = np.sqrt(wins.mean(axis=1).var(ddof=1) / events + wins.mean(axis=0).var(ddof=1) / NON_EVENTS)
    assert discrimination.auc(table(scores, outcome))[1:3] == approx(
        (wins.mean() - Z95 * error, wins.mean() + Z95 * error)
    )
