"""A table of cells as they were found, before any column has a type."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from reportgen.data.labels import name_key
from reportgen.data.numbers import Mark, evident_mark
from reportgen.errors import listing, mistake


@dataclass
class Sheet:
    name: str
    cells: pd.DataFrame  # its index numbers the records from 0, blank ones included
    locate: Callable[[int], str]  # a record's number -> "loans.csv, line 17"
    separator: str = ","
    sha256: str | None = None
    reading: list[str] = field(default_factory=list)  # how it was read, for the pack

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs just in case or spacing."""
        if name in self.cells.columns:
            return name
        similar = self._by_key.get(name_key(name), [])
        return similar[0] if len(similar) == 1 else None

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self.cells.columns:
            by_key.setdefault(name_key(name), []).append(name)
        return by_key

    @cached_property
    def decimal_mark(self) -> Mark | None:
        """What the file as a whole shows, for columns that could be read either way."""
        if self.separator == ",":
            return "."
        spread = self.cells.iloc[:: max(len(self.cells) // 500, 1)]
        return evident_mark(spread.to_numpy().ravel())


def refuse_repeats(names: list[str], source: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise mistake(source, f"more than one column is called {listing(repeated)}. Give each its own name.")


def from_frame(frame: pd.DataFrame) -> Sheet:
    names = [str(name).strip() for name in frame.columns]
    refuse_repeats(names, "data")
    if frame.empty:
        raise mistake("data", "the DataFrame is empty.")
    cells = frame.set_axis(names, axis="columns").reset_index(drop=True)
    return Sheet("DataFrame", cells, lambda record: f"DataFrame, row {frame.index[record]}")
