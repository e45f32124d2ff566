"""Computes the figures of a cohort that rest on its follow-up times, and not only on its outcomes at the horizon."""

import numpy as np

from reportgen.stats.cohort import Cohort
from reportgen.stats.estimates import Estimate, Floats, undefined
from reportgen.stats.ranks import Ranks
from reportgen.stats.survival import concordance, kaplan_meier, pair_totals, share_concordant, stages
from reportgen.wording import say

ROUND_OFF = 1e-9  # A curve this near to a half is at it.


def harrell_concordance(risk: Floats | Ranks, cohort: Cohort) -> Estimate:
    """Return Harrell's C over the whole follow-up. A case with a competing outcome outlasts every event."""
    time = cohort.time if cohort.competed is None else np.where(cohort.competed, np.inf, cohort.time)
    return concordance(risk, time, cohort.ended, cohort.count, cohort.weight, cohort.cluster)


def uno_concordance(risk: Floats | Ranks, cohort: Cohort) -> Estimate:
    """Return Uno's C for the events up to the horizon, in which a pair weighs one over its chance of being observed.

    As in Wolbers and others (2014), an event is also compared with the cases that had a competing outcome before it.
    The interval takes the weights as known, as R's survival package does.
    """
    stage, of_event = stages(cohort.time, cohort.outcome), cohort.outcome * cohort.censoring_weights
    rank = Ranks.of(risk).index
    totals = pair_totals(rank, stage, of_event**2, np.ones(len(rank)), cohort.mass)
    if cohort.competed is not None and cohort.has_competing_events:
        competed = cohort.competed & (cohort.time < cohort.horizon)
        rows = np.flatnonzero(competed | cohort.outcome)
        of_competing = (competed * cohort.censoring_weights)[rows]
        backwards = stage.max() - stage[rows]
        totals[:, rows] += pair_totals(rank[rows], backwards, of_event[rows], of_competing, cohort.mass[rows])
    return share_concordant(totals, cohort.mass, cohort.design)


def median_follow_up(cohort: Cohort) -> Estimate:
    """Return the median time for which cases would have been followed had nothing happened, by reverse Kaplan-Meier."""
    curve = kaplan_meier(cohort.time, ~cohort.exited, cohort.count, cohort.weight)
    reached, passed = curve.time[curve.share >= 0.5 - ROUND_OFF], curve.time[curve.share > 0.5 + ROUND_OFF]
    if not len(reached):
        return undefined(say("too few {cases} reach the end of their follow-up without an outcome"))
    # Where the curve rests at a half, the median is the middle of that stretch.
    return Estimate(float(reached[0] + (passed[0] if len(passed) else curve.time[-1])) / 2)
