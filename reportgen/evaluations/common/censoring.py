"""Helps evaluations to handle censored cases: those whose follow-up ended before the horizon, without an event.

Samples normally omit these cases and reweight the rest. Figures that need no outcome, such as PSI, include them.
"""

from dataclasses import replace

from reportgen.data.rows import Rows
from reportgen.data.samples.censoring import cohort_of, whole_sample
from reportgen.draft import Draft
from reportgen.evaluations.evidence import Scored
from reportgen.stats.calibration import stratified_event_rate
from reportgen.stats.estimates import Floats
from reportgen.stats.scores import ScoreTable
from reportgen.stats.survival import concordance
from reportgen.wording import number, say

RELATED_ABOVE = 0.05  # Warn if the whole interval of the concordance between score and censoring is this far from 0.5.


def with_censored_cases(scored: list[Scored]) -> list[Scored]:
    """Return the scored samples with their censored cases, which look like non-events: do not read the outcomes."""
    if not any(each.sample.censored for each in scored):
        return scored
    dataset = scored[0].dataset
    samples = {name: whole_sample(sample) for name, sample in dataset.samples.items()}
    dataset = replace(dataset, samples=samples, pooled=dataset.pooled and whole_sample(dataset.pooled))
    samples = samples | ({dataset.pooled.name: dataset.pooled} if dataset.pooled else {})
    return [
        replace(each, sample=samples[each.sample.name], dataset=dataset, summary=each.table.all_cases)
        for each in scored
    ]


def outcomes_of_part(scored: Scored, part: Rows, risk: Floats) -> ScoreTable | None:
    """Return the known outcomes in part of a sample, under its own censoring weights, or None if it is too recent.

    The sample's weights would not do: of a recent vintage only the events are known, and its rate would be 100%.
    """
    assert part.follow_up is not None
    if part.follow_up.censored.any() and part.follow_up.time.max() < part.follow_up.horizon:
        return None
    return ScoreTable.of_cohort(risk, cohort_of(part), scored.fitted.probability)


def note_related_censoring(draft: Draft, scored: Scored) -> None:
    """Warn if the model's scores predict who is censored early, which the censoring weights assume they do not."""
    if scored.table.censored is None:
        return
    cohort, everyone = scored.table.censored.cohort, scored.table.all_cases
    risk = everyone.ranks
    association = concordance(risk, cohort.time, cohort.censored, cohort.count, cohort.weight, cohort.cluster)
    if association.low > 0.5 + RELATED_ABOVE or association.high < 0.5 - RELATED_ABOVE:
        leavers, error = ("riskier", "low") if association.value > 0.5 else ("safer", "high")
        draft.note(
            say(
                "{subject}: {cases} that it ranks {leavers} are censored sooner (concordance {concordance}). The "
                "censoring weights assume no such link, so observed {event} rates are probably too {error}. Estimated "
                "within bands of risk, which removes most of that error, the rate is {stratified}, not {observed}.",
                subject=scored.subject,
                leavers=leavers,
                concordance=number(association.value, "index"),
                error=error,
                stratified=number(stratified_event_rate(scored.table), "rate"),
                observed=number(cohort.event_rate, "rate"),
            ),
            "warning",
        )
