"""Serves the callers that do not yet use the renderers."""

from typing import Literal

from reportgen.render.compose import compose
from reportgen.render.html import html_page
from reportgen.render.pdf import PangoMissing, PdfRenderer
from reportgen.results import Results


class Document:
    def __init__(self, results: Results) -> None:
        self.outline = compose(results)
        self.drawings = self.outline.drawings.svgs()

    def html(self, medium: Literal["screen", "print"]) -> str:
        return html_page(self.outline, medium)

    def pdf(self) -> bytes:
        if PdfRenderer().unavailable():
            raise PangoMissing
        return PdfRenderer().render(self.outline)
