"""Descriptions of what the report shows. Each points at a table, and holds no numbers of its own."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from reportgen.formats import NumberFormat

Cell = str | bool | int | float | None
# Rows are kept when each named column holds the value, or one of the values.
Where = dict[str, Cell | list[Cell]]
# A "cutoff" is a probability or points, as the row's `unit` says. A "measure" is written as the row's `metric` is.
CellFormat = NumberFormat | Literal["text", "model", "sample", "status", "cutoff", "measure"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Column(Frozen):
    key: str
    label: str
    format: CellFormat = "text"
    interval: tuple[str, str] | None = None
    blank: bool = False  # an empty cell means "does not apply", not "not evaluable"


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


class Matrices(Exhibit):
    """A two-by-two confusion matrix for each row of a table of tp, fp, fn and tn."""

    type: Literal["matrices"] = "matrices"
    table: str
    where: Where = {}
    index: list[Column]


class Axis(Frozen):
    label: str
    format: NumberFormat = "step"
    low: float | None = None
    high: float | None = None


class Layer(Frozen):
    """A series for each model in the rows, or a single one if it has a label."""

    # "above" and "below" are the halves of a histogram under the plot.
    mark: Literal["line", "dashes", "steps", "points", "above", "below"]
    table: str
    where: Where = {}
    x: str
    y: str
    interval: tuple[str, str] | None = None
    label: str = ""
    # "model" takes the colour of the rows' model; a number picks a colour that no model has.
    colour: Literal["model"] | int = "model"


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


class Facts(Frozen):
    """A short list of names and values."""

    type: Literal["facts"] = "facts"
    items: list[tuple[str, str]]


Block = Annotated[TableView | Matrices | Chart | Facts, Field(discriminator="type")]
