"""What must never change a result, over every registered evaluation. One build runs them all."""

import numpy as np
import pandas as pd
import pytest
from helpers import BY_COLUMN, SCORE, assert_same_numbers, cases, spec
from pytest import approx

import reportgen
from reportgen.runtime import registry

MODELS = {
    "existing": SCORE,
    "card": {"kind": "score", "column": "points", "scale": "points", "higher": "safer"},
    "fitted": {"kind": "glm", "features": ["x", "kind", "band"]},
    "smaller": {"kind": "glm", "features": ["x"]},
}
OPTIONS = {
    "resampling": {"resamples": 4, "repeats": 1},
    "segments": {"by": ["kind", "x"]},
    "fairness": {"by": ["kind"]},
    "grades": {"master_scale": [0.1, 0.2, 0.4], "asset_correlation": 0.1},
}
KINDS = registry.kinds("evaluations")
KINDS_WITHOUT_DRAWS = [kind for kind in KINDS if not registry.load("evaluations", kind).draws_rows]
pytestmark = pytest.mark.parametrize("seed", [0, 1, 2])


def book(seed):
    random, frame = np.random.default_rng(seed), cases(seed=seed)
    frame["points"] = (600 - 20 * frame.x + random.normal(0, 9, len(frame))).round()
    frame["z"] = random.normal(size=len(frame))
    frame["w"] = random.choice([0.5, 1, 3.7], len(frame))
    frame.loc[random.random(len(frame)) < 0.15, "x"] = np.nan
    frame["day"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 365, len(frame)), "D")
    return frame


def run(kinds, frame, **data):
    binning = {"band": {"column": "z", "edges": [-0.5, 0.5]}}
    data, evaluations = data | {"date": "day"}, {kind: OPTIONS.get(kind, {}) for kind in kinds}
    return reportgen.build(spec(data, MODELS, split=BY_COLUMN, binning=binning, evaluations=evaluations), frame)


def weighting(seed):
    return [{}, {"weight": "w"}, {"population_event_rate": 0.05}][seed]


def test_row_order(seed):
    frame, data = book(seed), weighting(seed)
    shuffled = frame.sample(frac=1, random_state=seed)
    assert_same_numbers(run(KINDS_WITHOUT_DRAWS, frame, **data), run(KINDS_WITHOUT_DRAWS, shuffled, **data))


def test_label_spelling(seed):
    frame = book(seed)
    # In the last two, the event sorts first and has the smaller number.
    event, other = [(True, False), ("bad", "good"), (1, 2)][seed]
    respelled = frame.assign(y=frame.y.map({1: event, 0: other}))
    assert_same_numbers(run(KINDS, frame), run(KINDS, respelled, event=event))


def test_a_count_of_two_is_a_duplicated_row(seed):
    frame, data = book(seed), weighting(seed)
    frame["n"] = np.random.default_rng(seed).choice([0, 1, 2, 2], len(frame))
    repeated = frame.loc[frame.index.repeat(frame.n)].drop(columns="n")
    assert_same_numbers(run(KINDS_WITHOUT_DRAWS, repeated, **data), run(KINDS_WITHOUT_DRAWS, frame, count="n", **data))


def test_larger_weights_add_no_evidence(seed):
    frame = book(seed) if seed else book(seed).assign(w=1.0)
    light, heavy = run(KINDS, frame, weight="w"), run(KINDS, frame.assign(w=frame.w * 1000), weight="w")
    for first, second in zip(light.metric_list, heavy.metric_list, strict=True):
        assert [first.value, first.low, first.high] == approx([second.value, second.low, second.high], abs=1e-7), first
    pd.testing.assert_frame_equal(*(each.tables["models.fitted.coefficients"] for each in (light, heavy)))


def test_metric_keys_are_unique_and_declared(seed):
    results = run(KINDS, book(seed), **weighting(seed))
    keys = [(m.name, m.model, m.sample, m.evaluation, str(m.at)) for m in results.metric_list]
    assert len(set(keys)) == len(keys)
    assert {each.name for each in results.metric_list} <= set(results.measures)
    assert all(each.reason for each in results.metric_list if each.value is None)
