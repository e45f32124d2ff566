"""Finds the values that lie far from the rest of a numeric feature."""

from collections.abc import Iterator

import numpy as np

from reportgen.disclosure import FEW_CASES
from reportgen.evaluations.common.feature_summary import FeatureSummary
from reportgen.evaluations.common.leakage import ENOUGH_CASES
from reportgen.evaluations.profile.findings import DataFinding
from reportgen.stats.estimates import Floats
from reportgen.wording import counted, number

# Outliers are up to this share of the cases, beyond a gap of this many times the range of the rest.
NEAR_SHARE, NEAR_GAP = 0.001, 0.5
FAR_SHARE, FAR_GAP = 0.05, 2
CODE_SHARE = 0.2  # A single extreme value, such as the code 999, is an outlier in up to this share of the cases.
FEWEST_VALUES = 10  # A feature with fewer distinct values is not searched for outliers.


def find_outliers(feature: FeatureSummary) -> Iterator[DataFinding]:
    """Yield a finding for each tail of a numeric feature in which a wide gap separates a few cases from the rest."""
    if not feature.percentiles or feature.distinct < FEWEST_VALUES or feature.table.cases < ENOUGH_CASES:
        return
    for sign in (1, -1):
        values, cases = sign * feature.table.risk[::sign], feature.cases[::sign]
        if (last := _last_before_gap(values, cases)) is None:
            continue
        outlying = cases[last + 1 :].sum()
        single = last == len(values) - 2
        furthest = sign * float(values[-1])
        if single and feature.holders[::sign][-1] >= FEW_CASES:
            reach = f"is {number(furthest, 'points')} in {counted(outlying, 'case')}, perhaps as a code"
        else:
            reach = f"{'is' if single else 'goes as far as'} {_roughly(furthest)} in {counted(outlying, 'case')}"
            furthest = _three_figures(furthest)
        rest = f"{'reach' if sign > 0 else 'start at'} {_roughly(sign * float(values[last]))}"
        text = f"{feature.label} {reach}, while the rest {rest}"
        yield DataFinding("outlier", text, furthest, feature.name, subject=feature.label)


def _last_before_gap(ascending: Floats, cases: Floats) -> int | None:
    """Return the index of the highest value that is no outlier, or None if no value is one."""
    total = cases.sum()
    above = total - np.cumsum(cases)[:-1]
    least_gap = np.full(len(above), np.inf)
    # A rest of only a few values, as in a column of mostly zeros, says little about the usual range.
    least_gap[(above <= FAR_SHARE * total) & (np.arange(1, len(ascending)) >= FEWEST_VALUES)] = FAR_GAP
    least_gap[above <= max(NEAR_SHARE * total, 2)] = NEAR_GAP
    if above[-1] <= CODE_SHARE * total:
        least_gap[-1] = NEAR_GAP
    # The range starts a little way in, in case the other end has outliers too.
    rest = ascending[:-1] - ascending[np.searchsorted(total - above, FAR_SHARE * total)]
    wide = (rest > 0) & (np.diff(ascending) / least_gap > rest)
    return int(wide.argmax()) if wide.any() else None


def _three_figures(value: float) -> float:
    """Round enough to hide anyone's exact amount, and still show a slip such as an age of 144."""
    return float(f"{value:.3g}")


def _roughly(value: float) -> str:
    """Print a value to three significant figures, with "about" if that changes it."""
    rounded = _three_figures(value)
    return number(rounded, "points") if rounded == value else f"about {number(rounded, 'points')}"
