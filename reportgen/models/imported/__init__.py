"""The user's own fitted model."""

from reportgen.models.imported.options import Imported

__all__ = ["Imported"]
