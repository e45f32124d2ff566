"""Gives an existing model the data as they were read, and adds the inputs that it makes of them to every sample."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.rows import Dataset, Rows
from reportgen.errors import Problems
from reportgen.models.base import Model, OwnData
from reportgen.pipeline.screening import is_private, why_barred
from reportgen.stats.estimates import Ints


def match_models(models: Mapping[str, Model], columns: Columns, dataset: Dataset) -> tuple[dict[str, Model], Dataset]:
    """Return the models matched with the data, and the dataset with their own inputs in every sample's frame."""
    matched, slots, problems = dict(models), dict[str, pd.Series](), Problems()
    for name, model in models.items():
        if features := model.own_features:
            private = frozenset(feature for feature in features if is_private(columns, feature))
            barred = {feature: reason for feature in features if (reason := why_barred(columns, feature, ["ignore"]))}
            data = OwnData(columns, _row_positions(dataset), private, barred)
            with problems.gathering():
                matched[name], added = model.matched(f"models.{name}", data)
                slots |= added
    problems.raise_any()
    if not slots:
        return matched, dataset
    frame = pd.DataFrame(slots, copy=False)
    samples = {name: replace(sample, rows=_with_slots(sample.rows, frame)) for name, sample in dataset.samples.items()}
    pooled = dataset.pooled and replace(dataset.pooled, rows=_with_slots(dataset.pooled.rows, frame))
    return matched, replace(dataset, samples=samples, pooled=pooled)


def _row_positions(dataset: Dataset) -> Ints:
    """Return the positions in the data of all the samples' rows, censored ones included."""
    samples = [sample.rows for sample in dataset.samples.values()]
    whole_samples = [(rows.follow_up and rows.follow_up.everyone) or rows for rows in samples]
    return np.unique(np.concatenate([rows.frame.index for rows in whole_samples]))


def _with_slots(rows: Rows, slots: pd.DataFrame) -> Rows:
    follow_up = rows.follow_up
    if follow_up and follow_up.everyone:
        follow_up = replace(follow_up, everyone=_with_slots(follow_up.everyone, slots))
    return replace(rows, frame=pd.concat([rows.frame, slots.loc[rows.frame.index]], axis=1), follow_up=follow_up)
