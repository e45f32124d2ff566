"""Brings censored cases back for the evaluations that need them."""

from dataclasses import replace

from reportgen.data.censoring import whole_sample
from reportgen.evaluations.evidence import Scored


def with_censored_cases(scored: list[Scored]) -> list[Scored]:
    """Every case under its sampling weight, for what reads no outcomes: censored cases look like non-events here."""
    if not any(each.sample.censored for each in scored):
        return scored
    dataset = scored[0].dataset
    samples = {name: whole_sample(sample) for name, sample in dataset.samples.items()}
    dataset = replace(dataset, samples=samples, pooled=dataset.pooled and whole_sample(dataset.pooled))
    samples = samples | ({dataset.pooled.name: dataset.pooled} if dataset.pooled else {})
    return [Scored.of(replace(each, sample=samples[each.sample.name], dataset=dataset), each.fitted) for each in scored]
