"""The software that each document's bytes depend on, so that `verify` knows when it can make them again."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from reportgen import __version__


def writers() -> dict[str, str]:
    """Return, for each of a pack's documents, the versions of what writes it on this computer."""
    return {
        "report.html": _versions("matplotlib"),
        "report.pdf": f"{_versions('matplotlib', 'weasyprint', 'pydyf', 'fonttools')}, {_system()}",
        "report.xlsx": _versions("xlsxwriter"),
    }


@cache  # looking up a version parses the package's whole metadata file
def _versions(*libraries: str) -> str:
    return ", ".join([f"reportgen {__version__}", *(f"{name} {version(name)}" for name in libraries)])


def _system() -> str:
    """Name the operating system, which supplies Pango and the fallback fonts."""
    name = f"{platform.system()} {platform.release()}"
    with suppress(OSError):
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{name} on {platform.machine()}"
