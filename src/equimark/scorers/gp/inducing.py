"""The Gaussian process for many essays: time linear in their number, memory set by a basis of m of them.

With K = L Lᵀ on the basis, an essay's features are ψ = L⁻¹ k(basis, essay), and the process becomes a ridge regression
on ψ (the subset of regressors). Every essay's target counts; with every essay in the basis, it is the exact process.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from equimark.core.arrays import Floats, Ints
from equimark.core.progress import Progress, track
from equimark.scorers.gp.exact import MEAN_VARIANCE, Observed, Solution, inverse, larger_groups

Chunks = Iterator[tuple[Ints, Floats]]
"""Rows, and their ψ."""

_CHUNK = 1000
_JITTER = 1e-4
"""Added to K's diagonal, as a share of its mean: copies of an essay make K singular."""


def refit(
    kernel: Floats, across: Callable[[Ints], Floats], start: Solution, traits: Sequence[Observed], progress: Progress
) -> list[Solution]:
    """`kernel` is the weighted sum on the basis, and `across(rows)` that of some essays with the basis.

    The weights and noise of `start` serve every trait. A trait's gaps are NaN; `held_out` predicts those essays too.
    """
    kernel[np.diag_indices(len(kernel))] += _JITTER * np.diag(kernel).mean() + 1e-9
    factor = linalg.cholesky(kernel, lower=True, overwrite_a=True, check_finite=False)
    whitening = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].astype(np.float32)
    del kernel, factor
    chunks = _whole_groups(traits[0].groups)
    with tempfile.TemporaryFile() as file:
        for rows in track(chunks, "comparing essays", progress):
            features = linalg.blas.strmm(1.0, whitening, across(rows).T, lower=True).T
            np.save(file, features.astype(np.float16), allow_pickle=False)

        def each_chunk(label: str) -> Chunks:
            file.seek(0)
            return ((rows, np.load(file).astype(np.float32)) for rows in track(chunks, label, progress))

        solutions = [_ridge(each_chunk, len(whitening), start, observed) for observed in traits]
    return [replace(solution, dual=solution.dual @ whitening) for solution in solutions]


def _whole_groups(groups: Ints) -> list[Ints]:
    """Chunks of rows that part no group, unless it is larger than a chunk."""
    order = np.argsort(groups, kind="stable")
    wanted = np.arange(_CHUNK, len(order), _CHUNK)
    starts = np.searchsorted(groups[order], groups[order[wanted]])
    return np.split(order, np.where(wanted - starts < _CHUNK, starts, wanted))


def _ridge(each_chunk: Callable[[str], Chunks], size: int, start: Solution, observed: Observed) -> Solution:
    """Its `dual` is the weights of ψ."""
    known = ~np.isnan(observed.values)
    mean, sd = float(np.nanmean(observed.values)), float(np.nanstd(observed.values)) or 1.0
    roots = np.where(known, 1 / np.sqrt(start.noise + observed.variances / sd**2), 0).astype(np.float32)
    z = np.where(known, observed.values - mean, 0) / sd
    panels = np.sqrt(MEAN_VARIANCE) * np.eye(observed.panels.max() + 1, dtype=np.float32)
    normal, right = np.eye(size + len(panels)), np.zeros(size + len(panels))
    for rows, features in each_chunk("fitting"):
        x = roots[rows, None] * np.hstack([features, panels[observed.panels[rows]]], dtype=np.float32)
        # Centred first: the sum of squares of large, nearly equal columns would drown in single precision.
        centre = roots[rows] @ x / max(float(roots[rows] @ roots[rows]), 1e-12)
        centred = x - np.outer(roots[rows], centre)
        normal += centred.T @ centred
        normal += float(roots[rows] @ roots[rows]) * np.outer(centre.astype(float), centre)
        right += (roots[rows] * z[rows]) @ x
    covariance = inverse(normal)[0]
    weights = covariance @ right
    intercept = float((panels @ weights[size:])[observed.panels[known]].mean())

    held_out = np.empty(len(z))
    for rows, features in each_chunk("holding out each essay"):
        x = roots[rows, None] * np.hstack([features, panels[observed.panels[rows]]], dtype=float)
        # Without a group G the weights move by −A⁻¹ X_Gᵀ (I − X_G A⁻¹ X_Gᵀ)⁻¹ r_G.
        pulls, residuals = x @ covariance, roots[rows] * z[rows] - x @ weights
        errors = residuals / (1 - np.einsum("ij,ij->i", pulls, x))
        moves = pulls * errors[:, None]
        for own in larger_groups(observed.groups[rows]):
            moves[own] = np.linalg.solve(np.eye(len(own)) - pulls[own] @ x[own].T, residuals[own]) @ pulls[own]
        without = np.subtract(weights, moves, out=moves)
        level = intercept if len(panels) > 1 else panels[0, 0] * without[:, size]
        held_out[rows] = level + np.einsum("ij,ij->i", features, without[:, :size])
    return replace(start, dual=sd * weights[:size], intercept=mean + sd * intercept, held_out=mean + sd * held_out)
