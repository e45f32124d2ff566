"""The outliers that the profile finds, and the computed sentences of the profile and the ranking."""

import numpy as np
import pandas as pd
import pytest
from helpers import cases, notes, spec

import reportgen


def built(frame, kind, **data):
    results = reportgen.build(spec(data, evaluations={kind: {}}), frame)
    return results, next(each.lead for each in results.sections if each.id == f"evaluations.{kind}")


def outliers(**columns):
    frame = pd.DataFrame(columns)
    results, _ = built(frame.join(cases(len(frame))[["y", "p"]]), "profile")
    return [row["text"] for row in results.table_map["evaluations.profile.findings"].select({"kind": "outlier"})]


@pytest.mark.parametrize("count", [8, 60])
def test_outliers_are_found_when_they_are_over_a_thousandth(count):
    util = np.r_[np.linspace(0, 1, 1500 - count), np.linspace(5000, 40_000, count)]
    assert outliers(util=util) == [f"util goes as far as 40,000 in {count} cases, while the rest reach 1"]
    assert outliers(util=-util) == [f"util goes as far as −40,000 in {count} cases, while the rest start at −1"]


def test_skewed_numbers_have_no_crowd_of_outliers():
    random = np.random.default_rng(0)
    skewed = {f"skewed{place}": random.lognormal(size=1500) for place in range(30)}
    gains = np.r_[np.zeros(1440), 1, np.linspace(1000, 9000, 59)]
    assert all(" in 1 case," in text or " in 2 cases," in text for text in outliers(**skewed, gains=gains))


def test_a_rounded_outlier_is_not_given_as_exact():
    assert outliers(built_in=np.r_[np.resize(np.arange(1950, 2020), 499), 9999]) == [
        "built_in is about 10,000 in 1 case, while the rest reach about 2,020"
    ]


def test_leakage_is_not_ruled_out_on_two_events():
    frame = cases()[["p"]].assign(y=np.arange(400) < 2, leak=np.linspace(1, 0, 400))
    assert "too few events or non-events to rule out leakage" in built(frame, "profile")[1]


def test_nothing_missing_is_said_only_of_the_cases_used():
    frame = cases().assign(p=lambda frame: frame.p.mask(frame.index < 120))
    assert built(frame, "profile")[1].endswith("No feature is missing in the cases used.")


def test_repeated_ids_are_said_to_be_the_group_unless_the_spec_has_one():
    frame = cases().assign(person=np.arange(400) // 4)
    assert "treated as one group" in notes(built(frame, "profile", id="person")[0])
    said = notes(built(frame.assign(family=frame.person), "profile", id="person", group="family")[0])
    assert "Duplicate ids" in said and "treated as one group" not in said


def test_a_tie_has_no_winner():
    frame = cases()[["y", "p", "x"]].assign(copy=lambda frame: frame.x)
    lead = built(frame, "ranking")[1]
    assert "x and copy tie for first by univariate AUC" in lead and "all four" not in lead


def test_one_feature_is_not_ranked_first():
    assert built(cases()[["y", "p", "x"]], "ranking")[1].startswith("x is the only feature")
