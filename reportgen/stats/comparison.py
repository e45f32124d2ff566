"""Two models on the same cases."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.stats.discrimination import AMPLE, TIE, auc_with_variance, placements, suits_delong
from reportgen.stats.estimates import Bools, Estimate, Floats, divide, two_sided_p, undefined, wald
from reportgen.stats.scores import ScoreTable

LEAST_OF_EACH_CLASS = 30  # for a paired difference to be near enough normal


def too_few(table: ScoreTable) -> str:
    """Why paired tests would not hold their level on these cases; empty if they would."""
    non_events, events = table.effective_sizes
    if min(non_events, events) >= LEAST_OF_EACH_CLASS:
        return ""
    return f"there are too few {'events' if events <= non_events else 'non-events'}"


class Difference(NamedTuple):
    estimate: Estimate
    z: float = math.nan
    p_value: float = math.nan

    @classmethod
    def of(cls, value: float, variance: float) -> "Difference":
        if abs(value) < TIE and not variance > TIE**2:  # the models agree on every case
            return cls(Estimate(0.0, 0.0, 0.0), 0.0, 1.0)
        z = float(divide(value, math.sqrt(variance)))
        return cls(wald(value, variance), z, two_sided_p(z))

    @classmethod
    def on(cls, table: ScoreTable, value: float, variance: float) -> "Difference":
        """As `of`, but without an interval or a test if the table has too few cases of a class."""
        scarce = too_few(table)
        return cls(Estimate(value, reason=f"{scarce} to test it")) if scarce else cls.of(value, variance)


@dataclass(frozen=True)
class Cases:
    """The rows that both tables were made from."""

    outcome: Bools
    count: Floats
    weight: Floats

    def each(self, table: ScoreTable, by_class: Floats) -> Floats:
        """Each row's entry in a table of values by class and score."""
        return np.asarray(by_class[self.outcome.astype(np.intp), table.place])

    def mean(self, values: Floats, chosen: Bools | slice = slice(None)) -> tuple[float, float]:
        """With its variance."""
        values, count, weight = values[chosen], self.count[chosen], self.weight[chosen]
        mass, cases = count * weight, count.sum()
        mean = mass @ values / mass.sum()
        return float(mean), float((mass * weight) @ (values - mean) ** 2 / mass.sum() ** 2 * divide(cases, cases - 1))


def auc_difference(cases: Cases, model: ScoreTable, baseline: ScoreTable) -> Difference:
    """DeLong's paired test."""
    if model.one_class:
        return Difference(undefined(model.one_class))
    gaps = cases.each(model, placements(model)) - cases.each(baseline, placements(baseline))
    (difference, of_events), (_, of_others) = (cases.mean(gaps, chosen) for chosen in (cases.outcome, ~cases.outcome))
    found = Difference.on(model, difference, of_events + of_others)
    if model.rarer >= AMPLE or all(suits_delong(auc_with_variance(each)[0], each.rarer) for each in (model, baseline)):
        return found
    # Near an AUC of 1 the difference is skewed, unless the models are alike. So the test holds, but no interval does.
    return found._replace(estimate=found.estimate._replace(low=math.nan, high=math.nan))


def accepted_shares(table: ScoreTable, rate: float) -> Floats:
    """How much of each score is accepted at exactly this rate: a tie at the cut-off is split pro rata."""
    before = table.accept_rate
    return np.asarray(np.nan_to_num(divide(rate - before[:-1], np.diff(before))).clip(0, 1).round(9))


def swap_sets(cases: Cases, model: ScoreTable, baseline: ScoreTable, rate: float) -> dict[str, tuple[Floats, Floats]]:
    """The weights and squared weights of each set's non-events and events. Split ties overlap as far as they can."""
    ours, theirs = (accepted_shares(table, rate)[table.place] for table in (model, baseline))
    both = np.minimum(ours, theirs)
    parts = {"both": both, "swap_in": ours - both, "swap_out": theirs - both, "neither": 1 - np.maximum(ours, theirs)}

    def by_class(amounts: Floats) -> Floats:
        return np.bincount(cases.outcome, amounts * cases.count, 2).astype(float)

    return {name: (by_class(part * cases.weight), by_class(part * cases.weight**2)) for name, part in parts.items()}
