"""A linear mixed model in which every essay has a free effect, so that only shared essays compare anything.

    y = essay + Z·u + error,    u ~ τ of its term × Student's t,    error ~ N(0, σ² / weight)

The essays are absorbed, which leaves one equation for each effect. τ² and σ² come from MacKay's fixed point for the
restricted likelihood, under weak priors that matter only where few essays are shared. The t is a normal whose variance
each effect stretches for itself. y is in SDs of the marks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from equimark.core.arrays import Floats, Ints
from equimark.core.threads import in_threads
from equimark.moderation.markings import means

PRIOR_COUNT = 0.5
"""A term's prior SD weighs as much as this many effects known exactly."""
PRIOR_ERROR_SD, _LEAST_FREEDOM = 0.45, 4.0
"""Degrees of freedom that σ² lacks are made up at this SD, so that one odd script is not taken at its word."""
_LEAST_ERROR_VARIANCE = 1e-8
_TAIL_FREEDOM = 4.0
"""Of the effects' t distribution, whose tails let one rater be far from colleagues who are alike."""
_MOST_DENSE = 500
"""With more effects than this, they are found by conjugate gradients and their covariance is taken as diagonal."""
_CROWD = 50
"""An essay with more markings than this would fill the sparse matrix, and is kept out of it."""
_ROUNDS, _TOLERANCE = 60, 1e-3
_SLAB_ENTRIES, _ROWS = 1_000_000, 2048
"""How much is handled together, to save memory: of the design in sparse products, and essays in dense ones."""


@dataclass(frozen=True, eq=False)
class MixedFit:
    """The posterior of the effects u."""

    effects: Floats
    covariance: Floats
    """A matrix, or only its diagonal."""
    determined: Floats
    """How far the data, rather than the prior, fix each effect: from 0 to 1. They add up to the freedom used."""
    error_variance: float

    def variance_of(self, rows: sparse.csr_array, origin: Floats) -> Floats:
        """The variance of (row - origin)·u, for each row."""
        if self.covariance.ndim == 1:
            pull, own = self.covariance * origin, rows.power(2) @ self.covariance
        else:
            pull, own = self.covariance @ origin, np.zeros(rows.shape[0])
            for at in range(0, len(own), _ROWS):
                part = rows[at : at + _ROWS]
                row = np.repeat(np.arange(part.shape[0]), np.diff(part.indptr))
                products = part.data * (part @ self.covariance)[row, part.indices]
                own[at : at + _ROWS] = np.bincount(row, products, part.shape[0])
        return np.asarray(np.maximum(own - 2 * (rows @ pull) + origin @ pull, 0))


@dataclass(frozen=True, eq=False)
class WithinEssays:
    """The normal equations of the differences between markings of one essay: (matrix - crowdedᵀ·crowded)·u = score."""

    slabs: list[sparse.csr_array]
    """The rows of the matrix, some at a time."""
    crowded: sparse.csr_array
    score: Floats
    squares: float
    freedom: int

    @cached_property
    def diagonal(self) -> Floats:
        """Of the information, which is the whole left side."""
        return np.asarray(self._own - self.crowded.power(2).sum(axis=0))

    @cached_property
    def _own(self) -> Floats:
        step = self.slabs[0].shape[0]
        return np.concatenate([slab.diagonal(at * step) for at, slab in enumerate(self.slabs)])

    def neighbours(self, values: Floats) -> Floats:
        """The squares of the information off its diagonal, less the faint links of crowded essays, times a vector."""
        squares = (sparse.csr_array((slab.data**2, slab.indices, slab.indptr), slab.shape) for slab in self.slabs)
        return np.asarray(np.maximum(np.concatenate([own @ values for own in squares]) - self._own**2 * values, 0))

    def times(self, effects: Floats) -> Floats:
        """The information times a vector."""
        product = np.concatenate([slab @ effects for slab in self.slabs])
        return product - self.crowded.T @ (self.crowded @ effects) if self.crowded.nnz else product

    def dense(self) -> Floats:
        """The information."""
        matrix = np.vstack([slab.toarray() for slab in self.slabs])
        return matrix - (self.crowded.T @ self.crowded).toarray() if self.crowded.nnz else matrix


def absorb(design: sparse.csr_array, essay: Ints, y: Floats, weight: Floats) -> WithinEssays:
    """What is left to estimate from once each essay has taken its own mean."""
    sizes, size = np.bincount(essay), design.shape[1]
    gaps = y - means(essay, y, weight)[essay]
    score, squares = design.T @ (weight * gaps), float(weight @ gaps**2)
    if np.any(sizes == 1) or np.any(essay[1:] < essay[:-1]):
        shared = np.flatnonzero(sizes[essay] > 1)
        shared = shared[np.argsort(essay[shared], kind="stable")]
        design, essay, weight = design[shared], essay[shared], weight[shared]
    del gaps
    own = design.T @ _row_sums(design, weight, np.arange(len(essay) + 1))
    counts = sizes[sizes > 1]
    sums = _row_sums(design, weight / np.sqrt(np.bincount(essay, weight))[essay], np.append(0, np.cumsum(counts)))
    is_few = counts <= _CROWD
    few, crowded = sums if is_few.all() else sums[np.flatnonzero(is_few)], sums[np.flatnonzero(~is_few)]
    across, step = few.T.tocsr(), -(-size // (1 + design.nnz // _SLAB_ENTRIES))
    slabs = list(
        in_threads(lambda at: own[at : at + step].tocsr() - across[at : at + step] @ few, range(0, size, step))
    )
    return WithinEssays(slabs, crowded, score, squares, len(essay) - len(counts))


def _row_sums(design: sparse.csr_array, weight: Floats, starts: Ints) -> sparse.csr_array:
    """The weighted sum of each run of rows. A column may have several entries in one."""
    data = design.data * np.repeat(weight, np.diff(design.indptr))
    return sparse.csr_array((data, design.indices, design.indptr[starts]), (len(starts) - 1, design.shape[1]))


def fit_mixed(within: WithinEssays, term: Ints, prior_sd: Floats) -> MixedFit:
    """The shrunk effects. `term` says which variance each effect has, and `prior_sd` is by term."""
    dense = len(term) <= _MOST_DENSE
    information = within.dense() if dense else None
    variances, error = prior_sd**2, PRIOR_ERROR_SD**2
    effects: Floats = np.zeros(len(term))
    stretch = np.ones(len(term))
    for _ in range(_ROUNDS):
        ridge = error / (variances[term] * stretch)
        if information is not None:
            inverse = np.linalg.inv(information + np.diag(ridge))
            effects, diagonal = inverse @ within.score, np.diagonal(inverse)
        else:
            effects, diagonal = _solve_sparse(within, ridge, effects)
            inverse = diagonal
        fit = MixedFit(effects, error * inverse, np.clip(1 - ridge * diagonal, 0, 1), error)

        before = np.append(variances, error)
        stretch = (_TAIL_FREEDOM + effects**2 / variances[term]) / (_TAIL_FREEDOM + fit.determined)
        squares, used = (np.bincount(term, part, len(prior_sd)) for part in (effects**2 / stretch, fit.determined))
        variances = (squares + PRIOR_COUNT * prior_sd**2) / (used + PRIOR_COUNT)
        left = max(within.squares - float(effects @ (within.score + ridge * effects)), 0.0)
        freedom = max(within.freedom - float(used.sum()), 0.0)
        lacking = max(_LEAST_FREEDOM - freedom, 0)
        error = max((left + lacking * PRIOR_ERROR_SD**2) / (freedom + lacking), _LEAST_ERROR_VARIANCE)
        if np.abs(np.append(variances, error) / before - 1).max() < _TOLERANCE:
            break
    return fit


def _solve_sparse(within: WithinEssays, ridge: Floats, start: Floats) -> tuple[Floats, Floats]:
    """The effects, and the diagonal of the inverse as far as each effect's direct neighbours determine it."""
    diagonal = np.maximum(within.diagonal, 0) + ridge
    matrix = LinearOperator((len(ridge),) * 2, lambda u: within.times(u) + ridge * u, dtype=float)
    effects, _ = cg(matrix, within.score, start, rtol=1e-9, maxiter=2000, M=sparse.diags_array(1 / diagonal))
    return effects, 1 / np.maximum(diagonal - within.neighbours(1 / diagonal), ridge)
