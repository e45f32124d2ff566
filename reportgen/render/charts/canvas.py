"""One SVG drawing, on matplotlib's renderer itself: its figures and axes would cost more than all the drawing."""

import re
from io import StringIO
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform

from reportgen.render.charts.ticks import TEXT_SIZE
from reportgen.render.theme import FONT, Pen

Align = Literal["center", "right"]
NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])
AS_GIVEN = IdentityTransform()
_FINER = re.compile(r"(?<=\.\d\d)\d+")


class Frame(NamedTuple):
    """The plotting area."""

    left: float
    bottom: float
    width: float
    height: float


class Pad:
    """Places are in points from the lower left corner. A place that is NaN breaks a line."""

    def __init__(self, width: float, height: float, frame: Frame) -> None:
        self._svg = StringIO()
        self._renderer: Any = RendererSVG(width, height, self._svg, metadata=NO_METADATA)  # type: ignore[no-untyped-call]
        self._height, self._frame = height, Bbox.from_bounds(*frame)
        self._anchor = Text(transform=AS_GIVEN, rotation_mode="anchor")

    def _context(self, pen: Pen, clipped: bool) -> GraphicsContextBase:
        context = GraphicsContextBase()
        context.set_foreground(pen.colour)
        context.set_linewidth(pen.width)
        context.set_dashes(0, [dash * pen.width for dash in pen.dashes] or None)
        context.set_clip_rectangle(self._frame if clipped else None)
        return context

    def line(self, x: Any, y: Any, pen: Pen, clipped: bool = True) -> None:
        if len(x):
            self._renderer.draw_path(self._context(pen, clipped), Path(np.column_stack([x, y])), AS_GIVEN)

    def shapes(self, corners: Any, colour: str) -> None:
        """`corners` runs over shapes, then their corners, then x and y."""
        if corners.size:
            path = Path.make_compound_path_from_polys(corners)
            self._renderer.draw_path(self._context(Pen(colour, width=0), True), path, AS_GIVEN, to_rgba(colour))

    def dots(self, x: Any, y: Any, colour: str, size: float) -> None:
        """Those on the frame's edge stay round, and those beyond it are left out."""
        places = np.column_stack([x, y])
        low, high = self._frame.padded(0.01).get_points()
        inside = ((low <= places) & (places <= high)).all(axis=1)
        context, dot = self._context(Pen(colour, width=0), False), Affine2D().scale(size / 2)
        self._renderer.draw_markers(context, Path.unit_circle(), dot, Path(places[inside]), AS_GIVEN, to_rgba(colour))

    def text(
        self, x: float, y: float, text: str, colour: str, align: Align, angle: float = 0, size: float = TEXT_SIZE
    ) -> None:
        """`y` is that of the baseline."""
        if text:
            self._anchor.set_position((x, y))
            self._anchor.set_horizontalalignment(align)
            context, font = self._context(Pen(colour), False), FontProperties(family=[FONT], size=size)
            self._renderer.draw_text(context, x, self._height - y, text, font, angle, mtext=self._anchor)

    def finish(self) -> str:
        self._renderer.finalize()
        svg = self._svg.getvalue()
        # A hundredth of a point is finer than any printer. Labels keep their digits.
        svg = re.sub(r"<[^>]*>", lambda tag: _FINER.sub("", tag[0]), svg[svg.index("<svg") :])
        return re.sub(r"\s*\n\s*", " ", svg)
