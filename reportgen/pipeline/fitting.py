"""fit(rows, seed): everything that is learned from training rows, in one call that can be repeated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.censoring import with_censored
from reportgen.data.folds import fold_indices, with_folds
from reportgen.data.rows import Rows
from reportgen.errors import InputError, Problems, input_error
from reportgen.features.bins import Binner, Bins
from reportgen.models.base import CannotFit, FittedModel, Model, Predictor
from reportgen.models.common.binned import BinnedModel
from reportgen.models.common.calibrated import CalibratedModel
from reportgen.models.common.folds import in_several_folds
from reportgen.models.common.scale import Scale
from reportgen.pipeline.balancing import balanced
from reportgen.pipeline.recalibration import IsotonicMap, LogisticMap, OddsShift, learn_calibration, learn_recalibration
from reportgen.pipeline.repeats import repeated_cases
from reportgen.pipeline.selection import FeatureSelection, select_features, with_bins
from reportgen.pipeline.tuning import TuningResults
from reportgen.stats.estimates import Floats, Ints
from reportgen.workers import spread

CALIBRATION_FOLDS = 3
PROBES = 2000  # rows that show whether predictions vary


@dataclass(frozen=True)
class Pipeline:
    name: str
    model: Model
    features: list[str]  # a fit may keep only the top ones
    binners: Mapping[str, Binner]  # of those that are binned

    @property
    def title(self) -> str:
        return self.model.title or self.name

    @property
    def scale(self) -> Scale:
        return replace(self.model.risk_scale(), recalibrated=bool(self.model.recalibrate))

    def narrowed(self, rows: Rows) -> Rows:
        """With only the columns that it reads, so that no other model's needs can change its fit or its cache key."""
        if not isinstance(self.model, FittedModel):
            return rows
        slots = [self.binners[name].use.slot if name in self.binners else name for name in self.features]
        follow_up = rows.follow_up
        if follow_up and follow_up.everyone:
            follow_up = replace(follow_up, everyone=self.narrowed(follow_up.everyone))
        return replace(rows, frame=rows.frame[list(dict.fromkeys(slots))], follow_up=follow_up)

    def check(self, rows: Rows) -> None:
        """Refuses rows that the model cannot learn from, without fitting it."""
        key = f"models.{self.name}"
        if rows.weighted and not self.model.takes_weights:
            raise input_error(
                key, "this kind of model cannot take data.weight, data.population_event_rate or data.time."
            )
        if self.model.takes_censored and rows.follow_up is None:
            raise input_error(key, "this kind of model needs data.time and data.horizon.")
        if not self.model.takes_counts and (rows.count != 1).any():
            raise input_error(key, "this kind of model cannot take data.count; give it one row for each case.")
        if self.model.learns and not 0 < np.count_nonzero(rows.outcome) < len(rows.outcome):
            raise input_error(
                key,
                f"it cannot be fitted: the training rows hold no {'non-events' if rows.events else 'events'}.",
            )

    def check_features(self, rows: Rows, problems: Problems) -> None:
        # A binned feature may have its column's name, but is not that column.
        unbinned = rows.with_frame(rows.frame.drop(columns=[*self.binners], errors="ignore"))
        self.model.check_features(f"models.{self.name}", unbinned, self.features, problems)

    def fit(self, rows: Rows, seed: int) -> "Fitted":
        """Tunes, fits and recalibrates. Raises InputError if these rows are beyond the model."""
        self.check(rows)
        try:
            return self._fit(rows, seed)
        except CannotFit as error:
            raise input_error(f"models.{self.name}", str(error)) from error

    def _fit(self, rows: Rows, seed: int) -> "Fitted":
        model, chosen, trials, held_out = self.model, self, None, None
        if isinstance(model, FittedModel) and model.cross_validated:
            rows = in_several_folds(rows, seed, "leave out tune and recalibrate")
            candidates = [replace(self, model=each) for each in model.candidates()]
            predictions = _out_of_fold(candidates, rows, list(fold_indices(rows)), seed)
            probabilities = [np.asarray(model.risk_scale().probability(risk)) for risk in predictions]
            trials = TuningResults.of(model.grid(), model.tune_by, probabilities, rows) if model.tune else None
            best = trials.best if trials else 0
            chosen, held_out = candidates[best], predictions[best]
        fitted = replace(chosen._fit_once(rows, seed), pipeline=self, trials=trials)
        if model.recalibrate is None:
            return replace(fitted, calibration=chosen._calibration(fitted, rows, seed))
        risk = fitted.predict(rows.frame) if held_out is None else held_out
        return replace(fitted, recalibration=learn_recalibration(model.recalibrate, risk, rows, model.risk_scale()))

    def _fit_once(self, rows: Rows, seed: int) -> "Fitted":
        """Bins, picks features, balances and fits."""
        self.check(rows)
        model = self.model
        features, bins, choice = select_features(model, self.features, self.binners, rows, seed)
        rows, correction = _to_learn_from(model, rows, bins, seed)
        predictor = model.fit_bins(rows, bins) if isinstance(model, BinnedModel) else model.fit(rows, features, seed)
        return Fitted(self, model, features, bins, predictor, rows, correction, choice=choice)

    def _calibration(self, fitted: "Fitted", rows: Rows, seed: int) -> LogisticMap | None:
        """Return the curve that a model needs by default, or None if it needs none or the rows are too few."""
        model = self.model
        if not (isinstance(model, CalibratedModel) and model.correct_probabilities and model.needs_calibration):
            return None
        if not np.ptp(fitted.predict(rows.frame.iloc[:: len(rows.count) // PROBES + 1])):
            return None  # Bayes' rule is exact for a model that ranks no case above another
        repeats = repeated_cases(self.narrowed(rows)) if rows.group is None and rows.person is None else None
        if repeats is None and (found := model.held_out(fitted.predictor, fitted.rows, seed)):
            # Balanced rows are weighted back to the training event rate.
            risk, held = found
            factor = fitted.correction.factor if fitted.correction else 1
            weight = np.where(held.outcome, factor, 1) * held.weight
            return learn_calibration(fitted.adjust(risk), replace(held, weight=weight))
        if repeats is not None:
            rows = replace(rows, group=repeats, fold=None)
        elif rows.group is None:  # a repeated id must not straddle the folds either
            rows = replace(rows, group=rows.person)
        try:
            rows = in_several_folds(rows, seed, "set correct_probabilities = false")
            merged = replace(rows, fold=np.asarray(rows.fold) % CALIBRATION_FOLDS)
            [risk] = _out_of_fold([replace(self, model=model.quicker())], rows, list(fold_indices(merged)), seed)
        except CannotFit:
            return None
        return learn_calibration(risk, rows)

    def rows_behind(self, fitted: "Fitted", rows: Rows, seed: int) -> Rows:
        """What `fit(rows, seed)` gave the predictor to learn from."""
        if isinstance(self.model, FittedModel) and self.model.cross_validated:
            rows = with_folds(rows, seed)
        return _to_learn_from(fitted.model, rows, fitted.bins, seed)[0]


def _to_learn_from(model: Model, rows: Rows, bins: Mapping[str, Bins], seed: int) -> tuple[Rows, OddsShift | None]:
    rows = with_censored(rows) if model.takes_censored else rows
    rows = rows.with_frame(with_bins(rows.frame, bins))
    if not (isinstance(model, FittedModel) and model.balance):
        return rows, None
    resampled = balanced(with_folds(rows, seed), model.balance, seed, model.takes_weights)
    return resampled, OddsShift(rows.odds / resampled.odds) if model.correct_probabilities else None


def _out_of_fold(
    candidates: Sequence[Pipeline], rows: Rows, folds: Sequence[tuple[Ints, Ints]], seed: int
) -> list[Floats]:
    """Each candidate's prediction for every row, from a fit that did not see the row's fold."""

    def held_out(job: tuple[Pipeline, tuple[Ints, Ints]]) -> Floats:
        candidate, (learning, held) = job
        try:
            return candidate._fit_once(rows.take(learning), seed).predict(rows.frame.iloc[held])
        except InputError as error:
            raise CannotFit("its rows are too few to cross-validate: without one fold, an outcome is gone.") from error

    jobs = [(candidate, fold) for candidate in candidates for fold in folds]
    found = iter(spread(held_out, jobs, f"Cross-validating model {candidates[0].name}"))
    predictions: list[Floats] = [np.empty(len(rows.count)) for _ in candidates]
    for risk in predictions:
        for _, held in folds:
            risk[held] = next(found)
    return predictions


@dataclass(frozen=True)
class Fitted:
    pipeline: Pipeline
    model: Model  # the pipeline's, with the options that tuning chose
    features: list[str]
    bins: dict[str, Bins]  # of its binned features
    predictor: Predictor
    rows: Rows  # that the predictor learned from: binned, and balanced
    correction: OddsShift | None = None
    trials: TuningResults | None = None
    recalibration: LogisticMap | IsotonicMap | None = None
    choice: FeatureSelection | None = None
    calibration: LogisticMap | None = None  # of a kind that needs it, unless the spec asks for recalibration

    def predict(self, frame: pd.DataFrame) -> Floats:
        """Each row's risk on the pipeline's scale, from the columns as they were read."""
        return self.adjust(self.predictor.predict(with_bins(frame, self.bins)))

    def adjust(self, risk: Floats) -> Floats:
        """From the predictor's own output to the risk that the pack judges."""
        if self.pipeline.scale.unit == "points":  # a scorecard builds the correction into its points
            return risk
        risk = self.correction(risk) if self.correction else risk
        risk = self.calibration(risk) if self.calibration else risk
        return self.recalibration(risk) if self.recalibration else risk

    def probability(self, risk: Floats) -> Floats | None:
        """Points stay points when they are recalibrated; only their probabilities change."""
        if self.recalibration and self.pipeline.scale.unit == "points":
            return self.recalibration(risk)
        return self.pipeline.scale.probability(risk)
