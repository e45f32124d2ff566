"""Predicts the same cases many times, each time with other values of one feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.evaluations.common.model_view import ModelView, with_columns
from reportgen.evaluations.common.output_scales import OutputScale
from reportgen.models.common.capabilities import SumsEffects
from reportgen.models.common.linear.effect_sum import KnownEffects
from reportgen.pipeline.selection import with_bins
from reportgen.stats.estimates import Floats
from reportgen.workers.once import cached_property

Changes = Mapping[str, Any]  # new values by slot: an array with a value for each case, in one or more copies of them


@dataclass(frozen=True)
class Variations:
    """Some cases, whose features an explanation changes one at a time.

    A regression computes only the effects that a change touches, and so does not encode every feature again. Any other
    model is given a whole frame. The predictions are the same to the last digit.
    """

    model_view: ModelView
    cases: pd.DataFrame
    _latest_copies: dict[int, pd.DataFrame] = field(default_factory=dict)

    def prediction(self, changes: Changes) -> Floats:
        """Return what `ModelView.prediction` gives for copies of the cases with these changes."""
        return np.asarray(self.model_view.fitted.probability(self.risk(changes)))

    def risk(self, changes: Changes) -> Floats:
        """Return what `Fitted.predict` gives for copies of the cases with these changes."""
        fitted, copies = self.model_view.fitted, _copies_in(changes, self.cases)
        # One changed value may change the imputed values of other features.
        if self._effects is None or (fitted.completer and fitted.pipeline.has_gaps(pd.DataFrame(changes)).any()):
            return fitted.predict(with_columns(self._copies(copies), changes))
        changed = [*changes, *(term for term, bins in fitted.bins.items() if bins.slot in changes)]
        needed = self._effects.needed(changed)
        bins = {term: fitted.bins[term] for term in needed if term in fitted.bins}
        slots = {bins[term].slot if term in bins else term for term in needed}
        slots.update(fitted.model.further_inputs().values())
        rows = np.tile(np.arange(len(self.cases)), copies)
        unchanged = {slot: self.cases[slot].array.take(rows) for slot in slots if slot not in changes}
        frame = with_bins(pd.DataFrame({**changes, **unchanged}, copy=False), bins)
        return fitted.adjust(self._effects.predict(frame, changed))

    def outputs(self, changes: Changes, scale: OutputScale) -> Floats:
        """Return what `ModelView.outputs` gives for copies of the cases with these changes."""
        return self.model_view.on_scale(self.prediction(changes), scale)

    def _copies(self, number: int) -> pd.DataFrame:
        """Return this many copies of the cases. The latest are kept, since the next feature often needs as many."""
        if number not in self._latest_copies:
            self._latest_copies.clear()
            self._latest_copies[number] = _repeated(self.cases, number)
        return self._latest_copies[number]

    @cached_property
    def _effects(self) -> KnownEffects | None:
        """The model's effects for the cases as they are, or None unless its predictions come from those alone."""
        fitted = self.model_view.fitted
        imputes = fitted.completer and fitted.pipeline.has_gaps(self.cases).any()
        if imputes or not isinstance(fitted.predictor, SumsEffects):
            return None
        return KnownEffects(fitted.predictor.effect_sum(), with_bins(self.cases, fitted.bins))


def changed_copies(cases: pd.DataFrame, changes: Changes) -> pd.DataFrame:
    """Return as many copies of the cases as the changes have values for, with those values in place."""
    return with_columns(_repeated(cases, _copies_in(changes, cases)), changes)


def _copies_in(changes: Changes, cases: pd.DataFrame) -> int:
    return len(next(iter(changes.values()))) // len(cases)


def _repeated(cases: pd.DataFrame, copies: int) -> pd.DataFrame:
    return cases if copies == 1 else cases.take(np.tile(np.arange(len(cases)), copies))
