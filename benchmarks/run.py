"""Times reportgen beside its peers, and prints a Markdown table for each topic.

    python benchmarks/run.py SHARED [TOPIC...] [--peer skore=PYTHON] [--runs 3]

SHARED is a folder with data/ and baselines/. A Python peer is named with the interpreter of an environment that
has it; R is used if Rscript is on the path. A peer that is missing is left out. Needs a Unix system.
"""

import argparse
import runpy
import tempfile
from pathlib import Path

from timing import Bench, Cost, Line

TOPICS = {path.stem: path for path in sorted((Path(__file__).parent / "topics").glob("*.py"))}
HEADER = """| Work | Seconds | Peak MB | Peer | Its seconds | Times as fast | Share of its memory |
|---|--:|--:|---|--:|--:|--:|"""


def written(line: Line) -> str:
    ours, theirs = line.ours, line.theirs or Cost(0)
    cells = [line.work, f"{ours.seconds:.3g}", f"{ours.megabytes:,.0f}" if ours.megabytes else "", line.peer]
    cells += [f"{theirs.seconds:.3g}", f"{theirs.seconds / ours.seconds:.1f}"] if line.theirs else ["", ""]
    cells.append(f"{ours.megabytes / theirs.megabytes:.0%}" if ours.megabytes and theirs.megabytes else "")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; the default is all")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    peers = {name: Path(python) for name, _, python in (each.partition("=") for each in arguments.peer)}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.shared.resolve(), Path(folder), peers, arguments.runs)
        for topic in arguments.topics or TOPICS:
            print(f"\n## {topic}\n\n{HEADER}")
            for line in runpy.run_path(str(TOPICS[topic]))["measure"](bench):
                print(written(line), flush=True)


if __name__ == "__main__":
    main()
