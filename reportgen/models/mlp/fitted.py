"""A trained network, and its section of the report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from reportgen.draft import Draft
from reportgen.exhibits import Facts
from reportgen.features.matrices import DECIMALS, Scaled
from reportgen.models.base import FitContext
from reportgen.models.common.linear.coefficients import note_encoding
from reportgen.models.mlp.curves import History
from reportgen.stats.estimates import Floats, logistic
from reportgen.stats.network import Network
from reportgen.wording import counted, join_words, number, plain

if TYPE_CHECKING:
    from reportgen.models.mlp.options import Mlp

METHOD = (
    "Fully connected layers lead to one output, the log-odds of the event. Adam minimises the mean log-loss, plus any "
    "L2 penalty on the hidden layers' weights, over shuffled batches, starting from Glorot's uniform weights. Numbers "
    "are scaled, and each level of a category gets an indicator, as learned from the training rows; a missing number "
    "takes their median and an indicator. The validation share is drawn from the training rows at random, by outcome "
    "and with groups kept whole; the weights are not trained on it. Each curve is measured on at most 10,000 cases. A "
    "network is said to overfit when its validation loss, averaged over a twentieth of the epochs, ends more than 2% "
    "above its lowest. After training, the output's bias is set so that the mean prediction is the event rate."
)
SUREST = 30  # log-odds, beyond which a probability would round to 1
ACTIVATIONS = {"relu": "ReLU", "tanh": "tanh", "sigmoid": "sigmoid"}


@dataclass(frozen=True)
class FittedNetwork:
    options: "Mlp"
    matrix: Scaled
    network: Network  # in double precision, so that equal cases tie
    batch: int
    history: History

    def predict(self, frame: pd.DataFrame) -> Floats:
        return logistic(self.network.log_odds(self.matrix(frame)).round(DECIMALS).clip(-SUREST, SUREST))

    def describe(self, draft: Draft, setting: FitContext) -> None:
        options, history = self.options, self.history
        if not history.figures:
            draft.lead = "A network without features: every case gets the same probability."
            return
        draft.methods["Neural networks"] = METHOD
        draft.table("history", f"Loss and accuracy of {setting.title} by epoch", history.rows(setting.name))
        units = join_words([f"{size:,}" for size in options.layers])
        hidden = f"{counted(len(options.layers), 'hidden layer')} of {units} {ACTIVATIONS[options.activation]} units"
        features = counted(len(self.matrix.encoding.features), "feature")
        draft.lead = (
            f"A network on {features}, with {hidden if options.layers else 'no hidden layer'}. {self._course()}"
        )
        penalties = [f"L2 of {plain(options.l2)}"] * bool(options.l2)
        penalties += [f"dropout of {number(options.dropout, 'step')}"] * bool(options.dropout)
        scaling = {"standard": "standardised", "minmax": "scaled from 0 to 1"}[options.scaling]
        facts = {
            "Inputs": f"{self.matrix.width:,}, with numbers {scaling}",
            "Parameters": number(len(self.network.parameters), "count"),
            "Regularisation": join_words(penalties + ["early stopping"] * history.stopping) or "none",
            "Training": f"Adam at a rate of {plain(options.learning_rate)}, in batches of {self.batch:,}",
            "Learned from": counted(history.cases[0], "case"),
            "Validation share": counted(history.cases[1], "case") if len(history.cases) > 1 else "none",
        }
        draft.show(Facts(items=list(facts.items())))
        if history.overfits:
            advice = "Regularise it with l2 or dropout, or set early_stopping = true."
            draft.note(f"{setting.title} overfits: its validation loss rises with training. {advice}", "warning")
        if options.validation and len(history.cases) == 1:
            draft.note("The training rows are too few to spare a validation share, so the network learned from all.")
        note_encoding(draft, setting, self.matrix.encoding)

    def _course(self) -> str:
        loss, epochs = self.history.validation_loss, counted(len(self.history.figures), "epoch")
        if not len(loss):
            return f"It was trained for {epochs}."
        lowest = f"{number(loss.min(), 'index')} in epoch {loss.argmin() + 1:,}"
        if self.history.stopping:
            return (
                f"Training stopped after {epochs}, and the weights are those of the lowest validation loss, {lowest}."
            )
        return f"After {epochs} its validation loss is {number(loss[-1], 'index')}; the lowest was {lowest}."
