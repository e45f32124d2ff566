"""States what the models and evaluations need from the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reportgen.data.options import ColumnUse


class ScoreColumn(NamedTuple):
    """Names a column that every case needs a value in, between two bounds. `advice` is for a value outside them."""

    use: ColumnUse
    least: float
    most: float
    advice: str


@dataclass(frozen=True)
class Needs:
    """Lists the columns that the models and evaluations read, and says whether a model is fitted."""

    inputs: list[ColumnUse]
    features: list[ColumnUse]  # those that `complete_cases` looks at
    scores: list[ScoreColumn]
    fitting: bool
    described: list[str]  # the features that evaluations read
    identifiers: Sequence[str] = ()
