"""The catalogue of the headline metrics, and of the metrics that several kinds publish. Each is declared once.

A metric that only one kind publishes is declared in that kind's `measures`. A pack stores the declarations of all its
metrics, so that checks, `diff` and the documents read the same ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reportgen.evaluations.evidence import Pairing, Scored
from reportgen.exhibits import Column, column
from reportgen.results import Measure
from reportgen.stats import calibration, discrimination
from reportgen.stats.estimates import Estimate
from reportgen.wording import NumberFormat, fill_terms, number

SHARE = (0, 1)  # SHARE and NOT_NEGATIVE are ranges of valid values, for `Measure.range`.
NOT_NEGATIVE = (0, None)


@dataclass(frozen=True)
class HeadlineMetric:
    """A metric that the pack has for every model and sample that can give it."""

    measure: Measure
    # Computes the metric. It is None for metrics that compare with a model's documented figures.
    compute: Callable[[Scored], Estimate] | None
    needs_outcomes: bool = True
    needs_probabilities: bool = False
    needs_groups: bool = False
    on_page_one: bool = False

    def applies_to(self, pairing: Pairing) -> bool:
        """Return whether this model and sample have what the metric needs."""
        return (
            pairing.sample.rows.target.outcome_type in self.measure.outcome_types
            and (pairing.sample.outcomes or not self.needs_outcomes)
            and (pairing.scale.gives_probabilities or not self.needs_probabilities)
            and (pairing.sample.rows.group is not None or not self.needs_groups)
        )


HEADLINE = {
    "rows": HeadlineMetric(
        Measure(label="{Cases}", format="count", range=NOT_NEGATIVE),
        lambda scored: Estimate(scored.sample.cases),
        needs_outcomes=False,
    ),
    "events": HeadlineMetric(
        Measure(label="{Events}", format="count", range=NOT_NEGATIVE),
        lambda scored: Estimate(scored.sample.rows.events),
    ),
    "groups": HeadlineMetric(
        Measure(label="Groups", format="count", range=NOT_NEGATIVE),
        lambda scored: Estimate(scored.sample.groups),
        needs_outcomes=False,
        needs_groups=True,
    ),
    "event_groups": HeadlineMetric(
        Measure(label="Groups with {an_event}", format="count", range=NOT_NEGATIVE),
        lambda scored: Estimate(scored.sample.rows.event_groups),
        needs_groups=True,
    ),
    "event_rate": HeadlineMetric(
        Measure(label="{Event} rate", format="rate", range=SHARE),
        lambda scored: scored.table.event_rate(),
    ),
    "auc": HeadlineMetric(
        Measure(label="AUC", format="index", better="higher", range=SHARE),
        lambda scored: scored.estimate(discrimination.auc),
        on_page_one=True,
    ),
    "gini": HeadlineMetric(
        Measure(label="Gini", format="index", better="higher", range=(-1, 1)),
        lambda scored: scored.estimate(discrimination.auc).map(lambda auc: 2 * auc - 1),
        on_page_one=True,
    ),
    "ks": HeadlineMetric(
        Measure(label="KS", format="index", better="higher", range=SHARE),
        lambda scored: scored.estimate(discrimination.ks),
        on_page_one=True,
    ),
    "average_precision": HeadlineMetric(
        Measure(label="Average precision", format="index", better="higher", range=SHARE),
        lambda scored: scored.estimate(discrimination.average_precision),
    ),
    "mean_prediction": HeadlineMetric(
        Measure(label="Mean prediction", format="rate", range=SHARE),
        lambda scored: Estimate(calibration.mean_prediction(scored.table)),
        needs_outcomes=False,
        needs_probabilities=True,
    ),
    "brier": HeadlineMetric(
        Measure(label="Brier score", format="fine", better="lower", range=SHARE),
        lambda scored: scored.estimate(calibration.brier),
        needs_probabilities=True,
    ),
    "log_loss": HeadlineMetric(
        Measure(label="Log-loss", format="fine", better="lower", range=NOT_NEGATIVE),
        lambda scored: scored.estimate(calibration.log_loss),
        needs_probabilities=True,
    ),
    "observed_expected": HeadlineMetric(
        Measure(label="Observed / expected", format="ratio", better=1, range=NOT_NEGATIVE),
        lambda scored: scored.estimate(calibration.observed_expected),
        needs_probabilities=True,
        on_page_one=True,
    ),
    "calibration_intercept": HeadlineMetric(
        Measure(label="Calibration intercept", format="ratio", better=0),
        lambda scored: scored.recalibration.intercept,
        needs_probabilities=True,
    ),
    "calibration_slope": HeadlineMetric(
        Measure(label="Calibration slope", format="ratio", better=1),
        lambda scored: scored.recalibration.slope,
        needs_probabilities=True,
        on_page_one=True,
    ),
    "gini_fall": HeadlineMetric(Measure(label="Fall in Gini", format="percent", better="lower"), None),
    "documented_auc_p": HeadlineMetric(
        Measure(label="AUC against the documented: p-value", format="p_value", better="higher", range=SHARE), None
    ),
}
MEASURES = {name: metric.measure for name, metric in HEADLINE.items()}
# A pack has these only if it has a kind that lists them in its `measures`.
SHARED_MEASURES = {
    "psi": Measure(label="PSI", format="index", better="lower", range=NOT_NEGATIVE),
    "accept_rate": Measure(label="{Accepted}", format="percent", range=SHARE),
    "fpr": Measure(label="False positive rate", format="percent", better="lower", range=SHARE),
    "fnr": Measure(label="False negative rate", format="percent", better="lower", range=SHARE),
}


def estimates(scored: Scored) -> dict[str, Estimate]:
    """Return every headline metric that this model and sample can give."""
    return {
        name: metric.compute(scored)
        for name, metric in HEADLINE.items()
        if metric.compute and metric.applies_to(scored)
    }


def metric_columns(measures: Mapping[str, Measure], *names: str, interval: bool = False) -> list[Column]:
    """Return a table's columns for these metrics."""
    return [column(name, fill_terms(measures[name].label), measures[name].format, interval=interval) for name in names]


def with_interval(estimate: Estimate, style: NumberFormat) -> str:
    """Return an estimate as a sentence gives it, such as "0.74 (95% interval 0.71 to 0.77)"."""
    value = number(estimate.value, style)
    if not estimate.low <= estimate.high:
        return value
    return f"{value} (95% interval {number(estimate.low, style)} to {number(estimate.high, style)})"
