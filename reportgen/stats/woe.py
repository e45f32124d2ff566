"""Computes weight of evidence, information value and mutual information. Row 0 holds non-events; row 1, events."""

import numpy as np

from reportgen.stats.estimates import Floats, divide


def weight_of_evidence(mass: Floats, cases: float, totals: Floats | None = None) -> tuple[Floats, Floats]:
    """Return each bin's WoE and its part of the IV. `totals` are the sample's, if these bins are only part of it.

    `mass` is the total case weight by class and bin, and `cases` is the unweighted size of the sample.
    A bin with one class only gets half an average case added to both. An empty bin has no WoE.
    """
    totals = mass.sum(axis=1) if totals is None else totals
    filled = mass.any(axis=0)
    pure = filled & ~mass.all(axis=0)
    shares = divide(mass + pure * 0.5 * totals.sum() / cases, totals[:, None])
    woe = np.log(divide(shares[0], shares[1]))
    return woe, np.where(filled, (shares[0] - shares[1]) * woe, 0)


def mutual_information(mass: Floats) -> float:
    """Return the mutual information, in nats, between the rows and columns of a table of weights."""
    joint = mass / mass.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    filled = joint > 0
    return max(float(joint[filled] @ np.log(joint[filled] / independent[filled])), 0.0)
