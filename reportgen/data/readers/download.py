"""Fetches an http(s) address into the cache. No message repeats the address, which may hold a credential."""

import hashlib
import tempfile
from pathlib import Path, PurePosixPath
from time import monotonic
from typing import IO, TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from reportgen.data import limits
from reportgen.data.readers.stored import CHUNK, Stored, checksum
from reportgen.data.sheet import Request
from reportgen.errors import ReportgenError, mistake
from reportgen.files import cache_folder

if TYPE_CHECKING:
    from requests import Response


def download(address: str, request: Request) -> Stored:
    """With a checksum, a cached copy that has it is used. Without one, the server is always asked."""
    try:
        parts = urlsplit(address)
        host = (parts.hostname or "").encode("idna").decode() + (f":{parts.port}" if parts.port else "")
    except ValueError:
        host = ""
    if not host:
        raise mistake(request.key, "this is not a valid address. In a password, write / ? # as %2F %3F %23.")
    folder = cache_folder() / "downloads" / hashlib.sha256(address.encode(errors="replace")).hexdigest()[:32]
    name = PurePosixPath(unquote(parts.path)).name or host

    def cached() -> Stored:
        return Stored(name, request.key, folder / "content", [f"downloaded from {host}"])

    file, pinned = cached(), request.source.sha256
    held = file.sha256 if (folder / "content").exists() else None
    if pinned and pinned == held:
        return file
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cause = _fetch(address, folder, None if pinned else held, request.source.timeout)
    except OSError as error:
        raise ReportgenError(
            f"cannot keep {name} in {folder}: {error.strerror}. Set REPORTGEN_CACHE_DIR to another folder."
        ) from None
    if cause:
        advice = f'To use the copy in the cache, set sha256 = "{held}".' if held and not pinned else ""
        raise mistake(request.key, f"cannot download {name} from {host}: {cause}. {advice or 'Or use a local copy.'}")
    return cached()


def _fetch(address: str, folder: Path, held: str | None, timeout: float) -> str | None:
    """Brings the cached copy up to date, or returns what prevented it."""
    import requests
    import urllib3

    # The tag is named after the content that it stands for, so that two builds at once cannot mismatch them.
    tag = folder / f"{held}.etag"
    headers = {"Accept-Encoding": "identity"} | ({"If-None-Match": tag.read_text("utf-8")} if tag.exists() else {})
    try:
        with requests.get(address, headers=headers, timeout=timeout, stream=True) as response:
            if response.status_code == 304 and tag.exists():
                return None
            if response.status_code != 200:
                return f"the server answered {response.status_code} {response.reason}"
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                with Path(scratch, "content").open("w+b") as partial:
                    if cause := _copy(response, partial, timeout):
                        return cause
                    digest = checksum(partial)
                Path(scratch, "content").replace(folder / "content")
            tag.unlink(missing_ok=True)
            if etag := response.headers.get("ETag"):
                (folder / f"{digest}.etag").write_text(etag, "utf-8")
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        return f"the server was silent for {timeout:g} seconds, the limit that the key timeout sets"
    except requests.exceptions.SSLError:
        return "no secure connection could be made. If the certificate is your firm's own, set REQUESTS_CA_BUNDLE"
    except requests.ConnectionError:
        return "the server cannot be reached"
    except (requests.RequestException, ValueError):
        return "the address, or where it redirects to, cannot be followed"
    except urllib3.exceptions.HTTPError:
        return "the download broke off"
    return None


def _copy(response: "Response", file: IO[bytes], timeout: float) -> str | None:
    too_large = f"it is larger than {limits.LARGEST_DOWNLOAD / 1e6:,.0f} MB, the limit for a download"
    if (response.raw.length_remaining or 0) > limits.LARGEST_DOWNLOAD:
        return too_large
    start = monotonic()
    # Undecoded, since servers often mark a .gz file as compressed in transit, and the checksum is of the file.
    while chunk := response.raw.read1(CHUNK, decode_content=False):
        file.write(chunk)
        if file.tell() > limits.LARGEST_DOWNLOAD:
            return too_large
        if monotonic() - start > timeout + file.tell() / limits.SLOWEST_DOWNLOAD:
            return f"it arrives at under {limits.SLOWEST_DOWNLOAD:,} bytes a second"
    return None
