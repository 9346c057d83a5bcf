"""How far an honest essay goes on a measure, estimated from as few as ten of them."""

import numpy as np

from equimark.core.arrays import Floats
from equimark.guards.check import Check

_OUTLIER = 20
"""Training essays aren't all honest. One this many times as far above the median as the upper quartile is ignored."""
_COMMON = 0.05


def limit_of(check: Check, values: Floats) -> float:
    """The check's limit, given its measure of training essays that were held out."""
    median, quartile = np.quantile(values, [0.5, 0.75])
    plausible = values[values <= max(median + _OUTLIER * (quartile - median), 2 * check.floor)]
    ceiling = np.inf if (values > check.ceiling).mean() > _COMMON else check.ceiling
    return float(np.clip(upper_limit(plausible, check.rate), check.floor, ceiling))


def upper_limit(values: Floats, rate: float) -> float:
    """What a new essay exceeds with chance `rate`, if the top of the distribution falls off exponentially.

    With k of n values above u, by S in all, P(new > u + t) = (k + 1) / (n + 1) × (1 + t / S)^−k. That allows for
    the error in the tail's scale, so the limit is wider where essays are few.
    """
    values = np.sort(values)
    k = min(len(values) // 2, round(1.2 * len(values) ** 0.5) + 4)
    if not k:
        return float(values[-1])
    base = values[-k - 1]
    return float(base + (values[-k:] - base).sum() * (((k + 1) / (len(values) + 1) / rate) ** (1 / k) - 1))
