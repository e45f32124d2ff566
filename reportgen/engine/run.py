"""A plan in, Results out."""

from reportgen.checks import describe_checks, run_checks
from reportgen.data.section import describe_data
from reportgen.engine.cover import cover, describe_models, provenance
from reportgen.engine.plan import Plan, reported
from reportgen.evaluations.common.resampled import corrected_rows
from reportgen.evaluations.evidence import Evidence, Scored
from reportgen.evaluations.performance.section import describe_performance
from reportgen.features.section import describe_binnings
from reportgen.pipeline.cached import describe_with_cache, fit_with_cache
from reportgen.pipeline.section import describe_kinds
from reportgen.results import ModelInfo, Results, SampleInfo, worst
from reportgen.workers import Progress, reporting


def run(plan: Plan, progress: Progress) -> Results:
    with reporting(progress):
        return _run(plan, progress)


def _run(plan: Plan, progress: Progress) -> Results:
    spec, dataset, seed = plan.spec, plan.dataset, plan.spec.report.seed
    fitted = fit_with_cache(plan.pipelines, dataset.reference.rows, seed)
    scored = [Scored.of(each, fitted[each.model]) for each in plan.pairings]
    evidence = Evidence.of([each for each in scored if each.sample.outcomes], scored, seed)
    # These models learn nothing, so their fit is free.
    own = [Scored.of(each, each.pipeline.fit(each.dataset.reference.rows, seed)) for each in plan.own_pairings]

    described = [
        describe_data(dataset, plan.columns),
        *describe_binnings(plan.inputs.binnings, dataset),
        describe_kinds(describe_models(plan.pipelines, plan.inputs, dataset), list(fitted.values())),
        *(describe_with_cache(model, dataset, seed) for model in fitted.values()),
    ]
    judged = []
    for name, evaluation in plan.evaluations.items():
        progress(f"Evaluating {name}")
        judged.append(evaluation.run(name, spec.kind("evaluations", name), scored, seed))
    corrected = corrected_rows(metric for draft in judged for metric in draft.metrics)
    said = [note.text for draft in judged for note in draft.notes]
    judged.insert(0, describe_performance(scored, evidence, corrected, own, said))
    paired = reported(scored, plan.evaluations)

    measures = spec.measures(plan.evaluations.values())
    performance, description = ([metric for draft in part for metric in draft.metrics] for part in (judged, described))
    checks = run_checks(spec.checks, performance, description, measures, paired, own, plan.evaluations, dataset.labels)
    advisories = [advisory for draft in judged for advisory in draft.advisories]
    drafts = [describe_checks(checks, advisories, spec.checks, measures, dataset.labels), *described, *judged]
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
        cover=cover(spec, dataset, evidence, origin, corrected, own),
        models={each.name: ModelInfo(title=each.title, kind=spec.kind("models", each.name)) for each in plan.pipelines},
        samples={each.sample.name: SampleInfo(title=each.sample.title) for each in [*paired, *own]},
        measures=measures,
        sections=[draft.section() for draft in drafts],
        attachments={name: text for draft in drafts for name, text in draft.attachments.items()},
        methods={title: text for draft in drafts for title, text in draft.methods.items()},
    )
