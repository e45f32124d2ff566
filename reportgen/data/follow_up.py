"""Keeps an import path that is about to be removed."""

from reportgen.data.rows import FollowUp

__all__ = ["FollowUp"]
