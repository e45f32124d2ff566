"""One variable's movement between the reference and a sample, as numbers and as advice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from reportgen.data.rows import Sample
from reportgen.draft import Row, rows_of
from reportgen.evaluations.common.advice import PSI, DefaultLimit, LimitTest
from reportgen.evaluations.evidence import Pairing
from reportgen.evaluations.stability.baselines import Baseline, Outside, Variable
from reportgen.exhibits import Cell
from reportgen.stats.estimates import Estimate
from reportgen.stats.stability import Distribution, Shift, shift
from reportgen.wording import number

MISSING_CHANGE = DefaultLimit(
    "missing_change",
    "the change in missing share",
    (0.05, 0.15),
    "amber from {} points, red {}",
    bounds=(0, 1),
    in_percent=True,
)
OUTSIDE_SHARE = DefaultLimit(
    "outside_share",
    "the share beyond the reference's range",
    (0.02, 0.05),
    "amber from {}%, red {}%",
    bounds=(0, 1),
    in_percent=True,
)
TOO_FEW_VALUES = "its values are too few, or each too rare, to make bins"
UNRECORDED_HEAP = (
    "many cases are far out in an outer bin, and the earlier pack does not record whether its own were. "
    "Build that pack again"
)
SCORE_SHIFT = "the scores have shifted"


@dataclass(frozen=True)
class Movement:
    variable: Variable
    title: str
    sample: Sample
    baseline: Baseline
    current: Distribution
    outside: Outside
    pairing: Pairing | None  # of a score

    @cached_property
    def shift(self) -> Shift:
        found = self.baseline.shift(self.current)
        return found.undefined() if self.outside.unsure else found

    @property
    def psi(self) -> Estimate:
        return Estimate(self.shift.psi, reason=UNRECORDED_HEAP if self.outside.unsure else TOO_FEW_VALUES)

    @property
    def key(self) -> Row:
        return {"model": self.variable.model, "feature": self.variable.feature, "sample": self.sample.name}

    @property
    def at(self) -> dict[str, Cell]:
        return {"feature": self.variable.feature} if self.variable.feature else {}

    @property
    def missing(self) -> tuple[float, float]:
        return float(self.baseline.shares.share[-1]), float(self.current.share[-1])

    @cached_property
    def missing_p(self) -> float:
        return shift(self.baseline.shares.last_against_the_rest(), self.current.last_against_the_rest()).p_value

    def bins(self) -> Iterator[Row]:
        before = self.baseline.shares
        rows = rows_of(
            **self.key,
            bin=self.baseline.bands.names,
            reference_rows=before.cases.round().astype(int),
            rows=self.current.cases.round().astype(int),
            reference_share=before.share,
            share=self.current.share,
            psi=self.shift.contributions,
        )
        *named, missing = rows
        yield from (row for row in named if row["reference_rows"] or row["rows"])
        yield missing

    def largest_change(self) -> str:
        place = int(self.shift.contributions.round(12).argmax())
        before, now = (number(shares.share[place], "percent") for shares in (self.baseline.shares, self.current))
        return f'"{self.baseline.bands.names[place]}" went from {before} to {now} of cases'

    def trials(self, reference: str) -> list[LimitTest]:
        """Of the PSI and, if there are any, of the missing values and of those beyond the reference's range."""
        psi, (before, now) = self.shift.psi, self.missing
        size = f"PSI {number(psi, 'index')}"
        topic, finding = SCORE_SHIFT, f"{SCORE_SHIFT} from {reference} ({size})"
        if self.variable.feature:
            topic = "the features have shifted"
            finding = f"{self.title} has shifted from {reference} ({size}): {self.largest_change()}"
        trials = [
            LimitTest(PSI, self.psi, psi, self.shift.p_value, topic, finding, f"{self.title} ({size})", self.at, True)
        ]
        if before or now:
            shares = f"{number(now, 'percent')} of cases, against {number(before, 'percent')}"
            trials.append(
                LimitTest(
                    MISSING_CHANGE,
                    Estimate(now - before),
                    abs(now - before),
                    self.missing_p,
                    "missing values have changed",
                    f"{self.title} is missing in {shares} in {reference}",
                    f"{self.title} ({shares})",
                    self.at,
                    apart=True,
                )
            )
        if share := self.outside.share:
            cases = f"{number(share, 'percent')} of cases"
            trials.append(
                LimitTest(
                    OUTSIDE_SHARE,
                    Estimate(share),
                    share,
                    self.outside.p_value,
                    "values have left the range",
                    f"in {cases}, {self.title} lies beyond its range in {reference}",
                    f"{self.title} ({cases})",
                    self.at,
                    apart=True,
                )
            )
        return trials
