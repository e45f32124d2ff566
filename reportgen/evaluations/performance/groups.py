"""Tells the reader how intervals and tests allow for groups, and where the groups are too few for them."""

from reportgen.draft import Draft
from reportgen.evaluations.evidence import Evidence, View
from reportgen.stats.clusters import AMPLE_CLUSTERS
from reportgen.stats.comparison import LEAST_OF_EACH_CLASS
from reportgen.wording import counted, number, say, upper_first

METHOD = (
    "{Cases} with the same {column} form a group, and may be alike. Every interval and test therefore treats the "
    "group as the unit that was sampled: the contributions of its {cases} are added up before their variance is "
    "taken, which for the AUC is Obuchowski's method. Intervals use Student's t on one degree of freedom fewer than "
    "there are groups, or fewer still where the groups are few and unequal. Below the equivalent of three equal "
    "groups there is no interval and no test. The figures themselves count every {case}."
)


def describe_groups(draft: Draft, evidence: Evidence) -> None:
    """Add the method for clustered cases, and a note on each shown sample whose groups say little."""
    if any(scored.table.clustered for scored in evidence.scored):
        draft.methods["Groups"] = say(METHOD, column=evidence.dataset.group_label)
    for view in evidence.views:
        if view.scored[0].table.clustered and view.sample.outcomes:
            _note_few_groups(draft, view, evidence.dataset.group_label)


def _note_few_groups(draft: Draft, view: View, column: str) -> None:
    """Say why a sample's intervals are missing or wide, if its groups are the cause."""
    sample, table = view.sample, view.scored[0].table
    opening, groups = upper_first(sample.short), counted(sample.groups, "group")
    non_events, events = table.effective_sizes
    if table.design.withheld:
        template = (
            "{opening}: no interval or test can be given, because there are too few groups. The data hold {groups} by "
            "{column}, and it takes the equivalent of three of equal size to show how much groups differ."
        )
        draft.note(say(template, opening=opening, groups=groups, column=column), "warning")
    elif sample.groups < AMPLE_CLUSTERS:
        template = (
            "{opening}: with only {groups} by {column}, the intervals are wide. They describe groups like these in "
            "general, and not only those in the data."
        )
        draft.note(say(template, opening=opening, groups=groups, column=column))
    elif 0 < events < min(LEAST_OF_EACH_CLASS, non_events):
        template = (
            "{opening}: the {all_events} are in {holders} by {column}, and say as much as about {effective} unrelated "
            "ones would. Intervals are therefore wide, and those that would not hold are left out."
        )
        fields = {
            "all_events": counted(sample.rows.events, "event"),
            "holders": counted(sample.rows.event_groups, "group"),
        }
        if round(events) < sample.rows.events:
            draft.note(say(template, opening=opening, column=column, effective=number(events, "count"), **fields))
