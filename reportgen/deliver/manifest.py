"""Reads and writes the manifest: the names and hashes of the files that reportgen wrote to a pack."""

import json
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from reportgen.runtime.files import sha256

MANIFEST = "manifest.json"


def manifest_of(hashes: Mapping[str, str | None]) -> bytes:
    """Return the content of manifest.json, given each file's hash by name."""
    return json.dumps({"reportgen": hashes}, indent=1, sort_keys=True).encode()


def read_manifest(folder: Path) -> dict[str, str | None] | None:
    """Return each file's hash, or None without a sound manifest. The first packs listed names without hashes."""
    try:
        listed = json.loads((folder / MANIFEST).read_bytes())["reportgen"]
        hashes = dict(listed) if isinstance(listed, dict) else dict.fromkeys(listed)
        paths = {name: PureWindowsPath(name) for name in hashes}
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if any(path.anchor or ".." in path.parts or not path.parts or "\0" in name for name, path in paths.items()):
        return None
    return hashes


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def changed_files(folder: Path, hashes: Mapping[str, str | None]) -> list[str]:
    """Return the files that exist, with other content than the build gave them."""
    return [
        name
        for name, expected in hashes.items()
        if expected and (folder / name).is_file() and sha256((folder / name).read_bytes()) != expected
    ]
