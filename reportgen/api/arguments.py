"""Names the types that the public functions take, without importing pandas."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

Location = str | PathLike[str]
SpecSource = Location | Mapping[str, Any]
DataSource: TypeAlias = "Location | pd.DataFrame | None"


def as_list(texts: Sequence[str] | None) -> list[str]:
    """Return an argument that may be one string, several or None as a list."""
    return [texts] if isinstance(texts, str) else list(texts or ())
