"""A feed-forward neural network."""

from reportgen.models.mlp.model import Mlp

__all__ = ["Mlp"]
