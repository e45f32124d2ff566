"""Writes SQL that interprets a stored value (a cell) as reportgen does when it reads a file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.labels import MISSING_NUMBERS, TRUTH, label_key, spelling
from reportgen.data.options import DataOptions


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sql_number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def forms(text: str) -> list[str]:
    """Return the ways in which a database may hold this text: the code 1 may be 1.0, or true."""
    whole = label_key(text)
    if not re.fullmatch(r"-?\d+", whole):
        return [text]
    return [text, whole, f"{whole}.0", f"{whole}.00", *(word for word, digit in TRUTH.items() if digit == whole)]


@dataclass(frozen=True)
class SqlCell:
    """SQL expressions for one column, which may be stored as numbers or text, with gaps as NULL or as in the file."""

    column: str
    options: DataOptions
    numeric: bool
    flag: bool  # whether the column is boolean, and so may be stored as true and false

    @property
    def _stored(self) -> str:
        return f"t.{sql_name(self.column)}"

    @property
    def _text(self) -> str:
        return f"TRIM(CAST({self._stored} AS VARCHAR(4000)))"

    @property
    def value(self) -> str:
        """The cell as a number."""
        if not self.flag:
            return double(self._stored)
        # By way of text, since PostgreSQL refuses to cast a boolean to a float.
        return f"CASE LOWER({self._text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {double(self._text)} END"

    @property
    def missing(self) -> str:
        """The condition that the cell is missing."""
        tokens = [spelling(token).strip() for token in self.options.missing]
        codes: list[float] = pd.to_numeric(tokens, errors="coerce").tolist() if self.numeric else []
        words = [form for token in tokens for form in forms(token) if form not in TRUTH or form == token]
        if self.numeric:
            words.extend(MISSING_NUMBERS)
        tests = [f"{self._stored} IS NULL", self._in_any_case(["", *words])]
        if listed := ", ".join(sql_number(code) for code in codes if np.isfinite(code)):
            tests.append(f"{self.value} IN ({listed})")
        return " OR ".join(tests)

    @property
    def unreadable(self) -> str:
        """The condition that the cell is not a plain number. SQLite would silently cast 1,000 to 1."""
        test = f"LTRIM({self._text}, '0123456789.+-eE') <> ''"
        return f"{test} AND NOT {self._in_any_case(TRUTH)}" if self.flag else test

    def among(self, texts: Iterable[str]) -> str:
        """Return the condition that the cell is one of these texts."""
        if self.options.case_sensitive:
            return f"{self._text} IN ({', '.join(map(sql_text, sorted(set(texts))))})"
        return self._in_any_case(texts)

    def _in_any_case(self, texts: Iterable[str]) -> str:
        # Databases differ in which letters they can lower, so each does that to both sides itself.
        listed = {sql_text(text.lower()) if text.isascii() else f"LOWER({sql_text(text)})" for text in texts}
        return f"LOWER({self._text}) IN ({', '.join(sorted(listed))})"
