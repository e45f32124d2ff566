"""build(): load, run, render, write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any
from warnings import warn

import pandas as pd
import tomli_w

from reportgen import engine
from reportgen.deliver.data_files import data_files
from reportgen.deliver.folder import refuse_to_overwrite, write_pack
from reportgen.errors import InputError, Problems
from reportgen.render.pdf import PangoMissing, to_pdf
from reportgen.results import Results
from reportgen.spec import Spec, override, parse, read_document

Location = str | PathLike[str]
SpecSource = Location | Mapping[str, Any]
DataSource = Location | pd.DataFrame | None


@dataclass(frozen=True)
class Built:
    results: Results
    files: list[str] = field(default_factory=list)
    no_pdf: PangoMissing | None = None
    pdf_required: bool = False  # the spec or the caller asked for it by name


def build(
    spec: SpecSource,
    data: DataSource = None,
    out: Location | None = None,
    *,
    formats: Sequence[str] | None = None,
    settings: Sequence[str] = (),
) -> Results:
    """Runs a spec, given as the path of a TOML file or as a dictionary of the same shape.

    `data` is a DataFrame or a path that takes the place of `data.path`. The pack is written to the folder
    `out`; without it, nothing is written. `settings` are "key.path=value" overrides. Mistakes in the spec
    or the data raise `InputError`. A red check does not: read `status`.
    """
    built = build_pack(plan(spec, data, formats, settings), out, progress=lambda step: None)
    if built.no_pdf and built.pdf_required:
        raise built.no_pdf
    if built.no_pdf:
        warn(str(built.no_pdf), stacklevel=2)
    return built.results


def check(spec: SpecSource, data: DataSource = None, *, settings: Sequence[str] = ()) -> None:
    """Raises `InputError` with every mistake that shows without fitting a model."""
    plan(spec, data, None, settings)


def plan(spec: SpecSource, data: DataSource, formats: Sequence[str] | None, settings: Sequence[str]) -> engine.Plan:
    document, folder = (spec, Path()) if isinstance(spec, Mapping) else (read_document(Path(spec)), Path(spec).parent)
    document = override(document, settings)
    if formats and isinstance(report := document.setdefault("report", {}), dict):
        report["formats"] = list(dict.fromkeys(formats))
    given = data if data is None or isinstance(data, pd.DataFrame) else Path(data)
    if isinstance(table := document.get("data"), dict):
        if isinstance(given, Path):
            table["path"] = given.as_posix()
        elif given is not None:
            table.pop("path", None)
    problems = Problems()
    parsed = parse(document, folder, problems)
    if parsed is None:
        raise InputError(*problems)
    return engine.plan(parsed, given, problems)


def build_pack(plan: engine.Plan, out: Location | None, progress: engine.Progress) -> Built:
    if out is None:
        return Built(engine.run(plan, progress))
    report = plan.spec.report
    refuse_to_overwrite(Path(out), ["spec.toml", "results.json", *(f"report.{each}" for each in report.formats)])
    results = engine.run(plan, progress)

    progress("Drawing charts")
    from reportgen.render.document import Document

    document, files, no_pdf = Document(results), {}, None
    if "pdf" in report.formats:
        progress("Laying out the PDF")
        try:
            files["report.pdf"] = to_pdf(document.html("print"))
        except PangoMissing as error:
            no_pdf = error
    if "html" in report.formats or no_pdf:
        files["report.html"] = document.html("screen").encode()
    files |= {"spec.toml": _spec_as_run(plan.spec)} | data_files(results)
    write_pack(Path(out), files)
    return Built(results, list(files), no_pdf, pdf_required=bool(report.given("formats")))


def _spec_as_run(spec: Spec) -> bytes:
    """A path outside the spec's folder would tell readers about the author's computer, so only its name stays."""

    def portable(table: dict[str, Any]) -> dict[str, Any]:
        kept = {
            key: portable(value) if isinstance(value, dict) else value
            for key, value in table.items()
            if value is not None
        }
        path = PureWindowsPath(str(table.get("path", "")))
        return (
            kept | {"path": path.name} if (path.root or ".." in path.parts) and isinstance(table["path"], str) else kept
        )

    return tomli_w.dumps(portable(spec.document), multiline_strings=True).encode()
