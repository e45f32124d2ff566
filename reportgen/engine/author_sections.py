"""Adds the author's comments, opinion, findings and sign-off to the computed results."""

import re
from collections.abc import Iterable
from datetime import date
from textwrap import dedent, shorten

from reportgen.engine.metric_quotes import check_quotes, fill_quotes
from reportgen.engine.plan import Plan
from reportgen.errors import Problems, not_among
from reportgen.options import key_path
from reportgen.render.page_fit import LINE_LENGTH, lines_of
from reportgen.results import AuthorFinding, Results, Review, Section, Signatory, Table
from reportgen.runtime.clock import date_in_words, today
from reportgen.spec.prose_files import prose_keys
from reportgen.wording import counted, join_words

SEVERITIES = ("high", "medium", "low")
OPINION_LINES = 6  # the most lines of the author's opinion that fit on page one
_FIXED_SECTIONS = ("checks", "data", "models", "performance")


def _section_id(name: str, plan: Plan) -> str:
    """Return the id of the section that a comment names. An evaluation may go by its bare name."""
    return f"evaluations.{name}" if name in plan.evaluations and name not in _FIXED_SECTIONS else name


def check_review(plan: Plan, problems: Problems) -> None:
    """Add a problem for each mistaken quote in the author's prose, and each comment on an unknown section."""
    spec = plan.spec
    for path, table, key in prose_keys(spec.document):
        check_quotes(table[key], path, plan, problems)
    named: dict[str, Iterable[str]] = {"binning": spec.binning, "models": spec.models, "evaluations": plan.evaluations}
    ids = [*_FIXED_SECTIONS, *(f"{section}.{name}" for section, names in named.items() for name in names)]
    for name in spec.report.comments:
        if _section_id(name, plan) not in ids:
            problems.add(key_path("report", "comments", name), not_among(name, ids, "the sections are"))


def with_review(results: Results, plan: Plan) -> Results:
    """Return the results with the author's prose, findings and sign-off, and with the quoted metrics filled in."""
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
        comment = filled(section.comment, *section.id.split("."), "comment")
        sections.append(section.but(comment="\n\n".join(filter(None, [comment, remarks.get(section.id)]))))
    findings = [
        AuthorFinding(**dict(finding) | {"text": filled(finding.text, "report", "findings", index, "text")})
        for index, finding in enumerate(report.findings)
    ]
    opinion = filled(report.opinion, "report", "opinion")
    opening = _opinion_for_page_one(opinion)
    review = Review(
        identity={
            name: date_in_words(value) if isinstance(value, date) else str(value)
            for name, value in report.identity.items()
        },
        purpose=filled(report.purpose, "report", "purpose"),
        limitations=filled(report.limitations, "report", "limitations"),
        opinion="" if opening == opinion else opinion,
        findings=sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)),
        sign_off=[Signatory(**dict(signatory)) for signatory in report.sign_off],
    )
    problems.raise_any()
    if review.sign_off:
        sections.append(Section(id="report.sign_off", title="Sign-off"))
    rows = [finding.model_dump(mode="json") for finding in review.findings]
    return results.but(
        review=review,
        cover=results.cover.but(opinion=opening),
        sections=[*_opening_sections(review), *sections],
        table_map=({"report.findings": Table(title="Findings", rows=rows)} if rows else {}) | results.table_map,
    )


def _opinion_for_page_one(opinion: str) -> str:
    """Return as many whole paragraphs of the opinion as page one holds, or else as many sentences."""
    for ending in (r"\Z|\n\s*\n", r"\n|(?<=[.!?])\s"):
        starts = [opinion[: end.start()] for end in re.finditer(ending, opinion[: 4 * LINE_LENGTH * OPINION_LINES])]
        if fitting := [start for start in starts if lines_of(start) <= OPINION_LINES]:
            return fitting[-1]
    return shorten(opinion, LINE_LENGTH * (OPINION_LINES - 1), placeholder="…")


def _opening_sections(review: Review) -> list[Section]:
    """Return the author's sections that come before the computed ones: the scope and the findings."""
    sections = []
    if review.identity or review.purpose or review.limitations:
        sections.append(Section(id="report.scope", title="Scope"))
    if review.findings or review.opinion:
        title = "Findings"
        if review.opinion:
            title = "Opinion and findings" if review.findings else "Opinion"
        sections.append(Section(id="report.findings", title=title, lead=_tally(review.findings)))
    return sections


def _tally(findings: list[AuthorFinding]) -> str:
    """Return the sentences that count the author's findings by severity, and say how many are overdue."""
    if not findings:
        return ""
    severities = [finding.severity for finding in findings]
    counts = join_words(
        [f"{severities.count(severity)} {severity}" for severity in SEVERITIES if severity in severities]
    )
    late = sum(finding.due is not None and finding.due < today() for finding in findings)
    if len(findings) == 1:
        overdue = " It is past its due date." if late else ""
        return f"The author raises one finding, of {severities[0]} severity.{overdue}"
    overdue = f" {late} {'is' if late == 1 else 'are'} past the due date." if late else ""
    return f"The author raises {counted(len(findings), 'finding')}: {counts} in severity.{overdue}"
