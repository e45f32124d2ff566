"""A feed-forward neural network."""

from reportgen.models.mlp.options import Mlp

__all__ = ["Mlp"]
