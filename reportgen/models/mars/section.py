"""The section of a MARS model: its terms, its pruning, and the importance of its features."""

from typing import TYPE_CHECKING

import numpy as np

from reportgen.data.rows import ColumnLabels
from reportgen.draft import Draft, Row, rows_of
from reportgen.exhibits import Axis, Chart, Facts, Guide, Layer, Panel, TableView, column
from reportgen.features.encoding import Term
from reportgen.models.base import FitContext
from reportgen.models.common.linear.coefficients import before_adjustment, note_encoding, note_estimates
from reportgen.models.common.linear.design import INTERCEPT
from reportgen.results import Measure
from reportgen.stats.mars import Factor, Product
from reportgen.wording import counted, join_words, number, plain

if TYPE_CHECKING:
    from reportgen.models.mars import FittedMars

MEASURES = {
    "gcv": Measure(label="GCV", format="significant"),
    "terms": Measure(label="Terms", format="count"),
}
MOST_BARS = 15
METHOD = (
    "Friedman's method, with the defaults of R's earth. A forward pass adds the pair of hinges, alone or times an "
    "earlier term, that most lowers the squared error of the 0/1 outcome. A backward pass then removes terms one by "
    "one, and keeps the number with the least generalised cross-validation error (GCV): the mean squared error over "
    "(1 − C / n)², where C counts the terms and charges for their knots. A logistic regression on those terms gives "
    "the probabilities, kept within the training cases' range and half a case from certainty. "
    "The terms were chosen by their fit, so no tests are given. A feature's importance is the "
    "square root of the fall in squared error over the pruning steps whose models use it, with the highest at 100."
)


def describe_mars(mars: "FittedMars", draft: Draft, setting: FitContext) -> None:
    draft.methods["Adaptive regression splines (MARS)"] = METHOD
    size, importance = len(mars.basis.terms), _importance(mars, setting.dataset.labels)
    draft.lead = _lead(mars, importance)
    key: Row = {"model": setting.name, "sample": setting.dataset.reference.name}
    draft.metric("gcv", mars.gcv[size], **key)
    draft.metric("terms", size, **key)
    _show_terms(mars, draft, setting)
    fit = {
        "gcv": mars.gcv[size],
        "rss": mars.errors[size] * setting.rows.cases,
        "r_squared": 1 - mars.errors[size] / mars.errors[0],
        "gcv_r_squared": 1 - mars.gcv[size] / mars.gcv[0],
        "deviance": mars.fit.deviance,
        "null_deviance": mars.fit.null_deviance,
        "least_log_odds": mars.limits[0],
        "most_log_odds": mars.limits[1],
    }
    draft.table("fit", f"Fit of {setting.title}", [fit])
    facts = [
        ("GCV", number(fit["gcv"], "significant")),
        ("R²", number(fit["r_squared"], "index")),
        ("R² by GCV", number(fit["gcv_r_squared"], "index")),
        ("Deviance", number(fit["deviance"], "tenths")),
        ("Null deviance", number(fit["null_deviance"], "tenths")),
    ]
    draft.show(Facts(items=facts))
    _show_pruning(mars, importance, draft, setting)
    note_encoding(draft, setting, mars.basis.encoding)


def _lead(mars: "FittedMars", importance: list[Row]) -> str:
    terms, found = mars.basis.terms, len(mars.subsets) - 1
    search = f"The search found {counted(found, 'term')} and stopped because {mars.ending}"
    if not terms:
        return f"{search}. None is kept, so every case gets the same probability."
    interactions = sum(len(term) > 1 for term in terms)
    among = f", including {counted(interactions, 'interaction')}" * (mars.degree > 1)
    used = [row["label"] for row in importance if row["used"]]
    explained = number(1 - mars.fit.deviance / mars.fit.null_deviance, "percent")
    return (
        f"A logistic regression on {counted(len(terms), 'spline term')}{among}, from {counted(len(used), 'feature')}. "
        f"It explains {explained} of the deviance."
        + f" The most important are {join_words(used[:3])}."
        * (len(used) > 3)
    )


def _written(term: Product, variables: list[Term], labels: ColumnLabels) -> str:
    def factor(each: Factor) -> str:
        name, level = labels(variables[each.variable].feature), variables[each.variable].level
        if not each.side:
            return name if level is None else f"[{name} is {level}]"
        if each.knot == 0:
            return f"max(0, {'−' * (each.side < 0)}{name})"
        if each.side < 0:
            return f"max(0, {plain(each.knot).replace('-', '−')} − {name})"
        return f"max(0, {name} {'−' if each.knot > 0 else '+'} {plain(abs(each.knot))})"

    return " × ".join(map(factor, term))


def _show_terms(mars: "FittedMars", draft: Draft, setting: FitContext) -> None:
    variables, terms = mars.basis.encoding.terms, mars.basis.terms
    labels = [_written(term, variables, setting.dataset.labels) for term in terms]
    rows = list(
        rows_of(
            term=[str(INTERCEPT), *(_written(term, variables, ColumnLabels()) for term in terms)],
            estimate=mars.fit.coefficients,
            standardised=np.r_[np.nan, (mars.fit.coefficients * mars.fit.spread)[1:]],
            rows=[
                setting.rows.cases,
                *(setting.rows.cases_where(x != 0) for x in mars.basis.columns(setting.rows.frame)),
            ],
            degree=[0, *map(len, terms)],
            label=["Intercept", *labels],
        )
    )
    keys = [(0, []), *((len(term), sorted(term)) for term in terms)]
    rows = [rows[place] for place in sorted(range(len(rows)), key=keys.__getitem__)]
    draft.show(
        TableView(
            caption=f"Terms of {setting.title}, and their coefficients in the log-odds",
            basis=setting.basis,
            table=draft.table("coefficients", f"Coefficients of {setting.title}", rows),
            index=[column("label", "Term")],
            columns=[
                column("estimate", "Estimate", "significant"),
                column("standardised", "Standardised", "index", blank=True),
                column("rows", "Cases affected", "count"),
            ],
            footnote="max(0, x − 5) is how far x lies above 5, and max(0, 5 − x) how far below. A statement in square "
            "brackets is 1 if true and 0 if not. Standardised estimates are for one standard deviation of the term. "
            f"The log-odds are kept between {join_words([number(limit, 'tenths') for limit in mars.limits])}."
            + before_adjustment(setting),
        )
    )
    note_estimates(draft, setting, [INTERCEPT, *map(Term, labels)], mars.fit)


def _importance(mars: "FittedMars", labels: ColumnLabels) -> list[Row]:
    """The three criteria of earth's evimp, for whole features."""
    variables, size = mars.basis.encoding.terms, len(mars.basis.terms)
    names = [feature.name for feature in mars.basis.encoding.features]
    used = [{variables[factor.variable].feature for term in subset for factor in term} for subset in mars.subsets]
    holds = np.array([[name in each for each in used[1 : size + 1]] for name in names], dtype=float)
    if not holds.size:
        return []

    def scaled(errors: np.ndarray) -> np.ndarray:
        fall = holds @ -np.diff(errors[: size + 1])
        return np.asarray(100 * np.sign(fall) * np.sqrt(np.abs(fall) / np.abs(fall).max()))

    rows = rows_of(
        feature=names,
        importance=scaled(mars.errors),
        gcv_importance=scaled(mars.gcv),
        subsets=holds.sum(axis=1).astype(int),
        used=[name in used[size] for name in names],
        label=list(map(labels, names)),
    )
    return sorted(rows, key=lambda row: -round(row["importance"], 9))


def _show_pruning(mars: "FittedMars", importance: list[Row], draft: Draft, setting: FitContext) -> None:
    sizes, size = np.arange(len(mars.gcv)), len(mars.basis.terms)
    steps = rows_of(
        model=setting.name, terms=sizes, gcv=mars.gcv, rss=mars.errors * setting.rows.cases, chosen=sizes == size
    )
    pruning = draft.table("pruning", f"Pruning of {setting.title}", steps)
    if not importance:
        return
    table = draft.table(
        "importance",
        f"Importance of the features of {setting.title}",
        ({"model": setting.name} | row for row in importance),
    )
    used = [row["label"] for row in importance if row["used"]]
    unused = [row["label"] for row in importance if not row["used"]]
    bars = Layer(mark="bars", table=table, where={"label": used[:MOST_BARS]}, x="importance", y="label")
    panels = [
        Panel(
            title="Importance",
            x=Axis(label="Relative to the highest", format="count", low=0),
            y=Axis(label="", names=True),
            layers=[bars],
        ),
        Panel(
            title="Pruning",
            x=Axis(label="Terms", format="count"),
            y=Axis(label="GCV", format="points"),
            layers=[Layer(mark="line", table=pruning, x="terms", y="gcv")],
            guides=[Guide(label="Terms kept", x=size)],
        ),
    ]
    draft.show(
        Chart(
            caption=f"Importance of the features of {setting.title}, and its pruning",
            basis=setting.basis,
            panels=panels,
            footnote=f"The search found {counted(sizes[-1], 'term')}, and stopped because {mars.ending}."
            + f" The first {MOST_BARS} of {len(used):,} features are drawn." * (len(used) > MOST_BARS)
            + f" Not used: {join_words(unused)}." * bool(unused),
        )
    )
