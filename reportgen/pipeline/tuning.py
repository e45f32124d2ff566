"""Chooses among a grid of a model's options by cross-validation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.data.rows import Rows
from reportgen.data.samples.folds import fold_indices
from reportgen.draft import Draft
from reportgen.errors import quote
from reportgen.exhibits import Column, TableView, column
from reportgen.models.base import CannotFit
from reportgen.models.common.fit_options import TuneBy
from reportgen.stats import calibration, discrimination
from reportgen.stats.estimates import Floats
from reportgen.stats.fold_means import mean_over_folds
from reportgen.stats.scores import ScoreTable
from reportgen.wording import counted, join_words, upper_first

MEASURES: dict[TuneBy, tuple[str, Callable[[ScoreTable], Any]]] = {
    "log_loss": ("log-loss", calibration.log_loss),
    "brier": ("Brier score", calibration.brier),
    "auc": ("AUC", discrimination.auc),
}
METHOD = (
    "Every combination of the listed options is cross-validated on the same folds of the training rows, repeating "
    "the binning, choice of features and balancing in each. A figure is the mean over folds, weighted by their size. "
    "The best combination, or the first of equals, is then fitted on all the training rows."
)


@dataclass(frozen=True)
class TuningResults:
    """The cross-validated figures of each setting, which is one combination of the tuned options."""

    settings: list[dict[str, Any]]
    by: TuneBy  # the measure that decides which setting is best
    means: dict[TuneBy, Floats]  # measure -> each setting's mean over the folds
    errors: Floats  # the standard errors of the deciding measure
    folds: int

    @classmethod
    def of(
        cls, settings: list[dict[str, Any]], by: TuneBy, predictions: Sequence[Floats], rows: Rows
    ) -> "TuningResults":
        """Measure each setting's out-of-fold predictions. Raises CannotFit if the deciding measure is undefined."""
        held = [indices for _, indices in fold_indices(rows)]

        def measured(risk: Floats) -> list[list[float]]:
            tables = [
                ScoreTable.of(risk[fold], rows.outcome[fold], rows.count[fold], rows.weight[fold]) for fold in held
            ]
            return [[statistic(table).value for table in tables] for _, statistic in MEASURES.values()]

        values = np.array([measured(risk) for risk in predictions])  # setting, measure, fold
        means, errors = mean_over_folds(values, np.array([rows.mass[fold].sum() for fold in held]))
        deciding = list(MEASURES).index(by)
        if np.isnan(means[:, deciding]).all():
            raise CannotFit('no fold holds both outcomes, so the AUC cannot choose. Set tune_by = "log_loss".')
        return cls(settings, by, dict(zip(MEASURES, means.T, strict=True)), errors[:, deciding], len(held))

    @property
    def best(self) -> int:
        """The index of the best setting, or of the first of equals."""
        return discrimination.first_best(self.means[self.by] * (1 if self.by == "auc" else -1))

    def describe(self, draft: Draft, title: str, basis: str) -> None:
        """Add the table of settings tried to the model's section, and a sentence that names the best."""
        draft.methods["Tuning"] = METHOD
        label = MEASURES[self.by][0]
        chosen = join_words([f"{key} = {quote(value)}" for key, value in self.settings[self.best].items()])
        tried = counted(len(self.settings), "setting")
        draft.lead += f" Of {tried} tried, {chosen} had the best cross-validated {label}."
        remarks = {self.best: "Chosen"}
        rows = [
            {key: value if isinstance(value, int | float | str) else quote(value) for key, value in setting.items()}
            | {f"cv_{name}": means[index] for name, means in self.means.items()}
            | {"cv_std": self.errors[index], "chosen": index == self.best, "remark": remarks.get(index, "")}
            for index, setting in enumerate(self.settings)
        ]
        sign = -1 if self.by == "auc" else 1
        rows.sort(key=lambda row: (not row["chosen"], np.nan_to_num(sign * row[f"cv_{self.by}"], nan=math.inf)))
        others = [name for name in MEASURES if name != self.by]

        def shown(name: TuneBy) -> Column:
            return column(f"cv_{name}", upper_first(MEASURES[name][0]), "index" if name == "auc" else "fine")

        draft.show(
            TableView(
                caption=f"Settings tried for {title}, best first",
                basis=f"{basis}, in {self.folds} folds",
                table=draft.table("trials", f"Settings tried for {title}", rows),
                index=[column(key, key) for key in self.settings[0]],
                columns=[
                    shown(self.by),
                    column("cv_std", "Std. error", "fine"),
                    *map(shown, others),
                    column("remark", ""),
                ],
            )
        )
