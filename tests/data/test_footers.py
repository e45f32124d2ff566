"""Totals and notes are removed and counted, in every format, and no case ever is."""

import sqlite3

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import SCORE, assert_same_numbers, problem, rows, spec, value
from sources import listed, opened

import reportgen


def book(size=60, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "name": [f"Customer {chr(65 + number % 26)}{chr(97 + number // 26 % 26)}" for number in range(size)],
            "region": np.sort(random.choice(["East", "North", "West"], size)),
            "amount": random.integers(10, 200, size) * 100.0,
            "y": random.integers(0, 2, size),
            "p": random.uniform(0.05, 0.95, size).round(3),
        }
    )


BOOK = book()
HEADER, *LINES = BOOK.to_csv(index=False, lineterminator="\n").splitlines()


def sums(frame):
    return f"{frame.amount.sum():.0f},{frame.y.sum()},{frame.p.sum():.3f}"


def with_subtotals(start, above=False):
    lines = []
    for region, part in BOOK.groupby("region"):
        own, total = [LINES[row] for row in part.index], f"{start.format(region)},{sums(part)}"
        lines += [total, *own] if above else [*own, total]
    return lines


TOTAL = f"Total,,{sums(BOOK)}"
MEANS = f"{BOOK.amount.mean():.2f},{BOOK.y.mean():.2f},{BOOK.p.mean():.2f}"
BODIES = {
    "a total": [*LINES, TOTAL],
    "a total first": [TOTAL, *LINES],
    "a label alone": [*LINES, "Total,,,,"],
    "a word under a number": [*LINES, ",,Total,,"],
    "a short total": [*LINES, f"Total,,{BOOK.amount.sum()}"],
    "a stale total": [*LINES, "Grand Total,,1234567,99,"],
    "a total with a mean": [*LINES, f'TOTAL:,All,"{BOOK.amount.sum():,.2f}",{BOOK.y.sum()},{BOOK.p.mean():.3f}'],
    "no label": [*LINES, f",,{sums(BOOK)}"],
    "one sum and no label": [*LINES, f",,{BOOK.amount.sum()},,"],
    **{word: [*LINES, f"{word},,{sums(BOOK)}"] for word in ["Gesamtergebnis", "Итого", "合计", "Kokku"]},
    "subtotals": [*with_subtotals(",{} Total"), TOTAL],
    "subtotals alone": with_subtotals("Subtotal,{}"),
    "subtotals above": with_subtotals("Total,{}", above=True),
    "subtotals without labels": [*with_subtotals(",{}"), f",,{sums(BOOK)}"],
    "statistics": [*LINES, TOTAL, f"Average,,{MEANS}", f"Max,,{BOOK.amount.max()},1,{BOOK.p.max()}"],
    "an average": [*LINES, f"Mean,,{MEANS}"],
    "SQL Server": ["----,------,------,-,-", *LINES, "", "(60 rows affected)", "Completion time: 2024-01-02T10:00"],
    "Oracle": [*LINES, "60 rows selected."],
    "notes": [*LINES, TOTAL, ",,,,", "Source: Risk Department,,,,", "* Provisional,,,,", "Alle Angaben ohne Gewähr"],
    "a note with commas": [*LINES, "Source: loan book, risk, finance, audit, legal, tax, 2024", "Made by Ann, Risk"],
    "a note in Chinese": [*LINES, "数据来源：风险部"],  # noqa: RUF001
    "a count": [*LINES, "Record count,60"],
    "units": [",,EUR,flag,fraction", *LINES],
    "joined files": [*LINES[:30], HEADER, *LINES[30:]],
    "a comment": [*LINES[:30], "# second batch", *LINES[30:]],
}


def saved(tmp_path, lines, name="a.csv"):
    (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
    return tmp_path / name


def assert_holds(columns, frame, removed):
    assert columns.sheets[0].footer_rows == removed
    assert {name: listed(columns.get(name)) for name in frame if name != "y"} == {
        name: listed(frame[name]) for name in frame if name != "y"
    }


@pytest.mark.parametrize("name", BODIES)
def test_rows_that_are_not_cases(tmp_path, name):
    removed = sum(bool(line.strip(",")) for line in BODIES[name]) - len(BOOK)
    assert_holds(opened(saved(tmp_path, [HEADER, *BODIES[name]])), BOOK, removed)


def test_the_waterfall_counts_them(tmp_path):
    lines = ["amount,y,p", *(line.split(",", 2)[2] for line in LINES), "Total,,"]
    results = reportgen.build(spec(models={"g": {"kind": "glm"}}, evaluations={}), saved(tmp_path, lines))
    waterfall = rows(results, "data.waterfall")
    assert (list(waterfall["rows"][:2]), waterfall.removed[1], waterfall.events[1]) == ([61, 60], 1, BOOK.y.sum())


def test_a_total_is_no_event_of_a_derived_target(tmp_path):
    clean = BOOK.assign(dpd=BOOK.y * 120).drop(columns=["y", "p", "name"])
    total = pd.DataFrame([{"region": "Total", "amount": clean.amount.sum(), "dpd": clean.dpd.sum()}])
    pd.concat([clean, total]).to_csv(tmp_path / "a.csv", index=False)
    document = spec({"derived": {"y": "dpd >= 90"}}, {"g": {"kind": "glm"}}, evaluations={})
    results = reportgen.build(document, tmp_path / "a.csv")
    assert_same_numbers(results, reportgen.build(document, clean), skip=["data.waterfall"])


WRITERS = {
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="xlsxwriter"),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.sav": pyreadstat.write_sav,
    "a.dta": pyreadstat.write_dta,
}


@pytest.mark.parametrize("name", [*WRITERS, "DataFrame", "SQL"])
def test_every_format(tmp_path, monkeypatch, name):
    ending = [{"name": "Total", **BOOK[["amount", "y", "p"]].sum()}, {"name": "Source: the loan book"}]
    frame = pd.concat([BOOK, pd.DataFrame(ending)], ignore_index=True).fillna({"region": ""})
    if name == "SQL":
        database = sqlite3.connect(tmp_path / "a.db")
        frame.to_sql("loans", database, index=False)
        database.close()
        monkeypatch.setenv("REPORTGEN_DATABASE_URL", f"sqlite:///{tmp_path / 'a.db'}")
        columns = opened(None, query="SELECT * FROM loans")
    elif name == "DataFrame":
        columns = opened(frame)
        assert list(columns.sheets[0].pandas_column("amount")) == list(BOOK.amount)
    else:
        WRITERS[name](frame, tmp_path / name)
        columns = opened(tmp_path / name)
    assert_holds(columns, BOOK, 2)
    assert list(columns.get("y").cat.categories) == ["0", "1"]


@pytest.mark.parametrize("outcomes", [True, False])
def test_a_sample_of_its_own(tmp_path, outcomes):
    frame = pd.concat([BOOK, pd.DataFrame([{"name": "Summe", **BOOK[["amount", "y", "p"]].sum()}])])
    frame.drop(columns=[] if outcomes else ["y"]).to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    document = spec(samples={"later": {"path": str(tmp_path / "b.csv"), "outcomes": outcomes}}, evaluations={})
    assert list(rows(reportgen.build(document, BOOK), "data.samples")["rows"]) == [60, 60]


def test_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.data.readers.delimited.SLAB", 500)
    monkeypatch.setattr("reportgen.data.footers.suspects.SAMPLED_ROWS", 10)
    path = saved(tmp_path, [HEADER, *BODIES["subtotals"], "(64 rows affected)"])
    assert_holds(opened(path, id="name"), BOOK, 5)


def test_a_later_fault_keeps_its_line(tmp_path):
    path = saved(tmp_path, [HEADER, TOTAL, *LINES[:9], "Ann,East,100,1,high", *LINES[9:]])
    assert 'line 12, column "p": found "high"' in problem(spec(), path)


@pytest.mark.parametrize("last", ["Ann Lee,East,100", "Lee, Ann,East,100,1,0.5", "Total,East,100,1"])
def test_a_broken_case_is_no_note(tmp_path, last):
    assert "line 62: found" in problem(spec(), saved(tmp_path, [HEADER, *LINES, last]))


@pytest.mark.parametrize("name", ["Total", "Total Energies SE", "Max", "Average", "Source One", "#1 Cars", "Summa"])
@pytest.mark.parametrize("row", [0, 2, 59])
def test_a_customer_with_such_a_name_is_a_case(name, row):
    for blanks in ([], ["region"], ["region", "amount"], ["y"]):
        frame = BOOK.astype({"y": float})
        frame.loc[row, "name"] = name
        frame.loc[row, blanks] = None
        assert opened(frame).sheets[0].rows == len(BOOK), blanks


def test_no_case_is_taken_for_a_total_by_chance():
    """Small whole numbers, many gaps, and a category called Total make coincidences as likely as they can be."""
    for seed in range(60):
        random = np.random.default_rng(seed)
        size = random.choice([6, 12, 40, 150])
        frame = pd.DataFrame(
            {
                "cover": random.choice(["Total", "Partial", "Average", None], size, p=[0.2, 0.5, 0.2, 0.1]),
                "children": np.where(random.random(size) < 0.15, np.nan, random.poisson(1, size)),
                "amount": random.choice([5000, 10_000, 15_000], size),
                "y": random.integers(0, 2, size),
            }
        )
        assert opened(frame).sheets[0].footer_rows == 0, seed


def test_a_last_case_without_an_outcome_is_counted_as_such(tmp_path):
    results = reportgen.build(
        spec(models={"m": SCORE}, evaluations={}), saved(tmp_path, [HEADER, *LINES, "A B,East,,,"])
    )
    assert value(results, "rows") == 60
    assert rows(results, "data.waterfall").step[1] == "No outcome"
