"""Reads and calls a LightGBM booster."""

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
    **dict.fromkeys(["binary", "multiclass"], CLASSES),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], POSITIVE_AMOUNT),
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], AMOUNT),
    "cross_entropy": SHARE,
}
SETTINGS = (
    "boosting",
    "learning_rate",
    "num_leaves",
    "min_data_in_leaf",
    "bagging_fraction",
    "feature_fraction",
    "lambda_l1",
    "lambda_l2",
)
# These are listed only if they differ from these defaults.
RARE_SETTINGS = {
    "max_depth": "-1",
    "scale_pos_weight": "1",
    "is_unbalance": "0",
    "linear_tree": "0",
    "zero_as_missing": "0",
}


@dataclass(frozen=True)
class LightGBM(Booster):
    """A LightGBM booster. By default it predicts with, and saves, the rounds up to its best."""

    library = "LightGBM"

    @classmethod
    def load(cls, content: bytes) -> Self:
        """Open a text file."""
        with needing_extra("lightgbm", "A LightGBM file"):
            import lightgbm
        text = content.decode("utf-8-sig").replace("\r\n", "\n").strip() + "\n"
        if "\nend of trees" not in text or ("\nparameters:" in text and "\nend of parameters" not in text):
            raise ValueError("the file is cut short")
        # With the trees' sizes it parses them in threads, where an error ends the process and raises no exception.
        return cls.of(lightgbm.Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1)))

    @classmethod
    def of(cls, model: Any) -> Self:
        """Wrap a booster or its scikit-learn wrapper."""
        native = getattr(model, "booster_", model)
        header = native.dump_model(num_iteration=1)
        name, names = header.get("objective", "custom").split()[0], header["feature_names"]
        labels = [*range(max(header["num_class"], 2))] if OBJECTIVES.get(name) == CLASSES else []
        if labels and hasattr(model, "classes_"):
            labels = model.classes_.tolist()
        unnamed = names == [f"Column_{position}" for position in range(len(names))]
        rounds, best = native.current_iteration(), native.best_iteration if native.best_iteration > 0 else None
        return cls(native, name, None if unnamed else names, len(names), labels, rounds, best or rounds, best)

    @property
    def objective(self) -> Objective | None:
        return OBJECTIVES.get(self.objective_name)

    @property
    def explains_itself(self) -> bool:
        return self._parameters.get("linear_tree") != "1"

    def output(self, features: pd.DataFrame, offset: Floats | None) -> Floats:
        if offset is None or self.objective is None:
            return np.asarray(self.native.predict(features, num_iteration=self.used_rounds))
        if self._parameters.get("boosting") == "rf" or self._parameters.get("reg_sqrt") == "1":
            raise ValueError("an offset cannot be added to a random forest, or to a model of the square root")
        margins = self.native.predict(features, num_iteration=self.used_rounds, raw_score=True) + offset
        slope = float(self._parameters.get("sigmoid", 1)) if self.objective_name == "binary" else 1
        return from_margins(slope * margins, self.objective.scale)

    def contributions(self, inputs: Any) -> Floats:
        values = self.native.predict(inputs, num_iteration=self.used_rounds, pred_contrib=True)
        if isinstance(values, list):  # sparse inputs give a matrix for each class
            values = np.hstack([each.toarray() for each in values])
        return without_bias(values, self.width)

    def monotone_signs(self) -> dict[int, int]:
        signs = self.native.dump_model(num_iteration=1)["monotone_constraints"]
        return {position: sign for position, sign in enumerate(signs) if sign}

    def categorical(self) -> list[int]:
        listed = self._parameters.get("categorical_feature", "")
        if re.fullmatch(r"[\d,]+", listed):
            return sorted(map(int, listed.split(",")))
        # A number is described by its range in brackets, a category by its codes, and a constant as "none".
        infos = self._fields("feature_infos")[0].split()
        return [position for position, info in enumerate(infos) if info[0] != "[" and info != "none"]

    def levels(self, frame: pd.DataFrame) -> dict[int, pd.Index | None]:
        """It keeps the levels of every pandas categorical, but the positions only of those that it splits as such."""
        lists = [pd.Index(levels) for levels in self.native.pandas_categorical or []]
        if not lists:
            return dict.fromkeys(range(self.width))
        split = self.categorical()
        categorical = [
            position for position, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype)
        ]
        text = [position for position, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
        # An ordered categorical is split as a number, and a column of plain codes may be split as categories.
        candidates = [each for each in (split, categorical, text, sorted({*split, *text})) if len(each) == len(lists)]
        fitting = (each for each in candidates if set(text) <= set(each))
        positions = next(fitting, None) or next(iter(candidates), None) or _by_values(frame, lists)
        return dict(zip(positions, lists, strict=False))

    def unnamed_levels(self) -> list[int]:
        return [] if self.native.pandas_categorical else self.categorical()

    def structure(self) -> Structure:
        leaves, parameters = [int(each) for each in self._fields("num_leaves")], self._parameters
        children = zip(self._fields("left_child"), self._fields("right_child"), strict=True)
        settings = {name: parameters[name] for name in SETTINGS if name in parameters}
        settings |= {
            name: parameters[name] for name, usual in RARE_SETTINGS.items() if parameters.get(name, usual) != usual
        }
        groups = re.findall(r"\[([\d, ]+)\]", parameters.get("interaction_constraints", ""))
        return Structure(
            leaves=leaves,
            depth=max((_depth(left, right) for left, right in children), default=None),
            settings=settings,
            interactions=[[int(position) for position in group.split(",")] for group in groups],
        )

    @cached_property
    def _text(self) -> str:
        """The model as its file holds it, where every setting has its main name and not an alias."""
        return str(self.native.model_to_string(num_iteration=self.used_rounds))

    @cached_property
    def _parameters(self) -> dict[str, str]:
        return dict(re.findall(r"^\[(\w+): (.*)\]$", self._text, re.MULTILINE))

    def _fields(self, name: str) -> list[str]:
        return re.findall(rf"^{name}=(.*)$", self._text.partition("\nend of trees")[0], re.MULTILINE)


def _by_values(frame: pd.DataFrame, lists: list[pd.Index]) -> list[int]:
    """Return the one column whose values are among each list of levels, or nothing if that is in doubt."""
    positions, distinct = [], [set(values.dropna().unique()) for _, values in frame.items()]
    for levels in lists:
        fitting = [position for position, values in enumerate(distinct) if values <= set(levels)]
        if len(fitting) != 1:
            return []
        positions += fitting
    return positions


def _depth(left: str, right: str) -> int:
    """Return a tree's depth. Only its splits are nodes, so its leaves lie one level below the last of them."""
    return 1 + tree_depth([*map(int, left.split())], [*map(int, right.split())]) if left.strip() else 0
