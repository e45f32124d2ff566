"""Users' text files, and the files that ship with the package."""

import bz2
import gzip
import lzma
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from charset_normalizer import from_bytes

from reportgen.errors import mistake

USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def shipped(folder: str) -> Path:
    """`templates` or `specs`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def cache_folder() -> Path:
    """The user's own cache folder, or REPORTGEN_CACHE_DIR. It may not exist yet."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("REPORTGEN_CACHE_DIR") or user_cache_path("reportgen", appauthor=False)).expanduser()


def read_bytes(path: Path, key: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise mistake(key, f"cannot read {path}: {error.strerror}.") from error


def _unzip(packed: bytes) -> bytes:
    with zipfile.ZipFile(BytesIO(packed)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, and must hold one")
        return archive.read(names[0])


_UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zip": _unzip,
}


def unpack(content: bytes, path: Path, key: str) -> bytes:
    try:
        return _UNPACKERS.get(path.suffix.lower(), bytes)(content)
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise mistake(key, f"cannot unpack {path.name}: {error}.") from error


def decode(content: bytes, path: Path, key: str, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    allowed = [encoding] if encoding else USUAL_ENCODINGS
    # Numbers and codes look like noise to the library's ranking, which would then read valid UTF-8 as Windows text.
    matches = from_bytes(content, cp_isolation=allowed, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None or "\0" in (text := str(match)):
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise mistake(key, f"{path.name} is not {expected} text. Save it as plain text in UTF-8.")
    return text, match.encoding
