"""Declares the spec's [binning] tables."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from reportgen.data.labels import label_key
from reportgen.data.options import ColumnUse, uses_of
from reportgen.errors import quote
from reportgen.options import Distinct, Label, NonEmptyList, Options
from reportgen.options.report import Prose
from reportgen.stats.partition import Trend
from reportgen.wording import plain

MISSING = "Missing"
UNSEEN = "Unseen levels"
MOST_BINS = 50
MOST_SPECIAL = 20
# The keys that each way of binning takes, beyond those that all do.
KEYS = {
    "edges": ["edges", "closed"],
    "groups": ["groups", "other"],
    'method = "optimal"': ["method", "closed", "max_bins", "min_share", "min_events", "trend", "unseen"],
    'method = "quantile"': ["method", "closed", "bins", "max_bins", "min_share", "unseen"],
    'method = "width"': ["method", "closed", "bins", "max_bins", "min_share", "unseen"],
}


class BinLimits(Options):
    max_bins: int = Field(default=8, ge=2, le=MOST_BINS - 2)
    """The most bins to learn, apart from those for missing values and special codes."""
    min_share: float | None = Field(default=None, ge=0, le=0.5)
    """The least share of the training cases, unweighted, in an optimal bin or a group of categories. Without it: 5%;
    but if fewer than that differ from the commonest value, as with a rare flag, a quarter of those and 30 cases."""
    min_events: int = Field(default=0, ge=0, le=10**12)
    """The fewest events, and the fewest non-events, in an optimal bin."""
    trend: Trend = "auto"
    """How the event rate must move as a number rises. "auto" takes the better of "rising" and "falling"."""
    unseen: Literal["neutral", "riskiest", "missing"] = "neutral"
    """Where a level that training rows lack goes. "neutral" is with the rare levels if there are any, and otherwise
    a WoE of zero. The others are the group with the highest event rate, and the bin for missing values."""


class Binning(BinLimits):
    """Makes a categorical feature of this table's name, for the models that name it and for scorecards."""

    column: str | None = None
    """The column to bin. Its missing values always get their own bin."""
    columns: NonEmptyList[str] | Literal["all"] | None = None
    """Several columns to bin alike, or "all" for the default features. A model that names the table gets them all."""
    method: Literal["optimal", "quantile", "width"] = "optimal"
    """Without edges or groups, bins are learned: of most information value, of equal size, or of equal width.
    Categories are always grouped by event rate."""
    bins: int | None = Field(default=None, ge=2, le=MOST_BINS - 2)
    """For "quantile" and "width": the number of bins to aim for. The default is max_bins."""
    edges: NonEmptyList[float] | None = Field(default=None, max_length=MOST_BINS - 2)
    """For a numeric column: the rising edges between bins."""
    closed: Literal["right", "left"] = "right"
    """With "right", a value on an edge falls in the bin below it."""
    groups: dict[str, NonEmptyList[Label]] | None = Field(default=None, min_length=1, max_length=MOST_BINS - 2)
    """For a categorical column: each bin's name and its levels."""
    other: str = "Other"
    """The bin for levels that no group lists. It may be one of the groups."""
    special: Annotated[Distinct[Label] | dict[str, Label], Field(max_length=MOST_SPECIAL)] = []
    """Codes that each get a bin of their own: [-1, -2], or with names, { "No file" = -1 }."""
    title: str | None = None
    """Words to print in place of its name."""
    comment: Prose = ""
    """The author's remarks, printed with its table."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.column is None) == (self.columns is None):
            raise ValueError("give either column or columns.")
        if self.edges and self.groups:
            raise ValueError("give either edges or groups.")
        way = "edges" if self.edges else "groups" if self.groups else f'method = "{self.method}"'
        for key in self.given(*(key for keys in KEYS.values() for key in keys if key not in KEYS[way])):
            if key == "bins" and self.learned:
                raise ValueError(f"found bins with {way}, which chooses their number; set max_bins.")
            owners = " or ".join(other for other, keys in KEYS.items() if key in keys)
            raise ValueError(
                f"found {key}, which goes with {'neither edges nor groups' if key == 'method' else owners}."
            )
        if self.edges and self.edges != sorted(self.edges):
            raise ValueError(f"found edges = {quote(self.edges)}; list them from low to high.")
        if MISSING in [*(self.groups or []), self.other, *self.special_bins]:
            raise ValueError(f'the bin "{MISSING}" is kept for missing values; choose another name.')
        named = interval_names(self.edges, self.closed) if self.edges else [*(self.groups or []), self.other]
        if self.edges and len(set(named)) < len(named):
            raise ValueError("found edges that agree in their first 15 digits; keep one of them.")
        if taken := [name for name in self.special_bins if name in named]:
            raise ValueError(f"found {quote(taken[0])} as the name of two bins; choose another for one.")
        if len({label_key(code, True) for code in self.special_bins.values()}) < len(self.special):
            raise ValueError(f"found special = {quote(self.special)}; list each code once.")
        return self

    @property
    def learned(self) -> bool:
        """Return whether the bins are learned from data, and not listed in the spec."""
        return not (self.edges or self.groups)

    @property
    def special_bins(self) -> dict[str, Label]:
        """Return the special codes by the names of their bins."""
        if isinstance(self.special, dict):
            return self.special
        return {f"Special: {code if isinstance(code, str) else label_key(code)}": code for code in self.special}

    def uses(self, name: str) -> list[ColumnUse]:
        """Return the columns that the table [binning.<name>] names."""
        if self.column is not None:
            return [ColumnUse(f"binning.{name}.column", self.column)]
        return uses_of(f"binning.{name}.columns", self.columns if isinstance(self.columns, list) else [])

    def group_of_level(self, case_sensitive: bool) -> dict[str, int]:
        """Return the index of the group that lists each level, by its key. Raises ValueError if one is in two."""
        group_of_level: dict[str, int] = {}
        for index, levels in enumerate((self.groups or {}).values()):
            for level in levels:
                if group_of_level.setdefault(label_key(level, case_sensitive), index) != index:
                    raise ValueError(f"found {quote(level)} in two groups; a level belongs to one.")
        for code in self.special_bins.values():
            if label_key(code, case_sensitive) in group_of_level:
                raise ValueError(f"found {quote(code)} in a group and in special; a level belongs to one.")
        return group_of_level


def interval_names(edges: list[float], closed: str) -> list[str]:
    """Return the names of the bins between these edges.

    >>> interval_names([10, 20], "right")
    ['up to 10', 'over 10 to 20', 'over 20']
    """
    if not edges:
        return ["Any value"]
    ends = [plain(edge) for edge in edges]
    if closed == "right":
        return [
            f"up to {ends[0]}",
            *(f"over {low} to {high}" for low, high in pairwise(ends)),
            f"over {ends[-1]}",
        ]
    return [
        f"under {ends[0]}",
        *(f"{low} to under {high}" for low, high in pairwise(ends)),
        f"{ends[-1]} and over",
    ]
