"""What the command line prints. Users' text is never read as markup."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from reportgen.errors import InputError
from reportgen.formats import counted
from reportgen.render.pdf import PangoMissing

if TYPE_CHECKING:
    from reportgen.api import Built

COLOURS = {"green": "green", "amber": "yellow", "red": "red"}
MOST_FINDINGS = 10


def _status(status: str) -> str:
    return typer.style(status, fg=COLOURS.get(status), bold=True)


@contextmanager
def progress(name: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and a timed line for each step in a log."""
    if not sys.stderr.isatty():
        start = time.perf_counter()
        yield lambda step: typer.echo(f"[{time.perf_counter() - start:5.1f} s] {name}: {step}", err=True)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(name)) as spinner:
        yield lambda step: spinner.update(Text(f"{name}: {step}"))


def summarise(built: "Built", folder: Path) -> None:
    results = built.results
    advice = f"   Advice: {_status(results.advice)}" if results.advice else ""
    typer.echo(f"\n{results.cover.title}\nStatus: {_status(results.status or 'no limits set')}{advice}")
    findings = results.findings
    for finding in findings[:MOST_FINDINGS]:
        typer.echo(f"  {_status(finding.status)}: {finding.text}{' (advice)' * finding.advisory}")
    if len(findings) > MOST_FINDINGS:
        typer.echo(f"  and {len(findings) - MOST_FINDINGS} more in the report")
    typer.echo("Wrote")
    for name in sorted(name for name in built.files if "/" not in name):
        typer.echo(f"  {folder / name}")
    typer.echo(f"  {folder / 'tables'} ({counted(len(results.table_map), 'CSV file')})")
    if built.no_pdf:
        complain(str(PangoMissing()))


def complain(message: str) -> None:
    typer.secho(message, fg="red", err=True)


def list_problems(error: InputError, subject: Path) -> None:
    complain(f"{subject}: {counted(len(error.problems), 'problem')}")
    for problem in error.problems:
        typer.echo(f"  {problem}", err=True)
