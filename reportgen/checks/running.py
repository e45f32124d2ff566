"""Finds the metrics that each check applies to."""

from collections.abc import Mapping, Sequence

from reportgen.checks.limits import Limits
from reportgen.checks.references import compared, reference_of
from reportgen.data.rows import ColumnLabels
from reportgen.errors import Problems, listing, quote
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.common.own_cases import by_shared_sample, preferring_own_cases
from reportgen.evaluations.evidence import Pairing
from reportgen.results import Check, Measure, Metric
from reportgen.wording import upper_first


def run_checks(
    limits: Mapping[str, Limits],
    judged: list[Metric],
    descriptive: list[Metric],
    measures: Mapping[str, Measure],
    pairings: Sequence[Pairing],
    own_pairings: Sequence[Pairing],
    evaluations: Mapping[str, Evaluation],
    labels: ColumnLabels,
) -> list[Check]:
    """`judged` metrics measure performance on a sample. `descriptive` ones, such as AIC, belong to training rows."""
    subjects: dict[tuple[str | None, str | None], str] = {}
    for pairing in pairings:
        subjects[pairing.model, pairing.sample.name] = pairing.subject
        subjects[pairing.model, None] = pairing.title
        subjects[None, pairing.sample.name] = upper_first(pairing.sample.short)
    extended, judged = by_shared_sample(own_pairings), preferring_own_cases(judged, own_pairings)
    checks, problems = [], Problems()
    for name, each in limits.items():
        named = [metric for metric in judged + descriptive if metric.name == each.metric]
        metrics = compared(each, each.among(judged), pairings)
        if each.sample is None:
            metrics = _held_out(metrics, pairings)
        if each.model is None:
            metrics += compared(each, _unmeasured(metrics, pairings, evaluations), pairings)
        own = compared(each, each.among(descriptive), pairings)
        metrics += preferring_held_out(own, pairings) if each.sample is None else own
        if not metrics:
            others = {quote(metric.at): metric.at for metric in named}
            hint = f" Its values of at are {listing(others.values())}." if each.at and others else ""
            problems.add(f"checks.{name}", f"no {quote(each.metric)} is computed for this model, sample and at.{hint}")
        for metric in metrics:
            headline = metric.evaluation is None and metric not in own
            wider = extended.get((metric.model, metric.sample)) if headline else None
            subject = wider.subject if wider else subjects.get((metric.model, metric.sample), "The data")
            reference = reference_of(metric, each.relative_to, named, pairings) if each.relative_to else None
            check = each.judge(name, metric, measures[metric.name], subject, reference, labels)
            checks.append(check.but(sample=wider.sample.name) if wider else check)
    problems.raise_any()
    return checks


def _in_sample(pairings: Sequence[Pairing]) -> set[tuple[str, str]]:
    return {(each.model, each.sample.name) for each in pairings if not each.validation}


def preferring_held_out(metrics: list[Metric], pairings: Sequence[Pairing]) -> list[Metric]:
    """A model's in-sample figures are kept only if it has no others. A figure of the data alone flatters no model."""
    in_sample = _in_sample(pairings)
    validated = {metric.model for metric in metrics if (metric.model, metric.sample) not in in_sample}
    return [each for each in metrics if (each.model, each.sample) not in in_sample or each.model not in validated]


def _held_out(metrics: list[Metric], pairings: Sequence[Pairing]) -> list[Metric]:
    """A model that has only in-sample figures cannot pass on them."""
    in_sample = _in_sample(pairings)
    return [
        each.but(value=None, reason="no validation sample gives it") if (each.model, each.sample) in in_sample else each
        for each in preferring_held_out(metrics, pairings)
    ]


def _unmeasured(
    metrics: list[Metric], pairings: Sequence[Pairing], evaluations: Mapping[str, Evaluation]
) -> list[Metric]:
    """A model that lacks the metric must not pass unseen, unless the spec kept it out of the evaluation."""
    measured, absent = {metric.model for metric in metrics}, {}
    reason = "the model does not give it; set model in the check to leave it out"
    for metric in metrics:
        named = evaluations[metric.evaluation].models if metric.evaluation else None
        for each in pairings:
            if (
                metric.model is not None
                and each.model not in measured
                and each.sample.name == metric.sample
                and each.model in (named or [each.model])
            ):
                absent[each.model] = metric.but(model=each.model, value=None, reason=reason)
    return list(absent.values())
