"""Numbers the sections, tables and figures of the results, and turns each into nodes of the outline."""

from collections.abc import Iterable
from typing import Any

from reportgen.exhibits import Block, Chart, Facts, Matrices, TableView, TreeDiagram
from reportgen.render.compose.answers import answer
from reportgen.render.compose.authored import FINDINGS, authored_nodes
from reportgen.render.exhibit_ids import exhibit_ids
from reportgen.render.outline import (
    Appendix,
    ChartFigure,
    ConfusionMatrices,
    Exhibit,
    FactLine,
    Heading,
    Link,
    Matrix,
    MatrixCell,
    Node,
    Paragraph,
    Part,
    Particulars,
    Prose,
    Remark,
    Table,
    TreeFigure,
)
from reportgen.render.tables import Tabulator
from reportgen.results import Results, Section
from reportgen.wording import join_words, number, say

MOST_BRIEF_MODELS = 5  # More models than this, that need one line each, share a list and have no headings.


class SectionComposer:
    """Composes the sections in order, and counts the tables and figures as it meets them."""

    def __init__(self, results: Results, tabulator: Tabulator, results_sha256: str) -> None:
        self.results, self.tabulator, self.results_sha256 = results, tabulator, results_sha256
        # The figures met so far, with their ids, by label, such as "Figure 3".
        self.figures: dict[str, tuple[str, Chart | TreeDiagram]] = {}
        self.table_count = 0

    def parts(self) -> list[Part]:
        """Return every section as a numbered part of the outline."""
        parts = []
        for major, chapter in enumerate(_chapters(self.results.sections), start=1):
            head, *members = chapter
            if head.id == "models" and len(members) == 1:  # one heading is enough for one model
                title = f"{head.title}: {members[0].title}"
                parts.append(self._part(chapter, Heading(str(major), title, f"section-{major}-0"), ""))
                continue
            # Packs of format 1 have no chapters, and keep the words that were signed.
            found = answer(chapter, self.results) if head.chapter or head.replaced_lead is not None else ""
            if members and not (found or head.lead or head.blocks or head.id == "models"):
                found = "No limit applies to the figures in this chapter."
            parts.append(self._part([head], Heading(str(major), head.title, f"section-{major}-0"), found))
            brief = [section for section in members if head.id == "models" and self._is_only_a_lead(section)]
            if len(brief) > MOST_BRIEF_MODELS:
                parts[-1].exhibits.append(Particulars([(each.title, [each.lead]) for each in brief], long_names=True))
                parts[-1].section_ids += [section.id for section in brief]
                members = [section for section in members if section not in brief]
            for minor, section in enumerate(members, start=1):
                heading = Heading(f"{major}.{minor}", section.title, f"section-{major}-{minor}", level=2)
                # The computed lead may have named a fault, which the author's words must not conceal.
                found = answer([section], self.results) if section.replaced_lead is not None else ""
                parts.append(self._part([section], heading, found))
        return parts

    def _is_only_a_lead(self, section: Section) -> bool:
        """Return whether a section has nothing but its computed lead."""
        noted = any(note.section == section.id and note.level != "hint" for note in self.results.notes)
        return not (noted or section.blocks or section.comment) and section.replaced_lead is None

    def _part(self, sections: list[Section], heading: Heading, found: str) -> Part:
        """Return the part for a section, or for a chapter and its only section. `found` is its answer, if any."""
        section, ids = sections[-1], [each.id for each in sections]
        exhibits = [self._exhibit(name, block) for name, block in self._shown(section) if not _in_appendix(block)]
        opens_chapter = section.id.partition(".")[0] == "chapters" or section.id in ("models", FINDINGS)
        opening = _opening(sections, found, introduces=bool(exhibits) or opens_chapter)
        authored = authored_nodes(section.id, self.results.review, self.results_sha256)
        notes = [
            Remark(note.level, note.section, f"{note.level.capitalize()}.", note.text)
            for note in self.results.notes
            if note.section in ids and note.level != "hint"
        ]
        if len(sections) > 1:  # a house template reads the lead and the comment from the section
            lead = " ".join(filter(None, (each.lead for each in sections)))
            comment = "\n\n".join(filter(None, (each.comment for each in sections)))
            section = section.but(title=heading.title, level=1, lead=lead, comment=comment)
        return Part(section, heading, opening, authored, exhibits, notes, ids)

    def _shown(self, section: Section) -> list[tuple[str, Block]]:
        """Return the blocks of a section that the author has not hidden, each with its id."""
        blocks = zip(exhibit_ids(section), section.blocks, strict=True)
        return [(name, block) for name, block in blocks if name not in self.results.review.hidden]

    def detailed_statistics(self, parts: list[Part]) -> Appendix | None:
        """Return the appendix of the exhibits that ask for it, if any do, and point to them from their parts."""
        title = Heading("A", "Detailed statistics", "statistics")
        body: list[Node] = []
        sources = [part for part in parts if any(_in_appendix(block) for _, block in self._shown(part.section))]
        for position, part in enumerate(sources, start=1):
            heading = title
            if len(sources) > 1:
                heading = Heading(f"{title.number}.{position}", part.section.title, f"statistics-{position}", level=2)
                body.append(heading)
            exhibits = [self._exhibit(name, block) for name, block in self._shown(part.section) if _in_appendix(block)]
            # After the last exhibit, the pointer could be left alone at the top of a page.
            part.exhibits.insert(0, _pointer(heading, [node for node in exhibits if isinstance(node, Exhibit)]))
            body += exhibits
        return Appendix(title, body) if body else None

    def _exhibit(self, exhibit_id: str, block: Block) -> Node:
        """Return the outline node for a table, figure or list of facts. Tables and figures get the next number."""
        if isinstance(block, Facts):
            return FactLine(block.items)
        footnotes = [block.footnote] if block.footnote else []
        if isinstance(block, Chart | TreeDiagram):
            label = f"Figure {len(self.figures) + 1}"
            self.figures[label] = exhibit_id, block
            if isinstance(block, TreeDiagram):
                return TreeFigure(exhibit_id, label, block.caption, block.basis, footnotes)
            return ChartFigure(exhibit_id, label, block.caption, block.basis, footnotes, self._panel_titles(block))
        self.table_count += 1
        label = f"Table {self.table_count}"
        if isinstance(block, TableView):
            layout = self.tabulator.lay_out(block)
            if layout.omitted:
                footnotes.insert(
                    0, f"A further {number(layout.omitted, 'count')} rows are in tables/{block.table}.csv."
                )
            return Table(exhibit_id, label, block.caption, block.basis, footnotes, layout.grids, layout.long)
        matrices = [self._matrix(block, row) for row in self.results.table_map[block.table].select(block.where)]
        return ConfusionMatrices(exhibit_id, label, block.caption, block.basis, footnotes, matrices)

    def _panel_titles(self, chart: Chart) -> list[str]:
        """Return the titles to print. A lone panel needs one only to say which of several models it shows."""
        titles = [panel.title for panel in chart.panels]
        if len(titles) != 1 or chart.per_row not in (None, 1):
            return titles
        unnamed = [model.title for model in self.results.models.values() if model.title not in chart.caption]
        return titles if len(self.results.models) > 1 and titles[0] in unnamed else [""]

    def _matrix(self, block: Matrices, row: dict[str, Any]) -> Matrix:
        """Return the confusion matrix for one row of tp, fp, fn and tn."""

        def cell(key: str, name: str) -> MatrixCell:
            return MatrixCell(number(row[key], "count"), name, correct=key in ("tp", "tn"))

        model, cutoff, source = (self.tabulator.cell(row, column) for column in block.index)
        rows = [
            (say("{Event}"), [cell("tp", "true positives"), cell("fn", "false negatives")]),
            (say("{Non_event}"), [cell("fp", "false positives"), cell("tn", "true negatives")]),
        ]
        return Matrix(model, f"cut-off {cutoff.text}", source.text, ["Flagged", say("{Accepted}")], rows)


def _chapters(sections: Iterable[Section]) -> list[list[Section]]:
    """Return each section of level 1, followed by those within it."""
    chapters: list[list[Section]] = []
    for section in sections:
        if section.level == 1 or not chapters:
            chapters.append([])
        chapters[-1].append(section)
    return chapters


def _opening(sections: list[Section], found: str, introduces: bool) -> list[Node]:
    """Return the answer and the computed leads as one paragraph, and then the author's leads and comments."""
    computed = [found, *(section.lead for section in sections if section.replaced_lead is None)]
    nodes: list[Node] = []
    if text := " ".join(filter(None, computed)):
        nodes.append(Paragraph([text], "lead" if introduces else "lone lead"))
    nodes += [Prose(each.lead, is_lead=True) for each in sections if each.lead and each.replaced_lead is not None]
    return nodes + [Prose(section.comment, is_comment=True) for section in sections if section.comment]


def _in_appendix(block: Block) -> bool:
    return not isinstance(block, Facts) and block.appendix


def _pointer(heading: Heading, exhibits: list[Exhibit]) -> Paragraph:
    """Return the sentence that sends the reader to a section's exhibits in the appendix."""
    labels: dict[str, list[str]] = {}
    for exhibit in exhibits:
        labels.setdefault(exhibit.caption, []).append(exhibit.label)
    listed = join_words([f"“{caption}” ({', '.join(numbers)})" for caption, numbers in labels.items()], most=3)
    return Paragraph([Link(f"Appendix {heading.number}", heading.anchor), f" has {listed}."], "footnote")
