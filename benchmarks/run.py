"""Times whole processes: reportgen through its command line and its Python API, and a peer beside it.

    python benchmarks/run.py BASELINES [--skore PYTHON] [--rows 30000 1000000] [--runs 5]

BASELINES is a folder with make_scored.py, which writes the input, and skore_scored.py, the peer's script.
PYTHON is the interpreter of an environment that has skore. Needs a Unix system.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
API = "import sys, reportgen; reportgen.build(*sys.argv[1:], formats=['html'])"


def run_once(command: list[object]) -> tuple[float, float]:
    """Wall seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*map(str, command)],
        env=ENVIRONMENT | {"DO_NOT_TRACK": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def commands(arguments: argparse.Namespace, data: Path, scratch: Path) -> dict[str, list[object]]:
    def build(spec: str, *formats: str) -> list[object]:
        options = [word for each in formats for word in ("--format", each)]
        return [
            sys.executable,
            "-m",
            "reportgen",
            "build",
            HERE / spec,
            "--data",
            data,
            "--out",
            scratch / "pack",
            *options,
        ]

    peer = [arguments.skore, arguments.baselines / "skore_scored.py", data, scratch / "skore.html"]
    return ({"skore": peer} if arguments.skore else {}) | {
        "score, HTML, command line": build("scored.toml", "html"),
        "score, HTML, Python API": [sys.executable, "-c", API, HERE / "scored.toml", data, scratch / "pack"],
        "score, HTML and PDF": build("scored.toml", "html", "pdf"),
        "GLM on 12 features, HTML": build("glm.toml", "html"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("baselines", type=Path)
    parser.add_argument("--skore")
    parser.add_argument("--rows", type=int, nargs="+", default=[30_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print("| Rows | Work | Seconds | Peak MB | Times as fast as skore |\n|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "scored.csv")
        for rows in arguments.rows:
            run_once([sys.executable, arguments.baselines / "make_scored.py", rows, data])
            work = commands(arguments, data, Path(folder))
            # Taking turns spreads the machine's drift evenly. The first round warms the caches.
            rounds = [{name: run_once(command) for name, command in work.items()} for _ in range(arguments.runs + 1)]
            seconds = {name: statistics.median(each[name][0] for each in rounds[1:]) for name in work}
            for name in work:
                comparable = "skore" in work and name.startswith("score, HTML,")
                ratio = f"{seconds['skore'] / seconds[name]:.1f}" if comparable else ""
                print(f"| {rows:,} | {name} | {seconds[name]:.2f} | {rounds[-1][name][1]:,.0f} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
