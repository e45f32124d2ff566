"""The base of models whose own output needs calibrating before it is a risk."""

from typing import Self

from reportgen.data.rows import Rows
from reportgen.models.base import FittedModel, Predictor
from reportgen.stats.estimates import Floats


class CalibratedModel(FittedModel):
    """The pipeline calibrates such a model on predictions for training cases that it did not learn from."""

    @property
    def needs_calibration(self) -> bool:
        """Whether its probabilities are biased even after Bayes' rule has undone any balancing.

        That rule assumes a model that neither overfits the balanced rows nor shrinks towards their event rate.
        """
        return self.balance is not None

    @property
    def oversampled(self) -> bool:
        return self.balance is not None and self.balance.method == "oversample"

    def held_out(self, predictor: Predictor, rows: Rows, seed: int) -> tuple[Floats, Rows] | None:
        """Return held-out predictions that need no refit, and their rows. With None the pipeline cross-validates."""
        return None

    def quicker(self) -> Self:
        """Return the model to cross-validate in its place, which must have the same bias."""
        return self
