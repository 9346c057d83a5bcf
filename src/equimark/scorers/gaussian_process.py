"""Gaussian process regression on a weighted sum of precomputed kernels.

y ~ N(mean, Σ_k w_k K_k + w_0 I + diag(v)), with v each target's known error variance. The weights w maximise the
marginal likelihood, under a weak prior that matters only with few essays.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse
from threadpoolctl import threadpool_limits

from equimark.core.arrays import Floats, Ints

_MEAN_VARIANCE = 10.0
"""The prior variance of the unknown mean, in units of the targets' variance."""
_PRIOR_SD = 2.0
"""Of each log weight around its start."""
_MOST_FOR_WEIGHTS = 2000
"""A handful of weights is settled by this many essays, and each try costs the cube of their number."""


@dataclass(frozen=True, eq=False)
class Solution:
    """A new essay's prediction is `intercept + Σ_k weights[k] · K_k(essay, training essays) @ dual`."""

    weights: Floats
    dual: Floats
    intercept: float
    held_out: Floats
    """Each essay's prediction from all the essays outside its group."""
    shares: Floats
    """The share of the targets' variance that each kernel stands for."""


def solve(
    kernels: Sequence[Floats],
    y: Floats,
    variances: Floats,
    groups: Ints,
    rng: np.random.Generator,
    panels: Ints | None = None,
) -> Solution:
    """Each of the `panels` gets a mean of its own, which predictions leave out: only differences within one teach."""
    mean, sd = float(y.mean()), float(y.std()) or 1.0
    z, noise = (y - mean) / sd, variances / sd**2
    panels = np.zeros(len(y), dtype=int) if panels is None else panels
    # The variance that a kernel gives to differences between essays. It puts all the weights on one footing.
    spread = np.array([float(np.diag(k).mean(dtype=float) - k.mean(dtype=float)) for k in kernels])
    units = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)

    some = np.sort(rng.permutation(len(y))[:_MOST_FOR_WEIGHTS])
    sample = [unit * k[np.ix_(some, some)].astype(float) for unit, k in zip(units, kernels, strict=True)]
    with threadpool_limits(1):  # NumPy and SciPy take turns here, and their thread pools would fight over the cores
        shares = _best_weights(sample, z[some], noise[some], panels[some])

    weights = shares[:-1] * units
    precision, _ = _invert(kernels, weights, shares[-1] + noise, panels)
    dual = precision @ z
    errors = _held_out_errors(precision, dual, groups)
    held_out, means = z - errors, _MEAN_VARIANCE * np.bincount(panels, dual)
    intercept = float(means[panels].mean())
    if np.ptp(panels):
        # Without group G the dual is dual − P[:, G] errors_G, which also moves the panels' means.
        pulls = sparse.csr_array((np.full(len(y), _MEAN_VARIANCE), (panels, np.arange(len(y))))) @ precision * errors
        moved = pulls @ sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), groups)))
        held_out += intercept - (means[panels] - moved[panels, groups])
    return Solution(weights, dual * sd, mean + sd * intercept, mean + sd * held_out, shares[:-1] * (units > 0))


def _held_out_errors(precision: Floats, dual: Floats, groups: Ints) -> Floats:
    """Leaving a group G out gives the errors (P_GG)⁻¹ dual_G in closed form."""
    errors = dual / np.diag(precision)
    names, sizes = np.unique(groups, return_counts=True)
    for name in names[sizes > 1]:
        rows = np.flatnonzero(groups == name)
        errors[rows] = linalg.solve(precision[np.ix_(rows, rows)], dual[rows], assume_a="pos")
    return errors


def _invert(kernels: Sequence[Floats], weights: Floats, noise: Floats, panels: Ints) -> tuple[Floats, float]:
    """The covariance's inverse and its log determinant."""
    covariance = np.diag(noise) + _MEAN_VARIANCE * (panels[:, None] == panels)
    for weight, kernel in zip(weights, kernels, strict=True):
        covariance += weight * kernel
    factor = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_determinant = 2 * float(np.log(np.diag(factor)).sum())
    lower, _ = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)
    lower += np.tril(lower, -1).T
    return lower.T, log_determinant


def _best_weights(kernels: Sequence[Floats], z: Floats, noise: Floats, panels: Ints) -> Floats:
    """The kernels' weights, then the noise's."""
    start = np.log([0.1] * len(kernels) + [0.2])

    def cost(log_weights: Floats) -> tuple[float, Floats]:
        weights = np.exp(log_weights)
        precision, log_determinant = _invert(kernels, weights[:-1], weights[-1] + noise, panels)
        dual = precision @ z
        slopes = [np.vdot(precision, k) - dual @ k @ dual for k in kernels] + [np.trace(precision) - dual @ dual]
        offset = (log_weights - start) / _PRIOR_SD
        value = (z @ dual + log_determinant + offset @ offset) / 2
        return float(value), weights * np.array(slopes) / 2 + offset / _PRIOR_SD

    bounds = [(np.log(1e-5), np.log(20))] * len(kernels) + [(np.log(5e-3), np.log(2))]
    found = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-4})
    best: Floats = np.exp(found.x)
    return best
