"""The options of `stability`, and which samples it compares."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import pandas as pd
from pydantic import Field

from reportgen.data.labels import name_key
from reportgen.data.rows import Dataset, Sample
from reportgen.draft import Draft, Row
from reportgen.errors import Problems, not_among
from reportgen.evaluations.base import PairingT
from reportgen.evaluations.common.advice import PSI, Adviser, AdvisingEvaluation, LimitTest, random_holdout
from reportgen.evaluations.common.censoring import with_censored_cases
from reportgen.evaluations.common.feature_review import describable
from reportgen.evaluations.evidence import Evidence, Pairing, Scored
from reportgen.evaluations.stability import section
from reportgen.evaluations.stability.baselines import TABLE, Baseline, Variable, scores
from reportgen.evaluations.stability.earlier import EarlierPack, read_pack
from reportgen.evaluations.stability.shifts import MISSING_CHANGE, OUTSIDE_SHARE, Movement
from reportgen.features.bands import Intervals
from reportgen.options import SpecPath
from reportgen.results import BEST_TO_WORST, Measure
from reportgen.wording import join_words

SampleValues = tuple[Sample, pd.Series, Scored | None]


class Stability(AdvisingEvaluation):
    """The population stability index (PSI) of each score and feature, against a sample or an earlier pack."""

    heading = "Stability"
    standard_order = 80
    needs_outcomes = False
    default_limits = (PSI, MISSING_CHANGE, OUTSIDE_SHARE)
    measures = {
        "psi": Measure(label="PSI", format="index"),
        "psi_p": Measure(label="PSI: p-value", format="p_value"),
        "missing_share": Measure(label="Missing share", format="percent"),
        "missing_change": Measure(label="Change in missing share", format="percent"),
        "outside_share": Measure(label="Share beyond the reference's range", format="percent"),
    }
    method = (
        "The population stability index (PSI) is the sum over bins of (a − e) × ln(a / e), where e is the "
        "reference's share and a the sample's. Numbers are cut at the reference's own quantiles (type 7), whatever "
        "bins a model uses, and the edges are rounded only for printing. Missing values are always a bin. Cases "
        "beyond the reference's range get a bin if that range ends in a floor or a cap, or if they are most of the "
        "outer bin. Where only one sample has cases in a bin, both shares get that of one case in the two samples "
        "together. With n and m cases, PSI / (1/n + 1/m) is tested as chi-square; a bin with under five cases enters "
        "by its likelihood ratio."
    )

    reference: str | None = None
    """The sample to compare with. The default is the training sample. With `pack`, it is a sample of that pack."""
    pack: SpecPath | None = None
    """An earlier pack's folder or results.json, whose stored bins and shares are the reference."""
    bins: int = Field(default=10, ge=2, le=50)
    """The number of bins for numbers."""

    def reads_features(self, several_samples: bool) -> bool:
        return several_samples or not self._standard

    @cached_property
    def _earlier(self) -> EarlierPack | None:
        return read_pack(self.pack, self.reference) if self.pack else None

    def _reference(self, dataset: Dataset) -> Sample | None:
        if self.pack:
            return None
        wanted = self.reference or dataset.training
        if wanted is None and "all" in dataset.samples and len(dataset.samples) > 1:
            wanted = "all"  # the rows that [samples] left over
        return next((each for name, each in dataset.samples.items() if name_key(name) == name_key(wanted or "")), None)

    def select(self, pairings: Sequence[PairingT]) -> list[PairingT]:
        dataset = pairings[0].dataset
        reference = self._reference(dataset)
        chosen = [each for each in super().select(pairings) if self.pack or each.sample is not dataset.pooled]
        others = [each for each in chosen if each.sample is not reference]
        if self._standard:
            return others if reference else []
        return others or chosen  # the reference alone has its bins stored, for a later pack

    def check(self, key: str, pairings: Sequence[Pairing], problems: Problems) -> None:
        super().check(key, pairings, problems)
        dataset = pairings[0].dataset
        try:
            if self._earlier or self._reference(dataset):
                return
        except ValueError as error:
            problems.add(f"{key}.pack", str(error))
        else:
            if self.reference is not None:
                problems.add(f"{key}.reference", not_among(self.reference, dataset.samples, "the samples are"))
            else:
                problems.add(
                    key,
                    "there is no training sample to compare with. Add a [split], name a sample as reference, or "
                    "give an earlier pack's path as pack.",
                )

    def run(self, name: str, kind: str, scored: list[Scored], seed: int) -> Draft:
        return super().run(name, kind, with_censored_cases(scored), seed)

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        reference = self._reference(evidence.dataset)
        stored: list[Row] = []
        movements, unmatched = [], []
        origin = self._earlier.origin if self._earlier else ""
        features = describable(evidence, evidence.dataset.features)
        for variable, title, columns in _variables(evidence, reference, features):
            if reference:
                baseline = Baseline.learn([(values, sample.rows) for sample, values, _ in columns], self.bins)
            elif self._earlier and (found := self._earlier.baselines.get(variable.key)) and _fits(found, columns[0][1]):
                baseline = found
            else:
                unmatched.append(title)
                _publish_unmatched(draft, variable, columns)
                continue
            stored += baseline.stored(variable, reference.name if reference else None, True, origin)
            for sample, values, scored in columns[bool(reference) :]:
                facing, outside = baseline.facing(values, sample.rows)
                current = Baseline.of(facing.bands, values, sample.rows)
                stored += current.stored(variable, sample.name, False)
                movements.append(Movement(variable, title, sample, facing, current.shares, outside, scored))
        draft.table(TABLE, "Bins and shares, for later packs to compare with", stored)
        for remark in self._earlier.remarks if self._earlier else []:
            draft.note(remark)
        if withheld := [evidence.dataset.labels(name) for name in evidence.dataset.features if name not in features]:
            draft.note(
                f"Stability leaves out {join_words(withheld)}: text that is not clearly categories may hold names. "
                "To include a column, list it in data.categorical."
            )
        if unmatched:
            draft.note(
                f"Stability is not evaluable for {join_words(unmatched)}: the earlier pack has no bins of that name "
                "and type.",
                "warning" if not movements else "note",
            )
        if not movements:
            if stored:
                draft.lead = "There is nothing to compare yet. The bins and shares are stored for a later pack."
            return
        phrase = reference.phrase if reference else origin
        adviser = self.adviser(sum(len(each.trials(phrase)) for each in movements))
        rows = _judged(movements, adviser, phrase, draft, evidence, reference)
        cases = round(movements[0].baseline.shares.cases.sum())
        section.show(draft, evidence, movements, rows, phrase, cases, adviser.footnote(*self.default_limits))


def _variables(
    evidence: Evidence, reference: Sample | None, features: list[str]
) -> Iterator[tuple[Variable, str, list[SampleValues]]]:
    """Each with its values in every sample, the reference first."""
    for model in dict.fromkeys(each.model for each in evidence.scored):
        own = [each for each in evidence.everything if each.model == model and each.sample is reference]
        own += [each for each in evidence.scored if each.model == model and each.sample is not reference]
        variable = Variable(model=model, unit=own[0].scale.unit)
        yield variable, f"the score of {own[0].title}", [(each.sample, scores(each), each) for each in own]
    samples = {each.name: each for each in [reference, *(each.sample for each in evidence.scored)] if each}
    for name in features:
        columns: list[SampleValues] = [(sample, sample.rows.frame[name], None) for sample in samples.values()]
        yield Variable(feature=name), evidence.dataset.labels(name), columns


def _fits(baseline: Baseline, values: pd.Series) -> bool:
    return values.dtype.kind == "f" or not isinstance(baseline.bands, Intervals) or bool(values.isna().all())


def _publish_unmatched(draft: Draft, variable: Variable, columns: list[SampleValues]) -> None:
    at = {"feature": variable.feature} if variable.feature else {}
    for sample, _, _ in columns:
        reason = "the earlier pack has no bins for it"
        draft.metric("psi", float("nan"), reason=reason, model=variable.model, sample=sample.name, at=at)


def _judged(
    movements: list[Movement], adviser: Adviser, phrase: str, draft: Draft, evidence: Evidence, reference: Sample | None
) -> list[Row]:
    """Publishes the metrics and the advice, and returns a row for each movement."""
    held_out = {each.sample.name for each in evidence.scored if each.validation}
    rows = []
    of_features: dict[str, tuple[Sample, list[LimitTest]]] = {}
    for each in movements:
        (before, now), trials = each.missing, each.trials(phrase)
        values = {"psi": each.shift.psi, "psi_p": each.shift.p_value}
        if each.outside.share:
            values["outside_share"] = each.outside.share
        if each.pairing is None:
            values |= {"missing_share": now, "missing_change": now - before}
        for name, value in values.items():
            draft.metric(
                name, value, reason=each.psi.reason, model=each.variable.model, sample=each.sample.name, at=each.at
            )
        if not each.psi.defined:
            level: Literal["note", "warning"] = "warning" if each.outside.unsure else "note"
            draft.note(f"The PSI of {each.title} is not evaluable, because {each.psi.reason}.", level)
        advised = each.sample.name in held_out
        if each.pairing is None and advised:
            of_features.setdefault(each.sample.name, (each.sample, []))[1].extend(trials)
        elif each.pairing:
            # A random holdout has the training rows' population, so its scores differ only by being out of sample.
            advised = each.pairing.validation and not (random_holdout(each.pairing) and reference)
            if advised:
                adviser.advise(draft, each.pairing, trials, "of the score")
        rows.append(
            each.key
            | {
                "psi": each.shift.psi,
                "p_value": each.shift.p_value,
                "reference_missing": None if each.pairing else before,
                "missing": None if each.pairing else now,
                "missing_p_value": None if each.pairing else each.missing_p,
                "outside_share": each.outside.share or None,
                "status": max(map(adviser.status, trials), key=BEST_TO_WORST.index) if advised else None,
            }
        )
    for sample, trials in of_features.values():
        adviser.advise(draft, sample, trials, "of any feature")
    return rows
