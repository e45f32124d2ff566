"""Numbers the sections and exhibits, and fills the templates."""

import re
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from reportgen.exhibits import MODEL, SAMPLE, Block, Chart, Facts, Matrices, TableView, column
from reportgen.files import shipped
from reportgen.formats import number
from reportgen.render import charts, theme
from reportgen.render.plots import lay_out
from reportgen.render.tables import Tabulator
from reportgen.results import Note, Results, Section

MOST_FINDINGS = 6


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


class Document:
    """Charts are drawn once, and serve both the screen and print."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.tabulator = Tabulator(results)
        self._labels: Counter[str] = Counter()
        self.parts = self._parts()
        figures = [placed.content for part in self.parts for placed in part.exhibits if isinstance(placed.block, Chart)]
        self.drawings = charts.draw([plot for figure in figures for plot in figure.plots])
        self.templates = SandboxedEnvironment(
            loader=FileSystemLoader(shipped("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.templates.filters.update(number=number, paragraphs=_paragraphs, base64=_base64)

    def html(self, medium: Literal["screen", "print"]) -> str:
        results = self.results
        findings = results.findings
        return self.templates.get_template("report.html").render(
            medium=medium,
            results=results,
            cover=results.cover,
            parts=self.parts,
            findings=findings[:MOST_FINDINGS],
            more_findings=max(len(findings) - MOST_FINDINGS, 0),
            headline=self._headline(),
            drawings={name: Markup(svg) for name, svg in self.drawings.items()},
            fonts={weight: path.read_bytes() for weight, path in theme.FONT_FILES.items()},
            theme=theme,
        )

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
        noun = "Figure" if isinstance(block, Chart) else "Table"
        self._labels[noun] += 1
        label = f"{noun} {self._labels[noun]}"
        if isinstance(block, TableView):
            return Placed(block, label, self.tabulator.lay_out(block))
        if isinstance(block, Matrices):
            rows = self.results.table_map[block.table].select(block.where)
            return Placed(block, label, [([self.tabulator.cell(row, key) for key in block.index], row) for row in rows])
        return Placed(block, label, lay_out(block, self.results, label))

    def _headline(self) -> dict[str, Any]:
        cover, measures = self.results.cover, self.results.measures
        by_key = {(row["model"], row["sample"]): row for row in self.results.table_map["performance.metrics"].rows}
        index = [MODEL, SAMPLE] if len({sample for _, sample in cover.rows}) > 1 else [MODEL]
        columns = [column(name, measures[name].label, measures[name].format, interval=True) for name in cover.headline]
        rows = [[self.tabulator.cell(by_key[key], each) for each in index + columns] for key in cover.rows]
        return {"index": index, "columns": columns, "rows": rows}


def _paragraphs(text: str) -> list[str]:
    return [paragraph for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip()]


def _base64(content: str | bytes) -> Markup:
    return Markup(b64encode(content.encode() if isinstance(content, str) else content).decode())
