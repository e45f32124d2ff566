"""Assigns the training rows to folds for cross-validation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.data.rows import Rows
from reportgen.data.samples.strata import each_stratum, group_strata
from reportgen.stats.clusters import renumber
from reportgen.stats.estimates import Ints


def with_folds(rows: Rows, seed: int) -> Rows:
    """Return the rows with a `fold` each, numbered from 0 without gaps. Rows that have folds keep them.

    Assigning folds once gives every model the same ones, and keeps later copies of a row in one fold.
    """
    if rows.fold is not None:
        labels, fold = np.unique(rows.fold, return_inverse=True)
        if len(labels) > 1:
            return replace(rows, fold=fold)
    # Rows that are left with one fold may hold copies, which must stay together.
    return with_new_folds(rows, rows.folds, np.random.default_rng([seed, 1]), whole_rows=rows.fold is not None)


def with_new_folds(rows: Rows, folds: int, random: np.random.Generator, whole_rows: bool = False) -> Rows:
    """Return the rows with new stratified folds.

    A group stays whole. Unless `whole_rows` is set, a row of many cases becomes a row in each fold.
    """
    strata = rows.target.strata()
    if rows.group is not None:
        group = renumber(rows.group)
        return replace(rows, fold=_deal_to_folds(group_strata(strata, group), folds, random)[group])
    if whole_rows or (rows.count == 1).all():
        return replace(rows, fold=_deal_to_folds(strata, folds, random))
    # Within an outcome every case is equally likely to land anywhere, as if the rows had been written out.
    shares = np.zeros((folds, len(rows.count)), dtype=np.int64)
    for stratum in each_stratum(strata):
        shares[:, stratum] = random.multinomial(rows.count[stratum].astype(np.int64), np.full(folds, 1 / folds)).T
    fold, index = np.nonzero(shares)
    return replace(rows.take(index, shares[fold, index].astype(float)), fold=np.unique(fold, return_inverse=True)[1])


def _deal_to_folds(stratum: np.ndarray, folds: int, random: np.random.Generator) -> Ints:
    """Shuffle each stratum, and deal its members to the folds in turn."""
    order = random.permutation(len(stratum))
    order = order[np.argsort(stratum[order], kind="stable")]
    fold = np.empty(len(order), dtype=np.int64)
    fold[order] = np.arange(len(order)) % folds
    return fold


def fold_indices(rows: Rows) -> Iterator[tuple[Ints, Ints]]:
    """Yield, for each fold, the indices of the rows to learn from and of those held out."""
    assert rows.fold is not None
    for fold in range(int(rows.fold.max()) + 1):
        yield np.flatnonzero(rows.fold != fold), np.flatnonzero(rows.fold == fold)
