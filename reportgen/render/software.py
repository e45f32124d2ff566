"""Names the versions of the software that a document's bytes depend on."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from reportgen import __version__


@cache  # looking up a version parses the package's whole metadata file
def versions(*libraries: str) -> str:
    """Return the versions of reportgen and of the given libraries, as one line."""
    return ", ".join([f"reportgen {__version__}", *(f"{name} {version(name)}" for name in libraries)])


def operating_system() -> str:
    """Return the name of the operating system and of its processor type."""
    name = f"{platform.system()} {platform.release()}"
    with suppress(OSError):
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{name} on {platform.machine()}"
