"""Weighted cross-products of a large matrix, computed without copying it."""

from collections.abc import Iterator

import numpy as np

from reportgen.stats.estimates import Floats

BLOCK_ROWS = 4096  # a block of this many rows fits in the processor's cache


def blocks(rows: int) -> Iterator[slice]:
    """Yield the slices that cut this many rows into blocks."""
    return (slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS))


def weighted_products(columns: Floats, weights: Floats) -> Floats:
    """Return X'WX, where `columns` is the transpose of X. No weight may be negative."""
    total = np.zeros((len(columns), len(columns)))
    for rows in blocks(len(weights)):
        scaled = columns[:, rows] * np.sqrt(weights[rows])
        total += scaled @ scaled.T
    return total
