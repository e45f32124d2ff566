"""Says when two numbers in a comparison count as equal despite round-off. Exported SQL follows the same rule."""

import ast
from collections.abc import Callable

# The relative tolerance for comparing a computed number, and the cap on that tolerance in absolute terms.
ROUND_OFF, MOST_ROUND_OFF = 1e-11, 1e-3


def may_have_round_off(nodes: list[ast.expr], derived: Callable[[str], bool]) -> bool:
    """Return whether any of these operands is computed, as `age_out - age_in` is, and not read or typed."""
    parts = [part for node in nodes for part in ast.walk(node)]
    return any(isinstance(part, ast.BinOp) or (isinstance(part, ast.Name) and derived(part.id)) for part in parts)
