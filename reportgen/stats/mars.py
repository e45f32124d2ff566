"""The forward pass of multivariate adaptive regression splines (Friedman, 1991).

For every parent term, variable and knot it keeps the inner products that give a hinge pair's fall in the
residual sum of squares. They are running sums from the highest knot down, so a new term costs one pass over
the rows for each parent.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from reportgen.stats.discrimination import TIE, first_best
from reportgen.stats.estimates import Bools, Floats, Ints

MOST_KNOTS = 256  # for one variable
RUN_CHANCE = 0.05  # Friedman's alpha: the chance that a run of like residuals attracts a knot
SAME_GAIN = 1e-9  # a smaller relative difference is rounding, and must not decide between knots
INDEPENDENT_ABOVE = 1e-8  # the share of a column's squared length that the terms so far leave unexplained


class Factor(NamedTuple):
    variable: int
    side: Literal[-1, 0, 1]  # a hinge that is positive below or above its knot, or 0 for the variable itself
    knot: float = 0.0

    def of(self, values: Floats) -> Floats:
        return np.maximum(self.side * (values - self.knot), 0) if self.side else values


Product = tuple[Factor, ...]  # a term; the intercept has no factors


def term_values(term: Product, variables: Sequence[Floats], rows: int) -> Floats:
    return math.prod((factor.of(variables[factor.variable]) for factor in term), start=np.ones(rows))


def _knots(values: Floats, count: Floats) -> Floats:
    """The least value, whose hinge is the variable itself, and then round numbers near the others."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) < 3:
        return distinct[:1]
    inner = distinct[1:-1]
    if len(inner) > MOST_KNOTS:
        below = np.cumsum(np.bincount(place, count))[1:-1]
        # Even steps would pass over the few cases at each end, where a bend is often found.
        grid = np.r_[2 ** np.arange(3, 6), np.linspace(below[0], below[-1], MOST_KNOTS - 6)]
        inner = inner[np.minimum(below.searchsorted(np.r_[grid, count.sum() - grid[:3]]), len(inner) - 1)]
    low, high = np.quantile(distinct, [0.25, 0.75])
    inner = np.unique([round(knot, 2 - math.floor(math.log10(high - low))) for knot in inner.tolist()])
    return np.append(distinct[0], inner[(inner > distinct[0]) & (inner < distinct[-1])])


class Knots:
    """Every variable's candidate knots, end to end."""

    def __init__(self, variables: Sequence[Floats], count: Floats) -> None:
        from scipy.sparse import csc_array

        knots = [_knots(values, count) for values in variables]
        sizes = np.array(list(map(len, knots)))
        self.knot, self.variable = np.concatenate(knots), np.repeat(np.arange(len(knots)), sizes)
        self._stop = np.cumsum(sizes)[self.variable]
        self.first = self._stop - sizes[self.variable]
        # Sums are taken around a middle knot and on a common scale, which keeps their rounding small.
        centre = np.array([each[len(each) // 2] for each in knots])
        scale = np.array([np.abs(x - middle).max() or 1 for x, middle in zip(variables, centre, strict=True)])
        self._knot = ((self.knot - centre[self.variable]) / scale[self.variable])[:, None]
        gap = np.column_stack(
            [each.searchsorted(x).astype(np.int32) - 1 for each, x in zip(knots, variables, strict=True)]
        )
        row, variable = np.nonzero(gap >= 0)  # a least value is in no hinge, which makes indicators cheap
        scaled = (np.column_stack(variables)[row, variable] - centre[variable]) / scale[variable]
        places = (gap[row, variable] + (np.cumsum(sizes) - sizes)[variable]).astype(np.int32)
        starts = row.searchsorted(np.arange(len(count) + 1)).astype(np.int32)
        shape = (len(self.knot), len(count))
        self._powers = [csc_array((scaled**power, places, starts), shape) for power in range(3)]

    def above(self, columns: Floats, power: int = 0) -> Floats:
        """For each knot and column, the sum over the rows above the knot, times a power of the variable."""
        sums = np.zeros((len(self.knot) + 1, columns.shape[1]))
        np.cumsum((self._powers[power] @ columns)[::-1], axis=0, out=sums[-2::-1])
        return np.asarray(sums[:-1] - sums[self._stop])

    def products(self, columns: Floats) -> Floats:
        """Each hinge's inner product with each column."""
        return np.asarray(self.above(columns, 1) - self._knot * self.above(columns))

    def squares(self, weight: Floats) -> tuple[Floats, Floats]:
        """Each hinge's weighted inner product with itself, and with its variable's first hinge."""
        ones, linear, square = (self.above(weight[:, None], power) for power in range(3))
        own, with_first = (
            square - (self._knot + other) * linear + self._knot * other * ones
            for other in (self._knot, self._knot[self.first])
        )
        return own[:, 0], with_first[:, 0]


class Parent(NamedTuple):
    """A term that others may grow from. The arrays, one entry for each knot, are updated in place."""

    term: Product
    values: Floats  # times the root of each row's weight
    open: Bools
    length: Floats  # squared, of the term times each hinge
    own: Floats  # the part of that length that the terms so far leave unexplained
    with_first: Floats  # likewise, the inner product with the variable's first hinge
    with_residual: Floats


class Growth:
    """A least-squares fit that gains terms. Its columns are kept orthonormal."""

    def __init__(
        self, variables: Sequence[Floats], families: Ints, outcome: Bools, count: Floats, share: Floats
    ) -> None:
        """Variables of one family, such as the levels of a category, are never multiplied together."""
        self._variables, self._families, self._count = variables, families, count
        self._root = np.sqrt(share)
        self._residual = self._root * outcome
        self._directions = np.empty((0, len(count)))
        self._parents: list[Parent] = []
        self.terms: list[Product] = []
        self.loadings: list[Floats] = []  # each term's coordinates along the directions so far
        self.explained: list[float] = []  # the outcome's coordinate along each direction

    @property
    def unexplained(self) -> float:
        """The weighted mean squared residual."""
        return float(self._residual @ self._residual)

    def grow(self, degree: int, most_terms: int, threshold: float) -> str:
        """Adds terms, and returns why it stopped."""
        self._directions = np.empty((most_terms, len(self._count)))
        self._add([()])
        if not self._variables:
            return "there are no features"
        self._knots, total, known = Knots(self._variables, self._count), self.unexplained, 0
        while len(self.terms) + 2 <= most_terms:
            self._update(known, [term for term in self.terms[known:] if len(term) < degree])
            known = len(self.terms)
            gain, terms = self._best()
            if gain <= max(threshold, 1e-10) * total or not self._add(terms):
                return "no further term explained enough"
        return "it reached the limit on terms"

    def _add(self, terms: Iterable[Product]) -> bool:
        before = len(self.terms)
        for term in terms:
            values = self._root * term_values(term, self._variables, len(self._root))
            directions, length = self._directions[: len(self.terms)], values @ values
            loadings = np.zeros(len(directions))
            for _ in range(2):  # once leaves rounding errors that grow
                along = directions @ values
                values, loadings = values - along @ directions, loadings + along
            if (rest := values @ values) > INDEPENDENT_ABOVE**2 * length:
                direction = self._directions[len(self.terms)] = values / math.sqrt(rest)
                self.terms.append(term)
                self.loadings.append(np.r_[loadings, math.sqrt(rest)])
                self.explained.append(float(direction @ self._residual))
                self._residual = self._residual - self.explained[-1] * direction
        return len(self.terms) > before

    def _update(self, known: int, new_parents: list[Product]) -> None:
        """Allows for the terms after the first `known`."""
        knots, size = self._knots, len(self.terms)
        fresh = [self._parent(term) for term in new_parents]
        for parents, start in ((self._parents, known), (fresh, 0)):
            directions = np.ascontiguousarray(self._directions[start:size].T)
            for parent in parents:
                along = knots.products(directions * parent.values[:, None])
                parent.own[:] -= np.einsum("ij,ij->i", along, along)
                parent.with_first[:] -= np.einsum("ij,ij->i", along, along[knots.first])
                if start:
                    parent.with_residual[:] -= along @ self.explained[start:]
        self._parents += fresh

    def _parent(self, term: Product) -> Parent:
        values = self._root * term_values(term, self._variables, len(self._root))
        length, with_first = self._knots.squares(values**2)
        with_residual = self._knots.products((values * self._residual)[:, None])[:, 0]
        return Parent(term, values, self._open(term, values != 0), length, length.copy(), with_first, with_residual)

    def _open(self, term: Product, inside: Bools) -> Bools:
        """Friedman's spans keep knots apart, and away from the ends of the cases where the parent is not zero."""
        knots, variables, cases = self._knots, len(self._variables), self._count @ inside
        end_span = int(3 - math.log2(RUN_CHANCE / variables)) * (2 if term else 1)
        span = max(int(-math.log2(-math.log1p(-RUN_CHANCE) / (variables * cases)) / 2.5), 1)
        above = knots.above((self._count * inside)[:, None])[:, 0]
        stretch = (above - end_span) // span
        apart = np.r_[stretch[:-1] != stretch[1:], True]
        linear = knots.first == np.arange(len(above))
        related = np.isin(self._families[knots.variable], [self._families[factor.variable] for factor in term])
        return np.asarray(
            (apart | linear) & (np.minimum(above, np.where(linear, np.inf, cases - above)) >= end_span) & ~related
        )

    def _best(self) -> tuple[float, list[Product]]:
        """A pair of hinges spans the same as the variable and one hinge, so its gain is found in those two parts."""
        knots, first = self._knots, self._knots.first
        is_open, length, own, with_first, with_residual = map(np.array, [*zip(*self._parents, strict=True)][2:])
        least = INDEPENDENT_ABOVE * length + 1e-14 * length.max(axis=1, keepdims=True)
        line = np.where(own > least, own, np.inf)[:, first]
        line_gain = with_residual[:, first] ** 2 / line
        rest = own - with_first**2 / line
        bend_gain = (with_residual - with_residual[:, first] * with_first / line) ** 2
        bend_gain /= np.where(rest > least, rest, np.inf)
        gain = (line_gain + bend_gain) * is_open
        if not gain.any():
            return 0, []
        best = np.unravel_index(first_best(gain.ravel() / gain.max() * TIE / SAME_GAIN), gain.shape)
        term, variable, knot = self._parents[best[0]].term, int(knots.variable[best[1]]), float(knots.knot[best[1]])
        if not bend_gain[best]:
            return gain[best], [(*term, Factor(variable, 0))]
        sides: list[Literal[-1, 1]] = [1, -1] if np.isfinite(line[best]) else [1]
        return gain[best], [(*term, Factor(variable, side, knot)) for side in sides]


def eliminate(growth: Growth) -> list[tuple[list[int], float]]:
    """The backward pass. For each number of terms from one up: the terms kept, and their mean squared residual."""
    size = len(growth.terms)
    triangle = np.array([np.pad(each, (0, size - len(each))) for each in growth.loadings]).T
    # Row j is along what term j alone adds to the others.
    alone = np.linalg.inv(triangle / np.linalg.norm(triangle, axis=0))
    kept, subsets = list(range(size)), [(list(range(size)), growth.unexplained)]
    while len(kept) > 1:
        alone /= np.linalg.norm(alone, axis=1, keepdims=True)
        losses = (alone @ growth.explained) ** 2
        weakest = 1 + first_best(-losses[1:])
        alone = np.delete(alone - np.outer(alone @ alone[weakest], alone[weakest]), weakest, axis=0)
        kept = kept[:weakest] + kept[weakest + 1 :]
        subsets.append((kept, subsets[-1][1] + losses[weakest]))
    return subsets[::-1]
