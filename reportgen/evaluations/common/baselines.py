"""The reference's bins and shares, against which the PSI of a sample or a period is computed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.labels import name_key
from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Row, rows_of
from reportgen.evaluations.common.ranges import Range
from reportgen.evaluations.common.slices import Slice
from reportgen.evaluations.evidence import Scored
from reportgen.features.bands import Bands, Intervals, Levels, quantile_bands
from reportgen.stats.estimates import Bools, Ints
from reportgen.stats.stability import BinClustering, Distribution, Shift, shift

SHARES_TABLE = "shares"
SCORE_SHIFT = "the scores have shifted"
TOO_FEW_VALUES = "its values are too few, or each too rare, to make bins"
CLEARLY_OUTSIDE = 0.001  # Below this p-value, the cases beyond the reference's range are not put down to chance.
LEAST_NEAR_GUESS = 0.1  # a guessed end is trusted only if this share of the outer bin is still within it


class Variable(NamedTuple):
    """The thing whose stability is measured: a model's score with its unit, or else a feature."""

    model: str | None = None
    feature: str | None = None
    unit: str | None = None

    @property
    def key(self) -> "Variable":
        """Return the variable in a form that matches however a file spells the name of the feature."""
        return self._replace(feature=self.feature and name_key(self.feature))


def printed_scores(scored: Scored | Slice) -> pd.Series:
    """Return each row's score on the scale that the pack prints."""
    return pd.Series(scored.scale.printed(scored.risk), copy=False)


def distribution(codes: Ints, bands: Bands, rows: Rows, chosen: Ints | slice = slice(None)) -> Distribution:
    """Return the shares of the chosen rows in each band. `codes` has one entry for each chosen row."""
    weight = rows.weight[chosen] if rows.weighted else None
    cluster = None if rows.cluster is None else rows.cluster[chosen]
    return Distribution.of(codes, len(bands.names), rows.count[chosen], weight, cluster)


def _clustering_columns(clustering: BinClustering | None) -> dict[str, Any]:
    """Return the columns in which a pack stores how its cases are clustered. `restored_clustering` reads them."""
    correlation, size, unevenness, degrees = clustering or (None, 1, None, None)
    return {"group_size": size, "group_correlation": correlation, "unevenness": unevenness, "group_degrees": degrees}


def restored_clustering(bins: Sequence[Row]) -> BinClustering | None:
    """Return the clustering that an earlier pack stores with one variable's bins, or None if it has none."""
    if bins[0].get("group_size", 1) == 1:
        return None
    names = ("group_correlation", "group_size", "unevenness", "group_degrees")
    correlation, *scalars = (np.array([row[name] for row in bins], dtype=float) for name in names)
    return BinClustering(correlation, *(float(values[0]) for values in scalars))


class Outside(NamedTuple):
    """The share of a sample that lies beyond the range of the reference, and its p-value."""

    share: float = 0
    p_value: float = 1
    # True if the range was guessed and most of an outer bin is beyond it, so the guess may be wrong.
    unsure: bool = False


@dataclass(frozen=True)
class Baseline:
    """A variable's bins, with one sample's shares in them and its range."""

    bands: Bands
    shares: Distribution
    range: Range = field(default_factory=Range)

    @classmethod
    def learn(cls, columns: Sequence[tuple[pd.Series, Rows]], bins: int) -> "Baseline":
        """Learn quantile bins from the first sample. The others only show which new levels need a bin."""
        return cls.of(quantile_bands(columns, bins), *columns[0])

    @classmethod
    def of(cls, bands: Bands, values: pd.Series, rows: Rows) -> "Baseline":
        """Return the baseline of a sample in the given bins."""
        ends = Range.of(values, rows, bands.edges) if isinstance(bands, Intervals) else Range()
        return cls(bands, distribution(bands.codes(values), bands, rows), ends)

    def shift(self, current: Distribution) -> Shift:
        """Return the PSI and its test. They are undefined if all values share one bin, when zero would mean nothing."""
        moved = shift(self.shares, current)
        one_bin = not (self.bands.edges if isinstance(self.bands, Intervals) else self.bands.levels)
        return moved.undefined() if one_bin and self.shares.cases[0] and current.cases[0] else moved

    def extended_for(self, values: pd.Series, rows: Rows) -> tuple["Baseline", Outside]:
        """Return the baseline with any further bins that these values need, and the share still beyond its range.

        An open outer bin would hide it if zeros became -999. So cases beyond the range get a bin if the range ends
        in a floor or a cap, or if they are most of the outer bin.
        """
        if not isinstance(self.bands, Intervals) or not self.bands.edges:
            return self, Outside()
        numbers, edges = values.to_numpy(), self.bands.edges
        baseline, unbinned, unsure = self, np.zeros(len(numbers), bool), False
        for above, end, beyond in zip((False, True), self.range, self.range.beyond(values), strict=True):
            if (cases := rows.cases_where(beyond)) < FEW_CASES:
                continue
            outer = rows.cases_where(numbers > edges[-1] if above else numbers <= edges[0])
            in_outer_bin = end.bound > edges[-1] if above else end.bound < edges[0]
            most = 2 * cases >= outer and self._outside(beyond, rows).p_value < CLEARLY_OUTSIDE
            if end.guessed and outer - cases < LEAST_NEAR_GUESS * outer:
                unsure = True
            elif in_outer_bin and (end.heaped or most):
                baseline = baseline._with_bin_beyond(end.bound, above)
            else:
                unbinned |= beyond
        return baseline, (self._outside(unbinned, rows) if unbinned.any() else Outside())._replace(unsure=unsure)

    def _outside(self, beyond: Bools, rows: Rows) -> Outside:
        """Return the share of the rows that are beyond the range, tested against a reference that has none."""
        before = self.shares.with_empty_bin(len(self.shares.cases)).last_against_the_rest()
        now = Distribution.of(
            beyond.view(np.uint8), 2, rows.count, rows.weight if rows.weighted else None, rows.cluster
        )
        return Outside(float(now.share[1]), shift(before, now).p_value)

    def _with_bin_beyond(self, bound: float, above: bool) -> "Baseline":
        """Return the baseline with a further bin beyond this bound, in which the reference has no cases."""
        assert isinstance(self.bands, Intervals)
        edges, printed = self.bands.edges, self.bands.printed
        if above:
            bands = Intervals([*edges, bound + 1e-12 * abs(bound)], [*printed, float(f"{bound:.6g}")])
        else:
            bands = Intervals([bound, *edges], [bound, *printed])
        return replace(self, bands=bands, shares=self.shares.with_empty_bin(-1 if above else 0))

    def stored(self, variable: Variable, sample: str | None, reference: bool, origin: str = "") -> Iterator[Row]:
        """Yield a row for each bin, for a later pack to read. `origin` names an earlier pack's cases."""

        def padded(values: Sequence[Any]) -> list[Any]:
            return [*values, *[None] * (len(shares.cases) - len(values))]

        bands, shares = self.bands, self.shares
        return rows_of(
            **variable._asdict(),
            sample=sample,
            reference=reference,
            bin=bands.names,
            edge=padded(bands.edges if isinstance(bands, Intervals) else []),
            printed_edge=padded(bands.printed if isinstance(bands, Intervals) else []),
            level=padded(bands.levels if isinstance(bands, Levels) else []),
            rows=shares.cases.round().astype(int),
            share=shares.share,
            square=shares.square,
            **_clustering_columns(shares.clustering),
            **self.range.columns(),
            origin=origin or None,
        )
