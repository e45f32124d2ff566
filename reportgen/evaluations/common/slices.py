"""Cuts a scored sample into slices, such as its segments or periods, and computes the figures of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.rows import Rows
from reportgen.data.targets import AMOUNT_TYPES, CLASS_TYPES
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.common import catalogue
from reportgen.evaluations.common.advice import (
    misprediction,
    observed_against_predicted,
)
from reportgen.evaluations.common.censoring import outcomes_of_part, with_censored_cases
from reportgen.evaluations.common.class_metrics import why_no_contrast
from reportgen.evaluations.evidence import Scored
from reportgen.exhibits import Cell
from reportgen.features.bands import OTHER
from reportgen.features.binning import MISSING
from reportgen.models.common.scale import Scale
from reportgen.results import Measure, OutcomeType
from reportgen.stats import calibration, correlated, discrimination
from reportgen.stats.amounts import significance
from reportgen.stats.amounts.table import AmountTable
from reportgen.stats.classes.table import ClassTable
from reportgen.stats.cohort import NOT_FOLLOWED
from reportgen.stats.design_effects import Clustering, Trials, clusterings
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, undefined
from reportgen.stats.losses import OutcomeTable
from reportgen.stats.scores import ScoreTable
from reportgen.stats.vasicek import Scenarios
from reportgen.wording import say
from reportgen.workers.once import cached_property

INDEPENDENT = Clustering()


def measures_for(outcome_type: OutcomeType) -> dict[str, Measure]:
    """Return the metrics that a slice publishes for this type of outcome.

    >>> list(measures_for("multiclass"))
    ['rows', 'mean_observed', 'mean_prediction', 'auc', 'observed_expected', 'accuracy', 'log_loss']
    """
    metrics = catalogue.of(outcome_type)
    names = [metrics.observed, metrics.predicted, metrics.ranking, metrics.calibration]
    if outcome_type == "binary":
        names.insert(0, "events")
    else:
        names += ["mean_error" if outcome_type in AMOUNT_TYPES else "accuracy", metrics.loss]
    return {name: metrics.measures[name] for name in ("rows", *names)}


MEASURES = measures_for("binary")


@dataclass(frozen=True)
class Slice:
    """A part of one model's scored sample, such as a segment, a period or a grade.

    The level of a model of classes is judged for each class, on the binary slices in `by_class`. So that one loop
    serves every type of outcome, `levels` gives those, or else the slice itself.
    """

    whole: Scored  # The scored sample that the slice is part of.
    name: str
    indices: Ints  # The positions of the slice's rows in the sample, counting any censored rows.
    summary: OutcomeTable  # The slice's predictions against its outcomes.
    with_censored: "Slice | None" = None  # the same slice, including its censored cases
    immature: bool = False  # True if no case was followed to the horizon, so that the slice has no usable outcomes.
    individuals: float = math.inf  # The number of people in the slice, or infinity if the data do not identify people.
    cluster: Ints | None = None  # Each row's cluster, coded alike in all slices, or None if the cases are independent.
    rate_clustering: Clustering = INDEPENDENT  # What clusters do to the event rate.
    level_clustering: Clustering = INDEPENDENT  # What they do to observed / expected.
    by_class: tuple["Slice", ...] = ()  # For an outcome of classes, the slice with each class in turn as the event.
    class_label: str | None = None  # The class that is the event, if this is one of another slice's `by_class`.

    @property
    def table(self) -> ScoreTable:
        """Return a binary outcome's events and non-events at each distinct score."""
        if not isinstance(self.summary, ScoreTable):
            raise TypeError(f"a {self.whole.outcome_type} outcome has no events")
        return self.summary

    @cached_property
    def scored(self) -> Scored:
        """Return the model on the slice's rows, without their features. The sample must not be censored."""
        rows = self.whole.sample.rows
        rows = replace(rows.with_frame(rows.frame.iloc[:, :0]).take(self.indices), group=self.cluster)
        return replace(self.whole, sample=replace(self.whole.sample, rows=rows), summary=self.summary)

    @property
    def cases(self) -> float:
        """Return the number of cases, without any that are censored."""
        return self.summary.cases

    @property
    def levels(self) -> tuple["Slice", ...]:
        """Return the slices that each have one observed / expected: this one, or one for each class."""
        return self.by_class or (self,)

    @property
    def class_at(self) -> dict[str, Cell]:
        """Return what the `at` of this slice's metrics needs to name its class. It is empty if there is none."""
        return {} if self.class_label is None else {"class": self.class_label}

    @property
    def all_cases(self) -> "Slice":
        """Return the slice including any censored cases, for the figures that need no outcomes."""
        return self.with_censored or self

    @property
    def hidden(self) -> bool:
        """Return whether the slice is so small that its figures would disclose something about individuals."""
        return min(self.cases, self.all_cases.individuals) < FEW_CASES

    @cached_property
    def outcomes_hidden(self) -> bool:
        """Return whether so few individuals have an amount other than zero that the slice's mean would disclose it."""
        if self.whole.outcome_type not in ("continuous", "fraction"):
            return False
        rows = self.scored.sample.rows
        return 0 < rows.holders_where(rows.amounts.values != 0) < FEW_CASES

    @property
    def scale(self) -> Scale:
        return self.whole.scale

    @property
    def risk(self) -> Floats:
        """Return each row's score, oriented so that higher is riskier."""
        return self.table.row_risk

    @property
    def prediction(self) -> Floats:
        """Return what the model predicts for each row, for any type of outcome."""
        return self.risk if isinstance(self.summary, ScoreTable) else self.summary.prediction

    @property
    def event_rate(self) -> Estimate:
        """Return the event rate, whose interval borrows a design effect from the other slices if events are few."""
        if self.cluster is None:
            return self.table.event_rate()
        return correlated.event_rate(self.table, self.rate_clustering)

    def trials(self, hit: Bools | None = None) -> Trials:
        """Return the rows of a clustered slice, with any censored ones. By default, the hits are the events."""
        assert self.cluster is not None
        rows, censored = self.all_cases.whole.sample.rows, self.table.censored
        count = rows.count[self.indices]
        if hit is not None:
            return Trials(self.cluster, hit, count, rows.weight[self.indices])
        hit = rows.outcome[self.indices]
        observed = None if censored is None else censored.cohort.pseudo_values(hit)
        return Trials(self.cluster, hit, count, rows.weight[self.indices], observed=observed)

    def level_p(self, noise: float, scenarios: Scenarios | None = None) -> float:
        """Return the p-value of the outcomes adding up to what is expected. `noise` multiplies the variance."""
        if isinstance(self.summary, AmountTable):
            return significance.level_p(self.summary, noise)
        table, clustering = self.table.without_clusters(), self.level_clustering
        return clustering.p_value(calibration.level_p(table, noise * clustering.effect, self.whole.table, scenarios))

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Return those of `measures_for` that the model and the sample can give.

        The means and the ratio of each class are among the estimates of its own slice in `by_class`.
        """
        if self.class_label is not None:
            level = self._level_of_events()
            if "observed_expected" in level and not self.whole.table.totals[1]:
                level["observed_expected"] = undefined(why_no_contrast(self.whole.table))
            return self.unless_hidden({name.replace("event_rate", "mean_observed"): level[name] for name in level})
        figures = self._of_events() if isinstance(self.summary, ScoreTable) else self._from_catalogue()
        return {"rows": Estimate(self.all_cases.cases)} | self.unless_hidden(figures)

    def _from_catalogue(self) -> dict[str, Estimate]:
        scored, metrics = self.scored, catalogue.of(self.whole.outcome_type).metrics
        names = [name for name in measures_for(scored.outcome_type) if name != "rows" and metrics[name].compute]
        figures = {name: catalogue.estimate(scored, name) for name in names if metrics[name].applies_to(scored)}
        if self.outcomes_hidden:
            reason = say("fewer than {least} {cases} have an outcome other than zero", least=FEW_CASES)
            figures |= {name: undefined(reason) for name in figures if metrics[name].needs_outcomes}
        return figures

    def _of_events(self) -> dict[str, Estimate]:
        figures = self._level_of_events()
        if self.whole.sample.outcomes:
            auc = discrimination.auc(self.table)
            figures["events"] = Estimate(self.table.count[1].sum())
            figures["auc"] = auc._replace(reason=auc.reason.replace("the sample has", "there are"))
        need_maturity = figures.keys() - {"events", "mean_prediction"}
        figures |= self.unless_immature({name: figures[name] for name in need_maturity})
        return {name: figures[name] for name in MEASURES if name in figures}

    def _level_of_events(self) -> dict[str, Estimate]:
        """Return the event rate, the mean prediction and their ratio, as far as they can be known."""
        figures = {"event_rate": self.event_rate} if self.whole.sample.outcomes else {}
        if self.table.probability is not None:
            figures["mean_prediction"] = Estimate(calibration.mean_prediction(self.all_cases.table))
        if self.table.probability is not None and self.whole.sample.outcomes:
            ratio = calibration.observed_expected(self.table.without_clusters())
            figures["observed_expected"] = ratio if self.cluster is None else self.level_clustering.widened(ratio)
        return figures

    def unless_immature(self, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
        """Return the estimates, made undefined if the slice is too recent to have outcomes."""
        if self.immature:
            return dict.fromkeys(estimates, undefined(say(NOT_FOLLOWED)))
        return estimates

    def unless_hidden(self, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
        """Return the estimates, made undefined if the slice is too small to disclose."""
        if self.hidden:
            return dict.fromkeys(estimates, undefined(say("there are fewer than {least} {cases}", least=FEW_CASES)))
        return estimates

    @property
    def rates_in_words(self) -> str:
        """Return words such as "5.2% observed against 4.0% predicted", for one of `levels`."""
        outcome_type = self.whole.dataset.outcome_type
        observed, predicted = self.estimates[catalogue.of(outcome_type).observed], self.estimates["mean_prediction"]
        return observed_against_predicted(observed.value, predicted.value, outcome_type)

    def misprediction(self, too_low: bool) -> str:
        """Return the clause that says which way the predictions are wrong, for one of `levels`."""
        if self.class_label is None:
            return misprediction(too_low, self.whole.outcome_type)
        return f'the class "{self.class_label}" is {"under" if too_low else "over"}-predicted'

    def publish(self, draft: Draft, further: dict[str, Estimate], **at: Cell) -> Row:
        """Record the slice's estimates and these further ones, and return a table row that has every column.

        The slices in `by_class` are published one by one. Each adds its class to `at` and to its row.
        """
        row = self.whole.key | at | self.class_at
        for name in self._columns():
            row |= undefined("").columns(name)
        row |= self.whole.publish(draft, self.estimates | self.unless_hidden(further), **at, **self.class_at)
        without_intervals = ("rows_", "events_", "mean_prediction_")
        return {key: value for key, value in row.items() if not key.startswith(without_intervals)}

    def _columns(self) -> list[str]:
        """Return the metrics that the slice's row has, even if the model or the sample cannot give them."""
        outcome_type = self.whole.dataset.outcome_type
        metrics, of_class = catalogue.of(outcome_type).metrics, self.class_label is not None
        return [name for name in measures_for(outcome_type) if (metrics[name].compute is None) == of_class]


def whole_slice(scored: Scored) -> Slice:
    """Return the whole sample as one slice."""
    [everyone] = with_censored_cases([scored])
    rows = everyone.sample.rows
    part = Slice(everyone, "All", np.arange(len(rows.count)), everyone.summary, cluster=rows.cluster)
    if everyone is not scored:
        part = replace(part, whole=scored, summary=scored.table, with_censored=part)
    return _completed([part])[0]


def slice_with_censoring(scored: Scored, coding: Callable[[Rows], Ints], names: Sequence[str]) -> list[Slice]:
    """Slice a sample, and give each slice its own censoring weights, since their follow-up may differ.

    `coding` receives the sample's rows including the censored ones, and returns each one's index into `names`. Empty
    slices are omitted, and so are rows with higher codes.
    """
    [everyone] = with_censored_cases([scored])
    parts = _slice_by_codes(everyone, coding(everyone.sample.rows), names)
    if everyone is not scored:
        parts = [_known_outcomes(scored, part) for part in parts]
    return _completed(parts)


@dataclass(frozen=True)
class _Sampling:
    """How a slice's rows were sampled. Their clusters need not be their groups."""

    count: Floats
    weight: Floats
    cluster: Ints | None
    exposure: Floats | None


def _slice_by_codes(scored: Scored, codes: Ints, names: Sequence[str]) -> list[Slice]:
    rows, prediction = scored.sample.rows, scored.prediction
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes, minlength=len(names))
    people = np.full(len(sizes), math.inf) if rows.person is None else rows.holders(codes, len(sizes))
    found = [each for each in zip(names, np.split(order, sizes.cumsum()), people, strict=False) if len(each[1])]
    clusters = _clusters(rows, [indices for name, indices, _ in found if name not in (OTHER, MISSING)])
    parts = []
    for name, indices, individuals in found:
        cluster = None if clusters is None else clusters[indices]
        exposure = None if rows.exposure is None else rows.exposure[indices]
        sampling = _Sampling(rows.count[indices], rows.weight[indices], cluster, exposure)
        summary = rows.target.take(indices).summarise(prediction[indices], sampling, scored.fitted.probability)
        parts.append(Slice(scored, name, indices, summary, individuals=individuals, cluster=cluster))
    return parts


def _clusters(rows: Rows, named: Sequence[Ints]) -> Ints | None:
    """Return the rows' clusters for a division into the `named` slices, or None if the cases count as independent.

    If each slice is one group, such as a hospital, its figures describe that very group. Only the repeated rows of a
    person within it are then dependent.
    """
    if rows.cluster is None or not named or any(np.ptp(rows.cluster[indices]) for indices in named):
        return rows.cluster
    return None if groups_are_persons(rows) else rows.person


def groups_are_persons(rows: Rows) -> bool:
    """Return whether the groups are small enough to be treated as persons, and not as sites such as hospitals."""
    return rows.person is not None and rows.group is not None and np.array_equal(rows.person, rows.group)


def _known_outcomes(scored: Scored, part: Slice) -> Slice:
    """Return a slice of all cases as a slice of those whose outcome is known."""
    rows = replace(part.whole.sample.rows.take(part.indices), group=part.cluster)
    table = outcomes_of_part(scored, rows, part.risk)
    return replace(part, whole=scored, summary=table or part.table, with_censored=part, immature=table is None)


def _completed(parts: list[Slice]) -> list[Slice]:
    """Give the slices what each needs from the others: the design effects of its events, or of its classes."""
    if not parts or (whole := parts[0].whole).outcome_type in AMOUNT_TYPES:
        return parts
    if whole.outcome_type not in CLASS_TYPES:
        return _with_clustering(parts)
    by_class = []
    for index, label in enumerate(whole.classes.classes):
        binary = whole.against_rest(index)
        tables = [part.summary.against_rest[index] for part in parts if isinstance(part.summary, ClassTable)]
        of_class = [
            replace(part, whole=binary, summary=table, class_label=label)
            for part, table in zip(parts, tables, strict=True)
        ]
        by_class.append(_with_clustering(of_class))
    return [replace(part, by_class=tuple(of_part)) for part, *of_part in zip(parts, *by_class, strict=True)]


def _with_clustering(parts: list[Slice]) -> list[Slice]:
    """Give the binary slices of a clustered sample their design effects."""
    if parts[0].cluster is None or not parts[0].whole.sample.outcomes:
        return parts
    trials = [part.trials() for part in parts]
    rates = levels = clusterings(trials)
    if parts[0].table.probability is not None:
        pairs = zip(trials, parts, strict=True)
        levels = clusterings([each._replace(expected=part.all_cases.table.row_p) for each, part in pairs])
    return [
        replace(part, rate_clustering=rate, level_clustering=level)
        for part, rate, level in zip(parts, rates, levels, strict=True)
    ]
