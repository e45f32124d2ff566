"""Tests each grade's PD against its events, in one sample or one yearly cohort."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.data.labels import value_key
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row
from reportgen.evaluations.common.advice import LimitTest, misprediction, observed_against_predicted
from reportgen.evaluations.common.economy import Economy, economic_noise
from reportgen.evaluations.common.slices import Slice, slice_with_censoring, whole_slice
from reportgen.evaluations.grades.scale import EXCESS, Grading
from reportgen.exhibits import Cell
from reportgen.results.checks import NO_OUTCOMES
from reportgen.stats import backtests, calibration
from reportgen.stats.calibration import LEAST_PROBABILITY
from reportgen.stats.estimates import Estimate, divide, undefined
from reportgen.wording import say
from reportgen.workers.once import cached_property

P_VALUES = ("jeffreys_p", "binomial_p", "correlated_binomial_p")


@dataclass(frozen=True)
class GradeTest:
    """The back-test of one grade, or of all the grades together."""

    part: Slice
    pd: float
    economy: Economy | None

    @property
    def name(self) -> str:
        return self.part.name

    @property
    def has_outcomes(self) -> bool:
        return self.part.whole.sample.outcomes

    @property
    def share(self) -> float:
        """Return the grade's share of the sample."""
        everyone = self.part.all_cases
        return float(everyone.table.totals.sum() / everyone.whole.table.totals.sum())

    @cached_property
    def rate(self) -> Estimate:
        """Return the observed event rate."""
        if not self.has_outcomes:
            return undefined(NO_OUTCOMES)
        return self.part.unless_immature({"event_rate": self.part.event_rate})["event_rate"]

    @cached_property
    def counts(self) -> tuple[float, float]:
        """Return the independent, unweighted events and cases that would say as much about the PD."""
        part = self.part
        events, cases = calibration.effective_counts(part.table.without_clusters(), self.pd, part.whole.table)
        return events / part.level_clustering.effect, cases / part.level_clustering.effect

    @cached_property
    def p_values(self) -> dict[str, Estimate]:
        """Return the p-values of the PD being high enough. There are none for a sample without outcomes."""
        part, pd, names = self.part, self.pd, P_VALUES if self.economy else P_VALUES[:2]
        if not self.has_outcomes:
            return {}
        if math.isnan(pd):
            return dict.fromkeys(names, undefined(say("the grade has no {pd}")))
        if part.immature:
            return dict.fromkeys(names, self.rate)
        p_values = [backtests.jeffreys_p(*self.counts, pd), backtests.binomial_p(*self.counts, pd)]
        if self.economy:
            p_values.append(backtests.binomial_p(*self.counts, pd, self.economy.scenarios(part.indices, pd)))
        return {
            name: Estimate(part.level_clustering.p_value(p_value, sides=1), reason=part.table.design.withheld)
            for name, p_value in zip(names, p_values, strict=True)
        }

    @cached_property
    def exposures(self) -> tuple[float, float]:
        """Return the exposure of the grade and that of its events, or NaN for both if the spec names none."""
        rows, indices = self.part.all_cases.whole.sample.rows, self.part.indices
        if rows.exposure is None:
            return math.nan, math.nan
        amounts = rows.mass[indices] * rows.counted_exposure[indices]
        return float(amounts.sum()), float(amounts @ rows.outcome[indices]) if self.has_outcomes else math.nan

    def publish(self, draft: Draft) -> None:
        """Record the grade's metrics."""
        figures = {"grade_share": Estimate(self.share)} | self.p_values
        if self.has_outcomes:
            has_pd = self.pd >= LEAST_PROBABILITY
            ratio = self.rate.map(lambda rate: rate / self.pd) if has_pd else undefined(say("the grade has no {pd}"))
            figures |= {"event_rate": self.rate, "observed_expected": ratio}
        self.part.whole.publish(draft, figures, grade=self.name)

    def row(self) -> Row:
        """Return the grade's row of the table. A small grade's exposure could be one borrower's, and is withheld."""
        part = self.part
        row = part.whole.key | {
            "grade": self.name,
            "rows": round(part.all_cases.table.cases),
            "exposure": None if part.hidden else self.exposures[0],
            "pd": self.pd,
            "events": round(part.table.count[1].sum()) if self.has_outcomes else None,
            "share": self.share,
        }
        p_values = {name: estimate.value for name, estimate in self.p_values.items()}
        return row | self.rate.columns("event_rate") | dict.fromkeys(P_VALUES) | p_values

    def limit_test(self, mention: str, at: dict[str, Cell]) -> LimitTest | None:
        """Return the test that advice follows, or None without a PD or outcomes. `mention` names the cases tested."""
        p_value = self.p_values.get("correlated_binomial_p" if self.economy else "binomial_p")
        if p_value is None or not p_value.defined:
            return None
        # A PD of zero is refuted by any event at all.
        ratio = self.rate.value / max(self.pd, LEAST_PROBABILITY)
        topic = misprediction(too_low=True)
        finding = f"{topic} in {mention}, with {observed_against_predicted(self.rate.value, self.pd)}"
        noise = economic_noise(self.economy)
        return LimitTest(EXCESS, Estimate(ratio), ratio, p_value.value, topic, finding, mention, at, fixed_noise=noise)


@dataclass(frozen=True)
class Backtest:
    """The back-tests of every grade that holds cases, safest first, and of all together."""

    grading: Grading
    grades: list[GradeTest]
    whole: GradeTest

    @classmethod
    def of(cls, grading: Grading, assigned: Mapping[str, float], economy: Economy | None = None) -> "Backtest":
        """Test the grades. One that `assigned` gives no PD has the mean prediction of its cases."""
        pds = {value_key(grade): pd for grade, pd in assigned.items()}
        tests = []
        for part in slice_with_censoring(grading.scored, lambda _: grading.codes, grading.scale.names):
            mean = math.nan if part.table.probability is None else calibration.mean_prediction(part.all_cases.table)
            tests.append(GradeTest(part, pds.get(value_key(part.name), mean), economy))
        mean = sum(test.share * test.pd for test in tests)
        return cls(grading, tests, GradeTest(whole_slice(grading.scored), mean, economy))

    @property
    def ranked(self) -> list[GradeTest]:
        """Return the grades of the scale, without those that gather other and missing values."""
        return [test for test in self.grades if test.name in self.grading.scale.names[: self.grading.size]]

    @property
    def mature(self) -> list[GradeTest]:
        """Return the grades of the scale whose outcomes are known."""
        return [test for test in self.ranked if test.has_outcomes and not test.part.immature]

    def rows(self) -> list[Row]:
        """Return a row for each grade, and a last one for all together."""
        return [test.row() for test in (*self.grades, self.whole)]

    def defaulted_exposures(self) -> Iterator[Row]:
        """Yield, for each of `rows`, the cells on the exposure of its events.

        Cohorts must not show them, since a withheld cell could be found from the sample's and the other years'.
        """
        for test, shown in zip([*self.grades, self.whole], self._may_show_defaulted(), strict=True):
            exposure, defaulted = test.exposures if shown else (math.nan, math.nan)
            # Without the events that censoring hides, the share would be too low.
            rate = math.nan if self.grading.scored.sample.censored else float(divide(defaulted, exposure))
            yield {"defaulted_exposure": defaulted, "exposure_event_rate": rate}

    def _may_show_defaulted(self) -> list[bool]:
        """Return which rows may show the exposure of their events, which in a few individuals would be their own.

        Further grades are withheld until subtracting the others from the total reveals nothing either.
        """
        rows = self.grading.everyone.sample.rows
        if rows.exposure is None or not self.whole.has_outcomes:
            return [False] * (len(self.grades) + 1)

        def defaulters(tests: list[GradeTest]) -> float:
            indices = np.concatenate([np.empty(0, np.intp), *(events[test.name] for test in tests)])
            return rows.count[indices].sum() if rows.person is None else len(np.unique(rows.person[indices]))

        events = {test.name: test.part.indices[rows.outcome[test.part.indices]] for test in self.grades}
        withheld: list[GradeTest] = []
        for test in sorted(
            (test for test in self.grades if len(events[test.name])), key=lambda test: defaulters([test])
        ):
            if defaulters([test]) < FEW_CASES or 0 < defaulters(withheld) < FEW_CASES:
                withheld.append(test)
        names = {test.name for test in withheld}
        return [*(test.name not in names for test in self.grades), not 0 < defaulters(self.grades) < FEW_CASES]
