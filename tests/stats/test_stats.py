"""The array functions agree with closed forms, other libraries and simulation."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve
from statsmodels.nonparametric.smoothers_lowess import lowess as reference_lowess
from statsmodels.stats.proportion import proportion_confint

from reportgen.stats import calibration, confusion, discrimination
from reportgen.stats.estimates import Z95, proportion
from reportgen.stats.recalibration import recalibrate
from reportgen.stats.scores import ScoreTable
from reportgen.stats.woe import weight_of_evidence


def table(p, y, weight=None):
    ones = np.ones(len(p))
    return ScoreTable.of(np.array(p, float), np.array(y, bool), ones, ones if weight is None else weight)


def sample(seed, rows=300, digits=2):
    random = np.random.default_rng(seed)
    p = expit(random.normal(-1.5, 1, rows)).round(digits).clip(0.01, 0.99)
    return p, random.random(rows) < p, random.uniform(0.2, 5, rows)


@pytest.mark.parametrize("seed", range(5))
def test_weighted_ranking_matches_scikit_learn(seed):
    p, y, weight = sample(seed)
    scores = table(p, y, weight)
    fpr, tpr, _ = roc_curve(y, p, sample_weight=weight)
    assert discrimination.auc(scores).value == approx(roc_auc_score(y, p, sample_weight=weight))
    assert discrimination.average_precision(scores).value == approx(average_precision_score(y, p, sample_weight=weight))
    assert discrimination.ks(scores).value == approx(np.abs(tpr - fpr).max())


def test_delong_from_every_pair():
    p, y, _ = sample(0)
    wins = (np.sign(p[y][:, None] - p[~y]) + 1) / 2
    variance = wins.mean(axis=1).var(ddof=1) / y.sum() + wins.mean(axis=0).var(ddof=1) / (~y).sum()
    auc = discrimination.auc(table(p, y))
    assert [auc.value, auc.high] == approx([wins.mean(), wins.mean() + Z95 * np.sqrt(variance)])


def test_average_precision_interval_is_the_delta_method():
    p, y, weight = sample(1, rows=800)
    base = average_precision_score(y, p, sample_weight=weight)
    nudged = [average_precision_score(y, p, sample_weight=weight * (1 + 1e-6 * row)) for row in np.eye(len(p))]
    estimate = discrimination.average_precision(table(p, y, weight))
    assert (estimate.high - base) / Z95 == approx(np.linalg.norm(np.subtract(nudged, base) / 1e-6), rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_quantiles_are_type_7(seed):
    p, y, _ = sample(seed, rows=[1, 2, 21, 101, 300][seed])
    shares = np.arange(21) / 20
    assert table(p, y).quantiles(shares) == approx(np.quantile(p, shares))


def test_the_top_weighted_quantile_accepts_everyone():
    assert table([0.1, 0.2, 0.3], [0, 1, 1], np.array([5, 5, 1e-13])).quantiles([1])[0] == 0.3


@pytest.mark.parametrize(("hits", "size"), [(0, 20), (3, 20), (20, 20), (15, 1000)])
def test_wilson_interval(hits, size):
    sums = np.array([size - hits, hits], float)
    assert proportion(sums, sums)[1:3] == approx(proportion_confint(hits, size, method="wilson"), abs=1e-12)


@pytest.mark.parametrize(("rows", "digits"), [(50, 2), (500, 6), (40_000, 9)])
def test_lowess_matches_statsmodels_even_when_pooled(rows, digits):
    p, y, _ = sample(3, rows, digits)
    expected = reference_lowess(y, p, frac=2 / 3, it=0, delta=0.01 * np.ptp(p))
    assert np.interp(expected[:, 0], *calibration.smooth(table(p, y))) == approx(expected[:, 1], abs=1e-6)


def test_lift_shares_a_tie_pro_rata():
    # The riskier half is one tie, with two events in four cases.
    scores = table([0.1] * 4 + [0.5] * 4, [0, 0, 0, 1, 1, 1, 0, 0])
    assert list(discrimination.events_accepted(scores, [0.25, 0.5, 0.75, 1])) == [0.5, 1, 2, 3]


@pytest.mark.parametrize("rule", ["events", "youden", "f1", "cost"])
def test_best_cut_against_trying_every_one(rule):
    p, y, _ = sample(4)

    def merit(cutoff):
        tp, fp, fn = (p[y] > cutoff).sum(), (p[~y] > cutoff).sum(), (p[y] <= cutoff).sum()
        return {
            "events": -abs(tp + fp - y.sum()),
            "youden": tp / y.sum() - fp / (~y).sum(),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "cost": -(7 * fn + fp),
        }[rule]

    scores = table(p, y)
    chosen = discrimination.risk_at(scores, confusion.best_cut(scores, rule, false_negative=7))
    assert merit(chosen) == approx(max(map(merit, [0, *p])))


def test_separated_predictions_have_no_slope():
    fit = recalibrate(table([0.2, 0.2, 0.2, 0.7, 0.7], [0, 1, 0, 1, 1]))
    assert not fit.slope.defined
    assert "separate" in fit.slope.reason


def test_a_pure_bin_has_a_finite_weight_of_evidence():
    woe, iv = weight_of_evidence(np.array([[100.0, 80, 0], [0, 20, 0]]), cases=200)
    assert woe[:2] == approx(np.log([(100.5 / 180) / (0.5 / 20), (80 / 180) / (20 / 20)]))
    assert np.isnan(woe[2])
    assert iv[2] == 0


@pytest.mark.parametrize("keep_non_events", [1, 0.15])
def test_tests_of_a_correct_model_hold_their_level(keep_non_events):
    """With 400 runs, a true 5% lands between 2% and 9% more than 99 times in 100."""
    random, rejected = np.random.default_rng(7), []
    for _ in range(400):
        p = expit(random.normal(-2.3, 0.8, 4000))
        y = random.random(len(p)) < p
        kept = y | (random.random(len(p)) < keep_non_events)
        scores = table(p[kept], y[kept], np.where(y[kept], 1, 1 / keep_non_events))
        fit, ratio = recalibrate(scores), calibration.observed_expected(scores)
        p_values = [
            calibration.hosmer_lemeshow(scores, calibration.grouped(scores, 10), False)["hosmer_lemeshow_p"].value,
            calibration.spiegelhalter(scores)["spiegelhalter_p"].value,
            calibration.likelihood_indexes(fit)["u_p"].value,
            calibration.level_p(scores),
            calibration.slope_p(fit),
        ]
        rejected.append([*np.less(p_values, 0.05), not ratio.low < 1 < ratio.high])
    rates = np.mean(rejected, axis=0)
    assert all(rates > 0.02), rates
    assert all(rates < 0.09), rates
