"""The types in which the catalogue declares each outcome type's headline metrics, and those that all types have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reportgen.evaluations.evidence import Pairing, Scored
from reportgen.results import Measure, OutcomeType
from reportgen.stats.estimates import Estimate
from reportgen.stats.influence import Linearised
from reportgen.stats.scores import ScoreTable
from reportgen.wording import FieldName, current_field
from reportgen.workers.once import cached_property

SHARE = (0, 1)  # SHARE, SIGNED_SHARE and NOT_NEGATIVE are ranges of valid values, for `Measure.range`.
SIGNED_SHARE = (-1, 1)
NOT_NEGATIVE = (0, None)


@dataclass(frozen=True)
class HeadlineMetric:
    """A metric that the pack has for every model and sample that can give it."""

    measure: Measure
    # Computes the metric. It is None for one that compares with documented figures, or that only single classes have.
    compute: Callable[[Scored], Estimate] | None
    # Gives each row's influence on it, as a paired test of two models needs.
    linearise: Callable[[Scored], Linearised] | None = None
    # Computes it for one class against the rest. Those figures are published at {"class": label}.
    of_class: Callable[[ScoreTable], Estimate] | None = None
    needs_outcomes: bool = True
    needs_probabilities: bool = False
    needs_groups: bool = False
    needs_exposure: bool = False
    expectation: bool = False  # True if it predicts a figure. A sample with outcomes has it only if a check names it.

    @property
    def by_class(self) -> bool:
        """True if it has a figure for each class. An expectation without one for the whole sample has."""
        return self.of_class is not None or (self.expectation and self.compute is None)

    def applies_to(self, pairing: Pairing) -> bool:
        """Return whether this model and sample have what the metric needs."""
        return (
            (pairing.sample.outcomes or not self.needs_outcomes)
            and (pairing.scale.gives_probabilities or not self.needs_probabilities)
            and (pairing.sample.rows.group is not None or not self.needs_groups)
            and (pairing.sample.rows.exposure is not None or not self.needs_exposure)
        )


@dataclass(frozen=True)
class Catalogue:
    """The headline metrics of one type of outcome, and which of them plays each part in an evaluation of any type.

    Attributes:
        ranking: The main metric of ranking. Higher is better.
        guessing: Its value for predictions that are unrelated to the outcomes.
        loss: The main metric of accuracy, which rises with the mean of `Scored.losses`. Lower is better.
        calibration: The main metric of calibration, whose ideal is 1. Classes have one for each class.
        observed: The mean outcome. Classes have one for each class.
        predicted: The mean prediction, on the same scale.
        page_one: The metrics on page one, by field. The section on performance opens with the first.
    """

    outcome_type: OutcomeType
    metrics: Mapping[str, HeadlineMetric]
    ranking: str
    guessing: float
    loss: str
    page_one: Mapping[FieldName, tuple[str, ...]]
    calibration: str = "observed_expected"
    observed: str = "mean_observed"
    predicted: str = "mean_prediction"

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The declaration of each metric, as a pack of this type stores it."""
        return {name: metric.measure.but(outcome_types=(self.outcome_type,)) for name, metric in self.metrics.items()}

    @property
    def slice_keys(self) -> tuple[str, ...]:
        """The keys of `at` that its metrics use for a part of the outcomes."""
        return ("class",) if any(metric.of_class for metric in self.metrics.values()) else ()

    @property
    def headline(self) -> tuple[str, ...]:
        """The metrics on page one in the report's field."""
        return self.page_one[current_field()]


ROWS = HeadlineMetric(
    Measure(label="{Cases}", format="count", range=NOT_NEGATIVE),
    lambda scored: Estimate(scored.sample.cases),
    needs_outcomes=False,
)
GROUPS = HeadlineMetric(
    Measure(label="Groups", format="count", range=NOT_NEGATIVE),
    lambda scored: Estimate(scored.sample.groups),
    needs_outcomes=False,
    needs_groups=True,
)
GINI_FALL = HeadlineMetric(Measure(label="{Gini_fall}", format="percent", better="lower"), None)


def documented_p(label: str) -> HeadlineMetric:
    """Return the declaration of the p-value of a test against the documented figure with this label."""
    label = f"{label} against the documented: p-value"
    return HeadlineMetric(Measure(label=label, format="p_value", better="higher", range=SHARE), None)
