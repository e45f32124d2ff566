"""Writes the section of headline figures, which covers every model and sample."""

from collections.abc import Mapping, Sequence

from reportgen.data.preparation.lost_cases import MATERIAL_SHARE
from reportgen.draft import Draft, Row
from reportgen.evaluations.common import winners
from reportgen.evaluations.common.catalogue import MEASURES, estimates, metric_columns, with_interval
from reportgen.evaluations.common.censoring import note_related_censoring
from reportgen.evaluations.common.own_cases import by_shared_sample
from reportgen.evaluations.common.resampled import RESAMPLED
from reportgen.evaluations.evidence import Evidence, Scored, View
from reportgen.evaluations.performance import documented
from reportgen.evaluations.performance.causes import causes
from reportgen.evaluations.performance.groups import describe_groups
from reportgen.exhibits import MODEL, SAMPLE, TableView
from reportgen.stats import calibration, discrimination
from reportgen.wording import counted, number, say

MOST_ACCURACY_ROWS = 12  # With more rows than this, the accuracy table leaves in-sample rows to the CSV file.
RANKING_METHOD = (
    "AUC is the chance that {an_event} is ranked riskier than {a_non_event}, with ties counting half; 0.5 is guessing, "
    "and its interval is DeLong's. Gini is 2 × AUC − 1. KS is the widest gap between the score distributions of "
    "{events} and {non_events}, with the interval of the gap at that score. Average precision is the precision at each "
    "{event}'s score, averaged over {events}, with a delta-method interval. With few {events} or {non_events}, the "
    "intervals of all four are wider score intervals. The direction of a score is the declared one and is never "
    "flipped. All intervals are 95%."
)
PROBABILITY_METHOD = (
    "The Brier score is the mean squared error of the probabilities, and log-loss their mean negative log-likelihood; "
    "lower is better. Observed / expected divides the {events} by the sum of the predictions (ideal 1). The "
    "calibration intercept comes from a logistic fit with the predicted log-odds as an offset (ideal 0). The slope "
    "comes from a second fit on the log-odds with a free intercept (ideal 1; below 1, the predictions are too "
    "extreme)."
)


def describe_performance(
    scored: list[Scored], evidence: Evidence, corrected: Mapping[str, Row], own: list[Scored], said: Sequence[str]
) -> Draft:
    """Write the section of headline figures.

    `corrected` has a row for each model that resampling validates, `own` holds the existing models on all the cases
    that they score, and `said` holds the other sections' notes.
    """
    draft = Draft("performance", "Performance")
    published = [each.publish(draft, estimates(each)) for each in own + scored]
    keys = list(dict.fromkeys(key for row in published for key in row))
    rows: list[Row] = [
        dict.fromkeys(keys) | row | {"in_sample": not each.validation}
        for each, row in zip(own + scored, published, strict=True)
    ]
    rows += [dict.fromkeys(keys) | row for row in corrected.values()]
    models = [each.model for each in scored]
    rows.sort(key=lambda row: models.index(row["model"]))
    table = draft.table("metrics", "Headline metrics", rows)
    draft.lead = evidence.lead(_sentence)
    if corrected:
        draft.lead += ' The rows marked "resampled" correct the in-sample figures for optimism.'
    bases = {each.sample.name: each.sample.basis for each in evidence.scored}
    own_bases = [f"{each.subject}: {each.sample.size}" for each in own if each.sample.outcomes]
    own_names = [each.sample.name for each in own if each.sample.outcomes]
    basis = ". ".join([*bases.values(), *own_bases])
    footnote = "95% intervals are in brackets."
    draft.methods["Ranking"] = say(RANKING_METHOD)
    draft.show(
        TableView(
            caption=say("Ranking: how well each model orders {cases} by risk"),
            basis=basis,
            table=table,
            where={"sample": [*bases, *own_names, RESAMPLED]},
            index=[MODEL, SAMPLE],
            columns=metric_columns(MEASURES, "auc", "gini", "ks", "average_precision", interval=True),
            footnote=f"Higher is better. {footnote}",
        )
    )
    if calibrated := [each.model for each in scored if each.table.probability is not None]:
        draft.methods["Accuracy of probabilities"] = say(PROBABILITY_METHOD)
        names = ("observed_expected", "calibration_intercept", "calibration_slope")
        too_many_rows = len(evidence.scored) > MOST_ACCURACY_ROWS
        samples = [view.sample.name for view in evidence.views] if too_many_rows else [*bases]
        draft.show(
            TableView(
                caption="Accuracy: how close the probabilities are to the outcomes",
                basis=". ".join([*(bases[name] for name in samples), *own_bases]),
                table=table,
                where={"sample": [*samples, *own_names, RESAMPLED], "model": [*calibrated]},
                index=[MODEL, SAMPLE],
                columns=metric_columns(MEASURES, "brier", "log_loss") + metric_columns(MEASURES, *names, interval=True),
                footnote="Lower Brier scores and log-losses are better. "
                f"The ideal ratio and slope are 1, and the ideal intercept 0. {footnote}",
            )
        )
    describe_groups(draft, evidence)
    documented.compare_with_documented(draft, evidence)
    for each in scored:
        held_out = any(other.validation and other.model == each.model for other in evidence.scored)
        _note_caveats(draft, each, validated=held_out or each.model in corrected)
    wider, warned = by_shared_sample(own), set[str]()
    for view in evidence.views:
        for each in view.scored:
            for warning in causes(each, evidence.training.get(each.model), said):
                draft.note(warning, "warning")
            if alone := wider.get((each.model, each.sample.name)):
                material = each.sample.cases <= (1 - MATERIAL_SHARE) * alone.sample.cases
                draft.note(_own_cases_note(each, alone), "warning" if material and each.model not in warned else "note")
                if material:
                    warned.add(each.model)
    return draft


def _own_cases_note(shared: Scored, own: Scored) -> str:
    """Explain that a model is compared on the shared cases, but checked on all that it scores."""
    text = (
        f"{shared.title} is compared with the other models on the {counted(shared.sample.cases, 'case')} that they all "
        f"score. Checks of its headline figures use all the {number(own.sample.cases, 'count')} that it scores"
    )
    if shared.sample.name != "all":
        text += f" in {shared.sample.phrase}"
    aucs = [each.estimate(discrimination.auc) for each in (own, shared)]
    if all(auc.defined for auc in aucs):
        text += f", where its AUC is {number(aucs[0].value, 'index')} against {number(aucs[1].value, 'index')}"
    return f"{text}."


def _sentence(view: View) -> str:
    """Give the AUC of the clearly best model, or the range of AUCs if there is none."""
    verdict = winners.judge(view)
    if verdict.winner is None:
        aucs = verdict.extent(lambda each: each.estimate(discrimination.auc).value, "index")
        return f"{verdict.clause}: the AUC is {aucs}."
    auc = with_interval(verdict.winner.estimate(discrimination.auc), "index")
    return (
        f"{verdict.clause}, with an AUC of {auc}." if verdict.clause else f"{verdict.winner.title} has an AUC of {auc}."
    )


def _note_caveats(draft: Draft, scored: Scored, validated: bool) -> None:
    """Note what limits a model's figures on one sample, such as the lack of a validation sample."""
    if not validated:
        draft.note(
            say(
                "{model} has no validation sample, so its figures are in-sample and flatter it. "
                "Hold {cases} out with [split] or [samples], or add [evaluations.resampling].",
                model=scored.title,
            ),
            "warning",
        )
    if not scored.sample.outcomes:
        if scored.table.probability is not None:
            mean = number(calibration.mean_prediction(scored.table), "rate")
            draft.note(f"{scored.subject}: there are no outcomes yet. The mean prediction is {mean}.")
        return
    if scored.validation or not validated:
        note_related_censoring(draft, scored)
    if scored.table.probability is not None and (certain := scored.recalibration.left_out):
        draft.note(
            f"{scored.subject}: {counted(certain, 'case')} predicted at exactly 0 or 1 cannot enter the "
            "calibration intercept and slope. In the log-loss, a probability is at least 1e-15."
        )
