"""Defines a regression's effects: features, splines and interactions. Each is tested, kept or dropped as a whole."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
import pandas as pd

from reportgen.data.labels import find_label, name_key
from reportgen.data.rows import ColumnLabels, Rows
from reportgen.features.encoding import Categorical, Encoding, Numeric, Term
from reportgen.models.common.linear.design import TIMES, check_size
from reportgen.options import Label
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.stats.splines import curved_columns, place_knots
from reportgen.workers.once import cached_property

EncodedFeature = Numeric | Categorical


@dataclass(frozen=True)
class Effect:
    """A main effect: one feature with all the columns that encode it."""

    features: tuple[EncodedFeature, ...]

    @cached_property
    def parts(self) -> frozenset[str]:
        """Return the names of the features that it involves."""
        return frozenset(feature.name for feature in self.features)

    @property
    def name(self) -> str:
        return self.label(ColumnLabels())

    def label(self, labels: ColumnLabels) -> str:
        return TIMES.join(labels(feature.name) for feature in self.features)

    @property
    def terms(self) -> list[Term]:
        return self.features[0].terms

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        return self.features[0].columns(frame)

    def contribution(self, frame: pd.DataFrame, slopes: Floats) -> Floats:
        """Return the sum of its columns times their slopes, in a row for each row of `slopes`."""
        if len(self.features) == 1 and isinstance(category := self.features[0], Categorical):
            return category.level_effects(slopes).take(category.codes(frame), axis=1)
        total = np.zeros((len(slopes), len(frame)))
        # A matrix product may round equal rows differently, and break their tie.
        for slope, values in zip(slopes.T, self.columns(frame), strict=True):
            total += slope[:, None] * values
        return total


@dataclass(frozen=True)
class Spline(Effect):
    """A restricted cubic spline. Its columns are the number, its curved terms, and any indicator of missing values."""

    knots: Floats

    @property
    def terms(self) -> list[Term]:
        straight, *missing = super().terms
        return [straight, *(Term(straight.feature, f"curve {n}") for n in range(1, len(self.knots) - 1)), *missing]

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        values, *missing = super().columns(frame)
        yield values
        yield from curved_columns(values, self.knots)
        yield from missing


@dataclass(frozen=True)
class Interaction(Effect):
    """The products of its features' columns. A number takes part as itself, without its spline or indicator."""

    @property
    def widths(self) -> list[int]:
        """Return how many columns each feature brings to the products."""
        return [1 if isinstance(feature, Numeric) else len(feature.terms) for feature in self.features]

    def _factors(self) -> Iterator[tuple[Term, ...]]:
        """Return each combination of the features' terms that makes one product column."""
        return product(*(feature.terms[:width] for feature, width in zip(self.features, self.widths, strict=True)))

    @property
    def terms(self) -> list[Term]:
        return [Term(TIMES.join(map(str, factors))) for factors in self._factors()]

    def term_labels(self, labels: ColumnLabels) -> list[str]:
        """Return the printed label of each product column."""
        worded = ([term._replace(feature=labels(term.feature)) for term in factors] for factors in self._factors())
        return [TIMES.join(map(str, factors)) for factors in worded]

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        parts = (
            islice(feature.columns(frame), width) for feature, width in zip(self.features, self.widths, strict=True)
        )
        return (np.prod(factors, axis=0) for factors in product(*parts))


@dataclass(frozen=True)
class Formula:
    """The effects of a regression, in the order of their columns in the design matrix."""

    effects: list[Effect]

    @classmethod
    def learn(
        cls,
        names: Sequence[str],
        rows: Rows,
        sides: Sequence[Bools],
        reference: Mapping[str, Label],
        splines: Mapping[str, int | list[float]],
        interactions: Sequence[Sequence[str]],
    ) -> "Formula":
        """Learn the named features' encodings, knots and interactions. Options about other features are ignored.

        A reference level must hold some rows of each of `sides`, such as events and non-events.
        """
        levels = {name_key(name): level for name, level in reference.items()}
        knots = {name_key(name): wanted for name, wanted in splines.items()}
        effects, features = [], {}
        for feature in Encoding.learn(names, rows, levels).features:
            key = name_key(feature.name)
            if isinstance(feature, Categorical):
                if key in levels:  # a resample may lack the level, and its predictions are the same with any other
                    feature = feature.compared_with(find_label(levels[key], feature.levels))
                feature = feature.with_sound_reference(rows, *sides)
            features[key] = feature
            curved = isinstance(feature, Numeric) and key in knots
            effects.append(_spline(feature, rows, knots[key]) if curved else Effect((feature,)))
        for parts in sorted(interactions, key=len):
            if all(name_key(name) in features for name in parts):
                effects.append(interaction := Interaction(tuple(features[name_key(name)] for name in parts)))
                check_size(len(rows.count), math.prod(interaction.widths))
        return cls(effects)

    @cached_property
    def terms(self) -> list[Term]:
        return [term for effect in self.effects for term in effect.terms]

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        for effect in self.effects:
            yield from effect.columns(frame)

    @cached_property
    def effect_of_column(self) -> Ints:
        """Return, for each column of the design, the index of its effect. The intercept has -1."""
        return np.repeat(np.arange(-1, len(self.effects)), [1, *(len(effect.terms) for effect in self.effects)])

    @property
    def encoding(self) -> Encoding:
        return Encoding([effect.features[0] for effect in self.effects if len(effect.features) == 1])

    @property
    def is_plain(self) -> bool:
        """True if it has effects, and no spline or interaction, so that each coefficient can be read by itself."""
        return {type(effect) for effect in self.effects} == {Effect}

    def removable(self, indices: Sequence[int]) -> list[int]:
        """Return those of these effects that no interaction among them contains: the principle of marginality."""
        interactions = [parts for index in indices if len(parts := self.effects[index].parts) > 1]
        return [index for index in indices if not any(self.effects[index].parts < parts for parts in interactions)]


def _spline(feature: EncodedFeature, rows: Rows, wanted: int | list[float]) -> Effect:
    """Return the feature's spline, or a plain effect if it has too few distinct values for three knots."""
    if isinstance(wanted, list):
        return Spline((feature,), np.array(wanted))
    values = rows.frame[feature.name].to_numpy()
    known = ~np.isnan(values)
    knots = place_knots(values[known], rows.mass[known], rows.count[known].sum(), wanted)
    return Spline((feature,), knots) if len(knots) > 2 else Effect((feature,))
