"""Scores, GLMs, and the features that reach them."""

import numpy as np
import pandas as pd
import pytest
from helpers import BY_COLUMN, SCORE, cases, metric, notes, problem, rows, spec, value
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import gumbel_l, logistic, norm

import reportgen
from reportgen.models.glm import Glm

NO_SPLIT = {"kind": "none"}
POINTS = {"kind": "score", "column": "p", "scale": "points"}


def glm(frame, data=None, split=NO_SPLIT, binning=None, **options):
    document = spec(data, {"g": {"kind": "glm", **options}}, split=split, binning=binning or {}, evaluations={})
    return reportgen.build(document, frame)


def coefficients(results):
    return rows(results, "models.g.coefficients").set_index("term")


def test_the_direction_of_a_score_is_never_flipped():
    frame = pd.DataFrame({"y": [0, 0, 1, 1], "p": [10, 20, 80, 90]})
    riskier, safer = (
        reportgen.build(spec(None, {"m": POINTS | {"higher": way}}), frame) for way in ("riskier", "safer")
    )
    assert (value(riskier, "auc"), value(safer, "auc")) == (1, 0)
    assert "worse than guessing" in notes(safer)
    assert "brier" not in set(riskier.metrics.name)
    assert "never guessed" in problem(spec(None, {"m": POINTS}), frame)


@pytest.mark.parametrize(("higher", "sign"), [("safer", 1), ("riskier", -1)])
def test_percent_and_points_agree_with_probabilities(higher, sign):
    frame = cases()
    frame["percent"] = (100 * frame.p).round(6)
    frame["points"] = 600 + sign * 20 * np.log2((1 - frame.p) / frame.p / 50)
    scale = {"column": "points", "higher": higher, "base_points": 600, "base_odds": 50, "pdo": 20}
    models = {"m": SCORE, "percent": SCORE | {"column": "percent", "scale": "percent"}, "points": POINTS | scale}
    results = reportgen.build(spec(None, models, evaluations={"confusion": {"cutoffs": [0.29]}}), frame)
    for name in ("auc", "brier", "calibration_slope", "sensitivity", "specificity"):
        assert [value(results, name, model=model) for model in models] == approx([value(results, name, model="m")] * 3)


def test_a_case_on_the_cutoff_is_accepted():
    frame = pd.DataFrame({"y": [1, 1, 0], "p": [0.3, 0.073, 0.01], "pct": [30, 7.3, 1], "pts": [500, 600, 700]})
    models = {
        "probability": SCORE | {"cutoff": 0.073},
        "percent": SCORE | {"column": "pct", "scale": "percent", "cutoff": 7.3},
        "points": POINTS | {"column": "pts", "higher": "safer", "cutoff": 600},
    }
    counts = rows(reportgen.build(spec(None, models), frame), "evaluations.confusion.counts")
    assert counts[["cutoff", "tp", "fn", "tn"]].to_numpy().tolist() == [[0.073, 1, 1, 1]] * 2 + [[600, 1, 1, 1]]


def test_decisions_passed_as_scores_are_noticed():
    results = reportgen.build(spec(), pd.DataFrame({"y": [0, 0, 1, 1], "p": [0, 1, 1, 1]}))
    assert "looks like decisions" in notes(results)
    assert value(results, "log_loss") == approx(-np.log(1e-15) / 4)
    assert metric(results, "calibration_slope").value is None


def test_a_two_by_two_table_gives_its_odds_ratio():
    frame = pd.DataFrame({"y": [1, 0, 1, 0], "Loan class": ["a", "a", "b", "b"], "n": [10, 90, 30, 70]})
    term = coefficients(glm(frame, {"count": "n"})).loc["Loan class: b"]
    assert term.odds_ratio == approx((30 / 70) / (10 / 90))
    assert term.std_error == approx(np.sqrt(1 / 10 + 1 / 90 + 1 / 30 + 1 / 70))


def test_the_intercept_only_benchmark(tmp_path):
    frame = cases()
    document = spec(None, {"g": {"kind": "glm", "features": []}}, split=BY_COLUMN)
    results = reportgen.build(document, frame, tmp_path, formats=["html"])
    assert list(coefficients(results).estimate) == approx([logit(frame.y[frame.part == "train"].mean())])
    assert value(results, "auc", sample="test") == 0.5


def test_default_features_leave_out_columns_with_other_parts():
    frame = cases(300)
    random = np.random.default_rng(0)
    others = ["key", "who", "w", "n", "sex", "later", "fold", "amount"]
    frame = frame.assign(**{name: random.integers(1, 9, 300) for name in others}).rename(columns={"y": "status"})
    frame["opened"], frame["closed"] = "2024-01-31", "2024-06-30"
    frame["email"] = [f"person{number}@example.org" for number in range(300)]
    data = {
        "id": "key",
        "group": "who",
        "weight": "w",
        "count": "n",
        "date": "opened",
        "protected": ["sex"],
        "ignore": ["later"],
        "exposure": "amount",
        "derived": {"y": "status == 1", "x2": "x ** 2", "female": "sex == 2"},
    }
    document = spec(data, {"m": SCORE, "g": {"kind": "glm", "ignore": ["kind"]}}, split=BY_COLUMN | {"folds": "fold"})
    results = reportgen.build(document, frame)
    assert list(coefficients(results).index) == ["(Intercept)", "x", "amount", "x2"]
    assert "look like identifiers: email" in notes(results)
    assert "example.org" not in results.model_dump_json()


@pytest.mark.parametrize(
    ("feature", "message"), [("y", "the outcome"), ("name", "like identifiers"), ("day", "holds dates")]
)
def test_unfit_features_are_refused_when_named(feature, message):
    frame = cases(50).assign(name=[f"Person {number}" for number in range(50)], day="2024-01-31")
    assert message in problem(spec(None, {"g": {"kind": "glm", "features": [feature]}}), frame)


def test_nothing_is_learned_from_the_test_sample():
    frame = cases()
    frame.loc[frame.index % 7 == 0, "x"] = np.nan
    altered = frame.assign(
        x=frame.x.where(frame.part == "train", 50), y=frame.y.where(frame.part == "train", 1 - frame.y)
    )
    document = spec(None, {"g": {"kind": "glm", "features": ["x", "kind"]}}, split=BY_COLUMN)
    first, second = reportgen.build(document, frame), reportgen.build(document, altered)
    pd.testing.assert_frame_equal(coefficients(first), coefficients(second))
    assert (
        len({*rows(first, "evaluations.confusion.counts").cutoff, *rows(second, "evaluations.confusion.counts").cutoff})
        == 1
    )


def test_missing_numbers_get_the_training_median_and_an_indicator():
    frame = cases()
    frame.loc[frame.index % 5 == 0, "x"] = np.nan
    by_hand = frame.assign(filled=frame.x.fillna(frame.x[frame.part == "train"].median()), gap=frame.x.isna())
    ours, expected = (
        glm(frame, split=BY_COLUMN, features=["x"]),
        glm(by_hand, split=BY_COLUMN, features=["filled", "gap"]),
    )
    assert list(coefficients(ours).estimate) == approx(list(coefficients(expected).estimate))
    assert value(ours, "log_loss", sample="test") == approx(value(expected, "log_loss", sample="test"))
    assert "x is missing in 40 cases" in notes(ours)


def test_an_unseen_level_gets_the_average_effect_and_is_counted():
    frame = cases()
    train = frame[frame.part == "train"]
    frame.loc[frame.part == "test", "kind"] = "new"
    results = glm(frame, split=BY_COLUMN, features=["kind"])
    average = logit(train.groupby("kind").y.transform("mean")).mean()
    assert value(results, "mean_prediction", sample="test") == approx(expit(average))
    assert "unseen in training in 200 cases" in notes(results)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_is_named_and_gets_no_p_value(link):
    results = glm(pd.DataFrame({"x": [0, 0, 0, 1, 1], "y": [0, 1, 0, 1, 1]}), link=link)
    assert "no finite estimate exists for x" in notes(results)
    assert pd.isna(coefficients(results).p_value["x"])
    frame = cases()
    assert "no finite estimate" in notes(glm(frame.assign(leak=frame.y * 10 + frame.x), features=["leak"], link=link))
    frame.loc[frame.kind == "c", "y"] = 0
    table = coefficients(glm(frame, features=["x", "kind"], link=link))
    assert list(table.index[table.p_value.isna()]) == ["kind: c"]


def test_aliased_and_constant_columns_are_dropped_as_in_r():
    frame = cases().assign(double=lambda frame: 2 * frame.x + 1, same=5)
    results = glm(frame, features=["x", "double", "same"])
    table, alone = coefficients(results), coefficients(glm(frame, features=["x"]))
    assert list(table.estimate) == approx([*alone.estimate, np.nan, np.nan], nan_ok=True)
    assert "determined by earlier terms: double and same" in notes(results)


def test_the_scale_of_a_feature_does_not_matter():
    frame = cases().assign(stamp=lambda frame: 20240100 + frame.x, tiny=lambda frame: frame.x * 1e-9)
    z = [coefficients(glm(frame, features=[name])).z[name] for name in ("x", "stamp", "tiny")]
    assert z == approx([z[0]] * 3)


def test_a_model_that_cannot_take_weights_says_so(monkeypatch):
    monkeypatch.setattr(Glm, "takes_weights", False)
    found = problem(spec({"population_event_rate": 0.05}, {"g": {"kind": "glm"}}), cases())
    assert found == "models.g: this kind of model cannot take data.weight, data.population_event_rate or data.time."


@pytest.mark.parametrize(
    ("closed", "expected"),
    [
        ("right", {"up to 0.72": 2, "over 0.72 to 1,000": 1, "over 1,000": 0, "Missing": 1}),
        ("left", {"under 0.72": 1, "0.72 to under 1,000": 1, "1,000 and over": 1, "Missing": 1}),
    ],
)
def test_values_on_an_edge(closed, expected):
    frame = pd.DataFrame({"y": [0, 1, 0, 1], "p": 0.5, "x": [0.1, 0.72, 1000, np.nan]})
    results = reportgen.build(spec(binning={"b": {"column": "x", "edges": [0.72, 1000], "closed": closed}}), frame)
    assert rows(results, "binning.b.bins").set_index("bin")["rows"].to_dict() == expected


def test_groups_of_levels_make_the_feature_that_the_table_shows():
    frame = cases()
    frame.loc[:19, "kind"] = None
    results = glm(
        frame, binning={"b": {"column": "kind", "groups": {"first": ["A", "d"], "second": ["b"]}}}, features=["b"]
    )
    bins = rows(results, "binning.b.bins").set_index("bin")
    sizes = frame.kind.fillna("").value_counts()
    assert bins["rows"].to_dict() == {"first": sizes["a"], "second": sizes["b"], "Other": sizes["c"], "Missing": 20}
    # With one categorical feature, a coefficient is a difference of weights of evidence.
    assert list(coefficients(results).estimate[1:]) == approx(list(bins.woe["first"] - bins.woe[1:]))
    assert 'list "d", which no case has' in notes(results)


@pytest.mark.parametrize(("link", "distribution"), [("logit", logistic), ("probit", norm), ("cloglog", gumbel_l)])
def test_an_outlier_far_in_the_tail_does_not_derail_the_fit(link, distribution):
    frame = cases(4000)
    frame.loc[0, ["x", "y"]] = -60, 1

    def deviance(coefficients):
        linear = coefficients[0] + coefficients[1] * frame.x
        return -2 * np.where(frame.y, distribution.logcdf(linear), distribution.logsf(linear)).sum()

    expected = minimize(deviance, [0, 0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-9})
    results = glm(frame, features=["x"], link=link)
    assert list(coefficients(results).estimate) == approx(expected.x, rel=1e-5)
    assert value(results, "deviance") == approx(expected.fun)
    assert "separation" not in notes(results)


@pytest.mark.parametrize("repeats", [1, 6])
def test_peoples_names_never_become_terms(repeats):
    names = [f"Person {number}" for number in range(100)] * repeats
    results = glm(cases(1000).assign(guarantor=names + ["NA"] * (1000 - len(names))), ignore=["part"])
    assert "Person" not in results.model_dump_json()
    assert "guarantor" in notes(results)


def test_a_binning_leaves_its_column_a_category_for_other_models():
    frame = cases().assign(term=[12, 36, 60, 36] * 100)
    binning = {"b": {"column": "term", "edges": [24]}}
    results = glm(frame, {"categorical": ["term"]}, binning=binning, features=["term"])
    assert list(coefficients(results).index) == ["(Intercept)", "term: 36", "term: 60"]
    assert list(rows(results, "binning.b.bins")["rows"]) == [100, 300]


def test_ordered_categories_keep_their_reference_level():
    frame = cases().assign(band=lambda frame: pd.cut(frame.x, 3, labels=["low", "mid", "high"]))
    assert list(coefficients(glm(frame, features=["band"])).index[1:]) == ["band: mid", "band: high"]


@pytest.mark.parametrize("feature", ["x", "kind"])
@pytest.mark.parametrize(("blanks", "telling"), [(6, False), (40, True)])
def test_missing_values_that_share_an_outcome_by_luck_predict_no_certainty(feature, blanks, telling):
    frame = cases()
    frame.loc[frame.index[frame.y == 0][:blanks], feature] = None
    models = {"g": {"kind": "glm", "features": ["x", "kind"]}}
    results = reportgen.build(spec(None, models, split={"kind": "none"}, evaluations={}), frame)
    assert (f"{feature}: Missing" in set(results.tables["models.g.coefficients"].term)) == telling
    assert ("separation" in notes(results)) == telling
