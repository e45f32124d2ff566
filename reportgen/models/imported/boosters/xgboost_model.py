"""Reads and calls an XGBoost booster."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.errors import needing_extra
from reportgen.models.imported.boosters.base import (
    AMOUNT,
    CLASSES,
    POSITIVE_AMOUNT,
    SHARE,
    Booster,
    Objective,
    Structure,
    from_margins,
    tree_depth,
    without_bias,
)
from reportgen.stats.estimates import Floats
from reportgen.workers.once import cached_property

OBJECTIVES = {
    **dict.fromkeys(["binary:logistic", "binary:logitraw", "multi:softprob", "multi:softmax"], CLASSES),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], POSITIVE_AMOUNT),
    "reg:logistic": SHARE,
}
WITHOUT_PROBABILITIES = ("binary:logitraw", "multi:softmax")  # these predict log-odds, and the most probable class
# A loaded booster reports the defaults whatever it was trained with, so only other values are known to be true.
DEFAULTS = {
    "learning_rate": 0.3,
    "max_depth": 6,
    "max_leaves": 0,
    "min_child_weight": 1,
    "gamma": 0,
    "subsample": 1,
    "colsample_bytree": 1,
    "colsample_bylevel": 1,
    "colsample_bynode": 1,
    "reg_alpha": 0,
    "reg_lambda": 1,
    "max_delta_step": 0,
    "scale_pos_weight": 1,
}


@dataclass(frozen=True)
class XGBoost(Booster):
    """An XGBoost booster. Its wrapper stops at the best round, and the booster itself goes on to the last."""

    library = "XGBoost"

    missing: float = math.nan  # the value that stands for a missing one, which only the wrapper knows
    from_file: bool = False

    @classmethod
    def load(cls, content: bytes) -> Self:
        """Open a JSON or UBJSON file, which then predicts as the object that saved it did."""
        with needing_extra("xgboost", "An XGBoost file"):
            import xgboost
        native = xgboost.Booster(model_file=bytearray(content))
        return cls._of(native, stops_at_best=native.attr("scikit_learn") is not None, from_file=True)

    @classmethod
    def of(cls, model: Any) -> Self:
        """Wrap a booster or its scikit-learn wrapper."""
        if hasattr(model, "get_booster"):
            missing = math.nan if model.missing is None else model.missing
            return cls._of(model.get_booster(), stops_at_best=True, missing=missing)
        return cls._of(model, stops_at_best=False)

    @classmethod
    def _of(cls, native: Any, stops_at_best: bool, **more: Any) -> Self:
        learner = _learner(native)
        name, rounds, best = learner["objective"]["name"], native.num_boosted_rounds(), native.attr("best_iteration")
        is_linear = learner["gradient_booster"]["name"] == "gblinear"  # it keeps only its last round
        best = None if best is None or is_linear else min(int(best) + 1, rounds)
        classes = max(int(learner["learner_model_param"]["num_class"]), 2) if OBJECTIVES.get(name) == CLASSES else 0
        used = best if best and stops_at_best else rounds
        return cls(
            native, name, native.feature_names, native.num_features(), [*range(classes)], rounds, used, best, **more
        )

    @property
    def objective(self) -> Objective | None:
        return OBJECTIVES.get(self.objective_name, AMOUNT if self.objective_name.startswith("reg:") else None)

    @cached_property
    def explains_itself(self) -> bool:
        return all(tree["tree_param"]["size_leaf_vector"] in ("0", "1") for tree in self._trees()[:1])

    def output(self, features: pd.DataFrame, offset: Floats | None) -> Floats:
        margins = self.objective_name in WITHOUT_PROBABILITIES
        output = self._predict(features, offset, output_margin=margins)
        return from_margins(output, "logit") if margins else output

    def contributions(self, inputs: Any) -> Floats:
        return without_bias(self._predict(inputs, None, pred_contribs=True), self.width)

    def _predict(self, inputs: Any, offset: Floats | None, **what: bool) -> Floats:
        import xgboost

        types = self.native.feature_types
        for position in self.categorical() if isinstance(inputs, pd.DataFrame) else []:
            name, dtype = inputs.columns[position], inputs.dtypes.iloc[position]
            if dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype):
                raise ValueError(
                    f"it does not keep the whole names of the levels of {name}. Give a DataFrame or a Parquet file in "
                    "which that column is a categorical with the levels of training, in their order"
                )
        matrix = xgboost.DMatrix(
            inputs, base_margin=offset, missing=self.missing, feature_types=types, enable_categorical=True
        )
        rounds = (0, self.used_rounds if self.used_rounds < self.rounds else 0)
        output: Floats = self.native.predict(matrix, iteration_range=rounds, validate_features=False, **what)
        return output

    def monotone_signs(self) -> dict[int, int]:
        signs = re.findall(r"-?\d", self._training().get("monotone_constraints", ""))
        return {position: int(sign) for position, sign in enumerate(signs) if int(sign)}

    def categorical(self) -> list[int]:
        return [position for position, kind in enumerate(self.native.feature_types or []) if kind == "c"]

    def levels(self, frame: pd.DataFrame) -> dict[int, pd.Index | None]:
        numbers = [position for position, kind in enumerate(self.native.feature_types or []) if kind != "c"]
        kept = {position: _readable(levels, frame.iloc[:, position]) for position, levels in self._kept_levels.items()}
        return dict.fromkeys(numbers) | {position: levels for position, levels in kept.items() if levels is not None}

    @cached_property
    def _kept_levels(self) -> dict[int, Any]:
        """The Arrow array of each categorical feature's levels, by position. It keeps them from version 3.1."""
        if not self.categorical() or not hasattr(self.native, "get_categories"):
            return {}
        categories = self.native.get_categories(export_to_arrow=True).to_arrow() or []
        return {position: levels for position, (_, levels) in enumerate(categories) if levels is not None}

    def unnamed_levels(self) -> list[int]:
        return [position for position in self.categorical() if position not in self._kept_levels]

    def structure(self) -> Structure:
        trees, training = self._trees(), self._training()
        trees = trees[: len(trees) * self.used_rounds // max(self.rounds, 1)]
        settings = {
            name: float(training[name])
            for name, default in DEFAULTS.items()
            if name in training and not math.isclose(float(training[name]), default, rel_tol=1e-6)
        }
        remark = (
            "An XGBoost file records few of the settings of training, and no constraints." if self.from_file else ""
        )
        return Structure(
            leaves=[(len(tree["left_children"]) - int(tree["tree_param"]["num_deleted"]) + 1) // 2 for tree in trees],
            depth=max((_depth(tree) for tree in trees), default=None),
            settings=settings,
            interactions=json.loads(training.get("interaction_constraints") or "[]"),
            remark=remark,
        )

    def _trees(self) -> list[dict[str, Any]]:
        booster = json.loads(self.native.save_raw("json"))["learner"]["gradient_booster"]
        trees: list[dict[str, Any]] = booster.get("gbtree", booster)["model"].get("trees", [])
        return trees

    def _training(self) -> dict[str, str]:
        """Return the settings of the trees and the loss. DART keeps those of its trees one level down."""
        learner = _learner(self.native)
        booster = learner["gradient_booster"]
        of_trees: dict[str, str] = booster.get("gbtree", booster).get("tree_train_param", {})
        return of_trees | dict(learner["objective"].get("reg_loss_param", {}))


def _readable(kept: Any, values: pd.Series) -> pd.Index | None:
    """Return the levels that the booster kept, or None if they are garbled and these values do not restore them.

    From pandas, XGBoost joins the levels' UTF-8 bytes, and cuts them at offsets that count characters. One accent thus
    spoils every later level, and the end is lost. Other levels are the right ones if they are garbled in the same way.
    """
    pieces = kept.cast("binary").to_pylist() if kept.type == "string" else []
    if b"".join(pieces).isascii():
        intact: pd.Index = pd.Index(kept.to_pandas())
        return intact
    ends = np.cumsum([len(piece) for piece in pieces])
    spans = list(zip([0, *ends[:-1]], ends, strict=True))
    text = b"".join(pieces).decode(errors="ignore")
    legible = [text[start:end] for start, end in spans if end <= len(text)]
    found = list(values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values.dropna().unique())
    rest = sorted(str(level) for level in found if level not in legible)
    # Several lost levels are taken to be in sorted order only if the legible ones are.
    is_ordered = len(rest) <= 1 or legible + rest == sorted(legible + rest)
    for levels in [
        found if isinstance(values.dtype, pd.CategoricalDtype) else [],
        legible + rest if is_ordered else [],
    ]:
        joined = "".join(map(str, levels)).encode()
        same_lengths = [len(str(level)) for level in levels] == [len(piece) for piece in pieces]
        if same_lengths and [joined[start:end] for start, end in spans] == pieces:
            restored: pd.Index = pd.Index(levels, dtype="str")
            return restored
    return None


def _depth(tree: dict[str, Any]) -> int:
    """Return a tree's depth. A leaf with several outputs keeps their index where a split has its right child."""
    left = tree["left_children"]
    return tree_depth(
        left, [right if other >= 0 else -1 for other, right in zip(left, tree["right_children"], strict=True)]
    )


def _learner(native: Any) -> dict[str, Any]:
    learner: dict[str, Any] = json.loads(native.save_config())["learner"]
    return learner
