"""Logistic regression and its relatives."""

import math
from dataclasses import dataclass

import pandas as pd

from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.exhibits import Facts
from reportgen.features.encoding import Encoding, Term
from reportgen.formats import counted, number
from reportgen.models.base import FittedModel, Setting
from reportgen.models.binomial import BinomialFit, fit_binomial
from reportgen.models.coefficients import (
    clearest_effect,
    coefficient_rows,
    coefficient_table,
    note_encoding,
    note_estimates,
)
from reportgen.models.design import INTERCEPT, design_matrix, linear_predictor
from reportgen.results import Measure
from reportgen.stats.estimates import Floats
from reportgen.stats.links import Link, probability

RATIOS = {"logit": "Odds ratio", "cloglog": "Hazard ratio"}
MEASURES = {
    name: Measure(label=label, format="tenths")
    for name, label in {
        "deviance": "Deviance",
        "null_deviance": "Null deviance",
        "aic": "AIC",
        "bic": "BIC",
    }.items()
}
METHOD = (
    "Fitted by unpenalised maximum likelihood on the training rows. Standard errors come from the expected "
    "information, as in R, or with unequal weights from the sandwich estimator; intervals and p-values are "
    "Wald's. A category is compared with its first level. A missing number takes the training median and an "
    "indicator; a missing category is a level. AIC is the deviance plus twice the number of parameters, and "
    "BIC the deviance plus that number times the logarithm of the cases."
)


class Glm(FittedModel):
    """A generalised linear model of the probability of the event."""

    measures = MEASURES

    link: Link = "logit"
    """The link function. "logit" is logistic regression."""

    def fit(self, rows: Rows, features: list[str], seed: int) -> "FittedGlm":
        encoding = Encoding.learn(features, rows)
        design = design_matrix(encoding, rows.frame)
        return FittedGlm(self.link, encoding, fit_binomial(design, rows, self.link))


@dataclass(frozen=True)
class FittedGlm:
    link: Link
    encoding: Encoding
    fit: BinomialFit

    def predict(self, frame: pd.DataFrame) -> Floats:
        linear = linear_predictor(self.encoding, frame, self.fit.coefficients[1:], self.fit.coefficients[0])
        return probability(self.link, linear)

    @property
    def terms(self) -> list[Term]:
        return [INTERCEPT, *self.encoding.terms]

    def describe(self, draft: Draft, setting: Setting) -> None:
        training, labels = setting.dataset.reference, setting.dataset.labels
        draft.methods["Generalised linear models"] = METHOD
        rows = coefficient_rows(self.terms, self.fit, labels, RATIOS.get(self.link))
        draft.lead = self._lead() + clearest_effect(rows, labels)
        draft.show(coefficient_table(draft, setting, rows, RATIOS.get(self.link), self.encoding))
        fit, cases = self.fit, training.rows.cases
        statistics = {
            "deviance": fit.deviance,
            "null_deviance": fit.null_deviance,
            "aic": fit.deviance + 2 * fit.parameters,
            "bic": fit.deviance + math.log(cases) * fit.parameters,
        }
        degrees = cases - int((~fit.aliased).sum())
        draft.table("fit", f"Fit of {setting.title}", [statistics | {"df_residual": degrees, "rows": cases}])
        for name, value in statistics.items():
            draft.metric(name, value, model=setting.name, sample=training.name)
        facts = [(MEASURES[name].label, number(value, "tenths")) for name, value in statistics.items()]
        draft.show(Facts(items=[*facts, ("Residual degrees of freedom", number(degrees, "count"))]))
        note_estimates(draft, setting, self.terms, fit)
        note_encoding(draft, setting, self.encoding)

    def _lead(self) -> str:
        name = {"logit": "A logistic", "probit": "A probit", "cloglog": "A complementary log-log"}[self.link]
        if not self.encoding.features:
            return f"{name} regression with an intercept only: every case gets the training event rate."
        explained = number(1 - self.fit.deviance / self.fit.null_deviance, "percent")
        features = counted(len(self.encoding.features), "feature")
        return f"{name} regression on {features}. It explains {explained} of the deviance."
