"""A column that is known only after the outcome is no feature."""

import numpy as np
from helpers import BY_COLUMN, SCORE, cases, problem, rows, spec

import reportgen

GRADES = {"column": "grade", "next": "later", "order": ["A", "B", "C"], "models": ["m"]}


def book():
    frame = cases()
    return frame.assign(grade=np.where(frame.p > 0.3, "B", "A"), later=np.where(frame.part == "test", "C", "A"))


def test_the_next_grade_is_neither_modelled_nor_monitored():
    models = {"m": SCORE, "logit": {"kind": "glm"}}
    document = spec({"derived": {"worst": "later == 'C'"}}, models, split=BY_COLUMN)
    results = reportgen.build(document | {"evaluations": {"grades": GRADES, "stability": {}}}, book())
    monitored = {each.at["feature"] for each in results.metric_list if "feature" in each.at}
    assert "x" in monitored and not monitored & {"later", "worst"}
    assert not rows(results, "models.logit.coefficients").term.str.contains("later|worst").any()


def test_a_model_may_not_name_it():
    models = {"m": SCORE, "logit": {"kind": "glm", "features": ["x", "later"]}}
    assert "known only after the outcome" in problem(spec(None, models, evaluations={"grades": GRADES}), book())
