"""How far an honest essay goes on each measure, estimated from as few as five of them."""

from collections.abc import Mapping

import numpy as np

from equimark.core.arrays import Floats
from equimark.guards.guard import Guard

_AIM_IF_WELL_TRIED, _AIM = 0.027, 0.017
"""The share of honest essays to be flagged. It leaves room for chance below 3%, more where guards are less tried."""
_ENOUGH_TO_COUNT = 300
_MOST_IF_UNCOUNTED = 0.008
"""Of one guard's rate."""
_SCALES = np.geomspace(2, 0.2, 48)
_OUTLIER = 20
"""Training essays aren't all honest. One this many times as far above the median as the upper quartile is ignored."""
_COMMON = 0.05


def set_limits(measures: Mapping[Guard, Floats], well_tried: bool) -> dict[str, float]:
    """Each guard's limit, given its measure of training essays that were held out.

    Where essays are enough to count the flagged ones, all the guards' rates are scaled until those are few enough.
    """
    n_essays = len(next(iter(measures.values())))
    if n_essays < _ENOUGH_TO_COUNT:
        return {own.name: _limit(own, values, min(own.rate, _MOST_IF_UNCOUNTED)) for own, values in measures.items()}
    for scale in _SCALES:
        limits = {guard.name: _limit(guard, values, scale * guard.rate) for guard, values in measures.items()}
        flagged = np.any([values > limits[guard.name] for guard, values in measures.items()], axis=0)
        if flagged.sum() + 1 <= (_AIM_IF_WELL_TRIED if well_tried else _AIM) * (n_essays + 1):
            break
    return limits


def strict_limit(guard: Guard, values: Floats) -> float:
    """For a guard that changes the score. Few essays say little about the far tail, so they get a lower rate."""
    return _limit(guard, values, guard.rate * min(len(values) / _ENOUGH_TO_COUNT, 1))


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
