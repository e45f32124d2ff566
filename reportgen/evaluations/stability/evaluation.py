"""Chooses the samples that `stability` compares, and measures the movement of each score and feature."""

from collections.abc import Sequence

from pydantic import Field

from reportgen.data.labels import name_key
from reportgen.data.rows import Sample
from reportgen.data.targets import ALL_TYPES, CLASS_TYPES
from reportgen.draft import Draft
from reportgen.errors import Problems, not_among
from reportgen.evaluations.base import PairingT
from reportgen.evaluations.common.advice import PSI, Adviser, AdvisingEvaluation
from reportgen.evaluations.common.baselines import Baseline
from reportgen.evaluations.common.catalogue import SHARE, SHARED_MEASURES
from reportgen.evaluations.common.censoring import with_censored_cases
from reportgen.evaluations.common.distributions import (
    BINS,
    Binned,
    SharesTable,
    Tracked,
    default_reference,
    essential_features,
    latest_sample,
    previous_shares,
    stored_for,
    tracked_variables,
)
from reportgen.evaluations.common.feature_review import CATEGORIES_HINT, describable
from reportgen.evaluations.common.stored_shares import StoredBaselines, StoredShares
from reportgen.evaluations.evidence import Evidence, Pairing, Scored
from reportgen.evaluations.stability import joint_shift, references, section
from reportgen.evaluations.stability.publishing import publish, publish_unmatched
from reportgen.evaluations.stability.shifts import MISSING_CHANGE, OUTSIDE_SHARE, PSI_PREVIOUS, Movement
from reportgen.options import SpecPath
from reportgen.results import Measure, OutcomeType
from reportgen.wording import Template, join_words
from reportgen.workers.once import cached_property

METHOD = """\
The population stability index (PSI) compares the sample's share a of each bin with the reference's share e.
    PSI = Σ (a − e) × ln(a / e)

Numbers are cut at the reference's own quantiles (type 7), whatever bins a model uses, and the edges are rounded only
for printing. Missing values are always a bin. {Cases} beyond the reference's range get a bin if that range ends in a
floor or a cap, or if they are most of the outer bin. Where only one sample has {cases} in a bin, both shares gain that
of one {case} in the two samples together.

With n and m {cases}, the test has one degree of freedom fewer than there are bins.
    χ² = PSI / (1/n + 1/m)
A bin with under five {cases} enters by its likelihood ratio. Where {cases} come in groups, this test and those of
missing and outlying values get Rao and Scott's second-order correction. They are cautious if the same groups are in
both samples.
"""
METHOD_OF_CLASSES = """
Each class's probability has a PSI of its own, and a model's PSI is the largest of those.
"""


class Stability(AdvisingEvaluation):
    """The population stability index (PSI) of each score and feature, against development and the previous pack."""

    heading = "Stability"
    chapter = "stability"
    thread_safe = True
    standard_order = 80
    outcome_types = ALL_TYPES
    needs_outcomes = False
    ignores_outcomes = True
    default_limits = (PSI, PSI_PREVIOUS, MISSING_CHANGE, OUTSIDE_SHARE, joint_shift.JOINT_AUC)
    measures = {
        "psi": SHARED_MEASURES["psi"],
        "psi_p": Measure(label="PSI: p-value", format="p_value", better="higher", range=SHARE),
        "psi_previous": SHARED_MEASURES["psi"].but(label="PSI against the previous pack"),
        "psi_previous_p": Measure(
            label="PSI against the previous pack: p-value", format="p_value", better="higher", range=SHARE
        ),
        "missing_share": Measure(label="Missing share", format="percent", range=SHARE),
        "missing_change": Measure(label="Change in missing share", format="percent", better=0, range=(-1, 1)),
        "outside_share": Measure(
            label="Share beyond the reference's range", format="percent", better="lower", range=SHARE
        ),
    } | joint_shift.MEASURES
    method = METHOD

    reference: str | None = None
    """The sample to compare with. The default is the training sample, or else the reference of `report.previous`.
    With `pack`, it is a sample of that pack."""
    pack: SpecPath | None = None
    """An earlier pack's folder or results.json, whose stored bins and shares are the reference."""
    bins: int = Field(default=BINS, ge=2, le=50)
    """The number of bins for numbers."""
    joint: bool | None = None
    """Whether a classifier tests if the features have moved together. By default, only without outcomes."""

    @classmethod
    def method_for(cls, outcome_type: OutcomeType) -> Template:
        return METHOD + METHOD_OF_CLASSES if outcome_type in CLASS_TYPES else METHOD

    def reads_features(self, several_samples: bool) -> bool:
        return several_samples or not self.in_standard_pack

    @cached_property
    def _named_pack(self) -> StoredShares | None:
        return references.read_pack(self.pack, self.reference) if self.pack else None

    def _reference(self, pairing: Pairing) -> Sample | None:
        """Return the sample to compare with, or None if there is none or an earlier pack has the reference."""
        if self.pack:
            return None
        if self.reference is None:
            return default_reference(pairing)
        samples = pairing.dataset.samples
        return next((each for name, each in samples.items() if name_key(name) == name_key(self.reference)), None)

    def select(self, pairings: Sequence[PairingT]) -> list[PairingT]:
        dataset, reference = pairings[0].dataset, self._reference(pairings[0])
        chosen = [each for each in super().select(pairings) if self.pack or each.sample is not dataset.pooled]
        others = [each for each in chosen if each.sample is not reference]
        if self.in_standard_pack and not (pairings[0].previous or (reference and others)):
            return []
        return others or chosen  # the reference alone has its bins stored, for a later pack

    def check(self, key: str, pairings: Sequence[Pairing], problems: Problems) -> None:
        super().check(key, pairings, problems)
        try:
            if not (self._named_pack or self.reference is None or self._reference(pairings[0])):
                samples = pairings[0].dataset.samples
                problems.add(f"{key}.reference", not_among(self.reference, samples, "the samples are"))
        except ValueError as error:
            problems.add(f"{key}.pack", str(error))

    def run(self, name: str, kind: str, scored: list[Scored], seed: int) -> Draft:
        return super().run(name, kind, with_censored_cases(scored), seed)

    def adviser(self, family_size: int) -> Adviser:
        """Return the adviser. A limit on the PSI also holds against the previous pack, unless that has its own."""
        shared = {PSI_PREVIOUS.metric: self.limits[PSI.metric]} if PSI.metric in self.limits else {}
        return Adviser(shared | self.limits, max(family_size, 1))

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        reference, previous = self._reference(evidence.scored[0]), previous_shares(evidence.scored[0])
        models = {each.model for each in evidence.scored}
        scored = [each for each in evidence.everything if each.model in models and each.sample is reference]
        scored += [each for each in evidence.scored if each.sample is not reference]
        features = describable(evidence, evidence.dataset.features)
        variables = list(tracked_variables(scored, features))
        latest = latest_sample([each.sample for each in scored], reference)
        table = SharesTable(latest, self._inherited(previous, draft) if reference is None else {})

        movements, unmatched = self._against_development(variables, reference, table, draft)
        table.write(draft)
        movements += _against_previous(variables, latest, previous.latest if previous else {}, draft)
        if unmatched and (self.pack or previous):
            self._report_unmatched(unmatched, evidence, draft, nothing_matched=not movements)
        references.note_missing_ranges(draft, previous)
        references.warn_of_lost_features(draft, previous, evidence.dataset)
        if withheld := [evidence.dataset.labels(name) for name in evidence.dataset.features if name not in features]:
            draft.note(
                f"Stability leaves out {join_words(withheld)}: text that is not clearly categories may hold names."
            )
            draft.note(CATEGORIES_HINT, "hint")

        wanted = bool(evidence.dataset.pending) if self.joint is None else self.joint
        together = joint_shift.joint_shifts(evidence, reference, features) if wanted else []
        if not movements:
            draft.lead = "There is nothing to compare yet. The bins and shares are stored for a later pack."
            return
        adviser = self.adviser(sum(len(each.limit_tests) for each in movements) + len(together))
        rows = publish(movements, adviser, draft, evidence)
        section.show(draft, evidence, movements, rows, adviser)
        if reference is None and self.joint is not False and len(features) > 1:
            joint_shift.note_stored_reference(draft, asked_for=bool(self.joint))
        joint_shift.report(draft, together, adviser, rows)

    def _inherited(self, previous: StoredShares | None, draft: Draft) -> StoredBaselines:
        """Return the baselines that an earlier pack supplies as the reference, if there is such a pack."""
        if (named := self._named_pack) is None:
            return previous.development if previous else {}
        if self.reference is None:
            references.note_inherited_reference(draft, named)
        references.note_missing_ranges(draft, named)
        return named.development if self.reference is None else named.of_sample(self.reference)

    def _against_development(
        self, variables: list[Tracked], reference: Sample | None, table: SharesTable, draft: Draft
    ) -> tuple[list[Movement], list[Tracked]]:
        """Return each variable's movements from its reference, and the variables that have none. Store them all."""
        movements, unmatched = [], []
        for tracked in variables:
            if start := tracked.in_sample(reference):
                baseline = Baseline.learn([(each.values, each.sample.rows) for each in tracked.columns], self.bins)
                table.add_reference(tracked, baseline, start.sample)
                origin = start.sample.phrase
            elif stored := stored_for(tracked, table.inherited):
                baseline, origin = references.baseline_for(stored, tracked.columns[0], draft), stored.origin
            else:
                unmatched.append(tracked)
                table.start_reference(tracked, tracked.in_sample(table.latest) or tracked.columns[0], self.bins)
                continue
            for binned in (Binned.of(column, baseline) for column in tracked.columns if column is not start):
                table.add_sample(tracked, binned)
                movements.append(Movement(tracked, binned, origin, stored=start is None))
        return movements, unmatched

    def _report_unmatched(
        self, unmatched: list[Tracked], evidence: Evidence, draft: Draft, nothing_matched: bool
    ) -> None:
        """Note the variables that the earlier pack lacks. No check on the PSI passes without those that matter."""
        essential = essential_features(evidence.everything)
        for tracked in unmatched:
            if self.pack or tracked.variable.feature is None or name_key(tracked.variable.feature) in essential:
                publish_unmatched(draft, tracked)
        draft.note(
            f"Stability is not evaluable for {join_words([each.title for each in unmatched], references.MOST_NAMED)}: "
            "the earlier pack has no bins of that name and type. This pack's are stored as the reference for later "
            "ones.",
            "warning" if nothing_matched else "note",
        )


def _against_previous(
    variables: list[Tracked], latest: Sample, baselines: StoredBaselines, draft: Draft
) -> list[Movement]:
    """Return each variable's movement between the latest samples of the previous pack and of this one."""
    movements = []
    for tracked in variables:
        if (column := tracked.in_sample(latest)) and (stored := stored_for(tracked, baselines)):
            binned = Binned.of(column, references.baseline_for(stored, column, draft))
            movements.append(Movement(tracked, binned, stored.origin, stored=True, since_previous=True))
    return movements
