"""A spec in, Results out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reportgen.checks import check_limits, describe_checks, run_checks
from reportgen.cover import cover, describe_models, provenance
from reportgen.data.columns import Columns
from reportgen.data.exhibits import describe_data
from reportgen.data.options import Use
from reportgen.data.prepare import prepare
from reportgen.data.rows import Dataset
from reportgen.data.sources import open_columns
from reportgen.errors import InputError, Problems
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.evidence import Evidence, Pairing, Scored, pairings
from reportgen.evaluations.headline import describe_performance
from reportgen.evaluations.resampled import corrected_rows
from reportgen.features.exhibits import describe_binnings
from reportgen.pipeline.exhibits import describe_kinds
from reportgen.pipeline.fitting import Pipeline
from reportgen.pipeline.inputs import Inputs, choose_inputs
from reportgen.pipeline.recall import describe_or_recall, fit_or_recall
from reportgen.results import ModelInfo, Results, SampleInfo, worst
from reportgen.spec import Spec, standard_evaluations
from reportgen.workers import Progress as Progress
from reportgen.workers import reporting


@dataclass(frozen=True)
class Plan:
    """A spec that agrees with its data. Nothing has been fitted."""

    spec: Spec
    columns: Columns
    inputs: Inputs
    dataset: Dataset
    pipelines: list[Pipeline]
    pairings: list[Pairing]
    evaluations: dict[str, Evaluation]


def plan(spec: Spec, data: pd.DataFrame | Path | None, problems: Problems) -> Plan:
    """Raises the problems found so far together with those that the data shows."""
    with problems.gathering():
        columns = open_columns(spec.data, spec.samples, spec.uses(), spec.folder, data)
        columns.check_names(spec.uses(), spec.document.get("binning", {}), problems)
    problems.raise_any()
    evaluations = standard_evaluations() if spec.evaluations is None else spec.evaluations
    uses = spec.evaluation_uses(evaluations)
    if spec.evaluations is None:
        uses = [use for use in uses if _readable(columns, use)]
    inputs = choose_inputs(
        columns,
        spec.models,
        spec.binning,
        spec.split.uses() if spec.split else [],
        uses,
        describing=any(each.reads_features(spec.several_samples) for each in evaluations.values()),
    )
    dataset = prepare(columns, spec.split, spec.samples, inputs.needs, spec.report.seed)
    pipelines = [
        Pipeline(name, model.matched(f"models.{name}", columns), inputs.features.get(name, []), inputs.binners[name])
        for name, model in spec.models.items()
    ]
    paired = list(pairings(pipelines, dataset))
    for pipeline in pipelines:
        with problems.gathering():
            pipeline.check(dataset.reference.rows)
        rows = dataset.reference.rows  # a binned feature may have its column's name, but is not that column
        rows = rows.with_frame(rows.frame.drop(columns=[*pipeline.binners], errors="ignore"))
        pipeline.model.check_features(f"models.{pipeline.name}", rows, pipeline.features, problems)
    if spec.evaluations is None:
        evaluations = {name: each for name, each in evaluations.items() if each.select(paired)}
    for name, evaluation in evaluations.items():
        evaluation.take_binnings(inputs.binnings)
        evaluation.check(f"evaluations.{name}", paired, problems)
    check_limits(spec.checks, _reported(paired, evaluations), evaluations, problems)
    problems.raise_any()
    columns.forget()
    return Plan(spec, columns, inputs, dataset, pipelines, paired, evaluations)


def _reported(paired: Sequence[Pairing], evaluations: Mapping[str, Evaluation]) -> list[Pairing]:
    return [*paired, *(each for evaluation in evaluations.values() for each in evaluation.further_pairings(paired))]


def _readable(columns: Columns, use: Use) -> bool:
    """The standard pack does without a column that a file lacks or garbles."""
    try:
        columns.require(use.name)
        columns.get(use.name, use.kind)
    except InputError:
        return False
    return True


def run(plan: Plan, progress: Progress) -> Results:
    with reporting(progress):
        return _run(plan, progress)


def _run(plan: Plan, progress: Progress) -> Results:
    spec, dataset, seed = plan.spec, plan.dataset, plan.spec.report.seed
    fitted = fit_or_recall(plan.pipelines, dataset.reference.rows, seed)
    scored = [Scored.of(each, fitted[each.model]) for each in plan.pairings]
    evidence = Evidence.of([each for each in scored if each.sample.outcomes], scored, seed)

    described = [
        describe_data(dataset, plan.columns),
        *describe_binnings(plan.inputs.binnings, dataset),
        describe_kinds(describe_models(plan.pipelines, plan.inputs, dataset), list(fitted.values())),
        *(describe_or_recall(model, dataset, seed) for model in fitted.values()),
    ]
    judged = []
    for name, evaluation in plan.evaluations.items():
        progress(f"Evaluating {name}")
        judged.append(evaluation.run(name, spec.kind("evaluations", name), scored, seed))
    corrected = corrected_rows(metric for draft in judged for metric in draft.metrics)
    judged.insert(0, describe_performance(scored, evidence, corrected))
    reported = _reported(scored, plan.evaluations)

    measures = spec.measures(plan.evaluations.values())
    performance, description = ([metric for draft in part for metric in draft.metrics] for part in (judged, described))
    checks = run_checks(
        spec.checks, performance, description, measures, reported, plan.evaluations, plan.dataset.labels
    )
    advisories = [advisory for draft in judged for advisory in draft.advisories]
    drafts = [describe_checks(checks, advisories, spec.checks, measures, plan.dataset.labels), *described, *judged]
    origin = provenance(spec, plan.columns)
    return Results(
        status=worst(check.status for check in checks),
        advice=worst(advisory.status for advisory in advisories),
        metric_list=performance + description,
        table_map={name: table for draft in drafts for name, table in draft.tables.items()},
        checks=checks,
        advisories=advisories,
        notes=[note for draft in drafts for note in draft.notes],
        provenance=origin,
        cover=cover(spec, dataset, evidence, origin, corrected),
        models={each.name: ModelInfo(title=each.title, kind=spec.kind("models", each.name)) for each in plan.pipelines},
        samples={each.sample.name: SampleInfo(title=each.sample.title) for each in reported},
        measures=measures,
        sections=[draft.section() for draft in drafts],
        attachments={name: text for draft in drafts for name, text in draft.attachments.items()},
        methods={title: text for draft in drafts for title, text in draft.methods.items()},
    )
