"""Fetches an http(s) address into the cache. No message repeats the address, which may hold a credential."""

import hashlib
import tempfile
from pathlib import Path, PurePosixPath
from time import monotonic
from typing import IO, TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from reportgen.data.readers import limits
from reportgen.data.readers.sheet import ReadRequest
from reportgen.data.readers.stored import CHUNK, StoredFile, checksum
from reportgen.data.source_options import public_address
from reportgen.errors import ReportgenError, input_error
from reportgen.runtime.files import cache_folder

if TYPE_CHECKING:
    from requests import Response


class _Failed(Exception):
    """Raised when a download fails. Its message gives the cause, and never any part of the address."""


def download(address: str, request: ReadRequest) -> StoredFile:
    """Return the downloaded file. A cached copy with the spec's checksum is used without asking the server."""
    try:
        parts = urlsplit(public_address(address))
        host = (parts.hostname or "").encode("idna").decode() + (f":{parts.port}" if parts.port else "")
    except ValueError:
        host = ""
    if not host:
        raise input_error(request.key, "this is not a valid address. In a password, write / ? # as %2F %3F %23.")
    folder = cache_folder() / "downloads" / hashlib.sha256(address.encode(errors="replace")).hexdigest()[:32]
    name = PurePosixPath(unquote(parts.path)).name or host

    def copy(digest: str) -> StoredFile:
        # Copies are named after their content, so another build that fetches the same one changes nothing.
        return StoredFile(name, request.key, folder / f"{digest}.data", [f"downloaded from {host}"], may_change=False)

    pinned = request.source.sha256
    cached = next((file for path in folder.glob("*.data") if (file := copy(path.stem)).sha256 == path.stem), None)
    if cached and cached.sha256 == pinned:
        return cached
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return copy(_fetch(address, folder, cached.sha256 if cached else None, request.source.timeout))
    except _Failed as cause:
        advice = "A local copy can be given with --data"
        if cached and not pinned:
            advice = f'To use the copy in the cache, set sha256 = "{cached.sha256}"'
        raise input_error(request.key, f"cannot download {name} from {host}: {cause}. {advice}.") from None
    except OSError as error:
        raise ReportgenError(
            f"cannot keep {name} in {folder}: {error.strerror}. Set REPORTGEN_CACHE_DIR to another folder."
        ) from None


def _fetch(address: str, folder: Path, cached: str | None, timeout: float) -> str:
    """Bring the cached copy up to date, and return its checksum. `cached` is the checksum that it has now."""
    import requests
    import urllib3

    tag = folder / f"{cached}.etag"
    headers = {"Accept-Encoding": "identity"} | ({"If-None-Match": tag.read_text("utf-8")} if tag.exists() else {})
    try:
        with requests.get(address, headers=headers, timeout=timeout, stream=True) as response:
            if response.status_code == 304 and cached:
                return cached
            if response.status_code != 200:
                raise _Failed(f"the server answered {response.status_code} {response.reason}")
            return _keep(response, folder, timeout)
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        cause = f"the server was silent for {timeout:g} seconds, the limit that the key timeout sets"
    except requests.exceptions.SSLError:
        cause = "no secure connection could be made. If the certificate is your firm's own, set REQUESTS_CA_BUNDLE"
    except requests.ConnectionError:
        cause = "the server cannot be reached"
    except (requests.RequestException, ValueError):
        cause = "the address, or where it redirects to, cannot be followed"
    except urllib3.exceptions.HTTPError:
        cause = "the download broke off"
    raise _Failed(cause)


def _keep(response: "Response", folder: Path, timeout: float) -> str:
    """Store the response in place of any older copy, and return its checksum."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with Path(scratch, "partial").open("w+b") as partial:
            _copy(response, partial, timeout)
            digest = checksum(partial)
        Path(scratch, "partial").replace(folder / f"{digest}.data")
    if etag := response.headers.get("ETag"):
        (folder / f"{digest}.etag").write_text(etag, "utf-8")
    for older in folder.glob("*.*"):
        if older.stem != digest:
            older.unlink(missing_ok=True)
    return digest


def _copy(response: "Response", file: IO[bytes], timeout: float) -> None:
    """Write the response to the file, within the limits on size and speed."""
    too_large = _Failed(f"it is larger than {limits.LARGEST_DOWNLOAD / 1e6:,.0f} MB, the limit for a download")
    if (response.raw.length_remaining or 0) > limits.LARGEST_DOWNLOAD:
        raise too_large
    start = monotonic()
    # Undecoded, since servers often mark a .gz file as compressed in transit, and the checksum is of the file.
    while chunk := response.raw.read1(CHUNK, decode_content=False):
        file.write(chunk)
        if file.tell() > limits.LARGEST_DOWNLOAD:
            raise too_large
        if monotonic() - start > timeout + file.tell() / limits.SLOWEST_DOWNLOAD:
            raise _Failed(f"it arrives at under {limits.SLOWEST_DOWNLOAD:,} bytes a second")
