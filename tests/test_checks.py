import pandas as pd
import pytest
from helpers import BY_COLUMN, SCORE, cases, problem, spec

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
        "placed": {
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
        ("placed", "m", "test"),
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
