"""Counts and rates when cases riskier than a cut are flagged."""

from typing import Any, Literal

import numpy as np

from reportgen.stats.discrimination import cumulative_gap, first_best
from reportgen.stats.estimates import Estimate, Floats, Ints, divide, proportion, undefined
from reportgen.stats.scores import ScoreTable

Rule = Literal["events", "youden", "f1", "cost"]
CELLS = ("tp", "fp", "fn", "tn")
# Each rate is hits / (hits + misses), and is undefined for the reason given.
_RATES = {
    "accuracy": (["tp", "tn"], ["fp", "fn"], "there are no cases"),
    "sensitivity": (["tp"], ["fn"], "the sample has no events"),
    "specificity": (["tn"], ["fp"], "the sample has no non-events"),
    "fpr": (["fp"], ["tn"], "the sample has no non-events"),
    "fnr": (["fn"], ["tp"], "the sample has no events"),
    "precision": (["tp"], ["fp"], "no case is flagged"),
    "accept_rate": (["tn", "fn"], ["tp", "fp"], "there are no cases"),
}


def _cells(accepted: Floats, cuts: int | Ints) -> dict[str, Any]:
    tn, fn = accepted[0, cuts], accepted[1, cuts]
    return {"tp": accepted[1, -1] - fn, "fp": accepted[0, -1] - tn, "fn": fn, "tn": tn}


def counts(table: ScoreTable, cuts: int | Ints) -> dict[str, Any]:
    return _cells(table.accepted, cuts)


def _misses_and_hits(cells: dict[str, Any], rate: str) -> Floats:
    hits, misses, _ = _RATES[rate]
    return np.array([sum(cells[name] for name in misses), sum(cells[name] for name in hits)])


def f_beta(cells: dict[str, Any], beta: float) -> Any:
    hits = (1 + beta**2) * cells["tp"]
    return divide(hits, hits + beta**2 * cells["fn"] + cells["fp"])


def rates(table: ScoreTable, cut: int, beta: float) -> dict[str, Estimate]:
    mass, square = counts(table, cut), _cells(table.accepted_square, cut)
    found = {
        name: proportion(_misses_and_hits(mass, name), _misses_and_hits(square, name), reason)
        for name, (_, _, reason) in _RATES.items()
    }
    found["f_beta"] = Estimate(f_beta(mass, beta)) if table.totals[1] else undefined(table.one_class)
    found["baseline_accuracy"] = Estimate(table.totals.max() / table.totals.sum())
    return found


def rate_curves(table: ScoreTable, cuts: Ints, beta: float) -> dict[str, Floats]:
    cells = counts(table, cuts)
    sums = {name: _misses_and_hits(cells, name) for name in _RATES}
    curves = {name: divide(pair[1], pair.sum(axis=0)) for name, pair in sums.items()}
    return curves | {"f_beta": f_beta(cells, beta)}


def best_cut(table: ScoreTable, rule: Rule, false_negative: float = 1, false_positive: float = 1) -> int:
    """Of equally good cuts, the one that flags most."""
    cells = counts(table, np.arange(len(table.risk) + 1))
    if rule == "youden":
        return first_best(cumulative_gap(table))
    if rule == "f1":
        return first_best(f_beta(cells, 1))
    if rule == "cost":
        cost = false_negative * cells["fn"] + false_positive * cells["fp"]
        return first_best(-cost / (table.totals.sum() * (false_negative + false_positive)))
    return first_best(-np.abs(cells["fp"] - cells["fn"]) / table.totals.sum())
