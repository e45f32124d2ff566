"""A trained network, which predicts and writes its section of the report."""

from dataclasses import dataclass

import pandas as pd

from reportgen.draft import Draft
from reportgen.exhibits import Facts
from reportgen.features.matrices import DECIMALS, Scaled
from reportgen.models.base import FitContext
from reportgen.models.common.linear.coefficients import note_encoding
from reportgen.models.mlp.curves import History
from reportgen.models.mlp.options import NetworkOptions
from reportgen.stats.estimates import Floats, logistic
from reportgen.stats.network import Network
from reportgen.wording import counted, join_words, number, plain, say

METHOD = (
    "Fully connected layers lead to one output, the log-odds of the {event}. Adam minimises the mean log-loss, plus "
    "any L2 penalty on the hidden layers' weights, over shuffled batches, starting from Glorot's uniform weights. "
    "Numbers are scaled, and each level of a category gets an indicator, as learned from the training rows; a missing "
    "number takes their median and an indicator. The validation share is drawn from the training rows at random, by "
    "outcome and with groups kept whole; the weights are not trained on it. Each curve is measured on at most 10,000 "
    "{cases}. A network is said to overfit when its validation loss, averaged over a twentieth of the epochs, ends "
    "more than 2% above its lowest. After training, the output's bias is set so that the mean prediction is the "
    "{event} rate."
)
MAX_LOG_ODDS = 30  # log-odds are clipped here, so that no probability rounds to 1
ACTIVATIONS = {"relu": "ReLU", "tanh": "tanh", "sigmoid": "sigmoid"}


@dataclass(frozen=True)
class FittedNetwork:
    """A trained network, with the scaling of its inputs and the history of its training."""

    options: NetworkOptions
    matrix: Scaled
    network: Network  # its weights are in double precision, so that equal cases tie
    batch: int
    history: History

    def predict(self, frame: pd.DataFrame) -> Floats:
        return logistic(self.network.log_odds(self.matrix(frame)).round(DECIMALS).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))

    def describe(self, draft: Draft, context: FitContext) -> None:
        options, history = self.options, self.history
        if not history.performance_by_epoch:
            draft.lead = say("A network without features: every {case} gets the same probability.")
            return
        draft.methods["Neural networks"] = say(METHOD)
        draft.table("history", f"Loss and accuracy of {context.title} by epoch", history.rows(context.name))
        units = join_words([f"{size:,}" for size in options.layers])
        hidden = f"{counted(len(options.layers), 'hidden layer')} of {units} {ACTIVATIONS[options.activation]} units"
        features = counted(len(self.matrix.encoding.features), "feature")
        layers = hidden if options.layers else "no hidden layer"
        draft.lead = f"A network on {features}, with {layers}. {self._training_sentence()}"
        regularisers = []
        if options.l2:
            regularisers.append(f"L2 of {plain(options.l2)}")
        if options.dropout:
            regularisers.append(f"dropout of {number(options.dropout, 'step')}")
        if history.early_stopping:
            regularisers.append("early stopping")
        scaling = {"standard": "standardised", "minmax": "scaled from 0 to 1"}[options.scaling]
        facts = {
            "Inputs": f"{self.matrix.width:,}, with numbers {scaling}",
            "Parameters": number(len(self.network.parameters), "count"),
            "Regularisation": join_words(regularisers) or "none",
            "Training": f"Adam at a rate of {plain(options.learning_rate)}, in batches of {self.batch:,}",
            "Learned from": counted(history.cases[0], "case"),
            "Validation share": counted(history.cases[1], "case") if len(history.cases) > 1 else "none",
        }
        draft.show(Facts(items=list(facts.items())))
        if history.overfits:
            advice = "Regularise it with l2 or dropout, or set early_stopping = true."
            draft.note(f"{context.title} overfits: its validation loss rises with training. {advice}", "warning")
        if options.validation and len(history.cases) == 1:
            draft.note("The training rows are too few to spare a validation share, so the network learned from all.")
        note_encoding(draft, context, self.matrix.encoding)

    def _training_sentence(self) -> str:
        """Return a sentence on how long training ran, and on the validation loss that it reached."""
        loss, epochs = self.history.validation_loss, counted(len(self.history.performance_by_epoch), "epoch")
        if not len(loss):
            return f"It was trained for {epochs}."
        lowest = f"{number(loss.min(), 'index')} in epoch {loss.argmin() + 1:,}"
        if self.history.early_stopping:
            return (
                f"Training stopped after {epochs}, and the weights are those of the lowest validation loss, {lowest}."
            )
        return f"After {epochs} its validation loss is {number(loss[-1], 'index')}; the lowest was {lowest}."
