"""Draws a decision tree as SVG."""

from typing import NamedTuple

from reportgen.exhibits import TreeDiagram
from reportgen.render.charts.draw import draw
from reportgen.render.charts.tree_layout import WIDTH, lay_out_tree
from reportgen.results import Results

__all__ = ["WIDTH", "Drawing", "draw_tree"]


class Drawing(NamedTuple):
    svg: str
    legend: str


def draw_tree(diagram: TreeDiagram, results: Results) -> Drawing:
    tree = lay_out_tree(diagram, results, diagram.table)
    return Drawing(draw([tree])[tree.name], tree.legend)
