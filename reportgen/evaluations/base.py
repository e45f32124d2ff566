"""What every kind of evaluation provides."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Self, TypeVar

from reportgen.data.labels import name_key
from reportgen.data.options import ColumnUse, DataOptions
from reportgen.draft import Draft
from reportgen.errors import Problems, not_among, quote
from reportgen.evaluations.evidence import Evidence, Pairing, Scored, can_learn
from reportgen.features.bins import Binner
from reportgen.options import NonEmptyList, Options
from reportgen.options.report import Prose
from reportgen.results import Measure, OutcomeType
from reportgen.runtime.cache import Result, cached
from reportgen.wording import fill_terms

PairingT = TypeVar("PairingT", bound=Pairing)


class Evaluation(Options):
    """A section of the report. Its name is its kind, unless `kind` is given. Every kind takes these keys."""

    cache_ignores = ("title", "comment", "limits", "models")
    heading: ClassVar[str]
    method: ClassVar[str]  # its paragraph in the appendix
    measures: ClassVar[dict[str, Measure]] = {}  # the metrics that it publishes
    # Its place in the standard pack, or None to appear only when a spec asks for it.
    standard_order: ClassVar[int | None] = None
    outcome_types: ClassVar[tuple[OutcomeType, ...]] = ("binary",)
    needs_outcomes: ClassVar[bool] = True
    draws_rows: ClassVar[bool] = False  # at random, so that their order matters as the seed does

    models: NonEmptyList[str] | None = None
    """The models to evaluate. The default is all that it applies to."""
    samples: NonEmptyList[str] | None = None
    """The samples to evaluate and show. By default all are evaluated, and the validation samples are shown."""
    title: str | None = None
    """The section's heading."""
    comment: Prose = ""
    """The author's remarks, printed under the heading."""

    _standard: bool = False

    @classmethod
    def as_standard(cls) -> Self:
        """As part of the standard pack, it leaves out the models that lack what it needs, without an error."""
        evaluation = cls()
        evaluation._standard = True
        return evaluation

    def uses(self, key: str, data: DataOptions) -> list[ColumnUse]:
        """The further columns that it reads. Each is in every sample's frame, under its `slot`."""
        return []

    def later_columns(self) -> list[str]:
        """Return those of its columns that are known only after the outcome. No model may take them as features."""
        return []

    def take_binnings(self, tables: Mapping[str, Mapping[str, Binner]]) -> None:
        """Offers it the spec's [binning] tables, which a key `by` may name in place of columns."""

    def reads_features(self, several_samples: bool) -> bool:
        """Whether it needs `Dataset.features`, even if no model reads them."""
        return False

    def places(self, metric: str) -> dict[str, list[float]] | None:
        """The keys of this metric's `at` with their values, if they are known before it runs."""
        return None

    def unsuited(self, pairing: Pairing) -> str:
        """Why it does not apply to this model. Such a model is left out, unless `models` names it."""
        return ""

    def lacks(self, pairing: Pairing, has_training: bool) -> str:
        """What the spec must add before it can evaluate this model."""
        return ""

    def further_pairings(self, pairings: Sequence[Pairing]) -> list[Pairing]:
        """The samples of its own making that it publishes metrics for."""
        return []

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        raise NotImplementedError

    def remembered(self, scored: Scored, seed: int, compute: Callable[[], Result], *more: object) -> Result:
        """Slow work on one model and sample, from the cache if it is there.

        The result may depend on these options, the model, its columns in this and the training sample, and `more`.
        It must hold no titles or labels, since an edit to those repeats no work.
        """
        pipeline, samples = scored.pipeline, (scored.sample, scored.dataset.reference)
        if not pipeline.model.cacheable:
            return compute()
        rows = [pipeline.narrowed(each.rows) for each in samples]
        return cached((self, pipeline, rows, seed, more), compute)

    def select(self, pairings: Sequence[PairingT]) -> list[PairingT]:
        samples = None if self.samples is None else set(map(name_key, self.samples))
        has_training = can_learn(pairings)
        return [
            each
            for each in pairings
            if (each.sample.outcomes or not self.needs_outcomes)
            and (self.models is None or each.model in self.models)
            and (samples is None or name_key(each.sample.name) in samples)
            and not self.unsuited(each)
            and not (self._standard and self.lacks(each, has_training))
        ]

    def check(self, key: str, pairings: Sequence[Pairing], problems: Problems) -> None:
        """Finds, before anything is fitted, what would keep it from running."""
        before = len(problems)
        judged = {each.sample.name: None for each in pairings if each.sample.outcomes or not self.needs_outcomes}
        for name in self.samples or []:
            if name_key(name) not in map(name_key, judged):
                problems.add(
                    f"{key}.samples",
                    not_among(name, judged, f"the samples {'with outcomes ' * self.needs_outcomes}are"),
                )
        chosen = self.select(pairings)
        for each in pairings:
            asked_for = each.model in self.models if self.models else not chosen
            if asked_for and (reason := self.unsuited(each)):
                problems.add(key, f"it cannot evaluate {quote(each.model)}: {reason}.")
        for each in chosen:
            if lack := self.lacks(each, can_learn(pairings)):
                problems.add(key, f"for the model {quote(each.model)}, {lack}.")
        if not chosen and len(problems) == before:
            problems.add(key, "none of these models is scored on these samples.")

    def run(self, name: str, kind: str, scored: list[Scored], seed: int) -> Draft:
        usual = fill_terms(self.heading)
        heading = self.title or usual + ("" if name == kind else f": {name}")
        draft = Draft(f"evaluations.{name}", heading, comment=self.comment, evaluation=name)
        draft.methods[usual] = fill_terms(self.method)
        self.evaluate(Evidence.of(self.select(scored), scored, seed, show_all=self.samples is not None), draft)
        for each in scored:
            reason = self.unsuited(each) or self.lacks(each, can_learn(scored))
            if reason and self.models is None:
                draft.note(f"{each.title} is left out here: {reason}.")
        return draft
