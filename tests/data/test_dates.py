"""Dates in every reader, and the dates that have two readings."""

import datetime

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from sources import listed, opened

from reportgen.errors import InputError

DAY = pd.Timestamp("2024-08-15")
DAYS_FROM_1960 = (DAY - pd.Timestamp("1960-01-01")).days
SECONDS_FROM_1582 = (DAY.date() - datetime.date(1582, 10, 14)).days * 86_400
TWO_YEARS = pd.date_range("2022-01-01", "2023-12-31", freq="5D")
BIRTHS = pd.date_range("1940-03-05", "2003-01-01", freq="401D")


def dates(cells, **options):
    return listed(opened(pd.DataFrame({"y": 0, "d": list(cells)}), date="d", **options).get("d"))


def formatted(path, formats, number):
    """Return what is read from a column in each of these formats that holds the number and a missing value."""
    write = {".xpt": pyreadstat.write_xport, ".dta": pyreadstat.write_dta, ".sav": pyreadstat.write_sav}[path.suffix]
    names = {f"d{index}": each for index, each in enumerate(formats.split())}
    write(pd.DataFrame({"y": [0, 1]} | {name: [number, None] for name in names}), path, variable_format=names)
    columns = opened(path)
    return {each: listed(columns.get(name)) for name, each in names.items()}


@pytest.mark.parametrize(
    ("suffix", "formats", "number", "expected"),
    [
        (".xpt", "DATE9. MONYY7. YYQ6. YYQRS. YYMMN6. YYMON7. MMYYD7. YYMMDDC10. WORDDATE18.", DAYS_FROM_1960, DAY),
        (".xpt", "JULIAN7. YEAR4. WEEKV. NLDATE20. EURDFDD10. E8601DA10. MINGUO.", DAYS_FROM_1960, DAY),
        (".xpt", "DATETIME20. DTDATE9. DTMONYY7. E8601DN10. E8601DZ. NLDATM30.", DAYS_FROM_1960 * 86_400 + 86_399, DAY),
        (".xpt", "DATE9.", -1, pd.Timestamp("1959-12-31")),
        (".xpt", "BEST12. COMMA10.2 DOLLAR8.", 23_528, 23_528),
        (".xpt", "TIME8.", 3_661, "01:01:01"),
        (".sav", "DATE11 ADATE10 EDATE10 SDATE10 JDATE7 MOYR8 QYR8 WKYR10 DATETIME20", SECONDS_FROM_1582, DAY),
        (".sav", "WKDAY3 MONTH3 F8.2", 3, 3),
        (".dta", "%td %tdDD/NN/CCYY %-tdMon_dd,_CCYY %d %dD_m_Y", DAYS_FROM_1960, DAY),
        (".dta", "%tc %tcDDmonCCYY_HH:MM", DAYS_FROM_1960 * 86_400_000, DAY),
        (".dta", "%tC", (DAYS_FROM_1960 + 1) * 86_400_000 + 26_000, DAY),  # 27 leap seconds make this 23:59:59
        (".dta", "%9.0g %tg", 775, 775),
    ],
)
def test_the_formats_of_sas_stata_and_spss(tmp_path, suffix, formats, number, expected):
    assert formatted(tmp_path / f"a{suffix}", formats, number) == {each: [expected, None] for each in formats.split()}


@pytest.mark.parametrize("unit", ["tw", "tm", "tq", "th", "ty"])
def test_statas_longer_periods_are_those_that_pandas_reads(tmp_path, unit):
    frame = pd.DataFrame({"y": 0, "d": [*BIRTHS, pd.Timestamp("2024-12-31"), pd.NaT]})
    frame.to_stata(tmp_path / "a.dta", convert_dates={"d": unit}, write_index=False)
    assert listed(opened(tmp_path / "a.dta").get("d")) == listed(pd.read_stata(tmp_path / "a.dta").d)


def test_an_impossible_date_stops_only_a_spec_that_uses_it(tmp_path):
    pyreadstat.write_dta(pd.DataFrame({"y": [1], "d": [1e12]}), tmp_path / "a.dta", variable_format={"d": "%td"})
    columns = opened(tmp_path / "a.dta")
    assert list(columns.get("y")) == ["1"]
    with pytest.raises(InputError, match="outside the years"):
        columns.get("d")


@pytest.mark.parametrize(
    "cell",
    [
        *["20240815.0", 20240815.0, "20240815103000", "20240815T103000", "2024AUG15", "2024-08-15-10.30.00.000000"],
        *["15-AUG-24 10.30.00.000000 AM", "15-AUG-24 10.30.00.000000000 PM +01:00", "15-AUG-24 10.30.00 EUROPE/LONDON"],
        *["15.08.2024 10.30.00", "Aug 15 2024 10:30:00:000AM", "2024-08-15 10:30:00 +0200 CEST"],
    ],
)
def test_dates_as_databases_and_pandas_write_them(cell):
    assert dates([cell]) == [DAY]


@pytest.mark.parametrize(
    ("days", "style"),
    [
        (pd.date_range("2022-01-01", periods=24, freq="MS"), "%y-%m-%d"),
        (pd.date_range("2022-01-01", periods=24, freq="ME"), "%y/%m/%d"),
        (pd.date_range("2002-01-01", periods=280, freq="MS"), "%y-%m-%d"),
        (pd.date_range("2022-01-01", periods=24, freq="MS"), "%y-%b-%d"),
        (TWO_YEARS, "%y.%m.%d"),
        (TWO_YEARS, "%y-%b-%d"),
        (TWO_YEARS[4:6], "%y-%m-%d"),
    ],
)
def test_a_short_year_that_may_lead_needs_the_order(days, style):
    with pytest.raises(InputError, match=r"Set data\.date_order"):
        dates(days.strftime(style))
    assert dates(days.strftime(style), date_order="ymd") == list(days)


@pytest.mark.parametrize("style", ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d%b%y"])
@pytest.mark.parametrize("days", [TWO_YEARS, pd.date_range("1995-01-01", periods=300, freq="ME")], ids=["days", "ends"])
def test_a_short_year_that_clearly_comes_last_does_not(days, style):
    assert dates(days.strftime(style)) == list(days)


def test_one_impossible_day_does_not_turn_the_order_round():
    with pytest.raises(InputError, match='"31/02/23", which is not a date'):
        dates([*TWO_YEARS.strftime("%d/%m/%y"), "31/02/23"])


@pytest.mark.parametrize("style", ["%d-%b-%y", "%d/%m/%y", "%y-%m-%d"])
def test_a_year_that_could_be_in_either_century_needs_the_latest_year(style):
    with pytest.raises(InputError, match=r"1900s or the 2000s\. Set data\.latest_year"):
        dates(BIRTHS.strftime(style))
    assert dates(BIRTHS.strftime(style), latest_year=2025) == list(BIRTHS)


def test_each_column_may_have_its_own_latest_year():
    frame = pd.DataFrame({"y": [0], "born": ["05-Mar-45"], "matures": ["05-Mar-45"]})
    columns = opened(frame, latest_year={"Born": 2025, "matures": 2070})
    assert [columns.get(name)[0].year for name in ("born", "matures")] == [1945, 2045]


def test_a_date_in_data_missing_is_missing_in_any_spelling():
    assert dates(["15/08/2024", "31/12/9999"], missing=["9999-12-31"]) == [DAY, None]


@pytest.mark.parametrize("style", ["%d/%m/%Y", "%m/%d/%y"])
def test_dates_that_excel_half_swapped_are_refused(tmp_path, style):
    def read(swapping):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
            tab = book.add_worksheet()
            tab.write_row(0, 0, ["y", "d"])
            for row, day in enumerate(TWO_YEARS, 1):
                if swapping:
                    cell = datetime.date(day.year, day.day, day.month) if day.day <= 12 else day.strftime(style)
                else:
                    cell = day.date() if row % 2 else day.strftime(style)
                tab.write_row(row, 0, [0, cell])
        return listed(opened(tmp_path / "a.xlsx").get("d"))

    with pytest.raises(InputError, match="day and month may have been swapped"):
        read(swapping=True)
    assert read(swapping=False) == list(TWO_YEARS)
