"""Defines a feature's fitted bins, from which its table, its values, its scorecard points and its SQL are made."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from reportgen.data.labels import label_key, spelling
from reportgen.data.options import ColumnUse
from reportgen.data.rows import Rows
from reportgen.features.binning import Binning
from reportgen.features.encoding import digest
from reportgen.options import Label
from reportgen.stats.edges import interval_codes
from reportgen.stats.estimates import Floats, Ints, divide
from reportgen.stats.tally import by_class
from reportgen.stats.woe import weight_of_evidence
from reportgen.workers.once import cached_property


class DerivedInput(NamedTuple):
    """Names a column that a derived column is computed from."""

    written: str  # the column's name in the formula
    name: str  # the column's name in the data
    kind: str  # the column's kind, or "flag" for a number that is only ever 0 or 1


@dataclass(frozen=True)
class Binner:
    """Names one column, and the options to bin it by."""

    options: Binning
    use: ColumnUse
    table: str | None = None  # The name of the spec's [binning] table, if the options come from one.
    case_sensitive: bool = False
    spellings: tuple[str, ...] = ()  # The data's spellings of the column's levels, if some were merged.
    sources: tuple[DerivedInput, ...] = ()  # The columns that it is computed from, if the column is derived.

    @property
    def title(self) -> str | None:
        return self.options.title if self.options.column else None

    def key(self, level: Label) -> str:
        """Return the normalised spelling by which a level is matched."""
        return label_key(level, self.case_sensitive)


@dataclass(frozen=True)
class Bins:
    """Assigns values to bins: missing values first, then the special codes, then by the edges or the levels."""

    binner: Binner
    names: list[str]  # The bins' names: the ordinary bins, then any others, and last the one for missing values.
    ordinary: int  # The number of intervals or level groups, without the special, fallback and missing-value bins.
    edges: list[float] | None = None  # The edges between intervals, or None for a categorical column.
    codes: dict[float, int] = field(default_factory=dict)  # The bin of each numeric special code.
    bin_of_level: dict[str, int] = field(default_factory=dict)  # The bin of each listed level, by its `Binner.key`.
    fallback: int = 0  # The bin of any level that is not in `bin_of_level`.
    # Hashes of the levels that are in the training rows or the spec. Rare names must not be stored.
    seen: frozenset[bytes] = frozenset()
    levels: dict[int, list[str]] = field(default_factory=dict)  # The printable levels in each learned group.
    # Each bin's training cases (`count`) and total weight (`mass`), with non-events in row 0 and events in row 1.
    # Other types of outcome have a single row, and so no event rate or weight of evidence.
    count: Floats = field(default_factory=lambda: np.empty((2, 0)))
    mass: Floats = field(default_factory=lambda: np.empty((2, 0)))

    @property
    def options(self) -> Binning:
        return self.binner.options

    @property
    def column(self) -> str:
        return self.binner.use.name

    @property
    def slot(self) -> str:
        """Return the name of the frame's column that holds the values to bin."""
        return self.binner.use.slot

    @property
    def listed(self) -> dict[str, int]:
        """Return the levels that are matched by name, with their bins, as the spec or the data spells them."""
        named: list[Iterable[Label]] = [*(self.options.groups or {}).values(), *self.levels.values()]
        named.append(self.options.special_bins.values())
        return {spelling(level): self.bin_of_level[self.binner.key(level)] for levels in named for level in levels}

    def bin_codes(self, frame: pd.DataFrame) -> Ints:
        """Return the index of each row's bin."""
        missing = len(self.names) - 1
        if self.edges is None:
            level_codes, keys = level_keys(frame[self.slot], self.binner)
            return np.array([*(self.bin_of_level.get(key, self.fallback) for key in keys), missing], np.int8)[
                level_codes
            ]
        values = frame[self.slot].to_numpy()
        indices = interval_codes(values, self.edges, missing, self.options.closed == "right").view(np.int8)
        for code, index in self.codes.items():
            indices[values == code] = index
        return indices

    def assign(self, frame: pd.DataFrame) -> pd.Series:
        """Return each row's bin as an ordered category."""
        return pd.Series(pd.Categorical.from_codes(self.bin_codes(frame), dtype=self._dtype), index=frame.index)

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(pd.Index(self.names), ordered=True)

    def totals(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the cases and the weight of non-events and events in each bin."""
        indices = self.bin_codes(rows.frame).astype(np.intp)
        if rows.outcome_type != "binary":
            cases, mass = (np.bincount(indices, amounts, len(self.names)) for amounts in (rows.count, rows.mass))
            return cases[None].astype(float), mass[None].astype(float)
        count = by_class(indices, len(self.names), rows.outcome, rows.count)
        return count, by_class(indices, len(self.names), rows.outcome, rows.mass) if rows.rescaled else count

    def counting(self, rows: Rows) -> Self:
        """Return the bins with these rows' totals as their training totals."""
        count, mass = self.totals(rows)
        return replace(self, count=count, mass=mass)

    def unseen(self, rows: Rows) -> int:
        """Return the number of cases whose level the training rows and the spec lack."""
        if self.edges is not None:
            return 0
        level_codes, keys = level_keys(rows.frame[self.slot], self.binner)
        return rows.cases_where(np.array([*(digest(key) not in self.seen for key in keys), False])[level_codes])

    @cached_property
    def filled(self) -> np.ndarray:
        """Return which bins hold training cases."""
        return np.asarray(self.count.any(axis=0))

    @cached_property
    def woe(self) -> Floats:
        """Return each bin's weight of evidence. It is zero, which is neutral, for a bin without training cases."""
        return np.where(self.filled, weight_of_evidence(self.mass, self.count.sum())[0], 0)

    @cached_property
    def iv(self) -> Floats:
        """Return each bin's contribution to the information value."""
        return weight_of_evidence(self.mass, self.count.sum())[1]

    @property
    def event_rate(self) -> Floats:
        return np.asarray(divide(self.mass[1], self.mass.sum(axis=0)))

    @property
    def trend(self) -> Literal["rising", "falling", "mixed", "flat", "grouped"]:
        """Return how the event rate moves over the ordinary bins."""
        steps = np.diff(self.event_rate[: self.ordinary][self.filled[: self.ordinary]]).round(12)
        if not steps.any():
            return "flat"
        if self.edges is None:
            return "grouped"
        return "rising" if (steps >= 0).all() else "falling" if (steps <= 0).all() else "mixed"


def is_flag(values: pd.Series) -> bool:
    """Return whether the values are all 0, 1 or missing."""
    return values.dtype.kind == "f" and bool(((values == 0) | (values == 1) | values.isna()).all())


def level_keys(values: pd.Series, binner: Binner) -> tuple[Ints, list[str]]:
    """Return each row's index among the levels, or -1 if it is missing, and the levels' keys."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy(), [*map(binner.key, values.cat.categories.tolist())]
    codes, levels = pd.factorize(values)
    return codes, [*map(binner.key, levels)]
