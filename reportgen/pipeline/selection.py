"""The first steps of a fit: learning bins, and picking the top features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.rows import ColumnLabels, Rows
from reportgen.draft import Draft, rows_of
from reportgen.features.bins import Binner, Bins
from reportgen.features.learning import learn_bins
from reportgen.features.strength import Univariate
from reportgen.models.base import FittedModel, Model
from reportgen.models.common.binned import BinnedModel
from reportgen.models.common.top_features import Merit, Top
from reportgen.models.tree.model import Cart
from reportgen.stats.estimates import Floats, Ints
from reportgen.wording import counted, join_words

WORDS: dict[Merit, str] = {
    "auc": "univariate AUC",
    "mutual_information": "mutual information",
    "iv": "information value",
    "tree_importance": "tree importance",
}
TREE_DEPTH = 5


def with_bins(frame: pd.DataFrame, bins: Mapping[str, Bins]) -> pd.DataFrame:
    if not bins:
        return frame
    binned = {name: each.assign(frame) for name, each in bins.items()}
    return pd.DataFrame(dict(frame.items()) | binned, copy=False)


def merits(features: Sequence[Univariate], by: Merit, seed: int) -> Floats:
    """Higher is stronger."""
    if by == "tree_importance":
        return _tree_importance([each.name for each in features], features[0].rows, seed)
    return np.array([each.strength if by == "auc" else getattr(each, by) for each in features])


def _tree_importance(names: list[str], rows: Rows, seed: int) -> Floats:
    tree = Cart(max_depth=TREE_DEPTH, cp=0.0, prune="none", split="entropy", surrogates=0).fit(rows, names, seed).tree
    importance = tree.importance()
    return importance / (importance.sum() or 1)


def best_first(merit: Floats) -> Ints:
    """Equals keep their order."""
    return np.argsort(-merit.round(12), kind="stable")


@dataclass(frozen=True)
class FeatureSelection:
    """The ranking that picked a model's features, best first."""

    options: Top
    names: list[str]
    merit: Floats

    def describe(self, draft: Draft, labels: ColumnLabels) -> None:
        words, top = WORDS[self.options.by], min(self.options.top, len(self.names))
        ranks = np.arange(1, len(self.names) + 1)
        columns = {"feature": self.names, "rank": ranks, self.options.by: self.merit, "chosen": ranks <= top}
        draft.table("top_features", f"Candidate features by {words}", rows_of(**columns))
        draft.lead += (
            f" It gets the top {top:,} of {counted(len(self.names), 'feature')} by {words} on the training rows: "
            f"{join_words([labels(name) for name in self.names[:top]], most=10)}."
        )


def select_features(
    model: Model, features: list[str], binners: Mapping[str, Binner], rows: Rows, seed: int
) -> tuple[list[str], dict[str, Bins], FeatureSelection | None]:
    """The model's features in their own order, and the bins of those that have any."""
    planned = {name: binners[name] for name in features if name in binners}
    if isinstance(model, BinnedModel):
        planned = {name: model.binner(each) for name, each in planned.items()}
    bins = {name: learn_bins(each, rows) for name, each in planned.items()}
    top = model.features if isinstance(model, FittedModel) else None
    if not isinstance(top, Top) or not features:
        return features, bins, None
    binned = rows.with_frame(with_bins(rows.frame, bins))
    merit = merits([Univariate(name, binned, bins.get(name)) for name in features], top.by, seed)
    order = best_first(merit)
    kept = [features[place] for place in sorted(order[: top.top])]
    choice = FeatureSelection(top, [features[place] for place in order], merit[order])
    return kept, {name: bins[name] for name in kept if name in bins}, choice
