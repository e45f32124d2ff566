"""Splits the rows that no [samples] table took into training and test samples."""

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.labels import find_label, spelling
from reportgen.data.options import SplitOptions
from reportgen.data.rows import Rows
from reportgen.data.samples.strata import each_stratum, group_strata
from reportgen.disclosure import are_categories, not_among_cells, printable, quote_cell
from reportgen.errors import input_error, quote
from reportgen.stats.clusters import renumber
from reportgen.stats.estimates import Floats

MOST_SAMPLES = 20
MOST_CASES = 10**9  # the limit of NumPy's hypergeometric draws


def split_column(columns: Columns, split: SplitOptions) -> pd.Series | None:
    """Return the column that decides each row's sample, or None if none does."""
    if split.column is not None:
        return columns.get(split.column, "text")
    return columns.get(columns.options.date or "", "date") if split.kind == "time" else None


def split_rows(
    rows: Rows, key: pd.Series | None, split: SplitOptions, fitting: bool, seed: int
) -> tuple[dict[str, Rows], str | None]:
    """Return the samples by name, and the name of the training sample. `key` is the column that decides, if any."""
    if split.kind == "none":
        return {"all": rows}, "all" if fitting else None
    if split.kind == "column" and key is not None:
        return _by_column(rows, key, split, fitting)
    if split.kind == "time" and key is not None:
        held_out = rows.count * (key >= pd.Timestamp(str(split.test_from))).to_numpy()
        if not 0 < held_out.sum() < rows.count.sum():
            dates = f"the dates run from {key.min():%Y-%m-%d} to {key.max():%Y-%m-%d}"
            raise input_error("split.test_from", f"found {split.test_from}, which leaves a sample empty; {dates}.")
    else:
        held_out = _at_random(rows, split.test, np.random.default_rng(seed))
        if not 0 < held_out.sum() < rows.count.sum():
            raise input_error(
                "split.test",
                f"found {split.test}, which leaves a sample empty: there are too few cases or groups.",
            )
    counts = {"train": rows.count - held_out, "test": held_out}
    return {name: rows.take(np.flatnonzero(count), count[count > 0]) for name, count in counts.items()}, "train"


def _by_column(rows: Rows, key: pd.Series, split: SplitOptions, fitting: bool) -> tuple[dict[str, Rows], str | None]:
    """Make a sample for each value of the column, which must have no missing values."""
    codes = key.cat.codes.to_numpy()
    used = np.bincount(codes, minlength=len(key.cat.categories)) > 0
    values = list(key.cat.categories[used])
    if len(values) > MOST_SAMPLES:
        raise input_error(
            "split.column",
            f"found {quote(split.column)} with {len(values):,} values; allowed: {MOST_SAMPLES} samples.",
        )
    wanted = "train" if split.train is None else split.train
    index = find_label(wanted, values)
    train = None if index is None else values[index]
    if train is None and (fitting or split.train is not None):
        raise input_error("split.train", not_among_cells(wanted, values, f"the values of {quote(split.column)} are"))
    individuals = rows.holders(codes, len(used))[used]
    for value, common in zip(values, printable(values, individuals), strict=True):
        # A sample's name is printed throughout the pack, so a stray cell must not become one.
        if not (common or value == train or are_categories("", [value])):
            raise input_error(
                "split.column",
                f"found {quote_cell(value)} in {quote(split.column)} for too few cases to be a sample. "
                "Correct it, or list it in data.missing.",
            )
    # The spec's own spelling names the training sample, whatever the file's letter case.
    names = {} if train is None else {train: spelling(wanted)}
    names |= {value: value for value in values if value != train}
    samples = {name: rows.take(np.flatnonzero(key == value)) for value, name in names.items()}
    return samples, None if train is None else names[train]


def _at_random(rows: Rows, share: float, random: np.random.Generator) -> Floats:
    """Return how many of each row's cases are held out. They are drawn separately in each stratum."""
    if rows.group is not None:
        return _groups_at_random(rows, share, random)
    if rows.cases >= MOST_CASES:
        raise input_error(
            "split.kind", f"a random split takes fewer than {MOST_CASES:,} cases; split by column or time."
        )
    held_out = np.zeros(len(rows.count))
    for stratum in each_stratum(rows.target.strata()):
        counts = rows.count[stratum].astype(np.int64)
        held_out[stratum] = random.multivariate_hypergeometric(counts, round(share * counts.sum()))
    return held_out


def _groups_at_random(rows: Rows, share: float, random: np.random.Generator) -> Floats:
    """Hold out whole groups, drawn separately in each stratum until it has given its share of cases."""
    group = renumber(np.asarray(rows.group))
    sizes = np.bincount(group, rows.count)
    chosen = np.zeros(len(sizes), dtype=bool)
    for stratum in each_stratum(group_strata(rows.target.strata(), group)):
        order = random.permutation(np.flatnonzero(stratum))
        chosen[order] = np.cumsum(sizes[order]) - sizes[order] / 2 < share * sizes[order].sum()
    return np.asarray(rows.count * chosen[group])
