"""Runs the forward and backward passes of multivariate adaptive regression splines (Friedman, 1991).

For every parent term, variable and knot, the forward pass keeps the inner products that give a hinge pair's fall in the
residual sum of squares. They are running sums from the highest knot down, so a new term costs one pass over the rows
for each parent.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from reportgen.stats.discrimination import TIE, first_best
from reportgen.stats.estimates import Bools, Floats, Ints

MAX_KNOTS = 256  # the most candidate knots for one variable
SPAN_ALPHA = 0.05  # Friedman's alpha: the chance that a run of residuals of one sign attracts a knot
SAME_GAIN = 1e-9  # a smaller relative difference is rounding, and must not decide between knots
INDEPENDENT_ABOVE = 1e-8  # a new column needs more than this share of its squared norm left unexplained


class Factor(NamedTuple):
    """One factor of a basis function: a hinge such as max(0, x − knot), or a variable itself."""

    variable: int
    side: Literal[-1, 0, 1]  # a hinge that is positive below or above its knot, or 0 for the variable itself
    knot: float = 0.0

    def of(self, values: Floats) -> Floats:
        return np.maximum(self.side * (values - self.knot), 0) if self.side else values


BasisFunction = tuple[Factor, ...]  # a term; the intercept has no factors


def term_values(term: BasisFunction, variables: Sequence[Floats], rows: int) -> Floats:
    """Return a basis function's value in each row."""
    return math.prod((factor.of(variables[factor.variable]) for factor in term), start=np.ones(rows))


def _candidate_knots(values: Floats, count: Floats) -> Floats:
    """Return a variable's candidate knots, which are round numbers near its values.

    The first is its least value, whose hinge is linear in the variable.
    """
    distinct, index = np.unique(values, return_inverse=True)
    if len(distinct) < 3:
        return distinct[:1]
    interior = distinct[1:-1]
    if len(interior) > MAX_KNOTS:
        below = np.cumsum(np.bincount(index, count))[1:-1]
        # Even steps would pass over the few cases at each end, where a bend is often found.
        grid = np.r_[2 ** np.arange(3, 6), np.linspace(below[0], below[-1], MAX_KNOTS - 6)]
        interior = interior[np.minimum(below.searchsorted(np.r_[grid, count.sum() - grid[:3]]), len(interior) - 1)]
    low, high = np.quantile(distinct, [0.25, 0.75])
    interior = np.unique([round(knot, 2 - math.floor(math.log10(high - low))) for knot in interior.tolist()])
    return np.append(distinct[0], interior[(interior > distinct[0]) & (interior < distinct[-1])])


class CandidateKnots:
    """Every variable's candidate knots, end to end, with sums over the rows above each."""

    def __init__(self, variables: Sequence[Floats], count: Floats) -> None:
        from scipy.sparse import csc_array

        knots = [_candidate_knots(values, count) for values in variables]
        sizes = np.array(list(map(len, knots)))
        self.knot, self.variable = np.concatenate(knots), np.repeat(np.arange(len(knots)), sizes)
        self._stop = np.cumsum(sizes)[self.variable]
        self.first = self._stop - sizes[self.variable]  # for each knot, its variable's first, whose hinge is linear
        # Sums are taken around a middle knot and on a common scale, which keeps their rounding small.
        centre = np.array([variable_knots[len(variable_knots) // 2] for variable_knots in knots])
        scale = np.array([np.abs(x - middle).max() or 1 for x, middle in zip(variables, centre, strict=True)])
        self._knot = ((self.knot - centre[self.variable]) / scale[self.variable])[:, None]
        # For each row and variable: the highest knot that lies below the value.
        gap = np.column_stack(
            [
                variable_knots.searchsorted(x).astype(np.int32) - 1
                for variable_knots, x in zip(knots, variables, strict=True)
            ]
        )
        row, variable = np.nonzero(gap >= 0)  # a least value is in no hinge, which makes indicators cheap
        scaled = (np.column_stack(variables)[row, variable] - centre[variable]) / scale[variable]
        indices = (gap[row, variable] + (np.cumsum(sizes) - sizes)[variable]).astype(np.int32)
        starts = row.searchsorted(np.arange(len(count) + 1)).astype(np.int32)
        shape = (len(self.knot), len(count))
        self._powers = [csc_array((scaled**power, indices, starts), shape) for power in range(3)]

    def sums_above(self, columns: Floats, power: int = 0) -> Floats:
        """Sum each column over the rows above each knot, times a power of the knot's variable."""
        sums = np.zeros((len(self.knot) + 1, columns.shape[1]))
        np.cumsum((self._powers[power] @ columns)[::-1], axis=0, out=sums[-2::-1])
        return np.asarray(sums[:-1] - sums[self._stop])

    def products(self, columns: Floats) -> Floats:
        """Return each hinge's inner product with each column."""
        return np.asarray(self.sums_above(columns, 1) - self._knot * self.sums_above(columns))

    def squares(self, weight: Floats) -> tuple[Floats, Floats]:
        """Return each hinge's weighted inner product with itself, and with its variable's linear hinge."""
        ones, linear, square = (self.sums_above(weight[:, None], power) for power in range(3))
        squared_norm, dot_linear = (
            square - (self._knot + other) * linear + self._knot * other * ones
            for other in (self._knot, self._knot[self.first])
        )
        return squared_norm[:, 0], dot_linear[:, 0]


class Parent(NamedTuple):
    """A term that a new hinge may multiply. Its arrays for the knots are updated in place as terms are added."""

    term: BasisFunction
    values: Floats  # the term's value in each row, times the square root of the row's weight
    eligible: Bools  # whether the knot may be used with this parent
    squared_norm: Floats  # for each knot, the squared norm of the candidate column: term times hinge
    residual_norm: Floats  # the candidate's squared norm after projecting out the terms so far
    dot_linear: Floats  # the projected candidate's inner product with the term times the variable
    dot_residual: Floats  # the candidate's inner product with the model's residual


class ForwardPass:
    """A least-squares fit that adds the best pair of hinges at each step. Its columns are kept orthonormal."""

    def __init__(
        self, variables: Sequence[Floats], features: Ints, outcome: Bools, count: Floats, share: Floats
    ) -> None:
        """Start with no terms.

        `features` gives each variable's feature. Variables of one feature, such as the levels of a category, are never
        multiplied together. `share` holds the rows' weights, which add up to 1.
        """
        self._variables, self._features, self._count = variables, features, count
        self._root_weight = np.sqrt(share)
        self._residual = self._root_weight * outcome
        self._orthonormal = np.empty((0, len(count)))
        self._parents: list[Parent] = []
        self.terms: list[BasisFunction] = []
        self.coordinates: list[Floats] = []  # the terms in the orthonormal basis: R of a QR decomposition
        self.outcome_coordinates: list[float] = []  # the outcome's projection on each orthonormal column

    @property
    def mean_squared_error(self) -> float:
        """Return the weighted mean squared residual."""
        return float(self._residual @ self._residual)

    def grow(self, degree: int, max_terms: int, threshold: float) -> str:
        """Add terms until there are `max_terms` or R² would rise by no more than `threshold`, and return the reason."""
        self._orthonormal = np.empty((max_terms, len(self._count)))
        self._add([()])
        if not self._variables:
            return "there are no features"
        self._knots, total, known = CandidateKnots(self._variables, self._count), self.mean_squared_error, 0
        while len(self.terms) + 2 <= max_terms:
            self._update(known, [term for term in self.terms[known:] if len(term) < degree])
            known = len(self.terms)
            gain, terms = self._best_pair()
            if gain <= max(threshold, 1e-10) * total or not self._add(terms):
                return "no further term explained enough"
        return "it reached the limit on terms"

    def _add(self, terms: Iterable[BasisFunction]) -> bool:
        """Add those of the terms that are linearly independent of the model, and return whether there were any."""
        before = len(self.terms)
        for term in terms:
            values = self._root_weight * term_values(term, self._variables, len(self._root_weight))
            orthonormal, squared_norm = self._orthonormal[: len(self.terms)], values @ values
            coordinates = np.zeros(len(orthonormal))
            for _ in range(2):  # Gram-Schmidt is repeated, since one pass leaves rounding errors that grow
                projections = orthonormal @ values
                values, coordinates = values - projections @ orthonormal, coordinates + projections
            if (remainder := values @ values) > INDEPENDENT_ABOVE**2 * squared_norm:
                unit_column = self._orthonormal[len(self.terms)] = values / math.sqrt(remainder)
                self.terms.append(term)
                self.coordinates.append(np.r_[coordinates, math.sqrt(remainder)])
                self.outcome_coordinates.append(float(unit_column @ self._residual))
                self._residual = self._residual - self.outcome_coordinates[-1] * unit_column
        return len(self.terms) > before

    def _update(self, known: int, new_parents: list[BasisFunction]) -> None:
        """Project the terms after the first `known` out of every parent's hinges, and add the new parents."""
        knots, size = self._knots, len(self.terms)
        added = [self._parent(term) for term in new_parents]
        for parents, start in ((self._parents, known), (added, 0)):
            orthonormal = np.ascontiguousarray(self._orthonormal[start:size].T)
            for parent in parents:
                projections = knots.products(orthonormal * parent.values[:, None])
                parent.residual_norm[:] -= np.einsum("ij,ij->i", projections, projections)
                parent.dot_linear[:] -= np.einsum("ij,ij->i", projections, projections[knots.first])
                if start:
                    parent.dot_residual[:] -= projections @ self.outcome_coordinates[start:]
        self._parents += added

    def _parent(self, term: BasisFunction) -> Parent:
        """Return the term as a parent, with its inner products for every knot before any projection."""
        values = self._root_weight * term_values(term, self._variables, len(self._root_weight))
        squared_norm, dot_linear = self._knots.squares(values**2)
        dot_residual = self._knots.products((values * self._residual)[:, None])[:, 0]
        eligible = self._eligible_knots(term, values != 0)
        return Parent(term, values, eligible, squared_norm, squared_norm.copy(), dot_linear, dot_residual)

    def _eligible_knots(self, term: BasisFunction, inside: Bools) -> Bools:
        """Flag the knots that this parent may use.

        Friedman's minspan keeps knots apart, and his endspan keeps them from the ends of the rows `inside`, where the
        parent is not zero.
        """
        knots, variables, cases = self._knots, len(self._variables), self._count @ inside
        end_span = int(3 - math.log2(SPAN_ALPHA / variables)) * (2 if term else 1)
        min_span = max(int(-math.log2(-math.log1p(-SPAN_ALPHA) / (variables * cases)) / 2.5), 1)
        cases_above = knots.sums_above((self._count * inside)[:, None])[:, 0]
        span_index = (cases_above - end_span) // min_span
        spaced = np.r_[span_index[:-1] != span_index[1:], True]
        linear = knots.first == np.arange(len(cases_above))
        same_feature = np.isin(self._features[knots.variable], [self._features[factor.variable] for factor in term])
        away_from_ends = np.minimum(cases_above, np.where(linear, np.inf, cases - cases_above)) >= end_span
        return np.asarray((spaced | linear) & away_from_ends & ~same_feature)

    def _best_pair(self) -> tuple[float, list[BasisFunction]]:
        """Return the greatest fall in squared error that one step can bring, and the terms that bring it.

        A pair of hinges spans the same space as the variable and one hinge, so the gain is found in those two parts.
        """
        knots, first = self._knots, self._knots.first
        _, _, *by_knot = zip(*self._parents, strict=True)
        eligible, squared_norm, residual_norm, dot_linear, dot_residual = map(np.array, by_knot)  # parent, knot
        tolerance = INDEPENDENT_ABOVE * squared_norm + 1e-14 * squared_norm.max(axis=1, keepdims=True)
        linear_norm = np.where(residual_norm > tolerance, residual_norm, np.inf)[:, first]
        linear_gain = dot_residual[:, first] ** 2 / linear_norm
        remainder = residual_norm - dot_linear**2 / linear_norm
        hinge_gain = (dot_residual - dot_residual[:, first] * dot_linear / linear_norm) ** 2
        hinge_gain /= np.where(remainder > tolerance, remainder, np.inf)
        gain = (linear_gain + hinge_gain) * eligible
        if not gain.any():
            return 0, []
        best = np.unravel_index(first_best(gain.ravel() / gain.max() * TIE / SAME_GAIN), gain.shape)
        term, variable, knot = self._parents[best[0]].term, int(knots.variable[best[1]]), float(knots.knot[best[1]])
        if not hinge_gain[best]:
            return gain[best], [(*term, Factor(variable, 0))]
        sides: list[Literal[-1, 1]] = [1, -1] if np.isfinite(linear_norm[best]) else [1]
        return gain[best], [(*term, Factor(variable, side, knot)) for side in sides]


def backward_pass(forward: ForwardPass) -> list[tuple[list[int], float]]:
    """Remove terms one at a time, always the one whose loss raises the squared error least.

    Return, for each number of terms from one up, the indices of the terms kept and their mean squared residual.
    """
    size = len(forward.terms)
    r_factor = np.array([np.pad(column, (0, size - len(column))) for column in forward.coordinates]).T
    # Row j points along the part of term j that is orthogonal to all the other terms.
    unique_parts = np.linalg.inv(r_factor / np.linalg.norm(r_factor, axis=0))
    kept, subsets = list(range(size)), [(list(range(size)), forward.mean_squared_error)]
    while len(kept) > 1:
        unique_parts /= np.linalg.norm(unique_parts, axis=1, keepdims=True)
        losses = (unique_parts @ forward.outcome_coordinates) ** 2
        weakest = 1 + first_best(-losses[1:])
        unique_parts -= np.outer(unique_parts @ unique_parts[weakest], unique_parts[weakest])
        unique_parts = np.delete(unique_parts, weakest, axis=0)
        kept = kept[:weakest] + kept[weakest + 1 :]
        subsets.append((kept, subsets[-1][1] + losses[weakest]))
    return subsets[::-1]
