"""Writes a pack's files. A manifest records them, so that a later build touches nothing else."""

import json
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from reportgen.errors import ReportgenError, listing, mistake

MANIFEST = "manifest.json"


def _manifest(names: Iterable[str]) -> bytes:
    return json.dumps({"reportgen": sorted(names)}, indent=1).encode()


def _own_files(folder: Path) -> set[str]:
    """What an earlier build wrote here."""
    try:
        names = json.loads((folder / MANIFEST).read_bytes())["reportgen"]
        return {MANIFEST} | {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def refuse_to_overwrite(folder: Path, names: Collection[str]) -> None:
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise mistake("--out", f"{folder} cannot be a folder, since a file is in the way.")
    own = _own_files(folder)
    if foreign := [name for name in [*names, MANIFEST] if name not in own and (folder / name).exists()]:
        raise mistake(
            "--out",
            f"{folder} holds {listing(foreign)}, which reportgen did not write. Choose another folder.",
        )


def write_pack(folder: Path, files: Mapping[str, bytes]) -> None:
    """Every file is complete on disk before the first one of an earlier pack is replaced."""
    refuse_to_overwrite(folder, files)
    earlier = _own_files(folder) - {MANIFEST}
    try:
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as staging:
            # Until the end the manifest claims both packs' files, in case this build is cut short.
            moves = [(MANIFEST, _manifest(earlier | set(files))), *files.items()]
            staged = [Path(staging, str(place)) for place in range(len(moves) + 1)]
            for path, content in zip(staged, [*(content for _, content in moves), _manifest(files)], strict=True):
                path.write_bytes(content)
            for path, (name, _) in zip(staged, moves, strict=False):
                path.replace(folder / name)
            for name in earlier - set(files):
                (folder / name).unlink(missing_ok=True)
            staged[-1].replace(folder / MANIFEST)
    except OSError as error:
        raise ReportgenError(f"Cannot write the pack to {folder}: {error.strerror}.") from error
