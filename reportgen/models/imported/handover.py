"""Stores an imported model's inputs as floats or categories, as samples require, and restores the originals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.labels import in_order, spelling

EXACT_WHOLE_NUMBERS = 2**53


@dataclass(frozen=True)
class Handover:
    """Says where a frame holds one of the model's inputs, and how to get the original values back."""

    name: str  # the model's own name for the input
    column: str
    slot: str  # the name of the column that stores the input in a sample's frame
    dtype: Any
    values: pd.Series | None = None  # the original value of each category's code, where -1 is a missing one

    def restore(self, frame: pd.DataFrame) -> pd.Series:
        """Return the stored input in the type that the model takes."""
        held = frame[self.slot]
        if self.values is not None:
            return self.values.reindex(held.cat.codes.to_numpy(np.int64)).reset_index(drop=True)
        numbers = held.reset_index(drop=True)
        if self.dtype.kind == "f":
            return numbers.astype(self.dtype)
        # An explanation may try a value that the type cannot hold, such as 2.5 from a grid in the spec.
        try:
            typed = numbers.astype(self.dtype)
        except (ValueError, TypeError):
            return numbers
        return typed if typed.astype(float).equals(numbers) else numbers


def fits_in_floats(values: pd.Series) -> bool:
    """Return whether floats can stand for these values without loss."""
    if values.dtype.kind not in "iufb" or isinstance(values.dtype, pd.SparseDtype):
        return False
    largest = np.nanmax(np.abs(values.to_numpy(float, na_value=np.nan)), initial=0)
    return bool(largest < (np.inf if values.dtype.kind == "f" else EXACT_WHOLE_NUMBERS))


def as_categories(values: pd.Series, labels: pd.Series | None) -> tuple[pd.Series, pd.Series]:
    """Return a category for each distinct value, and the value that each category stands for.

    The categories take their names from `labels`, the same column as the pack prints it, if those tell them apart.
    """
    codes = _distinct(values)
    _, examples, codes = np.unique(codes, return_index=True, return_inverse=True)
    distinct = values.take(examples).reset_index(drop=True)
    missing = np.flatnonzero(distinct.isna())[:1]  # a second kind, as None beside NaN, is a category
    kept = np.setdiff1d(np.arange(len(distinct)), missing)
    names = _names(distinct.take(kept), None if labels is None else labels.loc[values.index[examples[kept]]])
    if isinstance(values.dtype, pd.CategoricalDtype):
        order = np.arange(len(kept))
    else:
        order = names.get_indexer(pd.Index(in_order(names.tolist()), dtype="str"))
    positions = np.full(len(distinct), -1)
    positions[kept[order]] = np.arange(len(kept))
    categories = pd.Categorical.from_codes(positions[codes], names[order])
    return pd.Series(categories, values.index), distinct.set_axis(positions)


def _distinct(values: pd.Series) -> np.ndarray:
    """Return a number for each distinct value. Among objects, 1, 1.0 and True are distinct."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy()
    if values.dtype != object:
        return pd.factorize(values)[0]
    types, kinds = pd.factorize(values.map(type))
    try:
        codes = pd.factorize(values)[0]
    except TypeError:  # lists and the like
        codes = np.arange(len(values))
    return np.asarray(codes * len(kinds) + types)


def _names(distinct: pd.Series, labels: pd.Series | None) -> pd.Index:
    """Return a different name for each distinct value, as plain as will tell them apart."""
    if labels is not None and labels.is_unique and not labels.hasnans:
        return pd.Index(labels.astype("str"))
    cells = distinct.tolist()
    names = pd.Index([spelling(cell) for cell in cells], dtype="str")
    if names.is_unique:
        return names
    names = pd.Index([repr(cell) for cell in cells], dtype="str")
    return names if names.is_unique else pd.Index([f"{name} ({number})" for number, name in enumerate(names, 1)])
