"""build(): load, run, render, write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from warnings import warn

import pandas as pd

from reportgen import workers
from reportgen.api.style import read_style
from reportgen.data.source_options import is_address, replace_source
from reportgen.deliver.build_status import BuiltPack
from reportgen.deliver.data_files import data_files
from reportgen.deliver.folder import check_folder, write_pack
from reportgen.engine.author_sections import check_review, with_review
from reportgen.engine.plan import Plan, make_plan
from reportgen.engine.run import run
from reportgen.errors import InputError, Problems, input_error
from reportgen.render.pdf import PangoMissing
from reportgen.render.writers import writers
from reportgen.results import Results, Style
from reportgen.runtime.clock import build_time
from reportgen.spec.export import origin, stored_spec
from reportgen.spec.parse import override, parse, read_document
from reportgen.spec.prose_files import read_prose_files

Location = str | PathLike[str]
SpecSource = Location | Mapping[str, Any]
DataSource = Location | pd.DataFrame | None


@dataclass(frozen=True)
class Job(Plan):
    """A spec that has passed every check short of running it."""

    style: Style
    file: Path | None  # None for a dictionary


def build(
    spec: SpecSource,
    data: DataSource = None,
    out: Location | None = None,
    *,
    formats: Sequence[str] | None = None,
    settings: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    trust_model_code: bool = False,
) -> Results:
    """Runs a spec, given as the path of a TOML file or as a dictionary of the same shape.

    `data` is a DataFrame, a path or an address that takes the place of `data.path`. The pack is written to the
    folder `out`; without it, nothing is written. `settings` are "key.path=value" overrides. `jobs` is the most
    cores to use, and `scheduler` the address of a Dask cluster. `trust_model_code` lets the spec load models
    that run code. Mistakes in the spec or the data raise `InputError`. A red check does not: read `status`.
    """
    with workers.working(jobs, scheduler, cache):
        built = build_pack(plan_job(spec, data, formats, settings, trust_model_code), out, progress=lambda step: None)
    if built.no_pdf and built.pdf_required:
        raise PangoMissing
    if built.no_pdf:
        warn(str(PangoMissing()), stacklevel=2)
    return built.results


def check(
    spec: SpecSource, data: DataSource = None, *, settings: Sequence[str] = (), trust_model_code: bool = False
) -> None:
    """Raises `InputError` with every mistake that shows without fitting a model."""
    with workers.working():
        plan_job(spec, data, None, settings, trust_model_code)


def plan_job(
    spec: SpecSource,
    data: DataSource,
    formats: Sequence[str] | None,
    settings: Sequence[str],
    trust_model_code: bool = False,
) -> Job:
    file = None if isinstance(spec, Mapping) else Path(spec)
    folder = file.parent if file else Path()
    formats, settings = ([each] if isinstance(each, str) else each or [] for each in (formats, settings))
    document = override(spec if isinstance(spec, Mapping) else read_document(Path(spec)), settings)
    if formats and isinstance(report := document.setdefault("report", {}), dict):
        report["formats"] = list(dict.fromkeys(formats))
    if not isinstance(data, str | PathLike | pd.DataFrame | None):
        raise input_error("data", f"found a {type(data).__name__}; allowed: a pandas DataFrame, a path or an address.")
    given: Any = data if data is None or isinstance(data, pd.DataFrame) or is_address(data) else Path(data)
    if given is not None and isinstance(table := document.get("data"), dict):
        replace_source(table, None if isinstance(given, pd.DataFrame) else fspath(given), settings)
    problems = Problems()
    with problems.gathering():
        build_time()
    read_prose_files(document, folder, problems)
    parsed = parse(document, folder, problems, trust_model_code)
    if parsed is None:
        raise InputError(*problems)
    style = read_style(parsed, problems)
    job = Job(**vars(make_plan(parsed, given, problems)), style=style, file=file)
    check_review(job, problems)
    problems.raise_any()
    return job


def _run(job: Job, progress: workers.Progress) -> Results:
    results = with_review(run(job, progress), job)
    provenance = results.provenance | origin(job.spec, job.file) | {"writers": writers()}
    return results.but(style=job.style, provenance=provenance)


def build_pack(job: Job, out: Location | None, progress: workers.Progress) -> BuiltPack:
    if out is None:
        return BuiltPack(_run(job, progress))
    spec, formats = job.spec, job.spec.report.formats
    check_folder(Path(out), ["spec.toml", "results.json", *(f"report.{each}" for each in formats)])
    results = _run(job, progress)

    files, no_pdf = {}, False
    if formats != ["xlsx"]:
        progress("Drawing charts")
        from reportgen.render.document import Document
        from reportgen.render.fonts import with_fonts

        results = with_fonts(results, spec.report.font_files(spec.folder))
        document = Document(results)
        if "pdf" in formats:
            progress("Laying out the PDF")
            try:
                files["report.pdf"] = document.pdf()
            except PangoMissing:
                no_pdf = True
        if "html" in formats or no_pdf:
            files["report.html"] = document.html("screen").encode()
    if "xlsx" in formats:
        progress("Writing the workbook")
        from reportgen.render.workbook import workbook

        files["report.xlsx"] = workbook(results)
    files |= {"spec.toml": stored_spec(spec)} | data_files(results)
    kept = write_pack(Path(out), files)
    return BuiltPack(results, list(files), kept, no_pdf, pdf_required=bool(spec.report.given("formats")))
