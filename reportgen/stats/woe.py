"""Weight of evidence and information value."""

import numpy as np

from reportgen.stats.estimates import Floats, divide


def weight_of_evidence(mass: Floats, cases: float) -> tuple[Floats, Floats]:
    """Each bin's WoE and its part of the IV, from the weights of non-events (row 0) and events (row 1).

    A bin with one class only gets half an average case added to both. An empty bin has no WoE.
    """
    filled = mass.any(axis=0)
    pure = filled & ~mass.all(axis=0)
    shares = divide(mass + pure * 0.5 * mass.sum() / cases, mass.sum(axis=1, keepdims=True))
    woe = np.log(divide(shares[0], shares[1]))
    return woe, np.where(filled, (shares[0] - shares[1]) * woe, 0)
