"""Bins from hand-set edges or groups of levels. One object makes both the printed table and the feature."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.data.labels import label_key
from reportgen.data.options import Use
from reportgen.errors import quote
from reportgen.formats import plain
from reportgen.options import Label, Options, Some

MISSING = "Missing"
MOST_BINS = 50


class Binning(Options):
    """Makes a categorical feature of this table's name, for the models that name it."""

    column: str
    """The column to bin. Its missing values always get their own bin."""
    edges: Some[float] | None = Field(default=None, max_length=MOST_BINS - 2)
    """For a numeric column: the rising edges between bins."""
    closed: Literal["right", "left"] = "right"
    """With "right", a value on an edge falls in the bin below it."""
    groups: dict[str, Some[Label]] | None = Field(default=None, min_length=1, max_length=MOST_BINS - 2)
    """For a categorical column: each bin's name and its levels."""
    other: str = "Other"
    """The bin for levels that no group lists. It may be one of the groups."""
    title: str | None = None
    """Words to print in place of its name."""
    comment: str = ""
    """The author's remarks, printed with its table."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.edges is None) == (self.groups is None):
            raise ValueError("give either edges or groups.")
        if misplaced := self.given("other" if self.edges else "closed"):
            raise ValueError(f"found {misplaced[0]}, which goes with {'groups' if self.edges else 'edges'}.")
        if self.edges and self.edges != sorted(self.edges):
            raise ValueError(f"found edges = {quote(self.edges)}; list them from low to high.")
        if MISSING in [*(self.groups or []), self.other]:
            raise ValueError(f'the bin "{MISSING}" is kept for missing values; choose another name.')
        return self

    def use(self, name: str = "") -> Use:
        return Use(f"binning.{name}.column", self.column, "number" if self.edges else "auto")

    def bins(self, case_sensitive: bool) -> "Bins":
        """Raises ValueError if a level is in two groups."""
        if self.edges:
            return Bins(self, [*interval_names(self.edges, self.closed), MISSING], {}, case_sensitive)
        homes: dict[str, int] = {}
        for place, levels in enumerate((self.groups or {}).values()):
            for level in levels:
                if homes.setdefault(label_key(level, case_sensitive), place) != place:
                    raise ValueError(f"found {quote(level)} in two groups; a level belongs to one.")
        return Bins(self, list(dict.fromkeys([*(self.groups or []), self.other, MISSING])), homes, case_sensitive)


def interval_names(edges: list[float], closed: str) -> list[str]:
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


@dataclass(frozen=True)
class Bins:
    options: Binning
    names: list[str]  # the last is for missing values
    homes: dict[str, int]  # a level's key -> its bin
    case_sensitive: bool

    def assign(self, frame: pd.DataFrame) -> pd.Series:
        values, missing = frame[self.options.use().slot], len(self.names) - 1
        if self.options.edges:
            side: Literal["left", "right"] = "left" if self.options.closed == "right" else "right"
            codes = np.where(values.isna(), missing, np.searchsorted(self.options.edges, values, side=side))
        else:
            places, levels = pd.factorize(values)
            other = self.names.index(self.options.other)
            homes = [self.homes.get(label_key(level, self.case_sensitive), other) for level in levels]
            codes = np.array([*homes, missing])[places]
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(self.names), ordered=True), index=frame.index)

    def absent_levels(self, frames: list[pd.DataFrame]) -> list[Label]:
        """Levels that the groups list and the data never holds: probably slips of the pen."""
        listed = [level for levels in (self.options.groups or {}).values() for level in levels]
        found = (level for frame in frames if listed for level in frame[self.options.use().slot].dropna().unique())
        keys = {label_key(level, self.case_sensitive) for level in found}
        return [level for level in listed if label_key(level, self.case_sensitive) not in keys]
