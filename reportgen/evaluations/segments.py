"""Whether the model works alike in each part of the book."""

import math
from collections.abc import Iterator

from reportgen.data.options import ColumnUse, DataOptions, uses_of
from reportgen.draft import Draft, Row
from reportgen.evaluations.common import catalogue, slices
from reportgen.evaluations.common.advice import GINI_FALL, STATUS, Adviser, LimitTest
from reportgen.evaluations.common.segmenting import Names, SegmentEvaluation
from reportgen.evaluations.common.slices import AGAINST_THE_REST, RELATIVE_LEVEL, Segmentation
from reportgen.evaluations.evidence import Evidence, Scored, View
from reportgen.exhibits import MODEL, Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.results import Measure, worst
from reportgen.stats.estimates import Estimate
from reportgen.wording import counted, join_words

MOST_MODELS_DRAWN = 4
MOST_MODELS_TABULATED = 2
MOST_SEGMENTS_DRAWN = 30
MOST_LINES = 40  # in a plot, of segments times models
LONGEST_BESIDE = 26  # characters of a name that fit when two plots share a row
SEGMENT = column("title", "Segment")


class Segments(SegmentEvaluation):
    """Ranking and calibration in each level or band of some columns, against the rest of the sample."""

    heading = "Segments"
    slice_keys = ("segment",)
    default_limits = (RELATIVE_LEVEL, GINI_FALL)
    measures = slices.MEASURES | {
        "gini_fall": catalogue.MEASURES["gini_fall"],
        "level_p": Measure(label="Calibration against the rest: p-value", format="p_value"),
        "ranking_p": Measure(label="Ranking against the rest: p-value", format="p_value"),
    }
    method = (
        "A segment is judged against the rest of its sample, so that a fault of the whole model is not laid at "
        "every segment's door. For calibration, its share of the events is tested against its share of the expected "
        "events. For ranking, its AUC is tested, on one side, against what its own spread of scores would give if "
        "they worked as they do elsewhere; this needs ten events and ten non-events. The gravest departure is "
        "taken out of the rest before the next is judged, and p-values get Bonferroni's allowance. "
        "Rare levels are pooled."
    )

    by: Names
    """The columns or [binning] tables that make the segments, one at a time."""

    def uses(self, key: str, data: DataOptions) -> list[ColumnUse]:
        return uses_of(f"{key}.by", self.by)

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        divided = self.divisions(evidence, "segment")
        rows: list[Row] = []
        footnotes: dict[str, str] = {}
        for each, own in divided:
            tests = sum(
                len(division.slices) * (1 + (each.table.probability is not None))
                for other, its in divided
                for division in its
                if other.model == each.model and (other.validation or other is each)
            )
            adviser = self.adviser(tests)
            rows += _judged(each, own, adviser, draft)
            footnotes.setdefault(each.sample.name, f"{AGAINST_THE_REST} {adviser.footnote(*self.default_limits)}")
        table = draft.table("segments", "Performance by segment", rows)
        draft.lead = evidence.lead(lambda view: _sentence(view, rows))
        for view in evidence.drawable:
            own_rows = [row for row in rows if row["sample"] == view.sample.name]
            draft.show(_forest(view, table, own_rows))
            draft.show(_table(view, table, own_rows).but(footnote=footnotes[view.sample.name]))
        for division, *others in zip(*(own for _, own in divided), strict=True):
            if len({part.name for each in (division, *others) for part in each.slices}) < 2:
                draft.note(
                    f"{division.label} makes only one segment: its values are all alike, or all too rare to name."
                )


def _judged(scored: Scored, own: list[Segmentation], adviser: Adviser, draft: Draft) -> Iterator[Row]:
    trials: list[LimitTest] = []
    for division in own:
        levels, rankings = division.level_trials(adviser), division.ranking_trials(adviser)
        trials += [*levels.values(), *rankings.values()]
        for part in division.slices:
            level, ranked = levels.get(part.name), rankings.get(part.name)
            further = {
                name: Estimate(value, reason="there is too little to compare")
                for name, value in {
                    "level_p": level.p_value if level else math.nan,
                    "ranking_p": ranked.p_value if ranked else math.nan,
                    "gini_fall": ranked.size if ranked else math.nan,
                }.items()
            }
            statuses = [adviser.status(trial) for trial in (level, ranked) if trial]
            if not statuses or (levels and not level and statuses == ["green"]):  # its predictions are all zero
                statuses = ["not evaluable"]
            status = worst(statuses)
            row = part.publish(draft, further, **division.at(part))
            yield {key: value for key, value in row.items() if not key.endswith(("_p_low", "_p_high"))} | {
                "title": division.title(part),
                "status": status if scored.validation else None,
            }
    if scored.validation:
        adviser.advise(draft, scored, trials, "between segments")


def _flagged(rows: list[Row]) -> list[str]:
    return list({row["title"]: None for status in ("red", "amber") for row in rows if row["status"] == status})


def _sentence(view: View, rows: list[Row]) -> str:
    own = [row for row in rows if row["sample"] == view.sample.name]
    titles = {row["title"] for row in own}
    segments = counted(len(titles), "segment")
    if not (judged := {row["title"] for row in own if row["status"] in ("green", "amber", "red")}):
        return f"the figures for {segments} are given without advice."
    if not (flagged := _flagged(own)):
        if judged != titles:
            return f"{len(judged)} of the {segments} can be judged, and none of those departs clearly from the rest."
        return f"of {segments}, none departs clearly from the rest."
    verb, under = (
        "departs" if len(flagged) == 1 else "depart",
        " under at least one model" if len(view.scored) > 1 else "",
    )
    return f"{len(flagged)} of the {segments} {verb} from the rest{under} ({join_words(flagged, 5)})."


def _forest(view: View, table: str, rows: list[Row]) -> Chart:
    titles = list(dict.fromkeys([*_flagged(rows), *(row["title"] for row in rows)]))
    drawn = view.scored[: min(max(MOST_LINES // len(titles), 2), MOST_MODELS_DRAWN)]
    names = Axis(label="", names=True)
    dots = Layer(mark="points", table=table, x="auc", y="title", interval=("auc_low", "auc_high"))
    where = view.where | {"title": [*titles[:MOST_SEGMENTS_DRAWN]]}
    overall = catalogue.estimates(drawn[0])["auc"].value
    panels = [
        Panel(
            title="Ranking",
            x=Axis(label="AUC", format="ratio"),
            y=names,
            layers=[dots.but(where=where | {"model": [each.model for each in drawn]})],
            guides=[Guide(label="Whole sample", x=overall)] * (len(drawn) == 1),
        )
    ]
    if calibrated := [each for each in drawn if each.table.probability is not None]:
        overall = catalogue.estimates(calibrated[0])["observed_expected"].value
        ratio = "observed_expected"
        layer = dots.but(x=ratio, interval=(f"{ratio}_low", f"{ratio}_high"))
        panels.append(
            Panel(
                title="Calibration",
                x=Axis(label="Observed / expected", format="ratio"),
                y=names,
                layers=[layer.but(where=where | {"model": [each.model for each in calibrated]})],
                guides=[*[Guide(label="Whole sample", x=overall)] * (len(drawn) == 1), Guide(label="Ideal", x=1)],
            )
        )
    footnote = "Lines are 95% intervals."
    if len(drawn) < len(view.scored):
        footnote += f" The first {len(drawn)} models are drawn."
    if len(titles) > MOST_SEGMENTS_DRAWN:
        footnote += f" {MOST_SEGMENTS_DRAWN} of the {len(titles)} segments are drawn, starting with any that depart."
    chart = Chart(caption="Ranking and calibration by segment", basis=view.basis, panels=panels, footnote=footnote)
    return chart.but(per_row=1) if max(map(len, titles)) > LONGEST_BESIDE else chart


def _table(view: View, table: str, rows: list[Row]) -> TableView:
    shown = catalogue.metric_columns(catalogue.MEASURES, "rows", "events") + catalogue.metric_columns(
        catalogue.MEASURES,
        "auc",
        *["observed_expected"] * any(each.table.probability is not None for each in view.scored),
        interval=True,
    )
    whole = TableView(
        caption="Performance by segment",
        basis=view.basis,
        table=table,
        where=view.where,
        index=[*[MODEL] * (len(view.scored) > 1), SEGMENT],
        columns=[*shown, STATUS],
    )
    if len(view.scored) <= MOST_MODELS_TABULATED:
        return whole
    if _flagged(rows):
        return whole.but(caption="Segments that depart from the rest", where=view.where | {"status": ["red", "amber"]})
    return whole.but(caption=f"Performance of {view.scored[0].title} by segment", where=view.scored[0].key)
