"""Lists the renderer of each format. To add a format, write a `Renderer` and add it to `RENDERERS`."""

from collections.abc import Callable, Collection, Iterable
from typing import Protocol

from reportgen.render import background
from reportgen.render.compose import compose
from reportgen.render.drawings import EarlyDrawings
from reportgen.render.figure_files import FigureFilesRenderer
from reportgen.render.html import HtmlRenderer
from reportgen.render.outline import Outline
from reportgen.render.pdf import PdfRenderer, SummaryRenderer
from reportgen.render.pdf.engines import preload_engine
from reportgen.render.word import WordRenderer
from reportgen.render.workbook import WorkbookRenderer
from reportgen.results import Results, Style
from reportgen.wording import using_vocabulary
from reportgen.workers import second_process


class Renderer(Protocol):
    """Writes the outline as one file of the pack, or as one folder of files.

    Every command that reads a spec imports the renderers, so each imports its libraries only when it is used.
    """

    filename: str  # The name of its file or folder.
    activity: str  # The progress message that the console shows during rendering.
    uses_fonts: bool  # If true, the pack warns of characters that no font on this computer has.

    def unavailable(self, style: Style) -> str:
        """Return why this computer cannot write the file, such as "needs the Pango library", or "" if it can."""

    def software(self, style: Style) -> str:
        """Return the versions of everything that the file's bytes depend on."""

    def render(self, outline: Outline) -> dict[str, bytes]:
        """Return each file by its name in the pack. The same outline and software must give the same content."""


_PDF = PdfRenderer()
RENDERERS: dict[str, Renderer] = {
    "html": HtmlRenderer(),
    "pdf": _PDF,
    "docx": WordRenderer(),
    "summary": SummaryRenderer(),
    "xlsx": WorkbookRenderer(),
    "figures": FigureFilesRenderer(),
}


def usable_formats(formats: Collection[str], style: Style) -> list[str]:
    """Return the formats in the order in which they are written. HTML stands in for any that cannot be written here.

    >>> usable_formats(["xlsx", "html"], Style())
    ['html', 'xlsx']
    """
    usable = {"html" if RENDERERS[name].unavailable(style) else name for name in formats}
    return [name for name in RENDERERS if name in usable]


def writers(formats: Collection[str], style: Style) -> dict[str, str]:
    """Return the software that writes each file on this computer, so that `verify` knows when it can compare them."""
    return {RENDERERS[name].filename: RENDERERS[name].software(style) for name in formats}


def prepare_to_render(formats: Collection[str], style: Style) -> Callable[[Results], None] | None:
    """Have the second process get ready for these formats, while the build computes.

    Return the function that gives it a finished section's charts to draw, or None if it should draw none.
    """
    if "pdf" in formats:  # its layout leaves the build time to draw
        preload_engine(style)
        return None
    second_process.preload(background.libraries_for(formats))
    # A house font is measured only at the end, and that changes every drawing.
    if "html" not in formats or style.font or not second_process.is_free():
        return None
    return EarlyDrawings(style).add


def render_documents(
    results: Results, results_sha256: str, formats: Collection[str], progress: Callable[[str], None] = lambda step: None
) -> dict[str, bytes]:
    """Return the files of these formats, by their names in the pack. `results_sha256` is the hash of results.json."""
    files: dict[str, dict[str, bytes]] = {}  # by format

    def render(names: Iterable[str]) -> None:
        for name in names:
            progress(RENDERERS[name].activity)
            files[name] = RENDERERS[name].render(outline)

    def render_during_layout() -> None:
        render(name for name in formats if not isinstance(RENDERERS[name], PdfRenderer))
        progress(_PDF.activity)

    with using_vocabulary(results.vocabulary):
        outline = compose(results, results_sha256)
        if "pdf" in formats:
            files["pdf"] = _PDF.render(outline, meanwhile=render_during_layout)
        render([name for name in formats if name not in files])
    return {path: content for name in formats for path, content in files[name].items()}
