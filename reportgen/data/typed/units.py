"""Brings one column of numbers to the same unit in every file."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.data.parsing.numbers import percent_to_fraction, same_currency
from reportgen.data.typed.cells import Cells
from reportgen.errors import input_error, quote

# Two files are in the same unit if their typical values agree within this factor. One holds fractions if they agree
# after it is multiplied by 100. Any other ratio is ambiguous, and is refused.
ALIKE = 4
ROUND_OFF = 1e-6  # The tolerance, as a share of the upper bound. It is eight float32 steps above 1.


def typical_size(values: pd.Series) -> float:
    """Return the median size of the values other than 0, or NaN if there is none."""
    sizes = values.abs()
    return float(sizes[sizes > 0].median())


def in_one_unit(parts: Sequence[Cells], values: Sequence[pd.Series], percent: bool) -> list[pd.Series]:
    """Return each file's values in the main file's unit, or with `percent` as percentages.

    Beside a file that writes 45%, one without the sign may mean the same by 45 or by 0.45. Their sizes show which.
    """
    signed = [index for index, part in enumerate(parts) if part.unit]
    if not signed:
        return list(values)
    first, size = parts[signed[0]], typical_size(values[signed[0]])
    for other in (parts[index] for index in signed[1:]):
        if not same_currency(first.unit, other.unit):
            problem = f"it is in {other.unit}, but in {first.sheet.name} it is in {first.unit}"
            raise input_error(_where(other), f"{problem}. Write the column in one unit in every file.")
    if first.unit != "%":
        return list(values)
    fractions = [
        _are_fractions(part, file_values, first, size) for part, file_values in zip(parts, values, strict=True)
    ]
    to_fractions, converted = fractions[0] and not percent, []
    for part, file_values, is_fraction in zip(parts, values, fractions, strict=True):
        if is_fraction != to_fractions:
            file_values = percent_to_fraction(file_values) if to_fractions else (file_values * 100).round(12)
            part.sheet.remark(f"{part.name} {'divided' if to_fractions else 'multiplied'} by 100 to match another file")
        converted.append(file_values)
    return converted


def _are_fractions(part: Cells, values: pd.Series, percentages: Cells, size: float) -> bool:
    """Return whether a file's values are fractions, judged by the typical `size` of another file's percentages."""
    ratio = typical_size(values) / size
    if part.unit or np.isnan(ratio) or 1 / ALIKE <= ratio <= ALIKE:
        return False
    if 1 / ALIKE <= 100 * ratio <= ALIKE:
        return True
    raise input_error(
        _where(part),
        f"it has no % sign, unlike in {percentages.sheet.name}, and its values do not show whether they are "
        "percentages or fractions. Write the column with a % sign in every file, or in none.",
    )


def _where(part: Cells) -> str:
    return f"{part.sheet.name}, column {quote(part.name)}"


def within_bounds(values: pd.Series, top: float) -> tuple[pd.Series, int]:
    """Move the values that round-off has put just outside 0 to `top` onto the bound, and count them."""
    if not (values.min() < 0 or values.max() > top):
        return values, 0
    bounded = values.clip(0, top)
    moved = (values - bounded).abs().between(0, ROUND_OFF * top, inclusive="right")
    return values.mask(moved, bounded), int(moved.sum())
