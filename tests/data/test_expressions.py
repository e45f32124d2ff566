import numpy as np
import pandas as pd
import pytest
from pytest import approx

from reportgen.data.columns import Columns
from reportgen.data.expressions.syntax import parse
from reportgen.data.options import DataOptions
from reportgen.data.readers.sheet import from_frame
from reportgen.errors import InputError

NA = np.nan
FRAME = pd.DataFrame(
    {
        "y": [0, 1, 0],
        "a": [4, -1, NA],
        "Loan Amount": [100, 0, 50],
        "class": ["A", "b", None],
        "30dpd": [True, False, True],
        "opened": ["31/01/2024", "15/03/2023", None],
    }
)


def evaluate(text):
    return Columns(DataOptions(target="y"), [from_frame(FRAME)], [[]]).formula("key", text).values()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + 3 * a ** 2 - -1", [51, 6, NA]),
        ("a / `Loan Amount`", [0.04, NA, NA]),
        ("loan_amount // 30 + 7 % 4", [6, 3, 4]),
        ("a ** 0", [1, 1, NA]),
        ("1e3 + .5", [1000.5] * 3),
        ("log(a)", [np.log(4), NA, NA]),
        ("min(a, 2) + max(abs(a), sqrt(9), 0)", [6, 2, NA]),
        ("round(a / 3, 1) + floor(1.5) + ceil(1.5)", [4.3, 2.7, NA]),
        ("a > 0", [1, 0, NA]),
        ("not a > 0", [0, 1, NA]),
        ("a != 4", [0, 1, NA]),
        ("-2 < a <= 0", [0, 1, NA]),
        ("a > 0 OR `30dpd`", [1, 0, 1]),
        ("a > 0 and\n `30dpd` == false", [0, 0, 0]),
        ("class == 'a'", [1, 0, NA]),
        ('class not in ["B", "C # no comment"]', [1, 0, NA]),
        ("a in (4, 5)", [1, 0, NA]),
        ("y == 1", [0, 1, 0]),
        ("y > 0", [0, 1, 0]),
        ("is_missing(a) + coalesce(a, 10)", [4, -1, 11]),
        ("if_else(a > 0, 1, 2)", [1, 2, NA]),
        ("opened >= '2024-01-31'", [1, 0, NA]),
        ("year(opened) * 100 + month(opened)", [202401, 202303, NA]),
        ("days_between('2024-01-01', opened)", [30, -292, NA]),
        ("9 ** 9 ** 9 ** 9", [NA] * 3),
    ],
)
def test_values(text, expected):
    assert list(evaluate(text)) == approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "open('x')",
        "a.real",
        "class.upper()",
        "a[0]",
        "(lambda: 1)()",
        "[a for a in a]",
        "f'{a}'",
        "(b := 1)",
        "a if a else a",
        "abs(x=a)",
        "abs(*a)",
        "a; a",
        "a > 1 & y < 1",
        "a = 1",
        "a # or more",
        "a in y",
        "abs(a, a)",
        "opened > 2024-12-31",
        "",
        "1" + "0" * 400,
        "-" * 60 + "a",
        "(" * 300 + "a" + ")" * 300,
        "a + " * 2000 + "a",
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"allowed|takes|quotes|deep"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("'a' + 1", "a number is needed in place of 'a'"),
        ("class * 2", 'found "A", which is not a number'),
        ("a and y", "a is not true or false"),
        ("opened > '31/01/2024'", "a date, written as '2024-01-31', is needed"),
        ("opened > '2024-02-30'", "not a day of the calendar"),
        ("coalesce(a, 'none')", "all numbers, all text or all dates"),
    ],
)
def test_wrong_types_are_named(text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text)
