"""Each reader on the scored book, beside the bare library call that pandas' users would make. Needs the extras."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from timing import ENVIRONMENT, Bench, Line, in_turns, printed, process, scored_file

SMALL, MEDIUM, LARGE = 30_000, 200_000, 1_000_000
# For each file: its larger size, what writes it from the table `book`, and the library call that reads it.
FILES = {
    "book.csv": (LARGE, "book.to_csv(path, index=False)", "pd.read_csv(path)"),
    "book.csv.gz": (LARGE, "book.to_csv(path, index=False)", "pd.read_csv(path)"),
    "semicolons.csv": (
        LARGE,
        "book.to_csv(path, index=False, sep=';', decimal=',', quoting=2, na_rep='NA', encoding='cp1252')",
        "pd.read_csv(path, sep=';', decimal=',', encoding='cp1252')",
    ),
    "book.parquet": (LARGE, "book.to_parquet(path)", "pd.read_parquet(path)"),
    "book.xlsx": (MEDIUM, "book.to_excel(path, index=False)", "pd.read_excel(path, engine='calamine')"),
    "book.dta": (MEDIUM, "book.to_stata(path, write_index=False)", "pd.read_stata(path)"),
    "book.sav": (MEDIUM, "import pyreadstat; pyreadstat.write_sav(book, path)", "pd.read_spss(path)"),
    "book.xpt": (
        MEDIUM,
        "import pyreadstat; pyreadstat.write_xport(book, path)",
        "import pyreadstat; pyreadstat.read_xport(path)",
    ),
    "book.rds": (
        MEDIUM,
        "import rdata; rdata.write_rds(path, book.astype(dict.fromkeys(book.select_dtypes('str'), object)))",
        "import rdata; rdata.read_rds(path)",
    ),
    "book.db": (
        MEDIUM,
        "import sqlite3; book.to_sql('book', sqlite3.connect(path), index=False, if_exists='replace')",
        "pd.read_sql('SELECT * FROM book', f'sqlite:///{path}')",
    ),
}
TIMED = "import sys, time, pandas as pd, reportgen.api.job; path = sys.argv[1]; start = time.perf_counter(); {}; print(time.perf_counter() - start)"  # noqa: E501


def spec_for(bench: Bench, source: str) -> Path:
    """Write the baselines' spec, which reads every column but the identifier, for this source."""
    spec = bench.scratch / "reader.toml"
    spec.write_text((bench.shared / "baselines" / "scored.toml").read_text().replace('path = "scored.csv"', source))
    return spec


def lines(bench: Bench, work: str, spec: Path, peer: list[object]) -> Iterator[Line]:
    ours = [sys.executable, "-c", TIMED.format("reportgen.check(path)"), spec]
    command = [sys.executable, "-m", "reportgen", "check", spec]
    api, whole, theirs = in_turns(bench, partial(printed, ours), partial(process, command), partial(printed, peer))
    yield Line(f"{work}, Python API", api, "pandas, reading only", theirs)
    yield Line(f"{work}, command line", whole)


@contextmanager
def served(folder: Path) -> Iterator[str]:
    quiet = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def measure(bench: Bench) -> Iterator[Line]:
    ENVIRONMENT["REPORTGEN_CACHE_DIR"] = str(bench.scratch / "cache")
    ENVIRONMENT["REPORTGEN_DATABASE_URL"] = f"sqlite:///{bench.scratch / 'book.db'}"
    for name, (larger, write, read) in FILES.items():
        path = bench.scratch / name
        for rows in (SMALL, larger):
            writer = f"import sys, pandas as pd; book, path = pd.read_csv(sys.argv[1]), sys.argv[2]; {write}"
            process([sys.executable, "-c", writer, scored_file(bench, rows), path])
            spec = spec_for(bench, 'query = "SELECT * FROM book"' if name.endswith(".db") else f'path = "{name}"')
            yield from lines(bench, f"{rows:,} rows of {name}", spec, [sys.executable, "-c", TIMED.format(read), path])
    with served(bench.scratch) as server:
        for rows in (SMALL, LARGE):
            address = f"{server}/{scored_file(bench, rows).name}"
            peer = [sys.executable, "-c", TIMED.format("pd.read_csv(path)"), address]
            yield from lines(bench, f"{rows:,} rows over http", spec_for(bench, f'path = "{address}"'), peer)
