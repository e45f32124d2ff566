"""Defines the kind `tree`: CART, with rpart's options."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.rows import Rows
from reportgen.data.samples.folds import with_folds
from reportgen.draft import Draft
from reportgen.models.base import FitContext
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.folds import in_several_folds
from reportgen.models.common.trees.fitted import FittedTree, TerminalNodes
from reportgen.models.common.trees.inputs import TreeInputs, cases_of, with_short_thresholds
from reportgen.models.common.trees.section import MEASURES, TreeSection
from reportgen.models.tree.pruning import Pruning
from reportgen.options import Options, Probability
from reportgen.stats.estimates import Bools
from reportgen.stats.trees.cart import CartGrower, descend, majority_sides
from reportgen.stats.trees.class_costs import ClassCosts
from reportgen.stats.trees.complexity import Subtrees, complexities, cross_validate, is_split_at
from reportgen.stats.trees.splits import UNDECIDED
from reportgen.wording import counted, number, plain, say
from reportgen.workers import spread

CostFactor = Annotated[float, Field(ge=1e-4, le=1e6)]
Size = Annotated[int, Field(ge=1, le=10**12)]
DEFAULT_CP = {"error": 0.01, "deviance": 0.001}
METHOD = (
    "Grown by CART, as in R's rpart: each node takes the threshold or subset of levels that most lowers impurity among "
    "the {cases} where the feature is known. {A_case} that cannot answer follows surrogate splits on other features, "
    "and then the majority. A prior, losses and class weights act as altered priors. A split must lower the risk "
    "(misclassification loss, or deviance) by cp times that of the root. Each subtree is cross-validated at the "
    "geometric mean of its range of cp. A feature's importance is the impurity that its splits remove, plus its part "
    "as a surrogate. A leaf's label is the class of least expected loss, before any correction of probabilities. Under "
    "deviance, a leaf with one outcome gets half {a_case} of the other."
)


class LossMatrix(Options):
    false_negative: CostFactor = 1
    """The cost of calling an event a non-event."""
    false_positive: CostFactor = 1
    """The cost of calling a non-event an event."""


class ClassWeights(Options):
    event: CostFactor = 1
    """The weight of each event."""
    non_event: CostFactor = 1
    """The weight of each non-event."""


class Cart(CalibratedModel):
    """A classification tree, grown and pruned as by R's rpart."""

    measures = MEASURES
    resists_outliers = True

    split: Literal["gini", "entropy"] = "gini"
    """The impurity that splits lower. rpart calls entropy "information"."""
    prune_by: Literal["deviance", "error"] = "deviance"
    """The risk that `cp` and cross-validation measure. "error" is rpart's, and keeps no split if events are rare."""
    cp: Probability | None = None
    """The least share of the root's risk that a split must remove. Without it: 0.001, or rpart's 0.01 for "error",
    or a lower `prune`."""
    prune: Literal["min", "1se", "none"] | Probability = "min"
    """The subtree to keep: that of least cross-validated risk, the smallest within a standard error of it, the whole
    tree, or that for a given cp."""
    min_split: Size | None = None
    """The fewest cases that a node needs to be split. Without it: 20, or three times a given `min_leaf`."""
    min_leaf: Size | None = None
    """The fewest cases in a leaf. Without it: a third of `min_split`."""
    max_depth: Annotated[int, Field(ge=1, le=30)] = 30
    """The most splits between the root and a leaf."""
    surrogates: Annotated[int, Field(ge=0, le=20)] = 5
    """The most surrogate splits that a node keeps, for cases that cannot answer its own."""
    prior: Annotated[float, Field(ge=1e-6, le=1 - 1e-6)] | None = None
    """The share of events to assume while growing and labelling. Without it: that of the training rows."""
    loss: LossMatrix | None = None
    """The costs of the two mistakes, as in { false_negative = 10, false_positive = 1 }."""
    class_weights: Literal["inverse_frequency"] | ClassWeights | None = None
    """A weight for each outcome, as in { event = 3 }. "inverse_frequency" gives both the same total."""

    @property
    def needs_calibration(self) -> bool:
        return self.oversampled

    @property
    def effective_cp(self) -> float:
        """Return the cp that the tree is grown to: the given one, or else the default."""
        if self.cp is not None:
            return self.cp
        return min(DEFAULT_CP[self.prune_by], self.prune if isinstance(self.prune, float) else 1)

    @property
    def sizes(self) -> tuple[int, int]:
        """Return `min_split` and `min_leaf`, with rpart's defaults for those that are not given."""
        min_split = self.min_split or (3 * self.min_leaf if self.min_leaf else 20)
        return min_split, self.min_leaf or max(round(min_split / 3), 1)

    def fit(self, rows: Rows, features: list[str], seed: int) -> "FittedCart":
        inputs, rows = TreeInputs.learn(features, rows), with_folds(rows, seed)
        grower = self.grower(inputs, rows)
        costs, cases = grower.costs, cases_of(rows)
        root_risk = float(costs.risk(cases.totals(1)[1])[0])
        grown = grower.tree(cases, self.effective_cp * root_risk)
        risk = costs.risk(grown.mass)
        complexity = complexities(grown, risk, np.array([self.effective_cp * root_risk]))
        pruning = Pruning(Subtrees.of(grown, risk, complexity, self.effective_cp * root_risk), self.prune)
        if pruning.needs_folds:
            pruning = _cross_validated(pruning, grower, in_several_folds(rows, seed, 'set prune = "none"'))
        tree = with_short_thresholds(grown.pruned(is_split_at(complexity, pruning.alpha)), grower.ranked)
        rates = costs.rates(tree)
        if not self.correct_probabilities:
            rates = costs.odds_factor * rates / (costs.odds_factor * rates + 1 - rates)
        return FittedCart(inputs, tree, rates, self, costs, pruning, bool(grown.is_split[0]), seed)

    def grower(self, inputs: TreeInputs, rows: Rows) -> CartGrower:
        """Return a grower for these rows, with this model's class costs and size limits."""
        _, [mass] = cases_of(rows).totals(1)
        loss = self.loss or LossMatrix()
        if self.class_weights == "inverse_frequency":
            weights = tuple(mass.sum() / mass)
        else:
            given = self.class_weights or ClassWeights()
            weights = given.non_event, given.event
        losses = loss.false_positive, loss.false_negative
        costs = ClassCosts.of(mass, self.prune_by == "deviance", weights, self.prior, losses)
        return CartGrower(inputs.ranked(rows), costs, *self.sizes, self.max_depth, self.surrogates, self.split)


def _cross_validated(pruning: Pruning, grower: CartGrower, rows: Rows) -> Pruning:
    """Return the pruning with each subtree's cross-validated risk. The rows must have folds."""
    assert rows.fold is not None
    in_parallel = partial(spread, doing="Cross-validating a tree")
    risks, errors = cross_validate(grower, cases_of(rows), rows.fold, pruning.subtrees, in_parallel)
    return pruning._replace(risks=risks, errors=errors, folds=int(rows.fold.max()) + 1)


@dataclass(frozen=True)
class FittedCart(FittedTree):
    """A pruned CART tree, with the subtrees that it was chosen from."""

    model: Cart
    costs: ClassCosts
    pruning: Pruning
    splittable: bool  # whether the root had a split before pruning
    seed: int

    def terminal_nodes(self, frame: pd.DataFrame) -> TerminalNodes:
        return TerminalNodes(np.arange(len(frame)), descend(self.tree, self.inputs.values(frame)), np.ones(len(frame)))

    def labels(self, terminal: TerminalNodes) -> Bools:
        return self.costs.labels(self.tree.mass)[terminal.nodes]

    def majority_side(self, node: int) -> int | None:
        side = int(majority_sides(self.tree, node))
        return None if side == UNDECIDED else side

    def describe(self, draft: Draft, context: FitContext) -> None:
        model, pruning, rows = self.model, self.pruning, with_folds(context.rows, self.seed)
        draft.methods["Classification trees"] = say(METHOD)
        # A fit that needs no folds skips them, since tuning and resampling repeat it.
        if not pruning.folds and len(pruning.subtrees.splits) > 1 and np.any(rows.fold):
            pruning = _cross_validated(pruning, model.grower(self.inputs, rows), rows)
        section = TreeSection(self, draft, context)
        if len(self.tree.internal):
            section.write_lead("A classification tree", pruning.sentence(model.prune_by, model.effective_cp))
        else:
            section.write_root_lead(self._why_only_a_root(rows))
        self._describe_costs(draft, context.title)
        settings = {"Splits by": "Gini" if model.split == "gini" else "entropy", "Pruned by": model.prune_by}
        settings |= {"Grown to cp": plain(model.effective_cp), say("Fewest {cases} to split"): plain(model.sizes[0])}
        settings["Fewest in a leaf"] = plain(model.sizes[1])
        section.show_tree(
            settings, say("{A_case} with a missing value follows a surrogate split, or else the majority.")
        )
        importance = self.tree.importance()
        ranking = section.feature_panels("importance", "Importance", importance, importance / (importance.sum() or 1))
        pruning.describe(draft, context, model.prune_by, ranking)
        section.show_labels(
            "A leaf's label is the class of least expected loss in the rows that the tree learned from."
        )

    def _describe_costs(self, draft: Draft, title: str) -> None:
        """Say which losses, prior and class weights it was grown with, and warn if they bias its probabilities."""
        model, weights = self.model, self.costs.class_weights
        if model.loss:
            ratio = number(model.loss.false_negative / model.loss.false_positive, "points")
            draft.lead += say(" A missed {event} costs {ratio} times as much as a false alarm.", ratio=ratio)
        reweightings = []
        if model.prior is not None:
            reweightings.append(say("a prior of {share} {events}", share=number(model.prior, "step")))
        if model.class_weights is not None:
            reweightings.append(say("{events} weighted {ratio} to 1", ratio=f"{weights[1] / weights[0]:.3g}"))
        grown = f"It is grown with {' and '.join(reweightings)}"
        if reweightings and model.correct_probabilities:
            draft.lead += f" {grown}; its probabilities are corrected for that."
        elif reweightings and model.recalibrate:
            draft.lead += f" {grown}."
        elif reweightings:
            draft.note(f"{title}: its probabilities are not real risks. {grown}, uncorrected.", "warning")

    def _why_only_a_root(self, rows: Rows) -> str:
        """Return the reason that the tree has no split, and what to try."""
        model, (min_split, min_leaf) = self.model, self.model.sizes
        by_error = model.prune_by == "error"
        for_rare_events = ', or prune_by = "deviance", a prior, a loss, class_weights or balance' if by_error else ""
        if not self.inputs.names:
            return "It has no features."
        if rows.cases < min_split:
            return f"It has {counted(rows.cases, 'case')}, and a split needs {min_split:,}. Lower min_split."
        if not self.splittable:
            return (
                f"No feature separates the outcomes with {counted(min_leaf, 'case')} on each side and a gain above cp. "
                "Lower min_leaf or cp, or add features."
            )
        if len(self.pruning.subtrees.splits) == 1:
            because = say(", as happens when {events} are the minority in every leaf") if by_error else ""
            return (
                f"No branch lowers the {model.prune_by} by cp = {plain(model.effective_cp)} of the root's for each "
                f"split{because}. Try a lower cp{for_rare_events}."
            )
        if isinstance(model.prune, float):
            first = number(self.pruning.subtrees.alphas[0] / self.pruning.subtrees.risks[0], "significant")
            return f"prune = {plain(model.prune)} is above the cp of its first split, {first}. Lower it."
        beats, other = ("clearly beats", '"min"') if model.prune == "1se" else ("beats", '"none"')
        return (
            f"No subtree {beats} the root's {model.prune_by} in cross-validation. "
            f"Try prune = {other} or a cp from its complexity table{for_rare_events}."
        )
