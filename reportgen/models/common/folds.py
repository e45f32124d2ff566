"""Provides folds for a fit that cannot do without cross-validation."""

import numpy as np

from reportgen.data.rows import Rows
from reportgen.data.samples.folds import with_folds
from reportgen.models.base import CannotFit


def in_several_folds(rows: Rows, seed: int, remedy: str) -> Rows:
    """Return the rows with folds, or raise CannotFit if they form only one.

    `remedy` tells the user how to do without cross-validation, as in 'set prune = "none"'.
    """
    rows = with_folds(rows, seed)
    if not np.any(rows.fold):
        raise CannotFit(
            "its training rows form one group, which cannot be cross-validated. "
            f"Check data.group or data.id, or {remedy}."
        )
    return rows
