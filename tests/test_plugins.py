"""Another package adds a kind through an entry point, exactly as the docs show."""

import re

import pytest
from helpers import ROOT, cases, spec, value
from pytest import approx

import reportgen
from reportgen import registry


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "adding-a-kind.md").read_text(), re.DOTALL)[1]
    (tmp_path / "house_rules.py").write_text(source)
    metadata = tmp_path / "house_rules-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: house-rules\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[reportgen.evaluations]\nhigh_risk = house_rules:HighRisk\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry.kinds.cache_clear()
    yield
    registry.kinds.cache_clear()


def test_a_registered_evaluation_is_run_checked_and_shown(plugin, tmp_path):
    frame, checks = cases(), {"few": {"metric": "high_risk_share", "red_above": 0.01}}
    document = spec(evaluations={"high_risk": {"above": 0.4}}, checks=checks)
    results = reportgen.build(document, frame, tmp_path / "pack", formats=["html"])
    assert value(results, "high_risk_share") == approx((frame.p > 0.4).mean())
    assert results.status == "red"
    assert "High-risk cases" in (tmp_path / "pack" / "report.html").read_text(encoding="utf-8")
