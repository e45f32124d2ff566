"""Prepares the training rows for the elastic net's solver."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.data.rows import Rows
from reportgen.features.encoding import Encoding
from reportgen.models.base import CannotFit
from reportgen.models.common.linear.design import check_size, design_matrix, linear_predictors
from reportgen.models.common.linear.response import Response
from reportgen.models.common.linear.standardising import centre_and_scale
from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.families import MeanFamily
from reportgen.stats.penalised import PenalisedFits
from reportgen.stats.penalised_losses import LogisticLoss, Loss, MeanLoss, MultinomialLoss
from reportgen.workers import in_threads


@dataclass(frozen=True)
class Problem:
    """The training rows, with their standardised design and their loss."""

    rows: Rows
    loss: Loss
    design: Floats
    centre: Floats  # each column's mean before it was standardised
    std: Floats

    @classmethod
    def of(cls, encoding: Encoding, rows: Rows, response: Response) -> "Problem":
        family, outcome = response.family, response.outcome(rows)
        loss: Loss
        if not isinstance(family, MeanFamily):
            loss = MultinomialLoss(outcome, len(response.present))
        elif response.is_amount:
            loss = MeanLoss(family, outcome, response.offsets(rows))
        else:
            loss = LogisticLoss(family, outcome, response.offsets(rows), equal_weights=not np.ptp(rows.mass))
        design = design_matrix(encoding, rows.frame)
        check_size(len(design), loss.predictors * design.shape[1])
        centre, std = centre_and_scale(design, rows.mass / rows.mass.sum())
        return cls(rows, loss, design, centre, std)

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return int(self.loss.predictors * self.design.shape[1])

    def fits(self, left_out: list[int | None], l1_ratio: float) -> PenalisedFits:
        """Start a fit without each of these folds. None leaves out no row."""
        rows, outcome = self.rows, self.loss.outcome
        mass = np.stack([rows.mass if fold is None else rows.mass * (rows.fold != fold) for fold in left_out])
        if any(((outcome == outcome[used.argmax()]) | ~used).all() for used in mass > 0):
            raise CannotFit(
                "its rows are too few to cross-validate: without one fold, an outcome is gone. "
                "Give penalty as a number."
            )
        run = partial(in_threads, rows=len(self.design))
        return PenalisedFits(self.design, self.loss, mass / mass.sum(axis=1, keepdims=True), l1_ratio, run)

    def held_out(self, fold: int, coefficients: Floats, ties: bool = True) -> tuple[Ints, Floats]:
        """Return a fold's row indices, and their linear predictors under each row of `coefficients`.

        Without `ties`, equal cases may differ by round-off, which is quicker and harms only a ranking.
        """
        held_out = np.flatnonzero(self.rows.fold == fold)
        columns, matrix = self.design.T.take(held_out, axis=1), coefficients.reshape(-1, self.design.shape[1])
        linear = linear_predictors(columns.T, matrix) if ties else matrix @ columns
        return held_out, linear.reshape(len(coefficients), self.loss.predictors, -1)

    def mean(self, values: Floats, rows: Ints) -> Floats:
        """Return the weighted mean over the last axis of `values`, which holds these rows."""
        return np.asarray(values @ self.rows.mass[rows] / self.rows.mass[rows].sum())

    def in_own_units(self, standardised: Floats) -> Floats:
        """Return the coefficients of the columns as they were. As in glmnet, the intercepts of classes add up to 0."""
        matrix = standardised.reshape(self.loss.predictors, -1) / self.std
        matrix[:, 0] -= matrix[:, 1:] @ self.centre[1:]
        if len(matrix) > 1:
            matrix[:, 0] -= matrix[:, 0].mean()
        return matrix.ravel()
