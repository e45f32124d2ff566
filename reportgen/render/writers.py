"""The software that each document's bytes depend on, so that `verify` knows when it can make them again."""

import platform
from contextlib import suppress
from importlib.metadata import version

from reportgen import __version__


def writers() -> dict[str, str]:
    """Return, for each of a pack's documents, the versions of what writes it on this computer."""

    def versions(*libraries: str) -> str:
        return ", ".join([f"reportgen {__version__}", *(f"{name} {version(name)}" for name in libraries)])

    return {
        "report.html": versions("matplotlib"),
        "report.pdf": f"{versions('matplotlib', 'weasyprint', 'pydyf', 'fonttools')}, {_system()}",
        "report.xlsx": versions("xlsxwriter"),
    }


def _system() -> str:
    """Name the operating system, which supplies Pango and the fallback fonts."""
    name = f"{platform.system()} {platform.release()}"
    with suppress(OSError):
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{name} on {platform.machine()}"
