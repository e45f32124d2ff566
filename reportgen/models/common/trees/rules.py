"""A tree's questions and rules in words."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from reportgen.data.rows import ColumnLabels
from reportgen.models.common.trees.fitted import FittedTree
from reportgen.stats.trees.cases import level_starts
from reportgen.stats.trees.splits import LEFT, RIGHT

IN_QUESTION, IN_RULE = 60, 120  # letters of levels, where there is no room for them all


def _edge(threshold: float) -> tuple[str, bool]:
    """The threshold in figures, and whether a value equal to those figures lies below it.

    A midpoint such as 10.975000000000001 prints as 10.975, and the sign then says where 10.975 goes.
    """
    short = float(f"{threshold:.15g}")
    return f"{short + 0.0:,.15g}".replace("-", "−", short < 0), short < threshold


class Condition(NamedTuple):
    """What is known about one feature."""

    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] = ()

    def narrowed(self, further: "Condition") -> "Condition":
        lows, highs = ([each for each in pair if each is not None] for pair in zip(self[:2], further[:2], strict=True))
        levels = tuple(level for level in further.levels if level in (self.levels or further.levels))
        return Condition(max(lows, default=None), min(highs, default=None), levels or further.levels)

    def words(self, feature: str, room: float = math.inf) -> str:
        if levels := list(self.levels):
            fitting = max(sum(end <= room for end in accumulate(len(level) + 2 for level in levels)), 1)
            if len(levels) > fitting + 1:
                levels[fitting:] = [f"{len(levels) - fitting} more"]
            return f"{feature} is {' or '.join(filter(None, [', '.join(levels[:-1]), levels[-1]]))}"
        bounds, space = [], " " if room == math.inf else "\u00a0"  # on the page, a sign stays with its figure
        for threshold, signs in ((self.low, "≥>"), (self.high, "<≤")):
            if threshold is not None:
                figures, below = _edge(threshold)
                bounds.append(f"{signs[below]}{space}{figures}")
        return f"{feature} {' and '.join(bounds)}"


@dataclass(frozen=True)
class RuleWriter:
    fitted: FittedTree
    labels: ColumnLabels

    @cached_property
    def features(self) -> list[str]:
        """A column and its binning often share a label, and must then be told apart."""
        inputs = self.fitted.inputs
        words = [self.labels(name) for name in inputs.names]
        return [
            f"{word} band" if words.count(word) > 1 and name in inputs.categories else word
            for name, word in zip(inputs.names, words, strict=True)
        ]

    @cached_property
    def numbers(self) -> list[int]:
        """As in rpart, the root is 1, and the children of n are 2n and 2n + 1."""
        numbers = [1]
        for node in self.fitted.tree.inner:
            numbers += [2 * numbers[node], 2 * numbers[node] + 1]
        return numbers

    def sides(self, node: int, turn: int = 0) -> tuple[int, tuple[Condition, Condition]]:
        """The feature that a node asks about, and what holds on its left and on its right."""
        inputs, splits, split = self.fitted.inputs, self.fitted.tree.splits, self.fitted.tree.split[node]
        feature = int(splits.asked[split, turn])
        if category := inputs.categories.get(inputs.names[feature]):
            sent = splits.levels[split, level_starts(inputs.levels)[feature] :]
            pairs = list(zip(category.levels, sent, strict=False))
            left, right = (Condition(levels=tuple(name for name, to in pairs if to == side)) for side in (LEFT, RIGHT))
            return feature, (left, right)
        threshold = float(splits.threshold[split, feature])
        below, above = Condition(high=threshold), Condition(low=threshold)
        return feature, (above, below) if splits.flipped[split, feature] else (below, above)

    def yes(self, node: int) -> int:
        """The side that answers yes: below the threshold, or the shorter list of levels."""
        _, (left, right) = self.sides(node)
        return RIGHT if right.high is not None or len(right.levels) < len(left.levels) else LEFT

    def question(self, node: int, brief: bool = False) -> str:
        feature, conditions = self.sides(node)
        return conditions[self.yes(node)].words(self.features[feature], IN_QUESTION if brief else math.inf)

    def surrogates(self, node: int) -> str:
        """What else means yes, in the order in which it is tried."""
        asked, yes = self.fitted.tree.splits.asked[self.fitted.tree.split[node]], self.yes(node)
        found = [self.sides(node, turn) for turn in range(1, np.count_nonzero(asked >= 0))]
        return "; ".join(conditions[yes].words(self.features[feature]) for feature, conditions in found)

    @cached_property
    def paths(self) -> list[dict[int, Condition]]:
        """What holds in each node, feature by feature."""
        paths: list[dict[int, Condition]] = [{}]
        for node in self.fitted.tree.inner:
            feature, conditions = self.sides(node)
            known = paths[node].get(feature, Condition())
            paths += [paths[node] | {feature: known.narrowed(each)} for each in conditions]
        return paths

    def rule(self, node: int, brief: bool = False) -> str:
        room = IN_RULE if brief else math.inf
        parts = [condition.words(self.features[feature], room) for feature, condition in self.paths[node].items()]
        if self.fitted.tree.divided[node]:
            parts.append(f"{self.features[self.sides(node)[0]]} is unknown")
        return "; ".join(parts) or "All cases"
