"""Draws a decision tree from the top down as SVG, to the depth that fits the width of a page."""

import textwrap
from itertools import zip_longest
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from reportgen.exhibits import TreeDiagram
from reportgen.render import theme
from reportgen.results import Results
from reportgen.wording import counted, number

Node = dict[str, Any]

WIDTH = 480  # points
BOX = (54, 22)
SLOTS = 8  # boxes side by side
DEEPEST = 5  # a deeper diagram would leave much of a page empty when it moves to the next
TEXT, LINE = 7.5, 8.5
LETTERS, MOST_LINES = 29, 5  # of a question, which has the width of two boxes
FORK = 22  # from the foot of a question to the boxes below


class Drawing(NamedTuple):
    svg: str
    legend: str


class Outline(NamedTuple):
    """Places are in slots, from the branch's top node."""

    places: dict[int, float]
    lefts: list[float]  # of the outermost nodes at each depth
    rights: list[float]

    @property
    def width(self) -> float:
        return max(self.rights) - min(self.lefts) + 1


def draw_tree(diagram: TreeDiagram, results: Results) -> Drawing:
    nodes: dict[int, Node] = {row["node"]: row for row in results.table_map[diagram.table].rows}  # type: ignore[misc]
    deepest = max(node["depth"] for node in nodes.values())
    outlines = {depth: _outline(nodes, 1, depth) for depth in range(min(deepest, DEEPEST) + 1)}
    depth = max(depth for depth, outline in outlines.items() if outline.width <= SLOTS)
    legend = "Each box gives the event rate and the cases, under the node's number; darker is riskier. "
    if depth < deepest:
        legend += f"The diagram is cut at depth {depth} of {deepest}, and dashed boxes are split further. "
    return Drawing(_svg(nodes, outlines[depth], theme.accent(results)), legend)


def _children(nodes: dict[int, Node], place: int) -> list[int]:
    """Yes comes first."""
    found = [child for child in (2 * place, 2 * place + 1) if child in nodes]
    return sorted(found, key=lambda child: nodes[child]["answer"] != "yes")


def _outline(nodes: dict[int, Node], place: int, depth: int) -> Outline:
    """The two branches are pushed together until they touch at some depth, as in Reingold and Tilford's layout."""
    if not depth or not (children := _children(nodes, place)):
        return Outline({place: 0}, [0], [0])
    left, right = (_outline(nodes, child, depth - 1) for child in children)
    half = max(near - far + 1 for near, far in zip(left.rights, right.lefts, strict=False)) / 2
    moved = [(left, -half), (right, half)]
    places = {node: x + shift for side, shift in moved for node, x in side.places.items()}
    lefts = zip_longest(*([x + shift for x in side.lefts] for side, shift in moved), fillvalue=SLOTS**2)
    rights = zip_longest(*([x + shift for x in side.rights] for side, shift in moved), fillvalue=-(SLOTS**2))
    return Outline({place: 0} | places, [0, *map(min, lefts)], [0, *map(max, rights)])


def _svg(nodes: dict[int, Node], outline: Outline, accent: str) -> str:
    slot = min(WIDTH / outline.width, 1.5 * WIDTH / SLOTS)
    middle = (max(outline.rights) + min(outline.lefts)) / 2
    x = {place: WIDTH / 2 + (offset - middle) * slot for place, offset in outline.places.items()}
    questions = {
        place: textwrap.wrap(f"{nodes[place]['brief']}?", LETTERS, max_lines=MOST_LINES, placeholder="…?")
        for place in x
        if 2 * place in x
    }
    tops = [10.0]
    for depth in range(len(outline.lefts) - 1):
        lines = max(len(text) for place, text in questions.items() if nodes[place]["depth"] == depth)
        tops.append(tops[-1] + BOX[1] + lines * LINE + FORK)
    height = tops[-1] + BOX[1] + 2
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height:g}")
    page = _add(svg, "g", text_anchor="middle", fill=theme.INK)
    highest = max(nodes[place]["event_rate"] or 0 for place in x) or 1
    for place, centre in x.items():
        node = nodes[place]
        top = tops[node["depth"]]
        tint = {"fill": accent, "fill_opacity": 0.45 * (node["event_rate"] or 0) / highest}
        _box(page, node, centre, top, tint, cut=not node["leaf"] and place not in questions)
        for row, text in enumerate(questions.get(place, []), start=1):
            _write(page, text, x=centre, y=top + BOX[1] + row * LINE + 1)
        if place in questions:
            below, (yes, no) = tops[node["depth"] + 1], (x[child] for child in _children(nodes, place))
            start, bar = top + BOX[1] + len(questions[place]) * LINE + 4, below - 10
            path = f"M{centre:.1f} {start:g}V{bar:g}M{yes:.1f} {below:g}V{bar:g}H{no:.1f}V{below:g}"
            _add(page, "path", d=path, fill="none", stroke=theme.MUTED, stroke_width=0.5)
            _write(page, "yes", x=yes + 8, y=bar - 2.5, fill=theme.MUTED)
            _write(page, "no", x=no - 7, y=bar - 2.5, fill=theme.MUTED)
    return tostring(svg, encoding="unicode")


def _box(page: Element, node: Node, centre: float, top: float, tint: dict[str, Any], cut: bool) -> None:
    left, rate = centre - BOX[0] / 2, node["event_rate"]
    frame = {"x": left, "y": top, "width": BOX[0], "height": BOX[1], "rx": 2}
    dashes = {"stroke_dasharray": "2 1.5"} if cut else {}
    _add(page, "rect", **frame, **dashes, **tint, stroke=theme.INK, stroke_width=0.5)
    _write(page, str(node["node"]), x=left + 1, y=top - 2, text_anchor="start", size=6.5, fill=theme.MUTED)
    headline = "Withheld" if rate is None else number(rate, "percent")
    _write(page, headline, x=centre, y=top + 9.5, font_weight=600, size=8.5)
    cases = counted(node["rows"], "case") if node["rows"] < 1e7 else number(node["rows"], "count")
    _write(page, "few cases" if rate is None else cases, x=centre, y=top + 18.5)


def _write(page: Element, text: str, size: float = TEXT, **attributes: object) -> None:
    _add(page, "text", style=f"font-size: {size}px; font-family: '{theme.FONT}'", **attributes).text = text


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    written = {key: f"{value:.2f}" if isinstance(value, float) else str(value) for key, value in attributes.items()}
    return SubElement(parent, tag, {key.replace("_", "-"): value for key, value in written.items()})
