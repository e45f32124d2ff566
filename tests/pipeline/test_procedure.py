"""The steps around a fit: folds, balancing, recalibration and tuning."""

import numpy as np
import pandas as pd
import pytest
from helpers import BY_COLUMN, SCORE, cases, notes, problem, rows, spec, value
from pytest import approx
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import reportgen
from reportgen.data.rows import Rows
from reportgen.data.samples.folds import with_folds
from reportgen.data.targets import BinaryTarget
from reportgen.models.common.fit_options import Balance
from reportgen.pipeline.balancing import balanced

GLM = {"kind": "glm", "features": ["x"]}
SAVED_FOLDS = BY_COLUMN | {"folds": "fold"}


def plain_rows(size=1000, count=1.0, **more):
    outcome = np.arange(size) % 10 == 0
    return Rows(
        pd.DataFrame({"id": np.arange(size)}), BinaryTarget(outcome), np.full(size, count), np.ones(size), **more
    )


def book(size=2000):
    frame = cases(size)
    return frame.assign(fold=np.arange(size) // 2 % 4), frame[frame.part == "train"], frame[frame.part == "test"]


def logistic(x, y):
    return LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky").fit(np.c_[x], y)


def out_of_fold(train):
    fold, risk = np.arange(len(train)) % 4, np.empty(len(train))
    for each in range(4):
        fit = logistic(train.x[fold != each], train.y[fold != each])
        risk[fold == each] = fit.predict_proba(np.c_[train.x[fold == each]])[:, 1]
    return fold, risk


def log_odds(p):
    return np.log(p / (1 - p))


def test_folds_are_stratified():
    dealt = with_folds(plain_rows(), seed=1)
    assert pd.crosstab(dealt.fold, dealt.outcome).to_numpy().tolist() == [[90, 10]] * 10


def test_folds_keep_groups_whole():
    dealt = with_folds(plain_rows(group=np.arange(1000) // 7), seed=1)
    assert pd.Series(dealt.fold).groupby(dealt.group).nunique().max() == 1
    assert len(set(dealt.fold)) == 10


def test_a_row_of_many_cases_is_shared_between_folds():
    dealt = with_folds(plain_rows(20, count=5000.0), seed=1)
    assert (pd.Series(dealt.count).groupby(dealt.frame.id.to_numpy()).sum() == 5000).all()
    assert np.bincount(dealt.fold, dealt.count) == approx(10_000, rel=0.05)


@pytest.mark.parametrize("as_weights", [True, False])
@pytest.mark.parametrize("method", ["undersample", "oversample"])
@pytest.mark.parametrize("share", [0.04, 0.25, 0.5])
def test_balancing_reaches_its_share_and_keeps_copies_in_one_fold(method, share, as_weights):
    after = balanced(with_folds(plain_rows(), 1), Balance(method=method, event_share=share), 1, as_weights)
    assert after.mass[after.outcome].sum() / after.mass.sum() == approx(share, abs=0.001)
    assert pd.Series(after.fold).groupby(after.frame.id.to_numpy()).nunique().max() == 1
    assert (after.frame.id.nunique() == 1000) == (method == "oversample")


@pytest.mark.parametrize("method", ["undersample", "oversample"])
def test_balanced_probabilities_go_back_to_the_training_rate(method):
    frame, train, test = book()
    null = {"kind": "glm", "features": [], "balance": method}
    models = {"fixed": null, "raw": null | {"correct_probabilities": False}}
    results = reportgen.build(spec(models=models, split=BY_COLUMN), frame)
    assert value(results, "mean_prediction", model="fixed", sample="test") == approx(train.y.mean())
    assert value(results, "mean_prediction", model="raw", sample="test") == approx(0.5)
    assert value(results, "events", model="fixed", sample="test") == test.y.sum()
    assert "raw: its probabilities are not real risks" in notes(results)


def test_oversampled_copies_add_no_evidence():
    models = {"plain": GLM, "copied": GLM | {"balance": {"method": "oversample", "event_share": 0.9}}}
    tables = reportgen.build(spec(models=models, split=BY_COLUMN), book()[0]).tables
    plain, copied = (tables[f"models.{name}.coefficients"].std_error[1] for name in models)
    assert copied >= plain


def test_a_score_is_recalibrated_on_the_training_sample():
    frame, train, test = book()
    models = {name: SCORE | {"recalibrate": name} for name in ("logistic", "isotonic")}
    results = reportgen.build(spec(models=models, split=BY_COLUMN), frame.assign(p=frame.p**2))
    expected = logistic(log_odds(train.p**2), train.y).predict_proba(np.c_[log_odds(test.p**2)])[:, 1]
    assert value(results, "brier", model="logistic", sample="test") == approx(brier_score_loss(test.y, expected))
    steps = IsotonicRegression(out_of_bounds="clip").fit(train.p**2, train.y).predict(test.p**2)
    assert value(results, "auc", model="isotonic", sample="test") == approx(roc_auc_score(test.y, steps))
    assert value(results, "brier", model="isotonic", sample="test") == approx(brier_score_loss(test.y, steps), abs=2e-4)
    assert rows(results, "performance.metrics", sample="train").in_sample.all()


def test_recalibration_gives_points_probabilities_and_keeps_their_cutoff():
    frame, train, test = book()
    card = {"kind": "score", "column": "points", "scale": "points", "higher": "safer", "cutoff": 590}
    document = spec(models={"m": card | {"recalibrate": "logistic"}}, split=BY_COLUMN)
    results = reportgen.build(document, frame.assign(points=(600 - 20 * frame.x).round()))
    expected = logistic(train.x, train.y).predict_proba(np.c_[test.x])[:, 1]
    assert value(results, "log_loss", sample="test") == approx(log_loss(test.y, expected))
    assert value(results, "accept_rate", sample="test", at={"cutoff": 590}) == approx((test.x <= 0.5).mean())


def test_a_fitted_model_is_recalibrated_out_of_fold():
    frame, train, test = book()
    results = reportgen.build(spec(models={"m": GLM | {"recalibrate": "logistic"}}, split=SAVED_FOLDS), frame)
    raw = logistic(train.x, train.y).decision_function(np.c_[test.x])
    expected = logistic(log_odds(out_of_fold(train)[1]), train.y).predict_proba(np.c_[raw])[:, 1]
    assert value(results, "log_loss", sample="test") == approx(log_loss(test.y, expected), abs=1e-8)


@pytest.mark.parametrize("method", ["logistic", "isotonic"])
def test_test_outcomes_never_reach_the_procedure(method):
    frame = book()[0]
    model = GLM | {"recalibrate": method, "balance": "undersample", "tune": {"link": ["logit", "cloglog"]}}
    flipped = frame.assign(y=np.where(frame.part == "test", 1 - frame.y, frame.y))
    first, second = (reportgen.build(spec(models={"m": model}, split=BY_COLUMN), each) for each in (frame, flipped))
    assert value(first, "mean_prediction", sample="test") == value(second, "mean_prediction", sample="test")


def test_recalibration_never_flips_a_score():
    frame = book()[0]
    document = spec(models={"m": SCORE | {"recalibrate": "logistic"}}, split=BY_COLUMN)
    assert value(reportgen.build(document, frame.assign(p=1 - frame.p)), "auc", sample="test") < 0.3


def test_tuning_chooses_by_the_mean_over_folds():
    frame, train, _ = book()
    model = GLM | {"tune": {"link": ["probit", "logit", "cloglog"]}}
    trials = reportgen.build(spec(models={"m": model}, split=SAVED_FOLDS), frame).tables["models.m.trials"]
    fold, risk = out_of_fold(train)
    losses = [log_loss(train.y[fold == each], risk[fold == each]) for each in range(4)]
    logit = trials.set_index("link").loc["logit"]
    assert [logit.cv_log_loss, logit.cv_std] == approx([np.mean(losses), np.std(losses, ddof=1) / 2])
    assert list(trials.chosen) == [True, False, False]
    assert trials.cv_log_loss.is_monotonic_increasing


@pytest.mark.parametrize(
    ("options", "wording"),
    [
        ({"tune": {"lnk": ["logit"]}}, 'Did you mean "link"?'),
        ({"tune": {"link": ["logit", "probt"]}}, 'tune.link: found "probt"'),
        ({"tune": {"link": "logit"}}, "a list in square brackets"),
        ({"tune": {"balance": [{"method": "oversample", "event_share": n / 300} for n in range(1, 250)]}}, "200"),
        ({"balance": "under"}, 'allowed: "undersample", "oversample"'),
        ({"balance": {"method": "oversample", "share": 0.2}}, 'Did you mean "event_share"?'),
        ({"documented": {"auk": 0.7}}, 'Did you mean "auc"?'),
    ],
)
def test_mistakes_are_named(options, wording):
    assert wording in problem(spec(models={"m": GLM | options}), cases())


def test_every_training_row_needs_a_fold():
    frame = book()[0]
    frame.loc[[0, 1, 2], "fold"] = np.nan
    assert "is empty for 2 training cases" in problem(spec(models={"m": GLM}, split=SAVED_FOLDS), frame)
