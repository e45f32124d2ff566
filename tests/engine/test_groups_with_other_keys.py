"""Groups together with censoring, blank keys and immature cases."""

import numpy as np
import pandas as pd
import pytest
from helpers import cases, notes, problem, spec
from pytest import approx

import reportgen

PANEL = pd.concat([cases(100).assign(who=np.arange(100))] * 4, ignore_index=True)


@pytest.mark.parametrize("keys", [{}, {"group": "who"}])
def test_a_censored_grade_without_events_does_not_depend_on_row_order(keys):
    frame = PANEL.assign(y=PANEL.y.mask(PANEL.p <= 0.2, 0), t=np.random.default_rng(0).uniform(1, 30, len(PANEL)))
    grades = {"grades": {"master_scale": [0.1, 0.15, 0.2]}}
    document = spec({"time": "t", "horizon": 12} | keys, evaluations=grades)
    first, *others = (
        reportgen.build(document, frame.sample(frac=1, random_state=seed)).tables["evaluations.grades.grades"]
        for seed in range(4)
    )
    for other in others:
        assert other.jeffreys_p.tolist() == approx(first.jeffreys_p.tolist())


def test_blank_groups_are_counted_in_a_warning():
    document = spec({"group": "who"}, evaluations={})
    assert "is blank" not in str(notes(reportgen.build(document, PANEL)))
    blanked = PANEL.assign(who=PANEL.who.mask(PANEL.who < 10))
    assert "The column who is blank in 40 cases." in str(notes(reportgen.build(document, blanked)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_two_groups_with_equal_rates_give_a_rate_without_an_interval():
    frame = pd.concat([cases(100).assign(who=name) for name in "ab"], ignore_index=True)
    metrics = reportgen.build(spec({"group": "who"}, evaluations={"confusion": {"cutoffs": [0.3]}}), frame).metric_list
    assert all(each.low is None for each in metrics)


@pytest.mark.parametrize("key", ["sample", "relative_to"])
def test_a_check_on_immature_cases_is_refused_with_the_reason(key):
    frame = PANEL.assign(day=pd.date_range("2023-01-01", periods=len(PANEL)))
    data = {"group": "who", "date": "day", "outcome_months": 6, "as_of": "2024-02-15"}
    message = problem(spec(data, checks={"ranks": {"metric": "auc", key: "immature", "red_below": 0.1}}), frame)
    assert "all its cases are immature" in message
    assert "only cases dated up to 2023-08-15 have an outcome" in message
