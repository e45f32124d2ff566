"""What the report shows of stability."""

import numpy as np

from reportgen.draft import Draft, Row
from reportgen.evaluations.common.advice import GRAVITY, P_VALUE, STATUS
from reportgen.evaluations.evidence import Evidence
from reportgen.evaluations.stability.shifts import Movement
from reportgen.exhibits import Column, Spark, TableView, column
from reportgen.features.bands import Intervals
from reportgen.wording import counted, join_words, number, number_range, upper_first

MOST_ROWS = 25
MOST_SAMPLES = 4
MOST_DETAILED = 2


def show(
    draft: Draft,
    evidence: Evidence,
    movements: list[Movement],
    rows: list[Row],
    reference: str,
    cases: int,
    limits: str,
) -> None:
    ranked = sorted(
        zip(movements, rows, strict=True),
        key=lambda pair: (-GRAVITY.get(pair[1]["status"], 0), -round(np.nan_to_num(pair[1]["psi"]), 12)),
    )
    for each, row in ranked:
        row["variable"] = upper_first(each.title) if each.pairing else each.title
    table = draft.table("psi", "Stability of each score and feature", (row for _, row in ranked))
    bins = draft.table("bins", "Shares and PSI by bin", (row for each in movements for row in each.bins()))
    spark = Spark(table=bins, match=["model", "feature", "sample"], heights=["reference_share", "share"])
    views = [view for view in evidence.views if any(each.sample is view.sample for each in movements)]
    sentences = []
    for view in views[:MOST_SAMPLES]:
        own = [(each, row) for each, row in ranked if each.sample is view.sample]
        sentences.append(f"On {view.sample.phrase}, {_sentence(own)}")
        missing = [
            column("reference_missing", "Missing before", "percent", blank=True),
            column("missing", "Missing now", "percent", blank=True),
        ]
        further = missing if any(row["reference_missing"] or row["missing"] for _, row in own) else []
        if any(row["outside_share"] for _, row in own):
            further.append(column("outside_share", "Out of range", "percent", blank=True))
        draft.show(
            TableView(
                caption=f"Stability against {reference}, worst first",
                basis=f"{view.sample.basis}. Reference: {counted(cases, 'case')}",
                table=table,
                where=view.where,
                index=[STATUS, column("variable", "Variable")],
                columns=[
                    Column(key="psi", label="Shares by bin", spark=spark),
                    column("psi", "PSI", "index"),
                    P_VALUE,
                    *further,
                ],
                most_rows=MOST_ROWS,
                footnote=f"Grey bars are the reference. Bins run from low to high, with missing values last. {limits}",
            )
        )
    draft.lead = f"The reference is {reference}. " + " ".join(sentences[:2])
    if rest := [view.sample.title for view in views[MOST_SAMPLES:]]:
        draft.note(f"The samples {join_words(rest)} are in tables/{table}.csv.")
    detailed = {each.variable: each for each, row in reversed(ranked) if row["status"] in GRAVITY and each.psi.defined}
    worst = [each for each, _ in ranked if detailed.get(each.variable) is each]
    for each in worst[:MOST_DETAILED]:
        draft.show(
            TableView(
                caption=f"Where {each.title} has moved",
                basis=each.sample.basis,
                table=bins,
                where=each.key,
                index=[column("bin", "Bin")],
                columns=[
                    column("reference_share", "Share before", "percent"),
                    column("share", "Share now", "percent"),
                    column("psi", "Part of the PSI", "index"),
                ],
                most_rows=MOST_ROWS,
                footnote="Edges are printed rounded." if isinstance(each.baseline.bands, Intervals) else "",
            )
        )


def _sentence(own: list[tuple[Movement, Row]]) -> str:
    own = [(each, row) for each, row in own if each.psi.defined or row["status"] in GRAVITY]
    scores = [row["psi"] for each, row in own if each.pairing and each.psi.defined]
    parts = (
        [f"the PSI of the {'scores' if len(scores) > 1 else 'score'} is {number_range(scores, 'index')}"]
        if scores
        else []
    )
    if features := [(each, row) for each, row in own if not each.pairing]:
        moved, total = (
            [each.title for each, row in features if row["status"] in GRAVITY],
            counted(len(features), "feature"),
        )
        largest = f"the largest PSI of {total} is {number(max(row['psi'] for _, row in features), 'index')}"
        verb = "has" if len(moved) == 1 else "have"
        parts.append(f"{len(moved)} of {total} {verb} clearly moved ({join_words(moved, 5)})" if moved else largest)
    return (", and ".join(parts) or "no PSI is evaluable") + "."
