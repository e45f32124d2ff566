"""Recognises the imported tree models that the shap package can read."""

from typing import Any

from reportgen.models.common.capabilities import TreeScale

TREE_LIBRARIES = ("sklearn.ensemble", "sklearn.tree", "xgboost", "lightgbm", "catboost")
AVERAGED_TREES = ("RandomForest", "ExtraTree", "DecisionTree")


def tree_scale(estimator: Any) -> TreeScale | None:
    """Return the scale on which the estimator's trees add up, or None if shap's tree explainer cannot read it."""
    if not type(estimator).__module__.startswith(TREE_LIBRARIES):
        return None
    if type(estimator).__name__.startswith(AVERAGED_TREES):
        return "probability"
    return "logit" if _is_readable_booster(estimator) else None


def _is_readable_booster(model: Any) -> bool:
    """Return whether the interventional algorithm takes this booster. It cannot follow splits on native categories."""
    kind = type(model).__name__
    if len(getattr(model, "classes_", ())) > 2:
        return False
    if kind.startswith("GradientBoosting"):
        return model.init is None
    if kind.startswith("HistGradientBoosting"):
        return model.is_categorical_ is None
    if kind == "XGBClassifier":
        return model.booster in (None, "gbtree") and "c" not in (model.get_booster().feature_types or [])
    if kind == "LGBMClassifier":
        return not model.booster_.pandas_categorical and not model.booster_.params.get("categorical_column")
    if kind == "CatBoostClassifier":
        return not model.get_cat_feature_indices() and model.get_all_params()["grow_policy"] == "SymmetricTree"
    return False
