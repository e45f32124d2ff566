"""Compares two models on the same cases."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.stats.cohort import Censored
from reportgen.stats.discrimination import TIE, auc_influence, suits_delong
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, divide, two_sided_p, undefined, wald
from reportgen.stats.scores import ScoreTable
from reportgen.stats.variance import Design, design_of_rows, mean_influence
from reportgen.wording import say
from reportgen.workers.once import cached_property

LEAST_OF_EACH_CLASS = 30  # with fewer events or non-events, a paired difference is too far from normal


def too_few(table: ScoreTable) -> str:
    """Return why the sample is too small for a paired test, or an empty string if it is large enough."""
    if table.design.withheld:
        return "there are too few groups"
    non_events, events = table.effective_sizes
    if min(non_events, events) >= LEAST_OF_EACH_CLASS:
        return ""
    if table.clustered and table.count.sum(axis=1).min() >= LEAST_OF_EACH_CLASS:
        return say("too few groups have {an_event}" if events <= non_events else "too few groups have {a_non_event}")
    return say("there are too few {events}" if events <= non_events else "there are too few {non_events}")


class Difference(NamedTuple):
    """The difference between two models' figures, with the test of its being zero."""

    estimate: Estimate
    z: float = math.nan
    p_value: float = math.nan

    @classmethod
    def of(cls, value: float, variance: float, degrees: float) -> "Difference":
        """Return a difference with its interval and test, on these degrees of freedom."""
        if abs(value) < TIE and not variance > TIE**2:  # the models agree on every case
            return cls(Estimate(0.0, 0.0, 0.0), 0.0, 1.0)
        z = float(divide(value, math.sqrt(variance)))
        return cls(wald(value, variance, degrees=degrees), z, two_sided_p(z, degrees))

    @classmethod
    def on(cls, table: ScoreTable, value: float, variance: float) -> "Difference":
        """Return a difference on the table's cases. It has no interval or test if a class is too small."""
        if too_few_reason := too_few(table):
            return cls(Estimate(value, reason=say("{reason} to test it", reason=too_few_reason)))
        return cls.of(value, variance, table.design.degrees_of_freedom)


@dataclass(frozen=True)
class Cases:
    """The rows from which the tables under comparison were made."""

    outcome: Bools
    count: Floats
    weight: Floats
    cluster: Ints | None = None
    censored: Censored | None = None  # the design of a censored sample's table

    @cached_property
    def design(self) -> Design:
        """The sampling design, which turns the rows' influence values into variances."""
        return self.censored.of_rows() if self.censored else design_of_rows(self.count, self.weight, self.cluster)

    @cached_property
    def mass(self) -> Floats:
        """Each row's total weight: its number of cases times their sampling weight."""
        return self.count * self.weight

    def by_row(self, table: ScoreTable, by_class: Floats) -> Floats:
        """Look up each row's value in `by_class`, an array indexed by outcome and then by distinct score."""
        return np.asarray(by_class[self.outcome.astype(np.intp), table.score_index])


def auc_difference(cases: Cases, model: ScoreTable, baseline: ScoreTable) -> Difference:
    """Return the model's AUC less the baseline's, with DeLong's paired test."""
    if model.one_class:
        return Difference(undefined(model.one_class))
    (model_auc, model_influence), (baseline_auc, baseline_influence) = auc_influence(model), auc_influence(baseline)
    influence = cases.by_row(model, model_influence) - cases.by_row(baseline, baseline_influence)
    variance = float(cases.design.two_sample_covariance(influence[None], cases.outcome)[0, 0])
    difference = Difference.on(model, model_auc - baseline_auc, variance)
    if suits_delong(model_auc, model.rarer) and suits_delong(baseline_auc, baseline.rarer):
        return difference
    # Near an AUC of 1 the difference is skewed, unless the models are alike. So the test holds, but no interval does.
    return difference._replace(estimate=difference.estimate._replace(low=math.nan, high=math.nan))


def loss_difference(
    cases: Cases, model: ScoreTable, baseline: ScoreTable, loss: Callable[[ScoreTable], Floats]
) -> Difference:
    """Return the model's mean loss less the baseline's, with a paired test.

    `loss` returns the loss of one case, for each outcome and distinct score.
    """
    if model.probability is None or baseline.probability is None:
        return Difference(undefined("both models must give probabilities"))
    gaps = cases.by_row(model, loss(model)) - cases.by_row(baseline, loss(baseline))
    mean, influence = mean_influence(gaps, cases.mass)
    return Difference.on(model, mean, cases.design.variance(influence, unbiased=True))


def accepted_shares(table: ScoreTable, rate: float) -> Floats:
    """Return the share of each score's cases that is accepted at this rate. A tie at the cut-off is split pro rata."""
    before = table.accept_rate
    return np.asarray(np.nan_to_num(divide(rate - before[:-1], np.diff(before))).clip(0, 1).round(9))


class SwapSet(NamedTuple):
    """The cases that both, one or neither of two models accept."""

    mass: Floats  # the total weight of its non-events, then of its events
    bad_rate: Estimate


def swap_sets(cases: Cases, model: ScoreTable, baseline: ScoreTable, rate: float) -> dict[str, SwapSet]:
    """Return the four swap sets at an acceptance rate. Split ties are taken to overlap as much as possible."""
    by_model, by_baseline = (accepted_shares(table, rate)[table.score_index] for table in (model, baseline))
    both = np.minimum(by_model, by_baseline)

    def swap_set(share: Floats) -> SwapSet:
        mass, square = (
            np.bincount(cases.outcome, share * amounts, 2).astype(float)
            for amounts in (cases.mass, cases.mass * cases.weight)
        )

        def members() -> tuple[Floats, Floats]:
            return np.where(cases.outcome, 0, share), np.where(cases.outcome, share, 0)

        return SwapSet(mass, cases.design.proportion(mass, square, members, "no {case} is swapped"))

    return {
        "both": swap_set(both),
        "swap_in": swap_set(by_model - both),
        "swap_out": swap_set(by_baseline - both),
        "neither": swap_set(1 - np.maximum(by_model, by_baseline)),
    }
