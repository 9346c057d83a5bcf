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
from equimark.moderation.markings import indicators, means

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
_CHUNK, _ROWS = 16_384, 2048
"""Essays that are handled together, to save memory: in sparse products, and in dense ones."""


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

    matrix: sparse.csr_array
    crowded: sparse.csr_array
    score: Floats
    squares: float
    freedom: int

    @cached_property
    def diagonal(self) -> Floats:
        """Of the information, which is the whole left side."""
        return np.asarray(self.matrix.diagonal() - self.crowded.power(2).sum(axis=0))

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        """The squares of the information off its diagonal, less the faint links that crowded essays make."""
        return (self.matrix - sparse.diags_array(self.matrix.diagonal())).power(2)

    def times(self, effects: Floats) -> Floats:
        """The information times a vector."""
        return np.asarray(self.matrix @ effects - self.crowded.T @ (self.crowded @ effects))


def absorb(design: sparse.csr_array, essay: Ints, y: Floats, weight: Floats) -> WithinEssays:
    """What is left to estimate from once each essay has taken its own mean."""
    sizes = np.bincount(essay)
    shared = np.flatnonzero(sizes[essay] > 1)
    shared, sizes = shared[np.argsort(essay[shared], kind="stable")], sizes[sizes > 1]
    starts, size = np.append(0, np.cumsum(sizes)), design.shape[1]
    matrix, crowded = sparse.csr_array((size, size)), [sparse.csr_array((0, size))]
    score, squares = np.zeros(size), 0.0
    for first in range(0, len(sizes), _CHUNK):
        counts = sizes[first : first + _CHUNK]
        rows, own = shared[starts[first] : starts[first + len(counts)]], np.repeat(np.arange(len(counts)), counts)
        part, mass = design[rows], weight[rows]
        gaps = y[rows] - means(own, y[rows], mass)[own]
        sums = sparse.csr_array(indicators(own, len(counts), mass / np.sqrt(np.bincount(own, mass))[own]).T) @ part
        few = sums[np.flatnonzero(counts <= _CROWD)]
        crowded.append(sums[np.flatnonzero(counts > _CROWD)])
        matrix = matrix + (part.T @ part.multiply(mass[:, None]) - few.T @ few)
        score, squares = score + part.T @ (mass * gaps), squares + float(mass @ gaps**2)
    return WithinEssays(matrix, sparse.vstack(crowded, format="csr"), score, squares, len(shared) - len(sizes))


def fit_mixed(within: WithinEssays, term: Ints, prior_sd: Floats) -> MixedFit:
    """The shrunk effects. `term` says which variance each effect has, and `prior_sd` is by term."""
    dense = len(term) <= _MOST_DENSE
    information = (within.matrix - within.crowded.T @ within.crowded).toarray() if dense else None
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
    matrix = LinearOperator(within.matrix.shape, lambda u: within.times(u) + ridge * u, dtype=float)
    effects, _ = cg(matrix, within.score, start, rtol=1e-10, maxiter=2000, M=sparse.diags_array(1 / diagonal))
    return effects, 1 / np.maximum(diagonal - within.neighbours @ (1 / diagonal), ridge)
