"""Makes the page that lists several packs, worst first."""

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


def index_page(builds: Sequence[BuildStatus]) -> bytes:
    """Return an HTML page with each build's status, main findings and links to its documents."""
    from reportgen.render import theme
    from reportgen.render.templates import environment

    ranked = sorted(builds, key=lambda build: _ORDER.index(build.status))
    counts = [f"{count} {status}" for status, count in Counter(build.status for build in ranked).items()]
    page = environment({}).get_template("index.html")
    tally = f"{counted(len(ranked), 'spec')}: {join_words(counts)}."
    return page.render(packs=[*map(_entry, ranked)], tally=tally, **theme.for_templates()).encode(errors="replace")


def _entry(build: BuildStatus) -> dict[str, Any]:
    """Return what the page shows of one build."""
    built, lines = build.built, build.reasons
    if built:
        verdict = f"{built.results.verdict} {built.results.advice_sentence}".rstrip()
        lines = [*lines, verdict, *(f"{check.name}: {check.text}" for check in built.results.breaches)]
    if len(lines) > MOST_LINES:
        lines = [*lines[:MOST_LINES], f"And {len(lines) - MOST_LINES} more."]
    files = built.files if built else []
    return {
        "status": build.status,
        "title": built.results.cover.title if built else build.name,
        "spec": build.spec.name,
        "lines": lines,
        "links": {label: quote(f"{build.folder.name}/{name}") for name, label in _LINKS.items() if name in files},
    }
