"""The few cases that stand for a whole sample: those to explain, and the background for unknown features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.cases import representatives, systematic_sample
from reportgen.data.rows import Rows
from reportgen.evaluations.common.model_view import ModelView, OutputScale, changed
from reportgen.stats.estimates import Floats, Ints

STEPS, STEPS_FOR_SIZES = 100, 25  # changes in the output that a choice is balanced on
SWEEPS = 2


class BackgroundCases(NamedTuple):
    frame: pd.DataFrame
    share: Floats

    @classmethod
    def of(cls, subject: ModelView, rows: Rows, most: int, seed: int) -> "BackgroundCases":
        """All the distinct cases, or a random draw of them."""
        frame = subject.read(rows.frame)
        places, share = representatives(frame, rows.mass, most, seed)
        return cls(frame.take(places), share)

    def picked(self, places: Ints | None) -> "BackgroundCases":
        """With equal shares. None means all, with their own."""
        return (
            self if places is None else BackgroundCases(self.frame.take(places), np.full(len(places), 1 / len(places)))
        )


@dataclass(frozen=True)
class Miniatures:
    """A random few cases would be off-centre in every feature, which would shift all of that feature's values.

    So they are chosen to agree with all the candidates on what SHAP averages: the change in the output as each
    feature of some case becomes known. Cases to explain must agree on the sizes of those changes too.
    """

    subject: ModelView
    candidates: BackgroundCases
    scale: OutputScale
    seed: int
    sizes: bool = False

    def of_size(self, size: int) -> BackgroundCases:
        return self.candidates.picked(self.places(size))

    def places(self, size: int) -> Ints | None:
        if len(self.candidates.frame) <= size:
            return None
        (frame, share), random = self.candidates, np.random.default_rng([self.seed, 10])
        places = systematic_sample(share, size * 2 ** math.ceil(math.log2(len(frame) / size)), random)
        while len(places) > size:
            places = _halved(self._changes, random.permutation(places))
        return places

    @cached_property
    def _changes(self) -> Floats:
        """For each candidate, less their mean."""
        (frame, share), features = self.candidates, self.subject.features
        random, changes = np.random.default_rng([self.seed, 9]), [self.subject.output(frame, self.scale)]
        for case in systematic_sample(share, -(-(STEPS_FOR_SIZES if self.sizes else STEPS) // len(features)), random):
            mixed, before, copies = frame, changes[0], np.full(len(frame), case)
            for place in random.permutation(len(features)):
                mixed = changed(mixed, {slot: frame[slot].array.take(copies) for slot in features[place].slots})
                changes.append((after := self.subject.output(mixed, self.scale)) - before)
                before = after
        centred = np.column_stack(changes) - share @ np.column_stack(changes)
        if self.sizes:
            centred = np.abs(centred) - share @ np.abs(centred)
        return np.asarray(centred / (centred.std() or 1))


def _halved(centred: Floats, places: Ints) -> Ints:
    """One of each pair, chosen to bring the mean nearest to zero. Neither is favoured for being the more ordinary."""
    first, second = places[0::2], places[1::2]
    gaps, signs = (centred[first] - centred[second]) / 2, np.zeros(len(first))
    total = centred[places].sum(axis=0) / 2
    for pair in [*range(len(first))] * SWEEPS:
        total -= signs[pair] * gaps[pair]
        signs[pair] = 1 if total @ gaps[pair] < 1e-9 else -1
        total += signs[pair] * gaps[pair]
    return np.where(signs > 0, first, second)
