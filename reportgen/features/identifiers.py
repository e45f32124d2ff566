"""Detects numeric columns that are identifiers, such as account numbers and row numbers, and not quantities."""

import re

from reportgen.data.key_names import name_words, named_as_key
from reportgen.disclosure import FEW_CASES
from reportgen.stats.estimates import Floats

FEWEST_VALUES = 20  # The fewest distinct values that count as evidence of an identifier.
LONG_CODE = 1_000_000  # Numbers from this size up look like account numbers if all have the same length.
NEARLY_ALL = 0.9  # An identifier has at least this many distinct values per case.
# A price index and a savings account are quantities, so those two words count only by themselves.
_CODE = re.compile(
    r"(\b(no|nr|num|number|acct|ref|reference|phone|telephone|mobile|row|row index|unnamed)|^index|^account)\W*\d*$"
)
_AMOUNT = re.compile(
    r"income|amount|amnt|balance|salary|price|value|revenue|limit|exposure|turnover|sales|assets|debt|cost|principal"
    r"|\b(inc|amt|bal|count|total)\b"
)
_RANK = re.compile(r"\b(rank|ranking|percentile|score|points)\b")


def named_as_quantity(name: str) -> bool:
    """Return whether the column's name suggests an amount, a score or a rank."""
    return bool(_AMOUNT.search(name_words(name)) or _RANK.search(name_words(name)))


def are_whole(values: Floats) -> bool:
    """Return whether all the values are whole numbers, 0 or more."""
    return bool(((values >= 0) & (values == values.round())).all())


def are_codes(name: str, ascending: Floats, cases: float) -> bool:
    """Return whether a column holds identifiers, given its name, sorted distinct values and number of cases.

    They must be whole numbers that seldom repeat, and either be named like an identifier or be equally long.
    """
    if len(ascending) < FEW_CASES or not are_whole(ascending):
        return False
    words = name_words(name)
    if named_as_key(name) and len(ascending) >= FEWEST_VALUES:  # an id may repeat on a few rows
        return cases < FEW_CASES * len(ascending)
    alike = ascending[0] >= LONG_CODE and len(f"{ascending[0]:.0f}") == len(f"{ascending[-1]:.0f}")
    named = bool(_CODE.search(words)) and (len(ascending) >= FEWEST_VALUES or ascending[0] >= 1000)
    return bool(len(ascending) >= NEARLY_ALL * cases and (named or (alike and not _AMOUNT.search(words))))


def are_row_numbers(ascending: Floats, cases: float) -> bool:
    """Return whether a column's sorted distinct values are nearly consecutive, with about one for each case."""
    dense = len(ascending) >= FEWEST_VALUES and ascending[-1] - ascending[0] < 2 * len(ascending)
    return bool(dense and len(ascending) >= NEARLY_ALL * cases and are_whole(ascending))
