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


def kappa(human: ArrayLike, machine: ArrayLike) -> float:
    """Cohen's unweighted kappa, for scores that are levels."""
    h, m = _pairs(human, machine)
    levels, codes = np.unique([h, m], return_inverse=True)
    if len(levels) < 2:
        return math.nan
    chance = np.dot(*(np.bincount(side, minlength=len(levels)) / len(h) for side in codes.reshape(2, -1)))
    return float((np.mean(h == m) - chance) / (1 - chance))


def linear_kappa(human: ArrayLike, machine: ArrayLike) -> float:
    """Cohen's kappa with linear weights: 1 − mean |H − M| / the same for essays paired at random."""
    h, m = _pairs(human, machine)
    levels = np.unique([h, m])
    if len(levels) < 2:
        return math.nan
    below_h, below_m = (np.searchsorted(np.sort(side), levels[:-1], side="right") / len(h) for side in (h, m))
    chance = np.diff(levels) @ (below_h * (1 - below_m) + below_m * (1 - below_h))
    return float(1 - np.mean(np.abs(m - h)) / chance)


def within(human: ArrayLike, machine: ArrayLike, distance: float) -> float:
    """The share of pairs at most `distance` apart: exact agreement at 0, adjacent at one step."""
    h, m = _pairs(human, machine)
    return float(np.mean(np.abs(m - h) <= distance + 1e-9)) if len(h) else math.nan


def r2(human: ArrayLike, machine: ArrayLike) -> float:
    """1 − MSE / var H."""
    h, m = _pairs(human, machine)
    return float(1 - np.mean((m - h) ** 2) / h.var()) if len(h) and np.ptp(h) else math.nan


def smd(human: ArrayLike, machine: ArrayLike, *, pooled: bool = False) -> float:
    """The standardised mean difference, (mean M − mean H) / sd H. Two humans are compared by their `pooled` SD."""
    h, m = _pairs(human, machine)
    if len(h) < 2 or not (np.ptp(h) or (pooled and np.ptp(m))):
        return math.nan
    variance = (h.var(ddof=1) + m.var(ddof=1)) / 2 if pooled else h.var(ddof=1)
    return float((m.mean() - h.mean()) / np.sqrt(variance))
