"""SHAP values from the shap package: one for each case and original column, on the pack's own output."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.disclosure import private
from reportgen.errors import input_error
from reportgen.evaluations.common.background import BackgroundCases
from reportgen.evaluations.common.model_view import ModelView, OutputScale, changed
from reportgen.pipeline.selection import with_bins
from reportgen.stats.estimates import Bools, Floats, logistic

BLOCK = 25_000  # rows that are predicted together
BATCH = 25  # cases that share a draw of coalitions
PROBES = 300
TREE_LIBRARIES = ("sklearn.ensemble", "sklearn.tree", "xgboost", "lightgbm", "catboost")
AVERAGED_TREES = ("RandomForest", "ExtraTree", "DecisionTree")
MOST_NODES = 2**15 - 1  # shap's interventional algorithm numbers a tree's nodes with 16 bits
TOLERANCE = 1e-4  # trees are explained in single precision, and imported models often predict in it
SMALL_STEP = 1e-7
_GLOBAL_GENERATOR = threading.Lock()


class Values(NamedTuple):
    values: Floats  # by case and feature
    base: float
    explainer: str
    exact: bool
    background: int  # its cases
    stretched: bool = False  # along the model's calibration curve


@dataclass(frozen=True)
class Explainer:
    subject: ModelView
    scale: OutputScale
    seed: int

    def output(self, frame: pd.DataFrame) -> Floats:
        return self.subject.output(frame, self.scale)

    def is_additive(self, training: BackgroundCases) -> bool:
        """Tried on cases whose features are each taken from a different one."""
        random = np.random.default_rng([self.seed, 8])
        donors = {feature.key: random.integers(len(training.frame), size=PROBES) for feature in self.subject.features}
        mixed = pd.DataFrame(
            {slot: training.frame[slot].array.take(donors[f.key]) for f in self.subject.features for slot in f.slots}
        )
        return self._terms(mixed, self._anchor(training)) is not None

    def linear(self, parts: list[pd.DataFrame], training: BackgroundCases) -> list[Values] | None:
        """For a model that is a sum of one term for each column, however curved or binned that term is."""
        from shap import LinearExplainer, maskers

        anchor, frames = self._anchor(training), [training.frame, *parts]
        found = [terms for frame in frames if (terms := self._terms(frame, anchor)) is not None]
        if len(found) < len(frames):
            return None
        model = (np.ones(len(self.subject.features)), self.output(anchor)[0])
        explainer = LinearExplainer(model, maskers.Independent((training.share @ found[0])[None]))
        base = float(explainer.expected_value)
        return [Values(explainer.shap_values(terms), base, "linear", True, len(found[0])) for terms in found[1:]]

    def _anchor(self, training: BackgroundCases) -> pd.DataFrame:
        """A safe case, since a probability holds its log-odds precisely near 0 but not near 1."""
        some = training.frame.iloc[:PROBES]
        return some.iloc[[np.argsort(self.output(some).round(10), kind="stable")[len(some) // 10]]]

    def _terms(self, cases: pd.DataFrame, anchor: pd.DataFrame) -> Floats | None:
        """What each feature's value adds to the anchor's output, if those parts make up every case's output."""
        start = self.output(anchor)[0]
        terms = np.column_stack([self.output(frame) - start for frame in self._swapped(cases, anchor)])
        return terms if self._adds_up(start + terms.sum(axis=1), cases) else None

    def _swapped(self, cases: pd.DataFrame, anchor: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """For each feature, copies of the anchor with the cases' values of that one."""
        copies = anchor.take(np.zeros(len(cases), int))
        return (changed(copies, {slot: cases[slot].array for slot in each.slots}) for each in self.subject.features)

    def _adds_up(self, sums: Floats, cases: pd.DataFrame) -> bool:
        return self.error(sums, cases) <= TOLERANCE * (1 if self.scale == "logit" else float(np.abs(sums).max()))

    def error(self, sums: Floats, cases: pd.DataFrame) -> float:
        """The largest gap between these and the outputs. Log-odds beyond what a probability can hold are excused."""
        output = self.output(cases)
        gaps = np.abs(sums - output)
        if self.scale == "logit" and np.abs(output).max() > 13:
            gaps[(np.abs(output) > 13) & (np.abs(logistic(sums) - self.subject.output(cases)) < 1e-12)] = 0
        return float(gaps.max())

    def trees(self, cases: pd.DataFrame, background: BackgroundCases) -> Values | None:
        """Explain an ensemble that the package can read. Return None unless the output is linear in the trees' own."""
        from shap import TreeExplainer, maskers

        if np.ptp(background.share):  # it cannot weight them
            return None
        owned = self._owned_inputs(pd.concat([cases, background.frame]))
        if owned.sum(axis=1).max() > 1:  # an input that is made of several features has no one owner
            return None
        inputs, others = (_single(self._tree_inputs(each)) for each in (cases, background.frame))
        with _reporting_failure(self.subject), warnings.catch_warnings(action="ignore"):
            masker = maskers.Independent(others, max_samples=len(others))
            explainer = TreeExplainer(tree_model(self.subject), masker, feature_perturbation="interventional")
            if explainer.model.children_left.shape[1] > MOST_NODES:
                return None
            # It would round thresholds to single precision, and so send a value just above one the wrong way.
            exact, rounded = explainer.model.thresholds, explainer.model.thresholds.astype(np.float32)
            exact[:] = np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded)
            # Longer calls print a progress bar.
            parts = np.array_split(inputs, -(-len(inputs) // BATCH))
            values = np.concatenate([explainer.shap_values(part, check_additivity=False) for part in parts])
        values = (values[..., -1] if values.ndim == 3 else values) @ owned
        if self.scale == "probability" and self.subject.fitted.calibration:
            return self._stretched(values, cases, background)
        base, sums = float(background.share @ self.output(background.frame)), values.sum(axis=1)
        slope = sums @ (self.output(cases) - base) / (sums @ sums or 1)
        found = Values(slope * values, base, "tree", bool(owned.sum(axis=0).max() <= 1), len(others))
        return found if self._adds_up(base + slope * sums, cases) else None

    def _stretched(self, values: Floats, cases: pd.DataFrame, background: BackgroundCases) -> Values | None:
        """Carry the trees' values through a calibration curve, by its slope between each case and the average."""
        fitted, sums = self.subject.fitted, values.sum(axis=1)
        own, theirs = (fitted.predictor.predict(with_bins(each, fitted.bins)) for each in (cases, background.frame))
        average = float(background.share @ theirs)
        slope = sums @ (own - average) / (sums @ sums or 1)
        if np.abs(average + slope * sums - own).max() > TOLERANCE:
            return None
        # A case at the average needs the curve's slope there.
        steps = np.where(np.abs(slope * sums) < SMALL_STEP, SMALL_STEP, slope * sums)
        base = float(fitted.adjust(np.array([average]))[0])
        stretch = slope * (fitted.adjust((average + steps).clip(0, 1)) - base) / steps
        return Values(stretch[:, None] * values, base, "tree", False, len(background.frame), stretched=True)

    def _tree_inputs(self, frame: pd.DataFrame) -> Floats:
        fitted: Any = self.subject.fitted
        return np.asarray(fitted.predictor.final_inputs(with_bins(frame, fitted.bins)), dtype=float)

    def _owned_inputs(self, cases: pd.DataFrame) -> Bools:
        """For each input of the trees, the features that change it: a category may have many indicators."""
        inputs = (np.nan_to_num(self._tree_inputs(each), nan=np.pi) for each in self._swapped(cases, cases.iloc[:1]))
        return np.column_stack([(each != each[0]).any(axis=0) for each in inputs])

    def kernel(self, cases: pd.DataFrame, background: BackgroundCases, coalitions: int) -> Values:
        """For any model. The package sees only which features are known, so text and large numbers are safe from it."""
        from shap import KernelExplainer

        played = self._influential(cases, background)
        base, size = float(background.share @ self.output(background.frame)), int(played.sum())

        def batch(start: int) -> Floats:
            some = cases.iloc[start : start + BATCH]

            def worth(known: Floats) -> Floats:
                everything = np.zeros((len(known), len(played)), bool)
                everything[:, played] = known
                return self._worth(some, background, everything)

            with _seeded([self.seed % 2**32, start]):
                explainer = KernelExplainer(worth, np.zeros((1, size)))
                found = explainer.shap_values(np.ones((1, size)), nsamples=coalitions, l1_reg=0, silent=True)
            return np.reshape(found, (size, len(some))).T

        values = np.zeros((len(cases), len(played)))
        if size:
            values[:, played] = np.concatenate(self.subject.spread(batch, range(0, len(cases), BATCH), "SHAP values"))
        return Values(values, base, "kernel", 2**size - 2 <= coalitions, len(background.frame))

    def _influential(self, cases: pd.DataFrame, background: BackgroundCases) -> Bools:
        """Sampling would give small, false values to the features that a tree or a selection never uses."""
        alone = np.eye(len(self.subject.features), dtype=bool)
        idle = np.ones(len(alone), bool)
        for some in (cases.iloc[:2], cases):  # the first few settle it for most features, cheaply
            if idle.any():
                ends = np.array([[False], [True]]).repeat(len(alone), axis=1)
                worth = self._worth(some, background, np.vstack([ends, alone[idle], ~alone[idle]]))
                gaps = np.abs(worth[2:].reshape(2, -1, len(some)) - worth[:2, None])
                idle[idle] = gaps.max(axis=(0, 2)) < 1e-12
        if idle.any() and self.error(self._worth(cases, background, ~idle[None])[0], cases) > 1e-9:
            return np.ones(len(alone), bool)  # they matter together
        return ~idle

    def _worth(self, cases: pd.DataFrame, background: BackgroundCases, known: Bools) -> Floats:
        """For each coalition and case, the mean output when the other features are those of the background."""
        pairs, others = len(cases) * len(background.frame), len(background.frame)
        own, theirs = _plain(cases), _plain(background.frame)
        found, types = [], cases.dtypes.to_dict()
        for start in range(0, len(known), together := max(BLOCK // pairs, 1)):
            some, columns = known[start : start + together], {}
            for feature, kept in zip(self.subject.features, some.T, strict=True):
                for slot in feature.slots:
                    mixed = np.empty((len(some), len(cases), others), own[slot].dtype)
                    mixed[kept], mixed[~kept] = own[slot][:, None], theirs[slot]
                    columns[slot] = _typed(mixed.ravel(), types[slot])
            output = self.output(pd.DataFrame(columns, copy=False))
            found.append(output.reshape(len(some), len(cases), others) @ background.share)
        return np.concatenate(found)


def _single(values: Floats) -> Floats:
    return values.astype(np.float32).astype(float)


def _plain(frame: pd.DataFrame) -> dict[Any, np.ndarray]:
    return {slot: (each if each.dtype.kind == "f" else each.cat.codes).to_numpy() for slot, each in frame.items()}


def _typed(plain: np.ndarray, dtype: Any) -> Any:
    return plain if dtype.kind == "f" else pd.Categorical.from_codes(plain, dtype=dtype, validate=False)


def tree_model(subject: ModelView) -> Any:
    """Return the trees behind the model, if the package can read them. Its predictor then has `final_inputs`."""
    model = getattr(subject.fitted.predictor, "estimator", None)
    return model if type(model).__module__.startswith(TREE_LIBRARIES) and _readable(model) else None


def _readable(model: Any) -> bool:
    """Return whether the interventional algorithm takes this model. It cannot follow splits on native categories."""
    kind = type(model).__name__
    if kind.startswith(AVERAGED_TREES):
        return True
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


@contextmanager
def _reporting_failure(subject: ModelView) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # the package raises errors of many kinds
        raise input_error(
            f"models.{subject.fitted.pipeline.name}",
            f"the shap package's tree explainer failed on it: {private(error)}. "
            'To explain it from its predictions alone, give the shap evaluation explainer = "kernel".',
        ) from error


@contextmanager
def _seeded(seed: list[int]) -> Iterator[None]:
    """The package draws from NumPy's global generator, which the caller owns and a Dask worker's threads share."""
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
