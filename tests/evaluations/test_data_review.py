"""The profile and the ranking: against pandas, SciPy, scikit-learn and R, and on data with planted faults."""

import json
import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from helpers import BY_COLUMN, ROOT, SCORE, cases, notes, problem, rows, spec, value
from pytest import approx

import reportgen
from reportgen.cli.demo import loan_book

NO_SPLIT = {"kind": "none"}


def reviewed(frame, data=None, models=None, split=NO_SPLIT, kind="profile", **options):
    return reportgen.build(spec(data, models, split=split, evaluations={kind: options}), frame)


def found(results, kind):
    return {row["feature"]: row for row in results.table_map["evaluations.profile.findings"].select({"kind": kind})}


def book(size=1000):
    random = np.random.default_rng(3)
    frame = cases(size).assign(z=lambda frame: frame.x + random.normal(size=size), u=random.gamma(9, 100, size))
    frame["home"] = random.choice(["own", "rent"], size)
    frame.loc[::7, "x"], frame.loc[::5, "u"] = np.nan, np.nan
    return frame


def test_summaries_and_associations():
    from scipy.stats.contingency import association

    frame = book()
    results = reviewed(frame.drop(columns="part"))
    summary = rows(results, "evaluations.profile.features", feature="u").iloc[0]
    assert [summary.missing_share, summary["mean"], summary.sd] == approx([0.2, frame.u.mean(), frame.u.std()])
    assert list(summary[["p1", "median", "p99"]]) == approx(list(frame.u.quantile([0.01, 0.5, 0.99])), abs=5)
    bars = rows(results, "evaluations.profile.distributions", feature="u")
    assert [bars["rows"].sum(), bars.events.sum()] == [800, frame.y[frame.u.notna()].sum()]
    matrix = rows(results, "evaluations.profile.correlations").pivot_table("association", "first", "second")
    assert matrix.loc[[*"xzu"], [*"xzu"]].to_numpy() == approx(frame[[*"xzu"]].corr().to_numpy())
    assert matrix.kind.home == approx(association(pd.crosstab(frame.kind, frame.home)))
    assert matrix.kind.u == approx(frame.u.corr(frame.groupby("kind").u.transform("mean")))


def test_cross_tabs_withhold_small_cells():
    frame = book()
    frame.loc[(frame.kind == "a") & (frame.index > 10), "home"] = "own"
    cells = rows(reviewed(frame, crosstabs=[["kind", "home"], "home"]), "evaluations.profile.crosstabs", second="home")
    expected = frame.groupby(["kind", "home"]).y.agg(["size", "mean"])
    assert 0 < expected["size"]["a", "rent"] < 5
    assert cells[["rows", "event_rate"]].to_numpy() == approx(
        expected.where(expected["size"] >= 5).to_numpy(), nan_ok=True
    )


def test_clean_data_has_no_findings():
    results = reviewed(
        book().assign(loan=np.arange(1000)),
        {"id": "loan"},
        {"g": {"kind": "glm", "ignore": ["p"], "features": ["x"]}},
        BY_COLUMN,
        ignore=["p"],
    )
    assert results.table_map["evaluations.profile.findings"].rows == []


def test_luck_in_a_tiny_sample_is_not_leakage():
    frame = pd.DataFrame({"y": [0, 0, 0, 1, 1, 0], "p": 0.5, "x": [1, 2, 3, 8, 9, 4], "kind": [*"aaabba"]})
    assert value(reviewed(frame), "leaks") == 0


def test_planted_faults_are_named():
    frame, random = book(), np.random.default_rng(5)
    frame["status"] = np.where(frame.y, 2, random.choice([1, 3], 1000))
    frame["closed"] = np.where(frame.y, random.normal(size=1000), np.nan)
    frame["recovered"] = np.where(frame.y & (frame.index % 2), random.uniform(1, 900, 1000), 0)
    frame["calm"] = random.normal(size=1000) - 2 * frame.y
    frame = frame.assign(twin=-3 * frame.u, one=7, row=np.arange(1000), name=[f"N{row}" for row in range(1000)])
    frame["age"], frame["months"] = random.integers(18, 80, 1000), random.integers(0, 60, 1000)
    frame.loc[3, "age"], frame.loc[:49, "months"] = 199, -999
    results = reviewed(frame)
    assert set(found(results, "leakage")) == {"status", "closed"}
    assert set(found(results, "strong")) == {"recovered", "calm"} and found(results, "strong")["calm"]["value"] < 0.15
    assert found(results, "redundant")["u"]["other"] == "twin"
    assert set(found(results, "constant")) == {"one"} and set(found(results, "identifier")) == {"row", "name"}
    assert {name: row["value"] for name, row in found(results, "outlier").items()} == {"age": 199, "months": -999}
    assert "perhaps as a code" in found(results, "outlier")["months"]["text"]


@pytest.mark.parametrize(("features", "on_page_one"), [(["x", "band"], True), (["x"], False)])
def test_the_standard_pack_warns_of_a_leak_that_a_model_uses(features, on_page_one):
    frame = cases(1000).assign(late=lambda frame: 90 * frame.y + frame.index % 95)
    document = spec(None, {"g": {"kind": "glm", "features": features}}, binning={"band": {"column": "late"}})
    results = reportgen.build(document, frame)
    assert "all but determines the outcome: late" in notes(results)
    assert any("determines the outcome: late" in each.text for each in results.findings) == on_page_one


@pytest.mark.parametrize("spelled", [int, "L{}".format, lambda number: str(10**18 + number)])
def test_repeated_ids_are_counted(spelled):
    ids = np.arange(400)
    ids[[0, 2]], ids[[1, 3, 5]] = 4, [6, 8, 10]  # even rows are training rows
    results = reviewed(cases().assign(loan=[*map(spelled, ids.tolist())]), {"id": "loan"}, split=BY_COLUMN)
    assert (value(results, "duplicate_ids"), value(results, "shared_ids")) == (1, 3)
    assert any("1 value of loan on 3 rows of the training sample" in each.text for each in results.findings)


def test_an_id_that_repeats_only_with_spaces_around_it_is_counted():
    ids = [f"L{number}" for number in range(400)]
    assert value(reviewed(cases().assign(loan=ids), {"id": "loan"}, split=BY_COLUMN), "duplicate_ids") == 0
    ids[0] = "L2 "
    assert value(reviewed(cases().assign(loan=ids), {"id": "loan"}, split=BY_COLUMN), "duplicate_ids") == 1


def test_a_row_whose_cases_go_to_two_samples_is_no_repeat():
    frame = cases().assign(loan=np.arange(400), n=5)
    results = reviewed(frame, {"id": "loan", "count": "n"}, split={"kind": "random"})
    assert (value(results, "duplicate_ids"), value(results, "shared_ids")) == (0, 0)


def test_too_few_events_for_a_models_terms():
    frame = cases(120)
    results = reviewed(frame, None, {"g": {"kind": "glm", "features": ["x", "kind"]}}, BY_COLUMN)
    assert f"g has {frame.y[frame.part == 'train'].sum()} training events for 3 terms" in notes(results)


@pytest.mark.parametrize("size", [8, 40, 1000])
def test_no_one_cases_value_or_name_is_printed(size):
    frame, random = cases(size), np.random.default_rng(0)
    frame["income"] = random.integers(10_000, 99_999, size) * 100 + random.integers(1, 99, size) + 0.25
    frame["account"] = random.integers(10**8, 10**9, size)
    frame["employer"] = np.where(frame.index % 50 == 3, [f"Smith {row}" for row in range(size)], frame.kind)
    frame.loc[0, "income"] = 987_654_321.25
    text = reviewed(frame, {"categorical": ["employer"]}, crosstabs=["income", ["employer", "kind"]]).model_dump_json()
    assert "Smith" not in text
    assert not [each for each in [*frame.account, *frame.income] if f"{each}" in text or f"{each:,}" in text]


@pytest.mark.parametrize(("data", "kept"), [({}, set()), ({"numeric": ["acct"]}, {"acct"})])
def test_numbers_that_identify_cases_are_not_default_features(data, kept):
    frame, random = cases(1200)[["y", "x"]], np.random.default_rng(1)
    codes = {"acct": random.permutation(9000)[:1200], "card": random.integers(10**9, 10**10, 1200)}
    codes |= {"CustomerID": np.arange(1200) // 3, "position": np.arange(1200)}
    amounts = {"income": random.integers(10**6, 10**7, 1200), "fnlwgt": random.integers(10**4, 10**6, 1200)}
    amounts |= {name: random.integers(0, 10**5, 1200) for name in ("price_index", "savings_account")}
    amounts |= {"month": 20240100 + np.arange(1200) % 12, "branch_id": np.arange(1200) % 25}
    models = {"all": {"kind": "glm"}, "named": {"kind": "glm", "features": ["card"]}}
    results = reportgen.build(spec(data, models, evaluations={}), frame.assign(**codes, **amounts))
    assert set(rows(results, "models.all.coefficients").term[1:]) == {"x", *amounts} | kept
    assert "card" in set(rows(results, "models.named.coefficients").term)
    assert any("account numbers" in each.text and "card" in each.text for each in results.findings) != ("card" in kept)


def test_tiny_numbers_and_tiny_samples_are_reviewed():
    frame = cases(24)[["y"]].assign(tiny=np.random.default_rng(0).random(24) * 1e-320, p=0.5)
    results = reportgen.build(spec(evaluations={"profile": {}}), frame)
    assert 0 <= rows(results, "evaluations.profile.features")["median"].item() <= 1e-320
    assert any("too few events or non-events to rule out leakage" in each.lead for each in results.sections)


def test_ranking_measures():
    from sklearn.metrics import mutual_info_score, roc_auc_score
    from sklearn.tree import DecisionTreeClassifier

    frame = book(3000).assign(down=lambda frame: -frame.z.round(), w=np.tile([1, 1, 2.5], 1000))
    results = reviewed(frame, {"weight": "w"}, split=BY_COLUMN, kind="ranking")
    table, train = rows(results, "evaluations.ranking.features").set_index("feature"), frame[frame.part == "train"]
    known, rates = (
        train.dropna(subset="x"),
        (train.y * train.w).groupby(train.kind).sum() / train.groupby("kind").w.sum(),
    )
    assert table.auc.x == approx(roc_auc_score(known.y, known.x, sample_weight=known.w))
    assert table.auc.down == approx(roc_auc_score(train.y, train.down, sample_weight=train.w))
    assert list(table.direction[["x", "down"]]) == ["Higher", "Lower"]
    overall = roc_auc_score(frame.y, frame.kind.map(rates), sample_weight=frame.w)
    assert value(results, "univariate_auc", sample="all", at={"feature": "kind"}) == approx(overall)
    curve = rows(results, "evaluations.ranking.curves", feature="down")
    assert np.trapezoid(curve.tpr, curve.fpr) == approx(1 - table.auc.down)

    frame = frame[["y", "p", "z", "down"]].assign(v=np.random.default_rng(1).normal(frame.y))
    table = rows(reviewed(frame, kind="ranking"), "evaluations.ranking.features").set_index("feature")
    assert table.mutual_information.down == approx(mutual_info_score(frame.y, frame.down))
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=5, min_samples_split=20, min_samples_leaf=7)
    importance = tree.fit(frame[["z", "down", "v"]], frame.y).feature_importances_
    assert [table.tree_importance[["z", "down"]].sum(), table.tree_importance.v] == approx(
        [sum(importance[:2]), importance[2]]
    )


@pytest.mark.parametrize("by", ["auc", "mutual_information", "iv", "tree_importance"])
def test_top_features_come_from_training_rows(by):
    frame, random = cases(2000).drop(columns="p"), np.random.default_rng(5)
    frame["later"] = np.where(frame.part == "test", 9 * frame.y, 0) + random.normal(size=2000)
    frame["falling"] = random.normal(-1.5 * frame.y)
    models = {
        "top": {"kind": "glm", "features": {"top": 2, "by": by}},
        "named": {"kind": "glm", "features": ["x", "falling"]},
    }
    results = reportgen.build(spec(None, models, split=BY_COLUMN, evaluations={}), frame)
    assert list(rows(results, "models.top.top_features", chosen=True).feature) == ["falling", "x"]
    assert value(results, "brier", model="top", sample="test") == value(results, "brier", model="named", sample="test")


@pytest.mark.parametrize(
    ("evaluations", "message"),
    [
        ({"profile": {"crosstabs": ["loan"]}}, "holds identifiers"),
        ({"profile": {"features": ["xx"]}}, 'Did you mean "x"?'),
        ({"ranking": {"ignore": ["x", "kind", "part"]}}, "there are no features to rank"),
    ],
)
def test_mistakes(evaluations, message):
    assert message in problem(
        spec({"id": "loan"}, {"m": SCORE}, evaluations=evaluations), cases().assign(loan=range(400))
    )


def test_the_tutorials_faults(shared):
    def profile(file, **data):
        models = {"none": {"kind": "glm", "features": []}}
        return reportgen.build({"data": data, "models": models, "evaluations": {"profile": {}}}, shared / "data" / file)

    heart = profile("wcgs.csv", target="chd", event="yes")
    assert (set(found(heart, "leakage")), set(found(heart, "strong"))) == ({"typechd"}, {"timechd"})
    assert "behave and dibep" in notes(heart)
    assert set(found(profile("loan_data.csv.gz", target="outcome", event="default"), "leakage")) == {"status"}
    assert "age is 144 in 1 case" in notes(profile("loan_data_ch1.csv", target="loan_status"))


def test_the_ads_tutorial(shared):
    reference = json.loads((shared / "reference" / "ads.json").read_text(encoding="utf-8"))["univariate_auc"]
    frame = pd.read_csv(shared / "data" / "ads_dataset_cut.csv.gz")
    frame["part"] = np.where(pd.read_csv(shared / "reference" / "ads_index.csv").fold, "train", "test")
    results = reportgen.build(
        tomllib.loads((ROOT / "specs" / "ads.toml").read_text(encoding="utf-8")) | {"split": BY_COLUMN}, frame
    )
    for sample, key in {"all": "auc_all_rows", "train": "auc_train"}.items():
        ours = [value(results, "univariate_auc", sample=sample, at={"feature": name}) for name in reference["feature"]]
        assert ours == approx(reference[key], abs=1e-12)
    chosen = set(rows(results, "models.auc_tree_5.top_features", chosen=True).feature)
    assert chosen == {"buy_freq", "last_visit", "multiple_visit", "sv_interval", "visit_freq"}
    for model in ("auc_tree_5", "importance_tree_5"):
        assert value(results, "auc", model=model, sample="test", evaluation=None) > 0.74


@pytest.mark.parametrize(
    ("page", "table"), [("scorecards", "models.card.card"), ("data-review", "evaluations.ranking.auc")]
)
def test_the_manuals_examples(page, table):
    example = re.search(
        r"```toml\n(.*?)```", (ROOT / f"docs/methods/{page}.md").read_text(encoding="utf-8"), re.DOTALL
    )[1]
    loans = loan_book().assign(default=lambda frame: frame.outcome.map({"default": 1, "repaid": 0}))
    assert reportgen.build(tomllib.loads(example), loans.drop(columns="outcome")).table_map[table].rows
