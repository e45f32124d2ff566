"""Resolves a chart's description into series with their data and pens, ready to draw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.exhibits import Chart, Guide, Layer, Panel
from reportgen.render.theme import GUIDE_DASHES, MUTED, OTHER_COLOURS, Pen, model_pens
from reportgen.results import Results

# Width and height in inches, by the number of panels that share a row of the page.
SIZES = {1: (4.5, 2.3), 2: (3.3, 2.55), 3: (2.2, 2.1)}


@dataclass(frozen=True)
class Series:
    mark: str
    label: str
    pen: Pen
    values: NDArray[np.float64]  # rows of x and y, then of the interval's ends if there is one


@dataclass(frozen=True)
class Plot:
    panel: Panel
    series: list[Series]
    guides: list[tuple[Guide, Pen]]
    size: tuple[float, float]
    name: str  # unique in the document


@dataclass(frozen=True)
class Figure:
    plots: list[Plot]
    per_row: int
    legend: list[tuple[str, Pen]]


def lay_out(chart: Chart, results: Results, name: str) -> Figure:
    count = len(chart.panels)
    per_row = 1 if count == 1 else 2 if count in (2, 4) else 3
    labels = list(dict.fromkeys(guide.label for panel in chart.panels for guide in panel.guides))
    guide_pens = {label: Pen(MUTED, GUIDE_DASHES[place % len(GUIDE_DASHES)], 0.7) for place, label in enumerate(labels)}
    plots = [
        Plot(
            panel,
            [series for layer in panel.layers for series in _series(layer, results)],
            [(guide, guide_pens[guide.label]) for guide in panel.guides],
            SIZES[per_row],
            f"{name}-{place}",
        )
        for place, panel in enumerate(chart.panels)
    ]
    titles = {panel.title for panel in chart.panels}
    legend = {series.label: series.pen for plot in plots for series in plot.series if series.label not in titles}
    return Figure(plots, per_row, [*legend.items(), *guide_pens.items()])


def _series(layer: Layer, results: Results) -> list[Series]:
    rows = results.table_map[layer.table].select(layer.where)
    keys = [layer.x, layer.y, *(layer.interval or ())]
    found = []
    for model in dict.fromkeys(str(row.get("model")) for row in rows):
        values = np.array([[row[key] for key in keys] for row in rows if str(row.get("model")) == model], dtype=float).T
        if layer.colour == "model":
            label, pen = layer.label or results.models[model].title, model_pens(results)[model]
        else:
            label, pen = layer.label, Pen(OTHER_COLOURS[layer.colour % len(OTHER_COLOURS)])
        if layer.mark == "dashes":
            pen = Pen(pen.colour, (2, 1.5), 0.8)
        elif layer.mark in ("above", "below"):
            pen = pen._replace(width=5)
        found.append(Series(layer.mark, label, pen, values))
    return found
