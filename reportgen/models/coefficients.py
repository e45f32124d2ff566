"""The table of coefficients, and the remarks that go with it, for any model that is linear in its terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reportgen.data.rows import Labels
from reportgen.draft import Draft, Row
from reportgen.exhibits import Column, TableView, column
from reportgen.features.encoding import RARE, Categorical, Encoding, Term
from reportgen.formats import series
from reportgen.models.base import Setting
from reportgen.models.design import INTERCEPT
from reportgen.stats.estimates import Bools, Estimate, Floats, two_sided_p, wald


@dataclass(frozen=True)
class Coefficients:
    """The arrays have an entry for each column of the design."""

    coefficients: Floats  # zero where aliased
    covariance: Floats
    aliased: Bools
    diverging: Bools  # no finite estimate exists
    spread: Floats  # each column's standard deviation
    converged: bool = field(default=True, kw_only=True)


def term_label(term: Term, labels: Labels) -> str:
    return "Intercept" if term == INTERCEPT else str(term._replace(feature=labels(term.feature)))


def coefficient_rows(terms: Sequence[Term], fit: Coefficients, labels: Labels, ratio: str | None = None) -> list[Row]:
    """`terms` include INTERCEPT if the fit has one. `ratio` names an exponentiated coefficient, as "Odds ratio"."""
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
            per = _readable_step(fit.spread[place]) if term.level is None else 1
            shown = trusted and term != INTERCEPT
            row |= _ratio(estimate, 1 if trusted else math.nan).columns(ratio.lower().replace(" ", "_"))
            row |= _ratio(estimate, per if shown else math.nan).columns("ratio_per")
            row["per"] = per if shown and term.level is None else None
        feature = None if term == INTERCEPT else term.feature
        rows.append(row | {"feature": feature, "level": term.level, "label": term_label(term, labels)})
    return rows


def coefficient_table(
    draft: Draft, setting: Setting, rows: list[Row], ratio: str | None = None, encoding: Encoding | None = None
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


def before_adjustment(setting: Setting) -> str:
    """A sentence with a space before it; empty if the coefficients give the pack's probabilities by themselves."""
    risks = np.array([0.1, 0.5])
    adjusted = not np.array_equal(setting.adjust(risks), risks)
    return " The estimates give the probabilities before they are corrected or recalibrated." * adjusted


def reference_levels(encoding: Encoding, labels: Labels) -> str:
    """A sentence with a space before it; empty if there are no categories."""
    firsts = [f"{each.levels[0]} ({labels(each.name)})" for each in encoding.features if isinstance(each, Categorical)]
    return f" Categories are compared with {series(firsts, most=30)}." * bool(firsts)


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


def clearest_effect(rows: list[Row], labels: Labels) -> str:
    """A sentence for the section's opening, with a space before it; empty if no term is significant."""
    clear = [row for row in rows if row["feature"] is not None and row["p_value"] < 0.05]
    if not clear:
        return ""
    top = max(clear, key=lambda row: abs(row["z"]))
    direction, feature = "higher" if top["z"] > 0 else "lower", labels(top["feature"])
    where = f"as {feature} rises" if top["level"] is None else f"where {feature} is {top['level']}"
    return f" The clearest effect is {direction} risk {where}."


def note_estimates(draft: Draft, setting: Setting, terms: Sequence[Term], fit: Coefficients) -> None:
    """Names the terms that are separated or aliased, and says if the fit did not converge."""

    def named(chosen: Bools) -> str:
        found = [term for term, flag in zip(terms, chosen, strict=True) if flag and term != INTERCEPT]
        return series([term_label(term, setting.dataset.labels) for term in found], most=5)

    if not fit.converged:
        draft.note(
            f"{setting.title}: the fit did not converge, so its estimates may be far from the best ones, and they "
            "have no tests. Look for extreme values, and for features that nearly repeat one another.",
            "warning",
        )
    elif fit.diverging.any():
        draft.note(
            f"{setting.title}: no finite estimate exists for {named(fit.diverging) or 'the intercept'}, "
            "where training cases all have the same outcome (separation). Those estimates are arbitrary and "
            "have no tests. Look for a feature that gives the outcome away, or merge sparse levels.",
            "warning",
        )
    if fit.aliased.any():
        draft.note(f"Left out, being constant or determined by earlier terms: {named(fit.aliased)}.")


def note_encoding(draft: Draft, setting: Setting, encoding: Encoding) -> None:
    """Says what was pooled, and what had to be filled in for each sample."""
    labels = setting.dataset.labels
    for feature in encoding.features:
        if isinstance(feature, Categorical) and RARE in feature.levels:
            draft.note(f'The rarest levels of {labels(feature.name)} are pooled as "{RARE}".')
    for sample in setting.dataset.samples.values():
        if remarks := encoding.remarks(sample.rows, labels):
            more = f"; and likewise for {len(remarks) - 6} more features" if len(remarks) > 6 else ""
            draft.note(f"In {sample.phrase}, {'; '.join(remarks[:6])}{more}.")


def _readable_step(spread: float) -> float:
    """A power of ten near the feature's spread, since the ratio for one dollar of income prints as 1.000."""
    return 1 if 0.3 <= spread < 30 else 10.0 ** math.floor(math.log10(spread / (3 if spread > 1 else 1)))


def _ratio(estimate: Estimate, per: float) -> Estimate:
    with np.errstate(over="ignore"):
        return estimate.map(lambda value: float(np.exp(value * per)))
