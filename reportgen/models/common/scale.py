"""Maps a model's own units to risk, where higher is always riskier, and to probabilities."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reportgen.data.parsing.numbers import percent_to_fraction
from reportgen.stats.estimates import Floats, logistic

Unit = Literal["probability", "points"]


@dataclass(frozen=True)
class Scale:
    """The units of a model's output. Its risk is the probability itself, or its points, negated if higher is safer.

    >>> card = Scale("points", safer_up=True, anchor=(600, 49, 20))
    >>> card.risk(600), card.probability(np.array([-600.0]))
    (-600.0, array([0.02]))
    """

    units: Literal["probability", "percent", "points"] = "probability"
    safer_up: bool = False
    anchor: tuple[float, float, float] | None = None  # base points, base odds, points to double the odds
    recalibrated: bool = False  # if True, the pipeline's recalibration turns points into probabilities

    @property
    def unit(self) -> Unit:
        """The unit in which the pack prints its cut-offs."""
        return "points" if self.units == "points" else "probability"

    @property
    def gives_probabilities(self) -> bool:
        return self.units != "points" or self.anchor is not None or self.recalibrated

    def risk(self, own: Any) -> Any:
        """Turn a number or array in the model's own units into risk."""
        return percent_to_fraction(own) if self.units == "percent" else self.printed(own)

    def printed(self, risk: Any) -> Any:
        """Turn risk into the `unit` that the pack prints."""
        return 0.0 - risk if self.safer_up else risk

    def probability(self, risk: Floats) -> Floats | None:
        """Return the probability of the event at each risk, or None for points that are tied to no odds."""
        if self.units != "points":
            return risk
        if self.anchor is None:
            return None
        points, odds, pdo = self.anchor
        # Rounded so that the base points give exactly the base odds.
        return np.round(logistic((risk - self.risk(points)) * math.log(2) / pdo - math.log(odds)), 15)
