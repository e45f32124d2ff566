"""What the fitted trees of every kind have in common."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.models.common.trees.inputs import TreeInputs
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.trees.shape import Tree


class Ends(NamedTuple):
    """The nodes in which rows end. A row may be shared between several."""

    rows: Ints
    nodes: Ints
    shares: Floats

    def mean(self, of_nodes: Floats | Bools) -> Floats:
        # Rounded so that leaves with equal rates tie.
        return np.round(np.bincount(self.rows, self.shares * of_nodes[self.nodes]).astype(float), 15)


@dataclass(frozen=True)
class FittedTree:
    inputs: TreeInputs
    tree: Tree
    probabilities: Floats  # of each node

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self.ends(frame).mean(self.probabilities)

    def ends(self, frame: pd.DataFrame) -> Ends:
        raise NotImplementedError

    def labels(self, ends: Ends) -> Bools:
        """Whether the tree itself calls each row an event."""
        raise NotImplementedError

    def otherwise(self, node: int) -> int | None:
        """The side for a case that can answer none of the node's questions, if it goes to just one."""
        return None
