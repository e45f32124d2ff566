"""Optimal binning and a whole scorecard pack, beside optbinning (--peer optbinning=PYTHON)."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Bench, Cost, Line, build, in_turns, printed, process, scored_file

SPEC = """
[data]
path = "scored.csv"
target = "target"
id = "loan_id"
date = "date"
ignore = ["score"]

[split]
kind = "column"
column = "sample"

[models.card]
kind = "scorecard"

[evaluations.roc]
[evaluations.lift]
[evaluations.stability]
"""
# Each bins every feature under the same limits, and prints their IVs and then the seconds, leaving out the reading.
READING = """
import json, sys, time
import numpy as np, pandas as pd
frame = pd.read_csv(sys.argv[1], na_values="?").drop(columns=sys.argv[3:])
y = frame.pop(sys.argv[2]).isin([1, "yes"]).to_numpy()
"""
OURS = f"""{READING}
from reportgen.data.rows import Rows
from reportgen.data.targets import BinaryTarget
from reportgen.features.learning import default_binner, learn_bins
start = time.perf_counter()
frame = frame.astype({{name: float if frame[name].dtype.kind in "if" else "category" for name in frame}})
rows = Rows(frame, BinaryTarget(y), np.ones(len(y)), np.ones(len(y)))
found = {{name: learn_bins(default_binner(name, max_bins=8, min_share=0.05), rows).iv.sum() for name in frame}}
print(json.dumps(found), time.perf_counter() - start, sep="\\n")
"""
THEIRS = f"""{READING}
from optbinning import OptimalBinning
columns, found = {{name: frame[name].to_numpy() for name in frame}}, {{}}
start = time.perf_counter()
for name, x in columns.items():
    kind = "numerical" if x.dtype.kind in "if" else "categorical"
    binning = OptimalBinning(dtype=kind, max_n_bins=8, min_bin_size=0.05, monotonic_trend="auto_asc_desc")
    found[name] = binning.fit(x, y.astype(int)).binning_table.build().IV["Totals"]
print(json.dumps(found), time.perf_counter() - start, sep="\\n")
"""


def _least_share(peer: Path, arguments: list[object]) -> float:
    """Return the least ratio, over the features, of our IV to optbinning's."""
    ours, theirs = (
        json.loads(subprocess.check_output([*map(str, [python, "-c", code, *arguments])]).splitlines()[-2])
        for python, code in ((sys.executable, OURS), (peer, THEIRS))
    )
    return min(ours[name] / value for name, value in theirs.items() if value > 0)


def _line(work: str, costs: list[Cost]) -> Line:
    return Line(work, costs[0], *(("optbinning", costs[1]) if len(costs) > 1 else ()))


def measure(bench: Bench) -> Iterator[Line]:
    peer, data = bench.peers.get("optbinning"), bench.shared / "data"
    books = {
        "the credit data": [data / "loan_data_ch1.csv", "loan_status"],
        "the adult data": [data / "adult.csv.gz", "if_above_50K"],
        "1,000,000 rows": [scored_file(bench, 1_000_000), "target", "loan_id", "date", "sample", "score"],
    }
    for name, arguments in books.items():
        commands = [[sys.executable, "-c", OURS, *arguments], *([[peer, "-c", THEIRS, *arguments]] if peer else [])]
        quality = f" (least IV: {_least_share(peer, arguments):.1%} of the peer's)" if peer else ""
        yield _line(f"Optimal bins of {name}{quality}", in_turns(bench, *(partial(printed, each) for each in commands)))
    spec = bench.scratch / "scorecard.toml"
    spec.write_text(SPEC)
    for rows in (30_000, 1_000_000):
        book, script = scored_file(bench, rows), bench.shared / "baselines" / "optbinning_scored.py"
        commands = [build(bench, spec, book), *([[peer, script, book, bench.scratch / "peer.html"]] if peer else [])]
        costs = in_turns(bench, *(partial(process, command) for command in commands))
        yield _line(f"Scorecard with monitoring, {rows:,} rows", costs)
