"""The AUCs of many rankings of the same cases, where a search wants only the area."""

import numpy as np

from reportgen.stats.estimates import Bools, Floats


def areas(risks: Floats, outcome: Bools, mass: Floats) -> Floats:
    """One for each row of `risks`, or NaN without both outcomes. Events are looked up among the sorted non-events."""
    found = np.full(len(risks), np.nan)
    if outcome.any() and not outcome.all():
        sides = [_ascending(risks[:, side], mass[side]) for side in (~outcome, outcome)]
        for place, (others, other_mass, events, event_mass) in enumerate(zip(*sides[0], *sides[1], strict=True)):
            below = np.append(0, np.cumsum(other_mass))
            beaten = below[others.searchsorted(events, "left")] + below[others.searchsorted(events, "right")]
            found[place] = beaten @ event_mass / (2 * below[-1] * event_mass.sum())
    return found


def _ascending(risks: Floats, mass: Floats) -> tuple[Floats, Floats]:
    risks = np.ascontiguousarray(risks)
    if not np.ptp(mass):  # sorting alone is several times quicker
        return np.sort(risks), np.broadcast_to(mass, risks.shape)
    order = np.argsort(risks)
    return np.take_along_axis(risks, order, 1), mass[order]
