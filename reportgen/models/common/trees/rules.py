"""Writes a tree's splits and rules in words."""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from reportgen.data.rows import ColumnLabels
from reportgen.models.common.trees.fitted import FittedTree
from reportgen.stats.trees.cases import level_starts
from reportgen.stats.trees.splits import LEFT, RIGHT
from reportgen.wording import say
from reportgen.workers.once import cached_property

QUESTION_LENGTH, RULE_LENGTH = 60, 120  # the characters that a list of levels may take in a brief question or rule


def _printed_threshold(threshold: float) -> tuple[str, bool]:
    """Return the threshold as text, and whether the printed number is itself below the exact threshold.

    A midpoint such as 10.975000000000001 prints as 10.975, and the comparison sign must then say where 10.975 goes.
    """
    short = float(f"{threshold:.15g}")
    sign = "−" if short < 0 else ""
    return f"{sign}{abs(short):,.15g}", short < threshold


class Condition(NamedTuple):
    """The range or the levels to which the splits restrict one feature."""

    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] = ()

    def narrowed(self, further: "Condition") -> "Condition":
        """Return the condition under which both this one and `further` hold."""
        lows = [low for low in (self.low, further.low) if low is not None]
        highs = [high for high in (self.high, further.high) if high is not None]
        levels = tuple(level for level in further.levels if level in (self.levels or further.levels))
        return Condition(max(lows, default=None), min(highs, default=None), levels or further.levels)

    def words(self, feature: str, max_length: float = math.inf) -> str:
        """Return the condition as text. Levels beyond `max_length` characters are counted instead of named."""
        if levels := list(self.levels):
            fitting = max(sum(end <= max_length for end in accumulate(len(level) + 2 for level in levels)), 1)
            if len(levels) > fitting + 1:
                levels[fitting:] = [f"{len(levels) - fitting} more"]
            return f"{feature} is {' or '.join(filter(None, [', '.join(levels[:-1]), levels[-1]]))}"
        bounds, space = [], " " if max_length == math.inf else "\u00a0"  # on the page, a sign stays with its figure
        for threshold, usual_sign, sign_if_below in ((self.low, "≥", ">"), (self.high, "<", "≤")):
            if threshold is not None:
                figures, below = _printed_threshold(threshold)
                bounds.append(f"{sign_if_below if below else usual_sign}{space}{figures}")
        return f"{feature} {' and '.join(bounds)}"


@dataclass(frozen=True)
class RuleWriter:
    """Writes each split of a fitted tree as a yes-or-no question, and each node's path as a rule."""

    fitted: FittedTree
    labels: ColumnLabels

    @cached_property
    def features(self) -> list[str]:
        """Return each feature's label. A binned feature that shares its column's label gets "band" after it."""
        inputs = self.fitted.inputs
        words = [self.labels(name) for name in inputs.names]
        return [
            f"{word} band" if words.count(word) > 1 and name in inputs.categories else word
            for name, word in zip(inputs.names, words, strict=True)
        ]

    @cached_property
    def numbers(self) -> list[int]:
        """Return rpart's number for each node: the root is 1, and the children of n are 2n and 2n + 1."""
        numbers = [1]
        for node in self.fitted.tree.internal:
            numbers += [2 * numbers[node], 2 * numbers[node] + 1]
        return numbers

    def sides(self, node: int, rank: int = 0) -> tuple[int, tuple[Condition, Condition]]:
        """Return a split's feature and its left and right conditions. Rank 0 is the primary split, then surrogates."""
        inputs, splits, split = self.fitted.inputs, self.fitted.tree.splits, self.fitted.tree.split_index[node]
        feature = int(splits.features[split, rank])
        if category := inputs.categories.get(inputs.names[feature]):
            sent = splits.levels[split, level_starts(inputs.levels)[feature] :]
            level_sides = list(zip(category.levels, sent, strict=False))
            left, right = (
                Condition(levels=tuple(name for name, to in level_sides if to == side)) for side in (LEFT, RIGHT)
            )
            return feature, (left, right)
        threshold = float(splits.threshold[split, feature])
        below, above = Condition(high=threshold), Condition(low=threshold)
        return feature, (above, below) if splits.flipped[split, feature] else (below, above)

    def yes_side(self, node: int) -> int:
        """Return the side that answers yes: the one below the threshold, or the one with fewer levels."""
        _, (left, right) = self.sides(node)
        return RIGHT if right.high is not None or len(right.levels) < len(left.levels) else LEFT

    def question(self, node: int, brief: bool = False) -> str:
        """Return the node's primary split, as the condition that holds on its yes side."""
        feature, conditions = self.sides(node)
        return conditions[self.yes_side(node)].words(self.features[feature], QUESTION_LENGTH if brief else math.inf)

    def surrogates(self, node: int) -> str:
        """Return the yes condition of each of the node's surrogates, in the order in which they are tried."""
        features, yes_side = self.fitted.tree.splits.features[self.fitted.tree.split_index[node]], self.yes_side(node)
        surrogates = [self.sides(node, rank) for rank in range(1, np.count_nonzero(features >= 0))]
        return "; ".join(conditions[yes_side].words(self.features[feature]) for feature, conditions in surrogates)

    @cached_property
    def paths(self) -> list[dict[int, Condition]]:
        """Return the conditions that hold in each node, by feature."""
        paths: list[dict[int, Condition]] = [{}]
        for node in self.fitted.tree.internal:
            feature, conditions = self.sides(node)
            known = paths[node].get(feature, Condition())
            paths += [paths[node] | {feature: known.narrowed(condition)} for condition in conditions]
        return paths

    def rule(self, node: int, brief: bool = False) -> str:
        """Return the conditions under which a case ends in this node."""
        max_length = RULE_LENGTH if brief else math.inf
        parts = [condition.words(self.features[feature], max_length) for feature, condition in self.paths[node].items()]
        if self.fitted.tree.is_split[node]:
            parts.append(f"{self.features[self.sides(node)[0]]} is unknown")
        return "; ".join(parts) or say("All {cases}")
