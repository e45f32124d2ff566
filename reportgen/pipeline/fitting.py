"""fit(rows, seed): everything that is learned from training rows, in one call that can be repeated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from reportgen.data.rows import Dataset, Rows
from reportgen.draft import Draft
from reportgen.errors import mistake
from reportgen.features.binning import Bins
from reportgen.models.base import CannotFit, FittedModel, Model, Predictor, Setting
from reportgen.stats.estimates import Floats


@dataclass(frozen=True)
class Pipeline:
    name: str
    model: Model
    features: list[str]
    binnings: Mapping[str, Bins]

    @property
    def title(self) -> str:
        return self.model.title or self.name

    def with_bins(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(
            **{name: self.binnings[name].assign(frame) for name in self.features if name in self.binnings}
        )

    def check(self, rows: Rows) -> None:
        """Refuses rows that the model cannot learn from, without fitting it."""
        key = f"models.{self.name}"
        if rows.weighted and not self.model.takes_weights:
            raise mistake(key, "this kind of model cannot take data.weight or data.population_event_rate.")
        if (rows.count != 1).any() and not self.model.takes_counts:
            raise mistake(key, "this kind of model cannot take data.count; give it one row for each case.")
        if isinstance(self.model, FittedModel) and rows.events in (0, rows.cases):
            raise mistake(
                key,
                f"it cannot be fitted: the training rows hold no {'non-events' if rows.events else 'events'}.",
            )

    def fit(self, rows: Rows, seed: int) -> "Fitted":
        self.check(rows)
        try:
            return Fitted(self, self.model.fit(rows.with_frame(self.with_bins(rows.frame)), self.features, seed))
        except CannotFit as error:
            raise mistake(f"models.{self.name}", str(error)) from error


@dataclass(frozen=True)
class Fitted:
    pipeline: Pipeline
    predictor: Predictor

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self.predictor.predict(self.pipeline.with_bins(frame))

    def describe(self, dataset: Dataset) -> Draft:
        pipeline = self.pipeline
        draft = Draft(f"models.{pipeline.name}", pipeline.title, level=2, comment=pipeline.model.comment)
        samples = {
            name: replace(sample, rows=sample.rows.with_frame(pipeline.with_bins(sample.rows.frame)))
            for name, sample in dataset.samples.items()
        }
        titles = {name: bins.options.title for name, bins in pipeline.binnings.items() if bins.options.title}
        labels = replace(dataset.labels, words=titles | dataset.labels.words)
        self.predictor.describe(
            draft, Setting(pipeline.name, pipeline.title, replace(dataset, samples=samples, labels=labels))
        )
        return draft
