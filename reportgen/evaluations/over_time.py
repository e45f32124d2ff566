"""The back-test: volume, calibration, ranking and stability, period by period."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from reportgen.data.censoring import with_censored
from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.base import PairingT
from reportgen.evaluations.common import catalogue, slices
from reportgen.evaluations.common.advice import (
    LEVEL,
    PSI,
    STATUS,
    AdvisingEvaluation,
    LimitTest,
    factor,
    fitting_noise,
    misprediction,
    random_holdout,
)
from reportgen.evaluations.common.censoring import with_censored_cases
from reportgen.evaluations.common.slices import Slice, sliced_by
from reportgen.evaluations.evidence import Evidence, Pairing, Scored, View
from reportgen.evaluations.stability import Stability
from reportgen.evaluations.stability.baselines import Baseline, distribution, scores
from reportgen.evaluations.stability.shifts import SCORE_SHIFT, TOO_FEW_VALUES
from reportgen.exhibits import SAMPLE, Axis, Chart, Guide, Layer, Panel, TableView, Where, column
from reportgen.results import worst
from reportgen.stats import calibration
from reportgen.stats.estimates import Estimate, Ints
from reportgen.wording import counted, join_words, number, number_range

Period = Literal["month", "quarter", "year"]
MONTHS: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}
MOST_PERIODS = 20  # when the spec leaves the choice open
EVENTS_A_PERIOD = 20
MOST_TIMELINES = 3
MOST_TABULATED = 36


def _months(rows: Rows) -> Ints:
    """Since January 1970, of the rows that have a date."""
    dates = np.asarray(rows.date, "datetime64[s]")
    return np.asarray(dates[~np.isnat(dates)].astype("datetime64[M]").astype(np.int64))


def _name(month: int, period: Period) -> str:
    year, within = divmod(month, 12)
    return f"{1970 + year}" + {"month": f"-{within + 1:02}", "quarter": f" Q{within // 3 + 1}", "year": ""}[period]


class OverTime(AdvisingEvaluation):
    """Volume, observed against predicted rates, AUC and the PSI of the score, by the period of `data.date`."""

    heading = "Over time"
    standard_order = 70
    needs_outcomes = False
    slice_keys = ("period",)
    default_limits = (LEVEL, PSI)
    measures = slices.MEASURES | {"psi": Stability.measures["psi"]}
    method = (
        "Each period's events are tested against its own predictions, by the binomial distribution with their mean "
        "and variance, and with Bonferroni's allowance. Cases are taken to be independent, so a bad year for the "
        "economy counts as a departure. The PSI of the score is against the training sample, or else the first period."
    )

    period: Period | None = None
    """The default is the shortest that gives at most 20 periods, with 20 events each on average."""

    def unsuited(self, pairing: Pairing) -> str:
        return "" if pairing.dataset.options.date else "data.date must name the column of dates"

    def select(self, pairings: Sequence[PairingT]) -> list[PairingT]:
        chosen = super().select(pairings)
        dates = [each.sample.rows.date for each in chosen] if self._standard else []
        ends = {
            f"{end:%Y-%m}" for each in dates if each is not None and each.count() for end in (each.min(), each.max())
        }
        return [] if self._standard and len(ends) < 2 else chosen

    def _period(self, evidence: Evidence) -> Period:
        samples = evidence.dataset.samples.values()
        months = np.concatenate([np.unique(_months(with_censored(each.rows))) for each in samples])
        judged = [view.sample.rows for view in evidence.views if view.sample.outcomes]
        for (period, length), (_, coarser) in pairwise(MONTHS.items()):
            periods = sum(len(np.unique(_months(rows) // length)) for rows in judged)
            thin = sum(rows.events for rows in judged) < EVENTS_A_PERIOD * periods
            if len(set(months // length)) <= MOST_PERIODS and not (thin and len(set(months // coarser)) > 2):
                return period
        return "year"

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        period = self.period or self._period(evidence)
        rows: list[Row] = []
        footnotes: dict[str, str] = {}
        for model in dict.fromkeys(each.model for each in evidence.scored):
            own = [(each, _shown_periods(each, period, draft)) for each in evidence.scored if each.model == model]
            if not (dated := [part for _, parts in own for part in parts]):
                continue
            baseline, reference = _baseline(evidence, [part.cases for part in dated])
            trials = [{part.name: [*_trials(part, baseline, reference)] for part in parts} for _, parts in own]
            advised = [_advised(each, found) for (each, _), found in zip(own, trials, strict=True)]
            adviser = self.adviser(sum(map(len, advised)))
            footnotes[model] = f"The PSI is against {reference}. {adviser.footnote(*self.default_limits)}"
            for (each, parts), found, judged in zip(own, trials, advised, strict=True):
                adviser.advise(draft, each, judged, f"by {period}")
                for part in parts:
                    psi, *level = found[part.name]
                    status = worst(adviser.status(trial) for trial in _advised(each, {"": found[part.name]}))
                    rows.append(
                        part.publish(draft, {"psi": psi.estimate}, period=part.name)
                        | {"p_value": level[0].p_value if level else None, "status": status}
                    )
        rows.sort(key=lambda row: row["period"])
        table = draft.table("periods", f"Performance by {period}", rows)
        draft.lead = f"This is not evaluable, because no {period} has {FEW_CASES} dated cases."
        timelines = [views for views in _timelines(evidence) if _spanned(views, rows)]
        if timelines:
            draft.lead = " ".join(_sentence(views, rows, period, len(timelines) > 1) for views in timelines[:2])
        for views in timelines[:MOST_TIMELINES]:
            draft.show(_chart(views, table, period, PSI.set_by(self.limits).sizes[0]))
            draft.show(_table(views, table, rows, period, footnotes[views[0].scored[0].model]))


def _shown_periods(scored: Scored, period: Period, draft: Draft) -> list[Slice]:
    """Notes the cases that are left out. A period that few hold is not named, since it would date their cases."""
    parts, sample = _periods(scored, period), scored.sample
    if undated := sample.cases - sum(round(part.cases.table.cases) for part in parts):
        draft.note(f"Left out of {sample.phrase} for lack of a date: {counted(undated, 'case')}.")
    if rare := sum(round(part.cases.table.cases) for part in parts if part.cases.hidden):
        draft.note(f"Left out of {sample.phrase}, in {period}s with too few to name: {counted(rare, 'case')}.")
    return [part for part in parts if not part.cases.hidden]


def _periods(scored: Scored, period: Period) -> list[Slice]:
    rows, length = with_censored(scored.sample.rows), MONTHS[period]
    numbers = _months(rows) // length
    if not len(numbers):
        return []
    names = [_name(each * length, period) for each in range(numbers.min(), numbers.max() + 1)]
    codes = np.full(len(rows.count), len(names), np.min_scalar_type(len(names)))
    codes[~np.isnat(np.asarray(rows.date))] = numbers - numbers.min()
    return sliced_by(scored, lambda _: codes, names)


def _baseline(evidence: Evidence, parts: list[Slice]) -> tuple[Baseline, str]:
    training = evidence.training.get(parts[0].whole.model)
    if training and training.sample.name != "all":
        [training] = with_censored_cases([training])
        return Baseline.learn([(scores(training), training.sample.rows)], 10), training.sample.phrase
    # A stray early date must not become the yardstick.
    typical = np.median([part.table.cases for part in parts])
    first = min((part for part in parts if part.table.cases >= typical / 4), key=lambda part: part.name)
    return Baseline.learn([(scores(first), first.whole.sample.rows.take(first.places))], 10), first.name


def _trials(part: Slice, baseline: Baseline, reference: str) -> Iterator[LimitTest]:
    """Of the PSI, and then of calibration if that can be judged."""
    at, rows, codes = {"period": part.name}, part.cases.whole.sample.rows, baseline.bands.codes(scores(part.cases))
    moved = baseline.shift(distribution(codes, baseline.bands, rows, part.places))
    finding = f"{SCORE_SHIFT} from {reference} in {part.name} (PSI {number(moved.psi, 'index')})"
    psi = part.shown({"psi": Estimate(moved.psi, reason=TOO_FEW_VALUES)})["psi"]
    yield LimitTest(PSI, psi, moved.psi, moved.p_value, SCORE_SHIFT, finding, part.name, {**at})
    if (ratio := part.estimates.get("observed_expected")) and ratio.defined:
        fault = misprediction(ratio.value)
        p_value = calibration.level_p(part.table, fitting_noise(part.whole, part.table.cases), part.whole.table)
        finding = f"{fault} in {part.name}, with {part.rates}"
        yield LimitTest(LEVEL, ratio, factor(ratio.value), p_value, fault, finding, part.name, {**at})


def _advised(scored: Scored, trials: dict[str, list[LimitTest]]) -> list[LimitTest]:
    skipped = int(random_holdout(scored))  # its scores differ from the training rows' only by being out of sample
    return [trial for own in trials.values() for trial in own[skipped:] if scored.validation]


def _timelines(evidence: Evidence) -> list[list[View]]:
    """Samples that follow one another share a chart. The training sample is shown only if it precedes the others."""
    views = [*evidence.views]
    if training := [
        each for each in evidence.scored if each.training and all(each.sample is not v.sample for v in views)
    ]:
        views.append(View(training[0].sample, training))
    timelines: list[list[View]] = []
    dates = {view.sample.name: view.sample.rows.date for view in views}
    spans = {name: (each.min(), each.max()) for name, each in dates.items() if each is not None and each.count()}
    for view in (view for view in views if view.sample.name in spans):
        start, end = spans[view.sample.name]
        for line in timelines:
            if all(end <= spans[other.sample.name][0] or spans[other.sample.name][1] <= start for other in line):
                line.append(view)
                break
        else:
            if any(view is shown for shown in evidence.views):
                timelines.append([view])
    return [sorted(line, key=lambda view: spans[view.sample.name]) for line in timelines]


def _where(views: list[View]) -> Where:
    return {"sample": [view.sample.name for view in views]}


def _spanned(views: list[View], rows: list[Row]) -> list[str]:
    samples = {view.sample.name for view in views}
    return list({row["period"]: None for row in rows if row["sample"] in samples})


def _sentence(views: list[View], rows: list[Row], period: Period, name_samples: bool) -> str:
    own = [row for row in rows if row["sample"] in {view.sample.name for view in views}]
    first, *later = periods = _spanned(views, rows)
    text = f"On {join_words([view.phrase for view in views], 4)}, the" if name_samples else "The"
    text += (
        f" cases fall in {counted(len(periods), period)}, from {first} to {later[-1]}"
        if later
        else f" cases fall in {first}"
    )
    rates, areas = ([row[key] for row in own if math.isfinite(row[key])] for key in ("event_rate", "auc"))
    text += f". Event rates are {number_range(rates, 'percent')}" if rates else ""
    text += f", and AUCs {number_range(areas, 'ratio')}" if areas else ""
    if flagged := list({row["period"]: None for row in own if row["status"] in ("amber", "red")}):
        return f"{text}. The customary limits are breached in {join_words(flagged, 5)}."
    judged = any(row["status"] == "green" for row in own)
    return f"{text}. No period clearly breaches the customary limits." if judged else f"{text}."


def _chart(views: list[View], table: str, period: Period, amber: float) -> Chart:
    models = {each.model: each for view in views for each in view.scored}
    where = _where(views)
    line = Layer(mark="line", table=table, where=where, x="period", y="psi")
    once = line.but(where=where | {"model": next(iter(models))})
    observed = once.but(mark="points", y="event_rate", interval=("event_rate_low", "event_rate_high"), label="Observed")
    auc = line.but(mark="points", y="auc", interval=("auc_low", "auc_high") if len(models) <= 2 else None)

    def panel(title: str, y: Axis, *layers: Layer) -> Panel:
        return Panel(title=title, x=Axis(label=period.capitalize(), names=True), y=y, layers=[*layers])

    rate = Axis(label="Event rate", low=0)
    panels = [
        panel("Predicted and observed", rate, line.but(y="mean_prediction"), observed.but(colour=2)),
        panel("Ranking", Axis(label="AUC", format="ratio"), auc if len(models) <= 2 else line.but(y="auc")),
        panel("Volume", Axis(label="Cases", format="count", low=0), once.but(mark="bars", y="rows", colour=1)),
        panel("Stability of the score", Axis(label="PSI", format="ratio", low=0), line, line.but(mark="points")).but(
            guides=[Guide(label="Amber limit", y=amber)]
        ),
    ]
    return Chart(
        caption=f"Performance by {period}",
        basis=". ".join(view.basis for view in views),
        panels=panels if any(view.sample.outcomes for view in views) else panels[2:],
        footnote="Whiskers are 95% intervals.",
    )


def _table(views: list[View], table: str, rows: list[Row], period: Period, footnote: str) -> TableView:
    models = {each.model: each for view in views for each in view.scored}
    first, *others = models.values()
    observed = column("event_rate", "Observed", "rate", interval=True, blank=True)
    periods = _spanned(views, rows)
    if len(periods) > MOST_TABULATED:
        footnote += f" These are the last {MOST_TABULATED} of {len(periods)} {period}s. All are in tables/{table}.csv."
    if any(not view.sample.outcomes for view in views):
        footnote += " Without outcomes, advice is on the PSI alone."
    if others:
        footnote += f" The other models are in tables/{table}.csv."
    return TableView(
        caption=f"Performance of {first.title} by {period}",
        basis=". ".join(view.basis for view in views),
        table=table,
        where=_where(views) | {"model": first.model, "period": [*periods[-MOST_TABULATED:]]},
        index=[column("period", period.capitalize()), *[SAMPLE] * (len(views) > 1)],
        columns=[
            *catalogue.metric_columns(catalogue.MEASURES, "rows"),
            *[column("mean_prediction", "Predicted", "rate")] * first.scale.gives_probabilities,
            observed,
            column("auc", "AUC", "index", blank=True),
            column("psi", "PSI", "index"),
            STATUS,
        ],
        footnote=footnote,
    )
