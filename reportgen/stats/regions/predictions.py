"""Holds predictions beside their outcomes, and regresses the outcomes on terms made from the predictions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.stats.estimates import Bools, Floats, logistic, logit
from reportgen.stats.newton import Maximum, Point, maximise
from reportgen.stats.products import weighted_products
from reportgen.stats.sampled import SampledRows
from reportgen.workers.once import cached_property

Link = Literal["logit", "log", "identity"]
RIDGE = 0.01  # This little penalty keeps a coefficient finite where no case has the event.


@dataclass(frozen=True, kw_only=True)
class Predictions(SampledRows):
    """One prediction and one outcome for each row. The logit link is for outcomes of 0 and 1.

    Regressions assume that outcomes and weights are of order 1.
    """

    link: Link
    observed: Floats
    predicted: Floats  # for each of the row's `units`
    units: Floats  # a count's exposure, and otherwise 1

    @cached_property
    def expected(self) -> Floats:
        return self.predicted * self.units

    @cached_property
    def linear(self) -> Floats:
        """The predictions on the scale of the link. One at the end of its range is moved just beyond the others."""
        if self.link == "identity":
            return self.predicted
        least = self.predicted.min(where=self.predicted > 0, initial=0.01) / 2
        if self.link == "log":
            return np.asarray(np.log(np.maximum(self.predicted, least)))
        gap = (1 - self.predicted).min(where=self.predicted < 1, initial=0.01)
        return logit(self.predicted.clip(least, 1 - max(gap / 2, 1e-15)))

    def means(self, linear: Floats) -> tuple[Floats, Floats]:
        """Return the outcomes expected at these values on the scale of the link, and how fast they rise with them."""
        if self.link == "logit":
            mean = logistic(linear)
            return mean, mean * (1 - mean)
        if self.link == "log":
            mean = self.units * np.exp(np.minimum(linear, 200))
            return mean, mean
        return linear, self.units

    def regress(self, terms: Floats, among: Bools | None = None) -> Maximum:
        """Return the quasi-likelihood fit of these terms, one to a row, with the predictions as an offset."""
        mass = self.mass if among is None else self.mass * among
        penalty = RIDGE * np.eye(len(terms))

        def at(coefficients: Floats) -> Point:
            linear = self.linear + coefficients @ terms
            mean, gradient = self.means(linear)
            if self.link == "logit":
                cumulant = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
            else:
                cumulant = mean if self.link == "log" else linear**2 / 2
            return Point(
                float(2 * mass @ (cumulant - self.observed * linear) + RIDGE * coefficients @ coefficients),
                terms @ (mass * (self.observed - mean)) - RIDGE * coefficients,
                weighted_products(terms, mass * gradient) + penalty,
            )

        return maximise(at, np.zeros(len(terms)), self.cases, rough=True)

    def calibration_slope(self, among: Bools) -> float:
        """Return the slope of these rows' outcomes on their predictions, on the scale of the link."""
        centred = self.linear - np.average(self.linear, weights=self.mass * among)
        return 1 + float(self.regress(np.stack([np.ones(len(centred)), centred]), among).coefficients[1])
