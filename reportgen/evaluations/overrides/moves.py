"""Finds each case's move from the model's grade to the final one, and counts the moves."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.labels import value_key
from reportgen.data.rows import Rows
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Row, rows_of
from reportgen.evaluations.common.calendar import Period, period_codes
from reportgen.evaluations.evidence import Scored
from reportgen.features.bands import Levels, common_levels
from reportgen.stats import grades
from reportgen.stats.backtests import binomial_p
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, student_p, undefined
from reportgen.stats.sampled import SampledRows
from reportgen.wording import say
from reportgen.workers.once import cached_property

MOST_REASONS = 12
UPGRADES, DOWNGRADES = "All upgrades", "All downgrades"
OTHER_REASONS, NO_REASON = "Other reasons", "No reason given"
_IN_WORDS = {
    UPGRADES: "upgrades",
    DOWNGRADES: "downgrades",
    OTHER_REASONS: "overrides for rarer reasons",
    NO_REASON: "overrides without a reason",
}


def in_words(kind: str) -> str:
    """Return a direction or reason of overrides as a sentence names it."""
    return _IN_WORDS.get(kind, f'overrides for "{kind}"')


def differ(model_grade: pd.Series, final_grade: pd.Series) -> Bools:
    """Return which rows have both grades, and different ones. Two spellings of one grade do not differ."""
    numbers: dict[str, int] = {}
    codes = []
    for column in (model_grade, final_grade):
        of_levels = [numbers.setdefault(value_key(level), len(numbers)) for level in column.cat.categories]
        codes.append(np.array([*of_levels, -1], np.int32)[column.cat.codes.to_numpy()])
    return np.asarray((codes[0] != codes[1]) & (codes[0] >= 0) & (codes[1] >= 0))


@dataclass(frozen=True)
class Moves:
    """The two grades of every row of a sample, including any censored rows."""

    scored: Scored
    everyone: Scored  # the same sample, including its censored cases
    scale: Levels  # safest first
    start: Ints  # the index of the model's grade in `scale.names`
    end: Ints  # likewise for the final grade
    overridden: Bools
    reason: pd.Series | None

    @property
    def rows(self) -> Rows:
        return self.everyone.sample.rows

    @property
    def size(self) -> int:
        return len(self.scale.levels)

    @cached_property
    def graded(self) -> Bools:
        """Whether each row has both grades, on the scale or not."""
        return np.asarray(np.maximum(self.start, self.end) <= self.size)

    @cached_property
    def on_scale(self) -> Bools:
        return np.asarray(np.maximum(self.start, self.end) < self.size)

    @cached_property
    def notches(self) -> Ints:
        """The grades by which each row was moved towards the riskiest. It is 0 if either is off the scale."""
        return np.where(self.on_scale, self.end.astype(np.int16) - self.start, 0)

    def _sampled(self, among: Bools) -> SampledRows:
        rows = self.rows
        cluster = None if rows.cluster is None else rows.cluster[among]
        return SampledRows(count=rows.count[among], weight=rows.weight[among], cluster=cluster)

    def share(self, hit: Bools, among: Bools) -> Estimate:
        """Return the share of hits among some rows, with its interval."""
        if not among.any():
            return undefined(say("no {case} has both grades"))
        rows = self._sampled(among)
        return rows.proportion(hit[among].astype(float))._replace(reason=rows.design.withheld)

    def rate_above_p(self, limit: float) -> float:
        """Return the one-sided p-value of the override rate being no higher than this."""
        rows, hit = self._sampled(self.graded), self.overridden[self.graded].astype(float)
        cases = rows.effective_size / rows.design.design_effect(lambda: hit)
        return student_p(binomial_p(rows.mean(hit).value * cases, cases, limit), rows.design.degrees_of_freedom)

    def mean(self, values: Floats | Ints | Bools, among: Bools) -> float:
        """Return the weighted mean of the values in some rows, or NaN if there are none."""
        return float(np.average(values[among], weights=self.rows.mass[among])) if among.any() else np.nan

    def rates(self, among: Bools) -> dict[str, Estimate]:
        """Return the shares of these rows that are overridden, upgraded and downgraded."""
        rate = self.share(self.overridden, among)
        directions = {"upgrade_rate": self.notches < 0, "downgrade_rate": self.notches > 0}
        return {"override_rate": rate} | {
            name: Estimate(self.mean(moved, among), reason=rate.reason) for name, moved in directions.items()
        }

    def periods(self, period: Period) -> Iterator[tuple[str, Bools]]:
        """Yield each period with its graded rows, unless they are so few that naming it would date them."""
        codes, names = period_codes(self.rows, period)
        holders = self.rows.holders(np.where(self.graded, codes.astype(np.intp), -1), len(names) + 1)
        for index in np.flatnonzero(holders[:-1] >= FEW_CASES):
            yield names[index], self.graded & (codes == index)

    def kinds(self) -> dict[str, Bools]:
        """Return the rows of each direction of override, and of each reason that may be named, the commonest first."""
        kinds = {UPGRADES: self.notches < 0, DOWNGRADES: self.notches > 0}
        if self.reason is not None:
            given = self.reason.where(self.overridden)
            reasons = common_levels([(given, self.rows)], MOST_REASONS)
            codes, fixed = reasons.codes(given), (*kinds, OTHER_REASONS, NO_REASON)
            names = [f'"{name}"' if name in fixed else name for name in reasons.levels] + [OTHER_REASONS, NO_REASON]
            cases = np.bincount(codes, self.rows.count, len(names))[:-2]
            order = [*sorted(range(len(cases)), key=lambda index: (-cases[index], names[index])), -2, -1]
            kinds |= {names[index]: self.overridden & (codes == index % len(names)) for index in order}
        return {name: rows for name, rows in kinds.items() if rows.any()}

    def size_rows(self) -> Iterator[Row]:
        """Yield a table row for each size of move, from the largest upgrade to the largest downgrade."""
        moved = np.flatnonzero(self.notches)
        if not len(moved):
            return
        least = int(self.notches[moved].min())
        count, mass = (
            np.bincount(self.notches[moved] - least, each[moved]) for each in (self.rows.count, self.rows.mass)
        )
        for notches, (cases, share) in enumerate(zip(count, mass / mass.sum(), strict=True), least):
            if notches:
                direction = "Upgrades" if notches < 0 else "Downgrades"
                size = {"notches": notches, "move": f"{'Up' if notches < 0 else 'Down'} {abs(notches)}"}
                yield self.scored.key | size | {"direction": direction, "rows": round(cases), "share": share}

    def matrix_rows(self) -> Iterator[Row]:
        """Yield a table row for each pair of a model's grade and a final one."""
        cases, mass = (
            grades.migration_matrix(self.start, self.end, len(self.scale.names), each)[: self.size, : self.size]
            for each in (self.rows.count, self.rows.mass)
        )
        for index in np.flatnonzero(cases.any(axis=1)):
            yield from rows_of(
                **self.scored.key,
                model_grade=self.scale.levels[index],
                final_grade=self.scale.levels,
                rows=cases[index].round().astype(int),
                share=mass[index] / mass[index].sum(),
            )
