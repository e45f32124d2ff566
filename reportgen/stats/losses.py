"""Measures of poor performance with each case's part in them, for paired comparisons of predictions."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from reportgen.stats.calibration import LEAST_PROBABILITY
from reportgen.stats.discrimination import placements
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, divide, undefined, wald
from reportgen.stats.scores import ScoreTable


class Loss(NamedTuple):
    value: float
    influence: Floats  # of each case: the sum of their squares is the value's variance
    reason: str = ""  # why it is undefined


def loss_of(measure: Literal["log_loss", "brier", "auc"], probability: Floats, event: Bools, weight: Floats) -> Loss:
    """Of single cases. For the AUC, the loss is 1 less it."""
    if measure == "auc":
        table, side = ScoreTable.of(probability, event, np.ones(len(event)), weight), event.astype(int)
        if table.one_class:
            return Loss(np.nan, np.zeros(len(event)), table.one_class)
        misplaced, share = 1 - placements(table)[side, table.place], weight / table.totals[side]
        value = float(misplaced[event] @ share[event])
        return Loss(value, share * (misplaced - value))
    right, share = np.where(event, probability, 1 - probability), weight / weight.sum()
    each = (1 - right) ** 2 if measure == "brier" else -np.log(np.maximum(right, LEAST_PROBABILITY))
    return Loss(float(each @ share), share * (each - each @ share))


def rise_in_loss(before: Loss, after: Sequence[Loss], group: Ints | None) -> Estimate:
    """The mean over repeats, on the same cases."""
    if before.reason:
        return undefined(before.reason)
    influence = np.mean([each.influence for each in after], axis=0) - before.influence
    if group is not None:
        influence = np.bincount(np.unique(group, return_inverse=True)[1], influence)
    variance = influence @ influence * divide(len(influence), len(influence) - 1)
    return wald(float(np.mean([each.value - before.value for each in after])), variance)
