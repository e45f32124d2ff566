"""Groups together with censoring, blank keys and immature cases."""

import numpy as np
import pandas as pd
import pytest
from helpers import cases, notes, problem, spec
from pytest import approx

import reportgen
from reportgen.stats.cohort import Cohort
from reportgen.stats.scores import ScoreTable

PANEL = pd.concat([cases(100).assign(who=np.arange(100))] * 4, ignore_index=True)


@pytest.mark.parametrize(("cluster", "effect"), [(None, 1), (np.arange(60) // 4, 4)])
def test_round_off_makes_no_design_effect_where_a_censored_part_has_no_events(cluster, effect):
    """Without events, every residual is the same, and each cluster counts once."""
    time, ones = np.random.default_rng(0).uniform(1, 20, 60), np.ones(60)
    design = ScoreTable.of_cohort(0.1 * ones, Cohort(time, time < 0, None, 12, ones, ones, cluster)).design
    for residual in np.linspace(0.01, 0.5, 20):
        assert design.design_effect(lambda residual=residual: np.full((2, 1), residual)) == approx(effect)


def test_blank_groups_are_counted_in_a_warning():
    document = spec({"group": "who"}, evaluations={})
    assert "is blank" not in str(notes(reportgen.build(document, PANEL)))
    blanked = PANEL.assign(who=PANEL.who.mask(PANEL.who < 10))
    assert "The column who is blank in 40 cases." in str(notes(reportgen.build(document, blanked)))


@pytest.mark.parametrize("key", ["sample", "relative_to"])
def test_a_check_on_immature_cases_is_refused_with_the_reason(key):
    frame = PANEL.assign(day=pd.date_range("2023-01-01", periods=len(PANEL)))
    data = {"group": "who", "date": "day", "outcome_months": 6, "as_of": "2024-02-15"}
    message = problem(spec(data, checks={"ranks": {"metric": "auc", key: "immature", "red_below": 0.1}}), frame)
    assert "all its cases are immature" in message
    assert "only cases dated up to 2023-08-15 have an outcome" in message
