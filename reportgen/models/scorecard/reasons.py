"""Gives reason codes: the features on which a case falls furthest below a reference group's average points."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.data.labels import name_key
from reportgen.data.rows import Rows
from reportgen.models.scorecard.card import Card, bin_codes
from reportgen.stats.estimates import Floats
from reportgen.workers.once import cached_property


@dataclass(frozen=True)
class Reasons:
    """A card's reason codes, and the average points that a case's shortfalls are measured from."""

    card: Card
    codes: dict[str, str]  # each feature's reason code
    averages: dict[str, float]  # each feature's points in the reference group
    most: int  # the most reasons that one case is given

    @classmethod
    def learn(cls, card: Card, reference: Rows, named: Mapping[str, str], most: int) -> "Reasons":
        """Average the reference rows' points. Features without a `named` code get R01, R02 and so on."""
        given = {name_key(name): code for name, code in named.items()}
        free = (
            code for index in range(len(card.bins) + len(given)) if (code := f"R{index + 1:02}") not in given.values()
        )
        codes = {name: given.get(name_key(name)) or next(free) for name in card.bins}
        averages = {
            name: float(np.average(points[bin_codes(reference.frame, name)], weights=reference.mass))
            for name, points in card.points.items()
        }
        return cls(card, codes, averages, min(most, len(codes)))

    @cached_property
    def shortfalls(self) -> dict[str, Floats]:
        """How far each bin's points fall below its feature's average, or 0."""
        return {name: (self.averages[name] - points).round(6).clip(min=0) for name, points in self.card.points.items()}

    @cached_property
    def ranked_shortfalls(self) -> list[tuple[str, float]]:
        """The pairs of feature and points that fall short, the largest shortfall first. Ties keep the card's order."""
        short = {
            (name, float(points)): shortfall
            for name, shortfalls in self.shortfalls.items()
            for points, shortfall in zip(self.card.points[name], shortfalls, strict=True)
            if shortfall > 0
        }
        return sorted(short, key=lambda step: -short[step])

    def shares(self, rows: Rows) -> dict[str, tuple[float, float]]:
        """Return, by feature, the shares of these cases whose first reason it is, and whose reasons include it."""
        given, shares = np.zeros(len(rows.count), np.int16), {name: np.zeros(2) for name in self.codes}
        earned = {name: points[bin_codes(rows.frame, name)] for name, points in self.card.points.items()}
        for name, points in self.ranked_shortfalls:
            indices = np.flatnonzero(earned[name] == points)
            earlier, mass = given[indices], rows.mass[indices]
            shares[name] += np.array([mass[earlier == 0].sum(), mass[earlier < self.most].sum()]) / rows.mass.sum()
            given[indices] += 1
        return {name: (first, among) for name, (first, among) in shares.items()}
