"""Tests the figures of censored samples, with and without competing events, against R and by simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SCORE, metric, notes, problem, rows, spec, value
from pytest import approx
from regression_helpers import STUDY
from scipy.special import expit, logit

import reportgen
from reportgen.stats import benefit, calibration, discrimination, vasicek
from reportgen.stats.cohort import Cohort
from reportgen.stats.estimates import Z95
from reportgen.stats.recalibration import recalibrate
from reportgen.stats.scores import ScoreTable
from reportgen.stats.survival import kaplan_meier

R = json.loads((ROOT / "tests" / "fixtures" / "censored_reference.json").read_text(encoding="utf-8"))
LOANS = STUDY.assign(
    p=expit(STUDY.x + (STUDY.z - 60) / 40).round(8),
    y=np.select([STUDY.y == 1, STUDY.kind == "c"], ["Default", "Prepaid"], "Active"),
)
TIMED = {"time": "months", "horizon": 12, "event": "default"}
COMPETING = {"kaplan_meier": [], "aalen_johansen": ["prepaid"]}
TIME, ENDED, PREPAID = (
    LOANS.months.to_numpy(float),
    (LOANS.y == "Default").to_numpy(),
    (LOANS.y == "Prepaid").to_numpy(),
)
P, ONES = LOANS.p.to_numpy(), np.ones(len(LOANS))


def build(data, frame=LOANS, models=None, **evaluations):
    return reportgen.build(spec(TIMED | data, models, evaluations=evaluations), frame)


def error(estimate):
    return (estimate.high - estimate.low) / 2 / Z95


@pytest.mark.parametrize("estimator", COMPETING)
def test_rates_groups_and_net_benefit_agree_with_r(estimator):
    expected, (risk, risk_error) = R[estimator], R[estimator]["risk"]
    evaluations = {"calibration": {"groups": 3}, "decision_curve": {"thresholds": [0.3, 0.5]}}
    results = build({"competing": COMPETING[estimator]}, **evaluations)
    ratio = metric(results, "observed_expected")
    assert [value(results, "event_rate"), value(results, "mean_prediction")] == approx([risk, P.mean()])
    assert [ratio.value, np.log(ratio.high / ratio.value) / Z95] == approx([risk / P.mean(), risk_error / risk])
    assert expit(logit(P) + value(results, "calibration_intercept")).mean() == approx(risk)
    groups = rows(results, "evaluations.calibration.groups")
    assert list(groups.observed) == approx(expected["thirds"])
    assert [groups.rows.sum(), groups.events.sum()] == [len(LOANS), value(results, "events")]
    assert np.average(groups.predicted, weights=groups.rows) == approx(P.mean())
    assert list(rows(results, "evaluations.decision_curve.benefit").net_benefit) == approx(expected["net_benefit"])


def test_the_incidence_curve_is_aalen_johansens():
    found = kaplan_meier(TIME, ENDED, ONES, ONES, competed=PREPAID).at(12)
    risk, risk_error = R["aalen_johansen"]["risk"]
    on_log_log = found.map(lambda share: np.log(-np.log1p(-share)))
    assert [found.value, error(on_log_log)] == approx([risk, risk_error / (1 - risk) / -np.log1p(-risk)])


@pytest.mark.parametrize(("name", "weight"), [("plain", ONES), ("weighted", LOANS.w.to_numpy())])
def test_the_slope_is_coxs(name, weight):
    slope = recalibrate(ScoreTable.of_cohort(P, Cohort(TIME, ENDED, None, 12, ONES, weight))).slope
    assert [slope.value, error(slope)] == approx(R["slope"][name], rel=1e-6)


def test_competing_risks_on_real_data_agree_with_r(shared):
    folder = shared / "reference" / "outcomes"
    expected, frame = (
        json.loads((folder / "competing.json").read_text(encoding="utf-8")),
        pd.read_csv(folder / "competing.csv.gz"),
    )
    data = {"target": "status", "event": 1, "competing": [2.0], "time": "time", "horizon": 120.5}
    results = build(data, frame[frame.part == "test"], {"m": SCORE | {"column": "risk"}})
    assert value(results, "event_rate") == approx(expected["observed_risk"]["value"])
    ratio, ends = metric(results, "observed_expected"), ("value", "low", "high")
    assert [ratio.value, ratio.low, ratio.high] == approx([expected["observed_expected"][end] for end in ends])
    for name in ("auc", "brier"):
        found, theirs = metric(results, name), expected["score"][name]
        assert found.value == approx(theirs["value"])
        assert error(found) == approx(theirs["std_error"], rel=1e-3)


def test_variances_allow_for_the_estimated_weights_and_for_clusters():
    cluster, thresholds, weight = np.arange(len(P)) // 4, np.array([0.3]), LOANS.w.to_numpy()

    def table(weight):
        return ScoreTable.of_cohort(P, Cohort(TIME, ENDED, PREPAID, 12, ONES, weight, cluster))

    def figures(scores):
        brier = np.average(calibration.squared_errors(scores), weights=scores.mass)
        return np.r_[discrimination.auc_influence(scores)[0], brier, benefit.net_benefit_curve(scores, thresholds)]

    scores = table(weight)
    nudged = np.array([figures(table(weight * (1 + 1e-6 * (cluster == code)))) for code in range(60)])
    jackknife = (((nudged - figures(scores)) / 1e-6) ** 2).sum(axis=0) * 60 / 59
    errors = calibration.squared_errors(scores) - figures(scores)[1]
    found = [
        discrimination.auc_with_variance(scores)[1],
        scores.design.variance(errors / scores.mass.sum()),
        *benefit.net_benefit(scores, thresholds)[1],
    ]
    assert found == approx(jackknife, rel=1e-4)


def test_competing_events_without_censoring_are_plain_non_events():
    complete = LOANS[(LOANS.y != "Active") | (LOANS.months >= 12)]
    timed = build({"competing": ["prepaid"]}, complete)
    binary = complete.assign(y=1 * ((complete.y == "Default") & (complete.months <= 12)))
    plain = reportgen.build(spec(evaluations={}), binary)
    for name in ("event_rate", "auc", "brier", "observed_expected", "calibration_slope"):
        assert metric(timed, name) == metric(plain, name)


def test_models_share_each_thresholds_row_and_weighted_counts_add_up_to_the_caption():
    models = {"m": SCORE, "other": SCORE | {"column": "q"}}
    frame = LOANS.assign(q=expit(LOANS.z / 30 - 2))
    results = build({"competing": ["prepaid"]}, frame, models, decision_curve={"thresholds": [0.3, 0.5]}, lift={})
    assert len(rows(results, "evaluations.decision_curve.benefit").groupby(["threshold", "treat_all"])) == 2
    deciles = rows(results, "evaluations.lift.deciles", model="m")
    assert deciles.rows.sum() == approx(len(LOANS))
    assert f"an estimated {deciles.events.sum():.0f} events with full follow-up" in results.model_dump_json()


def test_net_benefit_is_not_evaluable_if_the_treated_are_all_censored():
    frame = LOANS.assign(p=np.where((LOANS.y == "Active") & (LOANS.months < 3), 0.9, LOANS.p / 2))
    results = build({"competing": []}, frame, decision_curve={"thresholds": [0.8, 0.95]})
    found = [metric(results, "net_benefit", at={"threshold": threshold}) for threshold in (0.8, 0.95)]
    assert [each.value for each in found] == [None, 0]
    assert found[0].reason == "no case above the threshold is followed to the horizon"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, 'data.competing: besides the event, the outcome has the labels "Active", "Prepaid".'),
        ({"non_event": ["active", "prepaid"]}, "If none competes, write competing = []."),
        ({"competing": ["prepayed"]}, 'data.competing: found "prepayed"'),
        ({"competing": ["DEFAULT"]}, "a label cannot mean both the event and a competing event"),
        ({"competing": ["prepaid"], "non_event": ["active", "prepaid"]}, "both censoring (data.non_event) and"),
        ({"competing": ["prepaid"], "non_event": "closed"}, "data.non_event, data.competing or data.missing"),
        ({"competing": ["prepaid"], "time": None, "horizon": None}, "found competing without time"),
    ],
)
def test_unclear_labels_are_refused(data, message):
    assert message in problem(spec({key: each for key, each in (TIMED | data).items() if each is not None}), LOANS)


def book(random, size, competing, leaving=0.0):
    """Return true risks at 12 months, and their cohort. With `leaving` below 0, risky cases are censored sooner."""
    x, ones = random.normal(size=size), np.ones(size)
    hazard = 0.012 * np.exp(0.9 * x)
    total = hazard + competing * np.exp(-0.5 * x)
    time, last_seen = random.exponential(1 / total), random.exponential(20 * np.exp(leaving * x))
    is_event, seen = random.random(size) < hazard / total, time <= last_seen
    cohort = Cohort(np.minimum(time, last_seen), is_event & seen, ~is_event & seen, 12, ones, ones)
    return hazard / total * -np.expm1(-12 * total), cohort


def test_intervals_hold_their_level_on_loans_that_are_prepaid():
    random = np.random.default_rng(0)
    p, _ = book(random, 100_000, competing=0.04)
    ideal = ScoreTable.of(np.r_[p, p], np.arange(2 * len(p)) < len(p), np.ones(2 * len(p)), np.r_[p, 1 - p])
    truth, covered = [p.mean(), 1, discrimination.auc_influence(ideal)[0], np.mean(p * (1 - p)), 1], []
    for _ in range(200):
        table = ScoreTable.of_cohort(*book(random, 800, competing=0.04))
        statistics = (ScoreTable.event_rate, calibration.observed_expected, discrimination.auc, calibration.brier)
        found = [*(statistic(table) for statistic in statistics), recalibrate(table).slope]
        covered.append([each.low <= true <= each.high for each, true in zip(found, truth, strict=True)])
    assert 0.92 <= np.mean(covered) <= 0.98 and np.mean(covered, axis=0).min() >= 0.9


def test_censoring_that_depends_on_risk_condemns_only_a_faulty_model():
    random, correct, too_low = np.random.default_rng(0), [], []
    for _ in range(40):
        p, cohort = book(random, 3000, competing=0, leaving=-0.7)
        correct.append(calibration.level_p(ScoreTable.of_cohort(p, cohort)) < 0.01)
        too_low.append(calibration.level_p(ScoreTable.of_cohort(0.6 * p, cohort)) < 0.01)
    assert np.mean(correct) <= 0.05 and np.mean(too_low) >= 0.9
    frame = pd.DataFrame({"p": p, "y": np.where(cohort.ended, "default", "active"), "months": cohort.time})
    results = build({}, frame)
    assert value(results, "observed_expected") == approx(value(results, "event_rate") / p.mean())
    assert "Estimated within bands of risk" in notes(results)


def test_an_asset_correlation_keeps_the_allowance_for_censoring_that_depends_on_risk():
    random, ones = np.random.default_rng(0), np.ones(4000)
    p = random.choice([0.05, 0.6], len(ones)) + random.uniform(0, 0.01, len(ones))
    time = random.exponential(-1 / np.log1p(-p))
    last_seen = np.where((p > 0.5) & (random.random(len(p)) < 0.9), 0.1, 2)
    table = ScoreTable.of_cohort(p, Cohort(np.minimum(time, last_seen), time < last_seen, None, 1, ones, ones))
    assert calibration.observed_expected(table).high < 0.6  # the predictions are right, and Kaplan-Meier is not
    scenarios = vasicek.scenarios(p, np.zeros(len(p), int), 0.001, ones)
    assert calibration.level_p(table, scenarios=scenarios) > 0.05
