"""Declared checks judge the right metrics, and their mistakes show before anything is fitted."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from helpers import BY_COLUMN, SCORE, cases, problem, rows, spec, value

import reportgen

# Three of four pairs are in order.
AUC_75 = pd.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.2, 0.3, 0.4]})


@pytest.mark.parametrize(
    ("limits", "status"),
    [
        ({"amber_below": 0.75}, "green"),
        ({"amber_below": 0.8, "red_below": 0.75}, "amber"),
        ({"amber_below": 0.9, "red_below": 0.8}, "red"),
        ({"red_below": 0.5, "amber_above": 0.7, "red_above": 0.9}, "amber"),
        ({"red_above": 0.7}, "red"),
    ],
)
def test_limits(limits, status):
    checks = {"c": {"metric": "auc", **limits}, "fine": {"metric": "rows", "red_below": 1}}
    assert reportgen.build(spec(checks=checks), AUC_75).status == status


def test_a_breach_is_never_rounded_away():
    checks = {"c": {"metric": "mean_prediction", "red_above": 0.25}}
    [check] = reportgen.build(spec(checks=checks), AUC_75.assign(p=0.25001)).checks
    assert check.text == "m, all cases: Mean prediction is 25.001%, above the red limit of 25%."


def test_scope():
    checks = {
        "wide": {"metric": "gini", "red_below": 0},
        "narrow": {"metric": "gini", "model": "g", "sample": "train", "red_below": 0},
        "at_a_rate": {
            "metric": "bad_rate",
            "model": "m",
            "evaluation": "strategy",
            "at": {"target_rate": 0.8},
            "red_above": 1,
        },
        "fit": {"metric": "aic", "red_above": 1e6},
    }
    results = reportgen.build(spec(None, {"m": SCORE, "g": {"kind": "glm"}}, split=BY_COLUMN, checks=checks), cases())
    assert [(check.name, check.model, check.sample) for check in results.checks] == [
        ("wide", "m", "test"),
        ("wide", "g", "test"),
        ("narrow", "g", "train"),
        ("at_a_rate", "m", "test"),
        ("fit", "g", "train"),
    ]


def test_in_sample_figures_cannot_pass_a_check():
    checks = {"c": {"metric": "auc", "red_below": 0.5}}
    results = reportgen.build(
        spec(None, {"m": SCORE, "g": {"kind": "glm"}}, split={"kind": "none"}, checks=checks), cases()
    )
    assert {check.model: check.status for check in results.checks} == {"m": "green", "g": "not evaluable"}
    assert results.status == "not evaluable"


def test_a_check_that_matches_nothing_is_an_error():
    checks = {"c": {"metric": "bad_rate", "at": {"target_rate": 0.83}, "red_above": 0.1}}
    assert problem(spec(checks=checks), cases()).startswith('checks.c: no "bad_rate" is computed')


def test_a_model_without_the_metric_does_not_pass_unseen():
    models = {"m": SCORE, "card": {"kind": "score", "column": "x", "scale": "points", "higher": "riskier"}}
    results = reportgen.build(spec(None, models, checks={"c": {"metric": "brier", "red_above": 1}}), cases())
    assert {check.model: check.status for check in results.checks} == {"m": "green", "card": "not evaluable"}
    narrowed = spec(
        None, models, evaluations={"lift": {"models": ["m"]}}, checks={"c": {"metric": "lift", "red_below": 0}}
    )
    assert reportgen.build(narrowed, cases()).status == "green"


# The AUC is 1 on train and 0.75 on test.
DECAY = pd.concat([AUC_75.assign(part="train", y=[0, 0, 1, 1]), AUC_75.assign(part="test")])


@pytest.mark.parametrize(
    ("metric", "relative_to", "change", "status"),
    [
        ("auc", "train", -0.25, "amber"),
        ("gini", "Train", -0.5, "red"),
        ("auc", "documented", 0.25, "green"),
        ("gini", "documented", 1.5, "green"),
    ],
)
def test_relative_limits(metric, relative_to, change, status):
    checks = {"c": {"metric": metric, "relative_to": relative_to, "amber_below": -0.1, "red_below": -0.25}}
    models = {"m": SCORE | {"documented": {"auc": 0.6}}}
    [check] = reportgen.build(spec(None, models, split=BY_COLUMN, checks=checks), DECAY).checks
    assert (check.sample, check.value, check.status) == ("test", pytest.approx(change), status)


def test_a_relative_check_follows_a_cutoff_that_each_sample_sets():
    checks = {"c": {"metric": "sensitivity", "relative_to": "train", "red_below": -0.9}}
    document = spec(split=BY_COLUMN, evaluations={"confusion": {"accept_rates": [0.5, 0.8]}}, checks=checks)
    results = reportgen.build(document, cases())
    for check, rate in zip(results.checks, [0.5, 0.8], strict=True):
        train, test = (
            value(results, "sensitivity", sample=each, at={"accept_rate": rate}) for each in ("train", "test")
        )
        assert check.value == pytest.approx(test / train - 1)


def test_a_change_from_zero_is_not_evaluable():
    checks = {"c": {"metric": "gini", "relative_to": "train", "red_below": -0.2}}
    flat = DECAY.assign(p=DECAY.p.where(DECAY.part == "test", 0.5))
    assert reportgen.build(spec(split=BY_COLUMN, checks=checks), flat).status == "not evaluable"


def test_a_waiver_covers_its_model_until_it_expires(monkeypatch):
    def build(days, **narrowed):
        waiver = {"reason": "Being rebuilt", "expires": datetime.now(UTC).date() + timedelta(days), **narrowed}
        checks = {"c": {"metric": "auc", "red_below": 0.9, "waiver": waiver}}
        return reportgen.build(spec(None, {"m": SCORE, "n": SCORE}, checks=checks, evaluations={}), AUC_75)

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")  # which must not turn back the day
    current, expired = build(0), build(-1)
    assert (current.status, current.checks[0].waiver.status, expired.status) == ("waived", "red", "red")
    assert "waiver expired on" in expired.checks[0].text
    assert rows(current, "checks.waivers").loc[0, ["state", "reason"]].tolist() == ["In force", "Being rebuilt"]
    assert [check.status for check in build(1, model="n").checks] == ["red", "waived"]


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"relative_to": "trian"}, 'Did you mean "train"?'),
        ({"relative_to": "documented"}, "models.m.documented must give auc"),
        ({"relative_to": "test", "sample": "test"}, "no other sample"),
        ({"relative_to": "young"}, "where auc is not computed"),
        ({"sample": "young"}, "outcomes"),
        ({"at": {"cutoff": 0.1}}, "takes no at"),
        ({"evaluation": "lift"}, 'the metrics of "lift" are'),
        ({"metric": "brier", "model": "card"}, "gives probabilities"),
        ({"metric": "lift", "model": "card"}, "leaves out"),
        ({"metric": "lift", "at": {"top": 0.15}}, "0.1, 0.2"),
        ({"metric": "bad_rate", "at": {"rate": 0.8}}, "target_rate"),
        ({"waiver": {"reason": " ", "expires": "2030-01-01"}}, "waiver.reason"),
        ({"waiver": {"reason": "x"}}, "waiver.expires: this key is required"),
        ({"waiver": {"reason": "x", "expires": "2030-01-01", "model": "z"}}, "the models are"),
    ],
)
def test_mistakes_show_without_fitting(check, words):
    models = {"m": SCORE, "card": {"kind": "score", "column": "x", "scale": "points", "higher": "riskier"}}
    document = spec(
        None,
        models,
        split=BY_COLUMN,
        samples={"young": {"where": "x > 1.5", "outcomes": False}},
        evaluations={"lift": {"models": ["m"]}, "strategy": {}},
        checks={"c": {"metric": "auc", "red_below": 0} | check},
    )
    with pytest.raises(reportgen.InputError) as caught:
        reportgen.check(document, cases())
    assert words in str(caught.value)
