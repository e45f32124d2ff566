"""Predicts from a regression by adding up its effects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain

import numpy as np
import pandas as pd

from reportgen.models.common.linear.formula import Effect
from reportgen.models.common.linear.response import Response
from reportgen.stats.estimates import Floats
from reportgen.workers.once import cached_property

GROUP = 16  # effects are added in groups of this many, so that a change to one leaves the other subtotals as they are


@dataclass(frozen=True)
class EffectSum:
    """A regression as its intercepts plus a contribution from each effect, which reads only its own features."""

    effects: Sequence[Effect]
    matrix: Floats  # a row of coefficients for each linear predictor, with the intercept first
    response: Response

    @cached_property
    def _slopes(self) -> list[Floats]:
        """Each effect's columns of the matrix."""
        ends = np.cumsum([1, *(len(effect.terms) for effect in self.effects)])
        return np.split(self.matrix, ends, axis=1)[1:-1]

    def contribution(self, index: int, frame: pd.DataFrame) -> Floats:
        """Return what the effect with this index adds, by linear predictor and row."""
        return self.effects[index].contribution(frame, self._slopes[index])

    def predict(self, frame: pd.DataFrame) -> Floats:
        subtotals = (_total(self.contribution(index, frame) for index in group) for group in self.groups)
        return self.predict_from(subtotals, frame)

    @property
    def groups(self) -> list[range]:
        """The indices of the effects that make each subtotal."""
        indices = range(len(self.effects))
        return [indices[start : start + GROUP] for start in indices[::GROUP]]

    def predict_from(self, subtotals: Iterable[Floats], frame: pd.DataFrame) -> Floats:
        """Return the predictions, given each group's subtotal. Only the offset is read from the frame."""
        intercepts = np.repeat(self.matrix[:, :1], len(frame), axis=1)
        return self.response.predict(_total(chain([intercepts], subtotals)), frame)


class KnownEffects:
    """The contributions for some cases, kept so that a change to a feature recomputes only the effects that read it.

    They are added in the same order as by `EffectSum.predict`, so the predictions are the same to the last digit.
    """

    def __init__(self, model: EffectSum, cases: pd.DataFrame) -> None:
        self._model = model
        self._contributions = [model.contribution(index, cases) for index in range(len(model.effects))]
        self._subtotals = [_total(self._contributions[index] for index in group) for group in model.groups]
        self._readers: dict[str, list[int]] = {}  # each feature's effects
        for index, effect in enumerate(model.effects):
            for feature in effect.parts:
                self._readers.setdefault(feature, []).append(index)

    def _touched(self, changed: Iterable[str]) -> set[int]:
        return {index for feature in changed for index in self._readers.get(feature, [])}

    def needed(self, changed: Iterable[str]) -> set[str]:
        """Return the features that are read when these change: themselves, and those that interact with them."""
        return {feature for index in self._touched(changed) for feature in self._model.effects[index].parts}

    def predict(self, frame: pd.DataFrame, changed: Iterable[str]) -> Floats:
        """Predict one or more copies of the cases. The frame needs only the `needed` features and any offset."""
        new = {index: self._model.contribution(index, frame) for index in self._touched(changed)}
        subtotals, groups = list(self._subtotals), self._model.groups
        for group in {index // GROUP for index in new}:
            subtotals[group] = _total(new.get(index, self._contributions[index]) for index in groups[group])
        return self._model.predict_from(subtotals, frame)


def _total(parts: Iterable[Floats]) -> Floats:
    return reduce(_add, parts)


def _add(first: Floats, second: Floats) -> Floats:
    """Add two contributions, of which one may be for several copies of the other's cases."""
    if first.shape == second.shape:
        return first + second
    by_copy = (len(first), -1, min(first.shape[1], second.shape[1]))
    return (first.reshape(by_copy) + second.reshape(by_copy)).reshape(len(first), -1)
