"""The figure that a relative check compares each metric with."""

from collections.abc import Mapping, Sequence

from reportgen.checks.limits import DOCUMENTED, Limits, Reference
from reportgen.data.labels import name_key
from reportgen.evaluations.common.resampled import RESAMPLED
from reportgen.evaluations.evidence import Pairing
from reportgen.results import Metric


def documented_figure(documented: Mapping[str, float], metric: str) -> float | None:
    """AUC and Gini say the same thing, so either serves for the other."""
    implied = {}
    if "auc" in documented:
        implied["gini"] = 2 * documented["auc"] - 1
    if "gini" in documented:
        implied["auc"] = (documented["gini"] + 1) / 2
    return {**implied, **documented}.get(metric)


def compared(limits: Limits, metrics: list[Metric], pairings: Sequence[Pairing]) -> list[Metric]:
    """Leaves out the reference sample itself, or the models that were never documented."""
    if limits.relative_to == DOCUMENTED:
        documented = {each.model for each in pairings if each.pipeline.model.documented}
        return [metric for metric in metrics if metric.model in documented]
    reference = name_key(limits.relative_to) if limits.relative_to else None
    return [metric for metric in metrics if name_key(metric.sample or "") != reference]


def reference_of(metric: Metric, relative_to: str, metrics: Sequence[Metric], pairings: Sequence[Pairing]) -> Reference:
    if relative_to == DOCUMENTED:
        model = next(each.pipeline.model for each in pairings if each.model == metric.model)
        return Reference(documented_figure(model.documented, metric.name), "as documented")
    sample = next(each.sample for each in pairings if name_key(each.sample.name) == name_key(relative_to))
    evaluation = None if metric.sample == RESAMPLED else metric.evaluation  # it corrects a headline metric
    key = (metric.name, metric.model, sample.name, evaluation, metric.fixed_at)
    alike = [each for each in metrics if (each.name, each.model, each.sample, each.evaluation, each.fixed_at) == key]
    if len(alike) > 1:
        alike = [each for each in alike if each.at == metric.at]
    return Reference(alike[0].value if alike else None, f"on {sample.phrase}")
