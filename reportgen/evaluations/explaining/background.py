"""The few training cases that stand for all of them, when a feature is taken as unknown."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.cases import representatives
from reportgen.data.rows import Rows
from reportgen.evaluations.explaining.subject import OutputScale, Subject
from reportgen.stats.estimates import Floats, Ints

CANDIDATES = 4000
COMMON = 0.01  # the least share of a level or band that is matched


class Cases(NamedTuple):
    frame: pd.DataFrame
    share: Floats

    @classmethod
    def of(cls, subject: Subject, rows: Rows, most: int, seed: int) -> "Cases":
        """All the distinct cases, or a random draw of them."""
        frame = subject.read(rows.frame)
        places, share = representatives(frame, rows.mass, most, seed)
        return cls(frame.take(places), share)


def background(subject: Subject, rows: Rows, scale: OutputScale, size: int, seed: int) -> Cases:
    """A random few would be off-centre in every feature, which would shift all of that feature's values."""
    frame, share = Cases.of(subject, rows, max(CANDIDATES, 2 * size), seed)
    if len(frame) <= size:
        return Cases(frame, share)
    output = pd.Series(subject.output(frame, scale))
    traits = np.column_stack([*(_traits(frame[slot], share) for slot in frame), 3 * _traits(output, share)])
    return Cases(frame.take(_herded(traits - share @ traits, size)), np.full(size, 1 / size))


def _traits(values: pd.Series, share: Floats) -> Floats:
    """Indicators of its levels or of its quartiles, and a number's standard score."""
    scores = []
    if values.dtype.kind == "f":
        centred = (values - values.mean()).fillna(0).to_numpy()
        scores = [centred / (np.sqrt(share @ centred**2) or 1)]
        codes = np.ceil(4 * values.round(10).rank(pct=True)).fillna(0).to_numpy(int)
    else:
        codes = values.cat.codes.to_numpy(int) + 1
    common = np.flatnonzero(np.bincount(codes, share) >= COMMON)
    return np.column_stack([*scores, codes[:, None] == common]).astype(float)


def _herded(centred: Floats, size: int) -> Ints:
    """Adds, and then exchanges, whichever case brings the mean of those chosen nearest to zero."""
    lengths, total, chosen = (centred**2).sum(axis=1), np.zeros(centred.shape[1]), np.zeros(size, int)
    for turn in range(3 * size):
        if turn >= size:
            total -= centred[chosen[turn % size]]
        chosen[turn % size] = np.argmin((lengths + 2 * centred @ total).round(8))
        total += centred[chosen[turn % size]]
    return chosen
