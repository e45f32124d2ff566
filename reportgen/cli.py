"""The commands: arguments in, messages and an exit status out."""

import atexit
import gc
import io
import json
import os
import sys
import traceback
from collections.abc import Callable
from enum import IntEnum, StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from reportgen import __version__, console
from reportgen.errors import InputError, ReportgenError, mistake

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class Exit(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    MISTAKE = 2
    OTHER = 3


class Format(StrEnum):
    html = "html"
    pdf = "pdf"


class FailOn(StrEnum):
    red = "red"
    amber = "amber"
    never = "never"


FAILING = {
    FailOn.red: {"red", "not evaluable"},
    FailOn.amber: {"red", "not evaluable", "amber"},
    FailOn.never: set(),
}

Specs = Annotated[list[Path], typer.Argument(metavar="SPEC...", help="One or more TOML specs.")]
Data = Annotated[Path | None, typer.Option(metavar="PATH", help="Use this file in place of data.path.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY.PATH=VALUE", help="Override a key. Repeatable.")
]
Formats = Annotated[list[Format] | None, typer.Option("--format", help="Write only this document. Repeatable.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"reportgen {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """One TOML spec in, a model-validation pack out. Start with: reportgen demo"""
    # A build makes many lasting objects and little garbage, so searching for it, even at exit, is lost time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a log that is not UTF-8 must not fail a build


def _attempt(subject: Path, job: Callable[[], Exit | None]) -> Exit:
    try:
        return job() or Exit.DONE
    except InputError as error:
        console.list_problems(error, subject)
        return Exit.MISTAKE
    except (ReportgenError, OSError, MemoryError) as error:
        console.complain(f"{subject}: {error or 'out of memory'}")
    except Exception:
        # Python's own status for a crash is 1, which would read as a red check.
        console.complain(f"{traceback.format_exc()}{subject}: this is a fault in reportgen.")
    return Exit.OTHER


def _build(
    spec: Path,
    folder: Path,
    data: Path | None,
    formats: list[Format] | None,
    settings: list[str],
    fail_on: FailOn,
) -> Exit:
    with console.progress(spec.stem) as progress:
        progress("Reading the spec and the data")
        from reportgen import api

        built = api.build_pack(
            api.plan(spec, data, [each.value for each in formats or []], settings, False), folder, progress
        )
    console.summarise(built, folder)
    if built.no_pdf and built.pdf_required:
        return Exit.OTHER
    return Exit.CHECK_FAILED if built.results.status in FAILING[fail_on] else Exit.DONE


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The pack's folder.")] = Path("outputs/demo"),
    formats: Formats = None,
) -> None:
    """Write a synthetic loan book with its spec, and build it."""

    def job() -> Exit:
        from reportgen.demo import write_demo

        spec = write_demo(out / "input")
        status = _build(spec, out, None, formats, [], FailOn.never)
        typer.echo(f"\nThe problems are planted. Edit {spec}, then run: reportgen build {spec} --out {out}")
        return status

    raise typer.Exit(_attempt(Path("demo"), job))


@app.command()
def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV file.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds the outcome.")],
    event: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="The outcome that is the event, unless it is 1 or true."),
    ] = None,
    score: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="An existing model's output, to validate.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it. Default: <DATA's name>.toml here.")
    ] = None,
) -> None:
    """Write a commented starter spec for a data file."""

    def job() -> None:
        from reportgen.starter import write_starter

        spec, open_keys = write_starter(data, target, event, score, out)
        todo = f"Set {' and '.join(open_keys)} in it" if open_keys else "Look it over"
        typer.echo(f"Wrote {spec}. {todo}, then run: reportgen build {spec}")

    raise typer.Exit(_attempt(data, job))


@app.command()
def check(specs: Specs, data: Data = None, settings: Settings = None) -> None:
    """Validate specs against their data, without fitting."""

    def job(spec: Path) -> None:
        from reportgen import api

        samples = api.plan(spec, data, None, settings or [], False).dataset.samples.values()
        typer.echo(f"{spec}: no problems. {'. '.join(sample.basis for sample in samples)}.")

    raise typer.Exit(max(_attempt(spec, partial(job, spec)) for spec in specs))


@app.command()
def build(
    specs: Specs,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With one spec, the pack's folder; with several, their parent."),
    ] = None,
    formats: Formats = None,
    data: Data = None,
    settings: Settings = None,
    fail_on: Annotated[
        FailOn, typer.Option(help="The status of a declared check that gives exit status 1.")
    ] = FailOn.red,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most cores to use. Default: all.")] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Reuse nothing from earlier builds, as is the default.")
    ] = False,
) -> None:
    """Build each spec's pack, into outputs/<spec name>/."""
    if jobs:  # read by BLAS and Arrow when they load, which is later
        os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(jobs)))

    def job(place: int, spec: Path) -> Exit:
        if spec.stem.casefold() in [earlier.stem.casefold() for earlier in specs[:place]]:
            raise mistake("SPEC", f"an earlier spec is also called {spec.stem}, and their packs would share a folder.")
        folder = out if out and len(specs) == 1 else (out or Path("outputs")) / spec.stem
        return _build(spec, folder, data, formats, settings or [], fail_on)

    raise typer.Exit(max(_attempt(spec, partial(job, place, spec)) for place, spec in enumerate(specs)))


@app.command()
def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    from reportgen.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
