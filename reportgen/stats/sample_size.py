"""Works out how much larger a sample must be for a test to give a clear answer."""

import math

# Below this chi-square, a p-value is so near 1 that it says nothing reliable about the test's precision.
LEAST_STATISTIC = 0.1


def _chi_square_quantile(upper_tail: float, degrees: int) -> float:
    from scipy.special import chdtri

    return float(chdtri(degrees, upper_tail))


def variance_from_p(distance: float, p_value: float, degrees: int = 1) -> float:
    """Return the variance at which a figure this far from its ideal has this two-sided p-value, or NaN if unknown.

    >>> round(variance_from_p(1.96, 0.05), 3)
    1.0
    """
    statistic = _chi_square_quantile(min(p_value, 1), degrees)
    return distance**2 / statistic if statistic >= LEAST_STATISTIC else math.nan


def growth_to_detect(distance: float, variance: float, level: float, degrees: int = 1, fixed_share: float = 0) -> float:
    """Return the factor by which a sample must grow for a figure this far from its ideal to be significant.

    `level` is two-sided. `fixed_share` of the variance does not shrink with the sample. The result is infinite if
    that share alone is too much.

    >>> round(growth_to_detect(0.98, 1, 0.05), 2)
    4.0
    """
    allowed_share = distance**2 / _chi_square_quantile(min(level, 0.5), degrees) / variance
    return math.inf if allowed_share <= fixed_share else (1 - fixed_share) / (allowed_share - fixed_share)


def rounded_up(count: float) -> int:
    """Return a rough count, rounded up to a step of between a tenth and a half of its size.

    >>> [rounded_up(count) for count in (7.2, 23, 423, 1234, 8100)]
    [8, 25, 450, 1500, 9000]
    """
    unit = 10 ** math.floor(math.log10(max(count, 1)))
    step = unit // 2 if unit > 1 and count < 5 * unit else unit
    return int(math.ceil(count / step) * step)
