"""Encodes features for a tree, as one matrix of numbers in which missing values stay missing."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.features.encoding import UNSEEN, Categorical
from reportgen.stats.estimates import Floats
from reportgen.stats.trees.cases import RankedFeatures, TreeCases, level_starts
from reportgen.stats.trees.structure import Tree

SHORT_DIGITS = 10  # a threshold with no more significant digits is left as it is
FEWEST_DIGITS = 6  # a rounded threshold keeps at least this many significant digits


@dataclass(frozen=True)
class TreeInputs:
    """A tree's features, with the levels that it learned for each category."""

    names: list[str]
    categories: dict[str, Categorical]  # each categorical feature's encoding, with rare levels pooled

    @classmethod
    def learn(cls, names: list[str], rows: Rows) -> "TreeInputs":
        return cls(names, {name: Categorical.learn(name, rows) for name in names if rows.frame[name].dtype.kind != "f"})

    @property
    def levels(self) -> list[int]:
        """Return each feature's number of levels, or 0 if it is numeric."""
        return [len(self.categories[name].levels) if name in self.categories else 0 for name in self.names]

    def values(self, frame: pd.DataFrame) -> Floats:
        """Return a matrix of features by rows. A level becomes its code, and an unseen level becomes NaN."""
        values = np.empty((len(self.names), len(frame)))
        for index, (name, start) in enumerate(zip(self.names, level_starts(self.levels), strict=False)):
            if name in self.categories:
                codes = self.categories[name].codes(frame)
                values[index] = np.where((codes == UNSEEN) | frame[name].isna().to_numpy(), np.nan, codes + start)
            else:
                values[index] = frame[name].to_numpy()
        return values

    def ranked(self, rows: Rows) -> RankedFeatures:
        """Return the rows' feature values as ranks, which is the form that the tree growers take."""
        return RankedFeatures.of(self.values(rows.frame), self.levels)


def cases_of(rows: Rows) -> TreeCases:
    """Put the rows in a root node, with their weights scaled to average 1 so that they add no evidence."""
    weight = rows.weight * (rows.cases / rows.mass.sum()) if rows.weighted else np.ones(len(rows.count))
    return TreeCases.of(rows.outcome, rows.count, weight)


def with_short_thresholds(tree: Tree, ranked: RankedFeatures) -> Tree:
    """Round long thresholds, such as those of ratios, as far as leaves every training value on its side."""
    threshold = tree.splits.threshold.copy()
    for split, rank in np.argwhere(tree.splits.features >= 0):
        feature = tree.splits.features[split, rank]
        exact = threshold[split, feature]
        if ranked.categorical[feature] or float(f"{exact:.{SHORT_DIGITS}g}") == float(f"{exact:.15g}"):
            continue
        known = ranked.distinct[ranked.starts[feature] + 1 : ranked.starts[feature] + ranked.widths[feature]]
        roundings = np.array([*(float(f"{exact:.{digits}g}") for digits in range(FEWEST_DIGITS, 16)), exact])
        threshold[split, feature] = roundings[known.searchsorted(roundings) == known.searchsorted(exact)][0]
    return replace(tree, splits=tree.splits._replace(threshold=threshold))
