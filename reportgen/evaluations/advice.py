"""Customary limits. They are shown to the reader, and never fail a build."""

from dataclasses import dataclass

from reportgen.evaluations.evidence import Scored
from reportgen.results import Check, Status
from reportgen.stats.estimates import Estimate

_LEVELS: tuple[Status, ...] = ("green", "amber", "red")
SIGNIFICANCE = (0.05, 0.01)


@dataclass(frozen=True)
class Custom:
    """A departure must be both large and significant, after Bonferroni's allowance for the family's tests."""

    metric: str
    label: str
    sizes: tuple[float, float]  # of an amber and a red departure
    wording: str  # of the limits, with a place for each size

    def judge(
        self, scored: Scored, estimate: Estimate, size: float, p_value: float, tests: int, fault: str, facts: str
    ) -> Check:
        by_size = sum(size >= limit for limit in self.sizes)
        by_significance = sum(p_value * tests < level for level in SIGNIFICANCE)
        status = _LEVELS[min(by_size, by_significance)]
        text = f"{'no clear fault' if status == 'green' else fault}, with {facts}"
        if not estimate.defined:
            status, text = "not evaluable", f"{self.label} is not evaluable, because {estimate.reason}"
        return Check(
            name=self.metric,
            metric=self.metric,
            model=scored.model,
            sample=scored.sample.name,
            value=estimate.value if estimate.defined else None,
            limits=self.wording.format(*self.sizes),
            p_value=p_value if estimate.defined else None,
            status=status,
            text=f"{scored.subject}: {text}.",
        )
