"""Scores every region of one or two features by how clearly its outcomes depart from the benchmark."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, get_args

import numpy as np

from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.products import blocks
from reportgen.stats.regions.benchmark import Benchmark, Fault
from reportgen.stats.regions.conditions import BinnedFeature, Conditions
from reportgen.workers.once import cached_property

LARGEST_SHARE = 0.6  # A fault of more of the cases than this is one of the whole sample.
# Noise in every prediction flattens the slope most where predictions vary little, which is no fault of that region.
# So a slope is judged only where they have this share of their variance in the whole sample.
LEAST_VARIANCE = 0.7
# With more features than the first number, a screen chooses the pairs: all those of the features that are the
# strongest alone, and those that interact most among a longer list.
ALL_PAIRS_UP_TO, STRONGEST, SCREENED, INTERACTING = 20, 12, 400, 100
SCREENED_LEVELS = 4
# A region and its complement differ equally from each other. This bonus picks the one whose own predictions are wrong.
WRONG_IN_ITSELF = 2
EVERY_ROW = Conditions(np.ones((1, 1)), np.zeros(1))


class Region(NamedTuple):
    """The best region of some features, with the fault that it seems to have."""

    merit: float  # the squared z-score, less a charge for each condition
    fault: Fault
    features: tuple[int, ...]
    conditions: tuple[Conditions, ...]  # one condition for each feature

    @property
    def members(self) -> list[Bools]:
        """For each feature, which of its codes are in the region."""
        return [each.members[0] > 0 for each in self.conditions]

    def inside(self, features: Mapping[int, BinnedFeature]) -> Bools:
        """Return which rows are in the region, given its features by their indices."""
        pairs = zip(self.features, self.members, strict=True)
        return np.asarray(np.logical_and.reduce([features[index].meets(members) for index, members in pairs]))


class Sizes(NamedTuple):
    """The least that a region and its fault must amount to."""

    cases: float
    level: float  # on the scale of the link
    slope: float


@dataclass(frozen=True)
class Search:
    """Searches some rows for regions. It holds only what each row adds to the totals by which a region is scored."""

    features: Sequence[BinnedFeature]
    addends: Floats
    least: Sizes

    @classmethod
    def of(cls, benchmark: Benchmark, features: Sequence[BinnedFeature], least: Sizes) -> "Search":
        rows = benchmark.rows
        residual, weight = rows.mass * benchmark.residual, rows.mass * benchmark.gradient
        linear = rows.linear - np.average(rows.linear, weights=weight)
        # The rows' own errors keep a noisy region from looking faulty, and the usual ones a region without events.
        variance = rows.mass * rows.weight * (benchmark.variance + benchmark.residual**2) / 2
        error = rows.mass * (rows.observed - rows.expected)
        by_prediction = [residual * linear, weight * linear, weight * linear**2]
        return cls(features, np.stack([rows.count, error, residual, weight, variance, *by_prediction]), least)

    @cached_property
    def _whole(self) -> Floats:
        return np.asarray(self.addends.sum(axis=1))

    def best(self, features: tuple[int, ...]) -> Region:
        """Return the best region of these one or two features, among their coarse conditions."""
        conditions = [self.features[index].conditions(fine=False) for index in features]
        return self._best_among(features, self._histogram(features), conditions)

    def refined(self, region: Region) -> Region:
        """Return the region after choosing each condition again from the fine ones, while the other is held."""
        histogram = self._histogram(region.features)
        for position, index in [*enumerate(region.features)] * len(region.features):
            conditions = list(region.conditions)
            conditions[position] = self.features[index].conditions(fine=True)
            region = self._best_among(region.features, histogram, conditions)
        return region

    def pairs(self, singles: Sequence[Region]) -> list[tuple[int, ...]]:
        """Return the pairs of features that are worth scoring, given each feature's best region alone."""
        if len(singles) <= ALL_PAIRS_UP_TO:
            return list(combinations(range(len(singles)), 2))
        ranked = [region.features[0] for region in sorted(singles, key=lambda region: -region.merit)]
        return sorted({*combinations(sorted(ranked[:STRONGEST]), 2), *self._interacting(sorted(ranked[:SCREENED]))})

    def _interacting(self, indices: list[int]) -> list[tuple[int, int]]:
        """Return the pairs of these features whose product explains most of the residuals.

        A fitted model absorbs what each feature does alone, so such a pair may show in neither.
        """
        count, _, residual, _, variance, *_ = self.addends
        owners, contrasts = [], []
        for index in indices:
            for contrast in _contrasts(self.features[index], count):
                owners.append(index)
                contrasts.append(contrast)
        products = np.zeros((len(owners), len(owners)))
        for rows in blocks(len(count)):
            pairs = zip(owners, contrasts, strict=True)
            terms = np.array([contrast[self.features[index].codes[rows]] for index, contrast in pairs])
            # The product of a matrix with itself takes half the time, so the two signs are summed apart.
            for sign in (1, -1):
                scaled = terms[:, (chosen := sign * residual[rows] > 0)] * np.sqrt(sign * residual[rows][chosen])
                products += sign * (scaled @ scaled.T)
        strength = np.abs(products / math.sqrt(variance.sum() or 1)).round(6)
        first, second = np.nonzero(np.less.outer(owners, owners))
        strongest = np.argsort(-strength[first, second], kind="stable")[: 4 * INTERACTING]
        return list(dict.fromkeys((owners[first[each]], owners[second[each]]) for each in strongest))[:INTERACTING]

    def _histogram(self, features: tuple[int, ...]) -> Floats:
        """Return the totals by the codes of the first feature, and of the second if there is one."""
        first, *others = (self.features[index] for index in features)
        codes, width = first.codes.astype(np.intp), 1
        for second in others:
            codes, width = codes * second.size + second.codes, second.size
        totals = [np.bincount(codes, addend, first.size * width) for addend in self.addends]
        return np.reshape(totals, (len(totals), first.size, width))

    def _best_among(self, features: tuple[int, ...], histogram: Floats, conditions: list[Conditions]) -> Region:
        first, second, *_ = *conditions, EVERY_ROW
        cost = np.add.outer(first.cost, second.cost) + len(features) * math.log(len(self.features))
        merits = (self._squared_scores(first.members @ histogram @ second.members.T) - 2 * cost).round(6)
        fault, *indices = np.unravel_index(merits.argmax(), merits.shape)
        chosen = tuple(each.only(int(index)) for each, index in zip(conditions, indices, strict=False))
        return Region(float(merits.max()), get_args(Fault)[fault], features, chosen)

    def _squared_scores(self, totals: Floats) -> Floats:
        """Return the regions' squared z-scores for each fault, or minus infinity where it is absent or too small."""
        cases, error, residual, weight, variance, moment, first, second = totals
        all_cases, _, _, all_weight, all_variance, _, _, all_spread = self._whole
        sized = (cases >= self.least.cases) & (cases <= LARGEST_SHARE * all_cases) & (variance > 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            share = weight / all_weight
            level = residual**2 / (variance * (1 - share) ** 2 + (all_variance - variance) * share**2)
            own, relative = error / weight, residual / (weight * (1 - share))
            spread = second - first**2 / weight
            slope = (moment - residual * first / weight) / spread
            present = [
                relative >= self.least.level,
                relative <= -self.least.level,
                (slope <= -self.least.slope * (1 - share)) & (spread > (LEAST_VARIANCE * all_spread + 1e-9) * share),
            ]
            low, high = (level + WRONG_IN_ITSELF * (sign * own >= self.least.level) for sign in (1, -1))
            scores = [low, high, slope**2 * spread * weight / variance]
            return np.where(sized & np.array(present) & np.isfinite(scores), scores, -np.inf)


def _contrasts(feature: BinnedFeature, count: Floats) -> list[Floats]:
    """Return standardised values by code that mark a number's two ends, or a category's commonest levels."""
    shares = np.bincount(feature.codes, count, feature.size) / count.sum()
    codes = np.arange(feature.size)
    if feature.ordered:
        third = max(feature.bins // 3, 1)
        marked = [codes < third, (codes >= feature.bins - third) & (codes < feature.bins), codes == feature.size - 1]
    else:
        marked = [codes == code for code in np.argsort(-shares, kind="stable")[:SCREENED_LEVELS]]
    with_shares = ((members, shares @ members) for members in marked)
    return [(members - share) / math.sqrt(share * (1 - share)) for members, share in with_shares if 0.02 < share < 0.98]
