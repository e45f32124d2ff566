"""What priors, losses and class weights make each outcome count for, and the risk of a node."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.trees.search import information
from reportgen.stats.trees.shape import Shape
from reportgen.stats.trees.tallies import TIE


@dataclass(frozen=True)
class ClassCosts:
    """Each pair is for a non-event and an event."""

    by_deviance: bool
    class_weights: Floats
    tilt: Floats  # the prior over the weighted share
    loss: Floats  # of a mistake about it

    @classmethod
    def of(
        cls,
        mass: Floats,
        by_deviance: bool = False,
        class_weights: tuple[float, float] = (1, 1),
        prior: float | None = None,
        loss: tuple[float, float] = (1, 1),
    ) -> "ClassCosts":
        weighted = mass * class_weights
        tilt = np.ones(2) if prior is None else np.array([1 - prior, prior]) * weighted.sum() / weighted
        # The scale of the losses is arbitrary. This one keeps the total mass, and so the scale of the gains.
        losses = np.array(loss) * weighted.sum() / (weighted * tilt * loss).sum()
        return cls(by_deviance, np.array(class_weights, float), tilt, losses)

    @property
    def costs(self) -> Floats:
        """Breiman's altered priors, for each unit of mass."""
        return self.class_weights * self.tilt * self.loss

    @property
    def distortion(self) -> float:
        """The factor on the odds that the prior and the class weights bring. A loss leaves probabilities alone."""
        factors = self.class_weights * self.tilt
        return float(factors[1] / factors[0])

    def risk(self, mass: Floats) -> Floats:
        harmless, events = (mass * self.costs).T
        return 2 * information(events, harmless + events) if self.by_deviance else np.minimum(harmless, events)

    def labels(self, mass: Floats) -> Bools:
        """Whether calling a node's cases events is the cheaper mistake."""
        harmless, events = (mass * self.costs).T
        return np.asarray(events > harmless * (1 + TIE))

    def rates(self, shape: Shape) -> Floats:
        """Each node's event rate. Deviance punishes certainty without limit, so a node with one outcome also gets
        half a case of the other, with the company that it would have in the parent."""
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = shape.mass / shape.mass.sum(axis=1, keepdims=True)
            if not self.by_deviance:
                return np.asarray(shares[:, 1])
            expected = np.maximum(
                shares[shape.parent], 0.5 / (shape.count[shape.parent].sum(axis=1, keepdims=True) + 1)
            )
            doubt = 0.5 / (shape.count.sum(axis=1, keepdims=True) + 0.5 / expected)
        rates = np.where(shares[:, 0] == 0, 1 - doubt[:, 0], shares[:, 1])
        return np.asarray(np.where(shares[:, 1] == 0, doubt[:, 1], rates))

    def penalties(self, shape: Shape) -> Floats:
        """What a new case of each outcome costs in each node, before its class weight."""
        if self.by_deviance:
            rates = self.rates(shape)
            shares = np.column_stack([1 - rates, rates]) * self.costs
            each = -2 * np.log(np.maximum(shares / shares.sum(axis=1, keepdims=True), 1e-300))
        else:
            each = self.labels(shape.mass)[:, None] != [False, True]
        return np.asarray(each * self.tilt * self.loss)
