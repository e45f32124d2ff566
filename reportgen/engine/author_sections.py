"""Adds what the author wrote to the results."""

import re
from collections.abc import Iterable
from datetime import date
from textwrap import dedent, shorten

from reportgen.engine.metric_quotes import check_quotes, fill_quotes
from reportgen.engine.plan import Plan
from reportgen.errors import Problems, not_among
from reportgen.options import key_path
from reportgen.render.front import LINE_LENGTH, lines_of
from reportgen.results import AuthorFinding, Results, Review, Section, Signatory, Table
from reportgen.runtime.clock import in_words, today
from reportgen.spec.prose_files import places
from reportgen.wording import counted, join_words

SEVERITIES = ("high", "medium", "low")
OPINION_LINES = 6  # what page one has room for
_ALWAYS = ("checks", "data", "models", "performance")


def _section_id(name: str, plan: Plan) -> str:
    """An evaluation may go by its bare name."""
    return f"evaluations.{name}" if name in plan.evaluations and name not in _ALWAYS else name


def check_review(plan: Plan, problems: Problems) -> None:
    spec = plan.spec
    for path, table, key in places(spec.document):
        check_quotes(table[key], path, plan, problems)
    named: dict[str, Iterable[str]] = {"binning": spec.binning, "models": spec.models, "evaluations": plan.evaluations}
    ids = [*_ALWAYS, *(f"{section}.{name}" for section, names in named.items() for name in names)]
    for name in spec.report.comments:
        if _section_id(name, plan) not in ids:
            problems.add(key_path("report", "comments", name), not_among(name, ids, "the sections are"))


def with_review(results: Results, plan: Plan) -> Results:
    report, problems = plan.spec.report, Problems()

    def filled(text: str, *path: str | int) -> str:
        with problems.gathering():
            return fill_quotes(dedent(text).strip(), key_path(*path), results, plan)
        return ""

    remarks = {
        _section_id(name, plan): filled(text, "report", "comments", name) for name, text in report.comments.items()
    }
    sections = []
    for section in results.sections:
        own = filled(section.comment, *section.id.split("."), "comment")
        sections.append(section.but(comment="\n\n".join(filter(None, [own, remarks.get(section.id)]))))
    findings = [
        AuthorFinding(**dict(each) | {"text": filled(each.text, "report", "findings", place, "text")})
        for place, each in enumerate(report.findings)
    ]
    opinion = filled(report.opinion, "report", "opinion")
    opening = _opening(opinion)
    review = Review(
        identity={
            name: in_words(each) if isinstance(each, date) else str(each) for name, each in report.identity.items()
        },
        purpose=filled(report.purpose, "report", "purpose"),
        limitations=filled(report.limitations, "report", "limitations"),
        opinion="" if opening == opinion else opinion,
        findings=sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)),
        sign_off=[Signatory(**dict(each)) for each in report.sign_off],
    )
    problems.raise_any()
    rows = [finding.model_dump(mode="json") for finding in review.findings]
    return results.but(
        review=review,
        cover=results.cover.but(opinion=opening),
        sections=[
            *_front(review),
            *sections,
            *[Section(id="report.sign_off", title="Sign-off")] * bool(review.sign_off),
        ],
        table_map=({"report.findings": Table(title="Findings", rows=rows)} if rows else {}) | results.table_map,
    )


def _opening(opinion: str) -> str:
    """As many whole paragraphs as page one holds, or else as many sentences."""
    for ending in (r"\Z|\n\s*\n", r"\n|(?<=[.!?])\s"):
        starts = [opinion[: end.start()] for end in re.finditer(ending, opinion[: 4 * LINE_LENGTH * OPINION_LINES])]
        if fitting := [start for start in starts if lines_of(start) <= OPINION_LINES]:
            return fitting[-1]
    return shorten(opinion, LINE_LENGTH * (OPINION_LINES - 1), placeholder="…")


def _front(review: Review) -> list[Section]:
    sections = []
    if review.identity or review.purpose or review.limitations:
        sections.append(Section(id="report.scope", title="Scope"))
    if review.findings or review.opinion:
        title = " and ".join(["opinion"] * bool(review.opinion) + ["findings"] * bool(review.findings))
        sections.append(Section(id="report.findings", title=title.capitalize(), lead=_tally(review.findings)))
    return sections


def _tally(findings: list[AuthorFinding]) -> str:
    if not findings:
        return ""
    severities = [finding.severity for finding in findings]
    counts = join_words([f"{severities.count(each)} {each}" for each in SEVERITIES if each in severities])
    late = sum(finding.due is not None and finding.due < today() for finding in findings)
    if len(findings) == 1:
        return f"The author raises one finding, of {severities[0]} severity.{' It is past its due date.' * late}"
    overdue = f" {late} {'is' if late == 1 else 'are'} past the due date." if late else ""
    return f"The author raises {counted(len(findings), 'finding')}: {counts} in severity.{overdue}"
