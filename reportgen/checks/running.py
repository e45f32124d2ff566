"""Finds the metrics that each check applies to."""

from collections.abc import Mapping, Sequence

from reportgen.checks.limits import Limits
from reportgen.errors import Problems, listing, quote
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.evidence import Pairing
from reportgen.results import Check, Measure, Metric


def run_checks(
    limits: Mapping[str, Limits],
    judged: list[Metric],
    descriptive: list[Metric],
    measures: Mapping[str, Measure],
    pairings: Sequence[Pairing],
    evaluations: Mapping[str, Evaluation],
) -> list[Check]:
    """`judged` metrics measure performance on a sample. `descriptive` ones, such as AIC, belong to training rows."""
    by_key = {(each.model, each.sample.name): each for each in pairings}
    checks, problems = [], Problems()
    for name, each in limits.items():
        metrics = [metric for metric in judged if each.matches(metric)]
        if each.sample is None:
            metrics = _held_out(metrics, by_key)
        if each.model is None:
            metrics += _unmeasured(metrics, pairings, evaluations)
        metrics += [metric for metric in descriptive if each.matches(metric)]
        if not metrics:
            others = {quote(metric.at): metric.at for metric in judged + descriptive if metric.name == each.metric}
            hint = f" Its values of at are {listing(others.values())}." if each.at and others else ""
            problems.add(f"checks.{name}", f"no {quote(each.metric)} is computed for this model, sample and at.{hint}")
        for metric in metrics:
            pairing = by_key.get((metric.model or "", metric.sample or ""))
            checks.append(
                each.judge(name, metric, measures[metric.name], pairing.subject if pairing else "Training rows")
            )
    problems.raise_any()
    return checks


def _held_out(metrics: list[Metric], pairings: Mapping[tuple[str, str], Pairing]) -> list[Metric]:
    """A model that has only in-sample figures cannot pass on them."""
    held_out = [metric for metric in metrics if pairings[metric.model or "", metric.sample or ""].validation]
    validated = {metric.model for metric in held_out}
    unproven = [metric for metric in metrics if metric.model not in validated]
    return held_out + [metric.but(value=None, reason="no validation sample gives it") for metric in unproven]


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
                each.model not in measured
                and each.sample.name == metric.sample
                and each.model in (named or [each.model])
            ):
                absent[each.model] = metric.but(model=each.model, value=None, reason=reason)
    return list(absent.values())
