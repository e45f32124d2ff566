"""Cox's proportional hazards model, as a predictor of the event by the horizon."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.features.encoding import Categorical, Encoding
from reportgen.models.base import FitContext, FittedModel
from reportgen.models.common.linear.design import linear_predictor
from reportgen.models.cox.fitting import CoxProblem, follow_up_of
from reportgen.models.cox.section import MEASURES, describe_cox
from reportgen.stats.estimates import Floats
from reportgen.stats.hazards import LARGEST, Ties


class Cox(FittedModel):
    """Cox's proportional hazards model of the time to the event. It needs data.time and data.horizon."""

    measures = MEASURES
    takes_censored = True

    ties: Ties = "efron"
    """How events at the same time are treated. Efron's rule is R's default, and Breslow's that of SAS and Stata."""
    risk_groups: Annotated[int, Field(ge=2, le=7)] = 4
    """The number of Kaplan-Meier curves. The groups are of equal size in the training sample."""

    @model_validator(mode="after")
    def _unbalanced(self) -> Self:
        if self.balance or "balance" in self.tune:
            raise ValueError("found balance, which would distort who is at risk when; a Cox model needs none.")
        return self

    def fit(self, rows: Rows, features: list[str], seed: int) -> "FittedCox":
        ended = follow_up_of(rows).ended
        encoding = Encoding(
            [
                each.with_sound_reference(rows, ended) if isinstance(each, Categorical) else each
                for each in Encoding.learn(features, rows).features
            ]
        )
        problem = CoxProblem.of(encoding, rows, self.ties)
        found, finite = problem.maximum()
        hazard = problem.at(finite).hazard[1:][problem.sets.times <= follow_up_of(rows).horizon].sum()
        slopes = problem.restored(finite)
        return FittedCox(self, encoding, found, slopes, float(slopes @ problem.centre), float(hazard))


@dataclass(frozen=True)
class FittedCox:
    options: Cox
    encoding: Encoding
    standardised: Floats  # as `CoxProblem` has them
    slopes: Floats  # finite, even where the estimates are not
    centre: float  # the linear predictor at the training means
    hazard: float  # there, cumulated up to the horizon

    def linear(self, frame: pd.DataFrame) -> Floats:
        return linear_predictor(self.encoding, frame, self.slopes, -self.centre)

    def probability(self, linear: Floats) -> Floats:
        return np.asarray(-np.expm1(-self.hazard * np.exp(np.clip(linear, -LARGEST, LARGEST))))

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self.probability(self.linear(frame))

    def describe(self, draft: Draft, setting: FitContext) -> None:
        describe_cox(self, draft, setting)
