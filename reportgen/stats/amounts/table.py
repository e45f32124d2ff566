"""Holds one model's predictions of an amount, a fraction or a count on one sample."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.quantiles import quantiles
from reportgen.stats.ranks import Ranks
from reportgen.stats.sampled import SampledRows
from reportgen.wording import say
from reportgen.workers.once import cached_property

FEWEST_NOT_ZERO = 10  # With fewer outcomes other than zero, only a count's level has an interval.
LEAST_NET_SHARE = 0.8  # Outcomes count as positive if their total is this share of the total of their sizes.
AmountType = Literal["continuous", "fraction", "count"]


@dataclass(frozen=True, kw_only=True)
class AmountTable(SampledRows):
    """The rows' predictions and outcomes, in the rows' own order. Each is sorted once, when first needed.

    A count's prediction is a rate. It is compared with `observed_rate`, and `expected` with `observed`. For the other
    types, both pairs are the same.
    """

    outcome_type: AmountType
    prediction: Floats
    observed: Floats
    # A count's time at risk, which is positive. For a fraction, the amount that it is a share of, or NaN if unknown.
    exposure: Floats | None = None

    @property
    def is_rate(self) -> bool:
        """True if predictions are per unit of exposure."""
        return self.outcome_type == "count" and self.exposure is not None

    @cached_property
    def units(self) -> Floats:
        """The units that each row's prediction applies to: a count's exposure, and otherwise 1."""
        return self.exposure if self.is_rate and self.exposure is not None else np.ones(len(self.observed))

    @cached_property
    def volume(self) -> Floats:
        """Each row's weight times its units. Rankings, bands and means weigh the rows by this."""
        return self.mass * self.units if self.is_rate else self.mass

    @cached_property
    def expected(self) -> Floats:
        """The outcome that the model expects of each row."""
        return self.prediction * self.units if self.is_rate else self.prediction

    @cached_property
    def observed_rate(self) -> Floats:
        """Each row's outcome on the scale of the predictions."""
        return self.observed / self.units if self.is_rate else self.observed

    @cached_property
    def residual(self) -> Floats:
        """Each row's observed outcome less its expected one."""
        return self.observed - self.expected

    @cached_property
    def prediction_ranks(self) -> Ranks:
        return Ranks.of(self.prediction)

    @cached_property
    def observed_ranks(self) -> Ranks:
        """The order of `observed_rate`."""
        return Ranks.of(self.observed_rate)

    @cached_property
    def prediction_balance(self) -> Floats:
        """Each row's centred rank of prediction: the volume below it less the volume above it."""
        return self.prediction_ranks.balance(self.volume)

    @cached_property
    def observed_balance(self) -> Floats:
        """Each row's centred rank of outcome."""
        return self.observed_ranks.balance(self.volume)

    @cached_property
    def no_contrast(self) -> str:
        """The reason why higher outcomes cannot be compared with lower ones, or an empty string if they can."""
        return "" if np.ptp(self.observed_rate) else "every outcome is the same"

    @cached_property
    def _not_zero(self) -> float:
        return float(self.count @ (self.observed != 0))

    @property
    def too_few(self) -> str:
        scarce = self._not_zero < FEWEST_NOT_ZERO
        return super().too_few or (say("too few {cases} have an outcome other than zero") if scarce else "")

    @cached_property
    def mostly_positive(self) -> bool:
        """True if the outcomes have a positive total that negative ones hardly offset, so that shares of it exist."""
        total = float(self.mass @ self.observed)
        return total > 0 and total >= LEAST_NET_SHARE * float(self.mass @ np.abs(self.observed))

    def bands(self, groups: int, by: Ranks | None = None) -> Ints:
        """Return each row's band of prediction, or of another order, from the lowest. Bands have about equal volume.

        Equal values stay together, so heavy ties give fewer bands.
        """
        ranks = by or self.prediction_ranks
        edges = quantiles(ranks.distinct, ranks.totals(self.volume), self.cases, np.arange(1, groups) / groups)
        ends = np.unique(np.r_[ranks.distinct.searchsorted(edges, side="right"), len(ranks.distinct)])
        sizes = np.diff(ends[ends > 0], prepend=0)
        return np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)[ranks.index]

    def reweighted(self, factors: Floats) -> "AmountTable":
        """Return the table with each row's weight multiplied by a factor. It shares this one's sorting."""
        table = replace(self, weight=self.weight * factors)
        vars(table).update(prediction_ranks=self.prediction_ranks, observed_ranks=self.observed_ranks)
        return table

    def parts(self, codes: Ints) -> dict[int, "AmountTable"]:
        """Return the table of the rows with each code that occurs, in order of the codes."""
        sizes = np.bincount(codes)
        indices = np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])
        return {code: self.take(rows) for code, rows in enumerate(indices) if len(rows)}

    def take(self, rows: Ints) -> "AmountTable":
        """Return the table of the rows at these indices, of which there must be at least one."""
        return AmountTable(
            count=self.count[rows],
            weight=self.weight[rows],
            cluster=None if self.cluster is None else self.cluster[rows],
            outcome_type=self.outcome_type,
            prediction=self.prediction[rows],
            observed=self.observed[rows],
            exposure=None if self.exposure is None else self.exposure[rows],
        )
