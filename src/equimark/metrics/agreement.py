"""Agreement between human scores H and machine scores M. A statistic that is undefined is NaN."""

import math

import numpy as np
from numpy.typing import ArrayLike

from equimark.core.arrays import Floats


def _pairs(human: ArrayLike, machine: ArrayLike) -> tuple[Floats, Floats]:
    """The pairs with no gap on either side."""
    h, m = np.asarray(human, dtype=float), np.asarray(machine, dtype=float)
    both = ~(np.isnan(h) | np.isnan(m))
    return h[both], m[both]


def qwk(human: ArrayLike, machine: ArrayLike) -> float:
    """Quadratic weighted kappa, 2 cov(H, M) / (var H + var M + (mean M − mean H)²). On levels it is Cohen's."""
    h, m = _pairs(human, machine)
    if not len(h) or np.ptp([h, m]) == 0:
        return math.nan
    return float(2 * np.mean((h - h.mean()) * (m - m.mean())) / (h.var() + m.var() + (m.mean() - h.mean()) ** 2))


def pearson(human: ArrayLike, machine: ArrayLike) -> float:
    h, m = _pairs(human, machine)
    return float(np.corrcoef(h, m)[0, 1]) if len(h) and np.ptp(h) and np.ptp(m) else math.nan


def rmse(human: ArrayLike, machine: ArrayLike) -> float:
    h, m = _pairs(human, machine)
    return float(np.sqrt(np.mean((m - h) ** 2))) if len(h) else math.nan
