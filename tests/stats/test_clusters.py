"""Intervals hold their level for few or unequal clusters, and for panels in which few obligors default."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from statsmodels.stats.proportion import proportion_confint

from reportgen.stats import calibration, comparison, discrimination
from reportgen.stats.recalibration import recalibrate
from reportgen.stats.scores import ScoreTable


def table_of(p, y, cluster):
    return ScoreTable.of(p, y, np.ones(len(p)), np.ones(len(p)), cluster=cluster)


def hospitals(random, sizes):
    """Return predictions that miss each hospital's own level of risk."""
    hospital = np.repeat(np.arange(len(sizes)), sizes)
    log_odds = random.normal(-1.5, 1, len(hospital)).round(1)
    y = random.random(len(hospital)) < expit(log_odds + random.normal(0, 0.4, len(sizes))[hospital])
    return expit(log_odds), y, hospital


def monthly(random, obligors):
    """Return twelve monthly snapshots of each obligor until it defaults, with its exact one-year PD."""
    p = expit(random.normal(-3.5, 1.1, obligors).round(1))
    default_month = random.geometric(1 - (1 - p) ** (1 / 12))
    month, obligor = np.nonzero(default_month > np.arange(12)[:, None])
    return p[obligor], default_month[obligor] <= month + 12, obligor


def figures(table):
    return [
        discrimination.auc(table),
        table.event_rate(),
        calibration.observed_expected(table),
        recalibrate(table).slope,
    ]


@pytest.mark.parametrize(
    ("book", "size", "huge"),
    [(hospitals, [50, 60, 80, 100, 100, 150, 200, 300], [20] * 20_000), (monthly, 500, 100_000)],
)
def test_intervals_cover(book, size, huge):
    random = np.random.default_rng(0)
    truth = np.array([each.value for each in figures(table_of(*book(random, huge)[:2], None))])
    found = np.array([[each[1:3] for each in figures(table_of(*book(random, size)))] for _ in range(300)])
    coverage = ((found[..., 0] <= truth) & (truth <= found[..., 1])).mean(axis=0)
    assert coverage == approx(0.95, abs=0.035)


@pytest.mark.parametrize("sizes", [[600], [300, 300], [2000, *[50] * 7]])
def test_too_few_effective_clusters_give_no_interval_and_no_test(sizes):
    p, y, hospital = hospitals(np.random.default_rng(0), sizes)
    table = table_of(p, y, hospital)
    for estimate in [*figures(table), discrimination.ks(table), calibration.brier(table)]:
        assert estimate.defined
        assert np.isnan([estimate.low, estimate.high]).all()
    assert np.isnan(calibration.level_p(table))
    assert comparison.too_few(table) == "there are too few groups"


def test_copies_of_an_event_count_once_but_a_hospitals_events_nearly_in_full():
    p, y, hospital = hospitals(np.random.default_rng(0), [200] * 8)
    copied = ScoreTable.of(p[:60], y[:60], np.full(60, 12.0), np.ones(60), cluster=np.arange(60))
    assert copied.rarer == y[:60].sum()
    assert comparison.too_few(copied) == "too few groups have an event"
    assert table_of(p, y, np.random.default_rng(1).permutation(hospital)).rarer > y.sum() / 2


def test_without_events_each_cluster_counts_once():
    table = table_of(np.full(480, 0.01), np.zeros(480, bool), np.arange(480) // 12)
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, 39))
    assert table.event_rate().high == approx(proportion_confint(0, 40, alpha, "wilson")[1])
