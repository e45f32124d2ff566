"""Markdown for a pull request or a job's summary."""

import re
from collections.abc import Iterator, Sequence

from reportgen.deliver.build_status import BuildStatus, check_label, headline_grid, one_line
from reportgen.deliver.differences import Differences
from reportgen.results import Results
from reportgen.wording import upper_first

SUMMARY_MARK = b"<!-- reportgen -->"
MOST_ROWS = 25  # a comment on a pull request holds 65,536 characters
SYMBOLS = {"green": "🟢", "amber": "🟠", "waived": "🟡", "red": "🔴", "not built": "❌", "warning": "⚠️"}
# An underscore within a word is plain text already. The last three would make links and emoji.
_MARKUP = re.compile(r"[\\`*\[\]<>|#$&~@]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)|:(?=\w+:)")


def literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _status(status: str) -> str:
    return f"{SYMBOLS.get(status, '⚪')} {upper_first(status)}"


def _table(rows: list[list[str]]) -> str:
    head, *body = rows
    lines = [f"| {' | '.join(map(literal, row))} |" for row in [head, ["---"] * len(head), *body[:MOST_ROWS]]]
    return "\n".join(lines) + f"\n\nAnd {len(body) - MOST_ROWS:,} more." * (len(body) > MOST_ROWS)


def _document(parts: list[str]) -> bytes:
    return SUMMARY_MARK + "".join(f"\n\n{part}" for part in parts).encode() + b"\n"


def build_summary(outcomes: Sequence[BuildStatus]) -> bytes:
    parts = []
    if len(outcomes) > 1:
        parts.append(_table([["Spec", "Status"], *([each.name, _status(each.status)] for each in outcomes)]))
    for outcome in outcomes:
        title = outcome.built.results.cover.title if outcome.built else outcome.name
        parts.append(f"## {_status(outcome.status)}: {literal(title)}")
        if outcome.failure:
            parts.append(_table([["Problem"], *([reason] for reason in outcome.reasons)]))
        if outcome.built:
            parts += _evidence(outcome.built.results)
    return _document(parts)


def _evidence(results: Results) -> Iterator[str]:
    yield results.verdict
    if breaches := results.breaches:
        rows = [[_status(check.status), check_label(check), check.text] for check in breaches]
        yield _table([["Status", "Check", "Result"], *rows])
    yield _table(headline_grid(results))
    if others := results.remarks:
        yield _table([["Status", "Advice and warnings"], *([_status(each.status), each.text] for each in others)])


def diff_summary(differences: Differences) -> bytes:
    parts = ["## Changes from the baseline", literal(differences.verdict)]
    for heading, changes in differences.groups.items():
        if changes:
            parts.append(_table([[heading, "Old", "New"], *([each.what, each.old, each.new] for each in changes)]))
    return _document(parts)
