"""A model's fit and its section, from the cache when nothing that they depend on has changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from reportgen.data.rows import Dataset, Rows
from reportgen.draft import Draft
from reportgen.models.base import FittedModel
from reportgen.pipeline.fitting import Fitted, Pipeline
from reportgen.pipeline.section import describe_model
from reportgen.runtime.cache import UNCACHED, cached, cached_each
from reportgen.workers import spread, workplace

FitJob = tuple[Pipeline, Rows, int]


def fit_with_cache(pipelines: Sequence[Pipeline], rows: Rows, seed: int) -> dict[str, Fitted]:
    jobs = [(each, each.narrowed(rows), seed) for each in pipelines if isinstance(each.model, FittedModel)]
    keys = [UNCACHED if _keeps_cases(job) else job for job in jobs]
    found = cached_each(keys, lambda missing: _fit_all([jobs[place] for place in missing]))
    fitted = {
        pipeline.name: replace(bare, pipeline=pipeline, rows=pipeline.rows_behind(bare, own, seed))
        for (pipeline, own, _), bare in zip(jobs, found, strict=True)
    }
    return {each.name: fitted.get(each.name) or each.fit(rows, seed) for each in pipelines}


def _keeps_cases(job: FitJob) -> bool:
    pipeline, rows, _ = job
    return any(each.keeps_cases(rows) for each in cast(FittedModel, pipeline.model).candidates())


def _fit_all(jobs: list[FitJob]) -> list[Fitted]:
    """A model that is cross-validated stays here, since its own folds can keep more workers busy."""
    single = [job for job in jobs if not cast(FittedModel, job[0].model).cross_validated]
    fitted = {job[0].name: each for job, each in zip(single, spread(_fit, single, "Fitting models"), strict=True)}
    return [fitted.get(job[0].name) or _fit(job) for job in jobs]


def _fit(job: FitJob) -> Fitted:
    """Fit, then drop the training rows and the pipeline's spellings of levels, so that the cache stores neither."""
    pipeline, rows, seed = job
    workplace().progress(f"Fitting model {pipeline.name}")
    return replace(pipeline.fit(rows, seed), rows=cast(Rows, None), pipeline=cast(Pipeline, None))


def describe_with_cache(fitted: Fitted, dataset: Dataset, seed: int) -> Draft:
    """Some kinds fit again in order to describe themselves."""
    pipeline = fitted.pipeline
    if not isinstance(pipeline.model, FittedModel):
        return describe_model(fitted, dataset)
    samples = {name: replace(each, rows=pipeline.narrowed(each.rows)) for name, each in dataset.samples.items()}
    seen = replace(dataset, samples=samples, pooled=None, features=[])
    draft = cached(("section", pipeline, pipeline.title, seen, seed), lambda: describe_model(fitted, seen))
    return replace(draft, comment=pipeline.model.comment)
