"""Gives readers repeatable access to a file's bytes, decompressed if need be, without holding them in memory."""

import bz2
import gzip
import hashlib
import lzma
import os
import re
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from reportgen.data.readers.limits import check_unpacked
from reportgen.disclosure import private
from reportgen.errors import ReportgenError, input_error
from reportgen.workers.once import cached_property

CHUNK = 1 << 20
WORTH_A_THREAD = 16 << 20  # The size from which a file is hashed while it is read.
# A workbook is a zip archive too.
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@contextmanager
def reading(name: str, key: str, verb: str = "read") -> Iterator[None]:
    """Turn any error that a library raises for a damaged file into an InputError."""
    try:
        yield
    except (ReportgenError, MemoryError):
        raise
    except Exception as error:
        from_system = getattr(error, "strerror", None)
        cause = " ".join(str(from_system or error).split()).rstrip(".")[:200]
        # A library's own message may quote the data.
        shown = cause if from_system else private(cause) if cause else "it is damaged"
        raise input_error(key, f"cannot {verb} {name}: {shown}.") from error


def checksum(handle: Any) -> str:
    """Return the SHA-256 of an open binary file, in hexadecimal."""
    handle.seek(0)
    return hashlib.file_digest(handle, "sha256").hexdigest()


@dataclass
class StoredFile:
    """Stands for a file that can be opened many times, and refuses it if it changes in between."""

    name: str
    key: str  # The spec's key that errors about the file name.
    content: Path | IO[bytes]  # A path, or an open temporary file that has no name and so cannot be left behind.
    reading: list[str] = field(default_factory=list)  # Remarks for the report on how the file was obtained.
    may_change: bool = True  # False skips the check for changes, as for a cached download.
    _version: tuple[int, int] | None = None  # The size and modification time when the file was first opened.

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file for binary reading from its start."""
        if not isinstance(self.content, Path):
            # Handles on one descriptor share their offset, so an inner one puts it back for an outer one.
            descriptor = self.content.fileno()
            offset = os.lseek(descriptor, 0, os.SEEK_CUR)
            os.lseek(descriptor, 0, os.SEEK_SET)
            try:
                with open(descriptor, "rb", closefd=False) as handle:
                    yield handle
            finally:
                os.lseek(descriptor, offset, os.SEEK_SET)
            return
        with reading(str(self.content), self.key):
            handle = self.content.open("rb")
        with handle:
            self._check_unchanged(self.content)
            yield handle
            self._check_unchanged(self.content)

    def _check_unchanged(self, path: Path) -> None:
        status = path.stat()
        self._version = self._version or (status.st_size, status.st_mtime_ns)
        if self.may_change and self._version != (status.st_size, status.st_mtime_ns):
            raise input_error(self.key, f"{self.name} changed while it was being read. Try again once it is complete.")

    @cached_property
    def start(self) -> bytes:
        """Return the first 64 bytes, which identify the format."""
        with self.open() as handle:
            return handle.read(64)

    @cached_property
    def size(self) -> int:
        with self.open() as handle:
            return handle.seek(0, 2)

    @cached_property
    def sha256(self) -> str:
        with self.open() as handle:
            return checksum(handle)

    @contextmanager
    def hashing(self) -> Iterator[None]:
        """Compute `sha256` on another core while the block reads the file. An error in the block is not held up."""

        def compute() -> None:
            with suppress(ReportgenError, OSError):  # it is raised again when `sha256` is asked for
                _ = self.sha256

        # Handles on a temporary file share their offset, so only one can read it at a time.
        if not isinstance(self.content, Path) or self.size < WORTH_A_THREAD or pa.cpu_count() == 1:
            yield
            return
        (thread := threading.Thread(target=compute, daemon=True)).start()
        yield
        thread.join()

    def spooled(self, stream: IO[bytes], remarks: list[str], check: Callable[[int], None]) -> "StoredFile":
        """Return a temporary copy of a stream. `check` is called with the number of bytes written so far."""
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        copy = StoredFile(self.name, self.key, spool, self.reading + remarks)
        weakref.finalize(copy, spool.close)
        while chunk := stream.read(CHUNK):
            spool.write(chunk)
            check(spool.tell())
        spool.flush()
        return copy


def local(path: Path, key: str) -> StoredFile:
    """Return the file at this path. A pipe is copied first."""
    file = StoredFile(path.name, key, path)
    with reading(str(path), key):
        if path.is_char_device() or path.is_block_device():
            raise input_error(key, f"{path} is a device; allowed: a file.")
        if not path.is_fifo():
            return file
        with path.open("rb") as pipe:  # it can be read only once
            return file.spooled(pipe, [], lambda size: check_unpacked(size, size, file.name, key))


def _unzip(handle: IO[bytes]) -> IO[bytes] | None:
    """Open the only file in a zip archive, or return None if the archive is a workbook."""
    archive = zipfile.ZipFile(handle)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if _WORKBOOK_PARTS.intersection(names):
        return None
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files, and must hold one")
    return archive.open(names[0])


# Compression is recognised by its first bytes, since the names of R's files and of many downloads do not show it.
_PACKINGS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "zip": (rb"PK(\x03\x04|\x05\x06)", _unzip),
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", lambda handle: pa.CompressedInputStream(handle, "zstd")),
}


def unpacked(packed: StoredFile) -> StoredFile:
    """Return the file without its compression, if it has any."""
    file, size, name, key = packed, packed.size, packed.name, packed.key
    for packing, (signature, unpack) in _PACKINGS.items():
        if re.match(signature, file.start):
            with reading(name, key, "unpack"), file.open() as handle:
                if stream := unpack(handle):
                    remark = f"{packing} compression"
                    file = file.spooled(stream, [remark], lambda done: check_unpacked(done, size, name, key))
    return file
