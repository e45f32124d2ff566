"""How decisions, errors and calibration differ between protected groups."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.data.labels import find_label
from reportgen.data.options import ColumnUse, DataOptions, uses_of
from reportgen.disclosure import not_among_cells
from reportgen.draft import Draft, Row
from reportgen.errors import Problems, input_error, not_among
from reportgen.evaluations import confusion as decisions
from reportgen.evaluations.common import catalogue, slices
from reportgen.evaluations.common.advice import GRAVITY, STATUS, Adviser, DefaultLimit, LimitTest
from reportgen.evaluations.common.cutoffs import AtCutoffs, Cutoff
from reportgen.evaluations.common.segmenting import Names, SegmentEvaluation, barred, reads
from reportgen.evaluations.common.slices import AGAINST_THE_REST, RELATIVE_LEVEL, Segmentation, Slice
from reportgen.evaluations.evidence import Evidence, Pairing, Scored, View
from reportgen.exhibits import MODEL, TableView, column
from reportgen.features.bands import OTHER
from reportgen.features.binning import MISSING
from reportgen.options import Label
from reportgen.results import Measure
from reportgen.stats import confusion
from reportgen.stats.discrimination import risk_at
from reportgen.stats.estimates import Estimate, undefined
from reportgen.stats.segments import rate_ratio
from reportgen.wording import number

IMPACT = DefaultLimit(
    "impact_ratio", "the impact ratio", (0.9, 0.8), "amber below {}, red {}", below=True, bounds=(0, 1)
)
FALLBACK_RATE = 0.8
LEAST_REFERENCE_SHARE, LEAST_REFERENCE_CASES = 0.02, 100
MOST_MODELS_IN_FULL = 2
ERRORS = ("fpr", "fnr")


class Fairness(SegmentEvaluation, AtCutoffs):
    """Acceptance, error rates and calibration in each protected group. Without any cut-off to go by, it accepts 80%."""

    heading = "Fairness"
    standard_order = 85
    needs_outcomes = False
    slice_keys = ("attribute",)
    default_limits = (IMPACT, RELATIVE_LEVEL)
    measures = slices.MEASURES | {
        "impact_ratio": Measure(label="Impact ratio", format="ratio"),
        **{name: decisions.MEASURES[name] for name in ("accept_rate", *ERRORS)},
    }
    method = (
        "The impact ratio is a group's acceptance rate over the reference group's, with Katz's interval. Unless the "
        "spec names it, the reference is the most accepted group that has 2% of the cases and at least 100, "
        "and Bonferroni's allowance then covers every pair of groups. The limit of 0.8 is a screen from employment "
        "practice, not a rule of lending law. Calibration is judged against the other groups. Groups that differ "
        "in risk cannot have equal acceptance, equal error rates and equal calibration at once, and none of these "
        "shows why they differ."
    )

    by: Names | None = None
    """The columns or [binning] tables that make the groups. The default is `data.protected`."""
    reference: dict[str, Label] = {}
    """The group to compare with, such as { sex = "male" }. The default is the most accepted."""

    def uses(self, key: str, data: DataOptions) -> list[ColumnUse]:
        return uses_of(f"{key}.by", self.by or [name for name in data.protected if not barred(name, data)])

    def unsuited(self, pairing: Pairing) -> str:
        return "" if self.dividers(pairing) else "data.protected or by must name the columns of groups"

    def lacks(self, pairing: Pairing, has_training: bool) -> str:
        return super().lacks(pairing, has_training or not self.best)

    def check(self, key: str, pairings: Sequence[Pairing], problems: Problems) -> None:
        super().check(key, pairings, problems)
        for name in self.reference:
            if name not in (attributes := self.dividers(pairings[0])):
                problems.add(f"{key}.reference", not_among(name, attributes))

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        divided = self.divisions(evidence, "attribute")
        self._check_references(draft, [division for _, own in divided for division in own])
        accepted: list[Row] = []
        calibrated: list[Row] = []
        footnotes: dict[str, Adviser] = {}
        for each, own in divided:
            cutoffs = self._cutoffs(each, evidence)
            samples = sum(other.validation and other.model == each.model for other in evidence.scored)
            sizes = [len(division.slices) for division in own]
            adviser = self.adviser(max(samples, 1) * sum(size + len(cutoffs) * math.comb(size, 2) for size in sizes))
            footnotes.setdefault(each.sample.name, adviser)
            trials: list[LimitTest] = []
            start = len(accepted)
            for division in own:
                for cutoff in cutoffs:
                    for row, trial in self._acceptance(draft, division, cutoff):
                        accepted.append(row | _status(each, adviser, trial))
                        trials += [trial] if trial else []
                levels = division.level_trials(adviser) if each.sample.outcomes else {}
                trials += levels.values()
                for part in division.slices:
                    row = part.publish(draft, {}, **division.at(part)) | {"title": division.title(part)}
                    calibrated.append(row | _status(each, adviser, levels.get(part.name)))
            _mark_worst(accepted[start:])
            if each.validation:
                adviser.advise(draft, each, trials, "between protected groups")
            for name, binner in self.dividers(each).items():
                if reads(each.fitted, read := binner.use.name if binner else name, evidence.dataset):
                    draft.note(f"{evidence.dataset.labels(read)} is protected, and is an input of {each.title}.")
        tables = (
            draft.table("groups", "Acceptance and errors by group", accepted),
            draft.table("calibration", "Calibration by group", calibrated),
        )
        draft.lead = " ".join(_sentence(view, accepted) for view in evidence.views[:2])
        for view in evidence.views:
            for shown in _tables(view, *tables, footnotes[view.sample.name], accepted):
                draft.show(shown)

    def _check_references(self, draft: Draft, divided: list[Segmentation]) -> None:
        for name, wanted in self.reference.items():
            levels = {part.name: None for division in divided if division.column == name for part in division.slices}
            if find_label(wanted, [*levels]) is None:
                raise input_error(f"{draft.id}.reference", not_among_cells(wanted, levels, f"the groups of {name} are"))

    def _cutoffs(self, scored: Scored, evidence: Evidence) -> list[Cutoff]:
        training = evidence.training.get(scored.model)
        found = [*self.cutoffs_for(scored, None if training is None or training.table.one_class else training)]
        return found or [*self.model_copy(update={"accept_rates": [FALLBACK_RATE]}).cutoffs_for(scored, None)]

    def _reference(self, division: Segmentation, shares: dict[str, float]) -> Slice | None:
        if (wanted := self.reference.get(division.column)) is not None:
            index = find_label(wanted, [part.name for part in division.slices])
            return None if index is None else division.slices[index]
        named = [part for part in division.slices if part.name not in (OTHER, MISSING) and not part.hidden]
        least = max(LEAST_REFERENCE_SHARE * division.slices[0].whole.table.cases, LEAST_REFERENCE_CASES)
        large = [part for part in named if part.table.cases >= least]
        return max(large or named, key=lambda part: round(shares[part.name], 12), default=None)

    def _acceptance(
        self, draft: Draft, division: Segmentation, cutoff: Cutoff
    ) -> Iterator[tuple[Row, LimitTest | None]]:
        scored = division.slices[0].whole
        risk = risk_at(scored.table, cutoff.cut)
        cuts = {part.name: int(part.cases.table.cuts(risk)) for part in division.slices}
        rates = {
            part.name: part.matured(confusion.rates(part.table, int(part.table.cuts(risk)), beta=1))
            | {"accept_rate": confusion.rates(part.cases.table, cuts[part.name], beta=1)["accept_rate"]}
            for part in division.slices
        }
        reference = self._reference(division, {name: each["accept_rate"].value for name, each in rates.items()})
        for part in division.slices:
            own, at = rates[part.name], division.at(part) | cutoff.at
            ratio, trial = Estimate(1.0) if part is reference else undefined("there is no reference group"), None
            if reference and part is not reference and not part.hidden:
                pair = [_decided(each.cases, cuts[each.name]) for each in (part, reference)]
                ratio, p_value = rate_ratio(*np.stack(pair, axis=1))
                ours, theirs = (number(rates[each.name]["accept_rate"].value, "percent") for each in (part, reference))
                finding = (
                    f"fewer are accepted {division.place(part)}: {ours}, against "
                    f'{theirs} for "{reference.name}", an impact ratio of {number(ratio.value, "index")}'
                )
                topic = f"fewer are accepted by {division.column}"
                mention = f'"{part.name}" at {cutoff.text}'
                trial = LimitTest(IMPACT, ratio, ratio.value, p_value, topic, finding, mention, at)
            found = {"accept_rate": own["accept_rate"], "impact_ratio": ratio}
            found |= {name: own[name] for name in ERRORS if scored.sample.outcomes}
            row = (
                scored.key | division.at(part) | {"title": division.title(part), "rows": round(part.cases.table.cases)}
            )
            row |= {
                "cutoff": cutoff.value,
                "unit": cutoff.unit,
                "source": cutoff.source,
                "reference": part is reference,
            }
            row |= {key: value for name in ERRORS for key, value in undefined("").columns(name).items()}
            yield row | scored.publish(draft, part.shown(found), **at), trial


def _decided(part: Slice, cut: int) -> list[list[float]]:
    """The weight, and then the squared weight, of the flagged and the accepted."""
    sums = (part.table.accepted, part.table.accepted_square)
    return [[(each[:, -1] - each[:, cut]).sum(), each[:, cut].sum()] for each in sums]


def _status(scored: Scored, adviser: Adviser, trial: LimitTest | None) -> Row:
    return {
        "p_value": trial and trial.p_value,
        "status": adviser.status(trial) if trial and scored.validation else None,
    }


def _mark_worst(rows: list[Row]) -> None:
    """Of one model's groups in one sample."""
    compared = [row for row in rows if not row["reference"] and math.isfinite(row["impact_ratio"])]
    worst = min(
        compared, key=lambda row: (-GRAVITY.get(row["status"], 0), round(row["impact_ratio"], 12)), default=None
    )
    for row in rows:
        row["worst"] = row is worst


def _sentence(view: View, rows: list[Row]) -> str:
    own = [row for row in rows if row["sample"] == view.sample.name and not row["reference"]]
    if not (own := [row for row in own if math.isfinite(row["impact_ratio"])]):
        return f"On {view.phrase}, no two groups can be compared."
    lowest = min(own, key=lambda row: round(row["impact_ratio"], 12))
    ratio = Estimate(lowest["impact_ratio"], lowest["impact_ratio_low"], lowest["impact_ratio_high"])
    model = next(each.title for each in view.scored if each.model == lowest["model"])
    group = f"{lowest['title']} under {model}" if len(view.scored) > 1 else lowest["title"]
    figure = f"{catalogue.with_interval(ratio, 'ratio')}, for {group}"
    if round(ratio.value, 12) > 1:
        return f"On {view.phrase}, the reference group is the least accepted. The next lowest impact ratio is {figure}."
    return f"On {view.phrase}, the lowest impact ratio is {figure}."


def _tables(view: View, groups: str, calibration: str, adviser: Adviser, rows: list[Row]) -> Iterator[TableView]:
    own = [row for row in rows if row["sample"] == view.sample.name]
    shown = view.scored[:MOST_MODELS_IN_FULL]
    index = [*[MODEL] * (len(view.scored) > 1), column("title", "Group")]
    decided = [*index[:-1], decisions.CUTOFF, index[-1]]
    sources = "; ".join(sorted({row["source"][0].lower() + row["source"][1:] for row in own}))
    table = TableView(
        caption="Acceptance by protected group",
        basis=view.basis,
        table=groups,
        where=view.where | {"model": [each.model for each in shown]},
        index=decided,
        columns=[
            column("rows", "Cases", "count"),
            *catalogue.metric_columns(Fairness.measures, "accept_rate", "impact_ratio", interval=True),
            STATUS,
        ],
        footnote=f"Cut-off: {sources}. The reference group has a ratio of 1. {adviser.footnote(IMPACT)}",
    )
    yield table
    if len(shown) < len(view.scored) and any(row["worst"] for row in own):
        yield table.but(
            caption="The group that fares worst under each model",
            where=view.where | {"worst": True},
            footnote=f"Every group is in tables/{groups}.csv.",
        )
    if not view.sample.outcomes:
        return
    rest = f" The other models are in tables/{groups}.csv and {calibration}.csv." * (len(shown) < len(view.scored))
    labels = {"fpr": "Non-events flagged", "fnr": "Events accepted"}
    yield table.but(
        caption="Error rates by protected group",
        columns=[column(name, label, "percent", interval=True) for name, label in labels.items()],
        footnote=f"These are the false positive and false negative rates, with 95% intervals.{rest}",
    )
    if models := [each.model for each in shown if each.table.probability is not None]:
        yield table.but(
            caption="Calibration and ranking by protected group",
            table=calibration,
            where=view.where | {"model": models},
            index=index,
            columns=[
                column("mean_prediction", "Predicted", "rate"),
                column("event_rate", "Observed", "rate"),
                *catalogue.metric_columns(catalogue.MEASURES, "observed_expected", "auc", interval=True),
                STATUS,
            ],
            footnote=f"{AGAINST_THE_REST} {adviser.footnote(RELATIVE_LEVEL)}",
        )
