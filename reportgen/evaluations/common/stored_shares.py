"""Reads the baselines that an earlier pack stores, and says which cases they describe."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.data.labels import name_key
from reportgen.draft import Row
from reportgen.evaluations.common.baselines import SHARES_TABLE, Baseline, Variable, restored_clustering
from reportgen.evaluations.common.ranges import Range, inferred_range
from reportgen.features.bands import Intervals, Levels
from reportgen.results import PreviousPack
from reportgen.stats.stability import Distribution
from reportgen.wording.sentences import sample_phrase
from reportgen.workers.once import cached_property

_STORED_COLUMNS = {"model", "feature", "unit", "sample", "reference", "edge", "level", "rows", "share", "square"}


class StoredBaseline(NamedTuple):
    """One variable's bins and shares in an earlier pack."""

    variable: Variable
    baseline: Baseline
    origin: str  # A phrase that names the cases behind the shares, such as "the test sample of the pack ...".
    records_groups: bool  # False if the pack is too old to say whether its cases were clustered.


StoredBaselines = dict[Variable, StoredBaseline]  # by `Variable.key`


@dataclass(frozen=True)
class StoredShares:
    """The distributions that an earlier pack stores. `name` is that pack's, for the middle of a sentence."""

    pack: PreviousPack
    name: str

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of its table of shares. There are none if it is too old to have stored any unasked."""
        tables = (table.rows for name, table in self.pack.table_map.items() if name.endswith(f".{SHARES_TABLE}"))
        return next((rows for rows in tables if rows and all(row.keys() >= _STORED_COLUMNS for row in rows)), [])

    @property
    def samples(self) -> list[str]:
        """The names of its own samples whose shares it stores."""
        return list({row["sample"]: None for row in self.rows if row["sample"]})

    @property
    def records_ranges(self) -> bool:
        return all("low" in row for row in self.rows[:1])

    @cached_property
    def development(self) -> StoredBaselines:
        """The baselines of its reference, which it may have taken from a pack before it."""
        return self._baselines([row for row in self.rows if row["reference"]])

    @cached_property
    def latest(self) -> StoredBaselines:
        """The baselines of its most recent sample. A pack of format 1 does not mark that, and has it last."""
        marked = (row["sample"] for row in self.rows if row.get("latest"))
        return self.of_sample(next(marked, self.samples[-1])) if self.samples else {}

    def of_sample(self, sample: str) -> StoredBaselines:
        """Return the baselines of one of its own samples."""
        return self._baselines([row for row in self.rows if name_key(row["sample"] or "") == name_key(sample)])

    def _baselines(self, rows: list[Row]) -> StoredBaselines:
        by_variable: dict[Variable, list[Row]] = {}
        for row in rows:
            by_variable.setdefault(Variable.restored(row), []).append(row)
        return {
            variable.key: StoredBaseline(
                variable, _restored(bins, self._profile(bins[0])), self._origin(bins[0]), "group_size" in bins[0]
            )
            for variable, bins in by_variable.items()
        }

    def _origin(self, row: Row) -> str:
        """Return words for the cases behind a stored row."""
        if not (sample := row["sample"]):
            return row.get("origin") or f"the distribution that {self.name} took from a pack before it"
        if list(self.pack.samples) == [sample] == ["all"]:
            return self.name
        title = self.pack.samples[sample].title if sample in self.pack.samples else sample
        return f"{sample_phrase(sample, title)} of {self.name}"

    def _profile(self, row: Row) -> Row:
        """Return the percentiles of a row's feature, if the pack has them for the row's sample."""
        profiled = "train" if "train" in self.pack.samples else "all"
        return self._profiles.get(name_key(row["feature"] or ""), {}) if row["sample"] == profiled else {}

    @cached_property
    def _profiles(self) -> dict[str, Row]:
        table = self.pack.table_map.get("evaluations.profile.features")
        return {name_key(str(each["feature"])): each for each in table.rows} if table else {}


def _restored(bins: list[Row], profile: Row) -> Baseline:
    """Rebuild one variable's baseline from its stored rows."""
    edges, labels, levels = (
        [row[key] for row in bins if row.get(key) is not None] for key in ("edge", "printed_edge", "level")
    )
    cases, share, square = (np.array([row[key] for row in bins], dtype=float) for key in ("rows", "share", "square"))
    shares = Distribution(cases, share, square, restored_clustering(bins))
    if levels or not (edges or bins[0]["bin"] == Intervals([]).names[0]):
        return Baseline(Levels(levels), shares)
    stored = Range.restored(bins[0]) if "low" in bins[0] else Range()
    known = np.isfinite([stored.low.bound, stored.high.bound]).any()
    return Baseline(
        Intervals(edges, labels or None), shares, stored if known else inferred_range(edges, shares.share[:-1], profile)
    )
