"""verify(): a pack's files against their hashes, and its numbers against a fresh run."""

import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from reportgen import __version__, workers
from reportgen.data.source_options import is_address
from reportgen.deliver.build_status import check_label
from reportgen.deliver.data_files import data_files
from reportgen.deliver.differences import TOLERANCE, changed_inputs, changed_metrics, changed_tables, read_stored_spec
from reportgen.deliver.folder import find_pack, load_results
from reportgen.deliver.integrity import faults
from reportgen.deliver.manifest import read_manifest
from reportgen.errors import InputError, Problem, input_error, quote
from reportgen.options import key_path
from reportgen.render.pdf import PangoMissing
from reportgen.results import Check, Results, Table, worst
from reportgen.runtime.files import sha256

DEEPEST_SEARCH = 4  # folders
SHORTEST_FINGERPRINT = 16
# These depend on the day, through waivers and due dates. The checks are compared by themselves.
_UNCOMPARED = ("checks", "checks.declared", "checks.waivers", "report.findings")
_STYLE_FILES = ("logo", "font", "bold_font", "templates")


@dataclass(frozen=True)
class Verification:
    faults: list[str]
    files: int
    fingerprint: str
    metrics: int = 0  # that were computed again
    remarks: list[str] = field(default_factory=list)  # what may explain a fault, and what could not be compared

    def __bool__(self) -> bool:
        return not self.faults


def verify(
    pack: str | PathLike[str],
    *,
    fingerprint: str | None = None,
    rerun: bool = False,
    data: Any = None,
    inputs: str | PathLike[str] | None = None,
    tolerance: float = TOLERANCE,
    trust_model_code: bool = False,
    progress: workers.Progress = lambda step: None,
) -> Verification:
    """True if nothing has changed. `fingerprint` is the start of the hash of results.json, as the report prints it.

    With `rerun`, the stored spec is run again without the cache. Its files are looked for under `inputs`, by default
    around the pack and under the working directory. `data` takes the place of `data.path`, as in `build`.
    """
    folder = find_pack(Path(pack), "PACK")
    if fingerprint is not None and len(fingerprint) < SHORTEST_FINGERPRINT:
        raise input_error(
            "--fingerprint", f"found {quote(fingerprint)}; give at least {SHORTEST_FINGERPRINT} characters."
        )
    if not rerun and (data is not None or inputs is not None):
        raise input_error("--rerun", "add it, since --data and --inputs have no other use.")
    found, file = faults(folder), folder / "results.json"
    digest = sha256(file.read_bytes()) if file.is_file() else ""
    if fingerprint is not None and not digest.startswith(fingerprint.lower()):
        found.append(f"results.json does not have the fingerprint {fingerprint}")
    files, metrics, remarks = len(read_manifest(folder) or {}), 0, []
    if rerun and digest:
        stored = load_results(folder, "PACK")
        roots = [folder, Path(), folder.absolute().parent] if inputs is None else [Path(inputs)]
        fresh = _run_again(folder, stored, data, roots, trust_model_code, progress)
        changes = list(_changed_numbers(stored, fresh, tolerance))
        if changes and (release := _other_release(stored)):
            remarks.append(f"This pack {release}")
        progress("Comparing the documents")
        edited, uncompared = _changed_documents(folder, stored, fresh)
        found += [*changes, *_changed_copies(folder, stored), *edited]
        remarks += uncompared
        metrics = len(fresh.metric_list)
    return Verification(list(dict.fromkeys(found)), files, digest[:SHORTEST_FINGERPRINT], metrics, remarks)


def _other_release(stored: Results) -> str:
    """Return the rest of a sentence about a pack that another release built, or nothing if this one did."""
    built_by = stored.provenance["versions"]["reportgen"]
    if built_by == __version__:
        return ""
    return (
        f"was built by reportgen {built_by}, and this is {__version__}, which may explain the difference. "
        f"The changelog lists what changed between releases. To rule that out, verify it with {built_by}."
    )


def _run_again(
    folder: Path, stored: Results, data: Any, roots: list[Path], trust_model_code: bool, progress: workers.Progress
) -> Results:
    from reportgen.api.build import build_pack, plan_job
    from reportgen.spec.export import LIVE_OBJECT, data_keys

    document = read_stored_spec(folder)
    if "data" not in document:
        raise input_error("PACK", f"{folder} has no spec.toml to run.")
    if LIVE_OBJECT in str(document):
        raise input_error("--rerun", "a model of this pack was an object in Python, which the pack cannot hold.")
    document["report"] = {key: value for key, value in document.get("report", {}).items() if key not in _STYLE_FILES}
    inputs = stored.provenance.get("inputs", [])
    hashes = {file["sha256"] for file in stored.provenance["data"] + inputs}
    for *parents, last in [*data_keys(document)[data is not None :], *(file["key"] for file in inputs)]:
        table: Any = document
        for parent in parents:
            table = table[parent]
        if last != "path" or (last in table and not is_address(table[last])):
            table[last] = str(_locate(table[last], key_path(*parents, last), roots, hashes))
    try:
        with workers.working(cache=False):
            return build_pack(plan_job(document, data, None, (), trust_model_code), None, progress).results
    except InputError as error:
        if release := _other_release(stored):
            raise InputError(*error.problems, Problem("PACK", f"it {release}")) from error
        raise


def _locate(written: str, key: str, roots: list[Path], hashes: set[str]) -> Path:
    """A pack holds no folder of its author's, so a file is known by its name and, among namesakes, by its hash."""
    from reportgen.spec.export import content_hash

    name, first = PureWindowsPath(written).name, None
    for path in (path for root in roots for path in _namesakes(root, written, name)):
        if content_hash(path) in hashes:
            return path
        first = first or path
    if first is None:
        option = "--data FILE" if key == "data.path" else "--inputs FOLDER"
        raise input_error(key, f"cannot find {name}, which the pack was built from. Say where it is with {option}.")
    return first


def _namesakes(root: Path, written: str, name: str) -> Iterator[Path]:
    if (root / written).exists():
        yield root / written
    for place, folders, files in os.walk(root):
        if name in folders or name in files:
            yield Path(place, name)
        deep = len(Path(place).relative_to(root).parts) >= DEEPEST_SEARCH
        folders[:] = [] if deep else sorted(each for each in folders if not each.startswith("."))


def _changed_numbers(stored: Results, fresh: Results, tolerance: float) -> Iterator[str]:
    tables = [
        {name: each.table_map[name] for name in each.table_map if name not in _UNCOMPARED} for each in (stored, fresh)
    ]
    changes = [*changed_metrics(stored, fresh, tolerance), *changed_tables(tables[0], tables[1], tolerance)]
    changes += changed_tables({"checks": _judgements(stored)}, {"checks": _judgements(fresh)}, tolerance)
    # Data in another format or under another name is no fault in itself, but other data may explain one.
    for change in changed_inputs(stored, fresh) + changes if changes else []:
        yield f"{change.what}: {change.old} in the pack, {change.new} now"
    if not changes and _prose(stored, fresh) != _prose(fresh, stored):
        yield "the text in results.json is not what the spec gives"
    if (stored.status, stored.advice) != (worst(check.status for check in stored.checks), fresh.advice):
        yield "the pack's status or advice does not follow from its results"


def _prose(results: Results, other: Results) -> list[object]:
    """It holds figures too. Another version may word its own sentences otherwise."""
    alike = results.provenance["versions"] == other.provenance["versions"]
    leads = [each.lead for each in results.sections if alike and each.id not in _UNCOMPARED]
    return [results.review, results.cover.opinion, *(each.comment for each in results.sections), *leads]


def _judgements(results: Results) -> Table:
    def unwaived(check: Check) -> str:
        return check.waiver.status if check.waiver else check.status

    rows = [{"check": check_label(each), "value": each.value, "status": unwaived(each)} for each in results.checks]
    return Table(title="", rows=rows)


def _changed_copies(folder: Path, stored: Results) -> Iterator[str]:
    """Find an edit to a data file or the spec, even if the manifest was edited to match."""
    expected = data_files(stored)
    del expected["results.json"]
    for name, content in expected.items():
        if (folder / name).is_file() and (folder / name).read_bytes() != content:
            yield f"{name} does not agree with results.json"
    if sha256((folder / "spec.toml").read_bytes()) != stored.provenance.get("spec", {}).get("sha256"):
        yield "spec.toml is not the spec that results.json records"


def _changed_documents(folder: Path, stored: Results, fresh: Results) -> tuple[list[str], list[str]]:
    """Write each document again from results.json. Return the faults, and a remark on each that proves nothing.

    Other software writes other bytes, so a difference is a fault only if the software is the same.
    """
    from reportgen.render.document import Document
    from reportgen.render.workbook import workbook

    document = cache(lambda: Document(stored))
    agrees: dict[str, Callable[[bytes], bool]] = {
        "report.html": lambda content: content == document().html("screen").encode(),
        "report.pdf": lambda content: content == document().pdf(),
        "report.xlsx": lambda content: _unzipped(content) == _unzipped(workbook(stored)),
    }
    edited, uncompared = [], []
    for name in (name for name in agrees if (folder / name).is_file()):
        try:
            if agrees[name]((folder / name).read_bytes()):
                continue
        except PangoMissing:
            uncompared.append(f"{name} was not compared with results.json, since that needs the Pango library.")
            continue
        now = fresh.provenance["writers"][name]
        then = stored.provenance.get("writers", {}).get(name, f"reportgen {stored.provenance['versions']['reportgen']}")
        if then == now:
            edited.append(f"{name} does not agree with results.json")
        else:
            uncompared.append(
                f"{name} could not be compared with results.json: it was written with {then}, and this is {now}."
            )
    return edited, uncompared


def _unzipped(content: bytes) -> dict[str, bytes] | None:
    """Return an archive's files, since two systems may compress the same ones differently."""
    try:
        with ZipFile(BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (BadZipFile, zlib.error):
        return None
