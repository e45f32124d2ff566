"""Joins the parts of a column that come from several files, so that one value has one spelling."""

from dataclasses import replace
from itertools import accumulate

import numpy as np
import pandas as pd

from reportgen.data.labels import matched_across_files, spelling, value_key
from reportgen.data.readers.raw_column import RawColumn
from reportgen.data.typed.cells import Cells


def align_value_labels(parts: list[Cells], texts: list[RawColumn]) -> list[RawColumn]:
    """Where one file has labels for its codes and another only the codes, spell both as the main file does."""
    labelled = [part.raw for part in parts if part.raw.labelled]
    if not labelled or len(labelled) == len(parts):
        return texts
    codes = {
        label: spelling(code)
        for raw in labelled
        for label, code in zip(raw.values, np.asarray(raw.numbers), strict=True)
        if label
    }
    main_has_labels = bool(texts[0].values.isin(codes).any())
    respelled = {value_key(code): label for label, code in reversed(codes.items())} if main_has_labels else codes
    key = value_key if main_has_labels else str

    def respell(text: RawColumn) -> RawColumn:
        cells = text.values.map(lambda cell: respelled.get(key(cell), cell), na_action="ignore")
        return replace(text, values=cells.astype("str"))

    pairs = zip(parts, texts, strict=True)
    return [text if part.raw.labelled == main_has_labels else respell(text) for part, text in pairs]


def align_identifiers(texts: list[RawColumn]) -> list[RawColumn]:
    """Spell 1001.0 as 1001, and give a file that has lost its leading zeros those of the others."""
    if len(texts) == 1 and not texts[0].values.str.endswith((".0", ".00")).any():
        return texts
    cells = concatenate_files([text.values for text in texts]).str.replace(r"^([0-9]+)\.0{1,2}$", r"\1", regex=True)
    sizes = [len(text.values) for text in texts]
    cells = matched_across_files(cells, np.repeat(np.arange(len(texts)), sizes), case_sensitive=True)
    starts = list(accumulate(sizes, initial=0))
    return [
        replace(text, values=cells.iloc[start:stop].reset_index(drop=True))
        for text, start, stop in zip(texts, starts, starts[1:], strict=False)
    ]


def concatenate_files(parts: list[pd.Series]) -> pd.Series:
    """Return the files' parts of a column, end to end."""
    return parts[0].rename(None) if len(parts) == 1 else pd.concat(parts, ignore_index=True)
