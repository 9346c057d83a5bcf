"""Ordinal regression as one Gaussian process classifier per step of the scale.

A mark is the lowest mark plus the steps that it has climbed, and what earns one step needn't earn the next. So

    E[y] = y_min + Σ_k size_k · sigmoid(f_k)

where each f_k has the regression's kernel. It is fitted by Laplace's approximation, under which the classifier is a
regression on pseudo-observations, and so has held-out predictions in closed form too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from equimark.core.arrays import Floats
from equimark.scorers.gp import exact
from equimark.scorers.gp.exact import Observed, Solution

_QUANTILES = (0, 0.01, 0.07, 0.25, 0.5, 0.75, 0.93, 0.99, 1)
"""A scale with more levels is cut at these, and a mark between two has climbed part of that step."""
_STEEPNESS = 2.2
"""Of the sigmoid, per SD of the regression's errors. A logistic error with that SD would give 1.8."""
_LEAST_ERROR = 0.25
_LEAST_CURVATURE = 1e-3
_ENOUGH = 0.1
"""Newton's method ends when it gains less log probability than this."""


@dataclass(frozen=True, eq=False)
class Steps:
    """f_k of a new essay is `intercepts[k] + kernel(essay, training essays) @ duals[:, k]`."""

    lowest: float
    sizes: Floats
    duals: Floats
    intercepts: Floats
    held_out: Floats
    """E[y] of each essay, from all the essays outside its group."""


def climb(kernel: Floats, regression: Solution, observed: Observed) -> Steps:
    """`kernel` is the sum of the kernels by the `regression`'s weights."""
    y, sd = observed.values, float(observed.values.std()) or 1.0
    edges = np.unique(y)
    if len(edges) > len(_QUANTILES):
        edges = np.unique(np.quantile(y, _QUANTILES, method="nearest"))
    sizes, slope = np.diff(edges), _STEEPNESS / max(float(np.std(y - regression.held_out)) / sd, _LEAST_ERROR)
    trust = 1 / (regression.noise + observed.variances / sd**2)
    prior = exact.covariance([kernel], np.ones(1), np.zeros(len(y)), observed.panels)
    duals, intercepts, logits = np.empty((len(y), len(sizes))), np.empty(len(sizes)), np.empty((len(y), len(sizes)))
    for k, (low, size) in enumerate(zip(edges, sizes, strict=False)):
        start = (regression.held_out - low - size / 2) / sd
        values, variances = _mode(prior, np.clip((y - low) / size, 0, 1), trust / trust.mean(), slope, start)
        precision = exact.inverse(prior + np.diag(variances))[0]
        duals[:, k], intercepts[k], logits[:, k] = exact.posterior(precision, values, observed)
    held_out = edges[0] + special.expit(slope * logits) @ sizes
    return Steps(float(edges[0]), sizes, slope * duals, slope * intercepts, held_out)


def _mode(prior: Floats, climbed: Floats, weights: Floats, slope: float, start: Floats) -> tuple[Floats, Floats]:
    """The pseudo-observations of f / slope at the posterior's mode, and their variances."""

    def linearised(latent: Floats) -> tuple[Floats, Floats]:
        chance = special.expit(slope * latent)
        curvature = np.maximum(chance * (1 - chance), _LEAST_CURVATURE)
        return latent + (climbed - chance) / (slope * curvature), 1 / (slope**2 * weights * curvature)

    def cost(dual: Floats) -> float:
        latent = prior @ dual
        return float(weights @ (np.logaddexp(0, slope * latent) - climbed * slope * latent) + dual @ latent / 2)

    dual, latent = np.zeros(len(start)), np.clip(start, -3 / slope, 3 / slope)
    least = cost(dual)
    for round_ in range(30):
        values, variances = linearised(latent)
        factor = linalg.cho_factor((prior + np.diag(variances)).T, overwrite_a=True, check_finite=False)
        step = linalg.cho_solve(factor, values, check_finite=False) - dual
        costs = {share: cost(dual + share * step) for share in (0.0, 0.1, 0.5, 1.0, 1.5)}
        share = min(costs, key=lambda own: costs[own])
        dual += share * step
        latent, gain, least = prior @ dual, least - costs[share], costs[share]
        if round_ and gain < _ENOUGH:
            break
    return linearised(latent)
