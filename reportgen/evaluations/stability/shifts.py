"""Measures one variable's movement between the reference and a sample, and tests it against the limits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from reportgen.data.rows import Sample
from reportgen.data.targets import CLASS_TYPES
from reportgen.draft import Row, rows_of
from reportgen.evaluations.common.advice import PSI, DefaultLimit, FixedNoise, LimitTest
from reportgen.evaluations.common.baselines import TOO_FEW_VALUES, Baseline, Outside, Variable, score_shift
from reportgen.evaluations.common.distributions import Binned, Tracked
from reportgen.evaluations.evidence import Pairing
from reportgen.stats.estimates import Estimate
from reportgen.stats.stability import Distribution, Shift, shift
from reportgen.wording import number, say
from reportgen.workers.once import cached_property

PSI_PREVIOUS = replace(PSI, metric="psi_previous", label="PSI against the previous pack")
MISSING_CHANGE = DefaultLimit(
    "missing_change",
    "the change in missing share",
    (0.05, 0.15),
    "amber from {} points, red {}",
    bounds=(0, 1),
    in_percent=True,
    counts="case",
)
OUTSIDE_SHARE = DefaultLimit(
    "outside_share",
    "the share beyond the reference's range",
    (0.02, 0.05),
    "amber from {}%, red {}%",
    bounds=(0, 1),
    in_percent=True,
    counts="case",
)
# The reason for giving no PSI when an earlier pack did not record a variable's floor or cap.
UNRECORDED_HEAP = "many {cases} are far out in an outer bin, and the earlier pack does not record whether its own were"


@dataclass(frozen=True)
class Movement:
    """One variable in one sample, compared with its baseline."""

    tracked: Tracked
    binned: Binned
    reference: str  # The words for the cases behind the baseline.
    stored: bool  # True if the baseline comes from an earlier pack.
    since_previous: bool = False  # True if it is the previous pack's own, and not that of development.

    @property
    def variable(self) -> Variable:
        return self.tracked.variable

    @property
    def title(self) -> str:
        return self.tracked.title

    @property
    def sample(self) -> Sample:
        return self.binned.column.sample

    @property
    def pairing(self) -> Pairing | None:
        """Return the model and sample if the variable is a score, or None if it is a feature."""
        return self.binned.column.scored

    @property
    def baseline(self) -> Baseline:
        return self.binned.baseline

    @property
    def current(self) -> Distribution:
        """Return the sample's shares in the baseline's bins."""
        return self.binned.current

    @property
    def outside(self) -> Outside:
        return self.binned.outside

    @property
    def limit(self) -> DefaultLimit:
        """Return the limit on its PSI, which has the name of the metric."""
        return PSI_PREVIOUS if self.since_previous else PSI

    @cached_property
    def shift(self) -> Shift:
        """Return the PSI with its test. It is undefined if it would rest on a doubtful guess at the range."""
        moved = self.baseline.shift(self.current)
        return moved.undefined() if self.outside.unsure else moved

    @property
    def psi(self) -> Estimate:
        return Estimate(self.shift.psi, reason=say(UNRECORDED_HEAP) if self.outside.unsure else TOO_FEW_VALUES)

    @property
    def key(self) -> Row:
        key = {"model": self.variable.model, "feature": self.variable.feature, "sample": self.sample.name}
        return key | {"class": self.variable.label} if self.sample.rows.outcome_type in CLASS_TYPES else key

    @property
    def missing(self) -> tuple[float, float]:
        """Return the share of missing values in the reference, and in the sample."""
        return float(self.baseline.shares.share[-1]), float(self.current.share[-1])

    @cached_property
    def missing_p(self) -> float:
        """Return the p-value of the change in the share of missing values."""
        return shift(self.baseline.shares.last_against_the_rest(), self.current.last_against_the_rest()).p_value

    def bins(self) -> Iterator[Row]:
        """Yield a table row for each bin that holds cases, and always one for the missing values."""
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
        """Describe the bin that contributes most to the PSI."""
        index = int(self.shift.contributions.round(12).argmax())
        before, now = (number(shares.share[index], "percent") for shares in (self.baseline.shares, self.current))
        return say(
            '"{name}" went from {before} to {now} of {cases}',
            name=self.baseline.bands.names[index],
            before=before,
            now=now,
        )

    @cached_property
    def limit_tests(self) -> list[LimitTest]:
        """Test the PSI. Against development, also test any missing values and values beyond the range."""
        psi, (before, now), at = self.shift.psi, self.missing, self.variable.at
        size, reference = f"PSI {number(psi, 'index')}", "the previous pack" if self.since_previous else self.reference
        topic = score_shift(self.sample.rows.outcome_type)
        finding = f"{topic} from {reference} ({size})"
        if self.variable.label is not None:
            finding = f'the probability of "{self.variable.label}" has shifted from {reference} ({size})'
        if self.variable.feature:
            topic = "the features have shifted"
            finding = f"{self.title} has shifted from {reference} ({size}): {self.largest_change()}"
        mention = f"{self.title} ({size})" if self.variable.label is None else f'"{self.variable.label}" ({size})'
        fixed_noise = FixedNoise("the reference sample is too small", self.shift.reference_noise)
        tests = [
            LimitTest(
                self.limit,
                self.psi,
                psi,
                self.shift.p_value,
                topic,
                finding,
                mention,
                at,
                split_by_status=self.pairing is None,
                degrees=self.shift.degrees,
                fixed_noise=fixed_noise,
            )
        ]
        if self.since_previous:
            return tests
        if before or now:
            shares = say(
                "{now} of {cases}, against {before}", now=number(now, "percent"), before=number(before, "percent")
            )
            tests.append(
                LimitTest(
                    MISSING_CHANGE,
                    Estimate(now - before),
                    abs(now - before),
                    self.missing_p,
                    "missing values have changed",
                    f"{self.title} is missing in {shares} in {reference}",
                    f"{self.title} ({shares})",
                    at,
                    split_by_status=True,
                    fixed_noise=fixed_noise,
                )
            )
        if share := self.outside.share:
            how_many = say("{share} of {cases}", share=number(share, "percent"))
            tests.append(
                LimitTest(
                    OUTSIDE_SHARE,
                    Estimate(share),
                    share,
                    self.outside.p_value,
                    "values have left the range",
                    f"in {how_many}, {self.title} lies beyond its range in {reference}",
                    f"{self.title} ({how_many})",
                    at,
                    split_by_status=True,
                    fixed_noise=fixed_noise,
                )
            )
        return tests
