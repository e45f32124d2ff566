"""Brings censored cases back for the evaluations that need them."""

from dataclasses import replace

from reportgen.data.censoring import known_outcomes, whole_sample, with_censored
from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.evaluations.evidence import Scored
from reportgen.stats.estimates import Floats
from reportgen.stats.scores import ScoreTable
from reportgen.stats.survival import concordance
from reportgen.wording import number

RELATED_ABOVE = 0.05  # how far the whole interval of a concordance lies from one half


def with_censored_cases(scored: list[Scored]) -> list[Scored]:
    """Every case under its sampling weight, for what reads no outcomes: censored cases look like non-events here."""
    if not any(each.sample.censored for each in scored):
        return scored
    dataset = scored[0].dataset
    samples = {name: whole_sample(sample) for name, sample in dataset.samples.items()}
    dataset = replace(dataset, samples=samples, pooled=dataset.pooled and whole_sample(dataset.pooled))
    samples = samples | ({dataset.pooled.name: dataset.pooled} if dataset.pooled else {})
    return [Scored.of(replace(each, sample=samples[each.sample.name], dataset=dataset), each.fitted) for each in scored]


def own_outcomes(scored: Scored, part: Rows, risk: Floats) -> ScoreTable | None:
    """The known outcomes in part of a whole sample, under its own censoring weights; None if it is too young for any.

    The sample's weights would not do: of a young vintage only the events are known, and its rate would be 100%.
    """
    assert part.follow_up is not None
    if part.follow_up.censored.any() and part.follow_up.time.max() < part.follow_up.horizon:
        return None
    known = known_outcomes(part)
    risk = risk[~part.follow_up.censored]
    return ScoreTable.of(risk, known.outcome, known.count, known.weight, scored.fitted.probability)


def note_related_censoring(draft: Draft, scored: Scored) -> None:
    """Censoring weights assume that risk has nothing to do with leaving early. A model's own scores can refute that."""
    everyone = with_censored(scored.sample.rows)
    if not scored.sample.censored or (follow_up := everyone.follow_up) is None:
        return
    risk = scored.fitted.predict(everyone.frame)
    found = concordance(risk, follow_up.time, follow_up.censored, everyone.count, everyone.weight)
    if found.low > 0.5 + RELATED_ABOVE or found.high < 0.5 - RELATED_ABOVE:
        leaving, error = ("riskier", "low") if found.value > 0.5 else ("safer", "high")
        draft.note(
            f"{scored.subject}: cases that it ranks {leaving} are censored sooner (concordance "
            f"{number(found.value, 'index')}). The censoring weights assume no such link, so observed event rates "
            f"are probably too {error}.",
            "warning",
        )
