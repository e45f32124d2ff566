"""Formats the outline as one self-contained HTML page, for the screen or for print."""

import re
from typing import Literal

from reportgen.render import theme
from reportgen.render.background import compile_page_templates
from reportgen.render.outline import Outline
from reportgen.render.software import versions
from reportgen.results import Style
from reportgen.workers import second_process

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


class HtmlRenderer:
    """Writes the page for the screen."""

    filename = "report.html"
    activity = "Drawing charts"
    uses_fonts = True

    def unavailable(self, style: Style) -> str:
        return ""

    def software(self, style: Style) -> str:
        return versions("matplotlib")

    def render(self, outline: Outline) -> dict[str, bytes]:
        return {self.filename: html_page(outline, "screen").encode()}


def html_page(
    outline: Outline, medium: Literal["screen", "print"], template: str | None = None, **variables: object
) -> str:
    """Fill the report's template, or another, with the outline. A failure in a house template raises `InputError`."""
    from reportgen.render.templates import COMPILED, PAGE, environment, template_errors_as_input_errors

    results, style = outline.results, outline.results.style
    if second_process.is_free():
        COMPILED.update(second_process.submit(compile_page_templates).result())
    templates = environment(style.templates)
    # The figures are drawn here, so that a failure to draw is never blamed on a house template.
    svgs = outline.drawings.svgs() if medium == "screen" else outline.drawings.frames
    drawings = {"charts": outline.drawings.charts, "trees": outline.drawings.trees, "svgs": svgs}
    # docs/reference/report.md promises these to house templates.
    documented = {
        "medium": medium,
        "results": results,
        "cover": results.cover,
        "review": results.review,
        "parts": outline.parts,
        "findings": outline.page_one.findings,
        "more_findings": outline.page_one.more_findings,
        "results_sha256": outline.results_sha256,
        **theme.for_templates(style),
    }
    with template_errors_as_input_errors(style.templates):
        page = templates.get_template(template or PAGE).render(outline=outline, **drawings, **documented, **variables)
    return _CONTROLS.sub(" ", page)  # no font has control characters
