"""A model's fit and its section, from the cache when nothing that they depend on has changed."""

from dataclasses import replace

from reportgen.cache import remembered
from reportgen.data.rows import Dataset, Rows
from reportgen.draft import Draft
from reportgen.models.base import FittedModel
from reportgen.pipeline.exhibits import describe_model
from reportgen.pipeline.fitting import Fitted, Pipeline
from reportgen.workers import workplace


def fit_or_recall(pipeline: Pipeline, rows: Rows, seed: int) -> Fitted:
    rows = pipeline.narrowed(rows)
    if not (workplace().cache and isinstance(pipeline.model, FittedModel)):
        return pipeline.fit(rows, seed)
    # The rows are quick to make again, and are not ours to keep.
    stored = remembered(("fit", pipeline, rows, seed), lambda: replace(pipeline.fit(rows, seed), rows=None))  # type: ignore[arg-type]
    return replace(stored, pipeline=pipeline, rows=pipeline.rows_behind(stored, rows, seed))


def describe_or_recall(fitted: Fitted, dataset: Dataset, seed: int) -> Draft:
    """Some kinds fit again in order to describe themselves."""
    pipeline = fitted.pipeline
    if not isinstance(pipeline.model, FittedModel):
        return describe_model(fitted, dataset)
    samples = {name: replace(each, rows=pipeline.narrowed(each.rows)) for name, each in dataset.samples.items()}
    seen = replace(dataset, samples=samples, pooled=None, features=[])
    draft = remembered(("section", pipeline, pipeline.title, seen, seed), lambda: describe_model(fitted, seen))
    return replace(draft, comment=pipeline.model.comment)
