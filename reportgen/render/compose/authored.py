"""Composes the sections that the author writes: the scope, the opinion and findings, and the sign-off."""

from reportgen.render.outline import Node, Paragraph, Particulars, Prose, RaisedFinding, Signatures, Subheading
from reportgen.render.tables import Cell
from reportgen.results import Review
from reportgen.runtime.clock import date_in_words

SCOPE, FINDINGS, SIGN_OFF = "report.scope", "report.findings", "report.sign_off"
FINGERPRINT_LENGTH = 16


def authored_nodes(section_id: str, review: Review, results_sha256: str) -> list[Node]:
    """Return the content of one of the author's sections, or an empty list for any other section."""
    if section_id == SCOPE:
        return _scope(review)
    if section_id == FINDINGS:
        return _opinion_and_findings(review)
    if section_id == SIGN_OFF:
        return _sign_off(review, results_sha256[:FINGERPRINT_LENGTH])
    return []


def _scope(review: Review) -> list[Node]:
    nodes: list[Node] = []
    if review.identity:
        nodes.append(Particulars([(name, [value]) for name, value in review.identity.items()], long_names=True))
    for title, text in (("Purpose", review.purpose), ("Limitations", review.limitations)):
        if text:
            nodes += [Subheading(title), Prose(text)]
    return nodes


def _opinion_and_findings(review: Review) -> list[Node]:
    nodes: list[Node] = [Prose(review.opinion)]
    for position, finding in enumerate(review.findings, start=1):
        details = []
        if finding.owner:
            details.append(f"Owner: {finding.owner}")
        if finding.due:
            details.append(f"Due {date_in_words(finding.due)}")
        severity = Cell(f"{finding.severity.capitalize()} severity", status=finding.severity)
        nodes.append(RaisedFinding(f"F{position}. {finding.title}", severity, details, Prose(finding.text)))
    return nodes


def _sign_off(review: Review, fingerprint: str) -> list[Node]:
    rows = [
        [person.role, person.name, "", date_in_words(person.date) if person.date else ""] for person in review.sign_off
    ]
    return [
        Paragraph([f"These signatures are for the pack with the fingerprint {fingerprint}."]),
        Signatures(["Role", "Name", "Signature", "Date"], rows),
    ]
