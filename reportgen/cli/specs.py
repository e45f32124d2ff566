"""Defines the commands that write, check and build specs."""

import json
import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.cli.common import Data, Exit, Summary, TrustModelCode, exit_for, guarded
from reportgen.cli.formats import Formats
from reportgen.render.background import background_process

if TYPE_CHECKING:
    from reportgen.deliver.build_status import BuildStatus


class FailOnStatus(StrEnum):
    """The values of --fail-on: the mildest check status that makes `build` exit with status 1."""

    red = "red"
    amber = "amber"
    never = "never"


FAILING = {
    FailOnStatus.red: {"red", "not evaluable"},
    FailOnStatus.amber: {"red", "not evaluable", "amber"},
    FailOnStatus.never: set(),
}

Specs = Annotated[list[Path], typer.Argument(metavar="SPEC", help="One or more TOML specs.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY.PATH=VALUE", help="Override a key. Repeatable.")
]
Previous = Annotated[
    Path | None,
    typer.Option(metavar="PACK", help="The last pack, in place of report.previous. With several specs, their parent."),
]


def _exit_status(build_status: "BuildStatus", fail_on: FailOnStatus) -> Exit:
    if build_status.failure:
        return exit_for(build_status.failure)
    return Exit.CHECK_FAILED if build_status.status in FAILING[fail_on] else Exit.DONE


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The pack's folder.")] = Path("outputs/demo"),
    formats: Formats = None,
) -> None:
    """Write a synthetic loan book with its spec, and build it."""

    def job() -> Exit:
        from reportgen.cli import console
        from reportgen.cli.batch import BuildRequest, build_one
        from reportgen.cli.demo import write_demo

        spec = write_demo(out / "input")
        build_status = build_one(spec, out, BuildRequest(formats=[choice.value for choice in formats or []]))
        if build_status.built and not formats:  # the spec names the PDF, but a first try without Pango is no failure
            build_status = replace(build_status, failure=None)
        console.summarise(build_status)
        if build_status.built:
            typer.echo(f"\nThe problems are planted. Edit {spec}, then run: reportgen build {spec} --out {out}")
        return _exit_status(build_status, FailOnStatus.never)

    raise typer.Exit(guarded(Path("demo"), job))


def init(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A data file, or its http(s) address.")],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that holds the outcome, if DATA has one.")
    ] = None,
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
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet, if DATA is a workbook.")] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="The columns' names, if DATA has no header.")
    ] = None,
    separator: Annotated[str | None, typer.Option(metavar="CHARACTER", help="Between fields; \\t is a tab.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as gbk or cp1251.")] = None,
    decimal: Annotated[str | None, typer.Option(metavar=".|,", help="The decimal mark.")] = None,
    date_order: Annotated[str | None, typer.Option(metavar="dmy|mdy|ymd", help="How dates are written.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="data.KEY=VALUE", help="Any other key of data. Repeatable.")
    ] = None,
) -> None:
    """Write a commented starter spec for a data file."""

    def job() -> None:
        from reportgen.cli.init import write_starter

        keys = {
            "columns": None if columns is None else [name.strip() for name in columns.split(",")],
            "separator": "\t" if separator == "\\t" else separator,
            "encoding": encoding,
            "decimal": decimal,
            "date_order": date_order,
        }
        spec, open_keys = write_starter(data, target, event, score, out, sheet, keys, settings or [])
        todo = f"Set {' and '.join(open_keys)} in it" if open_keys else "Look it over"
        typer.echo(f"Wrote {spec}. {todo}, then run: reportgen build {spec}")

    raise typer.Exit(guarded(Path("init"), job))


def check(
    specs: Specs,
    data: Data = None,
    previous: Previous = None,
    settings: Settings = None,
    trust_model_code: TrustModelCode = False,
) -> None:
    """Validate specs against their data, without fitting."""

    def check_one(spec: Path, pack: Path | None) -> None:
        from reportgen import workers
        from reportgen.api.job import plan_job

        with workers.working():
            plan = plan_job(spec, data, None, settings or [], trust_model_code, pack)
        facts = [sample.basis for sample in plan.dataset.samples.values()]
        if plan.past.previous:
            facts.append(f"It follows {plan.past.previous.record.phrase}")
        typer.echo(f"{spec}: no problems. {'. '.join(facts)}.")

    def job() -> Exit:
        from reportgen.cli.previous import previous_packs

        packs = previous_packs(previous, specs)
        return max(guarded(spec, partial(check_one, spec, packs.get(spec))) for spec in specs)

    raise typer.Exit(guarded(Path("check"), job))


def build(
    specs: Specs,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With one spec, the pack's folder; with several, their parent."),
    ] = None,
    formats: Formats = None,
    data: Data = None,
    previous: Previous = None,
    settings: Settings = None,
    fail_on: Annotated[
        FailOnStatus, typer.Option(help="The status of a declared check that gives exit status 1.")
    ] = FailOnStatus.red,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the checks as JUnit XML.")] = None,
    summary: Summary = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each row's predictions as CSV, outside the pack.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most cores to use. Default: all.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Send the heavy work to this Dask scheduler.")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Reuse nothing from earlier builds.")] = False,
    trust_model_code: TrustModelCode = False,
) -> None:
    """Build each spec's pack, into outputs/<spec name>/. Several build in parallel, and get an inventory.

    Exit status: 0 done; 1 a declared check is red or not evaluable, though the pack is written; 2 a mistake in the
    spec, the data or the arguments; 3 anything else.
    """
    if jobs:  # read by OpenMP and Arrow when they load, which is later
        os.environ["OMP_NUM_THREADS"] = str(jobs)
    format_names = [choice.value for choice in formats or []]

    def job() -> Exit:
        from reportgen.cli import console
        from reportgen.cli.batch import BuildRequest, build_all, build_one
        from reportgen.cli.previous import previous_packs
        from reportgen.deliver.overviews import Overviews
        from reportgen.errors import input_error

        packs = previous_packs(previous, specs)
        request = BuildRequest(
            data, format_names, settings or [], jobs, scheduler, not no_cache, trust_model_code, packs, predictions
        )
        parent, several = out or Path("outputs"), len(specs) > 1
        if predictions and several:
            raise input_error("--predictions", f"it takes the rows of one spec, and {len(specs)} were given.")
        overviews = Overviews(junit, summary, parent if several else None)
        overviews.check()
        statuses = []
        if several:
            finished: Iterable[BuildStatus] = build_all(specs, parent, request)
        else:
            finished = [build_one(specs[0], out or parent / specs[0].stem, request)]
        for build_status in finished:
            console.summarise(build_status)
            statuses.append(build_status)
        if predictions and statuses[0].built:
            typer.echo(f"Wrote {predictions}")
        # A red check is a failed test even when it is not to fail the build.
        for path in overviews.write(statuses, FAILING[fail_on] | FAILING[FailOnStatus.red]):
            typer.echo(f"Wrote {path}")
        return max(_exit_status(build_status, fail_on) for build_status in statuses)

    # The second process starts before the imports, so that it loads its own libraries meanwhile.
    with background_process(jobs, format_names or None) if len(specs) == 1 else nullcontext():
        raise typer.Exit(guarded(Path("build"), job))


def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    from reportgen.spec.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
