"""Slow results, kept between builds in the user's cache folder under a hash of all that they depend on."""

import dataclasses
import datetime
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from reportgen.options import Options
from reportgen.runtime.files import cache_folder
from reportgen.wording import vocabulary
from reportgen.workers import workplace

Result = TypeVar("Result")

MOST_BYTES = 2**30
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "shap")
UNCACHED = object()  # in place of its inputs, for a result that must be neither stored nor recalled


class Opaque(Exception):
    """An object whose content cannot be hashed, such as a live model from Python."""


def cached(depends_on: object, compute: Callable[[], Result]) -> Result:
    """`compute()`, unless an earlier build stored it for equal inputs."""
    return cached_each([depends_on], lambda missing: [compute() for _ in missing])[0]


def cached_each(depends_on: Sequence[object], compute: Callable[[list[int]], list[Result]]) -> list[Result]:
    """`compute` gets the places of the results that are not stored. The cache is never a reason to fail."""
    paths: dict[int, Path] = {}
    found: dict[int, Result] = {}
    for place, inputs in enumerate(depends_on if workplace().cache else ()):
        with suppress(Exception):  # inputs may be opaque, and a missing or damaged entry can raise nearly anything
            paths[place] = cache_folder() / "results" / fingerprint(_software(), vocabulary(), inputs)
            found[place] = _load(paths[place])
    missing = [place for place in range(len(depends_on)) if place not in found]
    for place, result in zip(missing, compute(missing), strict=True):
        found[place] = result
        if place in paths:
            with suppress(OSError, pickle.PicklingError, AttributeError, TypeError):
                _store(paths[place], pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
    return [found[place] for place in range(len(depends_on))]


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        # Unpickling runs code, so an entry counts only if this user wrote it.
        if sys.platform != "win32" and os.fstat(file.fileno()).st_uid != os.getuid():
            raise PermissionError(path)
        digest, content = file.read(32), file.read()
    if hashlib.sha256(content).digest() != digest:
        raise pickle.UnpicklingError(path)
    path.touch()
    return pickle.loads(content)


def _store(path: Path, content: bytes) -> None:
    if len(content) > MOST_BYTES // 4:
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.writelines([hashlib.sha256(content).digest(), content])
    Path(file.name).replace(path)
    total = 0
    for entry in sorted(os.scandir(path.parent), key=lambda entry: -entry.stat().st_mtime_ns):
        if (total := total + entry.stat().st_size) > MOST_BYTES:
            Path(entry).unlink(missing_ok=True)


@cache
def _software() -> str:
    """The source itself, since an installation from git keeps its version number through many commits."""
    source = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint(sys.version, [version(name) for name in LIBRARIES], source)


@cache
def _origin(kind: type) -> object:
    """A kind from another package depends on that package's code too."""
    package = sys.modules[kind.__module__.partition(".")[0]]
    if package.__name__ == "reportgen":
        return kind.__qualname__
    if not (file := getattr(package, "__file__", None)) or package.__name__ == "__main__":
        raise Opaque
    return fingerprint(
        kind.__qualname__, sorted(Path(file).parent.rglob("*.py")) if package.__package__ else Path(file)
    )


def fingerprint(*things: object) -> str:
    digest = hashlib.sha256()
    for part in _parts(things):
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.hexdigest()


def _parts(thing: Any) -> Iterator[bytes | memoryview]:
    yield type(thing).__name__.encode()
    if thing is None or isinstance(thing, str | int | float | bytes | datetime.date | np.generic):
        yield ascii(thing).encode()
    elif isinstance(thing, Path):
        yield thing.read_bytes()
    elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
        yield f"{thing.dtype}{thing.shape}".encode()
        yield np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data
    elif isinstance(thing, list | tuple):
        yield len(thing).to_bytes(8)
        for item in thing:
            yield from _parts(item)
    else:
        yield from _parts(_contents(thing))


def _contents(thing: Any) -> object:
    if isinstance(thing, Mapping | pd.DataFrame):
        return list(thing.items())
    if isinstance(thing, pd.Series) and isinstance(thing.dtype, pd.CategoricalDtype):
        return list(thing.cat.categories), thing.cat.ordered, thing.cat.codes.to_numpy()
    if isinstance(thing, pd.Series):
        return str(thing.dtype), pd.util.hash_pandas_object(thing, index=False).to_numpy()
    if isinstance(thing, Options):
        given = sorted(thing.model_fields_set - set(thing.cache_ignores))
        return _origin(type(thing)), given, [(key, value) for key, value in thing if key not in thing.cache_ignores]
    if dataclasses.is_dataclass(thing):
        return [getattr(thing, field.name) for field in dataclasses.fields(thing)]
    raise Opaque
