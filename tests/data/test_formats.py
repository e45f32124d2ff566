"""Every kind of file gives the same table, or a message that names the cause."""

import datetime
import gzip
import os
import random
import sys
import threading
import tomllib
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from helpers import problem, rows, spec, value
from sources import FORMATS, LOANS, assert_holds_the_loans, listed, loans_spec, opened

import reportgen
from reportgen.cli.init import write_starter
from reportgen.errors import InputError, ReportgenError

HEADER = list(LOANS)
ROWS = [listed(row) for row in LOANS.itertuples(index=False)]
DAYS = LOANS.assign(opened=LOANS.opened.dt.date, kind=LOANS.kind.fillna(""))


def workbook(path, hidden=(), **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, table in sheets.items():
            tab = book.add_worksheet(name)
            for index, row in enumerate(table):
                for column, cell in enumerate(row):
                    if isinstance(cell, str) and cell.startswith("#"):
                        tab.write_formula(index, column, "=1/0", None, cell)
                    else:
                        tab.write(index, column, cell)
            if name in hidden:
                tab.hide()
    return path


def copy_of(name):
    return lambda path: path.write_bytes((FORMATS / name).read_bytes())


def zstd(path):
    path.write_bytes(pa.compress((FORMATS / "loans.csv").read_bytes(), "zstd", asbytes=True))


WRITERS = {
    "loans.csv": copy_of("loans.csv"),
    "loans.csv.zst": zstd,
    "loans.parquet": lambda path: LOANS.set_axis(LOANS.index * 7 % 61).to_parquet(path),
    "loans.xlsx": lambda path: workbook(path, Loans=[HEADER, *ROWS]),
    "loans.rds": copy_of("loans.rds"),
    "workspace.rda": copy_of("workspace.rda"),
    "loans.sas7bdat.gz": copy_of("loans.sas7bdat.gz"),
    "loans.xpt": lambda path: pyreadstat.write_xport(DAYS, path),
    "loans.dta": lambda path: DAYS.assign(opened=LOANS.opened, p=LOANS.p.astype("float32")).to_stata(
        path, write_index=False, version=118
    ),
    "old.dta": lambda path: DAYS.assign(opened=LOANS.opened).to_stata(
        path, write_index=False, version=114, convert_dates={"opened": "td"}
    ),
    "loans.sav": lambda path: pyreadstat.write_sav(DAYS, path),
    "loans.zsav": lambda path: pyreadstat.write_sav(DAYS, path, compress=True),
}


@pytest.fixture(params=WRITERS)
def file(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param)
    return tmp_path / request.param


def test_every_format_gives_the_same_table(file):
    assert_holds_the_loans(file)


def test_every_format_serves_as_a_sample(file):
    results = reportgen.build(loans_spec() | {"samples": {"other": {"path": str(file)}}}, LOANS)
    assert value(results, "auc", sample="other") == value(results, "auc", sample="all")
    assert results.provenance["data"][1]["read_as"]


def test_init_reads_every_format(file):
    path, _ = write_starter(file, "Y", "défaut", "p", file.with_name("first.toml"))
    assert tomllib.loads(path.read_text("utf-8"))["data"]["path"] == file.name
    reportgen.check(path)


def test_a_damaged_file_never_ends_in_a_traceback(file):
    whole, chooser, refused = file.read_bytes(), random.Random(0), 0
    for attempt in range(12):
        damaged = bytearray(whole[: chooser.randrange(8, len(whole))] if attempt % 2 else whole)
        damaged[chooser.randrange(len(damaged))] = chooser.randrange(256)
        file.write_bytes(damaged)
        try:
            columns = opened(file, date="opened")
            [columns.get(name) for name in columns.names]
        except InputError:
            refused += 1
    assert refused >= 3


def test_a_file_is_known_by_its_content(tmp_path):
    assert_holds_the_loans(workbook(tmp_path / "really_a_workbook.csv", Loans=[HEADER, *ROWS]))
    LOANS.to_csv(tmp_path / "really_text.xls", sep="\t", index=False)
    assert_holds_the_loans(tmp_path / "really_text.xls")
    with zipfile.ZipFile(tmp_path / "packed.zip", "w") as archive:
        archive.write(FORMATS / "loans.rds", "loans.rds")
    assert_holds_the_loans(tmp_path / "packed.zip")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=WRITERS["loans.csv"], args=[tmp_path / "pipe"], daemon=True).start()
    assert_holds_the_loans(tmp_path / "pipe")


def test_a_missing_extra_names_its_install_line(tmp_path, monkeypatch):
    WRITERS["loans.sav"](tmp_path / "loans.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ReportgenError, match=r"pip install '\.\[readstat\]'"):
        opened(tmp_path / "loans.sav")


def test_a_workbook_as_people_lay_it_out(tmp_path):
    typed = [[*row[:2], row[2] and f"{row[2]} €".replace(".", ","), *row[3:7], f"{row[7]:%d.%m.%Y}"] for row in ROWS]
    body = [*typed[:20], [], [" "], *ROWS[20:]]
    table = [[], [None, "Loan book"], [], *([None, *row] for row in [[f" {name.upper()}" for name in HEADER], *body])]
    path = workbook(tmp_path / "b.xlsx", ["Old"], Notes=[["About y"]], Empty=[], Old=[HEADER, ROWS[0]], Loans=table)
    assert assert_holds_the_loans(path).sheets[0].reading[:2] == [
        'workbook, sheet "Loans"',
        "3 rows above the header skipped",
    ]


def test_a_sheet_is_never_guessed(tmp_path):
    path = workbook(tmp_path / "b.xlsx", **{"2024": [HEADER, *ROWS[:40]], "Later": [HEADER, *ROWS[40:]]})
    assert problem(loans_spec(), path) == 'data.sheet: say which of the sheets of b.xlsx to read: "2024", "Later".'
    assert 'Did you mean "Later"?' in problem(loans_spec(sheet="Latre"), path)
    assert [opened(path, sheet=sheet).sheets[0].rows for sheet in (2024, "later", 1, 2)] == [40, 20, 40, 20]
    results = reportgen.build(loans_spec(sheet=1) | {"samples": {"s": {"path": str(path), "sheet": "Later"}}}, path)
    assert list(rows(results, "data.samples")["rows"]) == [40, 20]
    spec_path, _ = write_starter(path, "y", "défaut", "p", tmp_path / "s.toml", sheet="2")
    assert reportgen.build(spec_path, settings=["evaluations={}"]).provenance["data"][0]["rows"] == 20
    assert problem(loans_spec(path=str(FORMATS / "loans.csv"), sheet=2)).startswith("data.sheet: loans.csv is not a")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[], ["y", "p"], [0, 0.1], [], [1, "high"], [0, 0.2]], 'b.xlsx, sheet "S", row 5, column "p": found "high"'),
        ([["y", "p"], [0, 0.1], [1, "#DIV/0!"], [0, 0.2]], 'row 3, column "p": found "#DIV/0!", which is not a number'),
        ([["y", "p"], [0, 0.1], [1, datetime.date(2024, 5, 1)]], 'row 3, column "p": found "2024-05-01'),
        ([["y", "p"], [0, 0.1], [1, "90%"]], 'found "0.1", but other values are in %'),
        ([["y", "p"], [0, 0.1], [1, "1,000"]], "Set data.decimal"),
        ([["y", "p", "p"], [0, 0.1, 0.2]], 'more than one column is called "p"'),
        ([["y", "p"]], "has a header but no rows"),
        ([["y;p"], ["0;0,1"]], "Text to Columns"),
        ([], "found no header"),
    ],
)
def test_bad_workbooks_name_the_cause(tmp_path, table, message):
    assert message in problem(spec(), workbook(tmp_path / "b.xlsx", S=table))


def test_a_stored_number_owes_nothing_to_the_decimal_mark(tmp_path):
    path = workbook(tmp_path / "b.xlsx", S=[["y", "x"], [0, 1.234], [1, "1.234"], [0, "#N/A"], [0, "2,5"]])
    assert listed(opened(path, decimal=",").get("x")) == [1.234, 1234, None, 2.5]


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    frame = pd.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.9, 0.2, 0.8], "sex": [1, 2, 9, 2], "age": [30, 99, 40, 50]})
    labels = {"y": {0: "No", 1: "Yes"}, "sex": {1: "Male", 2: "Female", 9: "Refused"}, "age": {99: "Unknown"}}
    getattr(pyreadstat, f"write_{request.param}")(frame, tmp_path / "labelled", variable_value_labels=labels)
    return tmp_path / "labelled"


def test_labelled_values_answer_to_their_labels_and_their_codes(labelled):
    for event in ({}, {"event": 1}, {"event": "yes"}):
        assert value(reportgen.build(spec(event, evaluations={}), labelled), "auc") == 1
    columns = opened(labelled, missing=[9])
    assert listed(columns.get("sex")) == ["Male", "Female", None, "Female"]
    assert listed(opened(labelled, numeric=["sex"]).get("sex")) == [1, 2, 9, 2]
    for condition in ("sex == 2", "sex == 'female'", "sex > 1", "sex in [2, 3]"):
        assert listed(columns.formula("key", condition).values()) == [0, 1, None, 1]
    assert listed(columns.get("age")) == [30, 99, 40, 50]
    assert "age read without its value labels" in columns.sheets[0].reading


def test_values_that_spss_declares_missing_are_missing(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"y": [0, 1], "x": [5, -9]}), tmp_path / "a.sav", missing_ranges={"x": [-9]})
    assert listed(opened(tmp_path / "a.sav").get("x")) == [5, None]


def test_a_transport_file_that_is_cut_short_or_holds_two_tables(tmp_path):
    WRITERS["loans.xpt"](path := tmp_path / "a.xpt")
    whole = path.read_bytes()
    for content, message in [(whole[:-500], "is incomplete"), (whole + whole[240:], "holds 2 data sets")]:
        path.write_bytes(content)
        assert message in problem(loans_spec(), path)


def test_what_is_particular_to_r():
    assert 'say which of the data frames of odd.rda to read: "odd", "repeated"' in problem(spec(), FORMATS / "odd.rda")
    assert 'more than one column is called "p"' in problem(spec({"sheet": "repeated"}), FORMATS / "odd.rda")
    columns = opened(FORMATS / "odd.rda", sheet="odd")
    assert list(columns.get("band").cat.categories) == ["low", "high"]
    assert (listed(columns.get("sex")), listed(columns.get("sex", "number"))) == (["male", "female", "male"], [1, 2, 1])
    assert "extras skipped as a list or matrix" in opened(FORMATS / "workspace.rda").sheets[0].reading


def test_an_r_object_that_is_no_table(tmp_path):
    (tmp_path / "a.rds").write_bytes(gzip.compress(b"A\n2\n262658\n131840\n13\n1\n7\n"))
    assert problem(spec(), tmp_path / "a.rds") == "data.path: a.rds holds no data frames."


LONG = [2**60 + 1, 2**60 + 2, None]


@pytest.mark.parametrize("through_a_file", [True, False])
@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (pa.array([Decimal("0.10"), Decimal("1.234"), None]), "auto", [0.1, 1.234, None]),
        (pa.array(LONG), "code", [str(LONG[0]), str(LONG[1]), None]),
        (pa.array(LONG).cast(pa.decimal128(30)), "code", [str(LONG[0]), str(LONG[1]), None]),
        (pa.array([0.1, 0.7, None], pa.float32()), "auto", [0.1, 0.7, None]),
        (pa.array([True, False, None]), "auto", [1, 0, None]),
        (pa.array(["1", "2", None]).dictionary_encode(), "auto", ["1", "2", None]),
        (pa.array([b"a", b"\xff", None]), "auto", ["a", "\\xff", None]),
        (pa.array([[1, 2], [3], None]), "code", None),
        (pa.array([None] * 3), "auto", [None] * 3),
        (pa.array([86400, 43200, None], pa.duration("s")), "auto", [1, 0.5, None]),
        (
            pa.array([datetime.date(9999, 12, 31), datetime.date(1900, 1, 1), None]),
            "auto",
            [pd.Timestamp("9999-12-31"), pd.Timestamp("1900-01-01"), None],
        ),
    ],
    ids=lambda each: str(getattr(each, "type", "")),
)
def test_typed_columns(tmp_path, through_a_file, cells, kind, expected):
    table = pa.table({"y": [0, 1, 0], "x": cells})
    pq.write_table(table, tmp_path / "a.parquet")
    source = tmp_path / "a.parquet" if through_a_file else table.to_pandas(types_mapper=pd.ArrowDtype)
    found = listed(opened(source).get("x", kind))
    assert found == expected or (expected is None and len(set(found)) == 3 and found[2] is None)


@pytest.mark.parametrize("name", ["loans.parquet", "loans.dta", "loans.xlsx"])
def test_typed_files_get_the_checks_that_text_gets(tmp_path, name):
    def saved(**columns):
        frame, path = pd.DataFrame({"y": [0, 1, 0], "p": [0.1, 0.9, 0.2]} | columns), tmp_path / name
        if name.endswith("xlsx"):
            return workbook(path, S=[list(frame), *frame.itertuples(index=False)])
        frame.to_parquet(path) if name.endswith("parquet") else frame.to_stata(path, write_index=False)
        return path

    assert 'column "p": found "high", which is not a number' in problem(spec(), saved(p=["0.1", "high", "0.2"]))
    assert 'found "12", but a probability lies between' in problem(spec(), saved(p=[0.1, 12, 0.2]))
    assert 'found "2", which is neither the event' in problem(spec(), saved(y=[0, 1, 2]))
    assert "but a weight is a number, 0 or more" in problem(spec({"weight": "w"}), saved(w=[1, -1, 1]))
    assert value(reportgen.build(spec({"event": "bad"}, evaluations={}), saved(y=["good", " BAD", "Good"])), "auc") == 1
    if name.endswith("parquet"):
        assert 'row 2, column "p": found "inf", which is infinite' in problem(spec(), saved(p=[0.1, np.inf, 0.2]))


def test_numbers_held_as_text_take_the_mark_that_other_text_shows(tmp_path):
    frame = pd.DataFrame({"y": [0, 1], "p": [0.25, 0.5], "term": ["1.200", "12"], "amount": ["1.234,50", "7,25"]})
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet", workbook(tmp_path / "a.xlsx", S=[list(frame), *frame.to_numpy()])):
        assert listed(opened(source).get("term")) == [1200, 12]


def test_a_column_may_have_another_name_in_each_file(tmp_path):
    LOANS.rename(columns={"y": "Bad Flag"}).to_csv(tmp_path / "a.csv", index=False)
    columns = assert_holds_the_loans(tmp_path / "a.csv", rename={"bad_flag": "y"})
    assert "Bad Flag renamed y" in columns.sheets[0].reading
    assert_holds_the_loans(LOANS, rename={"bad_flag": "y"})
    assert 'more than one column is called "p"' in problem(loans_spec(rename={"amount": "p"}), LOANS)
