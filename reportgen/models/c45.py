"""The kind `c45`: the family of R's C5.0."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft
from reportgen.exhibits import Axis, Chart
from reportgen.models.base import FitContext
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.trees.fitted import Ends, FittedTree
from reportgen.models.common.trees.inputs import TreeInputs, cases_of, with_short_thresholds
from reportgen.models.common.trees.section import MEASURES, TreeSection
from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.trees import c45
from reportgen.wording import counted, plain

METHOD = (
    "Grown by Quinlan's C4.5, with two branches to a split. Each node takes the threshold or subset of levels with "
    "the best gain ratio, among those of at least average gain, after a charge for the number of splits on offer. A "
    "case that cannot answer is shared between the branches in proportion to their size. A branch is pruned if a leaf "
    "has no more errors by the upper confidence limit; global pruning then drops the weakest branches while training "
    "errors stay within one standard error. A leaf's probability counts one more case at the overall rate. A "
    "feature's usage is the share of training cases that answer a question about it."
)


class C45(CalibratedModel):
    """A C4.5 decision tree, of the family of R's C5.0."""

    measures = MEASURES

    confidence: Annotated[float, Field(ge=1e-6, le=0.5)] = 0.25
    """The confidence factor of pessimistic pruning. A lower one prunes more."""
    global_pruning: bool = True
    """Whether to prune further, while training errors stay within one standard error."""
    min_leaf: Annotated[int, Field(ge=1, le=10**12)] = FEW_CASES
    """The fewest cases with a known value on each side of a split."""
    max_depth: Annotated[int, Field(ge=1, le=50)] = 50
    """The most splits between the root and a leaf."""

    def fit(self, rows: Rows, features: list[str], seed: int) -> "FittedC45":
        inputs = TreeInputs.learn(features, rows)
        coded = inputs.coded(rows)
        grown = c45.grow(coded, cases_of(rows), self.min_leaf, self.max_depth)
        tree = c45.prune(grown, self.confidence)
        pessimistic = len(tree.inner)
        tree = with_short_thresholds(c45.prune_globally(tree) if self.global_pruning else tree, coded)
        return FittedC45(inputs, tree, c45.rates(tree), self, len(grown.inner), pessimistic)


@dataclass(frozen=True)
class FittedC45(FittedTree):
    model: C45
    grown: int  # splits before pruning
    pessimistic: int  # and before global pruning

    def ends(self, frame: pd.DataFrame) -> Ends:
        found = [Ends(np.empty(0, int), np.empty(0, int), np.empty(0))]
        for rows, nodes, shares, _ in c45.journey(self.tree, self.inputs.values(frame)):
            ended = np.flatnonzero(~self.tree.divided.take(nodes))
            found.append(Ends(rows.take(ended), nodes.take(ended), shares.take(ended)))
        return Ends(*map(np.concatenate, zip(*found, strict=True)))

    def labels(self, ends: Ends) -> Bools:
        return ends.mean(self.probabilities) > 0.5

    def describe(self, draft: Draft, setting: FitContext) -> None:
        draft.methods["C4.5 trees"] = METHOD
        account = TreeSection(self, draft, setting)
        if len(self.tree.inner):
            account.open("A C4.5 tree", f"Pruning kept {len(self.tree.inner):,} of its {counted(self.grown, 'split')}.")
        else:
            account.open_as_root(self._why_only_a_root())
        settings = {"Confidence factor": plain(self.model.confidence), "Fewest in a leaf": plain(self.model.min_leaf)}
        settings["Global pruning"] = "yes" if self.model.global_pruning else "no"
        account.show_tree(settings, "A case with a missing value is shared between the branches.")
        usage = self._usage(setting.rows)
        for panel in account.ranking("usage", "Usage", usage, usage / setting.rows.cases):
            axis = Axis(label="Cases that answer a question about the feature", low=0, high=1)
            caption = f"Attribute usage of {setting.title}"
            draft.show(Chart(caption=caption, basis=setting.basis, panels=[panel.but(x=axis)]))
        account.show_labels("A case is labelled an event when the tree's own probability is above a half.")

    def _usage(self, rows: Rows) -> Floats:
        values = self.inputs.values(rows.frame)
        used = np.zeros(values.shape, bool)
        for places, nodes, _, answered in c45.journey(self.tree, values):
            used[self.tree.splits.asked[self.tree.split[nodes[answered]], 0], places[answered]] = True
        return np.asarray(used @ rows.count)

    def _why_only_a_root(self) -> str:
        if not self.inputs.names:
            return "It has no features."
        if not self.grown:
            return "No feature separates the outcomes well enough to split on. Lower min_leaf, or add features."
        milder = "global_pruning = false" if self.pessimistic else "a higher confidence"
        return (
            "Its splits remove too few errors to survive pruning, as happens when events are the minority in every "
            f'leaf. Try balance = "undersample", {milder}, or kind = "tree".'
        )
