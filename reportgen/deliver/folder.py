"""Writes and opens packs. Nothing that reportgen did not write is ever deleted or overwritten."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from reportgen.deliver.manifest import MANIFEST, changed_files, manifest_of, read_manifest
from reportgen.deliver.swap import LOCK, WORK, settle, staging, swap_in
from reportgen.errors import ReportgenError, input_error, listing
from reportgen.results import Results
from reportgen.runtime.files import sha256

EDITED = "edited"
LONGEST_WAIT = 120  # seconds; a build holds the lock only while it writes


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    with FileLock(folder / LOCK, timeout=LONGEST_WAIT):
        try:
            settle(folder)
            yield
        finally:
            settle(folder)
            with suppress(PermissionError):  # on Windows the library removes it
                (folder / LOCK).unlink()


def _wait_for_builds(folder: Path) -> None:
    """A build that was killed is undone, and one that is writing is left to finish."""
    if (folder / WORK).is_dir():
        with _alone_in(folder.resolve()):
            pass


def check_folder(folder: Path, names: Collection[str]) -> None:
    """Refuses, before the work is done, a folder that `write_pack` would refuse."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise input_error("--out", f"{folder} cannot be a folder, since a file is in the way.")
    if folder.is_dir() and _foreign(folder, names):  # or so it seems, while another build swaps its pack in
        with _alone_in(folder.resolve()):
            _refuse_to_overwrite(folder, names)


def _foreign(folder: Path, names: Collection[str]) -> list[str]:
    listed = read_manifest(folder)
    own = [] if listed is None else [name for name in [*listed, MANIFEST] if (folder / name).is_file()]
    return [name for name in [*names, MANIFEST] if name not in own and os.path.lexists(folder / name)]


def _refuse_to_overwrite(folder: Path, names: Collection[str]) -> None:
    if foreign := _foreign(folder, names):
        raise input_error(
            "--out", f"{folder} holds {listing(foreign)}, which reportgen did not write. Choose another folder."
        )


def write_pack(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Returns the names under which it kept the earlier pack's files that someone had changed."""
    place = folder.resolve()
    hashes = {name: sha256(content) for name, content in files.items()}
    try:
        place.mkdir(parents=True, exist_ok=True)
        with _alone_in(place):
            _refuse_to_overwrite(folder, files)
            for name, content in {**files, MANIFEST: manifest_of(hashes)}.items():
                _write(staging(place) / name, content)
            kept = [_keep(place, name) for name in changed_files(place, read_manifest(place) or {})]
            swap_in(place)
    except OSError as error:
        raise ReportgenError(f"Cannot write the pack to {folder}: {error.strerror or error}.") from error
    return kept


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _keep(folder: Path, name: str) -> str:
    """A signed or annotated copy is no longer ours to replace."""
    content, path = (folder / name).read_bytes(), Path(name)
    kept, mark = "", sha256(content)
    while not kept or ((folder / kept).exists() and (folder / kept).read_bytes() != content):
        kept, mark = f"{EDITED}/{path.stem}-{mark[:8]}{path.suffix}", sha256(mark.encode())
    if not (folder / kept).exists():
        _write(folder / kept, content)
    return kept


def find_pack(path: Path, key: str) -> Path:
    """The folder of a pack, given as its folder or as one of its files."""
    folder = path.parent if path.is_file() else path
    _wait_for_builds(folder)
    if not any((folder / name).is_file() for name in ("results.json", MANIFEST)):
        raise input_error(key, f"{path} is not a pack: give the folder that holds results.json.")
    return folder


def load_results(path: Path, key: str) -> Results:
    """From a pack, or from a results file of any name."""
    file = path if path.suffix == ".json" and path.name != MANIFEST else find_pack(path, key) / "results.json"
    try:
        return Results.load(file)
    except OSError as error:
        raise input_error(key, f"cannot read {file}: {error.strerror}.") from error
    except ValidationError as error:
        raise input_error(key, f"{file} is damaged, or is not from this version of reportgen.") from error


def check_own(path: Path, mark: bytes, key: str) -> None:
    """A file outside a pack may be replaced only if it is empty or bears the mark that reportgen gives it."""
    if path.is_dir():
        raise input_error(key, f"{path} is a folder; name a file.")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(65_536)
        if start and mark not in start:
            raise input_error(key, f"{path} is there already, and reportgen did not write it. Choose another name.")


def write_own(path: Path, content: bytes, mark: bytes, key: str) -> None:
    check_own(path, mark, key)
    try:
        _write(path, content)
    except OSError as error:
        raise ReportgenError(f"Cannot write {path}: {error.strerror}.") from error
