"""Defines the kind `cox`: its options and its fit."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.features.encoding import Categorical, Encoding
from reportgen.models.base import FitContext, FittedModel
from reportgen.models.cox.fitted import CoxFit
from reportgen.models.cox.fitting import CoxProblem, follow_up_of
from reportgen.models.cox.section import MEASURES, describe_cox
from reportgen.stats.hazards import Ties


@dataclass(frozen=True)
class FittedCox(CoxFit):
    """The predictor that `Cox.fit` returns."""

    def describe(self, draft: Draft, context: FitContext) -> None:
        describe_cox(self, draft, context)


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

    def fit(self, rows: Rows, features: list[str], seed: int) -> FittedCox:
        ended = follow_up_of(rows).ended
        encoding = Encoding(
            [
                feature.with_sound_reference(rows, ended) if isinstance(feature, Categorical) else feature
                for feature in Encoding.learn(features, rows).features
            ]
        )
        problem = CoxProblem.of(encoding, rows, self.ties)
        maximum, finite = problem.maximum()
        hazard = problem.at(finite).hazard[1:][problem.sets.times <= follow_up_of(rows).horizon].sum()
        slopes = problem.restored(finite)
        centre = float(slopes @ problem.centre)
        return FittedCox(self.ties, self.risk_groups, encoding, maximum, slopes, centre, float(hazard))
