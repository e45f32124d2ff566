"""Puts a finished pack in the place of the earlier one, so that a reader never sees files of both."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reportgen.deliver.manifest import MANIFEST, files_in, read_manifest

LOCK = ".reportgen-lock"
WORK = ".reportgen-writing"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def staging(folder: Path) -> Path:
    return folder / WORK / "new"


def _earlier(folder: Path) -> Path:
    return folder / WORK / "old"


def _beside(folder: Path) -> Path:
    return folder.parent / f".{folder.name}{WORK}"


def swap_in(folder: Path) -> None:
    """`staging` holds the whole new pack. Whatever happens here, `settle` must follow."""
    old, new = read_manifest(folder) or {}, read_manifest(staging(folder)) or {}
    if _can_exchange(folder, [*old, MANIFEST, LOCK]) and _exchange(folder):
        return
    # A folder that is shared with other files must stay where it is. The manifest leaves first and arrives last.
    _earlier(folder).mkdir()
    _move([MANIFEST, *old], folder, _earlier(folder))
    _move([*new, MANIFEST], staging(folder), folder)
    _prune(folder, old)


def settle(folder: Path) -> None:
    """Puts the earlier pack back if a swap was cut short, and clears away what any build left."""
    if _earlier(folder).is_dir() and (new := read_manifest(staging(folder))):
        _move([name for name in new if not (staging(folder) / name).exists()], folder, staging(folder))
        _prune(folder, new)
        _move(sorted(files_in(_earlier(folder)), key=MANIFEST.__eq__), _earlier(folder), folder)
    for each in (_earlier(folder), folder / WORK):
        shutil.rmtree(each, ignore_errors=True)
    if (beside := _beside(folder)).is_dir():
        names = [*(read_manifest(beside) or {}), LOCK]
        for name in names:
            (beside / name).unlink(missing_ok=True)
        _prune(beside, names)
        (beside / MANIFEST).unlink(missing_ok=True)
        with suppress(OSError):
            beside.rmdir()


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).replace(target / name)


def _prune(folder: Path, names: Iterable[str]) -> None:
    """Removes the subfolders that these files have left empty."""
    for parent in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()


def _can_exchange(folder: Path, own: list[str]) -> bool:
    """Whether nobody would notice another folder of the same name."""
    known = {folder / part for name in own for part in (Path(name), *Path(name).parents)} | {folder / WORK}
    subfolders = [path for path in known if path.is_dir() and path.name != WORK]
    owners = {(status.st_uid, status.st_gid) for status in (folder.stat(), staging(folder).stat())}
    return (
        len(owners) == 1
        and not Path.cwd().is_relative_to(folder)
        and all(path in known and not path.is_symlink() for each in subfolders for path in each.iterdir())
    )


def _exchange(folder: Path) -> bool:
    """Swaps the two folders in one system call, which not even a kill can divide. False where there is none."""
    if sys.platform != "linux":
        return False
    beside = _beside(folder)
    try:
        renameat2 = ctypes.CDLL(None).renameat2
        shutil.copystat(folder, staging(folder))
        os.link(folder / LOCK, staging(folder) / LOCK)  # so that other builds still wait
        staging(folder).rename(beside)
    except (OSError, AttributeError):  # such as a mounted folder, or one whose parent is read-only
        return False
    (folder / WORK).rmdir()
    if renameat2(_AT_FDCWD, bytes(beside), _AT_FDCWD, bytes(folder), _RENAME_EXCHANGE) == 0:
        return True
    (folder / WORK).mkdir()
    beside.rename(staging(folder))
    return False
