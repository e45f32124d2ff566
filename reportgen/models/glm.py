"""Logistic regression and its relatives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.rows import Labels, Rows
from reportgen.draft import Draft
from reportgen.exhibits import Column, Facts, TableView, column
from reportgen.features.encoding import RARE, Categorical, Encoding, Term
from reportgen.formats import counted, number, series
from reportgen.models.base import CannotFit, FittedModel, Setting
from reportgen.models.binomial import BinomialFit, fit_binomial
from reportgen.results import Measure
from reportgen.stats.estimates import Estimate, Floats, two_sided_p, wald
from reportgen.stats.links import Link, probability

MOST_TERMS = 2000
MOST_CELLS = 500_000_000
INTERCEPT = Term("(Intercept)")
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
        shape = (len(rows.count), 1 + len(encoding.terms))
        if shape[1] > MOST_TERMS or math.prod(shape) > MOST_CELLS:
            raise CannotFit(
                f"its features make {shape[1]:,} terms on {shape[0]:,} rows; allowed: {MOST_TERMS:,} terms, and "
                f"{MOST_CELLS:,} terms times rows. List fewer features, or group levels with [binning]."
            )
        design = np.ones(shape, order="F")
        for place, values in enumerate(encoding.columns(rows.frame), start=1):
            design[:, place] = values
        return FittedGlm(self.link, encoding, fit_binomial(design, rows, self.link))


@dataclass(frozen=True)
class FittedGlm:
    link: Link
    encoding: Encoding
    fit: BinomialFit

    def predict(self, frame: pd.DataFrame) -> Floats:
        # Column by column: a matrix product may round equal rows differently, which would break their tie.
        linear = np.full(len(frame), self.fit.coefficients[0])
        for coefficient, values in zip(self.fit.coefficients[1:], self.encoding.columns(frame), strict=True):
            linear += coefficient * values
        return probability(self.link, linear)

    @property
    def terms(self) -> list[Term]:
        return [INTERCEPT, *self.encoding.terms]

    def describe(self, draft: Draft, setting: Setting) -> None:
        training, labels = setting.dataset.reference, setting.dataset.labels
        draft.methods["Generalised linear models"] = METHOD
        rows = list(self._coefficients(labels))
        draft.lead = self._lead(rows, labels)
        rescaled = any(row.get("per") not in (None, 1) for row in rows)
        references = [
            f"{feature.levels[0]} ({labels(feature.name)})"
            for feature in self.encoding.features
            if isinstance(feature, Categorical)
        ]
        draft.show(
            TableView(
                caption=f"Coefficients of {setting.title}",
                basis=training.basis,
                table=draft.table("coefficients", f"Coefficients of {setting.title}", rows),
                index=[column("label", "Term")],
                columns=self._columns(rescaled),
                footnote="95% intervals are in brackets."
                + " A number's ratio is for a rise of the amount under Per." * rescaled
                + f" Categories are compared with {series(references, most=30)}." * bool(references),
            )
        )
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
        self._remarks(draft, setting)

    def _coefficients(self, labels: Labels) -> Iterator[dict[str, Any]]:
        fit = self.fit
        for place, term in enumerate(self.terms):
            value = math.nan if fit.aliased[place] else fit.coefficients[place]
            trusted = not (fit.aliased[place] or fit.diverging[place]) and fit.covariance[place, place] > 0
            variance = fit.covariance[place, place] if trusted else math.nan
            estimate, z = wald(value, variance), value / math.sqrt(variance)
            row = {
                "term": str(term),
                "estimate": value,
                "std_error": math.sqrt(variance),
                "z": z,
                "p_value": two_sided_p(z),
                "estimate_low": estimate.low,
                "estimate_high": estimate.high,
            }
            if self.link in RATIOS:
                per = _readable_step(fit.spread[place]) if term.level is None else 1
                shown = trusted and term != INTERCEPT
                name = RATIOS[self.link].lower().replace(" ", "_")
                row |= _ratio(estimate, 1 if trusted else math.nan).columns(name)
                row |= _ratio(estimate, per if shown else math.nan).columns("ratio_per")
                row["per"] = per if shown and term.level is None else None
            label = "Intercept" if term == INTERCEPT else str(term._replace(feature=labels(term.feature)))
            yield row | {
                "feature": None if term == INTERCEPT else term.feature,
                "level": term.level,
                "label": label,
            }

    def _columns(self, rescaled: bool) -> list[Column]:
        tests = [
            column("std_error", "Std. error", "significant"),
            column("z", "z", "ratio"),
            column("p_value", "p-value", "p_value"),
        ]
        if self.link not in RATIOS:
            return [column("estimate", "Estimate", "significant", interval=True), *tests]
        return [
            column("estimate", "Estimate", "significant"),
            *tests,
            column("ratio_per", RATIOS[self.link], "index", interval=True, blank=True),
            *[column("per", "Per", "points", blank=True)] * rescaled,
        ]

    def _lead(self, rows: list[dict[str, Any]], labels: Labels) -> str:
        name = {"logit": "A logistic", "probit": "A probit", "cloglog": "A complementary log-log"}[self.link]
        if not self.encoding.features:
            return f"{name} regression with an intercept only: every case gets the training event rate."
        explained = number(1 - self.fit.deviance / self.fit.null_deviance, "percent")
        features = counted(len(self.encoding.features), "feature")
        lead = f"{name} regression on {features}. It explains {explained} of the deviance."
        if clear := [row for row in rows[1:] if row["p_value"] < 0.05]:
            top = max(clear, key=lambda row: abs(row["z"]))
            direction = "higher" if top["z"] > 0 else "lower"
            if top["level"] is None:
                lead += f" The clearest effect is {direction} risk as {labels(top['feature'])} rises."
            else:
                lead += f" The clearest effect is {direction} risk where {labels(top['feature'])} is {top['level']}."
        return lead

    def _remarks(self, draft: Draft, setting: Setting) -> None:
        labels = setting.dataset.labels

        def named(chosen: Any) -> str:
            terms = [term for term, flag in zip(self.terms[1:], chosen[1:], strict=True) if flag]
            return series([str(term._replace(feature=labels(term.feature))) for term in terms], most=5)

        if self.fit.diverging.any():
            draft.note(
                f"{setting.title}: no finite estimate exists for {named(self.fit.diverging) or 'the intercept'}, "
                "where training cases all have the same outcome (separation). Those estimates are arbitrary and "
                "have no tests. Look for a feature that gives the outcome away, or merge sparse levels.",
                "warning",
            )
        if self.fit.aliased.any():
            draft.note(f"Left out, being constant or determined by earlier terms: {named(self.fit.aliased)}.")
        for feature in self.encoding.features:
            if isinstance(feature, Categorical) and RARE in feature.levels:
                draft.note(f'The rarest levels of {labels(feature.name)} are pooled as "{RARE}".')
        for sample in setting.dataset.samples.values():
            if remarks := self.encoding.remarks(sample.rows, labels):
                more = f"; and likewise for {len(remarks) - 6} more features" if len(remarks) > 6 else ""
                draft.note(f"In {sample.phrase}, {'; '.join(remarks[:6])}{more}.")


def _readable_step(spread: float) -> float:
    """A power of ten near the feature's spread, since the ratio for one dollar of income prints as 1.000."""
    return 1 if 0.3 <= spread < 30 else 10.0 ** math.floor(math.log10(spread / (3 if spread > 1 else 1)))


def _ratio(estimate: Estimate, per: float) -> Estimate:
    with np.errstate(over="ignore"):
        return estimate.map(lambda value: float(np.exp(value * per)))
