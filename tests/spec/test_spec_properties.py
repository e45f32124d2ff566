"""Whatever is typed in a spec, the answer is a plan or a list of mistakes. The inputs are seeded."""

import datetime
import random
import tomllib
from contextlib import suppress

import pytest
import tomli_w
from helpers import BY_COLUMN, ROUNDS, SCORE, assert_same_numbers, cases, spec

import reportgen
from reportgen.data.options import DataOptions, SampleOptions, SplitOptions
from reportgen.errors import InputError
from reportgen.features.binning import Binning
from reportgen.options.report import ReportOptions
from reportgen.runtime import registry

FRAME = cases(80)
VALID = spec(
    {"event": 1, "derived": {"z": "x * 2"}, "exclude": [{"where": "x > 2", "reason": "Far"}]},
    {"m": SCORE | {"cutoff": 0.2}, "g": {"kind": "glm", "features": ["band", "z"]}},
    report={"title": "Modèle"},
    split=BY_COLUMN,
    samples={"s": {"where": "kind == 'a'"}},
    binning={"band": {"column": "x", "edges": [0.0]}},
    evaluations={"roc": {}},
    checks={"c": {"metric": "auc", "red_below": 0.1}},
)
JUNK = [
    *[0, 1, -1, 2, 0.5, 1e308, 10**30, float("inf"), float("nan"), True, False, datetime.date(2024, 1, 31)],
    *["", " ", "x", "y", "p", "kind", "band", "m", "train", "\0", "a" * 5000, datetime.time(1)],
    *[[], [[]], [""], ["x"], ["y"], ["kind", "x"], ["m"], [1], [0.5, 0.1], [{}], {}, {"x": 1}, {"x": "y"}, {"": ""}],
]
TABLES = {
    ("report",): ReportOptions,
    ("data",): DataOptions,
    ("split",): SplitOptions,
    ("samples", "s"): SampleOptions,
    ("binning", "band"): Binning,
    **{(family, kind): None for family in ("models", "evaluations") for kind in registry.kinds(family)},
}


@pytest.mark.parametrize("path", TABLES, ids=".".join)
def test_any_value_of_any_key_is_planned_or_refused(path):
    chooser, refused = random.Random(0), 0
    keys = list((TABLES[path] or registry.load(*path)).model_fields)
    for _ in range(8 * ROUNDS):
        document = table = tomllib.loads(tomli_w.dumps(VALID))
        for part in path:
            table = table.setdefault(part, {"kind": part})
        table[chooser.choice(keys)] = chooser.choice(JUNK)
        try:
            reportgen.check(document, FRAME)
        except InputError as error:
            assert all(key and message for key, message in error.problems)
            refused += 1
    assert refused


def test_a_mistyped_file_never_ends_in_a_traceback(tmp_path):
    whole, accepted = tomli_w.dumps(VALID).encode(), 0
    typos = [b"", b'"', b"[", b"]", b"\n", b"=", b".", b"\\", b"#", b"\xff", b"\0", b"9" * 5000, b"[" * 2000, b"{"]
    for seed in range(150 * ROUNDS):
        chooser, content = random.Random(seed), bytearray(whole)
        position = chooser.randrange(len(content))
        content[position : position + chooser.choice([0, 1, 8])] = chooser.choice(typos)
        (tmp_path / "a.toml").write_bytes(content)
        with suppress(InputError):
            reportgen.check(tmp_path / "a.toml", FRAME)
            accepted += 1
    assert 0 < accepted < 75 * ROUNDS


def test_the_order_of_keys_changes_nothing():
    chooser = random.Random(0)

    def shuffled(table, named=False):
        keys = list(table) if named else chooser.sample(list(table), len(table))
        return {
            key: shuffled(table[key], key == "models") if isinstance(table[key], dict) else table[key] for key in keys
        }

    expected = reportgen.build(VALID, FRAME)
    for _ in range(3 * ROUNDS):
        assert_same_numbers(reportgen.build(shuffled(VALID), FRAME), expected)
