"""Validating an existing model's scores, as whole processes, beside skore (--peer skore=PYTHON)."""

import sys
from collections.abc import Iterator
from functools import partial

from timing import Bench, Line, build, in_turns, process, scored_file

API = "import sys, reportgen; reportgen.build(*sys.argv[1:], formats=['html'], cache=False)"


def measure(bench: Bench) -> Iterator[Line]:
    baselines = bench.shared / "baselines"
    spec = baselines / "scored.toml"
    for rows in (30_000, 1_000_000):
        data = scored_file(bench, rows)
        work = {
            "command line": build(bench, spec, data),
            "Python API": [sys.executable, "-c", API, spec, data, bench.scratch / "pack"],
            "command line, with the PDF": build(bench, spec, data, ["html", "pdf"]),
        }
        skore = bench.peers.get("skore")
        peer = [[skore, baselines / "skore_scored.py", data, bench.scratch / "skore.html"]] if skore else []
        costs = in_turns(bench, *(partial(process, command) for command in [*work.values(), *peer]))
        for name, cost in zip(work, costs, strict=False):
            beside = ("skore", costs[-1]) if skore and "PDF" not in name else ()
            yield Line(f"{rows:,} scores, {name}", cost, *beside)
