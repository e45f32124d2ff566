"""Measures how strongly one feature, by itself, is associated with the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.features.bins import Bins
from reportgen.features.learning import default_binner, learn_bins, pooled_levels
from reportgen.stats import discrimination
from reportgen.stats.edges import cuts_of, round_edges
from reportgen.stats.estimates import Estimate, Floats, Ints, divide, undefined
from reportgen.stats.scores import ScoreTable
from reportgen.stats.tally import between, by_class, pooled, tally
from reportgen.stats.woe import mutual_information
from reportgen.wording import say
from reportgen.workers.once import cached_property

BANDS = 20  # The number of quantile bands that a numeric feature is grouped into.


@dataclass(frozen=True)
class Univariate:
    """Gives the statistics of one column against the outcome. Each is computed when it is first asked for."""

    name: str
    rows: Rows
    bins: Bins | None = None  # the binning that produced the column, if it is binned

    @property
    def values(self) -> pd.Series:
        return self.rows.frame[self.name]

    @cached_property
    def numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @cached_property
    def _level_groups(self) -> Ints:
        """Return each level's group index, then one for missing values. Rare unordered levels share a group."""
        values, size = self.values.cat, len(self.values.cat.categories)
        cases = np.bincount(values.codes.to_numpy(np.intp) + 1, self.rows.count, size + 1)[1:].astype(float)
        return np.append(np.where(pooled_levels(cases) & (not values.ordered), size, np.arange(size)), size + 1)

    @cached_property
    def groups(self) -> tuple[Floats, Floats]:
        """Return each class's counts and weights by level or quantile band. The last group holds missing values."""
        rows = self.rows
        if not self.numeric:
            codes, size = self._level_groups[self.values.cat.codes.to_numpy()], self._level_groups[-1] + 1
            count = by_class(codes, size, rows.outcome, rows.count)
            return count, by_class(codes, size, rows.outcome, rows.mass) if rows.rescaled else count
        table, missing = self.table, np.flatnonzero(np.isnan(self.values.to_numpy()))
        absent = (
            np.bincount(rows.outcome[missing], amounts[missing], 2)[:, None] for amounts in (rows.count, rows.mass)
        )
        if len(table.risk) <= BANDS:
            return np.c_[table.count, next(absent)], np.c_[table.mass, next(absent)]
        cuts = cuts_of(table.risk, round_edges(table.risk, table.pooled, BANDS))
        return np.c_[between(table.count, cuts), next(absent)], np.c_[between(table.mass, cuts), next(absent)]

    @cached_property
    def table(self) -> ScoreTable:
        """Tabulate the column as a score: non-missing numbers as they are, or levels by their event rates."""
        return self._tally(self.rows) if self.numeric else _by_rate(self._rates, *self.groups)

    def _tally(self, rows: Rows) -> ScoreTable:
        """Return the score table of these rows, taken as independent."""
        return tally(self._scores(rows), rows.outcome, rows.count, rows.weight)

    def _scores(self, rows: Rows) -> Floats:
        """Return the column of these rows as scores. A level's score is its event rate in `self.rows`."""
        values = rows.frame[self.name]
        return values.to_numpy() if self.numeric else self._rates[self._level_groups][values.cat.codes.to_numpy()]

    @cached_property
    def _rates(self) -> Floats:
        """Return each group's weighted event rate. An empty group gets the overall rate."""
        mass = self.groups[1]
        return np.asarray(np.nan_to_num(divide(mass[1], mass.sum(axis=0)), nan=mass[1].sum() / mass.sum()).round(12))

    @cached_property
    def auc(self) -> Estimate:
        """Return the AUC the quick way. Its interval ignores clusters, so a report prints that of `auc_on`."""
        # The copy takes the running totals away with it, which over thousands of features saves much memory.
        return _auc(replace(self.table) if self.numeric or not self.rows.weighted else self._tally(self.rows))

    def auc_on(self, rows: Rows) -> Estimate:
        """Return the AUC on any rows. Levels keep the order that this column's own rows gave them."""
        if rows.cluster is not None:
            scores = self._scores(rows)
            if len(known := np.flatnonzero(~np.isnan(scores))):
                return _auc(rows.with_frame(rows.frame[[]]).take(known).score_table(scores[known], lambda risk: None))
        return self.auc if rows is self.rows else _auc(self._tally(rows))

    @property
    def strength(self) -> float:
        """Return the AUC in the direction that makes it at least 0.5. Pairs with a missing value count as ties."""
        if not self.auc.defined:
            return 0.5
        return float(0.5 + abs(self.auc.value - 0.5) * (self.table.totals / self.groups[1].sum(axis=1)).prod())

    @property
    def grouped_auc(self) -> float:
        """Return the AUC of the groups ranked by event rate, so that non-monotone effects and missingness count."""
        return discrimination.auc(_by_rate(self._rates, *self.groups)).value

    @cached_property
    def iv(self) -> float:
        """Return the information value, on the column's own bins or else on default ones."""
        table = self.table if self.numeric else None
        return float((self.bins or learn_bins(default_binner(self.name), self.rows, table)).iv.sum())

    @cached_property
    def mutual_information(self) -> float:
        return mutual_information(self.groups[1])


def _by_rate(rates: Floats, count: Floats, mass: Floats) -> ScoreTable:
    """Return the groups as a score table in order of event rate. Its squared weights assume equal weights."""
    filled = count.any(axis=0)
    distinct, code = np.unique(rates[filled], return_inverse=True)
    count, mass = pooled(code, count[:, filled]), pooled(code, mass[:, filled])
    return ScoreTable(distinct, None, count, mass, mass * (mass.sum() / count.sum()), code, False)


def _auc(table: ScoreTable) -> Estimate:
    """Return the table's AUC, or an undefined estimate with a reason that suits a feature."""
    if not len(table.risk):
        return undefined("every value is missing")
    estimate = discrimination.auc(table)
    return (
        estimate
        if estimate.defined
        else estimate._replace(reason=say("the {cases} with a value all have the same outcome"))
    )


def concatenate_rows(parts: Sequence[Rows], columns: Sequence[str]) -> Rows:
    """Concatenate several samples' outcomes, weights, groups and these columns."""
    if len(parts) == 1:
        return parts[0]
    frame = pd.concat([part.frame[list(dict.fromkeys(columns))] for part in parts], ignore_index=True)
    target = parts[0].target.concatenate([part.target for part in parts])
    count, weight = np.concatenate([part.count for part in parts]), np.concatenate([part.weight for part in parts])
    group, person = _joined([part.group for part in parts]), _joined([part.person for part in parts])
    return Rows(frame, target, count, weight, group, person=person)


def _joined(codes: Sequence[Ints | None]) -> Ints | None:
    """Concatenate the samples' codes. Either all samples have them, or none does."""
    known = [each for each in codes if each is not None]
    return np.concatenate(known) if known else None
