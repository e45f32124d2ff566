"""Descriptions of what the report shows. Each points at a table, and holds no numbers of its own."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from reportgen.wording import NumberFormat

Cell = str | bool | int | float | None
# Rows are kept when each named column holds the value, or one of the values.
Where = dict[str, Cell | list[Cell]]
# A "cutoff" is a probability or points, as the row's `unit` says. A "measure" is written as the row's `metric` is.
CellFormat = NumberFormat | Literal["text", "model", "sample", "status", "cutoff", "measure"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Spark(Frozen):
    """A small bar chart in a table's cell, from the rows of another table that agree with the cell's row."""

    table: str
    match: list[str]  # the columns that must agree
    heights: list[str]  # one column, or two to compare: the first is drawn grey, and the second in the accent colour


class Column(Frozen):
    key: str
    label: str
    format: CellFormat = "text"
    interval: tuple[str, str] | None = None
    blank: bool = False  # an empty cell means "does not apply", not "not evaluable"
    spark: Spark | None = None  # drawn in place of a value


def column(
    key: str,
    label: str,
    format: CellFormat = "text",
    *,
    interval: bool | tuple[str, str] = False,
    blank: bool = False,
) -> Column:
    """With `interval=True`, the bounds are the table's `<key>_low` and `<key>_high`."""
    bounds = (f"{key}_low", f"{key}_high") if interval is True else interval or None
    return Column(key=key, label=label, format=format, interval=bounds, blank=blank)


MODEL = column("model", "Model", "model")
SAMPLE = column("sample", "Sample", "sample")


class Exhibit(Frozen):
    caption: str
    basis: str = ""  # the sample and its size
    footnote: str = ""


class TableView(Exhibit):
    """Some rows and columns of a table."""

    type: Literal["table"] = "table"
    table: str
    where: Where = {}
    index: list[Column]
    columns: list[Column]
    across: Column | None = None  # repeats the columns for each value of this one
    transpose: bool = False  # one row for each column
    most_rows: int = 60  # the rest are in the CSV file, and the report says so


class Matrices(Exhibit):
    """A two-by-two confusion matrix for each row of a table of tp, fp, fn and tn."""

    type: Literal["matrices"] = "matrices"
    table: str
    where: Where = {}
    index: list[Column]


class TreeDiagram(Exhibit):
    """A decision tree, from a table of its nodes. The children of node n are 2n and 2n + 1."""

    type: Literal["tree"] = "tree"
    table: str  # with node, depth, leaf, answer, brief, rows and event_rate


class Axis(Frozen):
    label: str
    format: NumberFormat = "step"
    low: float | None = None
    high: float | None = None
    log: bool = False
    # Its values are names, placed as they first appear: from the left, or from the top. A plot grows to fit the
    # names on its y axis. Series that share a name stand side by side, and bars and intervals lie along the other axis.
    names: bool = False


Mark = Literal[
    "line",
    "dashes",
    "steps",  # each height reaches back to the x before
    "stairs",  # each height holds until the next x, as in a survival curve
    "points",  # with whiskers, if there is an interval
    "bars",  # from zero, with whiskers if there is an interval
    "spans",  # bars from one end of the interval to the other, as in a waterfall
    "band",  # the area between the interval's ends
    "cloud",  # a dot for each row of binned counts, sized by `amount` and coloured by `shade`
    "swarm",  # at each name, a stroke as thick as `amount`, coloured by `shade`: a beeswarm from binned counts
    "tiles",  # a heatmap of `shade`, which is printed if there is room
    "above",  # these two are the halves of a histogram under the plot
    "below",
]


class Layer(Frozen):
    """A series for each model in the rows, and for each value of `by`."""

    mark: Mark
    table: str
    where: Where = {}
    x: str
    y: str
    interval: tuple[str, str] | None = None
    label: str = ""
    # "model" takes the colour of the rows' model; a number picks a colour that no model has.
    colour: Literal["model"] | int = "model"
    by: str | None = None  # each of its values gets a colour of its own, and is its series' label
    amount: str | None = None
    shade: str | None = None  # on the chart's `shades`


class Guide(Frozen):
    """A reference line through these points, or else across the plot at `x` or `y`."""

    label: str
    points: list[tuple[float, float]] = []
    x: float | None = None
    y: float | None = None


class Panel(Frozen):
    title: str = ""
    x: Axis
    y: Axis
    layers: list[Layer]
    guides: list[Guide] = []


class Chart(Exhibit):
    type: Literal["chart"] = "chart"
    panels: list[Panel]
    per_row: Literal[1, 2, 3, 4] | None = None  # 1 spans the page; by default it suits the number of panels
    shades: Axis | None = None  # what colour means; two hues if it runs from below zero to above
    shade_ends: tuple[str, str] | None = None  # words for its ends, such as "Low" and "High"; also gives two hues


class Facts(Frozen):
    """A short list of names and values."""

    type: Literal["facts"] = "facts"
    items: list[tuple[str, str]]


Block = Annotated[TableView | Matrices | TreeDiagram | Chart | Facts, Field(discriminator="type")]


def columns_shown(block: Block) -> Iterator[tuple[str, str]]:
    """Yield the table and the key of each column that a table or chart refers to."""
    if isinstance(block, TableView | Matrices):
        columns = list(block.index)
        if isinstance(block, TableView):
            columns += [*block.columns, *filter(None, [block.across])]
        keys = [key for each in columns for key in (each.key, *(each.interval or ()))]
        yield from ((block.table, key) for key in [*keys, *block.where])
    if isinstance(block, Chart):
        for layer in (layer for panel in block.panels for layer in panel.layers):
            optional = filter(None, [layer.by, layer.amount, layer.shade])
            yield from (
                (layer.table, key) for key in [layer.x, layer.y, *(layer.interval or ()), *optional, *layer.where]
            )
