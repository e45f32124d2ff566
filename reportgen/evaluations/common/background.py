"""Chooses small representative samples for SHAP: the cases to explain, and the background cases."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.data.samples.subsampling import representative_rows, systematic_sample
from reportgen.evaluations.common.model_view import ModelView, with_columns
from reportgen.evaluations.common.output_scales import OutputScale
from reportgen.stats.estimates import Floats, Ints
from reportgen.workers.once import cached_property

# A sample is balanced on about this many changes in the output; on the second number if `sizes` is set.
STEPS, STEPS_FOR_SIZES = 100, 25
SWEEPS = 2  # The number of passes over the pairs of cases when a sample is halved.


class WeightedCases(NamedTuple):
    """Some cases, each with its share of the sample's weight."""

    frame: pd.DataFrame
    share: Floats

    @classmethod
    def of(cls, model_view: ModelView, rows: Rows, most: int, seed: int) -> "WeightedCases":
        """Return all the distinct cases, or a random draw of at most `most` of them."""
        frame = model_view.read(rows.frame)
        indices, share = representative_rows(frame, rows.mass, most, seed)
        return cls(frame.take(indices), share)

    def picked(self, indices: Ints | None) -> "WeightedCases":
        """Return the cases at these indices with equal shares. If `indices` is None, return all cases unchanged."""
        return (
            self
            if indices is None
            else WeightedCases(self.frame.take(indices), np.full(len(indices), 1 / len(indices)))
        )


@dataclass(frozen=True)
class BalancedSampler:
    """Draws small samples that agree with all the candidates on each feature's effect.

    A few cases drawn at random would be off-centre in every feature, which would shift all of that feature's SHAP
    values. So they are balanced on what SHAP averages: the change in the output as each feature of some case becomes
    known. With `sizes`, they are balanced on the sizes of those changes.
    """

    model_view: ModelView
    candidates: WeightedCases
    scale: OutputScale
    seed: int
    sizes: bool = False  # True to balance on the absolute changes in the output.

    def of_size(self, size: int) -> WeightedCases:
        """Return a balanced sample of this size, or all the candidates if there are no more than that."""
        return self.candidates.picked(self.indices(size))

    def indices(self, size: int) -> Ints | None:
        """Return the indices of a balanced sample of this size, or None if it would take every candidate."""
        if len(self.candidates.frame) <= size:
            return None
        (frame, share), random = self.candidates, np.random.default_rng([self.seed, 10])
        indices = systematic_sample(share, size * 2 ** math.ceil(math.log2(len(frame) / size)), random)
        while len(indices) > size:
            indices = _balanced_half(self._changes, random.permutation(indices))
        return indices

    @cached_property
    def _changes(self) -> Floats:
        """The changes in each candidate's output as features become known, centred on their means."""
        (frame, share), features = self.candidates, self.model_view.features
        random, changes = np.random.default_rng([self.seed, 9]), [self.model_view.outputs(frame, self.scale)]
        for case in systematic_sample(share, -(-(STEPS_FOR_SIZES if self.sizes else STEPS) // len(features)), random):
            mixed, before, copies = frame, changes[0], np.full(len(frame), case)
            for index in random.permutation(len(features)):
                mixed = with_columns(mixed, {slot: frame[slot].array.take(copies) for slot in features[index].slots})
                changes.append((after := self.model_view.outputs(mixed, self.scale)) - before)
                before = after
        centred = np.column_stack(changes) - share @ np.column_stack(changes)
        if self.sizes:
            centred = np.abs(centred) - share @ np.abs(centred)
        return np.asarray(centred / (centred.std() or 1))


def _balanced_half(centred: Floats, indices: Ints) -> Ints:
    """Keep one index of each pair, chosen to bring the mean of the kept rows nearest to zero."""
    first, second = indices[0::2], indices[1::2]
    gaps, signs = (centred[first] - centred[second]) / 2, np.zeros(len(first))
    total = centred[indices].sum(axis=0) / 2
    for pair in [*range(len(first))] * SWEEPS:
        total -= signs[pair] * gaps[pair]
        signs[pair] = 1 if total @ gaps[pair] < 1e-9 else -1
        total += signs[pair] * gaps[pair]
    return np.where(signs > 0, first, second)
