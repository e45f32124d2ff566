"""A feed-forward network with one output, the log-odds of the event: its gradient, and Adam."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from reportgen.stats.estimates import Floats

Activation = Literal["relu", "tanh", "sigmoid"]
BLOCK = 512  # rows whose layers fit in a processor's cache
DROPOUT_STEPS = 2**16
CENTRING_STEPS = 6  # of Newton's method


class Network:
    """All parameters share one vector, so that a step of Adam is a few operations however many layers there are."""

    def __init__(self, sizes: Sequence[int], activation: Activation, parameters: Floats) -> None:
        """`sizes` run from the inputs to the output. The vector holds every layer's weights, then the biases."""
        self.sizes, self.activation, self.parameters = list(sizes), activation, parameters
        ends = np.cumsum([0, *(inputs * units for inputs, units in pairwise(sizes)), *sizes[1:]])
        parts = [parameters[start:stop] for start, stop in pairwise(ends)]
        self.weights = [part.reshape(shape) for part, shape in zip(parts, pairwise(sizes), strict=False)]
        self.biases = parts[len(self.weights) :]
        self.penalised = parameters[: ends[len(self.weights) - 1]]  # the weights of the hidden layers

    def __reduce__(self) -> tuple[type["Network"], tuple[list[int], Activation, Floats]]:
        return Network, (self.sizes, self.activation, self.parameters)

    @staticmethod
    def size(sizes: Sequence[int]) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(sizes))

    @classmethod
    def initial(cls, sizes: Sequence[int], activation: Activation, random: np.random.Generator) -> "Network":
        """Glorot's uniform weights, and no biases."""
        network = cls(sizes, activation, np.zeros(cls.size(sizes), np.float32))
        for weights in network.weights:
            bound = math.sqrt(6 / sum(weights.shape))
            weights[:] = random.uniform(-bound, bound, weights.shape)
        return network

    def like(self, parameters: Floats) -> "Network":
        return Network(self.sizes, self.activation, parameters)

    def _layer(self, place: int, inputs: Floats) -> Floats:
        values = inputs @ self.weights[place]
        values += self.biases[place]
        if place == len(self.weights) - 1:
            return values
        if self.activation == "relu":
            return np.maximum(values, 0, out=values)
        return np.tanh(values, out=values) if self.activation == "tanh" else _sigmoid(values)

    def _slope(self, values: Floats) -> np.ndarray:
        """Of the activation, from its output."""
        if self.activation == "relu":
            return values > 0
        return 1 - values * values if self.activation == "tanh" else values * (1 - values)

    def log_odds(self, inputs: Floats) -> Floats:
        found = np.empty(len(inputs))
        for start in range(0, len(inputs), BLOCK):
            values = inputs[start : start + BLOCK]
            for place in range(len(self.weights)):
                values = self._layer(place, values)
            found[start : start + BLOCK] = values[:, 0]
        return found

    def centre(self, inputs: Floats, event: Floats, weight: Floats) -> None:
        """Makes the mean prediction the event rate, which dropout and the noise of the last steps move it off."""
        log_odds, weight, shift = self.log_odds(inputs), weight.astype(float), 0.0
        for _ in range(CENTRING_STEPS):
            risk = _sigmoid(log_odds + shift)
            shift += float(np.clip(weight @ (event - risk) / (weight @ (risk * (1 - risk)) + 1e-3), -1, 1))
        self.biases[-1] += shift

    def write_gradient(
        self, into: "Network", inputs: Floats, event: Floats, share: Floats, l2: float, kept: Sequence[Floats] = ()
    ) -> None:
        """Of the sum of `share` times log-loss, plus `l2` times the sum of the squared penalised weights.

        `kept` multiplies each hidden layer's output, for dropout.
        """
        passed, slopes = [inputs], []
        for place in range(len(self.weights) - 1):
            values = self._layer(place, passed[-1])
            slopes.append(self._slope(values))
            if kept:
                values *= kept[place]
            passed.append(values)
        error = _sigmoid(self._layer(len(slopes), passed[-1]))
        error[:, 0] -= event
        error[:, 0] *= share
        ones = np.ones(len(inputs), inputs.dtype)
        for place in range(len(slopes), -1, -1):
            np.dot(passed[place].T, error, out=into.weights[place])
            np.dot(ones, error, out=into.biases[place])
            if place:
                error = np.dot(error, self.weights[place].T)
                error *= slopes[place - 1]
                if kept:
                    error *= kept[place - 1]
        if l2:
            into.penalised += 2 * l2 * self.penalised


def _sigmoid(values: Floats) -> Floats:
    """In place, and through tanh, which cannot overflow."""
    values *= 0.5
    np.tanh(values, out=values)
    values += 1
    values *= 0.5
    return values


def dropout_factors(rows: int, sizes: Sequence[int], rate: float, random: np.random.Generator) -> list[Floats]:
    """For each layer, 0 for a dropped unit, and for the others what keeps the mean unchanged."""
    cells, least = rows * sum(sizes), round(rate * DROPOUT_STEPS)
    # Four draws from each 64 random bits, where random floats would cost as much as the rest of the step.
    draws = random.bit_generator.random_raw(cells // 4 + 1).view(np.uint16)[:cells]
    factors = (draws >= least).astype(np.float32)
    factors *= DROPOUT_STEPS / (DROPOUT_STEPS - least)
    ends = rows * np.cumsum([0, *sizes])
    return [factors[start:stop].reshape(rows, -1) for start, stop in pairwise(ends)]


class Adam:
    """Kingma and Ba's optimiser, with their decay rates."""

    FIRST, SECOND, EPSILON = 0.9, 0.999, 1e-7
    NEGLIGIBLE, STEPS_BETWEEN_FLUSHES = 1e-15, 32

    def __init__(self, parameters: Floats, rate: float) -> None:
        self.parameters, self.rate, self.steps = parameters, rate, 0
        self.mean, self.square = np.zeros_like(parameters), np.zeros_like(parameters)

    def step(self, gradient: Floats) -> None:
        self.steps += 1
        self.mean += (1 - self.FIRST) * (gradient - self.mean)
        self.square += (1 - self.SECOND) * (gradient * gradient - self.square)
        rate = self.rate * math.sqrt(1 - self.SECOND**self.steps) / (1 - self.FIRST**self.steps)
        self.parameters -= rate * self.mean / (np.sqrt(self.square) + self.EPSILON)
        if self.steps % self.STEPS_BETWEEN_FLUSHES == 0:
            # A dead unit's values decay towards subnormal numbers, which processors handle many times slower.
            for values in (self.parameters, self.mean):
                values[np.abs(values) < self.NEGLIGIBLE] = 0
            np.maximum(self.square, self.NEGLIGIBLE**2, out=self.square)
