"""How strongly one feature, by itself, goes with the outcome."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.data.rows import Rows
from reportgen.features.bins import Bins
from reportgen.features.learning import default_binner, learn_bins, pooled_levels
from reportgen.stats import ranking
from reportgen.stats.estimates import Estimate, Floats, Ints, divide, undefined
from reportgen.stats.scores import ScoreTable
from reportgen.stats.tally import by_class, tally
from reportgen.stats.woe import mutual_information

INFORMATION_BINS = 20


@dataclass(frozen=True)
class Univariate:
    """A column of training rows. Each statistic is worked out when it is first asked for."""

    name: str
    rows: Rows
    bins: Bins | None = None  # that made the column, if any did

    @property
    def numeric(self) -> bool:
        return self.rows.frame[self.name].dtype.kind == "f"

    @cached_property
    def _levels(self) -> tuple[Ints, Floats]:
        """The place of each level, and last of missing values, once rare ones are pooled; and the weights there."""
        values, rows = self.rows.frame[self.name].cat, self.rows
        size = len(values.categories) + 1
        codes = values.codes.to_numpy(np.intp) % size
        rare = pooled_levels(np.bincount(codes, rows.count, size)[:-1]) & (not values.ordered)
        places = np.where(np.r_[rare, False], size, np.arange(size))
        return places, by_class(places[codes], size + 1, rows.outcome, rows.mass)

    def table_of(self, rows: Rows) -> ScoreTable:
        """A number as it is, without its missing values. A level stands for its event rate in training."""
        values = rows.frame[self.name]
        if self.numeric:
            return tally(values.to_numpy(), rows.outcome, rows.count, rows.weight)
        places, mass = self._levels
        rates = np.nan_to_num(divide(mass[1], mass.sum(axis=0)), nan=mass[1].sum() / mass.sum()).round(12)
        return tally(rates[places][values.cat.codes.to_numpy()], rows.outcome, rows.count, rows.weight)

    @cached_property
    def table(self) -> ScoreTable:
        return self.table_of(self.rows)

    @cached_property
    def auc(self) -> Estimate:
        return auc_of(self.table)

    @property
    def strength(self) -> float:
        """The AUC in the better direction, where a pair of cases with a missing value is a tie."""
        if not self.auc.defined:
            return 0.5
        events = self.rows.mass @ self.rows.outcome
        pairs = self.table.totals.prod() / (events * (self.rows.mass.sum() - events))
        return float(0.5 + abs(self.auc.value - 0.5) * pairs)

    def _bins(self, **options: object) -> Bins:
        return learn_bins(default_binner(self.name, **options), self.rows, self.table if self.numeric else None)

    @cached_property
    def iv(self) -> float:
        return float((self.bins or self._bins()).iv.sum())

    @cached_property
    def mutual_information(self) -> float:
        if self.numeric:
            return mutual_information(self._bins(method="quantile", max_bins=INFORMATION_BINS).mass)
        return mutual_information(self._levels[1])


def auc_of(table: ScoreTable) -> Estimate:
    if not len(table.risk):
        return undefined("every value is missing")
    found = ranking.auc(table)
    return found if found.defined else found._replace(reason="the cases with a value all have the same outcome")


def reversed_table(table: ScoreTable) -> ScoreTable:
    """For a feature whose lower values are riskier."""
    return replace(
        table,
        risk=-table.risk[::-1],
        count=table.count[:, ::-1],
        mass=table.mass[:, ::-1],
        square=table.square[:, ::-1],
    )
