"""The rules of disclosure hold, and the profile and the shared files follow them."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from commands import HTML, run, working_folder, write_spec  # noqa: F401
from helpers import cases, notes, rows, spec

import reportgen
from reportgen import disclosure
from reportgen.api import job
from reportgen.disclosure import (
    are_categories,
    count_individuals,
    look_personal,
    person_codes,
    printable,
    private,
    quote_cell,
)
from reportgen.errors import ReportgenError, input_error, quote

FULL_NAMES = ["Jane Doe", "Wei Chen", "Amara Okafor", "José García", "Tom West", "Ann Lee", "Raj Patel", "Eva Novak"]
FIRST_NAMES = [name.split()[0].lower() for name in FULL_NAMES]
PERSONAL = [
    ("borrower", [f"Person{number:02} Smith" for number in range(40)]),
    ("x7", FULL_NAMES),
    ("x7", [", ".join(name.upper().split()[::-1]) for name in FULL_NAMES]),
    ("LoanOfficer", FIRST_NAMES),
    ("branch_manager", FULL_NAMES),
    ("customer_id", [f"C{number:02}" for number in range(12)]),
    ("channel", [f"{name}@example.org" for name in FIRST_NAMES]),
    ("x7", [f"ACC-{number:05}" for number in range(12)]),
    ("x7", [f"555-010-{number:04}" for number in range(8)]),
    ("officer", FULL_NAMES[:3]),
]
UNCLEAR = [
    ("checking_account", ["little", "moderate", "rich"]),
    ("savings account", ["A61", "A62", "A63", "A64", "A65"]),
    ("contact", ["cellular", "telephone"]),
    ("chest_pain", ["Typical Angina", "Atypical Angina", "Non-anginal Pain", "Asymptomatic"]),
    ("x7", FIRST_NAMES),
    ("x7", ["王芳", "李娜"]),
    ("segment", FULL_NAMES),
    ("group", [f"ACC-{number:05}" for number in range(12)]),
]
CATEGORIES = [
    ("home_ownership", ["RENT", "OWN", "MORTGAGE"]),
    ("x7", ["rent", "own", "mortgage"]),
    ("region", ["North East", "East Midlands", "London", "Wales", "Greater Manchester"]),
    ("region_name", ["Bayern", "Hessen", "Sachsen"]),
    ("addr_state", ["CA", "NY", "TX"]),
    ("sub_grade", [f"{letter}{number}" for letter in "ABCDEFG" for number in range(1, 6)]),
    ("x7", ["AAA", "AA+", "BBB-", "Baa2"]),
    ("purpose", ["Debt Consolidation", "Home Improvement", "Credit Card", "Major Purchase"]),
    ("customer", ["new", "existing"]),
    ("x7", ["2023-Q1", "2023-Q2"]),
    ("x7", ["18-25", "26-40", "40+"]),
]


@pytest.mark.parametrize(("heading", "levels"), PERSONAL + UNCLEAR + CATEGORIES)
def test_names_are_told_from_categories(heading, levels):
    assert look_personal(heading, levels) == ((heading, levels) in PERSONAL)
    assert are_categories(heading, levels) == ((heading, levels) in CATEGORIES)


def test_a_rare_level_is_named_only_if_it_is_a_short_code():
    codes, names = ["a", "7", "B2", "AA-", "yes"], ["Li", "JD", "王", "40117", "Mayor"]
    assert printable(codes + names, [4] * 10).tolist() == [True] * 5 + [False] * 5
    assert printable(names, [5] * 5).all()


def test_a_person_counts_once_and_a_hospital_does_not():
    person, count = np.repeat(np.arange(100), 12), np.ones(1200)
    codes = np.select([person < 1, person < 5, person < 10], [0, 1, 2], 3)
    assert count_individuals(codes, 4, count, person_codes(person)).tolist() == [1, 4, 60, 1080]
    hospital = person // 25
    assert person_codes(hospital, np.arange(1200)) is None
    assert person_codes(hospital, person) is person


def profiled(heading, levels, data=None, **options):
    frame = cases(800).assign(**{heading: np.resize(levels, 800)})
    return reportgen.build(spec(data, evaluations={"profile": options, "ranking": {}}), frame)


@pytest.mark.parametrize(("heading", "levels"), [PERSONAL[0], PERSONAL[1], PERSONAL[6], PERSONAL[7], UNCLEAR[4]])
def test_unused_text_is_reviewed_without_its_levels(heading, levels):
    results = profiled(heading, levels)
    assert not [level for level in levels if f'"{level}"' in results.model_dump_json()]
    assert rows(results, "evaluations.profile.features", feature=heading).summary.item().endswith("levels, not shown")
    assert f"may name people: {heading}." in notes(results)


@pytest.mark.parametrize(
    "listing",
    [{"data": {"categorical": ["x7"]}}, {"data": {"features": ["x7"]}}, {"features": ["x7"]}, {"crosstabs": ["x7"]}],
)
def test_the_spec_can_ask_for_a_column_s_levels(listing):
    results = profiled("x7", FULL_NAMES, **listing)
    assert set(rows(results, "evaluations.profile.distributions", feature="x7").bin) == set(FULL_NAMES)


def test_unused_categories_are_described():
    heading, levels = CATEGORIES[2]
    assert set(rows(profiled(heading, levels), "evaluations.profile.distributions", feature=heading).bin) == set(levels)


def test_one_person_s_amount_is_no_percentile_and_no_code():
    person = np.arange(600) // 12
    income = np.where(person == 0, 7_654_321, 20_000 + 137 * person)
    results = reportgen.build(
        spec({"group": "who"}, evaluations={"profile": {}}), cases(600).assign(who=person, income=income)
    )
    assert "income is about 7,650,000 in 12 cases, while" in notes(results)
    assert rows(results, "evaluations.profile.features", feature="income").p99.item() < 27_000


def test_an_exception_shows_its_cells_also_after_a_worker_raised_it():
    error = pickle.loads(pickle.dumps(input_error("line 9", f"found {quote_cell('Jane Doe')}, which is odd.")))
    assert str(error) == 'line 9: found "Jane Doe", which is odd.'
    assert [*error.problems[0]] == ["line 9", 'found "Jane Doe", which is odd.']
    assert disclosure.shareable(error.marked) == "line 9: found (withheld), which is odd."


@pytest.mark.usefixtures("working_folder")
@pytest.mark.parametrize(
    "error", [KeyError("Jane Doe"), OSError("bad row Jane Doe"), ReportgenError(f"it failed: {private('Jane Doe')}")]
)
def test_other_failures_are_shown_and_not_shared(error, monkeypatch):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(job, "build_pack", fail)
    built = run("build", write_spec(), *HTML, "--junit", "junit.xml", "--summary", "summary.md")
    assert built.exit_code == 3 and "Jane Doe" in built.output and "\ufdd0" not in built.output
    assert not [name for name in ("junit.xml", "summary.md") if b"Jane" in Path(name).read_bytes()]


@pytest.mark.parametrize(
    "end", ["a.csv;jsessionid=secret", "a.csv%3Bjsessionid=secret", "(S(secret))/a.csv", "a?k=secret"]
)
def test_a_quoted_address_loses_its_session(end):
    assert "secret" not in quote(f"https://example.org/{end}")
