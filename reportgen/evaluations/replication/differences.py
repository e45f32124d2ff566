"""Compares two models' outputs case by case, allowing for the rounding of any that is a column."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.data.targets import CLASS_TYPES
from reportgen.evaluations.evidence import Pairing, Scored
from reportgen.evaluations.replication.precision import Precision
from reportgen.stats.estimates import Bools, Floats
from reportgen.workers.once import cached_property

SINGLE_PRECISION = 1e-6  # Programs that compute in single precision differ by up to about this share.
Unit = Literal["probability", "points", "amount"]


def is_column(pairing: Pairing) -> bool:
    """Return whether the model is known only by the columns that hold its output."""
    model = pairing.pipeline.model
    return bool(model.score_columns("")) and not model.trained_here and not pairing.pipeline.features


def unit_of(first: Pairing, second: Pairing) -> Unit:
    """Return the unit in which two models are compared. Points are turned into probabilities only if they must be."""
    if first.outcome_type in ("continuous", "count"):
        return "amount"
    return "points" if first.scale.unit == second.scale.unit == "points" else "probability"


@dataclass(frozen=True)
class Differences:
    """Two models on one sample. A difference is the second's output less the first's."""

    first: Scored
    second: Scored
    tolerance: float | None  # if given, it takes the place of the columns' rounding

    @property
    def rows(self) -> Rows:
        return self.second.sample.rows

    @property
    def unit(self) -> Unit:
        return unit_of(self.first, self.second)

    def in_unit(self, scored: Scored, prediction: Floats) -> Floats:
        """Return a model's predictions in the unit of comparison, with a column for each class or else one."""
        output = scored.scale.printed(prediction) if self.unit == "points" else scored.fitted.probability(prediction)
        return np.asarray(output).reshape(len(prediction), -1)

    @cached_property
    def outputs(self) -> list[Floats]:
        return [self.in_unit(each, each.prediction) for each in (self.first, self.second)]

    @cached_property
    def precisions(self) -> list[tuple[Scored, Precision]]:
        """The precision of each of the two that is a column. A tolerance makes it irrelevant."""
        found = []
        for scored, other in [(self.first, self.outputs[1]), (self.second, self.outputs[0])]:
            if is_column(scored) and self.tolerance is None:
                is_converted = scored.scale.unit == "points" and self.unit != "points"
                typical = 1 if is_converted else np.average(np.abs(other).mean(axis=1), weights=self.rows.count)
                found.append((scored, Precision.of(scored.prediction, float(typical))))
        return found

    @cached_property
    def allowance(self) -> Floats:
        """The largest difference of each output that is no mismatch."""
        first, second = self.outputs
        allowed = np.full(first.shape, self.tolerance or 0.0)
        for scored, precision in self.precisions:
            risk, half = scored.prediction, precision.allowance(scored.prediction)
            for moved in (risk - half, risk + half):
                allowed = np.maximum(allowed, np.abs(self.in_unit(scored, moved) - self.in_unit(scored, risk)))
        sizes = np.minimum(np.abs(first), np.abs(second))
        scale = 1 if self.unit == "probability" else np.maximum(sizes, np.average(sizes[:, 0], weights=self.rows.count))
        return np.asarray(allowed + SINGLE_PRECISION * scale)

    @cached_property
    def difference(self) -> Floats:
        """Each row's difference. Of several classes, it is that of the class on which they differ most."""
        gaps = self.outputs[1] - self.outputs[0]
        return np.asarray(np.abs(gaps).max(axis=1) if self.first.outcome_type in CLASS_TYPES else gaps[:, 0])

    @cached_property
    def mismatched(self) -> Bools:
        return self.beyond(self.allowance)

    def beyond(self, allowance: Floats) -> Bools:
        """Flag the rows on which some output differs by more than this."""
        return np.asarray((np.abs(self.outputs[1] - self.outputs[0]) > allowance).any(axis=1))

    def mismatched_on(self, scored: Scored, frame: pd.DataFrame, chosen: Bools) -> Bools:
        """Flag those of the chosen rows that would mismatch if this model were given `frame` in their place."""
        other = self.outputs[1 if scored is self.first else 0][chosen]
        gaps = np.abs(self.in_unit(scored, scored.fitted.predict(frame)) - other)
        return np.asarray((gaps > self.allowance[chosen]).any(axis=1))
