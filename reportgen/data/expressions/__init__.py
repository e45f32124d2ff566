"""Parses and evaluates the spec's expressions, which define derived columns, exclusions and samples."""

from reportgen.data.expressions.round_off import MOST_ROUND_OFF, ROUND_OFF, may_have_round_off

__all__ = ["MOST_ROUND_OFF", "ROUND_OFF", "may_have_round_off"]
