"""Computes the AUCs of many rankings of the same cases, for searches that need no interval.

This is about three times quicker than making a `ScoreTable` of each ranking, as `discrimination.auc` needs.
"""

import numpy as np

from reportgen.stats.estimates import Bools, Floats


def areas(risks: Floats, outcome: Bools, mass: Floats) -> Floats:
    """Return the AUC of each row of `risks`, or NaN without both outcomes. `mass` holds the cases' weights."""
    aucs = np.full(len(risks), np.nan)
    if outcome.any() and not outcome.all():
        sides = [_ascending(risks[:, side], mass[side]) for side in (~outcome, outcome)]
        for index, (non_events, non_event_mass, events, event_mass) in enumerate(
            zip(*sides[0], *sides[1], strict=True)
        ):
            below = np.append(0, np.cumsum(non_event_mass))
            twice_ranked_below = (
                below[non_events.searchsorted(events, "left")] + below[non_events.searchsorted(events, "right")]
            )
            aucs[index] = twice_ranked_below @ event_mass / (2 * below[-1] * event_mass.sum())
    return aucs


def _ascending(risks: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return each row of risks in ascending order, and the weights in that order."""
    risks = np.ascontiguousarray(risks)
    if not np.ptp(mass):  # sorting alone is several times quicker
        return np.sort(risks), np.broadcast_to(mass, risks.shape)
    order = np.argsort(risks)
    return np.take_along_axis(risks, order, 1), mass[order]
