"""The exact Gaussian process for one trait.

y ~ N(mean, Σ_k w_k K_k + w_0 I + diag(v)), with v each target's known error variance. The weights w maximise the
marginal likelihood, under a weak prior that matters only with few essays.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

from equimark.core.arrays import Floats, Ints
from equimark.core.splits import deal

MEAN_VARIANCE = 10.0
"""The prior variance of the unknown mean, in units of the targets' variance."""
_USUAL_NOISE = 0.2
_PRIOR_SD = 2.0
"""Of each log weight around its usual value."""
_MOST_FOR_WEIGHTS = 2000
"""A handful of weights is settled by this many essays, and each try costs the cube of their number."""


@dataclass(frozen=True, eq=False)
class Observed:
    """One trait, by essay."""

    values: Floats
    variances: Floats
    groups: Ints
    """Essays of one group are held out together."""
    panels: Ints
    """Each panel gets a mean of its own, which predictions leave out: only differences within one teach."""

    def select(self, rows: Ints) -> Self:
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Solution:
    """A new essay's prediction is `intercept + Σ_k weights[k] · K_k(essay, training essays) @ dual`."""

    weights: Floats
    """In units of the targets' variance, as is `noise`."""
    noise: float
    dual: Floats
    intercept: float
    held_out: Floats
    """Each essay's prediction from all the essays outside its group."""
    shares: Floats
    """The share of the targets' variance that each kernel stands for."""


def solve(kernels: Sequence[Floats], usual: Floats, observed: Observed, rng: np.random.Generator) -> Solution:
    """`usual` is the share to expect of each kernel."""
    z, variances, _, _ = _standardised(observed)
    # The variance that a kernel gives to differences between essays. It puts all the weights on one footing.
    spread = np.array([float(np.diag(k).mean(dtype=float) - k.mean(dtype=float)) for k in kernels])
    units = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    some = np.sort(rng.permutation(len(z))[:_MOST_FOR_WEIGHTS])
    sample = [unit * part(k, some).astype(float) for unit, k in zip(units, kernels, strict=True)]
    with threadpool_limits(1):  # NumPy and SciPy take turns here, and their thread pools would fight over the cores
        shares = _best_weights(sample, usual, z[some], variances[some], observed.panels[some])
    del sample
    solution = _with_weights(kernels, shares[:-1] * units, float(shares[-1]), observed)
    return replace(solution, shares=shares[:-1] * (units > 0))


def with_fewer(kernels: Sequence[Floats], solution: Solution, observed: Observed, parts: int) -> Floats:
    """Each essay's held-out prediction from only one of this many equal parts of the essays: its own."""
    dealt = deal(observed.values, observed.groups, parts, np.random.default_rng(0))
    held_out = np.empty(len(dealt))
    for rows in (np.flatnonzero(dealt == number) for number in np.unique(dealt)):
        own = [part(kernel, rows) for kernel in kernels]
        held_out[rows] = _with_weights(own, solution.weights, solution.noise, observed.select(rows)).held_out
    return held_out


def part(kernel: Floats, rows: Ints) -> Floats:
    """For these sorted rows."""
    return kernel if len(rows) == len(kernel) else kernel.take(rows, axis=0).take(rows, axis=1)


def larger_groups(groups: Ints) -> list[Ints]:
    """The positions of each group that has several."""
    order = np.argsort(groups, kind="stable")
    return [rows for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(rows) > 1]


def _standardised(observed: Observed) -> tuple[Floats, Floats, float, float]:
    mean, sd = float(observed.values.mean()), float(observed.values.std()) or 1.0
    return (observed.values - mean) / sd, observed.variances / sd**2, mean, sd


def _with_weights(kernels: Sequence[Floats], weights: Floats, noise: float, observed: Observed) -> Solution:
    z, variances, mean, sd = _standardised(observed)
    precision, _ = inverse(covariance(kernels, weights, noise + variances, observed.panels))
    dual, intercept, held_out = posterior(precision, z, observed)
    return Solution(weights, noise, dual * sd, mean + sd * intercept, mean + sd * held_out, np.empty(0))


def posterior(precision: Floats, z: Floats, observed: Observed) -> tuple[Floats, float, Floats]:
    """The dual, the intercept and the held-out predictions of values `z`, given the inverse of their `covariance`."""
    panels, dual = observed.panels, precision @ z
    # Leaving a group G out gives the errors (P_GG)⁻¹ dual_G in closed form.
    errors, groups = dual / np.diag(precision), larger_groups(observed.groups)
    for rows in groups:
        errors[rows] = linalg.solve(precision[np.ix_(rows, rows)], dual[rows], assume_a="pos")
    held_out, means = z - errors, MEAN_VARIANCE * np.bincount(panels, dual)
    intercept = float(means[panels].mean())
    if np.ptp(panels):
        # Without G the dual is dual − P[:, G] errors_G, which also moves the panels' means.
        pulls = MEAN_VARIANCE * (np.eye(len(means))[panels].T @ precision) * errors
        moved = pulls[panels, np.arange(len(z))]
        for rows in groups:
            moved[rows] = pulls[:, rows].sum(axis=1)[panels[rows]]
        held_out += intercept - (means[panels] - moved)
    return dual, intercept, held_out


def covariance(kernels: Sequence[Floats], weights: Floats, noise: Floats, panels: Ints) -> Floats:
    total: Floats = MEAN_VARIANCE * (panels[:, None] == panels)
    total[np.diag_indices(len(noise))] += noise
    return add_kernels(total, kernels, weights)


def add_kernels(total: Floats, kernels: Sequence[Floats], weights: Floats) -> Floats:
    """In place, and in the precision of `total`."""
    for weight, kernel in zip(weights, kernels, strict=True):
        total += weight * kernel
    return total


def inverse(matrix: Floats) -> tuple[Floats, float]:
    """Of a positive definite matrix, which is overwritten; and its log determinant."""
    factor = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    log_determinant = 2 * float(np.log(np.diag(factor)).sum())
    lower, _ = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)
    lower += np.tril(lower, -1).T
    return lower.T, log_determinant


def _best_weights(kernels: Sequence[Floats], usual: Floats, z: Floats, variances: Floats, panels: Ints) -> Floats:
    """The kernels' weights, then the noise's: Newton steps on their logs, with the average information as Hessian."""
    centre = np.log([*usual, _USUAL_NOISE])
    low, high = np.log([[1e-5] * len(kernels) + [5e-3], [20.0] * len(kernels) + [2.0]])

    def cost_and_step(logs: Floats) -> tuple[float, Floats, float]:
        weights, offset = np.exp(logs), (logs - centre) / _PRIOR_SD
        precision, log_determinant = inverse(covariance(kernels, weights[:-1], weights[-1] + variances, panels))
        dual = precision @ z
        pulls = weights[:, None] * np.array([*(kernel @ dual for kernel in kernels), dual])
        traces = weights * np.array([*(np.vdot(precision, kernel) for kernel in kernels), np.trace(precision)])
        slopes = (traces - pulls @ dual) / 2 + offset / _PRIOR_SD
        curvature = pulls @ precision @ pulls.T / 2 + np.diag(1 / _PRIOR_SD**2 + np.maximum(slopes, 0) / 2)
        step = np.clip(logs - np.clip(np.linalg.solve(curvature, slopes), -2, 2), low, high) - logs
        return float(z @ dual + log_determinant + offset @ offset) / 2, step, float(-slopes @ step) / 2

    best = centre
    cost, step, promise = cost_and_step(best)
    for _ in range(30):
        if abs(promise) < 0.03:
            break
        tried = cost_and_step(best + step)
        if tried[0] < cost:
            best, (cost, step, promise) = best + step, tried
        else:
            step, promise = step / 3, promise / 3
    return np.exp(best)
