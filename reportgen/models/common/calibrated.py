"""The base of models whose own output needs calibrating after balancing."""

from reportgen.models.base import FittedModel


class CalibratedModel(FittedModel):
    """A model that stays biased when Bayes' rule has undone its balancing, so the pipeline calibrates it.

    That rule assumes a model that neither overfits the balanced rows nor shrinks towards their event rate.
    """

    @property
    def needs_calibration(self) -> bool:
        return self.balance is not None

    @property
    def oversampled(self) -> bool:
        return self.balance is not None and self.balance.method == "oversample"
