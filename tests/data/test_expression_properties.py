"""Seeded properties of the expression language, against an evaluator that takes one row at a time."""

import math
import operator
import random
from contextlib import suppress

import pandas as pd
from helpers import ROUNDS
from pytest import approx
from sources import listed, opened

from reportgen.data.expressions.syntax import FUNCTIONS, parse
from reportgen.errors import InputError

ROWS = [{"a": a, "b b": b} for a in (None, -2.0, 0.0, 0.5, 3.0) for b in (None, -1.0, 0.0, 4.0)]
FRAME = pd.DataFrame(ROWS).assign(y=0, word=["x", "Y", None, "7"] * 5, day=["2024-01-31", None] * 10)
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": operator.mod}
COMPARISONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne, ">": operator.gt}
CALLS = {"abs": abs, "floor": math.floor, "ceil": math.ceil, "sqrt": math.sqrt, "min": min, "max": max}


def strictly(function, *parts):
    """Wrap a function so that its result is missing if an argument is, or if there is no answer."""

    def evaluate(row):
        arguments = [part(row) for part in parts]
        with suppress(ZeroDivisionError, ValueError):
            return None if None in arguments else float(function(*arguments))

    return evaluate


def a_number(chooser, depth):
    """Return a random numeric expression, and a function that gives its value for a row."""
    if depth == 0:
        leaf = chooser.choice(["a", "b b", 0, 2, 0.25])
        return (f"`{leaf}`", lambda row: row[leaf]) if isinstance(leaf, str) else (str(leaf), lambda row: leaf)
    (left, first), (right, second) = (a_number(chooser, chooser.randrange(depth)) for _ in range(2))
    word = chooser.choice([*ARITHMETIC, *CALLS, "coalesce", "if_else"])
    if word in ARITHMETIC:
        return f"({left} {word} {right})", strictly(ARITHMETIC[word], first, second)
    if word in ("min", "max"):
        return f"{word}({left}, {right})", strictly(CALLS[word], first, second)
    if word in CALLS:
        return f"{word}({left})", strictly(CALLS[word], first)
    if word == "coalesce":
        return f"coalesce({left}, {right})", lambda row: second(row) if first(row) is None else first(row)
    text, holds = a_condition(chooser, depth - 1)
    return f"if_else({text}, {left}, {right})", lambda row: {1: first(row), 0: second(row)}.get(holds(row))


def a_condition(chooser, depth):
    connectives = ["and", "or", "not"] * 2 if depth else []
    word = chooser.choice([*COMPARISONS, "is_missing", "in", *connectives])
    if word in ("and", "or", "not"):
        (left, first), (right, second) = (a_condition(chooser, depth - 1) for _ in range(2))
        if word == "not":
            return f"(not {left})", strictly(operator.not_, first)
        decisive = int(word == "or")  # as in SQL, it decides even beside an unknown
        otherwise = strictly(lambda *_: 1 - decisive, first, second)
        return (
            f"({left} {word} {right})",
            lambda row: decisive if decisive in (first(row), second(row)) else otherwise(row),
        )
    (left, first), (right, second) = (a_number(chooser, depth) for _ in range(2))
    if word == "is_missing":
        return f"is_missing({left})", lambda row: float(first(row) is None)
    if word == "in":
        return f"({left} in [0, 3, -1])", strictly(lambda number: number in (0, 3, -1), first)
    return f"({left} {word} {right})", strictly(COMPARISONS[word], first, second)


def test_whole_columns_agree_with_single_rows():
    columns = opened(FRAME)
    for seed in range(150 * ROUNDS):
        chooser = random.Random(seed)
        text, evaluate = chooser.choice([a_number, a_condition])(chooser, chooser.randint(1, 3))
        assert listed(columns.formula("key", text).values()) == approx([evaluate(row) for row in ROWS]), text


def test_any_text_is_evaluated_or_refused():
    atoms = ["a", "`b b`", "word", "day", "y", "1", "0", "1e308", "'x'", "''", "'2024-01-31'", "'0000-1-1'", "true"]
    atoms += ["'\\ud800'", "'9999-12-31'", "1j", "None", "...", "b'x'", "\0", "é", "[", "`", "'", "\\", "a.b", "[a]"]
    joints = [*ARITHMETIC, *COMPARISONS, "**", "//", "and", "or", "in", "not in", "is", ",", "&", "if", ""]
    chooser, columns, evaluated = random.Random(0), opened(FRAME), 0

    def text(depth):
        parts = [text(depth - 1) for _ in range(chooser.randint(1, 3))] if depth else []
        if not parts or chooser.random() < 0.3:
            return chooser.choice(atoms[: chooser.choice([15, 15, 15, None])])
        if chooser.random() < 0.5:
            return f"{chooser.choice([*FUNCTIONS, '-', 'not', ''])}({', '.join(parts)})"
        return f" {chooser.choice(joints)} ".join(parts)

    for _ in range(1200 * ROUNDS):
        try:
            names = parse(expression := text(2)).columns
        except ValueError:
            continue
        with suppress(InputError):
            assert not all(map(columns.find, names)) or len(columns.formula("key", expression).values()) == len(FRAME)
            evaluated += 1
    assert evaluated > 200
