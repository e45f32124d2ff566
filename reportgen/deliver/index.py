"""The page that lists several packs, worst first."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from reportgen.deliver.build_status import BuildStatus
from reportgen.results import BEST_TO_WORST
from reportgen.wording import counted, join_words

INDEX_MARK = b'<meta name="generator" content="reportgen index">'
MOST_LINES = 5
_ORDER = ["not built", *reversed(BEST_TO_WORST), "no limits set"]
_LINKS = {"report.html": "Report", "report.pdf": "PDF", "report.xlsx": "Workbook"}


def index_page(outcomes: Sequence[BuildStatus]) -> bytes:
    from reportgen.render import theme
    from reportgen.render.templates import environment

    ranked = sorted(outcomes, key=lambda outcome: _ORDER.index(outcome.status))
    counts = [f"{count} {status}" for status, count in Counter(outcome.status for outcome in ranked).items()]
    page = environment({}).get_template("index.html")
    tally = f"{counted(len(ranked), 'spec')}: {join_words(counts)}."
    return page.render(packs=[*map(_entry, ranked)], tally=tally, **theme.for_templates()).encode(errors="replace")


def _entry(outcome: BuildStatus) -> dict[str, Any]:
    built, lines = outcome.built, outcome.reasons
    if built:
        lines = [*lines, built.results.verdict, *(f"{each.name}: {each.text}" for each in built.results.breaches)]
    files = built.files if built else []
    return {
        "status": outcome.status,
        "title": built.results.cover.title if built else outcome.name,
        "spec": outcome.spec.name,
        "lines": lines[:MOST_LINES] + [f"And {len(lines) - MOST_LINES} more."] * (len(lines) > MOST_LINES),
        "links": {label: quote(f"{outcome.folder.name}/{name}") for name, label in _LINKS.items() if name in files},
    }
