"""Puts a finished pack in the place of the earlier one, so that a reader never sees files of both."""

import ctypes
import os
import shutil
import sys
from collections.abc import Collection, Iterable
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
    if _can_exchange(folder, [*old, MANIFEST, LOCK]) and _exchange_in(folder):
        with suppress(OSError):  # the new pack is in place already
            _bring_back(folder, old, new)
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
        for name in [*(read_manifest(beside) or {}), LOCK, MANIFEST]:
            (beside / name).unlink(missing_ok=True)
        for place, _, _ in os.walk(beside, topdown=False):
            with suppress(OSError):
                Path(place).rmdir()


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
    """Whether it holds the pack alone, so that another folder can stand in for it."""
    known = {folder / part for name in own for part in (Path(name), *Path(name).parents)} | {folder / WORK}
    subfolders = [path for path in known if path.is_dir() and path.name != WORK]
    owners = {(status.st_uid, status.st_gid) for status in (folder.stat(), staging(folder).stat())}
    return (
        len(owners) == 1
        and not Path.cwd().is_relative_to(folder)
        and all(path in known and not path.is_symlink() for each in subfolders for path in each.iterdir())
    )


def _exchange(folder: Path) -> bool:
    """Swaps it with the one beside it in one system call, which not even a kill can divide. False without one."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    return renameat2 is not None and not renameat2(
        _AT_FDCWD, bytes(_beside(folder)), _AT_FDCWD, bytes(folder), _RENAME_EXCHANGE
    )


def _exchange_in(folder: Path) -> bool:
    if sys.platform != "linux":
        return False
    beside = _beside(folder)
    try:
        shutil.copystat(folder, staging(folder))
        os.link(folder / LOCK, staging(folder) / LOCK)  # so that other builds still wait
        staging(folder).rename(beside)
    except OSError:  # such as a mounted folder, or one whose parent is read-only
        return False
    (folder / WORK).rmdir()
    if _exchange(folder):
        return True
    (folder / WORK).mkdir()
    beside.rename(staging(folder))
    return False


def _bring_back(folder: Path, old: Collection[str], new: Collection[str]) -> None:
    """Refills the original folder and returns it to its place, since a shell or a web server may be inside it."""
    original = _beside(folder)
    for name in [*old, MANIFEST]:
        (original / name).unlink(missing_ok=True)
    for name in [MANIFEST, *new]:
        (original / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(folder / name, original / name)
    _prune(original, old)
    _exchange(folder)
