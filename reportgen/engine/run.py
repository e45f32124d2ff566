"""Runs a plan whose models are fitted: scores the samples, evaluates, checks, and assembles the `Results`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from reportgen.checks import EarlierFigures, describe_checks, run_checks
from reportgen.data.section import describe_data
from reportgen.draft import Draft, Row
from reportgen.engine.chapter_leads import chapter_leads
from reportgen.engine.chapters import arranged, layout
from reportgen.engine.cover import cover, cover_without_outcomes
from reportgen.engine.immaturity import IMMATURITY_HINT, immaturity_warning
from reportgen.engine.models_section import describe_models
from reportgen.engine.plan import Plan, with_further_pairings
from reportgen.engine.protected_inputs import warn_of_protected_inputs
from reportgen.engine.provenance import provenance
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.baselines import SHARES_TABLE
from reportgen.evaluations.common.distributions import store_distributions
from reportgen.evaluations.common.resampled import LEFT_OUT
from reportgen.evaluations.evidence import Evidence, Pairing, Scored
from reportgen.evaluations.performance.expected import describe_predictions
from reportgen.evaluations.performance.section import describe_performance
from reportgen.features.section import describe_binnings
from reportgen.pipeline.cached import describe_with_cache
from reportgen.pipeline.fitting import Fitted
from reportgen.pipeline.imputation_section import describe_imputation
from reportgen.pipeline.repeats import REPEATS_HINT
from reportgen.pipeline.section import describe_kinds
from reportgen.results import ModelInfo, Results, SampleInfo, overall_advice, worst
from reportgen.wording import vocabulary
from reportgen.workers import Progress, in_threads, reporting

# It is given each section as soon as that is finished, in results that hold only what its figures need.
Preview = Callable[[Results], None]


def run(plan: Plan, fitted: Mapping[str, Fitted], progress: Progress, preview: Preview | None = None) -> Results:
    """Return the plan's results, without the author's part or the house style. Each step is reported to `progress`."""
    with reporting(progress):
        return _run(plan, fitted, progress, preview)


def _models(plan: Plan) -> dict[str, ModelInfo]:
    return {each.name: ModelInfo(title=each.title, kind=plan.spec.kind("models", each.name)) for each in plan.pipelines}


def _samples(pairings: Iterable[Pairing]) -> dict[str, SampleInfo]:
    return {pairing.sample.name: SampleInfo(title=pairing.sample.title) for pairing in pairings}


def _previewed(plan: Plan, preview: Preview | None, draft: Draft) -> Draft:
    """Pass a finished section to `preview`, if there is one, and return it."""
    if preview:
        context: dict[str, Any] = {
            "models": _models(plan),
            "samples": _samples([*plan.pairings, *plan.own_pairings]),
            "vocabulary": dict(vocabulary()),
        }
        preview(Results.model_construct(sections=(draft.section(),), table_map=draft.tables, **context))
    return draft


def _evaluate(plan: Plan, scored: list[Scored], progress: Progress, finished: Callable[[Draft], Draft]) -> list[Draft]:
    """Return each evaluation's section, in the spec's order. On large data, those that can do so share the cores."""
    spec, evaluations = plan.spec, plan.evaluations
    drafts: dict[str, Draft] = {}

    def evaluate(name: str) -> None:
        progress(f"Evaluating {name}")
        drafts[name] = finished(evaluations[name].run(name, spec.kind("evaluations", name), scored, spec.report.seed))

    # Reading every feature takes longest, so it starts first. The headline metrics are kept for those that follow.
    shared = [name for name, evaluation in evaluations.items() if evaluation.thread_safe]
    longest = [name for name in shared if evaluations[name].reads_features(spec.several_samples)]
    tasks: list[Callable[[], object]] = [
        *(partial(evaluate, name) for name in longest),
        *(partial(catalogue.estimates, each) for each in scored),
        *(partial(evaluate, name) for name in shared if name not in longest),
    ]
    in_threads(tasks, rows=sum(len(sample.rows.count) for sample in plan.dataset.samples.values()))
    for name in evaluations:
        if name not in shared:
            evaluate(name)
    return [drafts[name] for name in evaluations]


def _run(plan: Plan, fitted: Mapping[str, Fitted], progress: Progress, preview: Preview | None) -> Results:
    spec, dataset, seed = plan.spec, plan.dataset, plan.spec.report.seed
    finished = partial(_previewed, plan, preview)
    scored = [Scored.of(pairing, fitted[pairing.model]) for pairing in plan.pairings]
    evidence = Evidence.of([pairing for pairing in scored if pairing.sample.outcomes], scored, seed)
    # These models learn nothing, so their fit is free.
    on_own_cases = [
        Scored.of(pairing, pairing.pipeline.fit(pairing.dataset.reference.rows, seed)) for pairing in plan.own_pairings
    ]

    data_section = describe_data(dataset, plan.columns)
    describe_imputation(data_section, plan.pipelines, dataset)
    for warning, hint in [(plan.repeats_warning, REPEATS_HINT), (immaturity_warning(scored), IMMATURITY_HINT)]:
        if warning:
            data_section.note(warning, "warning")
            data_section.note(hint, "hint")
    models_section = describe_kinds(describe_models(plan.pipelines, plan.inputs, dataset), list(fitted.values()))
    warn_of_protected_inputs(models_section, list(fitted.values()), dataset, plan.columns)
    described = [
        finished(data_section),
        *map(finished, describe_binnings(plan.inputs.binnings, dataset)),
        models_section,
        *(finished(describe_with_cache(model, dataset, seed)) for model in fitted.values()),
    ]
    evaluated = _evaluate(plan, scored, progress, finished)
    corrected: dict[str, Row] = {}
    for evaluation, draft in zip(plan.evaluations.values(), evaluated, strict=True):
        for model, row in evaluation.corrected_rows(draft).items():
            corrected.setdefault(model, row)  # the first evaluation that corrects a model supplies its row
    if not any(name.endswith(f".{SHARES_TABLE}") for draft in evaluated for name in draft.tables):
        store_distributions(data_section, scored, seed)
    corrected_samples = {model: row["sample"] for model, row in corrected.items()}
    notes_so_far = [note.text for draft in evaluated for note in draft.notes]
    origin = provenance(spec, plan.columns)
    checked = {limits.metric for limits in spec.checks.values()}
    pairings = with_further_pairings(scored, plan.evaluations)
    if dataset.has_outcomes:
        left_out = {pairing.model for pairing in pairings[len(scored) :] if pairing.sample.name == LEFT_OUT}
        headline = describe_performance(scored, evidence, corrected, on_own_cases, notes_so_far, checked, left_out)
        evaluated.insert(0, finished(headline))
        page_one = cover(spec, dataset, evidence, origin, corrected_samples, on_own_cases)
    else:
        evaluated.insert(0, describe_predictions(scored, on_own_cases, evaluated, plan.left_out))
        page_one = cover_without_outcomes(spec, dataset, scored, origin, evaluated[0])

    measures = spec.measures((plan.evaluations | plan.left_out).values())
    # A check may name a metric of a standard evaluation that these data rule out.
    measures |= {
        name: each for name, each in spec.measures(spec.evaluations_to_try().values()).items() if name in checked
    }
    of_evaluations = (key for evaluation in plan.evaluations.values() for key in evaluation.slice_keys)
    slice_keys = sorted({*of_evaluations, *catalogue.of(dataset.outcome_type).slice_keys})
    performance = [metric for draft in evaluated for metric in draft.metrics]
    descriptive = [metric for draft in described for metric in draft.metrics]
    checks = run_checks(
        spec.checks,
        performance=performance,
        descriptive=descriptive,
        measures=measures,
        slice_keys=slice_keys,
        pairings=pairings,
        own_pairings=on_own_cases,
        corrected_samples=corrected_samples.values(),
        evaluations=plan.evaluations,
        labels=dataset.labels,
        earlier=EarlierFigures(plan.past.records, plan.past.previous, plan.past.replaced),
    )
    advisories = [advisory for draft in evaluated for advisory in draft.advisories]
    drafts = [describe_checks(checks, advisories, spec.checks, measures, dataset.labels), *described, *evaluated]
    slots = layout(plan)
    order = [slot.id for slot in slots]
    drafts.sort(key=lambda draft: order.index(draft.id))
    sections = {draft.id: draft.section() for draft in drafts}
    leads = chapter_leads(performance, evidence.views[0]) if evidence.views else {}
    return Results(
        status=worst(check.status for check in checks),
        advice=overall_advice(advisories),
        metric_list=(*performance, *descriptive),
        table_map={name: table for draft in drafts for name, table in draft.tables.items()},
        checks=tuple(checks),
        advisories=tuple(advisories),
        notes=tuple(note for draft in drafts for note in draft.notes),
        provenance=origin,
        cover=page_one,
        models=_models(plan),
        samples=_samples([*pairings, *on_own_cases]),
        measures=measures,
        slice_keys=tuple(slice_keys),
        sections=tuple(arranged(slots, sections, leads)),
        vocabulary=dict(vocabulary()),
        attachments={name: text for draft in drafts for name, text in draft.attachments.items()},
        # The rules for judging, from the section on checks, come after the methods of the figures.
        methods={title: text for draft in [*drafts[1:], drafts[0]] for title, text in draft.methods.items()},
    )
