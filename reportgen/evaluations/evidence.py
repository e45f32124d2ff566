"""Scored samples, as evaluations receive them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

from reportgen.data.rows import Dataset, Sample
from reportgen.draft import Draft
from reportgen.exhibits import MODEL, SAMPLE, Cell, Column, Where
from reportgen.models.common.scale import Scale
from reportgen.pipeline.fitting import Fitted, Pipeline
from reportgen.stats.estimates import Estimate, Floats
from reportgen.stats.recalibration import Recalibration, recalibrate
from reportgen.stats.scores import ScoreTable
from reportgen.wording import join_words, upper_first


@dataclass(frozen=True)
class Pairing:
    """A model and a sample that it is reported on. Known before anything is fitted."""

    pipeline: Pipeline
    sample: Sample
    training: bool  # cut-offs may be learned here
    validation: bool
    dataset: Dataset

    @property
    def model(self) -> str:
        return self.pipeline.name

    @property
    def title(self) -> str:
        return self.pipeline.title

    @property
    def subject(self) -> str:
        """How a finding opens: "Champion, test sample"."""
        return f"{self.title}, {self.sample.short}"

    @property
    def scale(self) -> Scale:
        return self.pipeline.scale

    @property
    def key(self) -> dict[str, Any]:
        """The columns that tell its table rows apart."""
        return {"model": self.model, "sample": self.sample.name}


def can_learn(paired: Iterable[Pairing]) -> bool:
    """Whether there is a training sample with both outcomes."""
    return any(each.training and 0 < each.sample.rows.events < each.sample.rows.cases for each in paired)


def pairings(pipelines: Iterable[Pipeline], dataset: Dataset) -> Iterator[Pairing]:
    for pipeline in pipelines:
        fitted = pipeline.model.learns
        for sample in dataset.samples.values():
            training = sample.name == dataset.training
            # A score was not developed on the training rows of a split that its spec never asked for.
            in_sample = training and (fitted or (dataset.pooled is None and sample.name != "all"))
            yield Pairing(pipeline, sample, training, not in_sample, dataset)
        if dataset.pooled and not fitted:
            yield Pairing(pipeline, dataset.pooled, training=False, validation=True, dataset=dataset)


@dataclass(frozen=True)
class Scored(Pairing):
    fitted: Fitted
    table: ScoreTable

    @classmethod
    def of(cls, pairing: Pairing, fitted: Fitted) -> "Scored":
        rows = pairing.sample.rows
        table = rows.target.summarise(fitted.predict(rows.frame), rows.count, rows.weight, fitted.probability)
        return cls(
            pairing.pipeline, pairing.sample, pairing.training, pairing.validation, pairing.dataset, fitted, table
        )

    @property
    def risk(self) -> Floats:
        """Of each row."""
        return self.table.risk[self.table.place]

    @cached_property
    def recalibration(self) -> Recalibration:
        return recalibrate(self.table)

    @cached_property
    def _remembered(self) -> dict[Callable[[ScoreTable], Estimate], Estimate]:
        return {}

    def estimate(self, statistic: Callable[[ScoreTable], Estimate]) -> Estimate:
        """Computed once, however many sections quote it."""
        if statistic not in self._remembered:
            self._remembered[statistic] = statistic(self.table)
        return self._remembered[statistic]

    def publish(self, draft: Draft, estimates: Mapping[str, Estimate], **at: Cell) -> dict[str, Any]:
        """Records the estimates as metrics, and returns them as a table row."""
        row = self.key
        for name, estimate in estimates.items():
            draft.metric(name, *estimate, model=self.model, sample=self.sample.name, at=at)
            row |= estimate.columns(name)
        return row


@dataclass(frozen=True)
class View:
    """One sample, with the models that an exhibit shows on it."""

    sample: Sample
    scored: list[Scored]

    @property
    def where(self) -> Where:
        return {"sample": self.sample.name}

    @property
    def in_sample(self) -> str:
        held_out = {each.validation for each in self.scored}
        return "" if all(held_out) else " (in-sample for fitted models)" if any(held_out) else " (in-sample)"

    @property
    def phrase(self) -> str:
        return self.sample.phrase + self.in_sample

    @property
    def heading(self) -> str:
        return upper_first(self.sample.short + self.in_sample)

    @property
    def basis(self) -> str:
        return f"{self.heading}: {self.sample.size}"

    def ranked(self, merit: Callable[[Scored], float]) -> list[Scored]:
        """Best first, and equals in the spec's order."""
        return sorted(self.scored, key=lambda each: -round(merit(each), 12))


@dataclass(frozen=True)
class Evidence:
    """What one evaluation judges. All of it goes into its tables; the report shows `views`."""

    scored: list[Scored]
    views: list[View]
    training: dict[str, Scored]  # by model
    everything: list[Scored]  # whatever the evaluation's `models` and `samples` are
    seed: int

    @classmethod
    def of(cls, chosen: list[Scored], everything: list[Scored], seed: int, show_all: bool = False) -> "Evidence":
        """Unless all are wanted, a model's training sample is shown only if it has no other."""
        preferred = [each.validation and (not each.training or each.sample.name == "all") for each in chosen]
        served = {each.model for each in compress(chosen, preferred)}
        shown = [
            each
            for each, wanted in zip(chosen, preferred, strict=True)
            if show_all or wanted or each.model not in served
        ]
        samples = {each.sample.name: each.sample for each in shown}
        views = [View(sample, [each for each in shown if each.sample is sample]) for sample in samples.values()]
        views.sort(key=lambda view: -len(view.scored))
        return cls(chosen, views, {each.model: each for each in everything if each.training}, everything, seed)

    @property
    def dataset(self) -> Dataset:
        return self.everything[0].dataset

    @property
    def drawable(self) -> list[View]:
        """The views that hold both outcomes."""
        return [view for view in self.views if not view.scored[0].table.one_class]

    @property
    def index(self) -> list[Column]:
        """The columns that tell the shown rows of a table apart."""
        return [MODEL, SAMPLE] if len(self.views) > 1 else [MODEL]

    @property
    def where(self) -> Where:
        return {"sample": [view.sample.name for view in self.views]}

    @property
    def basis(self) -> str:
        return ". ".join(view.basis for view in self.views)

    def lead(self, sentence: Callable[[View], str]) -> str:
        """A sentence for each of two views, or for the first of more."""
        sentences, told = [], 2 if len(self.views) == 2 else 1
        for view in self.views[:told]:
            obstacle = view.scored[0].table.one_class
            text = f"this is not evaluable, because {obstacle}." if obstacle else sentence(view)
            sentences.append(f"On {view.phrase}, {text}")
        others = [view.sample.title for view in self.views[told:]]
        return " ".join(sentences + [f"Also shown: {join_words(others)}."] * bool(others))
