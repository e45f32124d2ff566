"""The table of coefficients, and the remarks that go with it, for any model that is linear in its terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.data.rows import ColumnLabels
from reportgen.draft import Draft, Row
from reportgen.exhibits import Column, TableView, column
from reportgen.features.encoding import RARE, Categorical, Encoding, Term
from reportgen.models.base import FitContext
from reportgen.models.common.linear.design import INTERCEPT, Basis
from reportgen.stats.estimates import Bools, Estimate, Floats, two_sided_p, wald
from reportgen.wording import join_words

FEW_VALUES = 10
FIRST_ROWS = 1000  # show that most columns have many values
ONE_OUTCOME = "by which some training cases' outcome is certain"
SEPARATION = (
    "An estimate that has no finite value would predict later cases with certainty. It is replaced by its posterior "
    "mode under a normal prior, centred on the average case with a standard deviation of 1 on the linear predictor. "
    "The other estimates, the deviance and the tests stay those of maximum likelihood. A binomial model whose terms "
    "make half of the rarer outcome's cases certain is left as it is, since it probably gives the outcome away."
)


@dataclass(frozen=True)
class Coefficients:
    """The arrays have an entry for each column of the design."""

    coefficients: Floats  # zero where aliased
    covariance: Floats
    aliased: Bools
    diverging: Bools  # no finite estimate exists
    spread: Floats  # each column's standard deviation
    converged: bool = field(default=True, kw_only=True)


def term_label(term: Term, labels: ColumnLabels) -> str:
    return "Intercept" if term == INTERCEPT else str(term._replace(feature=labels(term.feature)))


def coefficient_rows(
    terms: Sequence[Term],
    fit: Coefficients,
    labels: ColumnLabels,
    ratio: str | None = None,
    steps: Sequence[float] = (),
) -> list[Row]:
    """`terms` include INTERCEPT if the fit has one. `ratio` names an exponentiated coefficient, as "Odds ratio", and
    `steps` gives the rise in each term that it is printed for."""
    rows = []
    for place, term in enumerate(terms):
        value = math.nan if fit.aliased[place] else fit.coefficients[place]
        trusted = (
            fit.converged and not (fit.aliased[place] or fit.diverging[place]) and fit.covariance[place, place] > 0
        )
        variance = fit.covariance[place, place] if trusted else math.nan
        estimate, z = wald(value, variance), value / math.sqrt(variance)
        row: Row = {
            "term": str(term),
            "estimate": value,
            "std_error": math.sqrt(variance),
            "z": z,
            "p_value": two_sided_p(z),
            "estimate_low": estimate.low,
            "estimate_high": estimate.high,
        }
        if ratio:
            per = steps[place] if term.level is None else 1
            shown = trusted and term != INTERCEPT
            row |= _ratio(estimate, 1 if trusted else math.nan).columns(ratio.lower().replace(" ", "_"))
            row |= _ratio(estimate, per if shown else math.nan).columns("ratio_per")
            row["per"] = per if shown and term.level is None else None
        feature = None if term == INTERCEPT else term.feature
        rows.append(row | {"feature": feature, "level": term.level, "label": term_label(term, labels)})
    return rows


def coefficient_table(
    draft: Draft, setting: FitContext, rows: list[Row], ratio: str | None = None, encoding: Encoding | None = None
) -> TableView:
    """Stores the table "coefficients", and returns the view to show. With `encoding`, it names the reference levels."""
    rescaled = any(row.get("per") not in (None, 1) for row in rows)
    return TableView(
        caption=f"Coefficients of {setting.title}",
        basis=setting.basis,
        table=draft.table("coefficients", f"Coefficients of {setting.title}", rows),
        index=[column("label", "Term")],
        columns=_columns(ratio, rescaled),
        footnote="95% intervals are in brackets."
        + " A number's ratio is for a rise of the amount under Per." * rescaled
        + (reference_levels(encoding, setting.dataset.labels) if encoding else "")
        + before_adjustment(setting),
    )


def before_adjustment(setting: FitContext) -> str:
    """A sentence with a space before it; empty if the coefficients give the pack's probabilities by themselves."""
    risks = np.array([0.1, 0.5])
    adjusted = not np.array_equal(setting.adjust(risks), risks)
    return " The estimates give the probabilities before they are corrected or recalibrated." * adjusted


def reference_levels(encoding: Encoding, labels: ColumnLabels) -> str:
    """A sentence with a space before it; empty if there are no categories."""
    firsts = [f"{each.levels[0]} ({labels(each.name)})" for each in encoding.features if isinstance(each, Categorical)]
    return f" Categories are compared with {join_words(firsts, most=30)}." * bool(firsts)


def _columns(ratio: str | None, rescaled: bool) -> list[Column]:
    tests = [
        column("std_error", "Std. error", "significant"),
        column("z", "z", "ratio"),
        column("p_value", "p-value", "p_value"),
    ]
    if not ratio:
        return [column("estimate", "Estimate", "significant", interval=True), *tests]
    return [
        column("estimate", "Estimate", "significant"),
        *tests,
        column("ratio_per", ratio, "index", interval=True, blank=True),
        *[column("per", "Per", "points", blank=True)] * rescaled,
    ]


def clearest_effect(rows: list[Row], labels: ColumnLabels, encoding: Encoding) -> str:
    """A sentence for the section's opening, with a space before it; empty if no term is significant."""
    clear = [row for row in rows if row["feature"] is not None and row["p_value"] < 0.05]
    if not clear:
        return ""
    top = max(clear, key=lambda row: abs(row["z"]))
    direction, feature = "higher" if top["z"] > 0 else "lower", labels(top["feature"])
    where = f"as {feature} rises" if top["level"] is None else f"where {feature} is {top['level']}"
    for each in encoding.features:
        if isinstance(each, Categorical) and each.name == top["feature"]:
            where += f", compared with {each.levels[0]}"
    return f" The clearest effect is {direction} risk {where}."


def note_estimates(
    draft: Draft, setting: FitContext, terms: Sequence[Term], fit: Coefficients, cause: str = ONE_OUTCOME
) -> None:
    """Names the terms that are separated or aliased, and says if the fit did not converge."""

    def named(chosen: Bools) -> str:
        found = [term for term, flag in zip(terms, chosen, strict=True) if flag and term != INTERCEPT]
        return join_words([term_label(term, setting.dataset.labels) for term in found], most=5)

    if not fit.converged:
        draft.note(
            f"{setting.title}: the fit did not converge, so its estimates may be far from the best ones, and they "
            "have no tests. Look for extreme values, and for features that nearly repeat one another.",
            "warning",
        )
    elif fit.diverging.any():
        draft.methods["Separation"] = SEPARATION
        draft.note(
            f"{setting.title}: no finite estimate exists for {named(fit.diverging) or 'the intercept'}, "
            f"{cause} (separation). The estimates in their place are stand-ins, and have no tests. "
            "Look for a feature that gives the outcome away, or merge sparse levels.",
            "warning",
        )
    if fit.aliased.any():
        draft.note(f"Left out, being constant or determined by earlier terms: {named(fit.aliased)}.")


def note_encoding(draft: Draft, setting: FitContext, encoding: Encoding) -> None:
    """Says what was pooled, and what had to be filled in for each sample."""
    labels = setting.dataset.labels
    for feature in encoding.features:
        if isinstance(feature, Categorical) and RARE in feature.levels:
            draft.note(f'The rarest levels of {labels(feature.name)} are pooled as "{RARE}".')
    for sample in setting.dataset.samples.values():
        if remarks := encoding.remarks(sample.rows, labels):
            more = f"; and likewise for {len(remarks) - 6} more features" if len(remarks) > 6 else ""
            draft.note(f"In {sample.phrase}, {'; '.join(remarks[:6])}{more}.")


def ratio_steps(basis: Basis, frame: pd.DataFrame, stds: Floats) -> list[float]:
    """Return the rise in each of the basis's columns that its odds or hazard ratio is printed for."""
    return [_readable_step(values, std) for values, std in zip(basis.columns(frame), stds, strict=True)]


def _readable_step(values: Floats, std: float) -> float:
    """Return a power of ten near the standard deviation, since the ratio for one dollar of income prints as 1.000.

    The step is never a fraction of a whole number, nor less than the gap between a column's few values.
    """
    if 0.3 <= std < 30:
        return 1
    step = 10.0 ** math.floor(math.log10(std / (3 if std > 1 else 1)))
    if step < 1 and (values == values.round()).all():
        return 1
    if len(np.unique(values[:FIRST_ROWS])) <= FEW_VALUES and 1 < len(distinct := pd.unique(values)) <= FEW_VALUES:
        return max(step, float(f"{np.diff(np.sort(distinct)).min():.6g}"))
    return step


def _ratio(estimate: Estimate, per: float) -> Estimate:
    with np.errstate(over="ignore"):
        return estimate.map(lambda value: float(np.exp(value * per)))
