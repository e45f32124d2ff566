"""What the command line prints. Users' text is never read as markup."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from reportgen.deliver.build_status import BuildStatus, Failure, one_line
from reportgen.errors import unmarked
from reportgen.render.pdf import PangoMissing
from reportgen.wording import counted

if TYPE_CHECKING:
    from reportgen.api.verify import Verification
    from reportgen.deliver.differences import Differences

COLOURS = {"green": "green", "amber": "yellow", "waived": "yellow", "red": "red"}
MOST_FINDINGS, MOST_CHANGES = 10, 20


def _status(status: str) -> str:
    return typer.style(status, fg=COLOURS.get(status), bold=True)


@contextmanager
def progress(name: str, spinner: bool = True) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and a timed line for each step in a log."""
    if not (spinner and sys.stderr.isatty()):
        start = time.perf_counter()
        yield lambda step: typer.echo(f"[{time.perf_counter() - start:5.1f} s] {name}: {step}", err=True)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(name)) as shown:
        yield lambda step: shown.update(Text(f"{name}: {step}"))


def _listed(lines: Sequence[str], most: int | None) -> None:
    for line in lines[:most]:
        typer.echo(f"  {line}")
    if most is not None and len(lines) > most:
        typer.echo(f"  and {len(lines) - most:,} more")


def summarise(outcome: BuildStatus) -> None:
    if built := outcome.built:
        results, folder = built.results, outcome.folder
        advice = f"   Advice: {_status(results.advice)}" if results.advice else ""
        typer.echo(f"\n{one_line(results.cover.title)}\nStatus: {_status(outcome.status)}{advice}")
        findings = [(each.status, f"{each.text} (check {each.name})") for each in results.breaches]
        # A warning concerns the pack itself, so no amount of advice may crowd it out.
        remarks = sorted(results.remarks, key=lambda each: each.advisory)
        others = [(each.status, each.text + " (advice)" * each.advisory) for each in remarks]
        _listed([f"{_status(status)}: {one_line(text)}" for status, text in findings], MOST_FINDINGS)
        _listed([f"{_status(status)}: {one_line(text)}" for status, text in others], MOST_FINDINGS)
        typer.echo("Wrote")
        for name in sorted(name for name in built.files if "/" not in name):
            typer.echo(f"  {folder / name}")
        typer.echo(f"  {folder / 'tables'} ({counted(len(results.table_map), 'CSV file')})")
        for name in built.kept:
            typer.echo(f"Kept {folder / name}, since it had been changed after the last build.")
        if built.no_pdf and not outcome.failure:
            complain(str(PangoMissing()))
    if outcome.failure:
        report_failure(outcome.failure, outcome.spec)


def show_differences(differences: "Differences", in_full: bool) -> None:
    for heading, changes in differences.groups.items():
        if changes:
            typer.secho(heading, bold=True)
            lines = [one_line(f"{each.what}: {each.old} -> {each.new}") for each in changes]
            _listed(lines, None if in_full or changes is differences.statuses else MOST_CHANGES)
    typer.echo(differences.verdict)


def show_verification(verification: "Verification", pack: Path) -> None:
    if verification.faults:
        typer.secho(f"{pack} fails verification", fg="red")
        _listed([*map(one_line, verification.faults)], MOST_CHANGES)
    else:
        verdict = f"{pack}: all {verification.files} files match their hashes."
        if verification.metrics:
            verdict += f" A fresh run gives the same tables, checks and {counted(verification.metrics, 'metric')}."
        typer.echo(f"{verdict}\nFingerprint: {verification.fingerprint}")
    for remark in verification.remarks:
        typer.secho(one_line(remark), fg="yellow")


def complain(message: str) -> None:
    typer.secho(message, fg="red", err=True)


def report_failure(failure: Failure, subject: Path) -> None:
    cause = unmarked(failure.message) or counted(len(failure.problems), "problem")
    complain(f"{failure.traceback}{subject}: {cause}")
    for problem in failure.problems:
        typer.echo(f"  {one_line(str(problem))}", err=True)
