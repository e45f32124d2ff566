"""The choice among a tree's subtrees, and the complexity table and plot that show it."""

import math
from typing import Literal, NamedTuple

import numpy as np

from reportgen.draft import Draft, rows_of
from reportgen.exhibits import Axis, Chart, Guide, Layer, Panel, TableView, column
from reportgen.models.base import FitContext
from reportgen.stats.estimates import Floats
from reportgen.stats.trees.complexity import Subtrees
from reportgen.stats.trees.tallies import TIE
from reportgen.wording import counted, plain

MOST_ROWS = 12
MOST_WHISKERS = 40


class Pruning(NamedTuple):
    subtrees: Subtrees
    rule: Literal["min", "1se", "none"] | float
    risks: Floats | None = None  # cross-validated
    errors: Floats | None = None
    folds: int = 0

    @property
    def needs_folds(self) -> bool:
        return self.rule in ("min", "1se") and len(self.subtrees.splits) > 1

    @property
    def chosen(self) -> int:
        prices = self.subtrees.prices
        if isinstance(self.rule, float):
            reached = np.flatnonzero(prices <= self.rule * self.subtrees.risks[0] * (1 + TIE))
            return int(reached.min(initial=len(prices) - 1))
        if self.rule == "none" or self.risks is None or self.errors is None:
            return len(prices) - 1
        best = int(np.argmax(self.risks <= self.risks.min() * (1 + TIE) + TIE))
        return best if self.rule == "min" else int(np.argmax(self.risks <= self.risks[best] + self.errors[best]))

    @property
    def price(self) -> float:
        return float(self.subtrees.prices[self.chosen])

    def sentence(self, risk: str, cp: float) -> str:
        splits = self.subtrees.splits
        if self.rule == "none" or (isinstance(self.rule, float) and self.rule <= cp):
            return f"It keeps every split that passes cp = {plain(cp)}."
        how = {
            "min": f"has the least cross-validated {risk}",
            "1se": f"is the smallest within one standard error of the least cross-validated {risk}",
        }.get(str(self.rule)) or f"is the one for cp = {plain(float(self.rule))}"
        return f"Of the subtrees with up to {counted(splits[-1], 'split')}, it {how}."

    def describe(self, draft: Draft, setting: FitContext, risk: str, beside: list[Panel]) -> None:
        prices, splits, risks = self.subtrees
        root, chosen, unknown = risks[0], self.chosen, np.full(len(splits), math.nan)
        held, error = (unknown if each is None else each / root for each in (self.risks, self.errors))
        kept = np.arange(len(splits)) == chosen
        rows = rows_of(
            cp=prices / root, splits=splits, rel_error=risks / root, cv_error=held, cv_std=error, chosen=kept
        )
        extras = rows_of(cv_low=held - error, cv_high=held + error, remark=np.where(kept, "Chosen", ""))
        title = f"Complexity table of {setting.title}"
        table = draft.table("complexity", title, (row | extra for row, extra in zip(rows, extras, strict=True)))
        if len(splits) == 1:
            return
        basis = setting.basis + f", in {self.folds} folds" * bool(self.folds)
        guides = [Guide(label="Chosen tree", x=splits[chosen])]
        if self.folds:
            guides.append(Guide(label="Least, plus one standard error", y=(held + error)[held.argmin()]))
        training = Layer(mark="line", table=table, x="splits", y="rel_error", label="Training", colour=1)
        validated = training.but(y="cv_error", label="Cross-validated", colour=0, interval=("cv_low", "cv_high"))
        marks = ["points"] if len(splits) <= MOST_WHISKERS else ["band", "line"]
        panel = Panel(
            title="Complexity",
            x=Axis(label="Splits", format="points", low=-splits[-1] / 40, high=splits[-1] * 1.025),
            y=Axis(label=f"Relative {risk}", format="ratio" if np.ptp(risks) > root / 10 else "index"),
            layers=[training, *(validated.but(mark=mark) for mark in marks if self.folds)],
            guides=guides,
        )
        caption = f"Complexity{' and feature importance' * bool(beside)} of {setting.title}"
        draft.show(Chart(caption=caption, basis=basis, panels=[panel, *beside]))
        # The chosen subtree and its neighbours, among others from the root to the whole tree.
        near = np.clip([chosen - 1, chosen, chosen + 1], 0, len(splits) - 1)
        spaced = np.linspace(0, len(splits) - 1, MOST_ROWS - len(near)).round().astype(int)
        shown = np.union1d(near, spaced) if len(splits) > MOST_ROWS else np.arange(len(splits))
        cut = f" These are {len(shown)} of {len(splits):,} subtrees; all are in tables/{table}.csv."
        draft.show(
            TableView(
                caption=title,
                basis=basis,
                table=table,
                where={"splits": splits[shown].tolist()},
                index=[column("splits", "Splits", "count")],
                columns=[
                    column("cp", "cp", "significant"),
                    column("rel_error", f"Training {risk}", "fine"),
                    column("cv_error", "Cross-validated", "fine"),
                    column("cv_std", "Std. error", "fine"),
                    column("remark", ""),
                ],
                footnote=f"The {risk} is relative to that of the root alone." + cut * (len(shown) < len(splits)),
            )
        )
