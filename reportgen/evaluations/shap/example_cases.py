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
from reportgen.wording import say

# The quantiles of risk between which each typical case lies.
BANDS = {"low": (0, 0.1), "middle": (0.45, 0.55), "high": (0.9, 1)}


class ExampleCase(NamedTuple):
    """One case that gets a waterfall chart of its own."""

    name: str
    frame: pd.DataFrame  # The case's features, as a frame of one row.


def typical_cases(scored: Scored, model_view: ModelView, grids: Sequence[ValueGrid]) -> Iterator[ExampleCase]:
    """Yield a made-up case for low, middle and high risk, from the medians and commonest levels of each band.

    One feature is moved if that brings the case into its band, or keeps it from matching a few real people.
    """
    rows, risk = scored.sample.rows, scored.risk
    for band, shares in BANDS.items():
        low, high = scored.table.quantiles(shares)
        # Interpolated ends may enclose no case.
        low, high = risk[risk <= low].max(initial=risk.min()), risk[risk >= high].min(initial=risk.max())
        members = rows.take(np.flatnonzero((low <= risk) & (risk <= high)))
        indices = np.array(list(_neighbours([grid.typical(members) for grid in grids], grids))).T
        parts = [grid.frame.take(each).reset_index(drop=True) for grid, each in zip(grids, indices, strict=True)]
        candidates = pd.concat(parts, axis=1)
        candidate_risks = model_view.fitted.predict(candidates)
        for index in np.argsort(np.abs(candidate_risks - candidate_risks.clip(low, high)).round(10), kind="stable"):
            if not 0 < _cases_like(made_up := candidates.iloc[[index]], scored.dataset) < FEW_CASES:
                yield ExampleCase(say("Typical {band}-risk {case}", band=band), made_up)
                break


def _neighbours(indices: list[int], grids: Sequence[ValueGrid]) -> Iterator[list[int]]:
    """Yield these grid indices, and then variants with one index moved by one or two steps."""
    yield indices
    for distance in (1, -1, 2, -2):
        # Numbers first, since a step in one changes the case least.
        for which, grid in sorted(enumerate(grids), key=lambda each: each[1].numbers is None):
            if 0 <= indices[which] + distance < grid.size:
                moved = list(indices)
                moved[which] += distance
                yield moved


def _cases_like(case: pd.DataFrame, dataset: Dataset) -> int:
    """Count the real cases that equal this one in every feature."""
    cases = 0
    for sample in dataset.samples.values():
        indices = np.arange(len(sample.rows.count))
        for slot, value in case.iloc[0].items():
            values = sample.rows.frame[slot].iloc[indices]
            indices = indices[(values.isna() if pd.isna(value) else values == value).to_numpy()]
        cases += int(sample.rows.count[indices].sum())
    return cases


def find_case(dataset: Dataset, id_slot: str | None, wanted: str | int) -> pd.DataFrame:
    """Return the rows with this id, or else the row with this number, counted from 1. It may find none."""
    frames = [sample.rows.frame for sample in dataset.samples.values()]
    found = pd.concat([each[each[id_slot] == str(wanted) if id_slot else each.index + 1 == wanted] for each in frames])
    return found[~found.index.duplicated()]
