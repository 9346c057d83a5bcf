"""How far an honest essay goes on a measure, estimated from as few as ten of them."""

import numpy as np

from equimark.core.arrays import Floats

_OUTLIER = 20
"""Training essays aren't all honest. One this many times as far above the median as the upper quartile is ignored."""


def upper_limit(values: Floats, rate: float) -> float:
    """What a new essay exceeds with chance `rate`, if the top of the distribution falls off exponentially.

    With k of n values above u, by S in all, P(new > u + t) = (k + 1) / (n + 1) × (1 + t / S)^−k. That allows for
    the error in the tail's scale, so the limit is wider where essays are few.
    """
    median, quartile = np.quantile(values, [0.5, 0.75])
    values = np.sort(values[values <= median + _OUTLIER * (quartile - median)])
    k = min(len(values) // 2, round(1.2 * len(values) ** 0.5) + 4)
    if not k:
        return float(values[-1])
    base = values[-k - 1]
    return float(base + (values[-k:] - base).sum() * (((k + 1) / (len(values) + 1) / rate) ** (1 / k) - 1))
