"""Applies `data.asset_correlation` to a sample: all the cases of one year share the state of the economy."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from reportgen.draft import Draft
from reportgen.evaluations.common.advice import FixedNoise, LimitTest, random_holdout
from reportgen.evaluations.common.censoring import with_censored_cases
from reportgen.evaluations.evidence import Scored
from reportgen.stats import vasicek
from reportgen.stats.calibration import LEAST_PROBABILITY
from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.months import months_of
from reportgen.wording import counted, current_field, plain, say
from reportgen.workers.once import cached_property

METHOD = """\
All the {cases} of one year share one standard normal factor x, as in Vasicek's model. With the asset correlation R
and the normal distribution function Φ, a predicted probability p becomes
    p(x) = Φ((Φ^{−1}(p) − √R × x) / √(1 − R))
The years are independent. The binomial tests of the number of {events}, and Spiegelhalter's and Hosmer-Lemeshow's
tests, are averaged over their factors.

The calibration slope may lie anywhere from 1 to what the factors that explain each year's total would give. Segments
are compared with up to the same allowance. Intervals describe only the years observed.
"""


@dataclass(frozen=True)
class Economy:
    """The years of one scored sample, with the asset correlation. Arrays by row include any censored cases."""

    scored: Scored
    everyone: Scored  # the same sample, including its censored cases
    correlation: float
    years: Ints

    @classmethod
    def of(cls, scored: Scored, correlation: float | None = None) -> "Economy | None":
        """Return the sample's economy, or None if events are uncorrelated. `correlation` overrides that of [data]."""
        options = scored.dataset.options
        if not (correlation := options.asset_correlation if correlation is None else correlation):
            return None
        [everyone] = with_censored_cases([scored])
        rows = everyone.sample.rows
        months = np.full(len(rows.count), np.nan) if rows.date is None else months_of(rows.date)
        # Outcome windows of several years overlap, so their cases share a factor for that long.
        years = vasicek.years_of(months, rows.mass, max(12, options.outcome_months or 0))
        return cls(scored, everyone, correlation, years)

    @property
    def p(self) -> Floats:
        """Return each row's predicted probability."""
        return self.everyone.table.row_p

    @property
    def mass(self) -> Floats:
        return self.everyone.sample.rows.mass

    def scenarios(
        self, indices: Ints | slice = slice(None), pd: float | None = None, further: Iterable[Floats] = ()
    ) -> vasicek.Scenarios:
        """Return the scenarios for the events of these rows. `pd` replaces their predictions."""
        mass = self.mass[indices]
        p = self.p[indices] if pd is None else np.full(len(mass), pd)
        return vasicek.scenarios(p, self.years[indices], self.correlation, mass, further)

    @cached_property
    def fitted(self) -> Floats:
        """Return each row's probability in an economy that explains its year's events."""
        if self.everyone is not self.scored and self.years.any():
            # The censoring weights hold for the whole sample, and not for each year of it.
            return replace(self, years=np.zeros_like(self.years)).fitted
        table, rows = self.scored.table, self.scored.sample.rows
        years = self.years if self.everyone is self.scored else np.zeros(len(rows.count), np.intp)
        factors = vasicek.fitted_factors(table.row_p, years, self.correlation, rows.mass, rows.outcome)
        return vasicek.conditional(self.p, factors[self.years], self.correlation)

    def multiple(self, indices: Ints) -> float:
        """Return the factor by which the economy of their years multiplies these rows' expected events."""
        mass = self.mass[indices]
        return max(float(mass @ self.fitted[indices] / (mass @ self.p[indices])), LEAST_PROBABILITY)

    @property
    def words(self) -> str:
        """Return the assumption, as in "an asset correlation of 0.05, over 3 independent years"."""
        years = len(np.unique(self.years))
        span = "within one year" if years == 1 else f"over {counted(years, 'independent year')}"
        return f"an asset correlation of {plain(self.correlation)}, {span}"


def learned_its_economy(scored: Scored) -> bool:
    """Return whether the model was fitted on the years of this sample, whose level it has therefore learned."""
    return random_holdout(scored) or (scored.pipeline.model.learns and scored.training)


def economic_noise(economy: Economy | None) -> FixedNoise | None:
    """Return the reason why more cases would not settle a test of the level, if events are correlated."""
    if economy is None:
        return None
    return FixedNoise(say("{events} are correlated, and only more years can tell a bad year from a bad model"))


def with_economy_caveat(test: LimitTest, scored: Scored) -> LimitTest:
    """Return a test of the level with its caveat on the economy, and the hint that goes with it.

    Only a credit model gets them, and only if neither the spec nor the sample rules the economy out.
    """
    if (
        current_field() != "credit"
        or scored.dataset.options.asset_correlation is not None
        or learned_its_economy(scored)
    ):
        return test
    return replace(
        test,
        caveat="The test makes no allowance for the economic cycle, which may explain some of this.",
        hint="Set data.asset_correlation to let the tests of calibration allow for good and bad years.",
    )


def describe_correlation(draft: Draft) -> None:
    """Add the method by which tests allow for an asset correlation."""
    draft.methods[say("Correlated {events}")] = say(METHOD)
