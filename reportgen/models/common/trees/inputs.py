"""Features as a tree reads them: one matrix of numbers, in which missing values stay missing."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.features.encoding import UNSEEN, Categorical
from reportgen.stats.estimates import Floats
from reportgen.stats.trees.cases import Coded, TreeCases, level_starts
from reportgen.stats.trees.shape import Tree

SHORT, ENOUGH = 10, 6  # digits: a threshold is short as it is, and one that is not keeps at least enough


@dataclass(frozen=True)
class TreeInputs:
    names: list[str]
    categories: dict[str, Categorical]  # with rare levels pooled

    @classmethod
    def learn(cls, names: list[str], rows: Rows) -> "TreeInputs":
        return cls(names, {name: Categorical.learn(name, rows) for name in names if rows.frame[name].dtype.kind != "f"})

    @property
    def levels(self) -> list[int]:
        return [len(self.categories[name].levels) if name in self.categories else 0 for name in self.names]

    def values(self, frame: pd.DataFrame) -> Floats:
        values = np.empty((len(self.names), len(frame)))
        for place, (name, start) in enumerate(zip(self.names, level_starts(self.levels), strict=False)):
            if name in self.categories:
                codes = self.categories[name].codes(frame)
                values[place] = np.where((codes == UNSEEN) | frame[name].isna().to_numpy(), np.nan, codes + start)
            else:
                values[place] = frame[name].to_numpy()
        return values

    def coded(self, rows: Rows) -> Coded:
        return Coded.of(self.values(rows.frame), self.levels)


def cases_of(rows: Rows) -> TreeCases:
    """Weights average 1, so that they add no evidence."""
    weight = rows.weight * (rows.cases / rows.mass.sum()) if rows.weighted else np.ones(len(rows.count))
    return TreeCases.of(rows.outcome, rows.count, weight)


def with_short_thresholds(tree: Tree, coded: Coded) -> Tree:
    """Rounds long thresholds, such as those of ratios, as far as leaves every training value on its side."""
    threshold = tree.splits.threshold.copy()
    for split, turn in np.argwhere(tree.splits.asked >= 0):
        feature = tree.splits.asked[split, turn]
        exact = threshold[split, feature]
        if coded.categorical[feature] or float(f"{exact:.{SHORT}g}") == float(f"{exact:.15g}"):
            continue
        known = coded.distinct[coded.starts[feature] + 1 : coded.starts[feature] + coded.widths[feature]]
        options = np.array([*(float(f"{exact:.{digits}g}") for digits in range(ENOUGH, 16)), exact])
        threshold[split, feature] = options[known.searchsorted(options) == known.searchsorted(exact)][0]
    return replace(tree, splits=tree.splits._replace(threshold=threshold))
