"""Figures of performance with each case's influence on them, from which paired tests follow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.stats import discrimination
from reportgen.stats.comparison import Cases, Difference, accepted_shares
from reportgen.stats.estimates import Floats, divide
from reportgen.stats.scores import ScoreTable

NEAR_CUT = 0.05  # the share of cases on each side of a cut-off that show the event rate there


class Figure(NamedTuple):
    """A model's figure, of which more is better, and how far a unit of weight on each row would move it."""

    value: float
    influence: Floats


def auc(cases: Cases, table: ScoreTable) -> Figure:
    """The influences are DeLong's components, so that the paired test is his."""
    placed, sizes = discrimination.placements(table), table.count.sum(axis=1)
    area = float(table.mass[1] @ placed[1] / table.totals[1])
    scale = np.sqrt(divide(sizes, sizes - 1)) / table.totals
    return Figure(area, cases.each(table, (placed - area) * scale[:, None]))


def ks(cases: Cases, table: ScoreTable) -> Figure:
    """The gap where it is widest. It is negative for a score that ranks the wrong way round."""
    cut = discrimination.ks_cut(table)
    shares = table.accepted[:, cut] / table.totals
    accepted = np.arange(len(table.risk)) < cut
    by_class = (accepted - shares[:, None]) * (np.array([1, -1]) / table.totals)[:, None]
    return Figure(float(shares[0] - shares[1]), cases.each(table, by_class))


def average_precision(cases: Cases, table: ScoreTable) -> Figure:
    average, by_class = discrimination.precision_influences(table)
    return Figure(average, cases.each(table, by_class))


def events_flagged(cases: Cases, table: ScoreTable, accept_rate: float) -> Figure:
    """The flagged events as a share of all cases. At equal acceptance, this decides both lift and the bad rate."""
    total = table.totals.sum()
    ends = np.clip([accept_rate - NEAR_CUT, accept_rate + NEAR_CUT], 0, 1)
    rate_at_cut = np.ptp(discrimination.events_accepted(table, ends)) / (np.ptp(ends) * total)
    value = float(table.totals[1] - discrimination.events_accepted(table, accept_rate)) / total
    # Flagging one more case pushes another, with the event rate at the cut-off, among the accepted.
    gains = (1 - accepted_shares(table, accept_rate)) * np.array([[-rate_at_cut], [1 - rate_at_cut]])
    return Figure(value, mean(cases, cases.each(table, gains)).influence)


def net_benefit(cases: Cases, table: ScoreTable, thresholds: Floats) -> Figure:
    """The mean net benefit over these rising thresholds."""
    reached = np.searchsorted(thresholds, table.p, side="right")
    harm = np.r_[0, np.cumsum(thresholds / (1 - thresholds))][reached]
    return mean(cases, cases.each(table, np.stack([-harm, reached]) / len(thresholds)))


def mean(cases: Cases, values: Floats) -> Figure:
    """The weighted mean of a value for each row."""
    mass = cases.count * cases.weight
    average = float(mass @ values / mass.sum())
    return Figure(average, (values - average) / mass.sum())


def paired_p_values(cases: Cases, figures: Sequence[Figure]) -> Floats:
    """For each pair of figures on these cases, the two-sided p-value of their being equal."""
    # Measuring from the first keeps the precision where models nearly agree.
    scaled = np.stack([each.influence - figures[0].influence for each in figures])
    scaled *= np.sqrt(cases.count) * cases.weight
    covariance = scaled @ scaled.T
    variances = np.maximum(np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance, 0)
    return np.array(
        [
            [Difference.of(one.value - other.value, each).p_value for other, each in zip(figures, row, strict=True)]
            for one, row in zip(figures, variances, strict=True)
        ]
    )
