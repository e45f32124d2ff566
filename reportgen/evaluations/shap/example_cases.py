"""The cases that waterfalls explain: made-up typical ones, or the real ones that a spec names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.rows import Dataset
from reportgen.disclosure import FEW_CASES
from reportgen.evaluations.common.model_view import ModelView
from reportgen.evaluations.common.value_grids import ValueGrid
from reportgen.evaluations.evidence import Scored

BANDS = {"low": (0, 0.1), "middle": (0.45, 0.55), "high": (0.9, 1)}  # of risk, as shares of the cases


class ExampleCase(NamedTuple):
    name: str
    frame: pd.DataFrame  # of one row


def typical_cases(scored: Scored, subject: ModelView, grids: Sequence[ValueGrid]) -> Iterator[ExampleCase]:
    """One feature is moved if that brings the case into its band, or keeps it from being a few real people's."""
    rows, risk = scored.sample.rows, scored.risk
    for band, shares in BANDS.items():
        low, high = scored.table.quantiles(shares)
        # Interpolated ends may enclose no case.
        low, high = risk[risk <= low].max(initial=risk.min()), risk[risk >= high].min(initial=risk.max())
        members = rows.take(np.flatnonzero((low <= risk) & (risk <= high)))
        places = np.array(list(_near([grid.typical(members) for grid in grids], grids))).T
        parts = [grid.frame.take(each).reset_index(drop=True) for grid, each in zip(grids, places, strict=True)]
        candidates = pd.concat(parts, axis=1)
        theirs = subject.fitted.predict(candidates)
        for place in np.argsort(np.abs(theirs - theirs.clip(low, high)).round(10), kind="stable"):
            if not 0 < _cases_like(made_up := candidates.iloc[[place]], scored.dataset) < FEW_CASES:
                yield ExampleCase(f"Typical {band}-risk case", made_up)
                break


def _near(places: list[int], grids: Sequence[ValueGrid]) -> Iterator[list[int]]:
    """These places, and then with one of them moved, by ever more."""
    yield places
    for distance in (1, -1, 2, -2):
        # Numbers first, since a step in one changes the case least.
        for which, grid in sorted(enumerate(grids), key=lambda each: each[1].numbers is None):
            if 0 <= places[which] + distance < grid.size:
                yield [place + distance * (other == which) for other, place in enumerate(places)]


def _cases_like(case: pd.DataFrame, dataset: Dataset) -> int:
    cases = 0
    for sample in dataset.samples.values():
        places = np.arange(len(sample.rows.count))
        for slot, value in case.iloc[0].items():
            values = sample.rows.frame[slot].iloc[places]
            places = places[(values.isna() if pd.isna(value) else values == value).to_numpy()]
        cases += int(sample.rows.count[places].sum())
    return cases


def find_case(dataset: Dataset, id_slot: str | None, wanted: str | int) -> pd.DataFrame:
    """The rows with this id, or else this row of the data, counted from 1. Empty if no sample has it."""
    frames = [sample.rows.frame for sample in dataset.samples.values()]
    found = pd.concat([each[each[id_slot] == str(wanted) if id_slot else each.index + 1 == wanted] for each in frames])
    return found[~found.index.duplicated()]
