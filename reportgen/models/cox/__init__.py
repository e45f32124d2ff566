"""Cox's proportional hazards model, as a predictor of the event by the horizon."""

from reportgen.models.cox.model import Cox

__all__ = ["Cox"]
