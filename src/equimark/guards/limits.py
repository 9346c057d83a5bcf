"""How far an honest essay goes on each measure, estimated from as few as five of them."""

from collections.abc import Mapping

import numpy as np

from equimark.core.arrays import Floats
from equimark.guards.guard import Guard

_AIM = 0.018
"""The share of honest essays to be flagged, which leaves room for chance below 3%."""
_ENOUGH_TO_COUNT = 300
_SCALES = np.geomspace(2, 0.4, 18)
_OUTLIER = 20
"""Training essays aren't all honest. One this many times as far above the median as the upper quartile is ignored."""
_COMMON = 0.05


def set_limits(measures: Mapping[Guard, Floats]) -> dict[str, float]:
    """Each guard's limit, given its measure of training essays that were held out.

    Where essays are enough to count the flagged ones, all the guards' rates are scaled until those are few enough.
    """
    n_essays = len(next(iter(measures.values())))
    for scale in _SCALES if n_essays >= _ENOUGH_TO_COUNT else [0.7]:
        limits = {guard.name: _limit(guard, values, scale * guard.rate) for guard, values in measures.items()}
        flagged = np.any([values > limits[guard.name] for guard, values in measures.items()], axis=0)
        if flagged.sum() + 1 <= _AIM * (n_essays + 1):
            break
    return limits


def _limit(guard: Guard, values: Floats, rate: float) -> float:
    median, quartile = np.quantile(values, [0.5, 0.75])
    plausible = values[values <= max(median + _OUTLIER * (quartile - median), 2 * guard.floor)]
    ceiling = np.inf if (values > guard.ceiling).mean() > _COMMON else guard.ceiling
    return float(np.clip(upper_limit(plausible, rate), guard.floor, ceiling))


def upper_limit(values: Floats, rate: float) -> float:
    """What a new essay exceeds with chance `rate`, if the top of the distribution falls off exponentially.

    With k of n values above u, by S in all, P(new > u + t) = (k + 1) / (n + 1) × (1 + t / S)^−k. That allows for
    the error in the tail's scale, so the limit is wider where essays are few.
    """
    values = np.sort(values)
    k = min(len(values) // 2, round(1.2 * len(values) ** 0.5) + 4)
    base = values[-k - 1]
    return float(base + (values[-k:] - base).sum() * (((k + 1) / (len(values) + 1) / rate) ** (1 / k) - 1))
