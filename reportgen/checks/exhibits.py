"""The report's section on checks."""

from collections.abc import Mapping

from reportgen.checks.limits import Limits, describe_at
from reportgen.draft import Draft
from reportgen.exhibits import MODEL, SAMPLE, TableView, column
from reportgen.formats import counted, series
from reportgen.results import BEST_TO_WORST, Check, Measure


def describe_checks(
    checks: list[Check],
    advisories: list[Check],
    limits: Mapping[str, Limits],
    measures: Mapping[str, Measure],
) -> Draft:
    draft = Draft("checks", "Checks")
    draft.lead = "The spec sets no limits, so this pack has no overall status."
    if checks:
        draft.lead = f"Against the limits in the spec, {_tally(checks)}."
        titles = [limits[check.name].title or measures[check.metric].label for check in checks]
        draft.show(_table(draft, "declared", "Declared checks", checks, titles))
    if advisories:
        draft.lead += f" Against customary limits, which are advice only, {_tally(advisories)}."
        titles = [measures[check.metric].label for check in advisories]
        footnote = "Advice is amber or red only if the departure is also statistically significant."
        view = _table(draft, "advice", "Advice from customary limits", advisories, titles)
        value, *others = view.columns
        draft.show(view.but(columns=[value, column("p_value", "p-value", "p_value"), *others], footnote=footnote))
    return draft


def _tally(checks: list[Check]) -> str:
    statuses = [check.status for check in checks]
    if len(set(statuses)) == 1:
        return f"{'the one result is' if len(checks) == 1 else f'all {len(checks)} results are'} {statuses[0]}"
    parts = [f"{statuses.count(status)} {status}" for status in reversed(BEST_TO_WORST) if status in statuses]
    return f"the {counted(len(checks), 'result')} are {series(parts)}"


def _table(draft: Draft, name: str, caption: str, checks: list[Check], titles: list[str]) -> TableView:
    rows = [
        check.model_dump(exclude={"at"}) | {"what": title + (f" ({describe_at(check.at)})" if check.at else "")}
        for check, title in zip(checks, titles, strict=True)
    ]
    rows.sort(key=lambda row: -BEST_TO_WORST.index(row["status"]))
    return TableView(
        caption=caption,
        table=draft.table(name, caption, rows),
        index=[column("status", "Status", "status"), column("what", "Measure"), MODEL.but(blank=True), SAMPLE],
        columns=[
            column("value", "Value", "measure"),
            column("limits", "Limits"),
        ],
    )
