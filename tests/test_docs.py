"""The manual's examples run, and its reference is current."""

import re
import runpy
from pathlib import Path

import pytest
from helpers import ROOT

import reportgen
from reportgen.demo import loan_book


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[1]


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = loan_book()
    book["default"] = book.pop("outcome").map({"default": 1, "repaid": 0})
    book["pd"] = 1 / (1 + 30 * 2 ** ((book.pop("points") - 600) / 20))
    book.to_csv("loans.csv", index=False)


def test_the_readme(loans, pango, capsys):
    Path("loans.toml").write_text(example("README.md", "toml"))
    exec(example("README.md", "python"), {})
    assert capsys.readouterr().out.startswith("green")
    assert Path("pack/report.pdf").exists()


def test_the_spec_page(loans):
    Path("loans.toml").write_text(example("docs/spec.md", "toml"))
    results = reportgen.build("loans.toml")
    assert [check.model for check in results.checks] == ["champion", "logit", "probit"]


def test_the_reference_is_current():
    generated = runpy.run_path(ROOT / "docs" / "write_reference.py")["reference"]()
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == generated, "run make docs"
