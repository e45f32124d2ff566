"""Metrics against the limits that the spec declares."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from pydantic import model_validator

from reportgen.data.labels import label_key, name_key
from reportgen.draft import Draft
from reportgen.errors import Problems, listing, not_among, quote
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.evidence import Pairing
from reportgen.exhibits import MODEL, SAMPLE, Cell, TableView, column
from reportgen.formats import counted, number, plain, series
from reportgen.options import Label, Options
from reportgen.results import BEST_TO_WORST, Check, Measure, Metric, Status

_SHARES = ("percent", "rate")


class Limits(Options):
    """Limits on a metric. A value on a limit passes it."""

    metric: str
    """The metric's name, such as "gini"."""
    model: str | None = None
    """Only this model. The default is every model."""
    sample: str | None = None
    """Only this sample. The default is every validation sample."""
    evaluation: str | None = None
    """Only the metrics of the evaluation of this name."""
    at: dict[str, Label] = {}
    """Only where these hold, such as { cutoff = 0.14 } or { target_rate = 0.8 }."""
    amber_below: float | None = None
    """Amber if the value is below this."""
    red_below: float | None = None
    """Red if the value is below this."""
    amber_above: float | None = None
    """Amber if the value is above this."""
    red_above: float | None = None
    """Red if the value is above this."""
    title: str | None = None
    """Words to print in place of its name."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        keys = self.given("red_below", "amber_below", "amber_above", "red_above")
        limits = [getattr(self, key) for key in keys]
        if not limits:
            raise ValueError("set at least one of amber_below, red_below, amber_above and red_above.")
        if limits != sorted(limits):
            found = ", ".join(f"{key} = {plain(limit)}" for key, limit in zip(keys, limits, strict=True))
            raise ValueError(f"found {found}; they must rise in that order.")
        return self

    def _bounds(self) -> Iterator[tuple[Status, str, float]]:
        """Red first."""
        statuses: tuple[Status, ...] = ("red", "amber")
        for status in statuses:
            for side in ("below", "above"):
                if (limit := getattr(self, f"{status}_{side}")) is not None:
                    yield status, side, limit

    def matches(self, metric: Metric) -> bool:
        return (
            metric.name == self.metric
            and self.model in (None, metric.model)
            and self.evaluation in (None, metric.evaluation)
            and (self.sample is None or name_key(self.sample) == name_key(metric.sample or ""))
            and all(_same(metric.at.get(key), value) for key, value in self.at.items())
        )

    def judge(self, name: str, metric: Metric, measure: Measure, subject: str) -> Check:
        def written(limit: float) -> str:
            return number(limit, "step") if measure.format in _SHARES else plain(limit).replace("-", "−")

        value, qualifier = metric.value, describe_at(metric.at)
        what = f"{subject}: {measure.label}{f' ({qualifier})' if qualifier else ''}"
        status: Status = "green"
        text = f"{what} is {number(value, measure.format)}, within its limits."
        if value is None:
            status, text = "not evaluable", f"{what} is not evaluable, because {metric.reason}."
        for level, side, limit in self._bounds():
            beyond = value is not None and (value < limit if side == "below" else value > limit)
            if value is not None and beyond and not math.isclose(value, limit, rel_tol=1e-12):
                shown = number(value, measure.format)
                if shown == number(limit, measure.format):  # rounding would hide the breach
                    shown = written(float(f"{value:.7g}"))
                status, text = level, f"{what} is {shown}, {side} the {level} limit of {written(limit)}."
                break
        bounds = sorted(self._bounds(), key=lambda bound: (bound[0], bound[2]))  # amber first, low to high
        limits = ", ".join(f"{level} {side} {written(limit)}" for level, side, limit in bounds)
        key = metric.model_dump(include={"model", "sample", "evaluation", "at"})
        return Check(name=name, metric=metric.name, value=value, limits=limits, status=status, text=text, **key)


def _same(found: Cell, wanted: Label) -> bool:
    if isinstance(found, int | float) and isinstance(wanted, int | float):
        return math.isclose(found, wanted, rel_tol=1e-9)
    return found is not None and label_key(found) == label_key(wanted)


def describe_at(at: Mapping[str, Cell]) -> str:
    words = {
        "cutoff": "cut-off",
        "target_rate": "aiming to accept",
        "accept_rate": "aiming to accept",
        "top": "riskiest",
    }

    def written(key: str, value: Cell) -> str:
        if isinstance(value, float):
            return (
                number(value, "points") if key == "cutoff" and not 0 <= value <= 1 else number(round(value, 5), "step")
            )
        return str(value)

    return ", ".join(f"{words.get(key, key.replace('_', ' '))} {written(key, value)}" for key, value in at.items())


def check_samples(limits: Mapping[str, Limits], pairings: Sequence[Pairing], problems: Problems) -> None:
    samples = list(dict.fromkeys(each.sample.name for each in pairings))
    for name, each in limits.items():
        if each.sample is not None and name_key(each.sample) not in map(name_key, samples):
            problems.add(f"checks.{name}.sample", not_among(each.sample, samples, "the samples are"))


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


def describe_checks(
    checks: list[Check],
    advisories: list[Check],
    limits: Mapping[str, Limits],
    measures: Mapping[str, Measure],
) -> Draft:
    draft = Draft("checks", "Checks")
    draft.lead = "The spec sets no limits, so this pack has no overall status."
    if checks:
        draft.lead = f"Against the limits in the spec, {_tally(checks)}."
        titles = [limits[check.name].title or measures[check.metric].label for check in checks]
        draft.show(_table(draft, "declared", "Declared checks", checks, titles))
    if advisories:
        draft.lead += f" Against customary limits, which are advice only, {_tally(advisories)}."
        titles = [measures[check.metric].label for check in advisories]
        footnote = "Advice is amber or red only if the departure is also statistically significant."
        view = _table(draft, "advice", "Advice from customary limits", advisories, titles)
        value, *others = view.columns
        draft.show(view.but(columns=[value, column("p_value", "p-value", "p_value"), *others], footnote=footnote))
    return draft


def _tally(checks: list[Check]) -> str:
    statuses = [check.status for check in checks]
    if len(set(statuses)) == 1:
        return f"{'the one result is' if len(checks) == 1 else f'all {len(checks)} results are'} {statuses[0]}"
    parts = [f"{statuses.count(status)} {status}" for status in reversed(BEST_TO_WORST) if status in statuses]
    return f"the {counted(len(checks), 'result')} are {series(parts)}"


def _table(draft: Draft, name: str, caption: str, checks: list[Check], titles: list[str]) -> TableView:
    rows = [
        check.model_dump(exclude={"at"}) | {"what": title + (f" ({describe_at(check.at)})" if check.at else "")}
        for check, title in zip(checks, titles, strict=True)
    ]
    rows.sort(key=lambda row: -BEST_TO_WORST.index(row["status"]))
    return TableView(
        caption=caption,
        table=draft.table(name, caption, rows),
        index=[column("status", "Status", "status"), column("what", "Measure"), MODEL.but(blank=True), SAMPLE],
        columns=[
            column("value", "Value", "measure"),
            column("limits", "Limits"),
        ],
    )
