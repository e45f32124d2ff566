"""The network's options, and its training."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from reportgen.data.cases import expand_counts
from reportgen.data.rows import Rows
from reportgen.draft import Draft
from reportgen.features.matrices import Scaled, Scaling
from reportgen.models.base import CannotFit, FittedModel, Predictor
from reportgen.models.common.holdout import set_aside
from reportgen.models.common.linear.design import check_size
from reportgen.models.mlp.curves import Examples, History, compare_networks
from reportgen.models.mlp.fitted import FittedNetwork
from reportgen.stats.network import Activation, Adam, Network, dropout_factors

MOST_PARAMETERS = 5_000_000
MOST_MONITORED = 10_000  # rows of each curve
LEAST_BATCHES, SMALLEST_BATCH, LARGEST_BATCH = 32, 16, 256


class Mlp(FittedModel):
    """A feed-forward neural network, trained by Adam on the log-loss."""

    layers: list[Annotated[int, Field(ge=1, le=4096)]] = Field(default=[32, 16], max_length=32)
    """The number of units in each hidden layer."""
    activation: Activation = "relu"
    """The hidden units' activation function."""
    l2: float = Field(default=0, ge=0, le=1000)
    """The penalty on the sum of the hidden layers' squared weights, added to the mean log-loss as in Keras."""
    dropout: float = Field(default=0, ge=0, le=0.95)
    """The share of each hidden layer's units that is silenced in each training step."""
    learning_rate: float = Field(default=0.001, gt=0, le=1)
    """Adam's step size."""
    batch_size: int | None = Field(default=None, ge=1, le=1_000_000)
    """The cases in each step. The default is 256, and fewer in a sample of under 8,192 cases."""
    epochs: int = Field(default=100, ge=1, le=10_000)
    """The passes through the training rows."""
    validation: float = Field(default=0.1, ge=0, le=0.5)
    """The share of the training rows that is set aside at random, to watch the training."""
    early_stopping: bool | None = None
    """Whether to stop once the validation loss no longer falls, and keep the best epoch's weights. The default is
    true, unless `epochs` is given without `patience`."""
    patience: int = Field(default=10, ge=1, le=10_000)
    """For early stopping: the epochs to wait for a lower validation loss."""
    scaling: Scaling = "standard"
    """How numbers are scaled: to a mean of 0 and a standard deviation of 1, or to run from 0 to 1."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.validation and (self.early_stopping or self.given("patience")):
            raise ValueError("early stopping needs rows to watch; set validation above 0.")
        return self

    @classmethod
    def describe_together(cls, draft: Draft, predictors: dict[str, Predictor], titles: dict[str, str]) -> None:
        histories = {name: each.history for name, each in predictors.items() if isinstance(each, FittedNetwork)}
        compare_networks(draft, histories, titles)

    @property
    def _stops_early(self) -> bool:
        if self.early_stopping is None:
            return bool(self.given("patience")) or not self.given("epochs")
        return self.early_stopping

    def fit(self, rows: Rows, features: list[str], seed: int) -> FittedNetwork:
        random = np.random.default_rng([seed, 5])
        matrix = Scaled.learn(features, rows, self.scaling)
        sizes = [matrix.width, *self.layers, 1]
        check_size(len(rows.count), matrix.width)
        if (size := Network.size(sizes)) > MOST_PARAMETERS:
            raise CannotFit(f"it has {size:,} parameters; allowed: {MOST_PARAMETERS:,}. Use smaller layers.")
        parts = [Examples.of(expand_counts(part), matrix) for part in set_aside(rows, self.validation, seed)]
        network = Network.initial(sizes, self.activation, random)
        # Starting at the event rate saves the epochs that a rare event would spend on finding it.
        network.biases[-1][:] = np.log(rows.odds)
        batch = self.batch_size or min(max(len(parts[0].event) // LEAST_BATCHES, SMALLEST_BATCH), LARGEST_BATCH)
        history = History([], [], 0, stopping=False)
        if features:
            with np.errstate(over="ignore", invalid="ignore"):
                history = self._train(network, parts, batch, random)
            network.centre(*Examples.of(expand_counts(rows), matrix))
        else:
            network.weights[-1][:] = 0
        return FittedNetwork(self, matrix, network.like(network.parameters.astype(float)), batch, history)

    def _train(self, network: Network, parts: Sequence[Examples], batch: int, random: np.random.Generator) -> History:
        watched = [part.take(random.permutation(len(part.event))[:MOST_MONITORED]) for part in parts]
        stopping, figures = self._stops_early and len(parts) > 1, []
        kept, best = 0, network.parameters
        for epoch in self._epochs(network, parts[0], batch, random):
            figures.append([part.performance(network) for part in watched])
            if not np.isfinite(figures[-1]).all():
                raise CannotFit(f"its training diverged in epoch {epoch:,}. Lower learning_rate.")
            if not stopping:
                kept = epoch
            elif not kept or figures[-1][1][0] < figures[kept - 1][1][0]:
                kept, best = epoch, network.parameters.copy()
            elif epoch - kept >= self.patience:
                break
        network.parameters[:] = best
        return History(figures, [len(part.event) for part in parts], kept, stopping)

    def _epochs(self, network: Network, examples: Examples, batch: int, random: np.random.Generator) -> Iterator[int]:
        """Trains in place, and pauses after each epoch."""
        gradient = network.like(np.zeros_like(network.parameters))
        adam = Adam(network.parameters, self.learning_rate)
        for epoch in range(1, self.epochs + 1):
            # Equal batches, since a last one of a few cases would end the epoch on a noisy step.
            for places in np.array_split(random.permutation(len(examples.event)), -(-len(examples.event) // batch)):
                inputs, event, weight = examples.take(places)
                kept = dropout_factors(len(places), self.layers, self.dropout, random) if self.dropout else []
                network.write_gradient(gradient, inputs, event, weight / len(places), self.l2, kept)
                adam.step(gradient.parameters)
            yield epoch
