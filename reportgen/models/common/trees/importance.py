"""Ranks features by their importance in a single classification tree."""

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.common.trees.inputs import TreeInputs, cases_of
from reportgen.stats.estimates import Floats
from reportgen.stats.trees.cart import CartGrower
from reportgen.stats.trees.class_costs import ClassCosts
from reportgen.stats.trees.complexity import complexities, is_split_at


def tree_importance(rows: Rows, features: list[str], max_depth: int) -> Floats:
    """Return each feature's share of the entropy that an unpruned CART tree removes. The tree has no surrogates."""
    cases = cases_of(rows)
    _, [root_mass] = cases.totals(1)
    costs = ClassCosts.of(root_mass, by_deviance=True)
    ranked = TreeInputs.learn(features, rows).ranked(rows)
    tree = CartGrower(ranked, costs, max_depth=max_depth, surrogates=0, impurity="entropy").tree(cases)
    # Only the splits that do not lower the deviance at all are dropped.
    complexity = complexities(tree, costs.risk(tree.mass), np.zeros(1))
    importance = tree.pruned(is_split_at(complexity, 0)).importance()
    return importance / (importance.sum() or 1)
