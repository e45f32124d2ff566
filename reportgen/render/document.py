"""Numbers the sections and exhibits, and fills the templates."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from markupsafe import Markup

from reportgen.exhibits import Block, Chart, Facts, Matrices, TableView, TreeDiagram
from reportgen.render import front, theme
from reportgen.render.charts import draw
from reportgen.render.charts.plots import lay_out
from reportgen.render.charts.tree_diagram import Drawing, draw_tree
from reportgen.render.pdf import to_pdf
from reportgen.render.tables import Tabulator
from reportgen.render.templates import PAGE, blaming, environment
from reportgen.results import Note, Results, Section
from reportgen.runtime.clock import stopped_at


@dataclass(frozen=True)
class Placed:
    block: Block
    label: str  # "Table 3"
    content: Any


@dataclass(frozen=True)
class Part:
    section: Section
    number: str
    anchor: str
    exhibits: list[Placed]
    notes: list[Note]


class Entry(NamedTuple):
    """A line of the contents."""

    number: str
    title: str
    anchor: str
    level: int = 1


APPENDICES = [Entry("A", "Methods", "methods"), Entry("B", "How this pack was built", "provenance")]
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def _drawable(markup: str) -> str:
    """Replace control characters with spaces. No font has them, and an SVG that holds one is dropped from a PDF."""
    return _CONTROLS.sub(" ", markup)


class Document:
    """Charts are drawn once, and serve both the screen and print."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.tabulator = Tabulator(results)
        self._labels: Counter[str] = Counter()
        self.parts = self._parts()
        figures = [placed.content for part in self.parts for placed in part.exhibits if isinstance(placed.block, Chart)]
        drawings = draw.draw([plot for figure in figures for plot in figure.plots])
        placed = [each for part in self.parts for each in part.exhibits]
        drawings |= {each.label: each.content.svg for each in placed if isinstance(each.content, Drawing)}
        self.drawings = {name: Markup(_drawable(self._in_house_font(svg))) for name, svg in drawings.items()}
        self.templates = environment(results.style.templates)
        self.results_sha256 = hashlib.sha256(results.model_dump_json().encode()).hexdigest()

    def html(self, medium: Literal["screen", "print"]) -> str:
        results, style = self.results, self.results.style
        outline = [Entry(part.number, part.section.title, part.anchor, part.section.level) for part in self.parts]
        with blaming(style.templates):
            page = self.templates.get_template(PAGE).render(
                medium=medium,
                results=results,
                cover=results.cover,
                review=results.review,
                parts=self.parts,
                outline=outline + APPENDICES,
                results_sha256=self.results_sha256,
                drawings=self.drawings,
                **front.page_one(results, self.tabulator),
                **theme.for_templates(style),
            )
        return _drawable(page)

    def pdf(self) -> bytes:
        """Return the PDF, whose bytes do not depend on when it is laid out. Raises `PangoMissing`."""
        with stopped_at(datetime.fromisoformat(self.results.provenance["built"])):
            return to_pdf(self.html("print"), self.results.style.pdfa)

    def _in_house_font(self, svg: str) -> str:
        """An image in a PDF does not inherit the page's styles."""
        if not self.results.style.font:
            return svg

        def restyled(tag: re.Match[str]) -> str:
            sized = re.sub(
                r"[\d.]+(?=px)", lambda size: f"{float(size[0]) * self.results.style.font_scale:.2f}", tag[0]
            )
            return sized.replace(f"'{theme.FONT}'", theme.font_families(self.results.style))

        return re.sub("<text [^>]*>", restyled, svg)

    def _parts(self) -> list[Part]:
        parts, major, minor = [], 0, 0
        for section in self.results.sections:
            major, minor = (major + 1, 0) if section.level == 1 else (major, minor + 1)
            label = f"{major}.{minor}" if minor else str(major)
            notes = [note for note in self.results.notes if note.section == section.id]
            parts.append(Part(section, label, f"section-{major}-{minor}", [*map(self._place, section.blocks)], notes))
        return parts

    def _place(self, block: Block) -> Placed:
        if isinstance(block, Facts):
            return Placed(block, "", block.items)
        noun = "Figure" if isinstance(block, Chart | TreeDiagram) else "Table"
        self._labels[noun] += 1
        label = f"{noun} {self._labels[noun]}"
        if isinstance(block, TableView):
            return Placed(block, label, self.tabulator.lay_out(block))
        if isinstance(block, TreeDiagram):
            return Placed(block, label, draw_tree(block, self.results))
        if isinstance(block, Matrices):
            rows = self.results.table_map[block.table].select(block.where)
            return Placed(block, label, [([self.tabulator.cell(row, key) for key in block.index], row) for row in rows])
        return Placed(block, label, lay_out(block, self.results, label))
