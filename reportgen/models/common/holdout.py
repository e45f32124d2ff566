"""Sets aside a share of the training rows, on which a model can stop its training early."""

from contextlib import suppress

from reportgen.data.options import SplitOptions
from reportgen.data.rows import Rows
from reportgen.data.samples.splits import split_rows
from reportgen.errors import InputError


def set_aside(rows: Rows, share: float, seed: int) -> list[Rows]:
    """Return the rows to learn from, and then the held-out rows if enough can be spared. A group stays whole."""
    if share:
        with suppress(InputError):
            parts = list(split_rows(rows, None, SplitOptions(test=share), True, seed)[0].values())
            if 0 < parts[0].events < parts[0].cases:
                return parts
    return [rows]
