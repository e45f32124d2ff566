"""Summarises one feature for a report, without giving away any one case's value."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.disclosure import FEW_CASES
from reportgen.draft import Row, rows_of
from reportgen.features.bands import Levels, common_levels
from reportgen.features.binning import interval_names
from reportgen.features.identifiers import are_codes, are_row_numbers
from reportgen.features.strength import Univariate
from reportgen.stats.edges import cuts_of, even_edges
from reportgen.stats.estimates import Floats, Ints, divide
from reportgen.stats.quantiles import quantiles
from reportgen.stats.tally import between, by_class
from reportgen.wording import counted, number, plain
from reportgen.workers.once import cached_property

BARS = 12  # The most bars in a feature's histogram.
PERCENTILES = {"p1": 0.01, "p25": 0.25, "median": 0.5, "p75": 0.75, "p99": 0.99}


@dataclass(frozen=True)
class FeatureSummary(Univariate):
    """A feature's distribution and its relation to the outcome. Each figure is computed when first needed."""

    label: str = ""
    declared: bool = False  # True if data.numeric lists the feature, so that it is never taken for an identifier.
    withheld: bool = False  # True for text that may hold people's names, whose levels are then not printed.
    class_label: str | None = None  # The class that `rows` has as the event, if the outcome has classes.

    @cached_property
    def cases(self) -> Floats:
        """The number of cases at each distinct value of a numeric feature."""
        return np.asarray(self.table.count[0] + self.table.count[1])

    @cached_property
    def holders(self) -> Floats:
        """The number of people who have each distinct value. In panel data, one person has many rows."""
        if self.rows.person is None:
            return self.cases
        return self.rows.holders(pd.Index(self.table.risk).get_indexer(pd.Index(self.values)), len(self.cases))

    @cached_property
    def distinct(self) -> int:
        """The number of distinct values, not counting missing ones."""
        return len(self.table.risk) if self.numeric else self.values.nunique()

    @property
    def missing_share(self) -> float:
        mass = self.groups[1]
        return float(mass[:, -1].sum() / mass.sum())

    @property
    def constant(self) -> bool:
        """Whether the feature never varies. A flag that is either set or missing does vary."""
        return self.distinct + bool(self.missing_share) <= 1

    @cached_property
    def identifier(self) -> bool:
        """Whether the feature is numeric but looks like an id or a row number."""
        values, cases = self.table.risk, self.table.cases
        return (
            self.numeric
            and not self.declared
            and (are_codes(self.name, values, cases) or are_row_numbers(values, cases))
        )

    @cached_property
    def mean(self) -> float:
        return float(divide(self.table.pooled @ self.table.risk, self.table.pooled.sum()))

    @property
    def std(self) -> float:
        """The standard deviation. There must be at least two cases with a value."""
        table = self.table
        variance = table.pooled @ (table.risk - self.mean) ** 2 / table.pooled.sum()
        return math.sqrt(variance * table.cases / (table.cases - 1))

    @cached_property
    def percentiles(self) -> dict[str, float]:
        """The percentiles, kept a few cases in from each end, and rounded unless several cases share them."""
        table = self.table
        if not self.numeric or self.identifier or self.holders.sum() < 2 * FEW_CASES:
            return {}
        inner = table.risk[np.searchsorted(np.cumsum(self.holders), [FEW_CASES, self.holders.sum() - FEW_CASES + 1])]
        found = quantiles(table.risk, table.pooled, table.cases, list(PERCENTILES.values())).clip(*inner)
        decimals = 2 - math.floor(math.log10(max(found[-1] - found[0] or 1, 1e-280)) + 1e-9)
        at = np.searchsorted(table.risk, found)
        shared = (table.risk[at] == found) & (self.holders[at] >= FEW_CASES)
        rounded = np.round(found * (1 + 1e-11), decimals)  # so that rounding error does not settle a half
        return dict(zip(PERCENTILES, np.where(shared, found, rounded).tolist(), strict=True))

    @cached_property
    def levels(self) -> Levels:
        """The categories that are common enough to name."""
        return common_levels([(self.values, self.rows)])

    @cached_property
    def level_codes(self) -> Ints:
        return self.levels.codes(self.values).astype(np.intp)

    @cached_property
    def _level_totals(self) -> tuple[Floats, Floats]:
        """The number of cases and their total weight, each by outcome and level."""
        rows, size = self.rows, len(self.levels.names)
        count = by_class(self.level_codes, size, rows.outcome, rows.count)
        return count, by_class(self.level_codes, size, rows.outcome, rows.mass) if rows.rescaled else count

    @property
    def level_mass(self) -> Floats:
        """The total weight at each level."""
        return np.asarray(self._level_totals[1].sum(axis=0))

    @property
    def kind(self) -> str:
        if self.identifier:
            return "Identifier"
        return ("Flag" if self.distinct == 2 else "Number") if self.numeric else "Category"

    def summary(self) -> Row:
        """Return the feature's row in the table of features."""
        row: Row = {"feature": self.name, "label": self.label, "type": self.kind, "distinct": self.distinct}
        row |= {"missing": int(self.groups[0][:, -1].sum()), "missing_share": self.missing_share}
        row |= dict.fromkeys(["mean", "sd", *PERCENTILES]) | self.percentiles
        if self.percentiles:
            row |= {"mean": self.mean, "sd": self.std}
        return row | {"auc": self.auc.value, "summary": self._words()}

    def _words(self) -> str:
        """Return the distribution in a few words, such as a median with its range."""
        if not self.distinct:
            return "No values"
        if self.withheld:
            return f"{counted(self.distinct, 'level')}, not shown"
        if not self.numeric:
            mass = self.level_mass
            levels, named = counted(self.distinct, "level"), mass[:-2]  # the last two are other and missing values
            if not len(named):
                return levels
            commonest = int(named.round(9).argmax())
            return f"{levels}; {self.levels.names[commonest]} {number(mass[commonest] / mass.sum(), 'percent')}"
        if not self.percentiles:
            return counted(self.distinct, "value")
        low, middle, high = (number(self.percentiles[key], "points") for key in ("p1", "median", "p99"))
        if self.distinct == 2 and self.holders.min() >= FEW_CASES:
            share = number(self.table.pooled[1] / self.table.pooled.sum(), "percent")
            return f"{share} are {number(self.table.risk[1], 'points')}"
        return f"{middle} ({low} to {high})"

    def distribution(self) -> Iterator[Row]:
        """Return the rows of a histogram by outcome. A numeric feature's outer bins are open-ended."""
        if self.withheld or (self.numeric and not self.percentiles):
            return iter([])
        names, count, mass = self._histogram() if self.numeric else (self.levels.names[:-1], *self._level_totals)
        count, mass = count[:, : len(names)], mass[:, : len(names)]
        cases, shares = count.sum(axis=0), divide(mass, self.groups[1].sum(axis=1, keepdims=True))
        drawn = self.numeric | (np.argsort(np.argsort(-cases, kind="stable")) < BARS) & (cases > 0)
        found = rows_of(
            feature=self.name,
            bin=names,
            rows=cases.astype(int),
            events=count[1].astype(int),
            non_event_share=shares[0],
            event_share=shares[1],
            drawn=drawn,
        )
        return (row for row in found if self.numeric or row["rows"])

    def _histogram(self) -> tuple[list[str], Floats, Floats]:
        """Return a numeric feature's bin names, then its cases and their total weight by outcome and bin."""
        table = self.table
        if len(table.risk) <= BARS and self.holders.min() >= FEW_CASES:
            return [*map(plain, table.risk)], table.count, table.mass
        low, high = self.percentiles["p1"], self.percentiles["p99"]
        edges = even_edges(low, high, BARS)
        if high - low <= BARS and (table.risk == table.risk.round()).all():
            edges = np.arange(np.floor(low), high)
        edges = edges if len(edges) else np.array([low])
        cuts = np.r_[0, cuts_of(table.risk, edges), len(table.risk)]
        starts = np.unique(cuts[:-1][cuts[:-1] < len(table.risk)])
        count, mass = np.zeros((2, 2, len(edges) + 1))
        count[:, np.diff(cuts) > 0], mass[:, np.diff(cuts) > 0] = (
            between(each, starts[1:]) for each in (table.count, table.mass)
        )
        return interval_names(edges.tolist(), "right"), count, mass
