"""States what the models and evaluations need from the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reportgen.data.options import ColumnUse


class ScoreColumn(NamedTuple):
    """A column that every case needs a value in, between two bounds."""

    use: ColumnUse
    least: float
    most: float
    advice: str


@dataclass(frozen=True)
class Needs:
    """What the models ask of the data."""

    inputs: list[ColumnUse]
    features: list[ColumnUse]  # those that `complete_cases` looks at
    scores: list[ScoreColumn]
    fitting: bool
    described: list[str]  # the features that evaluations read
    identifiers: Sequence[str] = ()
