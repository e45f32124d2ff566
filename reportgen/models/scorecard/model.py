"""The options of a scorecard, and its fit."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.data.labels import name_key
from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.errors import Problems, not_among
from reportgen.features.binning import BinLimits
from reportgen.models.base import Features, FitContext
from reportgen.models.common.binned import BinnedModel
from reportgen.models.common.scale import Scale
from reportgen.models.scorecard.card import Card, PointsScale
from reportgen.models.scorecard.reasons import Reasons
from reportgen.models.scorecard.section import MEASURES, describe_card
from reportgen.models.scorecard.sql import card_sql
from reportgen.options import Positive
from reportgen.stats.estimates import Floats
from reportgen.wording import plain, say

Name = Annotated[str, Field(min_length=1, max_length=200)]
TUNABLE = [*BinLimits.model_fields, "wrong_signs", "balance"]


class Scorecard(BinnedModel):
    """A points card: logistic regression on weights of evidence. Higher is safer. A column gets the spec's binning for
    it, or else optimal bins within the limits given here."""

    measures = MEASURES

    cutoff: float | None = None
    """Its decision threshold in points: a case is accepted at or above it."""
    base_points: float = Field(default=600, ge=-1e6, le=1e6)
    """The points at which the odds are base_odds."""
    base_odds: Positive = 50
    """The non-events for each event at base_points: 50 for odds of 50 to 1."""
    pdo: float = Field(default=20, ge=1e-3, le=1e5)
    """The points that double the odds."""
    decimals: int | None = Field(default=None, ge=0, le=6)
    """That each bin's points are rounded to. The default is whole points, or finer ones if pdo is under 10."""
    wrong_signs: Literal["warn", "drop"] = "warn"
    """What to do with a feature whose safer bins earn fewer points. "drop" removes the worst and refits, in turn."""
    reasons: int = Field(default=4, ge=1, le=10)
    """The most reason codes that a case gets."""
    reasons_from: Literal["average", "cutoff"] = "average"
    """Whose average points a case is compared with: all training cases, or those within half a pdo above the cutoff."""
    reason_codes: dict[str, Name] = {}
    """Your own code or wording for a feature, as in { age = "A07" }. The default is R01, R02 and so on."""
    sql_table: Name = "cases"
    """The table that the exported SQL reads. A dot parts a schema from its table."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cutoff is not None and 0 < self.cutoff < 1 < abs(self.base_points) - self.pdo:
            points = self.scaling.offset + self.scaling.factor * math.log(1 / self.cutoff - 1)
            raise ValueError(
                f"found cutoff = {plain(self.cutoff)}, but a scorecard's is in points. That probability is "
                f"{points:.0f} points."
            )
        if self.reasons_from == "cutoff" and self.cutoff is None:
            raise ValueError('reasons_from = "cutoff" needs the key cutoff.')
        if len(set(self.reason_codes.values())) < len(self.reason_codes):
            raise ValueError("in reason_codes, two features have the same code; give each its own.")
        for key in self.tune:
            if key not in TUNABLE:
                raise ValueError(f"in tune, {not_among(key, TUNABLE)}")
        return self

    @property
    def scaling(self) -> PointsScale:
        decimals = max(math.ceil(math.log10(10 / self.pdo)), 0) if self.decimals is None else self.decimals
        return PointsScale(self.base_points, self.base_odds, self.pdo, decimals)

    def risk_scale(self) -> Scale:
        return Scale("points", True, (self.base_points, self.base_odds, self.pdo))

    def check_features(self, key: str, rows: Rows, features: list[str], problems: Problems) -> None:
        if not features:
            problems.add(f"{key}.features", 'a scorecard needs a feature. For a benchmark without any, use "glm".')
        for name in self.reason_codes:
            if name_key(name) not in map(name_key, features):
                problems.add(f"{key}.reason_codes", not_among(name, features, "its features are"))

    def fit(self, rows: Rows, features: Features, seed: int) -> "FittedScorecard":
        bins, shift = features.bins, 0.0
        if self.balance and self.correct_probabilities:
            # The bins still hold the training odds, since they were learned before balancing.
            non_events, events = next(iter(bins.values())).mass.sum(axis=1)
            shift = math.log(events / non_events / rows.odds)
        return FittedScorecard(self, Card.learn(bins, rows, self.scaling, shift, self.wrong_signs == "drop"))


@dataclass(frozen=True)
class FittedScorecard:
    """Predicts from a card. Its risk is the total of the points, negated, since more points are safer."""

    options: Scorecard
    card: Card

    def predict(self, frame: pd.DataFrame) -> Floats:
        return 0.0 - self.card.total(frame)

    def describe(self, draft: Draft, context: FitContext) -> None:
        options, reference, group = self.options, context.dataset.reference.rows, say("all training {cases}")
        if options.reasons_from == "cutoff" and options.cutoff is not None:
            excess = self.card.total(reference.frame) - options.cutoff
            if len(near := np.flatnonzero((excess >= 0) & (excess <= options.pdo / 2))):
                reference, group = reference.take(near), say("training {cases} at or just above the cut-off")
            else:
                draft.note(
                    say("No training {case} is just above the cut-off, so reasons are measured from the average.")
                )
        reasons = Reasons.learn(self.card, reference, options.reason_codes, options.reasons)
        describe_card(draft, context, reasons, options.cutoff, group)
        if options.recalibrate:
            draft.lead += " Those odds are the card's own, before recalibration."
        elif options.balance and not options.correct_probabilities:
            draft.lead += " Those odds are the card's own, among the balanced rows."
        sql, unwritten = card_sql(reasons, context.dataset, options.sql_table)
        draft.lead += f" The card is in tables/{draft.id}.card.csv and {draft.attach('sql', sql)}."
        for name in unwritten:
            draft.note(f"The SQL does not work out the derived column {name}; the table that it reads must hold it.")
