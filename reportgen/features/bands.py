"""Bands of a number, or levels of a category, for describing cases. They ignore the outcome, and name nobody."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.data.labels import in_order, label_key, spelling
from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.features.binning import MISSING, interval_names
from reportgen.stats.edges import as_printed, edges_near, interval_places
from reportgen.stats.estimates import Floats, Ints

OTHER = "Other levels"
MOST_LEVELS = 50


@dataclass(frozen=True)
class Intervals:
    """A value on an edge falls in the band below it."""

    edges: list[float]

    @cached_property
    def names(self) -> list[str]:
        """The last is for missing values."""
        return [*interval_names(self.edges, "right"), MISSING]

    def codes(self, values: pd.Series) -> Ints:
        return interval_places(values.to_numpy(), self.edges, len(self.names) - 1)


@dataclass(frozen=True)
class Levels:
    levels: list[str]

    @cached_property
    def names(self) -> list[str]:
        """The last two are for all other levels and for missing values. A real level keeps a name of its own."""
        return [*(f'"{level}"' if level in (OTHER, MISSING) else level for level in self.levels), OTHER, MISSING]

    def codes(self, values: pd.Series) -> Ints:
        places, found = _factorized(values)
        exact = {level: place for place, level in enumerate(self.levels)}
        alike = {label_key(level): place for level, place in exact.items()}
        other = len(self.levels)
        homes = [exact.get(level, alike.get(label_key(level), other)) for level in found]
        return np.array([*homes, other + 1], np.uint8)[places]


Bands = Intervals | Levels


def _factorized(values: pd.Series) -> tuple[Ints, list[str]]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy(), list(values.cat.categories)
    places, found = pd.factorize(values)
    return places, [*map(spelling, found)]


def common_levels(columns: Sequence[tuple[pd.Series, Rows]], most: int = MOST_LEVELS) -> Levels:
    """The levels that are safe to print, over all these samples: a rare one may be a person's name."""
    counted = []
    for values, rows in columns:
        places, found = _factorized(values)
        counted.append(pd.Series(np.bincount(places.astype(np.intp) + 1, rows.count, len(found) + 1)[1:], found))
    cases = pd.concat(counted).groupby(level=0, sort=False).sum()
    values = columns[0][0]
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    if categorical and values.cat.ordered and len(cases) <= 250:  # bins, which the spec named
        return Levels([level for level in cases.index if level != MISSING])
    least = max(FEW_CASES, 0.01 * cases.sum() * (np.count_nonzero(cases) > MOST_LEVELS))
    common = cases[cases >= least]
    if len(common) > most:
        common = common[common > common.nlargest(most + 1).iloc[-1]]
    return Levels(list(common.index) if categorical else in_order(common.index))


def learn_bands(columns: Sequence[tuple[pd.Series, Rows]], bins: int, slack: float = 0.02, few: int = 0) -> Bands:
    """Numbers are cut at quantiles of the first sample, unless they take only a few round values there.

    Rounding may move an edge by `slack` of a band's weight. Values are few up to `bins` or `few`.
    """
    values, rows = columns[0]
    if values.dtype.kind != "f":
        return common_levels(columns)
    numbers: Floats = values.to_numpy()
    mass = rows.mass if np.ptp(rows.count) or rows.weighted else None
    if not (known := np.isfinite(numbers)).all():
        numbers, mass = numbers[known], None if mass is None else mass[known]
    # The first few cases usually show that there are many values, and spare a pass over them all.
    few = max(few, bins)
    if len(pd.unique(numbers[:1000])) <= few and len(distinct := pd.unique(numbers)) <= few:
        own = common_levels(columns[:1]).levels
        if 0 < len(own) == len(distinct) and (distinct.round(4) == distinct).all():
            wider = common_levels(columns).levels
            return Levels(wider if len(wider) <= 2 * few and set(own) <= set(wider) else own)
        if len(own) == len(distinct) == 1:
            return Levels(own)
    # No band may be so narrow that its edges give one case's value away.
    bins = min(bins, rows.cases_where(known) // FEW_CASES)
    if bins < 2:
        return Intervals([])
    return Intervals(edges_near(*_distinct(numbers, mass), np.arange(1, bins) / bins, slack / bins).tolist())


def closed_at_heaps(bands: Intervals, columns: Sequence[tuple[pd.Series, Rows]], share: float) -> Intervals:
    """With a further band for later cases beyond a floor or cap that holds this share of the first sample.

    An open band would hide it if the zeros became -999.
    """
    (values, rows), *others = columns
    numbers, edges = values.to_numpy(), set(bands.edges)
    if not (others and edges):
        return bands
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    step = min(10 ** np.floor(np.log10(high - low) - 3), 1)
    for end, edge, beyond in ((low, low - step, np.less_equal), (high, high, np.greater)):
        if rows.cases_where(numbers == end) >= max(share * rows.cases, FEW_CASES) and any(
            its.cases_where(beyond(later.to_numpy(), edge)) >= FEW_CASES for later, its in others
        ):
            edges.update(as_printed(np.array([edge])).tolist())
    return Intervals(sorted(edges))


def _distinct(numbers: Floats, mass: Floats | None) -> tuple[Floats, Floats]:
    if mass is None:  # sorting the values is several times quicker than finding their order
        ascending, cases = np.unique(numbers, return_counts=True)
        return ascending, cases.astype(float)
    ascending, place = np.unique(numbers, return_inverse=True)
    return ascending, np.bincount(place, mass).astype(float)
