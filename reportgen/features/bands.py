"""Groups a column into bands or levels for descriptive tables, ignoring the outcome and disclosing no individual."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import cast

import numpy as np
import pandas as pd

from reportgen.data.labels import in_order, spelling, value_key
from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.features.binning import MISSING, interval_names
from reportgen.stats.edges import DIGITS, cuts_of, edges_near, interval_codes, roundest
from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.quantiles import quantiles
from reportgen.workers.once import cached_property

OTHER = "Other levels"
MOST_LEVELS = 50


@dataclass(frozen=True)
class Intervals:
    """Divides a number into bands. A value on an edge falls in the band below it."""

    edges: list[float]
    rounded: list[float] | None = None  # The edges as they are printed, or None if they are printed exactly.

    @property
    def printed(self) -> list[float]:
        return self.rounded or self.edges

    @cached_property
    def names(self) -> list[str]:
        """Return the bands' names. The last is for missing values."""
        return [*interval_names(self.printed, "right"), MISSING]

    def codes(self, values: pd.Series) -> Ints:
        """Return each value's index in `names`."""
        return interval_codes(values.to_numpy(), self.edges, len(self.names) - 1)


@dataclass(frozen=True)
class Levels:
    """Divides a category into the listed levels, all other levels, and missing values."""

    levels: list[str]

    @cached_property
    def names(self) -> list[str]:
        """Return the levels' names, then those for other levels and missing values. A clashing level is quoted."""
        return [*(f'"{level}"' if level in (OTHER, MISSING) else level for level in self.levels), OTHER, MISSING]

    def codes(self, values: pd.Series) -> Ints:
        """Return each value's index in `names`."""
        codes, present = _factorized(values)
        exact = {level: index for index, level in enumerate(self.levels)}
        alike = {value_key(level): index for level, index in exact.items()}
        other = len(self.levels)
        indices = [exact.get(level, alike.get(value_key(level), other)) for level in present]
        return np.array([*indices, other + 1], np.uint8)[codes]


Bands = Intervals | Levels


def _factorized(values: pd.Series) -> tuple[Ints, list[str]]:
    """Return each row's level index, or -1 if it is missing, and the levels as text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        coded = cast("pd.Categorical", values.array)  # several times quicker than the `cat` accessor
        return coded.codes, coded.categories.tolist()
    codes, levels = pd.factorize(values)
    return codes, [*map(spelling, levels)]


def common_levels(columns: Sequence[tuple[pd.Series, Rows]], most: int = MOST_LEVELS) -> Levels:
    """Return the levels that are safe to print, over all these samples. A rare one may be a person's name."""
    counted: dict[str, list[float]] = {}
    for values, rows in columns:
        codes, levels = _factorized(values)
        for level, holders in zip(levels, rows.holders(codes, len(levels)).tolist(), strict=True):
            counted.setdefault(level, []).append(holders)
    # In a panel, the same person may be in every sample.
    combine = sum if all(rows.person is None for _, rows in columns) else max
    cases = np.array([*map(combine, counted.values())])
    values = columns[0][0]
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    if categorical and values.cat.ordered and len(cases) <= 250:  # ordered bins are safe to print
        return Levels([level for level in counted if level != MISSING])
    least = max(FEW_CASES, 0.01 * cases.sum()) if np.count_nonzero(cases) > MOST_LEVELS else FEW_CASES
    is_common = cases >= least
    if is_common.sum() > most:
        is_common = cases > np.sort(cases)[-most - 1]
    common = list(compress(counted, is_common))
    return Levels(common if categorical else in_order(common))


def learn_bands(columns: Sequence[tuple[pd.Series, Rows]], bins: int, slack: float = 0.02, few: int = 0) -> Bands:
    """Return bands with round edges near the first sample's quantiles, or levels for a discrete column.

    `columns` pairs each sample's values with its rows. Rounding may move an edge by the share `slack` of a band's
    weight. A number is discrete if it takes at most `max(bins, few)` round values.
    """
    if levels := _as_levels(columns, max(few, bins)):
        return levels
    ascending, mass, cases = _distinct(*columns[0])
    if (bins := _safe_bins(bins, cases)) < 2:
        return Intervals([])
    return Intervals(edges_near(ascending, mass, np.arange(1, bins) / bins, slack / bins).tolist())


def quantile_bands(columns: Sequence[tuple[pd.Series, Rows]], bins: int) -> Bands:
    """Cut numbers exactly at the first sample's quantiles (type 7), and round only the names of the bands.

    A category, or a number with no more than `bins` round values, gives levels instead.
    """
    if levels := _as_levels(columns, bins):
        return levels
    ascending, mass, cases = _distinct(*columns[0])
    if (bins := _safe_bins(bins, cases)) < 2 or len(ascending) < 2:
        return Intervals([])
    edges = quantiles(ascending, mass, cases, np.arange(1, bins) / bins)
    edge_positions, first = np.unique(cuts_of(ascending, edges), return_index=True)
    useful = edge_positions < len(ascending)
    if not useful.any():  # every quantile is the highest value
        return Intervals(roundest(ascending[-2:-1], ascending[-1:]).tolist())
    edges, edge_positions = edges[first[useful]], edge_positions[useful]
    # A tie on an edge must stay below it when a later file spells the value with a rounding error.
    nudged_edges = edges + np.minimum(1e-12 * abs(edges), (ascending[edge_positions] - edges) / 2)
    return Intervals(nudged_edges.tolist(), _rounded(edges, ascending[0], ascending[-1]))


def _rounded(edges: Floats, low: float, high: float) -> list[float]:
    """Round each edge to the fewest digits that move it by no more than a fiftieth of a neighbouring band."""
    widths = np.diff(np.r_[low, edges, high])
    widths[widths == 0] = np.inf
    rounded = []
    for edge, width in zip(edges.tolist(), np.minimum(widths[:-1], widths[1:]), strict=True):
        tried = (float(f"{edge:.{digits}g}") for digits in range(1, DIGITS + 1))
        rounded.append(next((candidate for candidate in tried if abs(candidate - edge) <= width / 50), edge))
    return rounded


def _as_levels(columns: Sequence[tuple[pd.Series, Rows]], few: int) -> Levels | None:
    """Return the levels of a category, or of a number that takes up to `few` round values in the first sample."""
    values = columns[0][0]
    if values.dtype.kind != "f":
        return common_levels(columns)
    numbers: Floats = values.to_numpy()
    # The first few cases usually show that there are many values, and spare a pass over them all.
    if len(_finite_values(numbers[:1000])) > few or len(distinct := _finite_values(numbers)) > few:
        return None
    first_levels = common_levels(columns[:1]).levels
    if 0 < len(first_levels) == len(distinct) and (distinct.round(4) == distinct).all():
        wider = common_levels(columns).levels
        return Levels(wider if len(wider) <= 2 * few and set(first_levels) <= set(wider) else first_levels)
    return Levels(first_levels) if len(first_levels) == len(distinct) == 1 else None


def _finite_values(numbers: Floats) -> Floats:
    return np.asarray(pd.unique(numbers[np.isfinite(numbers)]))


def _safe_bins(bins: int, cases: int) -> int:
    """Limit the number of bands, so that none is narrow enough for its edges to give one case's value away."""
    return min(bins, cases // FEW_CASES)


def _distinct(values: pd.Series, rows: Rows) -> tuple[Floats, Floats, int]:
    """Return the distinct numbers in ascending order, the weight at each, and the cases that have a number."""
    numbers: Floats = values.to_numpy()
    known = np.isfinite(numbers)
    chosen = slice(None) if known.all() else known
    if np.ptp(rows.count) or rows.weighted:
        ascending, code = np.unique(numbers[chosen], return_inverse=True)
        mass = np.bincount(code, rows.mass[chosen])
    else:  # sorting the values is several times quicker than finding their order
        ascending, mass = np.unique(numbers[chosen], return_counts=True)
    return ascending, mass.astype(float), rows.cases_where(known)
