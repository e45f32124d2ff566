"""HTML to PDF with WeasyPrint, which needs the system's Pango."""

import contextlib
import io
import platform
import re

from reportgen.errors import ReportgenError

_FONT = re.compile(r"data:font/otf;base64,[A-Za-z0-9+/=]{1000,}")
_LINUX = {
    "debian": "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "fedora": "sudo dnf install pango",
    "rhel": "sudo dnf install pango",
    "alpine": "apk add pango harfbuzz-subset fontconfig",
    "arch": "sudo pacman -S pango",
    "suse": "sudo zypper install libpango-1_0-0",
}


class PangoMissing(ReportgenError):
    def __init__(self) -> None:
        super().__init__(
            f"The PDF was not written, because it needs the Pango library. To install it: {install_line()}"
        )


def install_line() -> str:
    system = platform.system()
    if system == "Darwin":
        return "brew install pango"
    if system == "Windows":
        return "install MSYS2, then run in its UCRT64 shell: pacman -S mingw-w64-ucrt-x86_64-pango"
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        for family in f"{release['ID']} {release.get('ID_LIKE', '')}".split():
            if family in _LINUX:
                return _LINUX[family]
    return "install the package pango with your system's package manager"


def to_pdf(html: str, archival: bool = False) -> bytes:
    try:
        # WeasyPrint prints its own, longer advice before it fails.
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            from weasyprint import HTML
    except OSError as error:
        raise PangoMissing from error
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher

    # WeasyPrint reads CSS a letter at a time, so the fonts' long addresses are replaced by short ones.
    head, end, body = html.partition("</style>")
    fonts = {f"data:,font-{place}": address for place, address in enumerate(_FONT.findall(head))}
    for short, address in fonts.items():
        head = head.replace(address, short)

    class Fetcher(URLFetcher):  # type: ignore[misc]
        def fetch(self, url: str, headers: object = None) -> object:
            return super().fetch(fonts.get(url, url), headers)

    page = HTML(string=head + end + body, url_fetcher=Fetcher(allowed_protocols={"data"}))
    return bytes(page.write_pdf(font_config=FontConfiguration(), pdf_variant="pdf/a-2b" if archival else None))
