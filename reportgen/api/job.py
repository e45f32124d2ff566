"""Takes one spec through the steps of a build: load and check, run, render, write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from os.path import abspath
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen import workers
from reportgen.api.arguments import DataSource, Location, SpecSource, as_list
from reportgen.api.previous_pack import open_previous, refuse_to_lose_history
from reportgen.api.style import read_style
from reportgen.data.source_options import is_address, replace_source
from reportgen.deliver.build_status import BuiltPack
from reportgen.deliver.data_files import data_files
from reportgen.deliver.folder import check_folder, write_pack
from reportgen.deliver.predictions_file import check_predictions_file, write_predictions_file
from reportgen.engine.author_sections import check_review, with_review
from reportgen.engine.history.assembly import with_history
from reportgen.engine.history.past import StoredPack
from reportgen.engine.plan import Plan, make_plan
from reportgen.engine.predictions import row_predictions
from reportgen.engine.run import Preview, run
from reportgen.errors import InputError, Problems, input_error
from reportgen.pipeline.cached import fit_with_cache
from reportgen.pipeline.fitting import Fitted
from reportgen.render.fonts import with_house_font, with_missing_characters_noted
from reportgen.render.formats import RENDERERS, prepare_to_render, render_documents, usable_formats, writers
from reportgen.results import Results, Style
from reportgen.runtime.clock import build_time
from reportgen.runtime.files import sha256
from reportgen.spec.export import spec_provenance, stored_spec
from reportgen.spec.includes import Origins, naming_included_files, with_includes
from reportgen.spec.parse import override, parse, read_document
from reportgen.spec.prose_files import read_prose_files
from reportgen.wording import using_vocabulary
from reportgen.workers.sharing import prepare_to_share


@dataclass(frozen=True)
class Job(Plan):
    """A job is a spec that has passed every check short of running it, with its house style read in."""

    style: Style
    file: Path | None  # The spec's file, or None if the spec was given as a dictionary.
    origins: Origins


def plan_job(
    spec: SpecSource,
    data: DataSource,
    formats: Sequence[str] | None,
    settings: Sequence[str],
    trust_model_code: bool = False,
    previous: Location | StoredPack | None = None,
    out: Location | None = None,
) -> Job:
    """Read the spec, its files and its data, and return the job. Raise `InputError` with all the mistakes found.

    `previous` takes the place of `report.previous`. `out` is the pack's folder, which may hold that previous pack.
    """
    if not isinstance(spec, str | PathLike | Mapping):
        allowed = "a spec's file or a dictionary. To review a fitted model, call validate(model, X, y)"
        raise input_error("spec", f"found a {type(spec).__name__}; allowed: {allowed}.")
    file = None if isinstance(spec, Mapping) else Path(spec)
    folder = file.parent if file else Path()
    formats, settings = as_list(formats), as_list(settings)
    document = override(spec if isinstance(spec, Mapping) else read_document(Path(spec)), settings)
    document, origins = with_includes(document, folder)
    if formats and isinstance(report := document.setdefault("report", {}), dict):
        report["formats"] = list(dict.fromkeys(formats))
    if not isinstance(previous, str | PathLike | StoredPack | None):
        raise input_error("previous", f"found a {type(previous).__name__}; allowed: the folder of a pack.")
    if isinstance(previous, str | PathLike) and isinstance(report := document.setdefault("report", {}), dict):
        report["previous"] = abspath(previous)  # noqa: PTH100  (it is relative to the working directory)
    if not isinstance(data, str | PathLike | pd.DataFrame | None):
        remedy = " Call its to_pandas method first." if hasattr(data, "to_pandas") else ""
        allowed = "a pandas DataFrame, a path or an address"
        raise input_error("data", f"found a {type(data).__name__}; allowed: {allowed}.{remedy}")
    given: Any = data if data is None or isinstance(data, pd.DataFrame) or is_address(data) else Path(data)
    if given is not None and isinstance(table := document.get("data"), dict):
        replace_source(table, None if isinstance(given, pd.DataFrame) else fspath(given), settings)
    problems = Problems()
    with problems.gathering():
        build_time()
    with naming_included_files(origins):
        read_prose_files(document, folder, problems)
        parsed = parse(document, folder, problems, trust_model_code)
        if parsed is None:
            raise InputError(*problems)
        if any(model.trained_here for model in parsed.models.values()):
            prepare_to_share([fit_with_cache.__module__, *(type(model).__module__ for model in parsed.models.values())])
        style = read_style(parsed, problems)
        stored = previous if isinstance(previous, StoredPack) else None
        if stored is None and parsed.report.previous:
            with problems.gathering():
                stored = open_previous(parsed.report.previous, None if out is None else Path(out))
        with using_vocabulary(parsed.report.vocabulary):
            job = Job(**vars(make_plan(parsed, given, problems, stored)), style=style, file=file, origins=origins)
            check_review(job, problems)
        problems.raise_any()
    return job


def fit_models(job: Job, progress: workers.Progress) -> dict[str, Fitted]:
    """Return each of the job's models, fitted to its training rows, by name."""
    with using_vocabulary(job.spec.report.vocabulary), naming_included_files(job.origins), workers.reporting(progress):
        return fit_with_cache(job.pipelines, job.dataset.reference.rows, job.spec.report.seed)


def _run(job: Job, fitted: Mapping[str, Fitted], progress: workers.Progress, preview: Preview | None = None) -> Results:
    """Run the job, and add the spec's provenance, the history, the author's part and the house style."""
    with using_vocabulary(job.spec.report.vocabulary), naming_included_files(job.origins):
        results = run(job, fitted, progress, preview)
        results = results.but(provenance=results.provenance | spec_provenance(job.spec, job.file))
        return with_review(with_history(results, job), job).but(style=job.style)


def _data_paths(job: Job) -> list[Path]:
    """Return the paths that the job's data may have been read from. That of --data starts at the working directory."""
    paths = [source.path for source in (job.spec.data, *job.spec.samples.values()) if source.path]
    return [folder / path for path in paths for folder in (job.spec.folder, Path())]


def build_pack(
    job: Job, out: Location | None, progress: workers.Progress, predictions: Path | None = None
) -> BuiltPack:
    """Run the job and, if there is a folder `out`, render its documents and write the pack there.

    With a pack, each row's predictions are written to the file `predictions`, if there is one.
    """
    if out is None:
        return BuiltPack(_run(job, fit_models(job, progress), progress))
    spec, report = job.spec, job.spec.report
    check_folder(Path(out), ["spec.toml", "results.json", *(RENDERERS[name].filename for name in report.formats)])
    if report.previous is None:
        refuse_to_lose_history(Path(out))
    if predictions:
        check_predictions_file(predictions, Path(out), _data_paths(job))
    preview = prepare_to_render(report.formats, job.style)
    fitted = fit_models(job, progress)
    results = _run(job, fitted, progress, preview)

    formats, font_files = usable_formats(report.formats, job.style), report.font_files(spec.folder)
    # The font is stored whatever the formats, since documents can be added to the pack later.
    results = with_house_font(results, font_files)
    if any(RENDERERS[name].uses_fonts for name in formats):
        results = with_missing_characters_noted(results, font_files)
    results = results.but(provenance=results.provenance | {"writers": writers(formats, job.style)})
    files = {"spec.toml": stored_spec(spec)} | data_files(results)
    files |= render_documents(results, sha256(files["results.json"]), formats, progress)
    kept = write_pack(Path(out), files)
    if predictions:
        write_predictions_file(predictions, row_predictions(job, fitted))
    no_pdf = not set(report.formats) <= set(formats)
    return BuiltPack(results, list(files), kept, no_pdf, pdf_required=bool(report.given("formats", "pdf_engine")))
