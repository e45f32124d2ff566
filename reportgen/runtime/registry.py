"""Kinds of model and evaluation, built in or from other packages, found through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

Family = Literal["models", "evaluations"]


@cache
def kinds(family: Family) -> dict[str, EntryPoint]:
    return dict(sorted((entry.name, entry) for entry in entry_points(group=f"reportgen.{family}")))


def load(family: Family, kind: str) -> type[Any]:
    """The kind's options class. Its module is imported only now."""
    options: type[Any] = kinds(family)[kind].load()
    return options
