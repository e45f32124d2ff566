"""The challengers from scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from helpers import BY_COLUMN, cases, problem, rows, spec, value
from pytest import approx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import reportgen
from reportgen.data.rows import Rows
from reportgen.data.targets import BinaryTarget
from reportgen.models.boosting import Boosting
from reportgen.models.lda import Lda
from reportgen.models.svm import Svm

QUICK = {"forest": {"trees": 20}, "boosting": {"trees": 60, "learning_rate": 0.2}, "lda": {}, "svm": {"landmarks": 40}}


def challenger(kind, frame, data=None, evaluations=None, **options):
    model = {"kind": kind, "features": ["x", "kind"]} | QUICK[kind] | options
    return reportgen.build(spec(data, {"m": model}, split=BY_COLUMN, evaluations=evaluations or {}), frame)


def normal_rows(size=300, weighted=False):
    random = np.random.default_rng(0)
    outcome = random.random(size) < 0.3
    frame = pd.DataFrame(random.normal(size=(size, 2)) @ [[1, 0.5], [0, 2]] + outcome[:, None], columns=["a", "b"])
    return Rows(
        frame, BinaryTarget(outcome), np.ones(size), random.choice([0.5, 4], size) if weighted else np.ones(size)
    )


@pytest.mark.parametrize("kind", QUICK)
def test_each_comes_near_the_true_model_despite_gaps_and_new_levels(kind):
    frame = cases(3000)
    truth = value(reportgen.build(spec(split=BY_COLUMN, evaluations={}), frame), "log_loss", sample="test")
    frame.loc[:20, "x"], frame.loc[21, "kind"] = np.nan, "new"
    results = challenger(kind, frame)
    assert value(results, "log_loss", sample="test") < truth + 0.03
    assert value(results, "observed_expected", sample="train") == approx(1, abs=0.05)


@pytest.mark.parametrize("kind", QUICK)
def test_weights_set_the_level(kind):
    results = challenger(kind, cases(3000), {"population_event_rate": 0.05})
    assert value(results, "observed_expected", sample="train") == approx(1, abs=0.15)


@pytest.mark.parametrize("kind", QUICK)
def test_without_features_every_case_gets_the_event_rate(kind):
    assert value(challenger(kind, cases(), features=[]), "observed_expected", sample="train") == approx(1)


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_trees_tell_apart_numbers_that_single_precision_cannot(kind):
    frame = cases(1200).assign(x=20240100 + np.arange(1200) // 2 % 12)
    assert value(challenger(kind, frame.assign(y=frame.x % 2), features=["x"]), "auc", sample="test") == 1


@pytest.mark.parametrize("weighted", [False, True])
def test_lda_is_the_closed_form(weighted):
    training = normal_rows(weighted=weighted)
    x, y, w = training.frame.to_numpy(), training.outcome, training.weight
    means = np.array([np.average(x[side], axis=0, weights=w[side]) for side in (~y, y)])
    residuals = x - means[y.astype(int)]
    slopes = np.linalg.solve(residuals.T * w @ residuals / w.sum(), means[1] - means[0])
    log_odds = (x - means.mean(axis=0)) @ slopes + np.log(w[y].sum() / w[~y].sum())
    by_bayes = Lda(calibrate=False).fit(training, ["a", "b"], 1).predict(training.frame)
    assert by_bayes == approx(1 / (1 + np.exp(-log_odds)), abs=1e-7)
    curve = LogisticRegression(C=1e12, tol=1e-10).fit(log_odds[:, None], y, w).predict_proba(log_odds[:, None])[:, 1]
    assert Lda().fit(training, ["a", "b"], 1).predict(training.frame) == approx(curve, abs=1e-6)


def test_boosting_does_not_stop_on_rows_whose_group_it_learned_from():
    noise = normal_rows(200).frame.sample(frac=1, random_state=0).assign(g=range(200), y=normal_rows(200).outcome)
    frame, ones = pd.concat([noise] * 5, ignore_index=True), np.ones(1000)
    training = Rows(frame, BinaryTarget(frame.y.to_numpy()), ones, ones, group=frame.g.to_numpy())
    assert Boosting(trees=100).fit(training, ["a", "b"], 1).estimator.n_iter_ < 50


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_machine_is_scikit_learns(kernel):
    training = normal_rows()
    fitted = Svm(kernel=kernel, landmarks=10, gamma=1).fit(training, ["a", "b"], 1)
    folds = fitted.estimator["machine"].cv
    machine = CalibratedClassifierCV(LinearSVC(C=0.3, dual=False, tol=1e-12), cv=folds, ensemble=False)
    inputs = StandardScaler().fit_transform(training.frame)
    if kernel == "rbf":
        inputs = Nystroem(gamma=1, n_components=10, random_state=1).fit_transform(inputs)
    expected = machine.fit(inputs, training.outcome).predict_proba(inputs)[:, 1]
    assert fitted.predict(training.frame) == approx(expected, abs=1e-5)


@pytest.mark.parametrize("model", [Lda(), Svm(), Svm(kernel="linear")], ids=["lda", "rbf", "linear"])
def test_equal_cases_tie_wherever_they_stand(model):
    training = normal_rows()
    risk = model.fit(training, ["a", "b"], 1).predict(pd.concat([training.frame[:37]] * 150))
    assert len(np.unique(risk)) == 37


def test_a_machine_on_a_draw_of_the_cases_keeps_the_event_rate():
    assert value(challenger("svm", cases(3000), max_rows=400), "observed_expected", sample="train") == approx(
        1, abs=0.1
    )


def test_a_monotone_constraint_holds_against_the_data():
    training = normal_rows(1000)
    training.frame["a"] = np.sin(training.frame.a)
    line = pd.DataFrame({"a": np.linspace(-1, 1, 50), "b": 1.0})
    for direction, sign in {"increasing": 1, "decreasing": -1}.items():
        steps = np.diff(Boosting(trees=30, monotone={"A": direction}).fit(training, ["a", "b"], 1).predict(line))
        assert (sign * steps >= 0).all()
        assert sign < 0 or steps.sum() > 0.1


def test_tuning_finds_the_sound_setting():
    trials = rows(challenger("forest", cases(), trees=5, tune={"min_leaf": [1, 25]}), "models.m.trials")
    assert list(trials.min_leaf[trials.chosen]) == [25]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"kind": "boosting", "monotone": {"kind": 1}}, "whose values are categories"),
        ({"kind": "boosting", "monotone": {"xx": 1}}, 'found "xx"'),
        ({"kind": "boosting", "features": ["x"], "monotone": {"p": 1}}, 'its features are: "x"'),
        ({"kind": "forest", "trees": 10**6}, "at most 5,000"),
        ({"kind": "svm"}, "both outcomes in each of 3"),
        ({"kind": "lda"}, "at least 2 events"),
    ],
)
def test_mistakes(model, message):
    frame = cases(40).assign(y=[1, 1] + [0] * 38)
    assert message in problem(spec({}, {"m": model}, split=BY_COLUMN), frame)
