"""Draws a document's figures when a renderer first asks for them, so that all formats share one drawing."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from reportgen.exhibits import Chart, TreeDiagram
from reportgen.render import theme
from reportgen.results import Results

if TYPE_CHECKING:
    from reportgen.render.charts.plots import Figure
    from reportgen.render.charts.tree_diagram import Drawing

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def without_controls(text: str) -> str:
    """Replace control characters with spaces. No font has them, and an SVG that holds one is dropped from a PDF."""
    return _CONTROLS.sub(" ", text)


class Drawings:
    """The figures of one document, given by their labels, such as "Figure 3". Only drawing imports matplotlib."""

    def __init__(self, figures: dict[str, Chart | TreeDiagram], results: Results) -> None:
        self._figures, self._results = figures, results
        self._svgs: dict[str, str] | None = None

    @cached_property
    def charts(self) -> "dict[str, Figure]":
        """The plots and the legend of each chart, by its label."""
        from reportgen.render.charts.plots import lay_out

        charts = {label: figure for label, figure in self._figures.items() if isinstance(figure, Chart)}
        return {label: lay_out(chart, self._results, label) for label, chart in charts.items()}

    @cached_property
    def trees(self) -> "dict[str, Drawing]":
        """The drawing and the legend of each tree diagram, by its label."""
        from reportgen.render.charts.tree_diagram import draw_tree

        trees = {label: figure for label, figure in self._figures.items() if isinstance(figure, TreeDiagram)}
        return {label: draw_tree(tree, self._results) for label, tree in trees.items()}

    def svgs(self, meanwhile: Callable[[], None] = lambda: None) -> dict[str, str]:
        """Return the SVG of each plot, by its name, and of each tree diagram, by its label.

        `meanwhile` is work that needs no drawing. It is done only when the figures are first drawn.
        """
        if self._svgs is None:
            self._svgs = self._draw(meanwhile)
        return self._svgs

    def _draw(self, meanwhile: Callable[[], None]) -> dict[str, str]:
        from reportgen.render.charts import draw

        meanwhile()
        svgs = draw.draw([plot for chart in self.charts.values() for plot in chart.plots])
        svgs |= {label: tree.svg for label, tree in self.trees.items()}
        return {name: without_controls(self._in_house_font(svg)) for name, svg in svgs.items()}

    def _in_house_font(self, svg: str) -> str:
        """Set an SVG's text in the house font, since an image in a PDF does not inherit the page's styles."""
        style = self._results.style
        if not style.font:
            return svg

        def restyled(tag: re.Match[str]) -> str:
            sized = re.sub(r"[\d.]+(?=px)", lambda size: f"{float(size[0]) * style.font_scale:.2f}", tag[0])
            return sized.replace(f"'{theme.FONT}'", theme.font_families(style))

        return re.sub("<text [^>]*>", restyled, svg)
