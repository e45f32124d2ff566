"""Fits a points card. Its rounded points are the model: probabilities follow from their total."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.rows import Rows
from reportgen.features.bins import Bins
from reportgen.models.common.linear.design import check_size
from reportgen.models.common.linear.summary import RegressionFit, fit_logistic
from reportgen.stats.estimates import Floats, Ints, divide
from reportgen.workers.once import cached_property

# Offsets to try before rounding points, the smallest first.
ROUNDING_SHIFTS = np.array(sorted(range(-499, 500), key=abs)) / 1000
HARMLESS_BIAS = 0.25  # the rounding bias that a total may have, in units of its last digit


class PointsScale(NamedTuple):
    """Turns odds into points: points = offset + factor × ln(odds against the event)."""

    base_points: float
    base_odds: float
    pdo: float
    decimals: int

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base_points - self.factor * math.log(self.base_odds)


def bin_codes(frame: pd.DataFrame, name: str) -> Ints:
    """Return the index of each row's bin for this feature."""
    return np.asarray(frame[name].cat.codes)


@dataclass(frozen=True)
class Card:
    """A logistic regression on weights of evidence (WoE), with the points that it gives each bin."""

    bins: dict[str, Bins]  # the bins of each feature on the card
    fit: RegressionFit  # the logistic regression of the event on the features' WoE
    scaling: PointsScale
    shift: float  # the amount added to the log-odds to undo balancing
    uninformative: list[str]  # the features left off because their WoE is constant or aliased
    dropped: list[str]  # the features removed because their coefficient had the wrong sign

    @classmethod
    def learn(cls, bins: Mapping[str, Bins], rows: Rows, scaling: PointsScale, shift: float, dropping: bool) -> "Card":
        """Fit a card to binned rows. With `dropping`, features of the wrong sign are removed, the worst first."""
        # A card needs one feature to carry its points, even if none tells cases apart.
        names = [name for name in bins if np.ptp(bins[name].woe[bins[name].filled]) > 1e-9] or [next(iter(bins))]
        dropped: list[str] = []
        while True:
            fit = _regress({name: bins[name] for name in names}, rows)
            effects = fit.coefficients[1:] * fit.std[1:]
            if fit.aliased[1:].any() and len(names) > 1:
                names = [name for name, aliased in zip(names, fit.aliased[1:], strict=True) if not aliased]
            elif dropping and effects.max() > 0 and len(names) > 1:
                dropped.append(names.pop(int(effects.argmax())))
            else:
                break
        uninformative = [name for name in bins if name not in names + dropped]
        return cls({name: bins[name] for name in names}, fit, scaling, shift, uninformative, dropped)

    @property
    def slopes(self) -> dict[str, float]:
        return dict(zip(self.bins, self.fit.coefficients[1:].tolist(), strict=True))

    @property
    def wrong_signs(self) -> list[str]:
        """The features whose higher WoE raises the risk, though it is safer. Separated ones have no known sign."""
        return [name for name, slope in self.slopes.items() if slope > 0 and name not in self.separated]

    @cached_property
    def separated(self) -> list[str]:
        """The features whose coefficient has no finite estimate."""
        return list(compress(self.bins, self.fit.diverging[1:]))

    @cached_property
    def exact_points(self) -> dict[str, Floats]:
        """The points of each bin before rounding. The features share the intercept equally."""
        factor = self.scaling.factor
        neutral = (self.scaling.offset - factor * (self.fit.coefficients[0] + self.shift)) / len(self.bins)
        return {name: neutral - factor * slope * self.bins[name].woe for name, slope in self.slopes.items()}

    @cached_property
    def _units(self) -> dict[str, Floats]:
        """The rounded points in units of their last digit, which add up exactly, so that equal totals tie.

        Weak features all have about the same points, so their rounding errors would add up and bias every total. The
        fraction at which points round up therefore moves from a half, as little as will undo that.
        """
        exact = {name: points * 10**self.scaling.decimals for name, points in self.exact_points.items()}
        bias = np.zeros(len(ROUNDING_SHIFTS))
        for name, units in exact.items():
            mass = self.bins[name].mass
            # How much a bin's points move the expected number of events.
            influence = np.nan_to_num(divide(mass.prod(axis=0), mass.sum(axis=0)))
            bias += (np.round(units + ROUNDING_SHIFTS[:, None]) - units) @ influence / (influence.sum() or 1)
        rounding_shift = ROUNDING_SHIFTS[np.abs(bias).round(9).clip(min=HARMLESS_BIAS).argmin()]
        return {name: np.round(units + rounding_shift) + 0.0 for name, units in exact.items()}

    @cached_property
    def points(self) -> dict[str, Floats]:
        """The rounded points of each bin, by feature."""
        return {name: units / 10**self.scaling.decimals for name, units in self._units.items()}

    def total(self, frame: pd.DataFrame) -> Floats:
        """Return the total points of each row of a binned frame."""
        total = np.zeros(len(frame))
        for name, units in self._units.items():
            total += units[bin_codes(frame, name)]
        return total / float(10**self.scaling.decimals)


def _regress(bins: Mapping[str, Bins], rows: Rows) -> RegressionFit:
    """Fit the logistic regression of the event on each feature's WoE."""
    check_size(len(rows.count), 1 + len(bins))
    design = np.ones((len(rows.count), 1 + len(bins)), order="F")
    for index, (name, feature_bins) in enumerate(bins.items(), start=1):
        design[:, index] = feature_bins.woe[bin_codes(rows.frame, name)]
    return fit_logistic(design, rows)
