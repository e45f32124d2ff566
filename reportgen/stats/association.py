"""How closely two columns go together. Rows carry weights."""

import numpy as np

from reportgen.stats.estimates import Floats, Ints, divide

CELLS_AT_ONCE = 2_000_000


def correlations(columns: list[Floats], centres: Floats, mass: Floats) -> Floats:
    """Pearson's, each pair on the rows that have both. `centres` need only be near the means."""
    size = len(columns)
    gappy = np.flatnonzero([np.isnan(values).any() for values in columns])
    products, sums, squares = np.zeros((size, size)), *np.zeros((2, size, len(gappy) + 1))
    shared = np.zeros((len(gappy) + 1, len(gappy) + 1))
    step = max(CELLS_AT_ONCE // size, 1)
    for start in range(0, len(mass), step):
        block = np.stack([values[start : start + step] for values in columns]) - centres[:, None]
        # The last row stands for every column without gaps.
        known = np.r_[~np.isnan(block[gappy]), np.ones((1, block.shape[1]))]
        block[gappy] = np.nan_to_num(block[gappy])
        weighted = block * mass[start : start + step]
        products += weighted @ block.T
        sums += weighted @ known.T
        squares += (weighted * block) @ known.T
        shared += (known * mass[start : start + step]) @ known.T
    place = np.full(size, len(gappy))
    place[gappy] = np.arange(len(gappy))
    sums, squares, shared = sums[:, place], squares[:, place], shared[np.ix_(place, place)]
    spread = squares - divide(sums**2, shared)
    spread = np.sqrt(np.where(spread > 1e-10 * squares, spread, np.nan))
    return np.asarray(np.clip((products - divide(sums * sums.T, shared)) / spread / spread.T, -1, 1))


def cramers_v(first: Ints, second: Ints, mass: Floats) -> float:
    """1 when the levels of one column determine those of the other."""
    width = int(second.max()) + 1
    table = np.bincount(first * width + second, mass, (int(first.max()) + 1) * width).reshape(-1, width)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    excess = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return float(np.sqrt(np.clip(divide(excess, min(table.shape) - 1), 0, 1)))


def correlation_ratio(levels: Ints, centred: Floats, mass: Floats) -> float:
    """Eta: 1 when the levels determine the number. A missing number is zero, with a weight of zero."""
    weighted = centred * mass
    between = np.nansum(divide(np.bincount(levels, weighted) ** 2, np.bincount(levels, mass)))
    return float(np.sqrt(np.clip(divide(between, weighted @ centred), 0, 1)))
