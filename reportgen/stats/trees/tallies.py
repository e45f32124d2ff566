"""Running totals over each feature's distinct values in each node, from which every cut can be scored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.trees.cases import Coded, TreeCases

BLOCK = 2**17  # rows times features to handle at once: enough to hide NumPy's overhead, and still within the cache
DENSE = 1.5  # possible cells for each row, below which counting into them all is quicker than sorting
TIE = 1e-10  # scores this close, in ratio, are equal


@dataclass(frozen=True)
class Tally:
    """A run is one feature in one node. It has a cell for each value found there, with any missing ones first."""

    coded: Coded
    features: Ints
    width: int
    cells: Ints  # run times width, plus the value's rank
    starts: Ints  # of each run, and then the end of the last
    sums: list[Floats]  # before each cell, and then after the last: of cases, of marked mass, and of mass if it differs

    @property
    def categorical(self) -> bool:
        return bool(self.coded.categorical[self.features[0]])

    @property
    def nodes(self) -> int:
        return (len(self.starts) - 1) // len(self.features)

    @cached_property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def spread(self, of_runs: Any) -> Any:
        return of_runs.repeat(self.sizes)

    def running(self) -> tuple[list[Floats], list[Floats]]:
        """Cases, marked mass and mass among known values: up to and with each cell, and in each whole run."""
        firsts = self.starts[:-1]
        firsts = firsts + (self.cells.take(firsts) % self.width == 0)
        before = [each.take(firsts) for each in self.sums]
        below = [each[1:] - self.spread(base) for each, base in zip(self.sums, before, strict=True)]
        whole = [each.take(self.starts[1:]) - base for each, base in zip(self.sums, before, strict=True)]
        return _with_mass(below), _with_mass(whole)

    def each(self) -> list[Floats]:
        """Cases, marked mass and mass in each cell."""
        return _with_mass([each[1:] - each[:-1] for each in self.sums])

    def by_marked_share(self) -> "Tally":
        """Levels from the highest share to the lowest. The best subset is then a cut, as Breiman showed."""
        amounts = self.each()
        run, rank = np.divmod(self.cells, self.width)
        order = np.argsort(4 * run - np.where(rank == 0, 2, amounts[1] / amounts[2]), kind="stable")
        sums = [_before(each.take(order)) for each in amounts[: len(self.sums)]]
        return replace(self, cells=self.cells.take(order), sums=sums)

    def best(self, scores: Floats) -> tuple[Floats, Ints]:
        """Each run's highest score, and the cells that have it, if it is above zero."""
        highest = np.maximum.reduceat(scores, self.starts[:-1])
        return highest, np.flatnonzero(scores > self.spread(highest * (1 - TIE)))

    def first(self, cells: Ints) -> Ints:
        """Each run's first among these cells, or else its last."""
        firsts = self.starts[1:] - 1
        np.minimum.at(firsts, self.cells.take(cells) // self.width, cells)
        return firsts

    def around(self, cuts: Ints) -> tuple[Floats, Floats]:
        """The values on either side of the cuts that follow these cells."""
        return self.values(cuts), self.values(np.minimum(cuts + 1, self.starts[1:] - 1))

    def values(self, places: Any) -> Floats:
        run, rank = np.divmod(self.cells.take(places), self.width)
        return np.asarray(self.coded.distinct.take(self.coded.starts[self.features].take(run // self.nodes) + rank))

    def by_node(self, of_runs: Any) -> Any:
        """As node by feature."""
        return of_runs.reshape(len(self.features), -1).T


def _with_mass(amounts: list[Floats]) -> list[Floats]:
    return amounts if len(amounts) == 3 else [*amounts, amounts[0]]


def _before(amounts: Any, places: Any = slice(None)) -> Floats:
    """The sums before these places, of which the end is one. Whole numbers add faster while they stay whole."""
    sums = np.zeros(len(amounts) + 1, amounts.dtype)
    amounts.cumsum(out=sums[1:], dtype=amounts.dtype)
    return np.asarray(sums[places], float)


def summable(cases: TreeCases, coded: Coded) -> TreeCases:
    """Rounded so that sums are exact. Equal splits then tie, whatever the order of rows, nodes and features."""
    return replace(cases, count=_rounded(cases.count, len(coded.order)), mass=_rounded(cases.mass, len(coded.order)))


def _rounded(amounts: Floats | None, times: int) -> Floats | None:
    if amounts is None:
        return None
    unit = 2.0 ** (np.ceil(np.log2(amounts.sum() * times)) - 52)
    return np.asarray(np.maximum(np.round(amounts / unit), 1) * unit)


def tallies(coded: Coded, cases: TreeCases, nodes: int) -> Iterator[Tally]:
    """For blocks of features that are all numbers or all categories. The cases are `summable`, and no node is empty."""
    features, rows = len(coded.order), len(cases.rows)
    wide = 2 * nodes * int(coded.widths.max()) * features >= 2**31
    cases = replace(cases, nodes=cases.nodes.astype(np.int64 if wide else np.int32))  # short keys sort twice as fast
    most = max(BLOCK // rows, 1)
    for _, alike in groupby(range(features), coded.categorical[coded.order].__getitem__):
        places = list(alike)
        for start in places[::most]:
            yield _tally(coded, slice(start, min(start + most, places[-1] + 1)), cases, nodes)


def _tally(coded: Coded, block: slice, cases: TreeCases, nodes: int) -> Tally:
    features = coded.order[block]
    width, runs = int(coded.widths[features[-1]]), len(features) * nodes
    keys = coded.codes[block].take(cases.rows, axis=1, mode="wrap").astype(cases.nodes.dtype, copy=False)
    keys += cases.nodes * (2 * width) + cases.marked
    if len(features) > 1:
        keys += np.arange(0, 2 * width * runs, 2 * width * nodes, dtype=keys.dtype)[:, None]
    cells, sums = _counted(keys, cases, runs * width) if runs * width < DENSE * keys.size else _sorted(keys, cases)
    return Tally(coded, features, width, cells, cells.searchsorted(np.arange(runs + 1, dtype=keys.dtype) * width), sums)


def _counted(keys: Any, cases: TreeCases, size: int) -> tuple[Ints, list[Floats]]:
    def counted(amounts: Floats | None) -> tuple[Any, Any]:
        found = np.zeros(2 * size, int if amounts is None else float)
        np.add.at(found, keys.ravel(), 1 if amounts is None else np.tile(amounts, len(keys)))
        return found[1::2], found[::2] + found[1::2]

    marked, mass = counted(cases.weights)
    cells = np.flatnonzero(mass > 0)
    amounts = [mass, marked] if cases.mass is None else [counted(cases.count)[1], marked, mass]
    return cells, [_before(each.take(cells)) for each in amounts]


def _sorted(keys: Any, cases: TreeCases) -> tuple[Ints, list[Floats]]:
    if cases.weights is None:
        keys.sort()
    else:
        keys, order = _with_order(keys)
    keys = keys.ravel()
    cells, opening = keys >> 1, np.ones(len(keys) + 1, bool)
    np.not_equal(cells[1:], cells[:-1], out=opening[1:-1])
    firsts = np.flatnonzero(opening)
    before = partial(_before, places=firsts)
    count = firsts.astype(float) if cases.count is None else before(cases.count.take(order))
    if cases.weights is None:
        return cells.take(firsts[:-1]), [count, before(keys & 1)]
    mass = cases.weights.take(order)
    return cells.take(firsts[:-1]), [count, before(mass * (keys & 1))] + ([] if cases.mass is None else [before(mass)])


def _with_order(keys: Any) -> tuple[Any, Ints]:
    """Each feature's keys sorted, and the places that they came from."""
    bits = keys.shape[1].bit_length()
    if int(keys[-1].max()).bit_length() + bits > 63:
        order = keys.argsort()
        return np.take_along_axis(keys, order, 1), order.ravel()
    packed = np.left_shift(keys, bits, dtype=np.int64) | np.arange(keys.shape[1])  # far quicker than argsort
    packed.sort()
    return packed >> bits, packed.ravel() & (2**bits - 1)
