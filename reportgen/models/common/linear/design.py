"""The design matrix of a model that is linear in its terms."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from reportgen.features.encoding import Term
from reportgen.models.base import CannotFit
from reportgen.stats.estimates import Floats

MOST_TERMS = 2000
MOST_CELLS = 500_000_000
INTERCEPT = Term("(Intercept)")
TIMES = " × "  # joins the factors of an interaction in its name


class Basis(Protocol):
    """What makes a model's columns, as an `Encoding` does."""

    @property
    def terms(self) -> Sequence[object]: ...

    def columns(self, frame: pd.DataFrame) -> Iterable[Floats]: ...


def check_size(rows: int, terms: int) -> None:
    if terms > MOST_TERMS or rows * terms > MOST_CELLS:
        raise CannotFit(
            f"its features make {terms:,} terms on {rows:,} rows; allowed: {MOST_TERMS:,} terms, and "
            f"{MOST_CELLS:,} terms times rows. List fewer features, or group levels with [binning]."
        )


def design_matrix(basis: Basis, frame: pd.DataFrame, intercept: bool = True) -> Floats:
    """A column for each term, each contiguous in memory. Raises CannotFit if that would be too large."""
    shape = (len(frame), intercept + len(basis.terms))
    check_size(*shape)
    design = np.empty(shape, order="F")
    design[:, :intercept] = 1
    for place, values in enumerate(basis.columns(frame), start=intercept):
        design[:, place] = values
    return design


def linear_predictors(design: Floats, coefficients: Floats) -> Floats:
    """A row for each row of `coefficients`. Each case is multiplied alone, so that equal cases tie exactly."""
    return np.ascontiguousarray((np.ascontiguousarray(design)[:, None, :] @ coefficients.T)[:, 0].T)


def linear_predictor(basis: Basis, frame: pd.DataFrame, slopes: Floats, intercept: float = 0) -> Floats:
    """Column by column: a matrix product may round equal rows differently, which would break their tie."""
    linear = np.full(len(frame), float(intercept))
    for slope, values in zip(slopes, basis.columns(frame), strict=True):
        linear += slope * values
    return linear
