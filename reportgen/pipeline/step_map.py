"""Holds the rising step function that isotonic regression gives, for probabilities and amounts alike."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.wording import counted, say


@dataclass(frozen=True)
class StepMap:
    """Calibrates by a rising step function, and interpolates between its steps."""

    outputs: Floats  # the lowest and highest model output in each step
    calibrated: Floats  # the new value at each of those outputs
    noun: str  # what the new value is called, such as "probability"

    @classmethod
    def of(cls, outputs: Floats, blocks: Ints, heights: Floats, noun: str) -> "StepMap":
        """Return the map of the ascending distinct `outputs`. `blocks` holds where each step starts, then the end.

        >>> steps = StepMap.of(np.array([1.0, 2, 4]), np.array([0, 2, 3]), np.array([10.0, 30]), "prediction")
        >>> steps(np.array([0, 1.5, 3, 9]))
        array([10., 10., 20., 30.])
        """
        ends, first_seen = np.unique(np.column_stack([blocks[:-1], blocks[1:] - 1]), return_index=True)
        return cls(outputs[ends], heights[first_seen // 2], noun)

    def __call__(self, output: Floats) -> Floats:
        return np.interp(output, self.outputs, self.calibrated)

    @property
    def summary(self) -> str:
        steps = counted(len(np.unique(self.calibrated)), "step")
        return say(
            "the new {noun} rises in {steps}, and {cases} on one step share a {noun}", noun=self.noun, steps=steps
        )
