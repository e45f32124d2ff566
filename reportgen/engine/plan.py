"""Checks a spec against its data, and prepares all that a run needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from reportgen.checks import check_limits
from reportgen.data.columns import Columns
from reportgen.data.prepare import Needs, prepare
from reportgen.data.rows import Dataset
from reportgen.data.sources import open_columns
from reportgen.errors import Problems
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.common.own_cases import own_pairings
from reportgen.evaluations.evidence import Pairing, pairings
from reportgen.pipeline.fitting import Pipeline
from reportgen.pipeline.inputs import ModelInputs, choose_inputs, match_models
from reportgen.spec.parse import Spec, standard_evaluations


@dataclass(frozen=True)
class Plan:
    """A spec that agrees with its data. Nothing has been fitted."""

    spec: Spec
    columns: Columns
    inputs: ModelInputs
    dataset: Dataset
    pipelines: list[Pipeline]
    pairings: list[Pairing]
    own_pairings: list[Pairing]  # of existing models, on the cases that only other models' missing scores removed
    evaluations: dict[str, Evaluation]


def make_plan(spec: Spec, data: pd.DataFrame | Path | None, problems: Problems) -> Plan:
    """Raises the problems found so far together with those that the data shows."""
    with problems.gathering():
        columns = open_columns(spec.data, spec.samples, spec.uses(), spec.folder, data)
        columns.check_names(spec.uses(), spec.document.get("binning", {}), problems)
    problems.raise_any()
    evaluations = standard_evaluations() if spec.evaluations is None else spec.evaluations
    uses = spec.evaluation_uses(evaluations)
    if spec.evaluations is None:  # the standard pack does without a column that a file lacks or garbles
        uses = [use for use in uses if columns.readable(use.name, use.kind)]
    inputs = choose_inputs(
        columns,
        spec.models,
        spec.binning,
        spec.split.uses() if spec.split else [],
        uses,
        describing=any(each.reads_features(spec.several_samples) for each in evaluations.values()),
        later=[name for each in evaluations.values() for name in each.later_columns()],
    )
    dataset = prepare(columns, spec.split, spec.samples, inputs.needs, spec.report.seed)
    models, dataset = match_models(spec.models, columns, dataset)
    pipelines = [
        Pipeline(name, model, inputs.features.get(name, []), inputs.binners[name]) for name, model in models.items()
    ]
    paired = list(pairings(pipelines, dataset))
    for pipeline in pipelines:
        with problems.gathering():
            pipeline.check(dataset.reference.rows)
        pipeline.check_features(dataset.reference.rows, problems)
    if spec.evaluations is None:
        evaluations = {name: each for name, each in evaluations.items() if each.select(paired)}
    for name, evaluation in evaluations.items():
        evaluation.take_binnings(inputs.binnings)
        evaluation.check(f"evaluations.{name}", paired, problems)
    check_limits(spec.checks, reported(paired, evaluations), evaluations, problems)
    problems.raise_any()
    own = [each for pipeline in pipelines for each in _on_own_cases(pipeline, paired, spec, columns, inputs.needs)]
    columns.forget()
    return Plan(spec, columns, inputs, dataset, pipelines, paired, own, evaluations)


def _on_own_cases(
    pipeline: Pipeline, paired: Sequence[Pairing], spec: Spec, columns: Columns, needs: Needs
) -> list[Pairing]:
    """Prepare the data again without the other models' scores, if an existing model loses cases to them."""
    own = pipeline.model.score_columns(f"models.{pipeline.name}")
    others = [score.use for score in needs.scores if score not in own]
    if pipeline.model.learns or not any(columns.get(use.name, use.kind).hasnans for use in others):
        return []
    alone = prepare(columns, spec.split, spec.samples, replace(needs, scores=own), spec.report.seed)
    models, alone = match_models({pipeline.name: spec.models[pipeline.name]}, columns, alone)
    shared = [each.sample for each in paired if each.pipeline is pipeline]
    return list(own_pairings(replace(pipeline, model=models[pipeline.name]), alone, shared))


def reported(paired: Sequence[Pairing], evaluations: Mapping[str, Evaluation]) -> list[Pairing]:
    """With the samples that evaluations make themselves."""
    return [*paired, *(each for evaluation in evaluations.values() for each in evaluation.further_pairings(paired))]
