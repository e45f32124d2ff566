"""Builds the design matrix and the linear predictor of a model that is linear in its terms."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from reportgen.features.encoding import Term
from reportgen.models.base import CannotFit
from reportgen.stats.estimates import Floats

MOST_TERMS = 2000
MOST_CELLS = 500_000_000  # the limit on a design matrix's rows times columns
INTERCEPT = Term("(Intercept)")
TIMES = " × "  # joins the factors of an interaction in its name


class Basis(Protocol):
    """Anything that turns a frame into one column for each of its terms, as an `Encoding` does."""

    @property
    def terms(self) -> Sequence[object]: ...

    def columns(self, frame: pd.DataFrame) -> Iterable[Floats]: ...


def check_size(rows: int, terms: int) -> None:
    """Raise CannotFit if a design matrix of this size would be too large."""
    if terms > MOST_TERMS or rows * terms > MOST_CELLS:
        raise CannotFit(
            f"its features make {terms:,} terms on {rows:,} rows; allowed: {MOST_TERMS:,} terms, and "
            f"{MOST_CELLS:,} terms times rows. List fewer features, or group levels with [binning]."
        )


def design_matrix(basis: Basis, frame: pd.DataFrame, intercept: bool = True) -> Floats:
    """Return a matrix with a contiguous column for each term. Raises CannotFit if it would be too large."""
    first_term = 1 if intercept else 0
    shape = (len(frame), first_term + len(basis.terms))
    check_size(*shape)
    design = np.empty(shape, order="F")
    design[:, :first_term] = 1
    for index, values in enumerate(basis.columns(frame), start=first_term):
        design[:, index] = values
    return design


def linear_predictors(design: Floats, coefficients: Floats) -> Floats:
    """Return every case's linear predictor under each row of `coefficients`, as a row of the result.

    Each case is computed separately, not in one matrix product, so that equal cases tie exactly.
    """
    return np.ascontiguousarray((np.ascontiguousarray(design)[:, None, :] @ coefficients.T)[:, 0].T)


def linear_predictor(basis: Basis, frame: pd.DataFrame, slopes: Floats, intercept: float = 0) -> Floats:
    """Return each row's linear predictor.

    It is summed column by column, since a matrix product may round equal rows differently and break their tie.
    """
    linear = np.full(len(frame), float(intercept))
    for slope, values in zip(slopes, basis.columns(frame), strict=True):
        linear += slope * values
    return linear
