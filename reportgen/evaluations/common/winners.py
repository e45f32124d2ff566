"""Whether one model is clearly the best of several. No section names a winner without asking here."""

from collections.abc import Callable
from dataclasses import dataclass

from reportgen.evaluations.evidence import Evidence, Scored, View
from reportgen.stats import discrimination, influence
from reportgen.stats.comparison import Cases, too_few
from reportgen.stats.influence import Figure
from reportgen.stats.scores import ScoreTable
from reportgen.wording import NumberFormat, join_words, number_range

LEVEL = 0.05  # shared among all pairs of models, since the leader is picked after the fact
Statistic = Callable[[Cases, Scored], Figure]


@dataclass(frozen=True)
class Verdict:
    """What a comparison of the models on one sample allows a sentence to say."""

    ranked: list[Scored]  # by their figures, best first
    winner: Scored | None  # the only model, or the one that is clearly better than every other
    clause: str  # such as "Champion does best" or "the models cannot be told apart"; empty for one model

    def extent(self, value: Callable[[Scored], float], style: NumberFormat) -> str:
        """The range of a figure over the models, such as "0.712 to 0.731"."""
        return number_range([value(each) for each in self.ranked], style)


def cases_of(scored: Scored) -> Cases:
    rows = scored.sample.rows
    return Cases(rows.outcome, rows.count, rows.weight)


def of_table(statistic: Callable[[Cases, ScoreTable], Figure]) -> Statistic:
    """Adapts a function of `stats.influence` that needs only the scores."""
    return lambda cases, scored: statistic(cases, scored.table)


AUC = of_table(influence.auc)


def judge(view: View, statistic: Statistic = AUC, in_sample: bool = False) -> Verdict:
    """Compares the view's models by paired tests, by default of the AUC. The view must hold both outcomes.

    `in_sample` says that the figures rest on a choice made on these cases, even if no model was fitted on them.
    """
    first = view.scored[0]
    if len(view.scored) == 1:
        return Verdict(view.scored, first, "")
    cases = cases_of(first)
    figures = {each.model: statistic(cases, each) for each in view.scored}
    ranked = view.ranked(lambda each: figures[each.model].value)
    if in_sample or not all(each.validation for each in ranked):
        return Verdict(ranked, None, "in-sample figures cannot show which model is best")
    if scarce := too_few(first.table):
        return Verdict(ranked, None, f"{scarce} to tell the models apart")
    if all(each.estimate(discrimination.auc).value <= 0.5 + discrimination.TIE for each in ranked):
        return Verdict(ranked, None, "no model has an AUC above that of guessing")
    pairs = len(ranked) * (len(ranked) - 1) / 2
    clear = influence.paired_p_values(cases, [figures[each.model] for each in ranked]) < LEVEL / pairs
    if not clear.any():
        return Verdict(ranked, None, "the models cannot be told apart")
    leader, *others = ranked
    if close := [each.title for each, behind in zip(others, clear[0, 1:], strict=True) if not behind]:
        reason = f"{join_words(close, 4)} cannot be told apart from {leader.title}"
        return Verdict(ranked, None, f"no model is clearly best, as {reason}")
    return Verdict(ranked, leader, f"{leader.title} does best")


def lead(
    evidence: Evidence, statistic: Statistic, of_one: Callable[[Scored], str], of_all: Callable[[Verdict], str]
) -> str:
    """A section's opening. `of_one` describes a winner or an only model, and `of_all` the range where there is none."""
    several = len({each.model for each in evidence.everything}) > 1

    def sentence(view: View) -> str:
        verdict = judge(view, statistic)
        text = of_one(verdict.winner) if verdict.winner else of_all(verdict)
        if verdict.clause:
            return f"{verdict.clause}: {text}."
        return f"for {view.scored[0].title}, {text}." if several else f"{text}."

    return evidence.lead(sentence)
