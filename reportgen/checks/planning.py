"""The mistakes in checks that show before anything is fitted."""

from collections.abc import Iterator, Mapping, Sequence

from reportgen.checks.limits import DOCUMENTED, Limits, same_place
from reportgen.checks.references import documented_figure
from reportgen.data.labels import name_key
from reportgen.errors import Problems, listing, not_among, quote
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.evidence import Pairing

Mistakes = Iterator[tuple[str, str]]  # the check's key at fault, if it is one key, and what is wrong

_WITHOUT_OUTCOMES = {"rows", "mean_prediction"}
_WITHOUT_PROBABILITIES = {"rows", "events", "event_rate", "auc", "gini", "ks", "average_precision"}


def check_limits(
    limits: Mapping[str, Limits], pairings: Sequence[Pairing], evaluations: Mapping[str, Evaluation], problems: Problems
) -> None:
    for name, each in limits.items():
        mistakes = [*_unknown_names(each, pairings)] or [
            *_never_computed(each, pairings, evaluations),
            *_no_reference(each, pairings),
        ]
        for key, message in mistakes:
            problems.add(f"checks.{name}.{key}".rstrip("."), message)


def _is(pairing: Pairing, sample: str | None) -> bool:
    return sample is None or name_key(pairing.sample.name) == name_key(sample)


def _unknown_names(limits: Limits, pairings: Sequence[Pairing]) -> Mistakes:
    samples = list(dict.fromkeys(each.sample.name for each in pairings))
    models = list(dict.fromkeys(each.model for each in pairings))
    waiver = limits.waiver
    named = {"sample": limits.sample, "relative_to": limits.relative_to, "waiver.sample": waiver and waiver.sample}
    for key, sample in named.items():
        allowed = samples + [DOCUMENTED] * (key == "relative_to")
        if isinstance(sample, str) and sample not in allowed and name_key(sample) not in map(name_key, samples):
            yield key, not_among(sample, allowed, "allowed" if key == "relative_to" else "the samples are")
    if waiver and waiver.model is not None and waiver.model not in models:
        yield "waiver.model", not_among(waiver.model, models, "the models are")


def _never_computed(limits: Limits, pairings: Sequence[Pairing], evaluations: Mapping[str, Evaluation]) -> Mistakes:
    def named(candidates: Sequence[Pairing]) -> list[Pairing]:
        return [each for each in candidates if limits.model in (None, each.model) and _is(each, limits.sample)]

    metric, chosen = limits.metric, named(pairings)
    givers = {name: each for name, each in evaluations.items() if metric in each.measures}
    if limits.evaluation and limits.evaluation in evaluations.keys() - givers.keys():
        known = [*evaluations[limits.evaluation].measures]
        yield "metric", not_among(metric, known, f"the metrics of {quote(limits.evaluation)} are")
        return
    givers = {name: each for name, each in givers.items() if limits.evaluation in (None, name)}
    if any(named(each.select(pairings) + each.further_pairings(pairings)) for each in givers.values()):
        yield from _no_such_place(limits, [each.places(metric) for each in givers.values()])
        return
    if metric in catalogue.MEASURES and limits.evaluation is None:
        if limits.at:
            yield "at", f"{quote(metric)} has one value for each model and sample here, so it takes no at."
        if metric not in _WITHOUT_OUTCOMES and not any(each.sample.outcomes for each in chosen):
            yield "sample", f"{quote(metric)} is not computed there: it needs the model's scores and outcomes."
        elif metric not in _WITHOUT_PROBABILITIES and not any(each.scale.gives_probabilities for each in chosen):
            yield "metric", f"found {quote(metric)}, which needs a model that gives probabilities."
    elif givers and (limits.model or limits.sample) and not _describes_models(metric, pairings):
        yield "", f"no {quote(metric)} is computed for this model and sample, which its evaluation leaves out."


def _no_such_place(limits: Limits, known: list[dict[str, list[float]] | None]) -> Mistakes:
    places = [each for each in known if each is not None]
    for key, wanted in limits.at.items() if len(places) == len(known) else ():
        values = [value for each in places for value in each.get(key, [])]
        if not any(key in each for each in places):
            yield "at", not_among(key, {name: None for each in places for name in each})
        elif not any(same_place(value, wanted) for value in values):
            yield "", f"no {quote(limits.metric)} is computed at {key} = {quote(wanted)}; allowed: {listing(values)}."


def _describes_models(metric: str, pairings: Sequence[Pairing]) -> bool:
    """Whether a model's or a binning's own section may give it too."""
    return metric == "iv" or any(metric in each.pipeline.model.measures for each in pairings)


def _no_reference(limits: Limits, pairings: Sequence[Pairing]) -> Mistakes:
    chosen = [each for each in pairings if limits.model in (None, each.model)]
    if limits.relative_to == DOCUMENTED:
        figures = {each.model: each.pipeline.model.documented for each in chosen}
        # With none documented at all, every model is at fault.
        for model in [model for model in figures if figures[model]] or figures:
            if not documented_figure(figures[model], limits.metric):
                yield "relative_to", f"models.{model}.documented must give {limits.metric} a value other than zero."
    elif limits.relative_to is not None:
        if not any(_is(each, limits.sample) and not _is(each, limits.relative_to) for each in chosen):
            yield "relative_to", f"found {quote(limits.relative_to)}, and there is no other sample to compare with it."
        elif limits.metric in catalogue.MEASURES.keys() - _WITHOUT_OUTCOMES and not any(
            _is(each, limits.relative_to) and each.sample.outcomes for each in chosen
        ):
            yield "relative_to", f"found {quote(limits.relative_to)}, where {limits.metric} is not computed."
