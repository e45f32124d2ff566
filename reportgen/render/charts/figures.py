"""Makes a matplotlib Figure of a plot, a whole chart or a tree, and saves it as SVG, PNG or PDF."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import BytesIO
from typing import Any, Literal

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from reportgen.render.charts.glyph_fonts import fonts_with_glyphs, is_truetype
from reportgen.render.charts.plot_axes import add_plot, replace_plot
from reportgen.render.charts.plots import ChartLayout, Plot
from reportgen.render.charts.text import one_line
from reportgen.render.charts.tree_axes import add_tree
from reportgen.render.charts.tree_layout import TreeLayout
from reportgen.render.charts.typeface import Typeface
from reportgen.render.charts.whole_chart import add_chart
from reportgen.render.theme import INK, MUTED, RULE

Format = Literal["svg", "png", "pdf"]

# Pillow's usual level of compression takes twice as long, for a file that is a tenth smaller.
PNG_OPTIONS: dict[str, Any] = {"dpi": 300, "pil_kwargs": {"compress_level": 3}}
NOTEBOOK_DPI = 120  # screen pixels for an inch of a figure
DEFAULTS: dict[str, Any] = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
SETTINGS: dict[str, Any] = {
    "text.parse_math": False,  # a $ in a label is a dollar
    "text.color": INK,
    "text.hinting": "no_hinting",  # so that text is as wide as it was measured, at any resolution
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.5,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,  # or matplotlib measures every label, to place a title that is not there
    "grid.color": RULE,
    "grid.linewidth": 0.4,
    "lines.solid_capstyle": "butt",
    "xtick.color": MUTED,
    "xtick.major.width": 0.5,
}
# These entries would hold the time of saving, and the library's address.
NO_METADATA: dict[Format, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "png": {"Software": None},
    "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"]),
}


class ReportFigure(Figure):
    """A Figure that also holds what `save` needs: its font, and a name that is unique in the document."""

    def __init__(self, name: str, typeface: Typeface) -> None:
        super().__init__(dpi=72)
        self.name, self.typeface = name, typeface
        self.row_boundaries: list[float] = []  # Where a page may break the figure, in points from its top.
        FigureCanvasSVG(self)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, bytes], dict[str, dict[str, int]]]:
        """Return the picture and its width. Otherwise a notebook shows it small, and only once pyplot is in use."""
        return {"image/png": save(self, "png")}, {"image/png": {"width": round(self.get_figwidth() * NOTEBOOK_DPI)}}


def figure(drawing: Plot | ChartLayout | TreeLayout) -> ReportFigure:
    """Return a Figure of one plot, of a tree, or of a whole chart with its panels' titles and its legend.

    `lay_out` gives a chart and its plots, and `lay_out_tree` a tree. The Figure does not belong to pyplot.
    """
    with _report_settings():
        if isinstance(drawing, ChartLayout):
            result = ReportFigure(drawing.name, drawing.plots[0].typeface)
            result.row_boundaries = add_chart(result, drawing)
        elif isinstance(drawing, TreeLayout):
            result = ReportFigure(drawing.name, drawing.typeface)
            add_tree(result, drawing)
        else:
            result = ReportFigure(drawing.name, drawing.typeface)
            result.set_size_inches(drawing.size)
            add_plot(result, drawing)
    return result


_spare_figures: list[ReportFigure] = []


def drawing_svg(drawing: Plot | TreeLayout) -> str:
    """Return a plot or a tree as an `<svg>` element for a page.

    Plots take turns on one Figure, since making its Axes and their ticks would be two fifths of the work.
    """
    if isinstance(drawing, TreeLayout):
        return page_svg(figure(drawing))
    try:
        spare = _spare_figures.pop()
    except IndexError:
        spare = figure(drawing)
    else:
        spare.name, spare.typeface = drawing.name, drawing.typeface
        spare.set_size_inches(drawing.size)
        with _report_settings():
            replace_plot(spare, drawing)
    svg = page_svg(spare)
    _spare_figures.append(spare)
    return svg


def page_svg(figure: ReportFigure) -> str:
    """Return a Figure as an `<svg>` element for a page. It has no background, and its text takes the page's font."""
    content = BytesIO()
    # The salt makes an SVG's generated ids repeatable, and different from those of the page's other drawings.
    with _report_settings({"svg.hashsalt": figure.name, "svg.fonttype": "none"}):
        _set_unique_ids(figure)
        figure.savefig(content, format="svg", dpi=72, facecolor="none", metadata=NO_METADATA["svg"])
    document = content.getvalue().decode()
    return document[document.index("<svg") :]  # HTML has no place for the XML declaration


def save(figure: ReportFigure, format: Format, title: str = "") -> bytes:
    """Return a Figure as a file's content, which is the same every time.

    The file holds the shapes of its letters, so it looks the same on a computer without its fonts.
    """
    content = BytesIO()
    metadata = NO_METADATA[format] | ({"Title": one_line(title)} if title else {})
    with _report_settings(), fonts_with_glyphs(figure, figure.typeface) as fonts:
        # Journals refuse Type 3 fonts, but matplotlib can embed only TrueType outlines as Type 42.
        settings: Any = {"pdf.fonttype": 42 if all(map(is_truetype, fonts)) else 3, "svg.hashsalt": figure.name}
        with matplotlib.rc_context(settings):
            options = PNG_OPTIONS if format == "png" else {"dpi": 72}
            figure.savefig(content, format=format, facecolor="white", metadata=metadata, **options)
    return content.getvalue()


def _set_unique_ids(figure: ReportFigure) -> None:
    """Give each part an id. matplotlib's own start again in each SVG, and a page holds many."""
    prefix = "f" + sha256(figure.name.encode()).hexdigest()[:8]
    for index, artist in enumerate(figure.findobj()):
        artist.set_gid(f"{prefix}_{index}")


@contextmanager
def _report_settings(extra: dict[str, Any] | None = None) -> Iterator[None]:
    """Use matplotlib's defaults with the report's settings. The user's own neither apply nor change."""
    wanted: Any = DEFAULTS | SETTINGS | (extra or {})
    changes = {key: value for key, value in wanted.items() if matplotlib.rcParams[key] != value}
    with matplotlib.rc_context(changes), warnings.catch_warnings():
        # An SVG's viewer finds another font, and page one names the characters that no installed font has.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield
