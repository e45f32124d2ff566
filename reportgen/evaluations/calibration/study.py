"""Adds the table that a clinical or a survival study reports: overall fit, calibration errors and concordance."""

from collections.abc import Callable, Mapping
from functools import partial

from reportgen.data.samples.censoring import cohort_of, time_unit
from reportgen.draft import Draft, Row
from reportgen.evaluations.common.catalogue import NOT_NEGATIVE, SHARE, SHARED_MEASURES, metric_columns
from reportgen.evaluations.evidence import Evidence, Scored
from reportgen.exhibits import TableView
from reportgen.results import Measure
from reportgen.stats import follow_up
from reportgen.stats.cohort import Cohort
from reportgen.stats.estimates import Estimate
from reportgen.stats.ranks import Ranks
from reportgen.wording import current_field, fill_terms
from reportgen.workers import in_threads

FROM_STATISTICS = ("scaled_brier", "eavg", "e50", "e90")
MEASURES = {
    "concordance": SHARED_MEASURES["concordance"],
    "uno_concordance": SHARED_MEASURES["uno_concordance"],
    "median_follow_up": Measure(label="Median follow-up", format="amount", range=NOT_NEGATIVE),
}
INTERVALS_METHOD = """\
Noise adds to the smooth curve's distances, so even a correct model has some. For the intervals of Eavg and E90, the
curve's sampling error is simulated and added to its departure from the diagonal. The upper end is the 97.5th percentile
of the result. The lower end is the least multiple of the departure for which that percentile reaches the observed
figure, so an interval that starts at zero means that the departure may be chance alone.
"""
FOLLOW_UP_METHOD = """\
Concordance is Harrell's C over the whole follow-up: among the pairs in which one {case} is known to have had the
{event} first, the share in which that one has the higher prediction. Uno's counts only the {events} up to the horizon,
and weighs each pair by one over its chance of escaping censoring, so that it does not depend on how long {cases} were
followed. In both, {a_case} with a competing outcome never has the {event}. Median follow-up is by reverse Kaplan-Meier.
"""


def is_wanted(scored: Scored) -> bool:
    """Return whether the pack has this table: it is a clinical one, or has follow-up times."""
    return current_field() == "clinical" or scored.sample.rows.follow_up is not None


def publish(draft: Draft, scored: Scored, statistics: Mapping[str, Estimate]) -> Row:
    """Publish the metrics of follow-up, and return the table's row, which also has some of the section's statistics."""
    estimates = {name: statistics[name] for name in FROM_STATISTICS}
    draft.methods["Intervals of calibration errors"] = INTERVALS_METHOD
    if scored.sample.rows.follow_up is not None:
        cohort = scored.table.censored.cohort if scored.table.censored else cohort_of(scored.sample.rows)

        def pooled(concordance: Callable[[Ranks, Cohort], Estimate]) -> Estimate:
            return scored.pooled(lambda each: concordance(each.table.all_cases.ranks, cohort), SHARE)

        tasks = {
            "concordance": partial(pooled, follow_up.harrell_concordance),
            "uno_concordance": partial(pooled, follow_up.uno_concordance),
            "median_follow_up": partial(follow_up.median_follow_up, cohort),
        }
        of_follow_up = dict(zip(tasks, in_threads([*tasks.values()], len(cohort.time)), strict=True))
        own = scored.pipeline.model.measures  # a Cox model's section publishes its concordance
        scored.publish(draft, {name: each for name, each in of_follow_up.items() if name not in own})
        draft.methods["Concordance and follow-up"] = fill_terms(FOLLOW_UP_METHOD)
        estimates |= of_follow_up
    return scored.key | {key: cell for name, each in estimates.items() for key, cell in each.columns(name).items()}


def show(draft: Draft, evidence: Evidence, rows: list[Row], measures: Mapping[str, Measure]) -> None:
    """Store and show the table. `measures` describes the section's statistics."""
    timed = "concordance" in rows[0]
    columns = metric_columns(measures, *FROM_STATISTICS, interval=True)
    footnote = "The errors are distances between the predictions and the smooth curve. 95% intervals are in brackets."
    if timed:
        columns += metric_columns(MEASURES, "concordance", "uno_concordance", "median_follow_up", interval=True)
        footnote += " Concordance is Harrell's, over the whole follow-up. Uno's is up to the horizon."
        if unit := time_unit(evidence.dataset):
            footnote += f" Follow-up is in {unit}."
    draft.show(
        TableView(
            caption="Overall fit, calibration errors and concordance"
            if timed
            else "Overall fit and calibration errors",
            basis=evidence.basis,
            table=draft.table("study", "Overall fit and calibration errors, with intervals", rows),
            where=evidence.where,
            index=evidence.index,
            columns=columns,
            transpose=True,
            footnote=footnote,
        )
    )
