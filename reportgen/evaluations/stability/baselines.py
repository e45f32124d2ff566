"""The bins and shares that a sample is compared with: learned here, or read from an earlier pack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError

from reportgen.data.labels import name_key
from reportgen.data.rows import Rows
from reportgen.draft import Row, rows_of
from reportgen.errors import not_among, quote
from reportgen.evaluations.evidence import Scored
from reportgen.evaluations.slices import Slice
from reportgen.features.bands import Bands, Intervals, Levels, closed_at_heaps, learn_bands
from reportgen.results import Results
from reportgen.stats.estimates import Ints
from reportgen.stats.stability import Distribution

TABLE = "shares"
_STORED = {"model", "feature", "unit", "sample", "reference", "edge", "level", "rows", "share", "square"}


class Variable(NamedTuple):
    """A model's score, with its unit, or else a feature."""

    model: str | None = None
    feature: str | None = None
    unit: str | None = None

    @property
    def key(self) -> "Variable":
        return self._replace(feature=self.feature and name_key(self.feature))


def scores(scored: Scored | Slice) -> pd.Series:
    """As the pack prints them."""
    return pd.Series(scored.scale.printed(scored.risk), copy=False)


def distribution(codes: Ints, bands: Bands, rows: Rows, chosen: Ints | slice = slice(None)) -> Distribution:
    """The codes are those of the chosen rows."""
    weight = rows.weight[chosen] if rows.weighted else None
    return Distribution.of(codes, len(bands.names), rows.count[chosen], weight)


@dataclass(frozen=True)
class Baseline:
    bands: Bands
    shares: Distribution

    @classmethod
    def learn(cls, columns: Sequence[tuple[pd.Series, Rows]], bins: int) -> "Baseline":
        """From the first sample. The others only show which new levels and ranges need a bin."""
        bands, (values, rows) = learn_bands(columns, bins), columns[0]
        if isinstance(bands, Intervals):
            bands = closed_at_heaps(bands, columns, 1 / bins)
        return cls(bands, distribution(bands.codes(values), bands, rows))

    def stored(self, variable: Variable, sample: str | None, reference: bool, shares: Distribution) -> Iterator[Row]:
        def padded(values: Sequence[Any]) -> list[Any]:
            return [*values, *[None] * (len(shares.cases) - len(values))]

        bands = self.bands
        return rows_of(
            **variable._asdict(),
            sample=sample,
            reference=reference,
            bin=bands.names,
            edge=padded(bands.edges if isinstance(bands, Intervals) else []),
            level=padded(bands.levels if isinstance(bands, Levels) else []),
            rows=shares.cases.round().astype(int),
            share=shares.share,
            square=shares.square,
        )


class EarlierPack(NamedTuple):
    description: str
    baselines: dict[Variable, Baseline]


def read_pack(path: Path, sample: str | None) -> EarlierPack:
    """With the baselines of its own reference, or of its sample of this name. Raises ValueError with the reason."""
    try:
        results = Results.load(path)
    except OSError as error:
        raise ValueError(f"cannot read a pack at {quote(path.name)}: {error.strerror}.") from error
    except ValidationError as error:
        raise ValueError(f"{quote(path.name)} is not a pack's folder or its results.json.") from error
    tables = results.table_map
    found = (table.rows for name, table in tables.items() if name.endswith(f".{TABLE}") and table.rows)
    rows: list[Row] | None = next((rows for rows in found if all(row.keys() >= _STORED for row in rows)), None)
    if rows is None:
        raise ValueError(f"the pack {quote(path.name)} stores no bins. Build it with [evaluations.stability].")
    chosen = [
        row
        for row in rows
        if (row["reference"] if sample is None else name_key(row["sample"] or "") == name_key(sample))
    ]
    if not chosen:
        raise ValueError(not_among(sample, {row["sample"]: None for row in rows if row["sample"]}, "its samples are"))
    by_variable: dict[Variable, list[Row]] = {}
    for row in chosen:
        by_variable.setdefault(Variable(row["model"], row["feature"], row["unit"]).key, []).append(row)
    built, name = str(results.provenance.get("built", ""))[:10], chosen[0]["sample"]
    origin = f"those of its sample {quote(name)}" if name else "those that it took from a pack before it"
    return EarlierPack(
        f"The earlier pack is {quote(results.cover.title)}, built on {built}. The shares are {origin}.",
        {variable: _restored(bins) for variable, bins in by_variable.items()},
    )


def _restored(bins: list[Row]) -> Baseline:
    edges, levels = ([row[key] for row in bins if row[key] is not None] for key in ("edge", "level"))
    shares = Distribution(*(np.array([row[key] for row in bins], dtype=float) for key in ("rows", "share", "square")))
    numeric = edges or bins[0]["bin"] == Intervals([]).names[0]
    return Baseline(Intervals(edges) if numeric and not levels else Levels(levels), shares)
