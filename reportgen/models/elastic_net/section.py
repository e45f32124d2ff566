"""Writes the section of an elastic net: its coefficients, their path, and the choice of penalty."""

import numpy as np

from reportgen.data.rows import Rows
from reportgen.draft import Draft, Row, rows_of
from reportgen.exhibits import Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.models.base import FitContext
from reportgen.models.common.linear.coefficients import (
    TERM_COUNT,
    before_adjustment,
    note_encoding,
    reference_levels,
    term_label,
)
from reportgen.models.common.linear.design import INTERCEPT
from reportgen.models.elastic_net.fitted import NetFit
from reportgen.models.elastic_net.path import PENALTIES, CvCurve, PenaltyPath
from reportgen.results import Measure
from reportgen.stats.areas import areas
from reportgen.stats.estimates import Floats, Ints, logistic
from reportgen.wording import NumberFormat, counted, join_words, number, say

MEASURES = {
    "penalty": Measure(label="Penalty", format="significant", range=(0, None)),
    "terms": TERM_COUNT,
}
CHOICES = {"min": "Least deviance", "1se": "Within one standard error"}
CURVES: dict[str, tuple[str, NumberFormat]] = {
    "deviance": ("Deviance per {case}", "fine"),
    "brier": ("Brier score", "fine"),
    "auc": ("AUC", "index"),
}
NAMED_LINES = 7  # the most terms drawn in the chart of coefficient paths
PENALTY_AXIS = Axis(label="Penalty", format="points", log=True)
METHOD = (
    "As in R's glmnet, the fit minimises the mean negative log-likelihood plus λ × (r × Σ|b| + (1 − r) × Σb² / 2), "
    "where λ is the penalty, r the lasso's share, and b the coefficients of the standardised terms. The intercept is "
    "not penalised. The path runs down through at most 100 penalties, and ends when the fit no longer improves. Each "
    "is cross-validated within the training rows, standardising anew without each fold. A curve is the mean over "
    "folds, weighted by their size. Shrunk coefficients have no valid standard errors, so none are given."
)


def describe_net(net: NetFit, design: Floats, rows: Rows, draft: Draft, context: FitContext) -> None:
    """Write the section into the draft. `design` is standardised, and `rows` have the folds that chose the penalty."""
    draft.methods["Elastic net"] = METHOD
    kept = int(np.count_nonzero(net.coefficients[1:]))
    draft.lead = _lead(net, kept, context)
    key: Row = {"model": context.name, "sample": context.dataset.reference.name}
    draft.metric("terms", kept, **key)
    if net.path or net.rule is None:
        draft.metric("penalty", net.penalty, **key)
    _show_coefficients(net, draft, context)
    if net.path and net.deviance:
        curves = {"deviance": net.deviance} | {
            name: CvCurve.of(score, net.path, design, rows) for name, score in (("brier", _brier), ("auc", _auc))
        }
        _show_choice(net, net.path, curves, draft, context)
        if net.deviance.choices["min"] == PENALTIES - 1:
            draft.note("The deviance is least at the path's lightest penalty, so a lighter one may do as well.")
    if not net.converged:
        draft.note(f"{context.title}: the fit did not converge. Choose a heavier penalty.", "warning")
    if net.encoding.terms and not kept:
        advice = ' Try penalty = "min".' if net.rule == "1se" else ""
        warning = say("{title}: no term is kept, so every {case} gets the same probability.", title=context.title)
        draft.note(warning + advice, "warning")
    note_encoding(draft, context, net.encoding)


def _lead(net: NetFit, kept: int, context: FitContext) -> str:
    """Return the section's opening sentences. `kept` is the number of non-zero slopes."""
    share, terms = net.l1_ratio, net.encoding.terms
    kind = {0.0: "a ridge penalty", 1.0: "a lasso penalty"}.get(share, "a mixed penalty")
    mix = f" ({number(share, 'step')} lasso)" if 0 < share < 1 else ""
    if net.rule and not net.path:
        return "A penalised logistic regression with no term that bears on the outcome."
    why = {
        "min": "which has the least cross-validated deviance",
        "1se": "the heaviest within one standard error of the least cross-validated deviance",
    }.get(net.rule or "", "fixed in advance")
    lead = (
        f"A logistic regression with {kind} of {number(net.penalty, 'significant')}{mix}, {why}. "
        f"It keeps {kept:,} of {counted(len(terms), 'term')} and explains {number(max(net.explained, 0), 'percent')} "
        "of the deviance."
    )
    if kept:
        strongest = terms[int(np.argmax(np.abs(net.standardised[1:])))]
        lead += f" The strongest is {term_label(strongest, context.dataset.labels)}."
    return lead


def _show_coefficients(net: NetFit, draft: Draft, context: FitContext) -> None:
    terms, labels = [INTERCEPT, *net.encoding.terms], context.dataset.labels
    slopes = np.r_[np.nan, net.standardised[1:]]
    rows = rows_of(
        term=list(map(str, terms)),
        estimate=net.coefficients,
        standardised=slopes,
        odds_ratio_per_sd=np.exp(np.minimum(slopes, 700)),
        kept=slopes != 0,
        feature=[None, *(term.feature for term in terms[1:])],
        level=[term.level for term in terms],
        label=[term_label(term, labels) for term in terms],
    )
    dropped = [term_label(term, labels) for term, slope in zip(terms, slopes, strict=True) if slope == 0]
    footnote = "The last two columns are for a rise of one standard deviation (SD)."
    if dropped:
        footnote += f" Set to zero: {join_words(dropped, most=12)}."
    draft.show(
        TableView(
            caption=f"Coefficients of {context.title}",
            basis=context.basis,
            table=draft.table("coefficients", f"Coefficients of {context.title}", rows),
            where={"kept": True},
            index=[column("label", "Term")],
            columns=[
                column("estimate", "Estimate", "significant"),
                column("standardised", "Standardised", "index", blank=True),
                column("odds_ratio_per_sd", "Odds ratio per SD", "index", blank=True),
            ],
            footnote=footnote + reference_levels(net.encoding, labels) + before_adjustment(context),
        )
    )


def _brier(log_odds: Floats, rows: Rows, held_out: Ints) -> Floats:
    return np.asarray(
        (logistic(log_odds) - rows.outcome[held_out]) ** 2 @ rows.mass[held_out] / rows.mass[held_out].sum()
    )


def _auc(log_odds: Floats, rows: Rows, held_out: Ints) -> Floats:
    return areas(log_odds, rows.outcome[held_out], rows.mass[held_out])


def _show_choice(net: NetFit, path: PenaltyPath, curves: dict[str, CvCurve], draft: Draft, context: FitContext) -> None:
    """Show the cross-validated curves, and the penalties that the rules "min" and "1se" choose."""
    measured: Row = {}
    for name, curve in curves.items():
        measured |= {f"cv_{name}": curve.mean, f"cv_{name}_std": curve.error}
        measured |= {f"cv_{name}_low": curve.mean - curve.error, f"cv_{name}_high": curve.mean + curve.error}
    terms = np.count_nonzero(path.coefficients[:, 1:], axis=1)
    rows = list(rows_of(model=context.name, penalty=path.penalties, terms=terms, explained=path.explained, **measured))
    table = draft.table("path", f"Cross-validated penalties of {context.title}", rows)
    indices, basis = curves["deviance"].choices, f"{context.basis}, in {len(path.fold_coefficients)} folds"
    chosen = [
        {"rule": rule, "label": f"{CHOICES[rule]} (used)" if rule == net.rule else CHOICES[rule]} | rows[index]
        for rule, index in indices.items()
    ]
    draft.show(
        TableView(
            caption=f"The two customary penalties for {context.title}",
            basis=basis,
            table=draft.table("choices", f"Customary penalties of {context.title}", chosen),
            index=[column("label", "Choice")],
            columns=[
                column("penalty", "Penalty", "significant"),
                column("terms", "Terms", "count"),
                *(column(f"cv_{name}", say(label), style) for name, (label, style) in CURVES.items()),
            ],
        )
    )
    guides = [Guide(label=CHOICES[rule], x=path.penalties[index]) for rule, index in indices.items()]
    panels = [
        Panel(
            x=PENALTY_AXIS,
            y=Axis(label=say(label), format="points"),
            layers=[
                Layer(mark=mark, table=table, x="penalty", y=f"cv_{name}", interval=interval)
                for mark, interval in (("band", (f"cv_{name}_low", f"cv_{name}_high")), ("line", None))
            ],
            guides=guides,
        )
        for name, (label, _) in CURVES.items()
        if np.isfinite(curves[name].mean).any()
    ]
    draft.show(
        Chart(
            caption=f"Cross-validated performance of {context.title} at each penalty",
            basis=basis,
            panels=panels,
            footnote="Bands span one standard error either way. Lower is better, except for the AUC.",
        )
    )
    _show_path(net, path, guides, draft, context)


def _show_path(net: NetFit, path: PenaltyPath, guides: list[Guide], draft: Draft, context: FitContext) -> None:
    """Plot the strongest terms' standardised coefficients against the penalty."""
    terms, slopes = net.encoding.terms, path.coefficients[:, 1:].T
    names = [term_label(term, context.dataset.labels) for term in terms]
    order = np.lexsort((-np.abs(slopes).sum(axis=1).round(9), -np.abs(net.standardised[1:]).round(9)))
    rows = [
        row
        for index in order
        if slopes[index].any()
        for row in rows_of(term=str(terms[index]), label=names[index], penalty=path.penalties, estimate=slopes[index])
    ]
    table = draft.table("coefficient_path", f"Standardised coefficients of {context.title} at each penalty", rows)
    shown = [names[index] for index in order[:NAMED_LINES]]
    line = Layer(mark="line", table=table, where={"label": [*shown]}, x="penalty", y="estimate", by="label")
    axis = Axis(label="Standardised coefficient", format="points")
    draft.show(
        Chart(
            caption=f"How the penalty shrinks the coefficients of {context.title}",
            basis=context.basis,
            panels=[Panel(x=PENALTY_AXIS, y=axis, layers=[line], guides=guides)],
            footnote=f"The {len(shown)} strongest of {len(terms):,} terms are drawn."
            if len(shown) < len(terms)
            else "",
        )
    )
