"""Reads counts and sampling weights, and computes the weights that undo sampling by outcome."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.options import SampleOptions
from reportgen.errors import input_error

MOST_IN_A_ROW = 10**12  # The most cases that one row may stand for.
WEIGHTS = (1e-30, 1e30)  # The allowed range of weights, within which sums of their squares neither overflow nor vanish.


def case_counts(columns: Columns) -> pd.Series:
    """Return each row's number of cases. Every row is checked, since the waterfall counts the cases it removes."""
    name = columns.options.count
    if name is None:
        return pd.Series(1.0, index=columns.index)
    count = columns.get(name, "number")
    if (faulty := ~count.between(0, MOST_IN_A_ROW) | (count % 1 != 0)).any():
        raise columns.refuse(name, faulty, "but a count is a whole number, 0 or more. Fractions belong in data.weight")
    return count


def sampling_weights(columns: Columns, kept: pd.Series) -> pd.Series:
    """Return each row's sampling weight. Only the kept rows are checked."""
    name = columns.options.weight
    if name is None:
        return pd.Series(1.0, index=columns.index)
    weight = columns.get(name, "number")
    if (faulty := kept & ~(weight >= 0)).any():
        raise columns.refuse(name, faulty, "but a weight is a number, 0 or more")
    if (faulty := kept & (weight != 0) & ~weight.between(*WEIGHTS)).any():
        raise columns.refuse(name, faulty, "but a weight is 0, or from {:g} to {:g}".format(*WEIGHTS))
    return weight


def outcome_weights(
    columns: Columns, samples: Mapping[str, SampleOptions], mass: pd.Series, is_event: pd.Series
) -> pd.Series:
    """Return the factors that give each file its declared event rate and keep its total weight.

    `mass` is each row's count times its sampling weight, or 0 if it has no outcome.
    One pair of factors serves a whole file, so that real differences between its samples remain.
    """
    rates = {"data": columns.options.population_event_rate}
    for name, sample in samples.items():
        if sample.where is None:
            if rates["data"] and sample.outcomes and sample.population_event_rate is None:
                raise input_error(
                    f"samples.{name}.population_event_rate",
                    "the main file was sampled by outcome. Give this file's true rate too, or false if it was not.",
                )
            rates[f"samples.{name}"] = sample.population_event_rate or None
    factors = np.ones(len(mass))
    for (key, rate), start, stop in zip(rates.items(), columns.starts, columns.starts[1:], strict=False):
        weights, events = mass.to_numpy()[start:stop], is_event.to_numpy()[start:stop]
        if rate is not None and weights.any():  # a file of only immature cases has no rate to correct
            if not (weights[events].any() and weights[~events].any()):
                raise input_error(f"{key}.population_event_rate", "the file must hold both events and non-events.")
            share = weights @ events / weights.sum()
            factors[start:stop] = np.where(events, rate / share, (1 - rate) / (1 - share))
    return pd.Series(factors)
