"""Holds one model's probabilities of several classes on one sample."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.stats.estimates import Estimate, Floats, Ints
from reportgen.stats.influence import Linearised
from reportgen.stats.sampled import SampledRows
from reportgen.stats.scores import ScoreTable
from reportgen.wording import say
from reportgen.workers.once import cached_property

FEWEST_IN_CLASS = 10  # A figure that weighs every class alike has no interval if a class has fewer effective cases.


@dataclass(frozen=True, kw_only=True)
class ClassTable(SampledRows):
    """The rows' probabilities and actual classes, in the rows' own order. A class may have no rows."""

    classes: tuple[str, ...]
    prediction: Floats  # rows by classes
    actual: Ints  # each row's index in `classes`

    @cached_property
    def totals(self) -> Floats:
        """The total weight of each actual class."""
        return np.bincount(self.actual, self.mass, len(self.classes)).astype(float, copy=False)

    @property
    def no_contrast(self) -> str:
        """The reason why classes cannot be compared with each other, or an empty string if they can."""
        return "" if np.count_nonzero(self.totals) > 1 else "every outcome is in the same class"

    @cached_property
    def leverage(self) -> Floats:
        """Each row's leverage, per unit of weight, on a figure that compares the classes in pairs."""
        return np.asarray(2 / np.count_nonzero(self.totals) / self.totals[self.actual])

    @cached_property
    def predicted(self) -> Ints:
        """Each row's most probable class, or the first of equals."""
        return np.asarray(self.prediction.argmax(axis=1))

    @cached_property
    def of_actual(self) -> Floats:
        """The probability that each row gives its actual class."""
        return np.take_along_axis(self.prediction, self.actual[:, None], axis=1)[:, 0]

    @cached_property
    def cell(self) -> Ints:
        """Each row's index in the flattened confusion matrix."""
        return self.actual.astype(np.intp) * len(self.classes) + self.predicted

    @cached_property
    def confusion(self) -> Floats:
        """The total weight by actual class (rows) and predicted class (columns)."""
        size = len(self.classes)
        return np.bincount(self.cell, self.mass, size**2).reshape(size, size).astype(float, copy=False)

    @cached_property
    def against_rest(self) -> list[ScoreTable]:
        """For each class, the binary table in which that class is the event. Every binary statistic reads these."""
        return [
            ScoreTable.of(
                self.prediction[:, index], self.actual == index, self.count, self.weight, cluster=self.cluster
            )
            for index in range(len(self.classes))
        ]

    @property
    def too_few_in_a_class(self) -> str:
        """The reason why a figure that weighs every class alike has no interval, or an empty string if it has one."""
        present = self.totals > 0
        sizes = self.totals[present] ** 2 / np.bincount(self.actual, self.mass * self.weight, len(present))[present]
        return "" if sizes.min().round(6) >= FEWEST_IN_CLASS else say("one class has too few {cases}")

    def estimate_over_classes(self, figure: Linearised, least: float | None, most: float | None) -> Estimate:
        """Return a figure that weighs every class alike, with an interval unless some class is too small for one."""
        estimate = self.estimate(figure, least, most)
        return Estimate(estimate.value, reason=estimate.reason) if self.too_few_in_a_class else estimate

    def take(self, rows: Ints) -> "ClassTable":
        """Return the table of the rows at these indices, of which there must be at least one."""
        return replace(
            self,
            count=self.count[rows],
            weight=self.weight[rows],
            cluster=None if self.cluster is None else self.cluster[rows],
            prediction=self.prediction[rows],
            actual=self.actual[rows],
        )
