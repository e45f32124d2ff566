"""Features as numeric columns, for models that cannot take categories or missing values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from reportgen.data.rows import Labels, Rows
from reportgen.disclosure import FEW_CASES
from reportgen.features.binning import MISSING
from reportgen.formats import counted, number
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.quantiles import unsorted_quantile

RARE = "Rare levels"
UNSEEN = -1
CHANCE = 0.01


class Term(NamedTuple):
    """One column of the design matrix."""

    feature: str
    level: str | None = None

    def __str__(self) -> str:
        return self.feature if self.level is None else f"{self.feature}: {self.level}"


@dataclass(frozen=True)
class Numeric:
    """A missing value becomes the training median, and sets an indicator if training rows had enough."""

    name: str
    median: float
    indicator: bool

    @classmethod
    def learn(cls, name: str, rows: Rows) -> "Numeric":
        values = rows.frame[name].to_numpy()
        known = ~np.isnan(values)
        if not known.any():
            return cls(name, 0.0, indicator=False)
        at = slice(None) if known.all() else known
        median = unsorted_quantile(values[at], rows.mass[at], rows.count[at].sum(), 0.5)
        return cls(name, median, indicator=not (known.all() or _alike_by_chance(~known, rows)))

    @property
    def terms(self) -> list[Term]:
        return [Term(self.name), *[Term(self.name, MISSING)] * self.indicator]

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        values = frame[self.name].to_numpy()
        missing = np.isnan(values)
        yield np.where(missing, self.median, values) if missing.any() else values
        if self.indicator:
            yield missing.astype(float)

    def remark(self, rows: Rows, label: str) -> str:
        missing = rows.cases_where(rows.frame[self.name].isna())
        how = f"the training median, {number(self.median, 'points')}{', and an indicator' * self.indicator}"
        return f"{label} is missing in {counted(missing, 'case')}, which get {how}" if missing else ""


@dataclass(frozen=True)
class Categorical:
    """An indicator for each level but the first. A level unseen in training gets the average effect."""

    name: str
    levels: list[str]
    places: dict[str | None, int]  # a training value, or None for missing -> its level
    shares: Floats
    filled: bool = False  # missing values go with the commonest level

    @classmethod
    def learn(cls, name: str, rows: Rows) -> "Categorical":
        values = rows.frame[name]
        coded = cast("pd.Categorical", values.array)
        found: list[str | None] = [*coded.categories.tolist(), None]
        codes = coded.codes.astype(int) % len(found)
        cases = np.bincount(codes, rows.count, len(found)).astype(float)
        # Bins come ordered, and were asked for. Other levels may be people's names, which must not be printed.
        rare = set() if coded.ordered else set(np.flatnonzero(_rare(cases[:-1])))
        filled = bool(cases[-1] and cases[:-1].any()) and _alike_by_chance(coded.codes < 0, rows)
        cases[-1] *= not filled
        named = {
            found[code]: RARE if code in rare else found[code] or MISSING
            for code in sorted(np.flatnonzero(cases), key=lambda code: code in rare)
        }
        levels = list(dict.fromkeys(named.values()))
        places = {value: levels.index(level) for value, level in named.items()}
        if filled:
            places[None] = places[found[cases.argmax()]]
        mass = np.bincount(_codes(values, places), rows.mass, len(levels))
        return cls(name, levels, places, mass / mass.sum(), filled)

    @property
    def terms(self) -> list[Term]:
        return [Term(self.name, level) for level in self.levels[1:]]

    def codes(self, frame: pd.DataFrame) -> Ints:
        """Each row's place among the levels, or UNSEEN."""
        return _codes(frame[self.name], self.places)

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        codes = self.codes(frame)
        for place in range(1, len(self.levels)):
            yield np.where(codes == UNSEEN, self.shares[place], codes == place)

    def remark(self, rows: Rows, label: str) -> str:
        unseen = rows.cases_where(_codes(rows.frame[self.name], self.places) == UNSEEN)
        how = "which get the average effect of its training levels"
        remarks = [f"{label} has a level unseen in training in {counted(unseen, 'case')}, {how}"] * bool(unseen)
        if self.filled and (missing := rows.cases_where(rows.frame[self.name].isna())):
            remarks.append(f"{label} is missing in {counted(missing, 'case')}, which get its commonest level")
        return "; ".join(remarks)


def _alike_by_chance(missing: Bools, rows: Rows) -> bool:
    """Whether these cases share an outcome, and are so few that luck explains it.

    A term for them would have no finite estimate, and would predict every later such case with certainty.
    """
    cases, events = rows.cases_where(missing), rows.cases_where(missing & rows.outcome)
    rate = rows.events / rows.cases
    return events in (0, cases) and (cases < FEW_CASES or (rate if events else 1 - rate) ** cases > CHANCE)


def _rare(cases: Floats) -> Bools:
    """The more levels a feature has, the more cases a level needs to stand alone."""
    levels = np.count_nonzero(cases)
    return np.asarray(((levels > 10) & (cases < FEW_CASES)) | ((levels > 50) & (cases <= 0.01 * cases.sum())))


def _codes(values: pd.Series, places: dict[str | None, int]) -> Ints:
    coded = cast("pd.Categorical", values.array)  # several times quicker than the `cat` accessor
    codes: Ints = np.array([places.get(value, UNSEEN) for value in [*coded.categories.tolist(), None]])[coded.codes]
    return codes


@dataclass(frozen=True)
class Encoding:
    features: list[Numeric | Categorical]

    @classmethod
    def learn(cls, names: Sequence[str], rows: Rows) -> "Encoding":
        return cls(
            [(Numeric if rows.frame[name].dtype.kind == "f" else Categorical).learn(name, rows) for name in names]
        )

    @property
    def terms(self) -> list[Term]:
        return [term for feature in self.features for term in feature.terms]

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        """One for each term, made as it is asked for."""
        for feature in self.features:
            yield from feature.columns(frame)

    def remarks(self, rows: Rows, labels: Labels) -> list[str]:
        """What had to be filled in for these rows."""
        return [text for feature in self.features if (text := feature.remark(rows, labels(feature.name)))]
