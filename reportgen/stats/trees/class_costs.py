"""Turns priors, losses and class weights into the cost of each class, and into a node's risk, label and rate."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bools, Floats
from reportgen.stats.trees.histograms import TIE
from reportgen.stats.trees.search import weighted_entropy
from reportgen.stats.trees.structure import TreeStructure


@dataclass(frozen=True)
class ClassCosts:
    """Holds a tree's class weights, priors and misclassification losses.

    Each array has a value for non-events and then one for events. A `mass` is the total case weight of each class.
    """

    by_deviance: bool  # whether risk is the deviance, rather than the misclassification loss
    class_weights: Floats
    prior_ratio: Floats  # the prior divided by the class's weighted share
    loss: Floats  # the cost of misclassifying a case of the class

    @classmethod
    def of(
        cls,
        mass: Floats,
        by_deviance: bool = False,
        class_weights: tuple[float, float] = (1, 1),
        prior: float | None = None,
        loss: tuple[float, float] = (1, 1),
    ) -> "ClassCosts":
        """Combine rpart's options, given the mass of each class in the root. `prior` is the share of events."""
        weighted = mass * class_weights
        prior_ratio = np.ones(2) if prior is None else np.array([1 - prior, prior]) * weighted.sum() / weighted
        # The scale of the losses is arbitrary. This one keeps the total mass, and so the scale of the gains.
        losses = np.array(loss) * weighted.sum() / (weighted * prior_ratio * loss).sum()
        return cls(by_deviance, np.array(class_weights, float), prior_ratio, losses)

    @property
    def altered_priors(self) -> Floats:
        """Return Breiman's altered priors, as a factor on each class's mass."""
        return self.class_weights * self.prior_ratio * self.loss

    @property
    def odds_factor(self) -> float:
        """Return the factor by which the prior and the class weights multiply the odds. Losses have no part in it."""
        factors = self.class_weights * self.prior_ratio
        return float(factors[1] / factors[0])

    def risk(self, mass: Floats) -> Floats:
        """Return each node's risk as a leaf: its deviance, or its misclassification loss."""
        non_events, events = (mass * self.altered_priors).T
        return 2 * weighted_entropy(events, non_events + events) if self.by_deviance else np.minimum(non_events, events)

    def labels(self, mass: Floats) -> Bools:
        """Flag the nodes in which predicting the event has the lower expected loss."""
        non_events, events = (mass * self.altered_priors).T
        return np.asarray(events > non_events * (1 + TIE))

    def rates(self, structure: TreeStructure) -> Floats:
        """Return each node's event rate.

        A rate of 0 or 1 can give a new case an infinite deviance. So under deviance a pure node gets half a case of the
        absent class, with as many of the other class as keep the parent's ratio.
        """
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = structure.mass / structure.mass.sum(axis=1, keepdims=True)
            if not self.by_deviance:
                return np.asarray(shares[:, 1])
            expected = np.maximum(
                shares[structure.parent], 0.5 / (structure.count[structure.parent].sum(axis=1, keepdims=True) + 1)
            )
            absent_share = 0.5 / (structure.count.sum(axis=1, keepdims=True) + 0.5 / expected)
        rates = np.where(shares[:, 0] == 0, 1 - absent_share[:, 0], shares[:, 1])
        return np.asarray(np.where(shares[:, 1] == 0, absent_share[:, 1], rates))

    def held_out_losses(self, structure: TreeStructure) -> Floats:
        """Return the loss of a held-out case of each class in each node, before its class weight."""
        if self.by_deviance:
            rates = self.rates(structure)
            shares = np.column_stack([1 - rates, rates]) * self.altered_priors
            loss = -2 * np.log(np.maximum(shares / shares.sum(axis=1, keepdims=True), 1e-300))
        else:
            loss = self.labels(structure.mass)[:, None] != [False, True]
        return np.asarray(loss * self.prior_ratio * self.loss)
