"""Text cells as categories, and how a label in the spec is matched with one in the data."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportgen.options import Label

# What R, SAS, databases and spreadsheets write for a missing number. In text, these are categories.
MISSING_NUMBERS = ["na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "\\n", ".", "-", "–", "—"]
_WHOLE = re.compile(r"^(-?\d+)[.,]0{1,2}$")
_AS_SPACES = str.maketrans("_-.", "   ")
TRUTH = {"true": "1", "false": "0"}


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing, or _ - . in place of a space."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().translate(_AS_SPACES).split()) or name.strip()


def spelling(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if float(value).is_integer() else str(value)
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def label_key(label: Label, case_sensitive: bool = False) -> str:
    """Equal for "Bad" and " bad", and for 1, "1.0" and true."""
    text = " ".join(unicodedata.normalize("NFC", spelling(label)).split())
    return TRUTH.get(text.lower()) or _WHOLE.sub(r"\1", text if case_sensitive else text.casefold())


def label_keys(values: pd.Series) -> pd.Series:
    return values.map({value: label_key(value) for value in values.dropna().unique()}).astype("str")


def in_order(levels: Iterable[str]) -> list[str]:
    """As R sorts a factor in the C locale: numbers by size, and text by its characters' codes."""
    ordered = sorted(levels)
    try:
        return sorted(ordered, key=float)
    except ValueError:
        return ordered


def categories(cells: pd.Series, rows: ArrayLike, case_sensitive: bool) -> tuple[pd.Categorical, int]:
    """The cells, each of which stands for so many rows, as categories; and how many spellings were merged."""
    codes, found = pd.factorize(cells)
    keys = pd.Series(found, dtype="str").str.replace("[\\s\u00a0]+", " ", regex=True)
    if not keys.str.isascii().all():
        keys = keys.str.normalize("NFC")
    variants = pd.DataFrame(
        {
            "key": keys if case_sensitive else keys.str.lower(),
            "name": keys,
            "rarity": -np.bincount(codes + 1, rows, minlength=len(found) + 1)[1:],
        }
    )
    chosen = variants["name"]
    if variants["key"].duplicated().any():
        chosen = variants.sort_values(["rarity", "name"]).groupby("key")["name"].transform("first").sort_index()
    places, levels = pd.factorize(chosen, sort=True)
    merged = pd.Categorical.from_codes(np.append(places, -1)[codes], levels, validate=False)
    if not levels.str.contains("^[^-+.0-9]").any():
        merged = merged.reorder_categories(pd.Index(in_order(levels.tolist()), dtype="str"))
    return merged, len(found) - len(levels)
