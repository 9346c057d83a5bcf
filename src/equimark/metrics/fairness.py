"""Whether a machine treats groups of writers alike, by RSMTool's measures."""

import math

import numpy as np
from scipy import sparse, special

from equimark.core.arrays import Floats, Ints


def standardised_differences(human: Floats, machine: Floats) -> Floats:
    """z(M) − z(H) for each essay. A group's mean of these is its DSM."""
    if not (np.ptp(human) and np.ptp(machine)):
        return np.full(len(human), np.nan)
    differences: Floats = (machine - machine.mean()) / machine.std(ddof=1) - (human - human.mean()) / human.std(ddof=1)
    return differences


def fairness_tests(errors: Floats, groups: Ints, human_levels: Ints) -> dict[str, tuple[float, float]]:
    """The gain in adjusted R² from knowing the group, and the p of its F-test, in three regressions.

    accuracy: squared error on group. difference: error on group. conditional: error on group, given the human score.
    """
    everyone = np.zeros(len(errors), dtype=int)
    return {
        "accuracy": _gain(errors**2, everyone, groups),
        "difference": _gain(errors, everyone, groups),
        "conditional": _gain(errors, human_levels, groups),
    }


def _gain(y: Floats, given: Ints, added: Ints) -> tuple[float, float]:
    (before, free_before), (after, free_after) = _residual(y, given), _residual(y, given, added)
    if not free_before > free_after > 0 or before <= 1e-12 * max(float(y @ y), 1e-300):
        return math.nan, math.nan
    extra = free_before - free_after
    f = max(before - after, 0) / extra / max(after / free_after, 1e-300)
    gain = (before / free_before - after / free_after) / float(y.var(ddof=1))
    return gain, float(special.fdtrc(extra, free_after, f))


def _residual(y: Floats, *factors: Ints) -> tuple[float, int]:
    """The residual sum of squares and its degrees of freedom, after regressing on categories."""
    rows = np.arange(len(y))
    design = sparse.hstack([sparse.csr_array((np.ones(len(y)), (rows, codes))) for codes in factors], format="csr")
    slopes, _, rank, _ = np.linalg.lstsq((design.T @ design).toarray(), design.T @ y, rcond=1e-11)
    return float(np.sum((y - design @ slopes) ** 2)), len(y) - int(rank)
