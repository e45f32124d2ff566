"""The types in which an evaluation receives the models and their scored samples."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, TypeVar

from reportgen.data.rows import Dataset, Sample
from reportgen.data.samples.censoring import cohort_of, with_censored
from reportgen.draft import Draft, Row
from reportgen.exhibits import MODEL, SAMPLE, Cell, Column, Where
from reportgen.features.bins import Binner
from reportgen.models.common.scale import Scale
from reportgen.pipeline.fitting import Fitted, Pipeline
from reportgen.results import OutcomeType, PreviousPack
from reportgen.stats import calibration, discrimination
from reportgen.stats.amounts.table import AmountTable
from reportgen.stats.classes.table import ClassTable
from reportgen.stats.comparison import Cases
from reportgen.stats.estimates import Estimate, Floats, Ints
from reportgen.stats.losses import OutcomeTable, row_losses
from reportgen.stats.recalibration import Recalibration, recalibrate
from reportgen.stats.rubin import UNBOUNDED, Bounds, implied_variance, pool_estimates
from reportgen.stats.scores import ScoreTable
from reportgen.wording import counted, join_words, number_range, say, upper_first
from reportgen.workers.once import cached_property

Binnings = Mapping[str, Mapping[str, Binner]]  # the binners of each [binning] table, by their names
Result = TypeVar("Result")
MOST_SAMPLES_IN_FULL = 4
# The bounds of the statistics that are pooled over imputed sets on a logit or log scale.
BOUNDS: dict[object, Bounds] = {
    **dict.fromkeys(
        [discrimination.auc, discrimination.ks, discrimination.average_precision, calibration.brier], (0, 1)
    ),
    **dict.fromkeys([calibration.log_loss, calibration.observed_expected], (0, None)),
}


@dataclass(frozen=True)
class Pairing:
    """A model and a sample that it is reported on. Pairings are known before anything is fitted.

    Attributes:
        pipeline: The model's options, with its features and binners.
        sample: The sample, whose `rows` hold the outcomes, weights and columns.
        training: Whether this is the training sample, on which cut-offs may be learned.
        validation: Whether the figures are out of sample for this model. Both flags are true for an existing score
            on the training rows of a split that it was not developed on.
        dataset: All the samples, with the spec's [data] options and the columns' labels.
        binnings: The spec's [binning] tables, which a key `by` may name in place of columns.
        previous: What is kept of the results of the period before, if the spec names a previous pack.
    """

    pipeline: Pipeline
    sample: Sample
    training: bool
    validation: bool
    dataset: Dataset
    binnings: Binnings = field(default_factory=dict, kw_only=True)
    previous: PreviousPack | None = field(default=None, kw_only=True)

    @property
    def model(self) -> str:
        """Return the model's name in the spec."""
        return self.pipeline.name

    @property
    def title(self) -> str:
        """Return the model's name as the report prints it."""
        return self.pipeline.title

    @property
    def subject(self) -> str:
        """Return the words that open a finding, such as "Champion, test sample"."""
        return f"{self.title}, {self.sample.short}"

    @property
    def outcome_type(self) -> OutcomeType:
        return self.sample.rows.outcome_type

    @property
    def scale(self) -> Scale:
        """Return the scale of the model's scores: probabilities or points."""
        return self.pipeline.scale

    @property
    def key(self) -> dict[str, Any]:
        """Return the cells that identify this model and sample in a table's row."""
        return {"model": self.model, "sample": self.sample.name}


def rows_for(pairing: Pairing, rows: Sequence[Row]) -> list[Row]:
    """Return the table rows of this model and sample."""
    return [row for row in rows if row.items() >= pairing.key.items()]


def can_learn(paired: Iterable[Pairing]) -> bool:
    """Return whether there is a training sample whose outcomes vary."""
    return any(each.training and not each.sample.rows.target.cannot_fit() for each in paired)


def pairings(pipelines: Iterable[Pipeline], dataset: Dataset, binnings: Binnings | None = None) -> Iterator[Pairing]:
    """Pair each model with every sample. A model that is not fitted here is also paired with the pooled sample."""
    binnings = binnings or {}
    for pipeline in pipelines:
        fitted = pipeline.model.learns
        for sample in dataset.samples.values():
            training = sample.name == dataset.training
            # A score was not developed on the training rows of a split that its spec never asked for.
            in_sample = training and (fitted or (dataset.pooled is None and sample.name != "all"))
            yield Pairing(pipeline, sample, training, not in_sample, dataset, binnings=binnings)
        if dataset.pooled and not fitted:
            yield Pairing(pipeline, dataset.pooled, training=False, validation=True, dataset=dataset, binnings=binnings)


@dataclass(frozen=True)
class Scored(Pairing):
    """A pairing whose model has been fitted and has scored the sample.

    Attributes:
        fitted: The fitted model, which can predict other rows.
        summary: The predictions against the outcomes. Most statistics need nothing else. An evaluation reads it as
            `table`, `amounts` or `classes`, whichever suits the outcome's type.
        imputed: The model on each imputed set, if the sample has values that are imputed for it. `summary` is then of
            each case's mean prediction, while `estimate`, `recalibration` and the headline metrics are pooled over the
            sets. A copy made by `replace`, such as a part of the sample, has no sets.
    """

    fitted: Fitted
    summary: OutcomeTable
    imputed: list["Scored"] = field(default_factory=list, init=False)

    @classmethod
    def of(cls, pairing: Pairing, fitted: Fitted) -> "Scored":
        """Score the pairing's sample with the fitted model."""
        rows = with_censored(pairing.sample.rows) if pairing.sample.censored else pairing.sample.rows
        cohort = cohort_of(rows) if pairing.sample.censored else None

        def summarise(prediction: Floats) -> OutcomeTable:
            if cohort is None:
                return rows.summarise(prediction, fitted.probability)
            return ScoreTable.of_cohort(prediction, cohort, fitted.probability)

        models = zip([fitted, *fitted.in_each_set()], fitted.predictions(rows.frame), strict=False)
        scored, *imputed = (cls._of_table(pairing, model, summarise(prediction)) for model, prediction in models)
        scored.imputed.extend(imputed)
        return scored

    @classmethod
    def _of_table(cls, pairing: Pairing, fitted: Fitted, table: OutcomeTable) -> "Scored":
        return cls(
            pairing.pipeline,
            pairing.sample,
            pairing.training,
            pairing.validation,
            pairing.dataset,
            fitted,
            table,
            binnings=pairing.binnings,
            previous=pairing.previous,
        )

    @cached_property
    def averaged(self) -> "Scored":
        """Return the model with all its figures from the mean prediction, and none pooled over imputed sets."""
        return replace(self) if self.imputed else self

    @property
    def pools_line(self) -> bool:
        """Return whether the calibration intercept and slope are pooled over imputed sets.

        Draws made without the outcome add noise to each set's predictions, which flattens a sound model's line. So
        only sets made elsewhere are pooled for it.
        """
        return bool(self.imputed and self.dataset.options.imputation)

    def pooled(self, compute: Callable[["Scored"], Estimate], bounds: Bounds = UNBOUNDED) -> Estimate:
        """Return a figure that lies within these bounds, pooled by Rubin's rules if there are imputed sets."""
        if not self.imputed:
            return self.once(compute)
        return pool_estimates([each.once(compute) for each in self.imputed], bounds, self.sample.cases - 1)

    @property
    def table(self) -> ScoreTable:
        """Return a binary outcome's events and non-events at each distinct score."""
        if not isinstance(self.summary, ScoreTable):
            raise TypeError(f"a {self.outcome_type} outcome has no events")
        return self.summary

    @property
    def amounts(self) -> AmountTable:
        """Return the predictions and outcomes of a continuous outcome, a fraction or a count."""
        if not isinstance(self.summary, AmountTable):
            raise TypeError(f"a {self.outcome_type} outcome has no amounts")
        return self.summary

    @property
    def classes(self) -> ClassTable:
        """Return the probabilities and actual classes of a multiclass or ordinal outcome."""
        if not isinstance(self.summary, ClassTable):
            raise TypeError(f"a {self.outcome_type} outcome has no classes")
        return self.summary

    @property
    def risk(self) -> Floats:
        """Return each row's score, oriented so that higher is riskier. Only a binary outcome has one."""
        return self.table.row_risk

    @property
    def prediction(self) -> Floats:
        """Return what `fitted.predict` gives each row, for any type of outcome."""
        return self.risk if isinstance(self.summary, ScoreTable) else self.summary.prediction

    @property
    def losses(self) -> Floats:
        """Return each row's log-loss, or for a count its deviance, or for an amount its squared error."""
        return row_losses(self.summary, self.sample.rows.outcome if self.outcome_type == "binary" else None)

    @cached_property
    def cases(self) -> Cases:
        """Return the rows that the model was scored on, with their clusters and censoring, for paired tests."""
        rows = self.sample.rows
        if isinstance(self.summary, ScoreTable):
            return Cases(rows.outcome, rows.count, rows.weight, self.summary.cluster, self.summary.censored)
        return Cases(rows.target.dichotomy(), rows.count, rows.weight, self.summary.cluster)

    @property
    def no_contrast(self) -> str:
        """Return why no ranking can be judged, because all the outcomes are alike, or else an empty string."""
        return self.summary.one_class if isinstance(self.summary, ScoreTable) else self.summary.no_contrast

    def part(self, indices: Ints) -> "Scored":
        """Return the model on these of the sample's rows, such as a segment's. There must be at least one.

        Parts of a censored sample need weights of their own, which `common.slices` gives them.
        """
        if self.sample.censored:
            raise ValueError("a censored sample cannot be divided by its rows with known outcomes")
        rows = self.sample.rows.take(indices)
        summary = rows.summarise(self.prediction[indices], self.fitted.probability)
        return replace(self, sample=replace(self.sample, rows=rows), summary=summary)

    def against_rest(self, index: int) -> "Scored":
        """Return the model as a binary one, whose event is this class. `fitted` still predicts all the classes."""
        rows = replace(self.sample.rows, target=self.sample.rows.classes.against_rest(index))
        return replace(self, sample=replace(self.sample, rows=rows), summary=self.classes.against_rest[index])

    @cached_property
    def recalibration(self) -> Recalibration:
        """Return the calibration intercept and slope. The model must give probabilities."""
        fit = recalibrate(self.table)
        if not self.pools_line:
            return fit
        intercept = self.pooled(lambda each: each.recalibration.intercept)
        slope = self.pooled(lambda each: each.recalibration.slope)
        return replace(fit, intercept=intercept, slope=slope, slope_variance=implied_variance(slope))

    @cached_property
    def _results(self) -> dict[object, Any]:
        return {}

    def once(self, compute: Callable[["Scored"], Result]) -> Result:
        """Return `compute(self)`. It is computed once, however many sections ask for it."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        result: Result = self._results[compute]
        return result

    def estimate(self, statistic: Callable[[ScoreTable], Estimate]) -> Estimate:
        """Return a statistic of a binary outcome's `table`, which is likewise computed once, and is `pooled`."""
        if statistic not in self._results:
            bounds = BOUNDS.get(statistic, UNBOUNDED)
            found = self.pooled(lambda each: each.estimate(statistic), bounds) if self.imputed else None
            self._results[statistic] = found or statistic(self.table)
        estimate: Estimate = self._results[statistic]
        return estimate

    def publish(self, draft: Draft, estimates: Mapping[str, Estimate], **at: Cell) -> dict[str, Any]:
        """Record estimates as metrics of this model and sample, which checks can then name.

        Args:
            draft: The section that publishes them.
            estimates: The estimates, by names that the evaluation's `measures` declare.
            **at: What tells several values of one metric apart, such as `cutoff=0.2`.

        Returns:
            A table row with the model, the sample, and each estimate as `name`, `name_low` and `name_high`.
        """
        row = self.key
        for name, estimate in estimates.items():
            draft.metric(name, *estimate, model=self.model, sample=self.sample.name, at=at)
            row |= estimate.columns(name)
        return row


def basis_of_many(samples: list[Sample]) -> str:
    """Return the line under a caption for samples that are too many to name, such as "9 samples of 50 to 70 cases"."""
    sizes = number_range([sample.cases for sample in samples], "count")
    return say("{count} samples of {sizes} {cases}", count=len(samples), sizes=sizes)


@dataclass(frozen=True)
class View:
    """One sample, with the models that an exhibit shows on it.

    Attributes:
        sample: The sample.
        scored: The models on that sample, in the spec's order. There is at least one.
    """

    sample: Sample
    scored: list[Scored]

    @property
    def where(self) -> Where:
        """Return the filter that picks this sample's rows from a table."""
        return {"sample": self.sample.name}

    @property
    def in_sample(self) -> str:
        """Return the remark that follows the sample's name if some of its figures are in-sample."""
        held_out = [scored.validation for scored in self.scored]
        if all(held_out):
            return ""
        return " (in-sample for fitted models)" if any(held_out) else " (in-sample)"

    @property
    def phrase(self) -> str:
        """Return the sample's name for the middle of a sentence, such as "the test sample"."""
        return self.sample.phrase + self.in_sample

    @property
    def heading(self) -> str:
        """Return the sample's name as a title, such as "Test sample"."""
        return upper_first(self.sample.short + self.in_sample)

    @property
    def basis(self) -> str:
        """Return the line under a caption that names the sample and gives its size."""
        basis, table = f"{self.heading}: {self.sample.size}", self.scored[0].summary
        if not isinstance(table, ScoreTable) or table.censored is None or (table.censored.cohort.weight != 1).any():
            return basis
        # Weighted counts, such as those of a confusion matrix, add up to this number.
        events = counted(round(table.totals[1]), "event")
        return say("{basis}; an estimated {estimate} with full follow-up", basis=basis, estimate=events)

    def only_first(self, drawn: int) -> str:
        """Return the sentence, after a space, that says that only so many models are drawn. It is empty if all are."""
        return f" The first {drawn} models are drawn." if drawn < len(self.scored) else ""

    def ranked(self, merit: Callable[[Scored], float]) -> list[Scored]:
        """Return the models with the highest merit first. Ties keep the spec's order."""
        return sorted(self.scored, key=lambda each: -round(merit(each), 12))


@dataclass(frozen=True)
class Evidence:
    """The scored samples that one evaluation receives.

    Attributes:
        scored: The models and samples that the evaluation selected. All of them belong in its tables and metrics.
        views: The samples that its exhibits should show, those with the most models first.
        training: Each model on its training sample, by the model's name, even if that sample is not selected.
        everything: Every model on every sample, whatever the evaluation's `models` and `samples` are.
        seed: The report's seed, for any random numbers.
        shortened: Whether there are so many views that the exhibits which each has are afterwards joined or left out.
    """

    scored: list[Scored]
    views: list[View]
    training: dict[str, Scored]
    everything: list[Scored]
    seed: int
    shortened: bool = False

    @classmethod
    def of(cls, chosen: list[Scored], everything: list[Scored], seed: int, show_all: bool = False) -> "Evidence":
        """Gather the evidence. Without `show_all`, a model's training sample is shown only if it has no other."""
        preferred = [each.validation and (not each.training or each.sample.name == "all") for each in chosen]
        validated = {each.model for each in compress(chosen, preferred)}
        shown = [
            each
            for each, wanted in zip(chosen, preferred, strict=True)
            if show_all or wanted or each.model not in validated
        ]
        samples = {each.sample.name: each.sample for each in shown}
        views = [View(sample, [each for each in shown if each.sample is sample]) for sample in samples.values()]
        views.sort(key=lambda view: -len(view.scored))
        training = {each.model: each for each in everything if each.training}
        return cls(chosen, views, training, everything, seed, len(views) > MOST_SAMPLES_IN_FULL and not show_all)

    @property
    def dataset(self) -> Dataset:
        """Return the dataset that the samples belong to."""
        return self.everything[0].dataset

    @property
    def previous(self) -> PreviousPack | None:
        """Return what is kept of the results of the period before, if the spec names a previous pack."""
        return self.everything[0].previous

    @property
    def drawable(self) -> list[View]:
        """Return the views whose outcomes vary, without which no curve can be drawn."""
        return [view for view in self.views if not view.scored[0].no_contrast]

    @property
    def index(self) -> list[Column]:
        """Return the columns that tell the shown rows of a table apart."""
        return [MODEL, SAMPLE] if len(self.views) > 1 else [MODEL]

    @property
    def where(self) -> Where:
        """Return the filter that picks the shown samples' rows from a table."""
        return {"sample": [view.sample.name for view in self.views]}

    @property
    def basis(self) -> str:
        """Return the line under a caption that names each shown sample and gives its size, or counts them."""
        if len(self.views) > MOST_SAMPLES_IN_FULL and not any(view.in_sample for view in self.views):
            return basis_of_many([view.sample for view in self.views])
        return ". ".join(view.basis for view in self.views)

    def validation_samples(self, model: str) -> list[Scored]:
        """Return a model on each of its selected validation samples. Advice must allow for testing them all."""
        return [each for each in self.scored if each.validation and each.model == model]

    def lead(self, sentence: Callable[[View], str]) -> str:
        """Return a section's opening: a sentence on each of two views, or on the first of more.

        Args:
            sentence: Returns the words that follow "On the test sample, ", with their full stop. It is called only
                for a view whose outcomes vary.
        """
        described = 2 if len(self.views) == 2 else 1
        sentences = []
        for view in self.views[:described]:
            reason = view.scored[0].no_contrast
            text = f"this is not evaluable, because {reason}." if reason else sentence(view)
            sentences.append(f"On {view.phrase}, {text}")
        if others := [view.sample.title for view in self.views[described:]]:
            more = f"There are {len(others)} more samples."
            sentences.append(more if self.shortened else f"Also shown: {join_words(others)}.")
        return " ".join(sentences)
