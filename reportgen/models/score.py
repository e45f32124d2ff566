"""An existing model, known only by the column that holds its output."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from reportgen.data.needs import ScoreColumn
from reportgen.data.options import ColumnUse
from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.models.base import FitContext, Model
from reportgen.models.common.scale import Scale
from reportgen.options import Positive
from reportgen.stats.estimates import Floats
from reportgen.wording import plain, say

_HIGHEST = {"probability": 1, "percent": 100}


class Score(Model):
    """An existing model's output column. Nothing is fitted."""

    column: str
    """The column that holds its output."""
    scale: Literal["probability", "percent", "points"] = "probability"
    """What the column holds: the probability of the event from 0 to 1, or from 0 to 100, or points."""
    higher: Literal["safer", "riskier"] | None = None
    """Required for points: what more points mean."""
    base_points: float | None = None
    """With base_odds and pdo, turns points into probabilities: the points at which the odds are base_odds."""
    base_odds: Positive | None = None
    """The non-events for each event at base_points: 50 for odds of 50 to 1."""
    pdo: Positive | None = None
    """The points that double the odds."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        anchors = self.given("base_points", "base_odds", "pdo")
        if self.scale == "points":
            if self.higher is None:
                raise ValueError('points need higher = "safer" or "riskier"; the direction is never guessed.')
            if 0 < len(anchors) < 3:
                raise ValueError(f"found only {' and '.join(anchors)}; give base_points, base_odds and pdo together.")
        elif anchors or self.higher == "safer":
            misplaced = anchors[0] if anchors else "higher"
            raise ValueError(f'found {misplaced} with scale = "{self.scale}"; it goes with scale = "points".')
        elif self.cutoff is not None and not 0 <= self.cutoff <= _HIGHEST[self.scale]:
            highest = _HIGHEST[self.scale]
            raise ValueError(f"found cutoff = {plain(self.cutoff)}; allowed: 0 to {highest} on this scale.")
        return self

    def risk_scale(self) -> Scale:
        if self.base_points is None or self.base_odds is None or self.pdo is None:
            return Scale(self.scale, self.higher == "safer")
        return Scale(self.scale, self.higher == "safer", (self.base_points, self.base_odds, self.pdo))

    def use(self, key: str = "") -> ColumnUse:
        """Return the request to read the score's column. `key` is the model's table in the spec."""
        return ColumnUse(f"{key}.column", self.column, "number" if self.scale == "points" else self.scale)

    def score_columns(self, key: str) -> list[ScoreColumn]:
        use = self.use(key)
        if self.scale == "points":
            return [ScoreColumn(use, -math.inf, math.inf, "")]
        advice = (
            f"but a {self.scale} lies between 0 and {_HIGHEST[self.scale]}. "
            f"If the column holds something else, set {key}.scale"
        )
        return [ScoreColumn(use, 0, _HIGHEST[self.scale], advice)]

    def fit(self, rows: Rows, features: list[str], seed: int) -> "ScorePredictor":
        return ScorePredictor(self)


@dataclass(frozen=True)
class ScorePredictor:
    """Predicts by reading the score's column."""

    options: Score

    def predict(self, frame: pd.DataFrame) -> Floats:
        return np.asarray(self.options.risk_scale().risk(frame[self.options.use().slot].to_numpy()))

    def describe(self, draft: Draft, context: FitContext) -> None:
        options = self.options
        held = {"probability": "probabilities", "percent": "percentages"}.get(options.scale)
        output = held or f"points, where higher is {options.higher}"
        sentences = [f'An existing model. The column "{options.column}" holds its {output}.']
        if anchor := options.risk_scale().anchor:
            points, odds, pdo = map(plain, anchor)
            template = "{points} points mean odds of {odds} to 1 against the {event}, and {pdo} points double them."
            sentences.append(say(template, points=points, odds=odds, pdo=pdo))
        elif not held:
            sentences.append("It gives no probabilities, so only its ranking is judged.")
        if options.cutoff is not None:
            flagged = "below" if options.higher == "safer" else "above"
            unit = {"percent": "%", "points": " points"}.get(options.scale, "")
            sentences.append(
                say("It flags {cases} {side} {cutoff}.", side=flagged, cutoff=plain(options.cutoff) + unit)
            )
        draft.lead = " ".join(sentences)
        outputs = [sample.rows.frame[options.use().slot] for sample in context.dataset.samples.values()]
        if all(values.isin([0, 1]).all() for values in outputs):
            draft.note(
                f"{context.title}: the column holds only 0 and 1, so it looks like decisions and not scores. "
                "Its ranking and calibration will look worse than the model's own.",
                "warning",
            )
