"""Another package adds a kind through an entry point, exactly as the docs show."""

import re
import sys

import pytest
from helpers import ROOT, cases, problem, spec, value
from pytest import approx

import reportgen
from reportgen.errors import ReportgenError
from reportgen.runtime import registry


@pytest.fixture
def plugin(tmp_path, monkeypatch, request):
    """The manual's example. A test's parameter is some text of it, and what to put in its place."""
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "adding-a-kind.md").read_text(), re.DOTALL)[1]
    (tmp_path / "house_rules.py").write_text(source.replace(*getattr(request, "param", ("", ""))))
    metadata = tmp_path / "house_rules-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: house-rules\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[reportgen.evaluations]\nhigh_risk = house_rules:HighRisk\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry.kinds.cache_clear()
    yield
    sys.modules.pop("house_rules", None)
    registry.kinds.cache_clear()


def test_a_registered_evaluation_is_run_checked_and_shown(plugin, tmp_path):
    frame, checks = cases(), {"few": {"metric": "high_risk_share", "red_above": 0.01}}
    document = spec(evaluations={"high_risk": {"above": 0.4}}, checks=checks)
    results = reportgen.build(document, frame, tmp_path / "pack", formats=["html"])
    assert value(results, "high_risk_share") == approx((frame.p > 0.4).mean())
    assert results.status == "red"
    assert "High-risk cases" in (tmp_path / "pack" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("plugin", [("high_risk_share", "auc"), ("high_risk_share", "psi")], indirect=True)
def test_a_kind_cannot_give_a_metric_another_meaning(plugin):
    said = problem(spec(split={"kind": "random"}, evaluations={"stability": {}, "high_risk": {}}), cases())
    assert re.match(r'evaluations.high_risk: its kind declares the metric "(auc|psi)" as "High-risk share"', said)


@pytest.mark.parametrize("plugin", [('column("high_risk_share"', 'column("high_risk_shar"')], indirect=True)
def test_a_mistyped_column_in_an_exhibit_is_an_error(plugin):
    with pytest.raises(ReportgenError, match=r'found "high_risk_shar";.*Did you mean "high_risk_share"'):
        reportgen.build(spec(evaluations={"high_risk": {}}), cases())
