"""The report's section on checks."""

from collections.abc import Callable, Mapping

from reportgen.checks.limits import DOCUMENTED, Limits, describe_at
from reportgen.data.rows import ColumnLabels
from reportgen.draft import Draft
from reportgen.exhibits import MODEL, SAMPLE, TableView, column
from reportgen.results import BEST_TO_WORST, Check, Measure, worst
from reportgen.runtime.clock import today
from reportgen.wording import counted, join_words

MOST_WITH_GREEN = 10  # rows of advice


def describe_checks(
    checks: list[Check],
    advisories: list[Check],
    limits: Mapping[str, Limits],
    measures: Mapping[str, Measure],
    labels: ColumnLabels,
) -> Draft:
    def what(check: Check, title: str | None = None) -> str:
        against = check.relative_to and ("documented figure" if check.relative_to == DOCUMENTED else check.relative_to)
        qualifiers = ", ".join(filter(None, [describe_at(check.at, labels), against and f"change from {against}"]))
        return (title or measures[check.metric].label) + f" ({qualifiers})" * bool(qualifiers)

    draft = Draft("checks", "Checks")
    draft.lead = "The spec sets no limits, so this pack has no overall status."
    if checks:
        draft.lead = f"Against the limits in the spec, {_tally(checks)}."
        titles = [what(check, limits[check.name].title) for check in checks]
        draft.show(_table(draft, "declared", "Declared checks", checks, titles))
        _show_waivers(draft, checks, limits, what)
    if advisories:
        draft.lead += f" Against customary limits, which are advice only, {_tally(advisories)}."
        titles = [what(check) for check in advisories]
        _show_advice(draft, advisories, titles)
    return draft


def _tally(checks: list[Check]) -> str:
    statuses = [check.status for check in checks]
    if len(set(statuses)) == 1:
        return f"{'the one result is' if len(checks) == 1 else f'all {len(checks)} results are'} {statuses[0]}"
    parts = [f"{statuses.count(status)} {status}" for status in reversed(BEST_TO_WORST) if status in statuses]
    return f"the {counted(len(checks), 'result')} are {join_words(parts)}"


def _table(draft: Draft, name: str, caption: str, checks: list[Check], titles: list[str]) -> TableView:
    rows = [
        check.model_dump(exclude={"at", "waiver"})
        | {
            "what": title,
            "measured": check.measured if check.relative_to else check.value,
            "change": check.value if check.relative_to else None,
        }
        for check, title in zip(checks, titles, strict=True)
    ]
    rows.sort(key=lambda row: -BEST_TO_WORST.index(row["status"]))
    relative = any(check.relative_to for check in checks)
    return TableView(
        caption=caption,
        table=draft.table(name, caption, rows),
        index=[column("status", "Status", "status"), column("what", "Measure"), MODEL.but(blank=True), SAMPLE],
        columns=[
            column("measured", "Value", "measure"),
            *[column("change", "Change", "percent", blank=True)] * relative,
            column("limits", "Limits"),
        ],
    )


def _show_advice(draft: Draft, advisories: list[Check], titles: list[str]) -> None:
    view = _table(draft, "advice", "Advice from customary limits", advisories, titles)
    footnote = "Advice is amber or red only if the departure is also statistically significant."
    statuses = {check.status for check in advisories}
    if len(advisories) > MOST_WITH_GREEN and "green" in statuses:
        view = view.but(where={"status": sorted(statuses - {"green"})})
        footnote += f" The green results are in tables/{view.table}.csv."
    if view.where != {"status": []}:
        value, *others = view.columns
        draft.show(view.but(columns=[value, column("p_value", "p-value", "p_value"), *others], footnote=footnote))


def _show_waivers(
    draft: Draft, checks: list[Check], limits: Mapping[str, Limits], what: Callable[[Check, str | None], str]
) -> None:
    rows = []
    for name, each in limits.items():
        if each.waiver is None:
            continue
        own = [check for check in checks if check.name == name]
        breaches = [check for check in own if check.waiver]
        state = "Expired" if today() > each.waiver.expires else "In force" if breaches else "Not needed"
        rows.append(
            {
                "check": each.title or name,
                "what": what(own[0].but(at=each.at), each.title),
                "model": each.waiver.model,
                "sample": each.waiver.sample
                and next((check.sample for check in own if each.waiver.covers(check)), None),
                "state": state,
                "covers": worst(check.waiver.status for check in breaches if check.waiver),
                "expires": each.waiver.expires.isoformat(),
                "by": each.waiver.by,
                "reason": each.waiver.reason,
            }
        )
    if rows:
        named = {"state": "State", "expires": "Last day", "by": "Granted by", "reason": "Reason"}
        draft.show(
            TableView(
                caption="Waivers",
                table=draft.table("waivers", "Waivers", rows),
                index=[
                    column("covers", "Breach", "status"),
                    column("what", "Measure"),
                    *(each.but(blank=True) for each in (MODEL, SAMPLE) if any(row[each.key] for row in rows)),
                ],
                columns=[column(key, label) for key, label in named.items() if any(row[key] for row in rows)],
            )
        )
