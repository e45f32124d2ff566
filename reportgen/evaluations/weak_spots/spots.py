"""Finds a model's weak spots one after another: each is searched for on one part, and tested on the other."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from reportgen.disclosure import FEW_CASES
from reportgen.evaluations.common.advice import factor_from_one
from reportgen.evaluations.weak_spots.bins import FeatureBins, learn_bins
from reportgen.evaluations.weak_spots.parts import Part
from reportgen.stats.estimates import Bools, Estimate, Floats, divide
from reportgen.stats.regions.benchmark import Benchmark, Fault
from reportgen.stats.regions.conditions import BinnedFeature
from reportgen.stats.regions.predictions import Predictions
from reportgen.stats.regions.search import Region, Search, Sizes
from reportgen.workers import spread
from reportgen.workers.once import cached_property

CANDIDATES = 3  # the regions that each round of the search puts forward
FEWEST_CASES = 30  # in a region, in each part
FEWEST_SEARCHED = 200  # A sample with fewer cases is not searched.
SLACK = 0.8  # A fault that is this share of its limit in the search may yet reach it on the other cases.


@dataclass(frozen=True)
class Spot:
    """A region with its figures on the cases that played no part in finding it."""

    conditions: list[tuple[str, str]]  # each feature's name, and the words that follow its label
    fault: Fault
    column: int  # the class whose probabilities are at fault, or else 0
    inside: Bools
    share: float
    cases: int
    observed: Estimate  # the mean outcome
    predicted: float
    figure: float  # observed / expected, the mean error in standard deviations, or the calibration slope
    rest: float  # the same figure of the other cases
    size: float  # the lesser of its departures from the ideal and from the rest, on the scale of its limit
    rest_p: float  # the p-value of its departure from the rest
    p_value: float  # the larger of that and the p-value of its departure from the ideal

    def extends(self, other: "Spot") -> bool:
        """Return whether it has the other's fault in an overlapping region of the same features, or of fewer."""
        features, others = ({name for name, _ in each.conditions} for each in (self, other))
        same_fault = (self.fault, self.column) == (other.fault, other.column)
        return same_fault and features <= others and bool((self.inside & other.inside).any())


@dataclass(frozen=True)
class Finder:
    """Holds the two parts of a sample, and the regions that are already known to differ from the rest."""

    searched: Part
    held_out: Part
    features: list[str]
    min_share: float
    level_limit: float  # the size from which a fault in the level is amber
    slope_limit: float
    noise: float  # the factor by which the noise of the model's own fit widens a test's variance
    doing: str
    known: list[Region] = field(default_factory=list)

    @cached_property
    def _bins(self) -> list[FeatureBins]:
        return [learn_bins(name, self.searched.rows) for name in self.features]

    @cached_property
    def _binned(self) -> list[BinnedFeature]:
        return [bins.of(self.searched.rows) for bins in self._bins]

    def _held_out_inside(self, region: Region) -> Bools:
        return region.inside({index: self._bins[index].of(self.held_out.rows) for index in region.features})

    def spots(self, is_significant: Callable[[float], bool]) -> Iterator[Spot]:
        """Yield the region that each round finds to differ from the rest, whether or not the model is wrong there.

        The first round to find none yields its best, and is the last. So a correct model is tested only once.
        """
        while True:
            benchmarks: dict[int, Benchmark] = {}
            failed = []
            for column, region in self._candidates():
                if (spot := self._tested(column, region, benchmarks)) is None:
                    continue
                if is_significant(spot.rest_p):
                    self.known.append(region)
                    yield spot
                    break
                failed.append(spot)
            else:
                yield from failed[:1]
                return

    def _candidates(self) -> list[tuple[int, Region]]:
        """Return the best few regions of different features, each with the column of predictions that is at fault."""
        part, known = self.searched, [region.inside(dict(enumerate(self._binned))) for region in self.known]
        level = self.level_limit if part.link == "identity" else 1 - 1 / self.level_limit
        least = Sizes(max(FEWEST_CASES, self.min_share * part.rows.cases), SLACK * level, SLACK * self.slope_limit)
        found: dict[tuple[int, ...], tuple[float, int, Region]] = {}
        searches = []
        for column in range(part.prediction.shape[1]):
            searches.append(search := Search.of(Benchmark.fit(part.predictions(column), known), self._binned, least))
            singles = spread(search.best, [(index,) for index in range(len(self.features))], self.doing)
            for region in [*singles, *spread(search.best, search.pairs(singles), self.doing)]:
                if region.merit > found.get(region.features, (-math.inf,))[0]:
                    found[region.features] = region.merit, column, region
        best = sorted(found.values(), key=lambda each: (-each[0], each[2].features))[: 2 * CANDIDATES]
        refined = [(column, searches[column].refined(region)) for _, column, region in best]
        return sorted(refined, key=lambda each: -each[1].merit)[:CANDIDATES]

    def _tested(self, column: int, region: Region, benchmarks: dict[int, Benchmark]) -> Spot | None:
        """Return a region's figures on the held-out cases, or None if it cannot be tested or shown.

        `benchmarks` keeps this round's fits by their column.
        """
        part, inside = self.held_out, self._held_out_inside(region)
        individuals = part.rows.holders(inside.astype(np.int8), 2)
        if part.rows.cases_where(inside) < FEWEST_CASES / 2 or individuals.min() < FEW_CASES:
            return None
        if not part.can_judge(inside):
            return None
        if part.censored or column not in benchmarks:
            known = [self._held_out_inside(each) for each in self.known]
            benchmarks[column] = Benchmark.fit(part.predictions(column, inside), known)
        benchmark = benchmarks[column]
        rows, (rest_p, own_p) = benchmark.rows, benchmark.p_values(inside, region.fault, self.noise)
        if region.fault == "slope":
            figure, rest, size = _slopes(rows, inside)
        else:
            figure, rest, size = _levels(benchmark, inside, 1 if region.fault == "low" else -1)
        if np.isnan([rest_p, own_p, size]).any():
            return None
        volume = rows.mass * rows.units * inside
        pairs = zip(region.features, region.members, strict=True)
        return Spot(
            conditions=[(self.features[index], self._bins[index].words(members)) for index, members in pairs],
            fault=region.fault,
            column=column,
            inside=inside,
            share=float(np.average(inside, weights=part.rows.mass)),
            cases=part.rows.cases_where(inside),
            observed=_mean_outcome(rows, inside).map(lambda mean: mean * part.unit),
            predicted=float(np.average(rows.predicted, weights=volume)) * part.unit,
            figure=figure,
            rest=rest,
            size=size,
            rest_p=rest_p,
            p_value=max(rest_p, own_p),
        )


def _mean_outcome(rows: Predictions, inside: Bools) -> Estimate:
    """Return the mean outcome in a region, with its interval."""
    if rows.link == "logit":
        return rows.proportion(rows.observed, inside)
    least = 0 if rows.observed.min() >= 0 else None
    return rows.estimate(rows.ratio(rows.observed * inside, rows.units * inside), least)


def _slopes(rows: Predictions, inside: Bools) -> tuple[float, float, float]:
    """Return the calibration slopes of a region and of the rest, and how far the first is below both that and 1."""
    own, rest = (rows.calibration_slope(side) for side in (inside, ~inside))
    return own, rest, max(min(rest, 1) - own, 0)


def _levels(benchmark: Benchmark, inside: Bools, sign: int) -> tuple[float, float, float]:
    """Return the levels of a region and of the rest, and the size of the region's excess (sign 1) or shortfall."""
    rows = benchmark.rows
    sides = np.stack([inside, ~inside]) * rows.mass
    observed, expected, fitted, volume = (
        sides @ each for each in (rows.observed, rows.expected, benchmark.fitted, rows.units)
    )
    if rows.link == "identity":
        own, rest = (observed - expected) / volume
        relative = np.subtract(*((observed - fitted) / volume))
        return own, rest, max(min(sign * own, sign * relative), 0)
    own, rest = divide(observed, expected)
    size = _factor(observed, expected, fitted, sign)
    if rows.link == "logit":  # A probability near 1 cannot be out by a large factor, but its complement can.
        size = max(size, _factor(volume - observed, volume - expected, volume - fitted, -sign))
    return own, rest, size


def _factor(observed: Floats, expected: Floats, fitted: Floats, sign: int) -> float:
    """Return the lesser factor by which a region's total departs from its predictions, and from the rest's record."""
    ratios = divide(observed[0], expected[0]), divide(*divide(observed, fitted))
    return min(factor_from_one(ratio) if sign * (ratio - 1) > 0 else 1.0 for ratio in ratios)
