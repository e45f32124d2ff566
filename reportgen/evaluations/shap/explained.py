"""Holds one model's SHAP values on one sample, and the options that decide what is shown of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.data.labels import name_key
from reportgen.data.targets import CLASS_TYPES
from reportgen.evaluations.common.background import WeightedCases
from reportgen.evaluations.common.output_scales import OutputScale, ScaleWords
from reportgen.evaluations.common.value_grids import ValueGrid
from reportgen.evaluations.evidence import Scored, View
from reportgen.evaluations.shap.example_cases import ExampleCase
from reportgen.evaluations.shap.shap_values import ShapValues
from reportgen.exhibits import Axis, Cell
from reportgen.stats.estimates import Floats
from reportgen.workers.once import cached_property

USUAL_PLOTS = 3  # The default number of dependence plots.
NEGLIGIBLE = 1e-9


class ShapLayout(NamedTuple):
    """The options that decide what the section shows."""

    top: int  # The number of features in the bar chart and the beeswarm.
    plotted: list[str] | None  # The features that get a dependence plot, or None for the most important.
    reasons: int  # The most adverse reasons to list for a case.
    made_up: bool  # True if the example cases are synthetic.
    outputs: list[int]  # The indices of the classes that are drawn. Any other outcome has only the output 0.


@dataclass(frozen=True)
class Explained:
    """One model's SHAP values on one sample, with those of its example cases."""

    scored: Scored
    view: View
    scale: OutputScale
    unit: float  # The size against which a value on this scale is large or negligible.
    grids: list[ValueGrid]  # The values at which each feature is plotted.
    cases: WeightedCases
    examples: list[ExampleCase]
    predictions: Floats  # The probabilities or means of the example cases, in a column for each output.
    found: ShapValues  # The SHAP values of `cases`.
    example_values: ShapValues  # The SHAP values of `examples`, if there are any.
    error: float  # The largest gap between a prediction and the base value plus its SHAP values.
    adds_up: bool  # Whether that gap is no more than rounding.

    @property
    def values(self) -> Floats:
        return self.found.values

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels of the outputs, or nothing unless the outcome has classes."""
        return self.scored.sample.rows.classes.classes if self.scored.outcome_type in CLASS_TYPES else ()

    def of_output(self, output: int) -> dict[str, Cell]:
        """Return the table cells that name one of the model's outputs."""
        return {"class": self.classes[output]} if self.classes else {}

    @property
    def words(self) -> ScaleWords:
        return ScaleWords.of(self.scale, self.scored.dataset)

    @property
    def negligible(self) -> float:
        return NEGLIGIBLE * self.unit

    @property
    def distinct(self) -> int:
        """The number of different cases, since one with a large weight may be chosen twice."""
        return len(self.cases.frame.drop_duplicates())

    @cached_property
    def sizes_by_output(self) -> Floats:
        """The mean absolute SHAP values, by feature and output."""
        return np.tensordot(self.cases.share, np.abs(self.values), axes=1)

    @cached_property
    def sizes(self) -> Floats:
        """Each feature's mean absolute SHAP value, averaged over any classes."""
        return np.asarray(self.sizes_by_output.mean(axis=1))

    @property
    def moves(self) -> bool:
        """Whether any feature affects the predictions."""
        return bool(self.sizes.sum() > self.negligible)

    def largest_first(self, values: Floats) -> list[int]:
        """Return the indices of these values by falling size. Those that differ only by round-off keep their order."""
        return list(np.argsort(-np.abs(values / self.unit).round(12), kind="stable"))

    @cached_property
    def order(self) -> list[int]:
        """The features' indices, most important first."""
        return self.largest_first(self.sizes)

    def axis(self, label: str, shared: Sequence[float] = ()) -> Axis:
        """Return an axis on the values' scale. Given `shared` values, it covers them, so that panels can share it."""
        axis = Axis(label=f"{label} ({self.words.name})", format=self.words.ticks)
        margin = 0.05 * np.ptp(shared or [0])
        return axis.but(low=float(min(shared) - margin), high=float(max(shared) + margin)) if margin else axis

    def plotted(self, layout: ShapLayout) -> list[int]:
        """Return the indices of the features that get a dependence plot."""
        if layout.plotted is None:
            shown = [index for index in self.order if not self.grids[index].feature.hidden]
            return [index for index in shown if self.sizes[index] > self.negligible][:USUAL_PLOTS]
        indices = {grid.feature.key: index for index, grid in enumerate(self.grids)}
        return [indices[name_key(name)] for name in layout.plotted if name_key(name) in indices]
