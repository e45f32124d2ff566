"""Arranges a chart's plots on one figure with their titles and legend, which the report's pages set in HTML."""

from matplotlib.figure import Figure

from reportgen.render.charts.marks import pen_line
from reportgen.render.charts.plot_axes import EDGE, add_plot, in_points
from reportgen.render.charts.plots import ChartLayout
from reportgen.render.charts.text import font, text_width, wrap
from reportgen.render.charts.typeface import TEXT_SIZE

LINE_HEIGHT = 11  # The height of a line of a panel's title, in points.
# The legend's spacing, in multiples of the font size.
KEY_LENGTH, KEY_GAP, COLUMN_GAP = 2.2, 0.5, 1.5


def add_chart(figure: Figure, chart: ChartLayout) -> None:
    """Fill a figure with a chart, and set the figure's size to fit it."""
    typeface, plot_width = chart.plots[0].typeface, chart.plots[0].points[0]
    width = plot_width * min(chart.per_row, len(chart.plots))
    rows = [chart.plots[start : start + chart.per_row] for start in range(0, len(chart.plots), chart.per_row)]
    # Titles are measured in the regular weight, so they leave a twentieth for their heavier one.
    titles = {plot.name: wrap(plot.panel.title, 0.95 * (plot_width - EDGE), typeface) for plot in chart.plots}
    title_heights = [
        max(LINE_HEIGHT * len(titles[plot.name]) + 3 if plot.panel.title else 0 for plot in row) for row in rows
    ]
    height = _add_legend(figure, chart, width) + sum(title_heights) + sum(row[0].points[1] for row in rows)
    figure.set_size_inches(width / 72, height / 72)

    top, title_font = height, font(typeface, weight=600)
    for row, title_height in zip(rows, title_heights, strict=True):
        bottom = top - title_height - row[0].points[1]
        for column, plot in enumerate(row):
            left = column * plot_width
            add_plot(figure, plot, left, bottom)
            for index, line in enumerate(titles[plot.name], start=1):
                baseline = top - index * LINE_HEIGHT
                figure.text(left + 2, baseline, line, fontproperties=title_font, transform=in_points(figure))
        top = bottom


def _add_legend(figure: Figure, chart: ChartLayout, width: float) -> float:
    """Put the legend along the foot of the figure, in as many columns as fit, and return its height in points."""
    if not chart.legend:
        return 0
    typeface = chart.plots[0].typeface
    key_width = (KEY_LENGTH + KEY_GAP + COLUMN_GAP) * TEXT_SIZE
    labels = [wrap(label, width - key_width, typeface) for label, _ in chart.legend]
    widest = max(text_width(line, typeface) for lines in labels for line in lines)
    legend = figure.legend(
        [pen_line([], [], pen) for _, pen in chart.legend],
        ["\n".join(lines) for lines in labels],
        loc="lower left",
        ncols=max(int(width // (widest + key_width)), 1),
        prop=font(typeface),
        frameon=False,
        borderaxespad=0,
        handlelength=KEY_LENGTH,
        handletextpad=KEY_GAP,
        columnspacing=COLUMN_GAP,
    )
    return float(legend.get_window_extent().height * 72 / figure.dpi + 2)
