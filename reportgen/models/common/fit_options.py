"""Options for the steps around a model's fit, which the pipeline carries out."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from reportgen.options import Options, Share

Recalibrate = Literal["logistic", "isotonic"]
TuneBy = Literal["log_loss", "brier", "auc"]


class Balance(Options):
    method: Literal["undersample", "oversample"]
    """Whether to leave out cases of the commoner outcome, or to repeat those of the rarer one."""
    event_share: Share = 0.5
    """The share of events to reach."""


def _spelled_out(value: object) -> object:
    """Expand a bare method name, such as "undersample", into a table of options."""
    return {"method": value} if isinstance(value, str) else value


Balancing = Annotated[
    Balance, BeforeValidator(_spelled_out, json_schema_input_type=Balance | Literal["undersample", "oversample"])
]
