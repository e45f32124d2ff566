"""The tests of each grade, and of the scale as a whole."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from pydantic import Field

from reportgen.data.labels import value_key
from reportgen.draft import Draft, Row, rows_of
from reportgen.evaluations.common.advice import LEVEL, DefaultLimit, LimitTest, misprediction, rates
from reportgen.evaluations.common.slices import Slice, sliced
from reportgen.evaluations.evidence import Evidence
from reportgen.evaluations.grades import section
from reportgen.evaluations.grades.scale import EXITS, Grading, RatingScale
from reportgen.results import worst
from reportgen.stats import backtests, calibration, discrimination, grades
from reportgen.stats.calibration import LEAST_PROBABILITY
from reportgen.stats.estimates import Estimate, undefined
from reportgen.stats.scores import ScoreTable
from reportgen.stats.segments import rate_ratio
from reportgen.wording import counted, number

EXCESS = DefaultLimit(LEVEL.metric, LEVEL.label, LEVEL.sizes, "amber from {}, red {}", bounds=LEVEL.bounds)
REVERSAL = DefaultLimit(
    "rank_order_ratio",
    "a grade's event rate over the next riskier one's",
    LEVEL.sizes,
    EXCESS.wording,
    bounds=LEVEL.bounds,
)
CONCENTRATION = DefaultLimit("hhi", "the concentration (HHI)", (0.2, 1), "amber from {}, red {}", bounds=(0, 1))
LEAST_GRADES = 7  # for the customary limit of concentration, which a scale of five could never meet
TESTS = ("jeffreys_p", "binomial_p", "correlated_binomial_p")


class Grades(RatingScale):
    """The back-test of each rating grade, with rank order, concentration and migration."""

    heading = "Rating grades"
    needs_outcomes = False
    slice_keys = ("grade",)
    default_limits = (EXCESS, REVERSAL, CONCENTRATION)
    measures = section.MEASURES
    method = (
        "The Jeffreys p-value is the Beta(D + ½, N − D + ½) distribution at the PD, for D events in N cases, and the "
        "binomial one is the chance of D events or more. Both are one-sided: a small value means that the PD is too "
        "low. With an asset correlation, the binomial test is also mixed over one normal factor. Advice follows the "
        "binomial test, correlated if that is given, since Jeffreys' rejects too often where events are few. A "
        "rank-order break is a grade with a higher event rate than the next riskier one. HHI is the sum of squared "
        "shares, and is tested against its amber limit. The Herfindahl index and the bandwidths of migration are "
        "those of the ECB's instructions."
    )

    asset_correlation: float = Field(default=0, ge=0, lt=1)
    """Adds the binomial test for correlated defaults, and bases the advice on it."""

    def evaluate(self, evidence: Evidence, draft: Draft) -> None:
        rows: list[Row] = []
        moves: list[Row] = []
        summaries, footnotes = [], {}
        for grading in self.gradings(evidence):
            each, parts = grading.scored, sliced(grading.scored, grading.codes, grading.scale.names)
            ranked = [part for part in parts if part.name in grading.scale.names[:-2]]
            own = {part.name: self._row(draft, part, self._pd(part), part.name) for part in parts}
            trials = {name: [*self._level_trial(row)] for name, row in own.items()}
            reversals = [_reversal(*pair) for pair in pairwise(ranked)] if each.sample.outcomes else []
            tested = [trial for found in trials.values() for trial in found]
            judged = [other.sample for other in evidence.scored if other.validation and other.model == each.model]
            samples = sum(sample.outcomes for sample in judged)
            adviser = self.adviser(len(tested) * max(samples, 1))
            footnotes[each.model, each.sample.name] = adviser.footnote(EXCESS)
            if each.validation:
                adviser.advise(draft, each, tested, "in any grade")
                self.adviser(len(reversals) * samples).advise(draft, each, reversals)
            for part in parts:
                status = worst(map(adviser.status, trials[part.name])) if each.validation else None
                withheld = {"exposure": None} if part.hidden else {}  # it could be one borrower's
                rows.append(own[part.name] | withheld | {"status": status})
            mean = sum(row["share"] * row["pd"] for row in own.values())
            whole = Slice(each, "All", np.arange(len(grading.codes)), each.table)
            rows.append(self._row(draft, whole, mean, None) | {"status": None})
            found = _scale_estimates(grading, list(own.values())[: len(ranked)], reversals)
            summaries.append(dict.fromkeys(section.OVERALL) | each.publish(draft, found))
            if each.validation and (len(grading.scale.levels) >= LEAST_GRADES or "hhi" in self.limits):
                self.adviser(len(judged)).advise(draft, each, [*self._concentration(ranked, found["hhi"])])
            moves += _migration(grading)
            if outside := each.sample.rows.cases_where(grading.codes >= len(grading.scale.levels)):
                draft.note(
                    f"In {each.sample.phrase}, the grade of {counted(outside, 'case')} is missing, too rare to name "
                    "or not in the order given. They are left out of the rank order, the AUC and the concentration."
                )
        section.show(draft, evidence, rows, summaries, footnotes, correlated=bool(self.asset_correlation))
        if moves:
            section.show_migration(draft, evidence, moves, forwards=bool(self.next))

    def _concentration(self, ranked: list[Slice], hhi: Estimate) -> Iterator[LimitTest]:
        if not ranked:
            return
        mass, square = np.array([(part.table.totals.sum(), part.table.square.sum()) for part in ranked]).T
        p_value = grades.concentration_p(mass, square, CONCENTRATION.set_by(self.limits).sizes[0])
        largest, topic = ranked[int(mass.argmax())].name, "the grades are concentrated"
        share = number(mass.max() / ranked[0].whole.table.totals.sum(), "percent")
        finding = f"{topic}, with an HHI of {number(hhi.value, 'index')} and {share} of cases in grade {largest}"
        yield LimitTest(CONCENTRATION, hhi, hhi.value, p_value, topic, finding)

    def _pd(self, part: Slice) -> float:
        assigned = {value_key(grade): pd for grade, pd in self.pd.items()}
        mean = math.nan if part.table.probability is None else calibration.mean_prediction(part.table)
        return assigned.get(value_key(part.name), mean)

    def _row(self, draft: Draft, part: Slice, pd: float, grade: str | None) -> Row:
        """Of a grade, or of them all."""
        scored, table, rows = part.whole, part.table, part.whole.sample.rows
        share, found = table.totals.sum() / scored.table.totals.sum(), {}
        exposure = None if rows.exposure is None else np.nansum((rows.mass * rows.exposure)[part.places])
        row = scored.key | {"grade": grade or "All", "rows": round(table.cases), "exposure": exposure, "pd": pd}
        row |= {"events": round(table.count[1].sum()) if scored.sample.outcomes else None}
        rate, tests = undefined("there are no outcomes yet"), {}
        if scored.sample.outcomes:
            rate = table.event_rate()
            events, cases = calibration.effective_counts(table, pd, scored.table)
            tests = {
                "jeffreys_p": backtests.jeffreys_p(events, cases, pd),
                "binomial_p": backtests.binomial_p(events, cases, pd),
            }
            if self.asset_correlation:
                tests["correlated_binomial_p"] = backtests.binomial_p(events, cases, pd, self.asset_correlation)
            if math.isnan(pd):
                tests = dict.fromkeys(tests, math.nan)
            found = {name: Estimate(value, reason="the grade has no PD") for name, value in tests.items()}
        if grade is None:
            scored.publish(draft, found)
        else:
            ratio = rate.map(lambda value: value / pd) if pd >= LEAST_PROBABILITY else undefined("the grade has no PD")
            observed = {"event_rate": rate, "observed_expected": ratio}
            scored.publish(draft, {"grade_share": Estimate(share)} | found | (observed if tests else {}), grade=grade)
        return row | {"share": share} | rate.columns("event_rate") | dict.fromkeys(TESTS) | tests

    def _level_trial(self, row: Row) -> Iterator[LimitTest]:
        p_value = row["correlated_binomial_p" if self.asset_correlation else "binomial_p"]
        if p_value is not None and not math.isnan(p_value):
            # A PD of zero is refuted by any event at all.
            ratio, grade = row["event_rate"] / max(row["pd"], LEAST_PROBABILITY), row["grade"]
            fault = misprediction(2)
            finding = f"{fault} in grade {grade}, with {rates(row['event_rate'], row['pd'])}"
            yield LimitTest(EXCESS, Estimate(ratio), ratio, p_value, fault, finding, grade, {"grade": grade})


def _reversal(safer: Slice, riskier: Slice) -> LimitTest:
    tables = (safer.table, riskier.table)
    first, second = (table.event_rate().value for table in tables)
    _, p_value = rate_ratio(
        np.stack([each.totals for each in tables]), np.stack([each.accepted_square[:, -1] for each in tables])
    )
    ratio = first / second if second else math.inf if first else 1.0
    finding = (
        f"grades are out of order: {safer.name} has an event rate of {number(first, 'rate')}, and the riskier "
        f"{riskier.name} only {number(second, 'rate')}"
    )
    mention, at = f"{safer.name} against {riskier.name}", {"grade": safer.name}
    one_sided = p_value / 2 if ratio > 1 else 1 - p_value / 2
    return LimitTest(
        REVERSAL, Estimate(min(ratio, 999)), ratio, one_sided, "grades are out of order", finding, mention, {**at}
    )


def _scale_estimates(grading: Grading, ranked: list[Row], reversals: list[LimitTest]) -> dict[str, Estimate]:
    rows, size = grading.scored.sample.rows, len(grading.scale.levels)
    found = grades.concentration(np.array([row["share"] for row in ranked]), size)
    if rows.exposure is not None:
        by_exposure = grades.concentration(np.array([row["exposure"] for row in ranked]), size)
        found |= {f"exposure_{name}": by_exposure[name] for name in ("hhi", "herfindahl_index")}
    if grading.scored.sample.outcomes:
        graded, auc = grading.codes < size, undefined("no case has a grade")
        if graded.any():
            columns = (grading.codes.astype(float), rows.outcome, rows.count, rows.weight)
            auc = discrimination.auc(ScoreTable.of(*(each[graded] for each in columns)))  # type: ignore[arg-type]
        alone = undefined("there are no two grades to compare")
        found |= {
            "grade_auc": auc,
            "rank_order_breaks": Estimate(sum(each.size > 1 + discrimination.TIE for each in reversals))
            if reversals
            else alone,
            "rank_order_ratio": Estimate(max(each.estimate.value for each in reversals)) if reversals else alone,
        }
    if moves := grading.moves:
        found |= grades.migration(grades.crossed(moves.start, moves.end, len(moves.ends), rows.mass)[:size, :size])
    return found


def _migration(grading: Grading) -> Iterator[Row]:
    if (moves := grading.moves) is None:
        return
    rows, names, size = grading.scored.sample.rows, grading.scale.names, len(grading.scale.levels)
    cases, mass = (grades.crossed(moves.start, moves.end, len(moves.ends), each) for each in (rows.count, rows.mass))
    kept = (np.arange(len(moves.ends)) < size) | cases.any(axis=0) | np.isin(moves.ends, EXITS)
    for start in np.flatnonzero(cases.any(axis=1)):
        yield from rows_of(
            **grading.scored.key,
            previous=names[start],
            previous_rows=round(cases[start].sum()),
            grade=np.array(moves.ends)[kept],
            rows=cases[start, kept].round().astype(int),
            share=mass[start, kept] / mass[start].sum(),
        )
