"""Finds the kinds of model and evaluation, built in or from other packages, through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

Family = Literal["models", "evaluations"]


@cache
def kinds(family: Family) -> dict[str, EntryPoint]:
    """Return the entry point of each kind in the family, in order of name, without importing any."""
    return dict(sorted((entry.name, entry) for entry in entry_points(group=f"reportgen.{family}")))


def load(family: Family, kind: str) -> type[Any]:
    """Import a kind, and return its options class."""
    options: type[Any] = kinds(family)[kind].load()
    return options
