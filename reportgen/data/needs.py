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

    inputs: list[ColumnUse]  # Every column that a model or evaluation reads.
    features: list[ColumnUse]  # The features that a row must have if data.complete_cases is set.
    scores: list[ScoreColumn]
    fitting: bool  # Whether any model is fitted.
    described: list[str]  # the features that evaluations read
    identifiers: Sequence[str] = ()  # Text columns left out of `described` because their values seldom repeat.
