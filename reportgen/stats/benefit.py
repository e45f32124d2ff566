"""Computes net benefit: true positives, less false positives weighted by the odds of the threshold.

A cut is the number of distinct scores below a threshold; the cases at the other scores are treated.
"""

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.scores import ScoreTable


def treat_all(table: ScoreTable, thresholds: Floats) -> Floats:
    """Return the net benefit of treating every case, at each threshold."""
    return np.asarray((table.totals[1] - table.totals[0] * thresholds / (1 - thresholds)) / table.totals.sum())


def _cuts_and_gains(table: ScoreTable, thresholds: Floats) -> tuple[Ints, Floats]:
    """Return each threshold's cut, and what treating a non-event (row 0) and an event (row 1) gains there."""
    cuts = np.searchsorted(table.p, thresholds, side="left")
    return cuts, np.stack([-thresholds / (1 - thresholds), np.ones_like(thresholds)])


def net_benefit_curve(table: ScoreTable, thresholds: Floats) -> Floats:
    """Return the net benefit at each threshold. A case on the threshold is treated."""
    cuts, gains = _cuts_and_gains(table, thresholds)
    return np.asarray((table.flagged[:, cuts] * gains).sum(axis=0) / table.totals.sum())


def net_benefit(table: ScoreTable, thresholds: Floats) -> tuple[Floats, Floats]:
    """Return the net benefit at each threshold, and its variance."""
    benefits, (cuts, gains) = net_benefit_curve(table, thresholds), _cuts_and_gains(table, thresholds)
    # The scores between two neighbouring thresholds are treated alike, so their totals can be pooled.
    starts = np.union1d(0, cuts[cuts < len(table.risk)])
    design, total = table.design.pooled(starts), table.totals.sum()
    variances = [
        design.variance((np.where(starts >= cut, gain[:, None], 0) - benefit) / total, unbiased=True)
        for cut, gain, benefit in zip(cuts, gains.T, benefits, strict=True)
    ]
    return benefits, np.array(variances)
