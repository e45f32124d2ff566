"""Tries a model on the user's features before the build, to settle its table in the spec."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.api.one_line.cutoff import cutoff_between, stated_threshold
from reportgen.api.one_line.models import GivenModel
from reportgen.api.one_line.outcome import sorted_labels
from reportgen.api.one_line.samples import GivenSample, GivenSamples
from reportgen.api.one_line.scores import ModelTable, score_table
from reportgen.data.targets import AMOUNT_TYPES, CLASS_TYPES
from reportgen.errors import InputError, input_error, listing
from reportgen.stats.estimates import Floats, Ints
from reportgen.workers.once import cached_property

TRIAL_ROWS = 2000
TOLERANCE = 1e-5  # A model may work in single precision.


@dataclass(frozen=True)
class Trial:
    """A model with the columns of X that it takes, and the spec's [data] table."""

    model: GivenModel
    samples: GivenSamples
    columns: list[str]
    data: dict[str, Any]

    def table(self) -> ModelTable:
        """Return the model as an `imported` kind if the pack can call it, and otherwise as a `score`."""
        model = self.model
        if not model.takes_own_table and not self.columns:
            found = (
                f"this model needs X as a table or a NumPy array, not a {type(self.samples.test.table.given).__name__}"
            )
            raise input_error(model.key, f"{found}. Or pass its predictions in its place.")
        if model.takes_own_table and not self._can_be_imported():
            table = replace(self._as_score(), used_options=("features", "event_class"))
        else:
            table = ModelTable(model.imported_table(self.columns, partial(self.samples.as_input, self.columns)))
        if self.data["outcome_type"] == "binary" and not {"cutoff", "recalibrate"} & set(model.options):
            table.keys["cutoff"] = self._cutoff()
        return table

    @cached_property
    def _method(self) -> str:
        """The name of the method that gives the model's probabilities or scores, or else its amounts or decisions."""
        loaded = self.model.loaded
        if loaded.gives_only_scores and (len(loaded.classes or []) <= 2 or "recalibrate" in self.model.options):
            return "decision_function"
        return "predict_proba" if loaded.gives_probabilities else "predict"

    @property
    def _only_decides(self) -> bool:
        """True for a classifier that can be judged only by its decisions, such as a hard vote."""
        return self._method == "predict" and bool(self.model.loaded.classes)

    @cached_property
    def _rows(self) -> Ints | None:
        """Some rows from all over the test sample, or None for all of them."""
        size = len(self.samples.test.table.frame)
        return np.linspace(0, size - 1, TRIAL_ROWS).astype(int) if self.columns and size > TRIAL_ROWS else None

    @cached_property
    def _trial_output(self) -> np.ndarray:
        return self._call(self._method, self._input(self.samples.test, self._rows))

    def _input(self, sample: GivenSample, rows: Ints | None) -> Any:
        if self.model.takes_own_table:
            return sample.table.select(rows, self.columns)
        frame = sample.table.frame[self.columns].set_axis(self.model.loaded.names or self.columns, axis=1)
        return frame if rows is None else frame.take(rows)

    def _call(self, method: str, features: Any) -> np.ndarray:
        with self.model.running():
            return np.asarray(getattr(self.model.loaded.model, method)(features))

    def _can_be_imported(self) -> bool:
        """Return whether the model's predictions follow from the columns' values, so that the pack can try others.

        They do not if it reads the frame's index, for instance, or if it draws random numbers.
        """
        has_amounts = self.data["outcome_type"] in AMOUNT_TYPES
        if not self.columns or self._only_decides:
            return False
        if self._method == "predict" and not (has_amounts or self.model.is_estimator):  # it gives probabilities
            return False
        own, test = self._trial_output, self.samples.test.table
        if own.dtype.kind not in "iufb":
            return True  # the imported kind says what is wrong with it
        values = self.samples.features[self.columns].iloc[: len(test.frame)]
        remade = test.like(values if self._rows is None else values.take(self._rows), self.columns)
        try:
            output = self._call(self._method, remade)
        except InputError:
            return False
        return output.shape == own.shape and np.allclose(output, own, TOLERANCE, equal_nan=True)

    def _as_score(self) -> ModelTable:
        """Return the model's predictions for every sample, as the columns of a `score`."""
        model, loaded, outcome_type = self.model, self.model.loaded, self.data["outcome_type"]
        if model.outcome_type and (model.outcome_type in AMOUNT_TYPES) != (outcome_type in AMOUNT_TYPES):
            raise input_error(
                model.key, f'found {loaded.found}, which does not suit the outcome_type "{outcome_type}".'
            )
        outputs = [self._trial_output if self._rows is None else self._output(self.samples.test)]
        output = np.concatenate([*outputs, *map(self._output, self.samples.samples[1:])])
        if self._only_decides:
            output = (output.reshape(-1, 1) == np.array(loaded.classes, object)).astype(float)
        if outcome_type != "binary":
            if self._method == "decision_function":
                remedy = "Give a classifier with probabilities, as scikit-learn's CalibratedClassifierCV makes of any"
                raise input_error(model.key, f"its scores cannot be recalibrated on features of this form. {remedy}.")
            classes = loaded.classes or (sorted_labels(self.samples.outcomes) if outcome_type in CLASS_TYPES else [])
            return score_table(model.name, pd.DataFrame(output), self.data, classes)
        if (event := model.event_index(self.data)) is None:
            problem = f"the model's classes are {listing(loaded.classes or [0, 1])}, and the event must be one of two"
            raise input_error(model.key, f"{problem}. Name it with event, or if y has other labels with event_class.")
        table = score_table(model.name, pd.DataFrame(self._risk(output, event)), self.data, [])
        if self._method == "decision_function":
            table.keys.update(scale="points", higher="riskier")
        return table

    def _output(self, sample: GivenSample) -> np.ndarray:
        return self._call(self._method, self._input(sample, None))

    def _risk(self, output: np.ndarray, event: int) -> Floats:
        """Return the event's probability or score. One number for each row is that of the second class."""
        output = output.reshape(len(output), -1).astype(float)
        if output.shape[1] > 1:
            return output[:, event]
        return output[:, 0] if event else (0 if self.model.loaded.gives_only_scores else 1) - output[:, 0]

    def _cutoff(self) -> float:
        """Return the cut-off at which the pack flags the same cases as the model's `predict`."""
        loaded, event = self.model.loaded, self.model.event_index(self.data)
        usual = 0.0 if loaded.gives_only_scores else 0.5
        decides = self._method != "predict" and not (loaded.is_graph or loaded.booster is loaded.model)
        if event is None or not decides or not hasattr(loaded.model, "predict"):
            return usual
        threshold = stated_threshold(loaded.model)
        # The threshold may be on the other class's probability.
        expected = [usual] if threshold is None else [threshold, 2 * usual - threshold]
        # Only a rule other than the usual one, which also decides ties, is worth a pass over all the rows.
        if threshold is None and event == 1:
            flagged = self._flagged(self._input(self.samples.test, self._rows), event)
            if flagged is None or np.array_equal(flagged, self._risk(self._trial_output, event) > usual):
                return usual
        decisions = [self._flagged(self._input(sample, None), event) for sample in self.samples.samples]
        if any(each is None for each in decisions):
            return usual
        risk = self._risk(np.concatenate([*map(self._output, self.samples.samples)]), event)
        if (cutoff := cutoff_between(risk, np.concatenate(decisions), expected)) is None:
            problem = "no cut-off on its probabilities gives the decisions of its predict method"
            warnings.warn(f"{self.model.key}: {problem}, so the report takes {expected[0]:g}.", stacklevel=5)
        return expected[0] if cutoff is None else cutoff

    def _flagged(self, features: Any, event: int) -> Any:
        """Return the rows for which `predict` gives the event, or None if it does not give the model's classes."""
        labels, classes = pd.Series(self._call("predict", features).ravel()), self.model.loaded.classes or [0, 1]
        return (labels == classes[event]).to_numpy() if labels.isin(classes).all() else None
