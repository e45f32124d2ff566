"""Metrics quoted in prose, as {metric:gini model=champion}, so that the words keep up with the numbers."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from reportgen.checks.limits import Selector
from reportgen.checks.running import preferring_held_out
from reportgen.data.labels import name_key
from reportgen.engine.plan import Plan
from reportgen.errors import Problems, input_error, listing, not_among, quote
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.own_cases import preferring_own_cases
from reportgen.evaluations.evidence import Pairing
from reportgen.options import Label
from reportgen.results import Metric, Results
from reportgen.wording import number

_QUOTE = re.compile(r"(?<!\\)\{metric:([^{}]*)\}")
_SHOWN = ("value", "interval", "low", "high")


class Quote(Selector):
    show: Literal["value", "interval", "low", "high"] = "value"


def _label(text: str) -> Label:
    with suppress(ValueError):
        if re.fullmatch(r"-?(0|[1-9]\d{0,14})?(\.\d+)?", text):
            return float(text)
    return text


def _parse(match: re.Match[str], key: str) -> Quote:
    try:
        name, *pairs = shlex.split(re.sub(r"\s*=\s*", "=", match[1]))
        words = dict(pair.split("=", 1) for pair in pairs)
    except ValueError:
        raise input_error(
            key, f"found {quote(match[0])}; allowed: a name and key=value pairs, as {{metric:gini model=a}}."
        ) from None
    if words.get("show", "value") not in _SHOWN:
        raise input_error(key, f"in {match[0]}, {not_among(words['show'], _SHOWN)}")
    named = {field: words.pop(field) for field in ("model", "sample", "evaluation", "show") if field in words}
    return Quote.model_validate({"metric": name, "at": {word: _label(words[word]) for word in words}, **named})


def check_quotes(text: str, key: str, plan: Plan, problems: Problems) -> None:
    """What shows before anything is fitted."""
    known = {
        "metric": [*plan.spec.measures(plan.evaluations.values())],
        "model": [*plan.spec.models],
        "sample": [*dict.fromkeys(each.sample.name for each in plan.pairings + plan.own_pairings)],
        "evaluation": [*plan.evaluations],
    }
    for match in _QUOTE.finditer(text):
        with problems.gathering():
            wanted = _parse(match, key)
            for field, names in known.items():
                fold = name_key if field == "sample" else str
                if (name := getattr(wanted, field)) is not None and fold(name) not in map(fold, names):
                    raise input_error(key, f"in {match[0]}, {not_among(name, names, f'the {field}s are')}")
            if wanted.metric in ("auc", "gini", "ks") and not wanted.at and wanted.evaluation is None:
                paired = plan.pairings + plan.own_pairings if wanted.sample else plan.pairings
                judged = [each for each in paired if each.sample.outcomes]
                _only(
                    wanted, [Metric(name=wanted.metric, value=None, **each.key) for each in judged], judged, match, key
                )


def _only(wanted: Quote, metrics: list[Metric], pairings: Sequence[Pairing], match: re.Match[str], key: str) -> Metric:
    found = wanted.among(metrics)
    if wanted.sample is None:
        unjudged = {each.sample.name for each in pairings if not each.sample.outcomes}
        found = preferring_held_out(found, pairings)
        if wanted.metric in catalogue.MEASURES:  # the cases of the sample that is judged, say
            found = [each for each in found if each.sample not in unjudged] or found
    if len(found) > 1:  # the plainest figure of a model on a sample, if there is one
        plainest = min(found, key=lambda metric: (len(metric.at), metric.evaluation is not None))
        if not plainest.at.keys() - wanted.at.keys():
            found = [
                each
                for each in found
                if each.at == plainest.at
                and (each.sample != plainest.sample or (each.evaluation is None) == (plainest.evaluation is None))
            ]
    if len(found) == 1:
        return found[0]
    candidates = found or [metric for metric in metrics if metric.name == wanted.metric]
    places = listing(
        " ".join(
            f"{field}={cell}"
            for field, cell in (metric.model_dump(include={"model", "sample", "evaluation"}) | metric.at).items()
            if cell is not None
        )
        for metric in candidates
    )
    raise input_error(
        key, f"{match[0]} matches {len(found) or 'no'} figures, and must match one. Choose among {places}."
    )


def fill_quotes(text: str, key: str, results: Results, plan: Plan) -> str:
    def figure(match: re.Match[str]) -> str:
        wanted = _parse(match, key)
        # Without a sample, a model is quoted on all the cases that it scores, as checks judge it.
        metrics = results.metric_list if wanted.sample else preferring_own_cases(results.metric_list, plan.own_pairings)
        metric = _only(wanted, metrics, plan.pairings, match, key)
        style = results.measures[metric.name].format
        if metric.value is None:
            return "not evaluable"
        if wanted.show != "value" and (metric.low is None or metric.high is None):
            raise input_error(key, f"{match[0]} asks for an interval, and this figure has none.")
        value, low, high = (number(each, style) for each in (metric.value, metric.low, metric.high))
        return {"value": value, "low": low, "high": high}.get(wanted.show, f"{value} (95% interval {low} to {high})")

    return _QUOTE.sub(figure, text)
