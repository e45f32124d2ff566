"""Draws a document's figures when a renderer first asks for them, so that all formats share one drawing."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from reportgen.exhibits import Chart, TreeDiagram
from reportgen.render.charts.alt_text import describe
from reportgen.render.charts.draw import Drawing, draw, start_drawing
from reportgen.render.charts.frames import frame
from reportgen.render.charts.plots import ChartLayout, lay_out
from reportgen.render.charts.tree_layout import TreeLayout, lay_out_tree
from reportgen.render.exhibit_ids import exhibits_by_id
from reportgen.results import Results, Style, Table
from reportgen.wording import using_vocabulary
from reportgen.workers.once import cached_property

if TYPE_CHECKING:
    from reportgen.render.charts.figures import Format, ReportFigure


class Drawings:
    """The figures of one document, given by their labels, such as "Figure 3". Only drawing imports matplotlib.

    Each figure comes with its id. A tree diagram is named by that id, and a chart's plots by the id and their index.
    """

    def __init__(self, figures: dict[str, tuple[str, Chart | TreeDiagram]], results: Results) -> None:
        self._figures, self._results = figures, results
        self._svgs: dict[str, str] | None = None
        self._whole: dict[str, ReportFigure] = {}
        self._files: dict[tuple[str, Format], bytes] = {}

    @cached_property
    def charts(self) -> dict[str, ChartLayout]:
        """The plots and the legend of each chart, by its label."""
        return {
            label: lay_out(figure, self._results, name)
            for label, (name, figure) in self._figures.items()
            if isinstance(figure, Chart)
        }

    @cached_property
    def trees(self) -> dict[str, TreeLayout]:
        """The boxes and the legend of each tree diagram, by its label."""
        with using_vocabulary(self._results.vocabulary):
            return {
                label: lay_out_tree(figure, self._results, name)
                for label, (name, figure) in self._figures.items()
                if isinstance(figure, TreeDiagram)
            }

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """The alternative text of each plot and tree diagram, by its name."""
        return {drawing.name: describe(drawing) for drawings in self.by_figure() for drawing in drawings}

    @cached_property
    def sizes(self) -> dict[str, tuple[float, float]]:
        """The width and height in points of each plot and tree diagram, by its name."""
        plots = {plot.name: plot.points for chart in self.charts.values() for plot in chart.plots}
        return plots | {tree.name: _tree_size(tree) for tree in self.trees.values()}

    @cached_property
    def frames(self) -> dict[str, str]:
        """The SVG that holds the place of each plot and tree diagram in the page for print."""
        return {name: frame(name, *size) for name, size in self.sizes.items()}

    def by_figure(self) -> list[Sequence[Drawing]]:
        """Return each chart's plots, and each tree diagram by itself, in the document's order."""
        return [self.charts[label].plots if label in self.charts else [self.trees[label]] for label in self._figures]

    def svgs(self) -> dict[str, str]:
        """Return the SVG of each plot and tree diagram, by its name."""
        if self._svgs is None:
            self._svgs = draw(self.by_figure())
        return self._svgs

    def svgs_framed_in(self, page: str) -> dict[str, str]:
        """Return the SVG of each drawing that has a frame in a page for print. No others are drawn for it."""
        names = {name for name, svg in self.frames.items() if b64encode(svg.encode()).decode() in page}
        if self._svgs is None and len(names) < len(self.frames):
            return draw([each for each in drawings if each.name in names] for drawings in self.by_figure())
        return {name: svg for name, svg in self.svgs().items() if name in names}

    def whole(self, label: str) -> "ReportFigure":
        """Return a tree diagram, or a chart with its panels' titles and its legend, as one matplotlib Figure."""
        from reportgen.render.charts.figures import figure

        if label not in self._whole:
            self._whole[label] = figure(self.charts[label] if label in self.charts else self.trees[label])
        return self._whole[label]

    def file(self, label: str, format: "Format") -> bytes:
        """Return a whole figure as the content of an SVG, PNG or PDF file, which has the caption as its title."""
        from reportgen.render.charts.figures import save

        if (label, format) not in self._files:
            _, figure = self._figures[label]
            self._files[label, format] = save(self.whole(label), format, figure.caption)
        return self._files[label, format]


class EarlyDrawings:
    """Has the second process draw each section's figures, while the build goes on to the next sections."""

    def __init__(self, style: Style) -> None:
        self._style = style
        self._tables: dict[str, Table] = {}
        self._waiting: dict[str, Chart | TreeDiagram] = {}  # By id, those that read a table of a later section.

    def add(self, results: Results) -> None:
        """Take results that hold only further sections, with their tables."""
        self._tables |= results.table_map
        so_far = results.but(table_map=self._tables, style=self._style)
        exhibits = exhibits_by_id(results.sections)
        self._waiting |= {name: each for name, each in exhibits.items() if isinstance(each, Chart | TreeDiagram)}
        for name, figure in self._waiting.copy().items():
            with suppress(KeyError):
                start_drawing(Drawings({name: (name, figure)}, so_far).by_figure())
                del self._waiting[name]


def _tree_size(tree: TreeLayout) -> tuple[float, float]:
    from reportgen.render.charts.tree_axes import tree_size  # late, since it measures text with matplotlib

    return tree_size(tree)
