"""Turns a chart's description and its tables into plots that hold all that is needed to draw them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from reportgen.exhibits import Axis, Chart, Guide, Layer, LegendValue, Mark, Panel
from reportgen.render.charts.shades import WHITE, Shades, blend
from reportgen.render.charts.typeface import Typeface
from reportgen.render.theme import GUIDE_DASHES, MODEL_DASHES, MUTED, OTHER_COLOURS, Pen, accent, model_pens
from reportgen.results import Results
from reportgen.wording import NumberFormat, number, upper_first

Floats = NDArray[np.float64]
Row = dict[str, Any]

# Width and height in inches: of a lone plot with its legend beside it, and by the number that fill a row.
# A row, with its caption and legend, takes under a third of a page, and so leaves no large gap if it starts the next.
LONE = (4.5, 2.15)
SIZES = {1: (6.6, 2.15), 2: (3.3, 2.15), 3: (2.2, 2.05), 4: (1.65, 1.5)}
TALLEST = 7.5
MOST_BESIDE = 10  # A legend with more lines than this goes under a lone plot, not beside it.
# Inches for each category on the y axis, and for each extra series in a category.
NAME_HEIGHT, NEIGHBOUR_HEIGHT = 0.18, 0.07
SIDE_BY_SIDE: tuple[Mark, ...] = ("points", "bars")
FILLED: tuple[Mark, ...] = ("bars", "spans", "above", "below")
# Neighbours differ in hue and in lightness, and none is the pale grey that a reference series gets.
BY_COLOURS = [OTHER_COLOURS[index] for index in (0, 3, 2, 4, 5)]
# From best to worst. The worse is the darker, so that they survive a grey printer and suit colour-blind readers.
STATUS_FILLS = {
    "green": "#bfe0cd",
    "inconclusive": "#b4bcc5",
    "waived": "#ecd9a4",
    "amber": "#dd9a1e",
    "not evaluable": MUTED,
    "red": "#a11d16",
}
LIMIT_PENS = {"amber": Pen(STATUS_FILLS["amber"], (), 0.7), "red": Pen(STATUS_FILLS["red"], (), 1.1)}


@dataclass(frozen=True)
class Series:
    """One curve or set of bars or points: table rows that share a mark (plot type) and a pen (line style)."""

    mark: Mark
    pen: Pen
    # The array's rows are x, y and, with an interval, its low and high ends. Categories are given as indices.
    values: Floats
    amounts: Floats  # Each point's count, which sets its size in a binned scatter plot or a beeswarm.
    colours: list[str]  # Each point's colour. It is empty unless the layer is coloured by a column.
    texts: list[str]  # The formatted value behind each point's colour, for printing in a heatmap.
    dodge: tuple[int, int] = (0, 1)  # its index among the series that stand side by side, and their number
    label: str = ""  # What the series shows, in the legend's words.
    shades: list[float | None] = field(default_factory=list)  # The value behind each point's colour.

    def row_colours(self) -> NDArray[np.str_]:
        """Return each row's shade, or else the pen's colour for each row."""
        return np.array(self.colours or [self.pen.colour] * self.values.shape[1])


@dataclass(frozen=True)
class Plot:
    """One panel of a chart, ready to draw."""

    panel: Panel
    series: list[Series]
    guides: list[tuple[Guide, Pen]]
    names: tuple[list[str], list[str]]  # The category names on the x axis and on the y axis.
    size: tuple[float, float]  # The width and height, in inches.
    name: str  # An identifier that is unique in the document.
    typeface: Typeface

    @property
    def points(self) -> tuple[float, float]:
        """Return the width and height in points."""
        return 72 * self.size[0], 72 * self.size[1]


@dataclass(frozen=True)
class ChartLayout:
    """A chart's plots, their arrangement in rows, and the legend that they share."""

    plots: list[Plot]
    per_row: int
    wide: bool  # one plot spans the page, with the legend under it
    legend: list[tuple[str, Pen]]
    name: str


def lay_out(chart: Chart, results: Results, name: str) -> ChartLayout:
    """Read a chart's data from the results, and choose its pens, sizes and legend. `name` must be unique on a page."""
    count = len(chart.panels)
    per_row = chart.per_row or (1 if count == 1 else 2 if count in (2, 4) else 3)
    guide_pens = _guide_pens([guide for panel in chart.panels for guide in panel.guides])
    resolver = _Resolver(chart, results)
    resolved = [resolver.panel(panel) for panel in chart.panels]
    keys = {resolver.valued.get(label, label): pen for label, pen in resolver.legend.items()}
    wide = per_row == 1 and (chart.per_row == 1 or sum(1 + len(label) // 32 for label in keys) > MOST_BESIDE)
    width, height = LONE if per_row == 1 and not wide else SIZES[per_row]
    heights = [_height_for_names(series, names, width) or height for series, names in resolved]
    plots = [
        Plot(
            panel,
            series,
            [(guide, guide_pens[guide.label]) for guide in panel.guides],
            names,
            (width, max(heights[index - index % per_row :][:per_row])),
            f"{name}/{index}",
            Typeface.of(results.style),
        )
        for index, (panel, (series, names)) in enumerate(zip(chart.panels, resolved, strict=True))
    ]
    titles = {panel.title for panel in chart.panels}
    legend = [(label, pen) for label, pen in (keys | guide_pens).items() if label and label not in titles]
    return ChartLayout(plots, per_row, wide, legend + (resolver.shades.legend if resolver.shades else []), name)


def _guide_pens(guides: list[Guide]) -> dict[str, Pen]:
    """Return a pen for each label. Limits differ in colour and in width, and other guides in their dashes."""
    labels = list(dict.fromkeys(guide.label for guide in guides if not guide.status))
    limits = {guide.label: LIMIT_PENS[guide.status] for guide in guides if guide.status}
    return limits | {
        label: Pen(MUTED, GUIDE_DASHES[index % len(GUIDE_DASHES)], 0.7) for index, label in enumerate(labels)
    }


def _height_for_names(series: list[Series], names: tuple[list[str], list[str]], width: float) -> float | None:
    """Return the height in inches that fits the names on the y axis, or None if it has none."""
    if not names[1]:
        return None
    marks = {each.mark for each in series}
    if "tiles" in marks:
        return min(1.0 + len(names[1]) * min(0.24, 0.7 * width / max(len(names[0]), 1)), TALLEST)
    per_name = 1.5 * NAME_HEIGHT if "swarm" in marks else NAME_HEIGHT + NEIGHBOUR_HEIGHT * (series[-1].dodge[1] - 1)
    return min(0.55 + per_name * len(names[1]), TALLEST)


class _Resolver:
    """Turns layers into series, and gathers the legend. A label keeps its pen in every panel of the chart."""

    def __init__(self, chart: Chart, results: Results) -> None:
        self.results, self.pens = results, model_pens(results)
        self.legend: dict[str, Pen] = {}
        self.valued: dict[str, str] = {}  # The legend's labels that have a number, with that number added.
        self.by_pens: dict[str, Pen] = {}
        layers = [layer for panel in chart.panels for layer in panel.layers]
        shaded = [row[layer.shade] for layer in layers if layer.shade for row in self.rows(layer)]
        self.shades = Shades.of(chart, shaded) if shaded else None
        by_model = [layer for layer in layers if layer.colour == "model" and not layer.by]
        self.several_models = len({row.get("model") for layer in by_model for row in self.rows(layer)}) > 1
        # Where dashes tell a model's two curves apart, they cannot also tell the models apart.
        self.solid = any(layer.mark == "dashes" for layer in by_model)

    def rows(self, layer: Layer) -> list[Row]:
        return self.results.table_map[layer.table].select(layer.where)

    def display_name(self, key: str, value: Any) -> str:
        """Return a cell as a label: the title of a model or a sample, or else the value."""
        if key == "model" and value in self.results.models:
            return self.results.models[value].title
        if key == "sample" and value in self.results.samples:
            return upper_first(self.results.samples[value].title)
        return "" if value is None else str(value)

    def panel(self, panel: Panel) -> tuple[list[Series], tuple[list[str], list[str]]]:
        """Return a panel's series, and the names on its x and y axes."""
        indices: tuple[dict[str, int], dict[str, int]] = ({}, {})

        def positions(rows: list[Row], key: str, axis: Axis, known: dict[str, int]) -> Floats:
            if axis.names:
                return np.array(
                    [known.setdefault(self.display_name(key, row[key]), len(known)) for row in rows], dtype=float
                )
            return on_axis(np.array([row[key] for row in rows], dtype=float), axis)

        series = []
        for layer in panel.layers:
            value_axis = panel.x if panel.y.names else panel.y
            positions(self.rows(layer), layer.x, panel.x, indices[0])  # names keep the table's order, across series
            positions(self.rows(layer), layer.y, panel.y, indices[1])
            for label, pen, rows in self._groups(layer):
                values = [positions(rows, layer.x, panel.x, indices[0]), positions(rows, layer.y, panel.y, indices[1])]
                values += [positions(rows, end, value_axis, {}) for end in layer.interval or ()]
                amounts = np.array([row[layer.amount] if layer.amount else 1 for row in rows], dtype=float)
                shades = [row[layer.shade] for row in rows if layer.shade]
                colours, texts = self.shades.paint(shades) if self.shades else ([], [])
                drawn = Series(layer.mark, pen, np.array(values), np.nan_to_num(amounts), colours, texts)
                series.append(replace(drawn, label=label, shades=shades))
        return _dodged(series, panel), (list(indices[0]), list(indices[1]))

    def _groups(self, layer: Layer) -> Iterator[tuple[str, Pen, list[Row]]]:
        """Yield the label, pen and rows of each of a layer's series, and add the series to the legend."""
        if layer.colour == "status":
            yield from self._by_status(layer)
            return
        groups: dict[tuple[Any, Any], list[Row]] = {}
        for row in self.rows(layer):
            groups.setdefault((row.get("model"), layer.by and row[layer.by]), []).append(row)
        for (model, value), rows in groups.items():
            title = self.display_name("model", model)
            if layer.by:
                several = len({other for other, _ in groups}) > 1 and layer.by != "model"
                label = self.display_name(layer.by, value)
                if several:
                    label = f"{title}: {label}"
                turn, index = divmod(len(self.by_pens), len(BY_COLOURS))
                pen = self.by_pens.setdefault(
                    label, Pen(BY_COLOURS[index], MODEL_DASHES[(2 * turn) % len(MODEL_DASHES)])
                )
            elif layer.colour != "model":
                label, pen = layer.label, Pen(OTHER_COLOURS[layer.colour % len(OTHER_COLOURS)])
            else:
                label, pen = layer.label or title, self.pens.get(model, Pen(accent(self.results)))
                pen = pen._replace(dashes=()) if self.solid else pen
            drawn = _styled(pen, layer.mark)
            if layer.colour == "model" and not layer.by and self.several_models:
                self.legend.setdefault(title, drawn if layer.mark in ("bars", "spans") else pen)
                self.legend.setdefault(layer.label, _styled(Pen(MUTED), layer.mark))
                label = f"{title}: {layer.label}" if layer.label else title
            elif not layer.shade and (layer.mark != "band" or layer.label):
                self.legend.setdefault(label, drawn)
            if layer.legend_value:
                self.valued[label] = self._with_value(label, layer.legend_value, rows[0])
                label = self.valued[label]
            yield label, drawn, rows

    def _by_status(self, layer: Layer) -> Iterator[tuple[str, Pen, list[Row]]]:
        """Yield a series for each status, from best to worst. A row without one is not drawn."""
        for status, colour in STATUS_FILLS.items():
            if rows := [row for row in self.rows(layer) if row[layer.by or "status"] == status]:
                label = upper_first(status)
                yield label, self.legend.setdefault(label, Pen(colour, (), 5)), rows

    def _with_value(self, label: str, shown: LegendValue, row: Row) -> str:
        """Return a series' label with its number, or as it is if the table has no row for the series."""
        found: list[Row] = self.results.table_map[shown.table].select({key: row[key] for key in shown.match})
        if not found:
            return label
        value = number(found[0][shown.column.key], cast(NumberFormat, shown.column.format))
        return f"{label} ({shown.column.label} {value})"


def on_axis(values: Floats, axis: Axis) -> Floats:
    """Return the values' positions on an axis. On a logarithmic one, they are logarithms to base 10."""
    return np.log10(np.where(values > 0, values, np.nan)) if axis.log else values


def _styled(pen: Pen, mark: Mark) -> Pen:
    """Adapt a pen to a mark. A filled mark gets a thick pen, which is its key in the legend."""
    if mark == "dashes":
        return Pen(pen.colour, (2, 1.5), 0.8)
    if mark == "band":  # pale, and not translucent, which some PDF viewers get wrong
        return Pen(blend(WHITE, pen.colour, 0.18), (), 5)
    return Pen(pen.colour, (), 5) if mark in FILLED else pen


def _dodged(series: list[Series], panel: Panel) -> list[Series]:
    """Put side by side the series that would cover each other at a name, and bars on a numeric axis too."""
    axis = 1 if panel.y.names else 0
    on_lines = any(each.mark == "line" for each in series)  # points must then stay on them
    marks = SIDE_BY_SIDE if (panel.x.names or panel.y.names) and not on_lines else ("bars",)
    for mark in marks:
        indices = [index for index, each in enumerate(series) if each.mark == mark]
        taken = [value for index in indices for value in set(series[index].values[axis])]
        if len(set(taken)) < len(taken):
            for rank, index in enumerate(indices):
                series[index] = replace(series[index], dodge=(rank, len(indices)))
    return series
