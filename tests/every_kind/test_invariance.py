"""What must never change a result, over every registered evaluation and type of outcome. One build runs them all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from helpers import BY_COLUMN, assert_same_numbers, rows
from kinds import days, kinds_for, outcome_keys, true_model, typed_cases
from outcome_data import CLASS_COLUMNS, CLASS_TYPES, CLASSES, OTHER_TYPES
from pytest import approx

import reportgen
from reportgen.runtime import registry
from reportgen.workers.once import cached_property

GLMS = {"fitted": {"kind": "glm", "features": ["x", "kind", "band"]}, "smaller": {"kind": "glm", "features": ["x"]}}
POINTS = {"kind": "score", "column": "points", "scale": "points", "higher": "safer"}
OPTIONS = {
    "resampling": {"resamples": 4, "folds": 3, "repeats": 1},
    "importance": {"repeats": 2, "models": ["fitted"]},
    "shap": {"models": ["fitted"]},
    "dependence": {"models": ["fitted"]},
    "robustness": {"models": ["fitted"], "noise": [0.2]},
    "weak_spots": {"models": ["smaller"]},
    "segments": {"by": ["kind", "x"]},
    "centres": {"by": "kind"},
    "replication": {"models": ["fitted", "existing"], "tolerance": 0.05},
    "fairness": {"by": ["kind"]},
    "grades": {"master_scale": [0.1, 0.2, 0.4]},
    "overrides": {"model_grade": "kind", "final_grade": "approved", "reason": "part"},
}
WEIGHTINGS = {"unweighted": {}, "weighted": {"weight": "w"}, "oversampled": {"population_event_rate": 0.05}}


@dataclass
class Book:
    """One set of data with counts, and the results that the tests compare against."""

    outcome_type: str
    weighting: str

    @property
    def seed(self):
        return list(WEIGHTINGS).index(self.weighting)

    @cached_property
    def frame(self):
        random, frame = np.random.default_rng([self.seed, 3]), typed_cases(self.outcome_type, 400, self.seed)
        frame["points"] = (600 - 20 * frame.x + random.normal(0, 9, len(frame))).round()
        frame["z"] = random.normal(size=len(frame))
        if self.weighting == "weighted":
            frame["w"] = random.choice([0.5, 1, 3.7], len(frame))
        frame["n"] = random.choice([0, 1, 2, 2], len(frame))
        frame.loc[random.random(len(frame)) < 0.15, "x"] = np.nan
        frame["approved"] = frame.kind.mask(frame.index % 4 == 0, "a")
        return frame.assign(day=days(len(frame), self.seed))

    @cached_property
    def results(self):
        return self.build(self.frame)

    @cached_property
    def drawn_results(self):
        return self.build(self.frame, draws=True)

    def build(self, frame, draws=False, score=None, **data):
        """Run the evaluations that draw rows at random, or else all the others."""
        kinds = kinds_for("evaluations", self.outcome_type)
        kinds = [kind for kind in kinds if kind != "term_structure"]  # it needs follow-up, and has its own such test
        kinds = [kind for kind in kinds if registry.load("evaluations", kind).draws_rows == draws]
        keys = outcome_keys(self.outcome_type) | WEIGHTINGS[self.weighting] | {"date": "day"} | data
        document = {
            "data": keys | {"count": "n"} if "n" in frame else keys,
            "split": BY_COLUMN,
            "binning": {"band": {"column": "z", "edges": [-0.5, 0.5]}},
            "models": {"existing": score or true_model(self.outcome_type)} | GLMS,
            "evaluations": {kind: OPTIONS.get(kind, {}) for kind in kinds},
        }
        if self.outcome_type == "binary":
            document["models"]["card"] = POINTS
            if "grades" in kinds:
                document["evaluations"]["grades"] = OPTIONS["grades"] | {"asset_correlation": 0.1}
        return reportgen.build(document, frame, cache=False)

    def pairs(self, frame, **changes):
        """Return the book's results beside those of a changed book, without draws and with them."""
        return [
            (self.results, self.build(frame, **changes)),
            (self.drawn_results, self.build(frame, draws=True, **changes)),
        ]


BOOKS = [*(Book("binary", name) for name in WEIGHTINGS), *(Book(name, "weighted") for name in OTHER_TYPES)]


def for_books(chosen=lambda book: True):
    return pytest.mark.parametrize(
        "book", [*filter(chosen, BOOKS)], ids=lambda book: f"{book.outcome_type}-{book.weighting}"
    )


def figures(results, classes=None):
    """Return each metric's value and interval by its key, in which the classes can be renamed."""
    found = {}
    for metric in results.metric_list:
        at = {key: round(cell, 7) if isinstance(cell, float) else cell for key, cell in metric.at.items()}
        at = frozenset((key, (classes or {}).get(cell, cell)) for key, cell in at.items())
        found[metric.key._replace(at=at)] = [metric.value, metric.low, metric.high]
    return found


def assert_same_figures(first, second):
    assert first.keys() == second.keys()
    unequal = {key: (first[key], second[key]) for key in first if first[key] != second[key]}
    assert not {key: (old, new) for key, (old, new) in unequal.items() if old != approx(new, abs=1e-7)}


@for_books()
def test_neither_the_order_of_rows_nor_a_count_in_place_of_duplicates_matters(book):
    repeated = book.frame.loc[book.frame.index.repeat(book.frame.n)].drop(columns="n")
    assert_same_numbers(book.results, book.build(repeated.sample(frac=1, random_state=book.seed)))


@for_books(lambda book: book.outcome_type == "binary")
def test_the_spelling_of_the_event(book):
    # In the last two, the event sorts first and has the smaller number.
    event, other = [(True, False), ("bad", "good"), (1, 2)][book.seed]
    for first, second in book.pairs(book.frame.assign(y=book.frame.y.map({1: event, 0: other})), event=event):
        assert_same_numbers(first, second)


@for_books(lambda book: book.weighting == "weighted" and book.outcome_type not in CLASS_TYPES)
def test_larger_weights_add_no_evidence(book):
    for light, heavy in book.pairs(book.frame.assign(w=book.frame.w * 1000)):
        assert_same_figures(figures(light), figures(heavy))
        pd.testing.assert_frame_equal(*(rows(results, "models.fitted.coefficients") for results in (light, heavy)))


@for_books(lambda book: book.weighting == "unweighted")
def test_equal_weights_are_no_weights(book):
    for unweighted, weighted in book.pairs(book.frame.assign(w=1000.0), weight="w"):
        assert_same_figures(figures(unweighted), figures(weighted))


@for_books(lambda book: book.outcome_type in CLASS_TYPES)
def test_neither_the_spelling_of_classes_nor_larger_weights_matter(book):
    """The new labels sort in another order than the old, and the data write each of them in two ways."""
    labels = dict(zip(CLASSES, ["20", "3", "1"], strict=True))
    written = book.frame.y.map(labels) + np.where(book.frame.index % 3, "", ".0")
    score = {"kind": "score", "columns": {labels[label]: column for label, column in CLASS_COLUMNS.items()}}
    changed = book.frame.assign(y=written, w=book.frame.w * 1000)
    for first, second in book.pairs(changed, score=score, classes=list(labels.values())):
        assert_same_figures(figures(first, labels), figures(second))


@for_books(lambda book: book.outcome_type == "multiclass")
def test_the_order_of_classes_that_have_none(book):
    assert_same_figures(figures(book.results), figures(book.build(book.frame, classes=["mid", "high", "low"])))


@for_books()
def test_metric_keys_are_unique_and_declared(book):
    for results in (book.results, book.drawn_results):
        metrics = results.metric_list
        assert len({metric.key for metric in metrics}) == len(metrics)
        assert {metric.name for metric in metrics} <= set(results.measures)
        assert all(metric.reason for metric in metrics if metric.value is None)
