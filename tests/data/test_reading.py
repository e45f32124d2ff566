"""Files as people save them give the clean file's numbers, or a message that names the cause."""

import bz2
import gzip
import hashlib
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import SCORE, assert_same_numbers, cases, problem, rows, spec, value
from pytest import approx
from sources import opened

import reportgen

SPEC = spec(
    {"event": "défaut", "date": "opened"},
    {"m": SCORE, "g": {"kind": "glm", "features": ["amount", "kind"]}},
    split={"kind": "time", "test_from": "2023-07-01"},
    evaluations={},
)
BOOK = cases(120).assign(
    y=lambda frame: frame.y.map({1: "défaut", 0: "repaid"}),
    amount=lambda frame: (5000.25 + 1000 * frame.x).round(2),
    opened=pd.date_range("2023-01-01", periods=120, freq="3D"),
)
CLEAN = BOOK.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines()


def written(sep=",", **columns):
    return BOOK.assign(**columns).to_csv(index=False, sep=sep)


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("loans.csv", content)
    return packed.getvalue()


VARIANTS = {
    "semicolons and decimal commas": BOOK.to_csv(index=False, sep=";", decimal=","),
    "tabs": written("\t"),
    "pipes": written("|"),
    "all quoted": BOOK.to_csv(index=False, quoting=1),
    "quoted after spaces": BOOK.to_csv(index=False, quoting=1).replace(",", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "title rows": "Loan book, y and more\nExported 2024,,,,,,\n\n" + CLEAN,
    "blank rows": "\n".join([HEADER, "", *LINES[:5], ",,,,,,", "  ", *LINES[5:], "", ""]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows only": HEADER + "\n" + ",\n".join(LINES) + ",\n",
    "trailing separators on some rows": "\n".join([HEADER, *LINES[:5], LINES[5] + ",,", *LINES[6:]]),
    "row numbers from R": BOOK.to_csv(),
    "spaces": CLEAN.replace(",", " , "),
    "header in capitals": "\n".join([HEADER.upper(), *LINES]),
    "labels in mixed case": written(y=np.where(BOOK.index % 3, BOOK.y, BOOK.y.str.upper())),
    "levels in mixed case": written(kind=np.where(BOOK.index % 5, BOOK.kind, BOOK.kind.str.upper())),
    "dollars": written(amount=BOOK.amount.map("${:,.2f}".format)),
    "euros": written(";", amount=BOOK.amount.map(lambda x: f"{x:_.2f} €".replace(".", ",").replace("_", "."))),
    "percent signs": written(p=BOOK.p.map("{:.0%}".format)),
    **{
        f"dates as {style}": written(opened=BOOK.opened.dt.strftime(style))
        for style in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%d%b%Y", "%B %d, %Y", "%Y-%m-%dT23:30:00+02:00"]
    },
}
PACKERS = {".csv.gz": gzip.compress, ".csv.bz2": bz2.compress, ".csv.xz": lzma.compress, ".zip": zipped}


@pytest.fixture
def saved(tmp_path):
    def save(content, suffix=".csv"):
        path = tmp_path / f"loans{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="module")
def clean():
    return reportgen.build(SPEC, BOOK)


@pytest.mark.parametrize("name", VARIANTS)
def test_same_numbers(saved, clean, name):
    # This table names the columns that the spec does not, and so spells them as the file does.
    skip = ["data.shares"] if name == "header in capitals" else []
    assert_same_numbers(reportgen.build(SPEC, saved(VARIANTS[name])), clean, skip)


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed(saved, clean, suffix):
    packed = PACKERS[suffix](CLEAN.encode())
    assert_same_numbers(reportgen.build(SPEC, saved(packed, suffix)), clean)
    assert "cannot unpack" in problem(SPEC, saved(packed[:-30], suffix))


def test_a_compressed_file_of_many_slabs_is_read_to_its_end(saved, monkeypatch):
    monkeypatch.setattr("reportgen.data.readers.delimited.SLAB", 20_000)
    frame = cases(10_000).assign(p=np.linspace(0, 1, 10_000))
    path = saved(gzip.compress(frame.to_csv(index=False, quoting=1).encode()), ".csv.gz")
    assert value(reportgen.build(spec(evaluations={}), path), "rows") == 10_000
    frame.loc[9000, "p"] = 7
    assert "line 9002" in problem(spec(), saved(gzip.compress(frame.to_csv(index=False).encode()), ".csv.gz"))


def test_the_pack_says_how_the_file_was_read(saved):
    path = saved(("Title\n" + VARIANTS["semicolons and decimal commas"]).encode("cp1252"))
    [source] = reportgen.build(SPEC, path).provenance["data"]
    assert source["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert source["read_as"] == [
        "Windows-1252",
        "separated by semicolons",
        "1 line above the header skipped",
        "decimal commas",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("y,p\n0,0.1\n\n1,0.9,7\n", "loans.csv, line 4: found 3 fields, and the header has 2."),
        ("y,p\n0,0,1\n1,0,9\n", "loans.csv, line 2: found 3 fields, and the header has 2."),
        ("y,p,x\n0,0.1,1\n1,0.9\n", "loans.csv, line 3: found 2 fields, and the header has 3."),
        ('y,p,x\n0,0.1,a\n1,0.9,"b\n0,0.2,c\n', "loans.csv, line 3: a quoted field does not close"),
        ('y,x,p\n0,a,0.1\n1,"b,0.9\n0,"c",0.2\n', "loans.csv, line 3: a quoted field does not close"),
        ("y,p,p\n0,0.1,0.2\n", 'more than one column is called "p"'),
        (
            'y,p,x\n0,0.1,"a\nb"\n1,high,c\n0,0.2,d\n',
            'loans.csv, line 4, column "p": found "high", which is not a number',
        ),
        ("y,p\n0,0.1\n1,inf\n", 'line 3, column "p": found "inf"'),
        ("y,p\n0,0.1\n1,12\n", 'line 3, column "p": found "12", but a probability lies between 0 and 1'),
        ("y,p\n0,10%\n1,0.9\n", 'found "0.9", but other values are in %'),
        ("y;p\n0;1.234\n1;1.500\n", "Set data.decimal"),
        ("y,p\n0,0.1\n1,0.9\n0,0.1\n1,0.9\n2,0.5\n", 'line 6, column "y": found "2", which is neither the event'),
        ("y,p\nbad,0.9\ngood,0.1\n", 'data.event: say which outcome is the event; the labels are "bad", "good".'),
        ("y,p\n", "has a header but no rows"),
        ("", "found no header"),
        ("0,0.1\n1,0.9\n", "found no header"),
        (b"PK\x01\x04\x00\x00\x81\x8d", "is not UTF-8, UTF-16 or Windows-1252 text"),
    ],
)
def test_bad_files_name_the_cause(saved, content, message):
    assert message in problem(spec(), saved(content))


def test_ambiguous_dates_need_their_order(saved):
    path = saved("y,p,d\n0,0.1,01/02/2024\n1,0.9,03/04/2024\n")
    assert 'line 2, column "d": found "01/02/2024", which could have the day' in problem(spec({"date": "d"}), path)
    for order, period in {"dmy": "1 Feb 2024 to 3 Apr 2024", "mdy": "2 Jan 2024 to 4 Mar 2024"}.items():
        results = reportgen.build(spec({"date": "d", "date_order": order}), path)
        assert rows(results, "data.samples").period[0] == period


@pytest.mark.parametrize(
    "cell",
    ["2024Q2", "Q2 2024", "2024m4", "Apr-24", "202404", "2024年4月1日", "1st April 2024", "2024-04-01 23:00:00 CEST"],
)
def test_more_spellings_of_a_date(cell):
    assert list(opened(pd.DataFrame({"y": [0], "d": [cell]}), date="d").get("d")) == [pd.Timestamp("2024-04-01")]


def test_a_short_year_that_leads_is_not_read_as_the_day():
    frame = BOOK.assign(opened=BOOK.opened.dt.strftime("%y-%m-%d"))
    assert "Set data.date_order" in problem(SPEC, frame)
    assert list(opened(frame, date="opened", date_order="ymd").get("opened")) == list(BOOK.opened)


def test_many_numbers_among_more_words_are_no_category():
    cells = [*map(str, range(1000, 1040)), *["not given"] * 80]
    assert 'row 40, column "amount": found "not given"' in problem(SPEC, BOOK.assign(amount=cells))


def test_a_file_that_turns_out_not_to_be_ascii(saved):
    content = "y,p,x\n" + "0,0.1,plain\n" * 100_000 + "1,0.9,Zürich\n"
    for encoding in ("utf-8", "cp1252"):
        assert opened(saved(content.encode(encoding))).get("x").iloc[-1] == "Zürich"
    mixed = saved("y,p,x\n1,0.9,Zürich\n".encode() + content[6:].encode("cp1252"))
    assert "is not UTF-8 text throughout" in problem(spec(), mixed)


def test_the_checksum_that_is_computed_during_the_reading_is_the_files(saved, monkeypatch):
    monkeypatch.setattr("reportgen.data.readers.stored.WORTH_A_THREAD", 0)
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 2)
    content = b"y,p\n" + b"0,0.1\n1,0.9\n" * 1000
    for stored in (content, gzip.compress(content)):
        assert opened(saved(stored)).sheets[0].sha256 == hashlib.sha256(stored).hexdigest()


def test_a_file_that_changes_while_it_is_read(saved):
    columns = opened(saved("y,p\n0,0.1\n1,high\n0,0.2\n"))
    saved("y,p\n")
    with pytest.raises(reportgen.InputError, match="changed while it was being read"):
        columns.get("p")


def test_a_checksum_pins_the_file(saved):
    path = saved("y,p\n0,0.1\n1,0.9\n")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert value(reportgen.build(spec({"sha256": digest}), path), "auc") == 1
    assert digest in problem(spec({"sha256": "0" * 64}), path)


def test_a_dataframe_has_a_checksum_of_its_cells():
    def checksum(frame):
        return opened(frame).sheets[0].sha256

    changed = [BOOK.iloc[::-1], BOOK.rename(columns={"x": "z"}), BOOK.replace({"kind": {"a": "d"}})]
    changed += [BOOK.assign(**{name: BOOK[name].mask(BOOK.index == 50)}) for name in BOOK]
    assert len({checksum(frame) for frame in [BOOK, *changed]}) == len(changed) + 1
    assert checksum(BOOK.set_axis(BOOK.index + 5)) == checksum(BOOK)


def test_another_encoding_can_be_named(saved):
    path = saved("y,p\nплохо,0.9\nнорма,0.1\n".encode("cp1251"))  # noqa: RUF001
    assert value(reportgen.build(spec({"event": "плохо", "encoding": "windows-1251"}), path), "auc") == 1


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["NA", "None", "EU", ""], {}, ["NA", "None", "EU", None]),
        (["01", "1", "007"], {}, ["01", "1", "007"]),
        (["01", "1", "007"], {"numeric": ["x"]}, [1, 1, 7]),
        (["1.5", "NA", "#N/A", ".", "NULL"], {}, [1.5, None, None, None, None]),
        (["1", "?", "-999.0"], {"missing": ["?", -999]}, [1, None, None]),
        (["1", "2", "3+"], {"categorical": ["x"]}, ["1", "2", "3+"]),
        (["(1,200.50)", "−3", "1'000", "2 500", "7-"], {}, [-1200.5, -3, 1000, 2500, -7]),
        (["1.234", "5"], {"decimal": ","}, [1234, 5]),
        (["TRUE", "false"], {}, [1, 0]),
        (["Aa", "AA", "AA"], {}, ["AA", "AA", "AA"]),
        (["Aa", "AA", "AA"], {"case_sensitive": True}, ["Aa", "AA", "AA"]),
        (["$$", "$10k-$20k"], {}, ["$$", "$10k-$20k"]),
    ],
)
def test_column_types(saved, cells, options, expected):
    path = saved("y|x\n" + "".join(f"0|{cell}\n" for cell in cells))
    found = opened(path, **options).get("x")
    assert [None if pd.isna(cell) else cell for cell in found] == approx(expected)


def test_dataframe_types_are_understood(clean):
    frame = BOOK.assign(
        y=BOOK.y.astype("category"),
        p=BOOK.p.astype("float32"),
        amount=BOOK.amount.astype("Float64"),
        kind=BOOK.kind.astype(object),
        opened=BOOK.opened.dt.tz_localize("Asia/Tokyo"),
    ).set_axis(["same"] * len(BOOK))
    before = frame.copy()
    assert_same_numbers(reportgen.build(SPEC, frame), clean)
    pd.testing.assert_frame_equal(frame, before)


def test_arrow_types_are_understood(clean):
    frame = BOOK.convert_dtypes(dtype_backend="pyarrow").assign(opened=BOOK.opened.dt.date.astype("date32[pyarrow]"))
    assert_same_numbers(reportgen.build(SPEC, frame), clean)


def test_a_score_in_percent_signs_means_the_same_in_an_expression(saved):
    document = spec({"exclude": [{"where": "p * 1 > 0.5 or p >= 1", "reason": "Declined"}]})
    assert value(reportgen.build(document, saved("y,p\n0,2%\n1,30%\n1,80%\n")), "rows") == 2
