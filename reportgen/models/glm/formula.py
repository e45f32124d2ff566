"""A GLM's effects: features, splines and interactions. Each is tested, kept or dropped as a whole."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product

import numpy as np
import pandas as pd

from reportgen.data.labels import find_label, name_key
from reportgen.data.rows import ColumnLabels, Rows
from reportgen.features.encoding import Categorical, Encoding, Numeric, Term
from reportgen.models.common.linear.design import TIMES, check_size
from reportgen.options import Label
from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.splines import curved_columns, place_knots

EncodedFeature = Numeric | Categorical


@dataclass(frozen=True)
class Effect:
    """One feature, as it is encoded."""

    features: tuple[EncodedFeature, ...]

    @cached_property
    def parts(self) -> frozenset[str]:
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


@dataclass(frozen=True)
class Spline(Effect):
    """The number itself, its curved columns, and last any indicator of missing values."""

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
    """Products of its features' columns. A number takes part as itself, without its curve or indicator."""

    @property
    def widths(self) -> list[int]:
        return [1 if isinstance(feature, Numeric) else len(feature.terms) for feature in self.features]

    def _factors(self) -> Iterator[tuple[Term, ...]]:
        return product(*(feature.terms[:width] for feature, width in zip(self.features, self.widths, strict=True)))

    @property
    def terms(self) -> list[Term]:
        return [Term(TIMES.join(map(str, factors))) for factors in self._factors()]

    def term_labels(self, labels: ColumnLabels) -> list[str]:
        worded = ([each._replace(feature=labels(each.feature)) for each in factors] for factors in self._factors())
        return [TIMES.join(map(str, factors)) for factors in worded]

    def columns(self, frame: pd.DataFrame) -> Iterator[Floats]:
        parts = (islice(each.columns(frame), width) for each, width in zip(self.features, self.widths, strict=True))
        return (np.prod(factors, axis=0) for factors in product(*parts))


@dataclass(frozen=True)
class Formula:
    effects: list[Effect]

    @classmethod
    def learn(
        cls,
        names: Sequence[str],
        rows: Rows,
        reference: Mapping[str, Label],
        splines: Mapping[str, int | list[float]],
        interactions: Sequence[Sequence[str]],
    ) -> "Formula":
        """What the options say of other features is passed over."""
        levels = {name_key(name): level for name, level in reference.items()}
        knots = {name_key(name): wanted for name, wanted in splines.items()}
        effects, features = [], {}
        for feature in Encoding.learn(names, rows, levels).features:
            key = name_key(feature.name)
            if isinstance(feature, Categorical):
                if key in levels:  # a resample may lack the level, and its predictions are the same with any other
                    feature = feature.compared_with(find_label(levels[key], feature.levels))
                feature = feature.with_sound_reference(rows, rows.outcome, ~rows.outcome)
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
    def owners(self) -> Ints:
        """Of each column of the design, the place of its effect. The intercept has -1."""
        return np.repeat(np.arange(-1, len(self.effects)), [1, *(len(effect.terms) for effect in self.effects)])

    @property
    def encoding(self) -> Encoding:
        return Encoding([effect.features[0] for effect in self.effects if len(effect.features) == 1])

    def removable(self, places: Sequence[int]) -> list[int]:
        """Of these effects, those that no interaction among them contains."""
        joint = [parts for place in places if len(parts := self.effects[place].parts) > 1]
        return [place for place in places if not any(self.effects[place].parts < parts for parts in joint)]


def _spline(feature: EncodedFeature, rows: Rows, wanted: int | list[float]) -> Effect:
    if isinstance(wanted, list):
        return Spline((feature,), np.array(wanted))
    values = rows.frame[feature.name].to_numpy()
    known = ~np.isnan(values)
    knots = place_knots(values[known], rows.mass[known], rows.count[known].sum(), wanted)
    return Spline((feature,), knots) if len(knots) > 2 else Effect((feature,))
