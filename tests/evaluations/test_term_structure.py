"""Cumulative risk at several horizons, from follow-up times and from a panel's snapshots."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, assert_same_numbers, metric, notes, problem, rows, spec
from pytest import approx
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen.stats import calibration
from reportgen.stats.cohort import Cohort
from reportgen.stats.estimates import Z95
from reportgen.stats.scores import ScoreTable
from reportgen.stats.snapshots import Snapshots

HORIZONS = "evaluations.term_structure.horizons"
PANEL = {"group": "obligor", "date": "day", "outcome_months": 12, "as_of": "2025-12-31"}
CURVE = {"m": {"kind": "score", "columns": {"12": "p", "24": "p2", "36": "p3"}}}
LEAVING = 0.15


def fixture(name):
    return json.loads((ROOT / "tests" / "fixtures" / f"{name}_reference.json").read_text("utf-8"))


@pytest.mark.parametrize("estimator", ["kaplan_meier", "aalen_johansen"])
def test_follow_up_times_give_the_figures_of_r(estimator):
    frame, reference = pd.DataFrame(fixture("regression")["data"]), fixture("term_structure")
    frame["p"] = expit(frame.x + (frame.z - 60) / 40).round(8)
    data = {"time": "months", "horizon": 12}
    if estimator == "aalen_johansen":
        frame["y"] = frame.y.mask((frame.y == 0) & (frame.kind == "c"), 2)
        data |= {"event": 1, "competing": [2]}
    options = {"term_structure": {"horizons": reference["horizons"]}}
    table, expected = rows(reportgen.build(spec(data, evaluations=options), frame), HORIZONS), reference[estimator]
    assert list(table.event_rate) == approx(expected["rate"], abs=1e-9)
    assert list(table.auc) == approx(expected["auc"], abs=1e-9)
    assert list(table.concordance) == approx(expected["concordance"], abs=1e-9)
    # Our intervals are score intervals where events are few, so their widths agree only roughly with R's.
    assert list((table.event_rate_high - table.event_rate_low) / 2 / Z95) == approx(expected["rate_se"], rel=0.03)
    assert list((table.auc_high - table.auc_low) / 2 / Z95) == approx(expected["auc_se"], rel=0.1)
    assert list(table.mean_prediction.notna()) == [False, True, False]


def cumulative(p, years):
    stays = (1 - p) * (1 - LEAVING)
    return p * (1 - stays**years) / (1 - stays)


def lives(random, obligors):
    """Return each obligor's yearly PD, the year of its default or infinity, and its years in the panel."""
    p = expit(random.normal(-3, 1, obligors)).round(3)
    default, exit = random.geometric(p), random.geometric(LEAVING, obligors)
    return p, np.where(default <= exit, default, np.inf), np.minimum(default, exit)


def panel(obligors=800, step=12):
    """Snapshots of 2019 to 2025, in which `wait` is the true number of months until default."""
    random = np.random.default_rng(step)
    p, default_year, years = lives(random, obligors)
    default = 12 * default_year - random.integers(0, 12, obligors)
    obligor, month = np.nonzero(np.minimum(12 * years, default)[:, None] > np.arange(0, 73, step))
    month, p = month * step, p[obligor]
    wait = default[obligor] - month
    day = (np.datetime64("2019-12") + month).astype("datetime64[D]") + 14
    columns = {"obligor": obligor, "day": day, "wait": wait, "month": month, "y": (wait <= 12).astype(int), "p": p}
    return pd.DataFrame(columns | {"p2": cumulative(p, 2), "p3": cumulative(p, 3)})


def build(frame, data=None, models=CURVE, **tables):
    return reportgen.build(spec(PANEL | (data or {}), models, evaluations={"term_structure": {}}, **tables), frame)


def assert_true_figures(results, frame):
    """Compare with the true waiting times of the snapshots that are old enough, which the build never sees."""
    for row, column in zip(rows(results, HORIZONS).itertuples(), ["p", "p2", "p3"], strict=True):
        old = frame[(frame.month + row.horizon <= 72) & frame[column].notna()]
        defaults = old.wait <= row.horizon
        assert (row.rows, row.events, row.censored) == (len(old), defaults.sum(), 0)
        assert row.observed_expected == approx(defaults.sum() / old[column].sum())
        brier = ((defaults - old[column]) ** 2).mean()
        assert row.scaled_brier == approx(1 - brier / defaults.var(ddof=0))
        assert row.auc == approx(roc_auc_score(defaults, old[column]))


@pytest.mark.parametrize("step", [12, 3, 1])
def test_a_panel_gives_the_true_cumulative_rates(step):
    frame = panel(60 * step + 100, step)
    results = build(frame.drop(columns="wait"))
    assert_true_figures(results, frame)
    vintage = rows(results, "evaluations.term_structure.vintages", vintage="2020")
    own = frame[frame.day.dt.year == 2020]
    assert list(vintage.observed) == approx([(own.wait <= horizon).mean() for horizon in (12, 24, 36)])
    assert list(vintage.predicted) == approx(list(own[["p", "p2", "p3"]].mean()))
    assert metric(results, "auc", at={"horizon": 12}).value == approx(metric(results, "auc", evaluation=None).value)


def test_a_snapshot_without_a_score_still_shows_its_default():
    frame = panel()
    frame.loc[(frame.y == 1) & (frame.month == 36), ["p", "p2", "p3"]] = np.nan
    frame.loc[frame.index % 9 == 0, "p3"] = np.nan
    results = build(frame)
    assert_true_figures(results, frame)
    assert "lack of a prediction within 36 months" in notes(results)


def test_a_gap_or_an_exclusion_censors_and_is_no_repayment():
    subject, month = np.repeat([0, 1, 2, 3], [2, 3, 1, 3]), np.array([0, 24, 0, 12, 24, 0, 0, 11, 25])
    event, known = np.arange(9) == 8, np.arange(9) != 3
    exits = Snapshots.of(subject, month, event, known, window=12).exits(np.arange(4), np.zeros(4, int))
    assert [*zip(*exits, strict=True)] == [(12, False, False), (12, False, False), (24, False, True), (36, True, False)]


def test_obligors_whose_later_rows_are_excluded_are_censored():
    frame = panel()
    moved = (frame.obligor < 100) & (frame.month >= 12)
    exclusion = [{"where": "moved == 1", "reason": "Moved to another model"}]
    results = build(frame.assign(moved=moved.astype(int)), {"exclude": exclusion})
    assert list(rows(results, HORIZONS).censored) == [0, *[frame.obligor[moved].nunique()] * 2]


def test_neither_order_nor_counts_nor_the_scale_of_weights_matter():
    frame = panel(300)
    frame["w"] = 1.0 + frame.obligor % 3
    counted = build(frame.assign(n=2), {"weight": "w", "count": "n"})
    repeated = pd.concat([frame, frame]).sample(frac=1, random_state=0)
    assert_same_numbers(counted, build(repeated.assign(w=repeated.w * 50), {"weight": "w"}), skip=["data.samples"])


def test_facilities_are_followed_by_their_id():
    frame = panel().rename(columns={"obligor": "loan"})
    frame["obligor"] = frame.loan // 4
    assert_true_figures(build(frame, {"id": "loan"}), frame)
    document = spec(PANEL, CURVE, evaluations={"term_structure": {}})
    assert "Name in data.id" in problem(document, frame)


def test_the_test_of_level_holds_its_size_on_overlapping_snapshots():
    random, rejected, covered = np.random.default_rng(0), [], []
    for _ in range(300):
        p, default_year, years = lives(random, 400)
        obligor, year = np.nonzero(years[:, None] > np.arange(6))
        snapshots = Snapshots.of(obligor, 12 * year, default_year[obligor] == year + 1, year >= 0, 12)
        old = snapshots.months_followed(12 * year) >= 36
        ones = np.ones(old.sum())
        cohort = Cohort(*snapshots.exits(obligor[old], 12 * year[old]), 36, ones, ones, obligor[old])
        table = ScoreTable.of_cohort(cumulative(p, 3)[obligor[old]], cohort)
        ratio = calibration.observed_expected(table)
        rejected.append(calibration.level_p(table) < 0.05)
        covered.append(ratio.low <= 1 <= ratio.high)
    assert 0.02 <= np.mean(rejected) <= 0.075
    assert 0.925 <= np.mean(covered) <= 0.98


def test_a_curve_that_is_too_flat_is_red_and_can_be_checked():
    frame = panel(3000).assign(p3=lambda rows: rows.p2)
    check = {"late": {"metric": "observed_expected", "at": {"horizon": 36}, "red_above": 1.2}}
    results = build(frame, checks=check)
    assert list(rows(results, HORIZONS).status) == ["green", "green", "red"]
    assert results.checks[0].status == "red"
    assert "under-predicted within 36 months" in results.findings[0].text
    assert rows(build(frame, {"asset_correlation": 0.2}), HORIZONS).status[2] == "inconclusive"
    assert "falls as the horizon grows" in notes(build(frame.assign(p3=frame.p)))


@pytest.mark.parametrize(
    ("data", "columns", "options", "message"),
    [
        ({}, {"12": "p", "24": "p2"}, {"horizons": [18]}, "allowed, in months: 12, 24, 36"),
        ({}, {"24": "p2", "36": "p3"}, {}, "the outcome's own, which is 12"),
        ({}, {"12": "p", "1y": "p2"}, {}, "its keys are horizons"),
        ({}, {"12": "p", "12.0": "p2"}, {}, "list each horizon once"),
        ({}, {"12": "p", "24": "month"}, {}, "lies between 0 and 1"),
        ({"outcome_months": 6}, {"6": "p", "18": "p2"}, {}, "leave gaps"),
        ({"outcome_months": "12"}, {"12": "p", "24": "p2"}, {}, "a whole number"),
        ({"group": "row"}, {"12": "p", "24": "p2"}, {}, "no panel"),
        ({"group": "repeat_borrower"}, {"12": "p", "24": "p2"}, {}, "have a successor"),
        ({"outcome_months": None}, {"12": "p", "24": "p2"}, {}, "horizons need data.horizon"),
        ({"outcome_months": None}, None, {"horizons": [12]}, "it needs follow-up"),
        ({}, None, {}, "list them"),
    ],
)
def test_mistakes_are_explained(data, columns, options, message):
    frame = panel(100).assign(row=lambda rows: rows.index)
    frame["repeat_borrower"] = frame.obligor.where(frame.obligor < 20, frame.row + 100)
    data = {key: value for key, value in (PANEL | data).items() if value}
    models = columns and {"m": {"kind": "score", "columns": columns}}
    assert message in problem(spec(data, models, evaluations={"term_structure": options}), frame)
