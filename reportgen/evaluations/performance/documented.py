"""The current AUC against the one in a model's documentation."""

import math

from reportgen.draft import Draft
from reportgen.evaluations.common.advice import GINI_FALL, P_VALUE, STATUS, Adviser, LimitTest
from reportgen.evaluations.evidence import Evidence, Scored
from reportgen.exhibits import MODEL, SAMPLE, TableView, column
from reportgen.stats import discrimination
from reportgen.stats.estimates import Estimate, undefined
from reportgen.wording import number

METHOD = (
    "As in the ECB's instructions for validation reporting, the documented AUC less the current one is divided by "
    "the current one's standard error, and tested on one side. The documented figure is taken as exact, which "
    "overstates the evidence, unless the number of events behind it is documented too."
)


def documented_auc(figures: dict[str, float]) -> float | None:
    return figures.get("auc", (1 + figures["gini"]) / 2 if "gini" in figures else None)


def compare(draft: Draft, evidence: Evidence) -> None:
    tested = [each for each in evidence.scored if documented_auc(each.pipeline.model.documented) is not None]
    rows, footnote = [], ""
    for each in tested:
        model = each.pipeline.model
        samples = sum(other.validation and other.model == each.model for other in tested)
        adviser, trial = (
            Adviser({str(name): limit for name, limit in model.limits.items()}, max(samples, 1)),
            _trial(each),
        )
        p_value = Estimate(trial.p_value, reason=trial.estimate.reason)
        each.publish(draft, {"gini_fall": trial.estimate, "documented_auc_p": p_value})
        if each.validation:
            adviser.advise(draft, each, [trial], "since development")
        footnote = footnote or adviser.footnote(GINI_FALL)
        rows.append(
            each.key
            | {"documented_auc": documented_auc(model.documented)}
            | each.estimate(discrimination.auc).columns("auc")
            | {"gini_fall": trial.estimate.value, "p_value": trial.p_value}
            | {"status": adviser.status(trial) if each.validation else None}
        )
    if rows:
        draft.methods["AUC against the documented"] = METHOD
        draft.show(
            TableView(
                caption="Ranking against the documented figure",
                table=draft.table("documented", "AUC against the documented figure", rows),
                index=[MODEL, SAMPLE],
                columns=[
                    column("documented_auc", "Documented AUC", "index"),
                    column("auc", "AUC now", "index", interval=True),
                    column("gini_fall", "Fall in Gini", "percent"),
                    P_VALUE,
                    STATUS,
                ],
                footnote=footnote,
            )
        )


def _trial(scored: Scored) -> LimitTest:
    figures, table, topic = scored.pipeline.model.documented, scored.table, "ranking has weakened"
    then = documented_auc(figures) or 0
    if obstacle := table.one_class or "the documented AUC is not between 0.5 and 1" * (not 0.5 < then <= 1):
        return LimitTest(GINI_FALL, undefined(obstacle), 0, math.nan, topic, "")
    now, variance = discrimination.auc_with_variance(table)
    if figures.get("events", 0) > 0:
        variance *= 1 + scored.sample.rows.events / figures["events"]
    # A constant score has an AUC of one half and no variance: its fall is certain.
    z, fall = (then - now) / max(math.sqrt(variance), discrimination.TIE), (then - now) / (then - 0.5)
    finding = (
        f"{topic}, with an AUC of {number(now, 'index')} against the documented {number(then, 'index')}: "
        f"Gini is down by {number(fall, 'percent')}"
    )
    return LimitTest(GINI_FALL, Estimate(fall), fall, math.erfc(z / math.sqrt(2)) / 2, topic, finding)
