"""Finds the figure that a relative check compares each metric with."""

from collections.abc import Collection, Mapping, Sequence

from reportgen.checks.limits import DOCUMENTED, Limits, Reference
from reportgen.data.labels import name_key
from reportgen.evaluations.evidence import Pairing
from reportgen.results import Metric


def documented_figure(documented: Mapping[str, float], metric: str) -> float | None:
    """Return a model's documented value of a metric. AUC and Gini imply each other, so either serves for both."""
    implied = {}
    if "auc" in documented:
        implied["gini"] = 2 * documented["auc"] - 1
    if "gini" in documented:
        implied["auc"] = (documented["gini"] + 1) / 2
    return {**implied, **documented}.get(metric)


def comparable(limits: Limits, metrics: list[Metric], pairings: Sequence[Pairing]) -> list[Metric]:
    """Leave out the metrics that a relative check cannot judge: the reference sample's, or an undocumented model's."""
    if limits.relative_to == DOCUMENTED:
        documented = {pairing.model for pairing in pairings if pairing.pipeline.model.documented}
        return [metric for metric in metrics if metric.model in documented]
    reference = name_key(limits.relative_to) if limits.relative_to else None
    return [metric for metric in metrics if name_key(metric.sample or "") != reference]


def reference_of(
    metric: Metric,
    relative_to: str,
    metrics: Sequence[Metric],
    pairings: Sequence[Pairing],
    corrected_samples: Collection[str],
) -> Reference:
    """Return the model's documented figure, or the same metric on the sample `relative_to`."""
    if relative_to == DOCUMENTED:
        model = next(pairing.pipeline.model for pairing in pairings if pairing.model == metric.model)
        return Reference(documented_figure(model.documented, metric.name), "as documented")
    sample = next(pairing.sample for pairing in pairings if name_key(pairing.sample.name) == name_key(relative_to))
    # A corrected figure comes from an evaluation, but it is compared with the headline metric that it corrects.
    evaluation = None if metric.sample in corrected_samples else metric.evaluation
    wanted = metric.key._replace(sample=sample.name, evaluation=evaluation)
    matching = [other for other in metrics if other.key.without_cutoff() == wanted.without_cutoff()]
    if len(matching) > 1:
        matching = [other for other in matching if other.key == wanted]
    return Reference(matching[0].value if matching else None, f"on {sample.phrase}")
