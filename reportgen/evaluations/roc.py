"""ROC curves, and the gap that the KS statistic measures."""

from reportgen.draft import Draft, rows_of
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.common import winners
from reportgen.evaluations.common.catalogue import with_interval
from reportgen.evaluations.evidence import Evidence, Scored
from reportgen.exhibits import Axis, Chart, Guide, Layer, Panel
from reportgen.stats import discrimination, influence
from reportgen.stats.estimates import divide
from reportgen.wording import join_words, number

DIAGONAL = Guide(label="No model", points=[(0, 0), (1, 1)])
FLAGGED = Axis(label="Cases flagged, riskiest first", low=0, high=1)


class Roc(Evaluation):
    """ROC curves and the KS chart. AUC, Gini and KS themselves are headline metrics of every pack."""

    heading = "ROC curve and KS"
    standard_order = 10
    method = (
        "The ROC curve plots, for every cut-off, the share of events flagged against the share of non-events "
        "flagged; the area under it is the AUC. The KS chart shows the gap between those two shares. Tied scores "
        "are flagged together. Curves are thinned for drawing only."
    )

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        points, peaks = [], []
        for each in evidence.scored:
            table = each.table
            widest = 0 if table.one_class else discrimination.ks_cut(table)
            cuts = sorted({*table.drawing_cuts(), widest}, reverse=True)
            fpr, tpr = divide(table.flagged[:, cuts], table.totals[:, None])
            curve = [*rows_of(**each.key, flagged=1 - table.accept_rate[cuts], fpr=fpr, tpr=tpr, gap=tpr - fpr)]
            points += curve
            cutoff = each.scale.printed(discrimination.risk_at(table, widest))
            peaks.append(curve[cuts.index(widest)] | {"cutoff": cutoff, "unit": each.scale.unit})
        curves = draft.table("curve", "ROC curves", points)
        peak = draft.table("ks", "Where the KS gap is widest", peaks)
        draft.lead = winners.lead(evidence, winners.of_table(influence.ks), _of_one, _of_all)
        for view in evidence.drawable:
            roc = Panel(
                title="ROC curve",
                x=Axis(label="Non-events flagged (false positive rate)", low=0, high=1),
                y=Axis(label="Events flagged (sensitivity)", low=0, high=1),
                layers=[Layer(mark="line", table=curves, where=view.where, x="fpr", y="tpr")],
                guides=[DIAGONAL],
            )
            gap = Layer(mark="line", table=curves, where=view.where, x="flagged", y="gap")
            ks = Panel(
                title="KS chart: a dot marks the widest gap",
                x=FLAGGED,
                y=Axis(label="Events less non-events flagged"),
                layers=[gap, gap.but(mark="points", table=peak)],
            )
            draft.show(Chart(caption="Separation of events from non-events", basis=view.basis, panels=[roc, ks]))


def _of_one(scored: Scored) -> str:
    table, cut = scored.table, discrimination.ks_cut(scored.table)
    if abs(gap := discrimination.cumulative_gap(table)[cut]) < discrimination.TIE:
        return "KS is 0: no cut-off separates events from non-events"
    non_events, events = (number(share, "percent") for share in table.flagged[:, cut] / table.totals)
    text = (
        f"KS is {with_interval(scored.estimate(discrimination.ks), 'index')}, "
        f"at a cut-off that flags {events} of events and {non_events} of non-events"
    )
    return text if gap > 0 else f"{text}, which is the wrong way round"


def _of_all(verdict: winners.Verdict) -> str:
    text = f"KS is {verdict.extent(lambda each: each.estimate(discrimination.ks).value, 'index')}"
    gaps = {
        each.title: discrimination.cumulative_gap(each.table)[discrimination.ks_cut(each.table)]
        for each in verdict.ranked
    }
    if backwards := [title for title, gap in gaps.items() if gap < -discrimination.TIE]:
        return f"{text}, but the gap is the wrong way round for {join_words(backwards, 4)}"
    return text
