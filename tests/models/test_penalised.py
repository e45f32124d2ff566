"""Tests the elastic net and MARS against glmnet, earth and direct calculation."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_numbers, notes, problem, rows, spec, value
from pytest import approx
from regression_helpers import FEATURES, HEART_FEATURES, STUDY, UNSPLIT, R, heart, plain_rows

import reportgen
from reportgen.models.elastic_net import ElasticNet
from reportgen.models.mars import Mars
from reportgen.stats.estimates import logistic
from reportgen.stats.families import Binomial
from reportgen.stats.mars import Factor, ForwardPass, backward_pass, term_values
from reportgen.stats.penalised import LONG_ROWS, PenalisedFits
from reportgen.stats.penalised_losses import LogisticLoss

NET, MARS = ({"kind": kind, "features": FEATURES} for kind in ("elastic_net", "mars"))


def build(model, data=None, frame=STUDY, folds="fold"):
    return reportgen.build(spec(data, {"m": model}, **UNSPLIT | {"split": {"kind": "none", "folds": folds}}), frame)


@pytest.mark.parametrize("ratio", R["net"])
def test_the_weighted_net_agrees_with_glmnet(ratio):
    expected, model = R["net"][ratio], NET | {"l1_ratio": float(ratio)}
    fixed = build(model | {"penalty": 0.03}, {"weight": "w"})
    assert list(rows(fixed, "models.m.coefficients").estimate) == approx(expected["fixed"], rel=1e-6)
    results = build(model, {"weight": "w"})
    path = rows(results, "models.m.path")
    names = {"penalty": "penalties", "cv_deviance": "deviance", "cv_deviance_std": "error", "cv_brier": "brier"}
    for ours, theirs in names.items():
        assert list(path[ours]) == approx(expected[theirs], rel=1e-5)
    assert list(rows(results, "models.m.choices").penalty) == approx([expected["min"], expected["1se"]])


@pytest.mark.parametrize(("ratio", "rule"), [(1, "min"), (1, "1se"), (0.5, "min"), (0.5, "1se")])
def test_the_net_on_the_heart_study(shared, ratio, rule):
    frame, reference = heart(shared)
    expected = reference["cv_glmnet"][f"alpha_{ratio}"]
    model = NET | {"features": HEART_FEATURES, "l1_ratio": ratio, "penalty": rule}
    results = build(model, {"complete_cases": True}, frame, folds="fold5")
    path = rows(results, "models.m.path")
    for ours, theirs in {
        "penalty": "lambda",
        "cv_deviance": "cvm",
        "cv_deviance_std": "cvsd",
        "terms": "nonzero",
    }.items():
        assert list(path[ours]) == approx(expected["path"][theirs], rel=1e-5)
    assert value(results, "penalty") == approx(expected[f"lambda_{rule}"])
    estimates = list(expected[f"coef_lambda_{rule}"].values())
    assert list(rows(results, "models.m.coefficients").estimate) == approx(estimates, rel=1e-5, abs=1e-8)


def test_the_auc_curve_is_that_of_refits_on_the_folds():
    point = rows(build(NET, {"weight": "w"}), "models.m.path").iloc[5]
    trials = rows(build(NET | {"tune": {"penalty": [float(point.penalty)]}}, {"weight": "w"}), "models.m.trials")
    assert point.cv_auc == approx(trials.cv_auc[0])


def awkward(name):
    random = np.random.default_rng(0)
    design = random.normal(size=(40, 150) if name == "wide" else (200, 6))
    outcome = design[:, 0] + (name != "separated") * random.logistic(size=len(design)) > 0
    if name == "collinear":
        design[:, 1], design[:, 2], design[:, 3] = design[:, 0], design[:, 4] + design[:, 5], 0.1
    if name == "outlier":
        design[0, 0] = 1e5
    return design, outcome


@pytest.mark.parametrize("name", ["wide", "separated", "collinear", "outlier"])
@pytest.mark.parametrize("ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("penalty", ["min", 1e-6])
def test_the_net_meets_the_conditions_for_an_optimum(name, ratio, penalty):
    design, outcome = awkward(name)
    cases = plain_rows(design, outcome)
    net = ElasticNet(l1_ratio=ratio, penalty=penalty).fit(cases, list(cases.frame), 0)
    varies, residual = np.ptp(design, axis=0) > 0, outcome - net.predict(cases.frame)
    std = design.std(axis=0)[varies]
    slopes = net.coefficients[1:][varies] * std
    gradient = residual @ (design - design.mean(axis=0))[:, varies] / len(design) / std / net.penalty
    assert net.converged and residual.mean() == approx(0, abs=1e-9)
    assert gradient[slopes != 0] == approx((ratio * np.sign(slopes) + (1 - ratio) * slopes)[slopes != 0], abs=1e-4)
    assert (np.abs(gradient[slopes == 0]) <= ratio + 1e-4).all()


@pytest.mark.parametrize("ratio", [0.5, 1.0])
def test_every_fit_on_a_long_path_meets_the_conditions_for_an_optimum(ratio):
    """The folds differ in level, and one has all the cases of a rare feature, though the fits share a Hessian."""
    random, size = np.random.default_rng(1), LONG_ROWS
    fold = np.arange(size) % 3
    design = np.c_[
        np.ones(size), random.normal(size=size) + fold, random.lognormal(size=size), np.arange(size) % 900 == 0
    ]
    outcome = design @ [-3, 0.8, -0.3, 1] + random.logistic(size=size) > 0
    used = np.stack([fold != left_out for left_out in (0, 1, 2, None)])
    loss = LogisticLoss(Binomial("logit"), outcome, None, equal_weights=True)
    fits = PenalisedFits(
        design, loss, used / used.sum(axis=1, keepdims=True), ratio, lambda tasks: [t() for t in tasks]
    )
    for penalty in fits.lambda_max[0] / ratio * np.geomspace(1, 1e-4, 100)[:70]:
        for coefficients, chosen in zip(fits.solve(penalty)[0], used, strict=True):
            x, std = design[chosen], design[chosen].std(axis=0)
            residual, slopes = outcome[chosen] - logistic(x @ coefficients), (coefficients * std)[std > 0]
            gradient = (residual @ (x - x.mean(axis=0)) / len(x))[std > 0] / std[std > 0]
            pull = np.where(slopes, np.sign(slopes), np.clip(gradient / (ratio * penalty), -1, 1))
            assert gradient == approx(penalty * (ratio * pull + (1 - ratio) * slopes), abs=1e-5)
            assert residual.mean() == approx(0, abs=1e-5)
    assert fits.converged


def test_many_folds_give_what_each_fold_gives_alone():
    frame = STUDY.assign(fold=STUDY.index % 30)
    point = rows(build(NET, frame=frame), "models.m.path").iloc[10]
    trials = rows(build(NET | {"tune": {"penalty": [float(point.penalty)]}}, frame=frame), "models.m.trials")
    assert point.cv_deviance == approx(2 * trials.cv_log_loss[0])


@pytest.mark.parametrize("model", [NET, MARS | {"degree": 2}])
def test_counts_are_repeated_rows_in_any_order_and_at_any_scale_of_weight(model):
    frame = STUDY.assign(n=STUDY.index % 3 + 1, x=STUDY.x.mask(STUDY.index % 9 == 0))
    repeated = frame.loc[frame.index.repeat(frame.n)].drop(columns="n").sample(frac=1, random_state=0)
    assert_same_numbers(
        build(model, {"weight": "w"}, repeated),
        build(model, {"weight": "w", "count": "n"}, frame.assign(w=frame.w * 1000)),
        skip=["data.samples"],
    )


@pytest.mark.parametrize("kind", ["elastic_net", "mars"])
@pytest.mark.parametrize("features", [[], ["same"]])
def test_without_useful_features_everyone_gets_the_event_rate(kind, features):
    results = build({"kind": kind, "features": features}, frame=STUDY.assign(same=0.3))
    assert [value(results, name) for name in ("terms", "auc", "mean_prediction")] == approx([0, 0.5, STUDY.y.mean()])


def test_the_net_says_when_it_keeps_nothing_or_cannot_cross_validate():
    assert "no term is kept" in notes(build(NET | {"penalty": 5}))
    lone = STUDY.assign(y=1 * (STUDY.index == 0))
    assert "Give penalty as a number" in problem(spec({}, {"m": NET}, **UNSPLIT), lone)


def test_mars_on_the_heart_study(shared):
    frame, reference = heart(shared)
    results = build(MARS | {"features": HEART_FEATURES, "degree": 2}, {"complete_cases": True}, frame, folds=5)
    assert value(results, "gcv") == approx(reference["earth"]["gcv"], rel=0.01)
    assert value(results, "auc") == approx(reference["earth"]["in_sample"]["auc"], abs=0.01)
    importance = rows(results, "models.m.importance")
    assert set(importance.feature[importance.used]) == {"age", "dibep", "chol", "sdp", "cigs", "weight"}


def test_gcv_is_earths_formula(shared):
    frame, reference = heart(shared)
    earth, frame = reference["earth"], frame[frame.complete == 1]
    errors = np.full(len(earth["terms"]["term"]), earth["rss"] / len(frame))
    assert Mars(degree=2)._gcv(errors, len(frame))[-1] == approx(earth["gcv"])


def squared_error(terms, variables, outcome, share):
    design = np.column_stack([term_values(term, variables, len(share)) for term in terms])
    fitted = design @ np.linalg.lstsq(design * share[:, None] ** 0.5, outcome * share**0.5)[0]
    return share @ (outcome - fitted) ** 2


@pytest.mark.parametrize("seed", range(3))
def test_both_passes_agree_with_a_search_by_least_squares(seed):
    """Each row stands for 100 cases, so that minspan and endspan rule out no knot."""
    random = np.random.default_rng(seed)
    variables, share = list(random.integers(0, 6, (3, 150)).astype(float)), random.dirichlet(np.full(150, 5))
    outcome = np.abs(variables[0] - 2) * variables[1] + 3 * random.normal(size=150) > 3

    def grown(max_terms):
        forward = ForwardPass(variables, np.arange(3), outcome, np.full(150, 100.0), share)
        forward.grow(2, max_terms, 0)
        return forward

    def error(terms):
        return squared_error(terms, variables, outcome, share)

    before = grown(7).terms
    forward = grown(len(before) + 2)
    pairs = [
        [(*parent, Factor(variable, side, knot)) for side in (1, -1)]
        for parent in before
        for variable in range(3)
        for knot in range(5)
        if len(parent) < 2 and variable not in [factor.variable for factor in parent]
    ]
    assert forward.mean_squared_error == approx(min(error(before + pair) for pair in pairs))
    subsets = [([forward.terms[index] for index in kept], found) for kept, found in backward_pass(forward)]
    for (smaller, found), (larger, _) in pairwise(subsets):
        best = min(error([term for term in larger if term != dropped]) for dropped in larger[1:])
        assert found == approx(error(smaller)) == approx(best)


def test_the_printed_terms_are_the_model():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=4000), "z": random.normal(size=4000), "kind": ["a", "b"] * 2000})
    truth = -1.5 + 2 * np.maximum(frame.x + 0.5, 0) * (frame.kind == "b") + np.abs(frame.z)
    frame["y"] = 1 * (random.random(4000) < logistic(truth))
    results = build(MARS | {"degree": 2}, frame=frame, folds=5)
    names = {"x": frame.x, "z": frame.z, "max": np.maximum, "b": frame.kind == "b"}
    spelling = {"(Intercept)": "1", "[kind is b]": "b", "×": "*", "−": "-"}
    linear = 0
    for row in rows(results, "models.m.coefficients").itertuples():
        formula = row.term
        for printed, python in spelling.items():
            formula = formula.replace(printed, python)
        linear = linear + row.estimate * eval(formula, names)
    assert np.mean((logistic(linear) - frame.y) ** 2) == approx(value(results, "brier"))
    assert np.abs(logistic(linear) - logistic(truth)).mean() < 0.03


def test_mars_claims_no_certainty_for_an_outlier_or_a_pure_hinge():
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 600)
    outcome = (random.random(600) < np.where(x > 3, 0.1 * x - 0.2, 0.1)) & (x > 1)
    fitted = Mars().fit(plain_rows(x[:, None], outcome), ["x0"], 1)
    seen, wild = (fitted.predict(pd.DataFrame({"x0": values})) for values in (x, [-1e6, 1e6]))
    assert wild.min() > 0.4 / 600 and wild.max() < seen.max() + 0.025


def test_mars_finds_the_effects_on_a_rare_event():
    random = np.random.default_rng(0)
    x = random.normal(size=(40_000, 3))
    outcome = random.logistic(size=len(x)) < x @ [0.5, 0.4, 0.4] - 6
    fitted = Mars().fit(plain_rows(x, outcome), ["x0", "x1", "x2"], 1)
    assert {factor.variable for term in fitted.basis.terms for factor in term} == {0, 1, 2}


def test_a_wide_ridge_fit_has_no_gradient_left():
    random = np.random.default_rng(0)
    x, outcome = random.normal(size=(60, 520)), random.random(60) < 0.4
    wide = plain_rows(x, outcome)
    fitted = ElasticNet(l1_ratio=0, penalty=0.5).fit(wide, list(wide.frame), 1)
    gradient = (outcome - fitted.predict(wide.frame)) @ ((x - x.mean(axis=0)) / x.std(axis=0)) / 60
    assert 0.5 * fitted.standardised[1:] == approx(gradient, abs=1e-9)


def test_a_wide_path_ends_early_and_makes_the_same_choices(monkeypatch):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(700, 125))).add_prefix("x")
    frame["y"] = random.random(700) < logistic(frame.x0 - frame.x1)
    document = spec(None, {"m": {"kind": "elastic_net"}}, **UNSPLIT | {"split": {"kind": "none", "folds": 3}})
    short = reportgen.build(document, frame, cache=False).tables
    monkeypatch.setattr("reportgen.models.elastic_net.path.PAST_THE_BEST", 1000)
    whole = reportgen.build(document, frame, cache=False).tables
    assert len(short["models.m.path"]) < 0.7 * len(whole["models.m.path"])
    pd.testing.assert_frame_equal(short["models.m.choices"], whole["models.m.choices"])
