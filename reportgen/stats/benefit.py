"""Net benefit: true positives, less false positives at the odds of the threshold."""

import numpy as np

from reportgen.stats.estimates import Floats, divide
from reportgen.stats.scores import ScoreTable


def treat_all(table: ScoreTable, thresholds: Floats) -> Floats:
    return np.asarray((table.totals[1] - table.totals[0] * thresholds / (1 - thresholds)) / table.totals.sum())


def net_benefit(table: ScoreTable, thresholds: Floats) -> tuple[Floats, Floats]:
    """With its variance. A case on the threshold is treated."""
    cuts, total = np.searchsorted(table.p, thresholds, side="left"), table.totals.sum()
    worth = np.stack([-thresholds / (1 - thresholds), np.ones_like(thresholds)])
    benefit = (table.flagged[:, cuts] * worth).sum(axis=0) / total
    untreated = table.accepted_square[:, cuts]
    spread = (table.accepted_square[:, -1:] - untreated) * (worth - benefit) ** 2 + untreated * benefit**2
    return benefit, spread.sum(axis=0) / total**2 * divide(table.cases, table.cases - 1)
