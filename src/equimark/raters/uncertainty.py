"""The covariance of the estimates, held as a factor F with covariance F·Fᵀ."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from equimark.core.arrays import Floats, Ints
from equimark.core.threads import one_blas_thread
from equimark.raters.estimate import Estimate
from equimark.raters.information import observed_information
from equimark.raters.layout import Layout
from equimark.raters.marks import Sparse, tally

EXACT_UP_TO = 1500
"""With more raters' parameters than this, covariances are kept only within blocks of raters who share essays."""
_BLOCK_SIZE = 200


@dataclass(frozen=True, eq=False)
class Uncertainty:
    layout: Layout
    factor: Sparse

    @classmethod
    @one_blas_thread()
    def from_curvature(cls, fit: Estimate, exact_up_to: int = EXACT_UP_TO) -> Self:
        """The inverse of the observed information plus the priors' precision."""
        layout, width = fit.layout, len(fit.layout.own_columns)
        if not layout.size:
            return cls(layout, sparse.csr_array((0, 0)))
        block = np.zeros(len(layout.marks.raters), dtype=int) if layout.n_own <= exact_up_to else _blocks(layout)
        precision = fit.shrinkage.curvature(layout, fit.vector)
        # With few raters to an essay most of the information is missing, so the terms left out weigh more.
        few = np.quantile(np.diff(layout.marks.readers.indptr), 0.1) < 4
        degree = 5 if few and len(layout.marks) <= 100_000 else 3
        curvature = (observed_information(fit.posterior, layout, block, degree) + precision).tocsr()
        floor, n_own = float(precision.diagonal().min()), layout.n_own
        of_parameter = np.repeat(block[layout.free_raters], width)
        order = np.argsort(of_parameter, kind="stable")
        bounds = np.flatnonzero(np.diff(of_parameter[order], prepend=-1, append=-1))
        factors = []
        for members in np.split(order, bounds[1:-1]) if n_own else ():
            factors.append(sparse.csr_array(_inverse_factor(curvature[members][:, members].toarray(), floor)))
        own = sparse.block_diag(factors, format="csr")[np.argsort(order)] if n_own else sparse.csr_array((0, 0))
        # The shared parameters get the Schur complement's inverse, and drag the raters along.
        whitened = own.T @ curvature[:n_own, n_own:].toarray()
        shared = _inverse_factor(curvature[n_own:, n_own:].toarray() - whitened.T @ whitened, floor)
        own.resize((layout.size, n_own))
        dragged = sparse.csr_array(np.vstack([-(own @ whitened)[:n_own] @ shared, shared]))
        return cls(layout, sparse.hstack([own, dragged], format="csr"))

    @classmethod
    def from_draws(cls, layout: Layout, draws: Floats) -> Self:
        return cls(layout, sparse.csr_array((draws - draws.mean(axis=0)).T / np.sqrt(len(draws) - 1)))

    def sd(self, weights: Sparse) -> Floats:
        """The SD of each row of `weights` times the vector."""
        parts = (weights[start : start + 2000] @ self.factor for start in range(0, weights.shape[0], 2000))
        sd: Floats = np.sqrt(np.concatenate([_row_squares(part) for part in parts]))
        return sd

    def centred_sd(self, weights: Sparse, group: Ints) -> Floats:
        """The same, for each row's difference from the mean of its group."""
        rows = weights @ self.factor
        means = tally(group, np.arange(len(group)), (group.max() + 1, len(group)), 1 / np.bincount(group)[group]) @ rows
        cross = (rows @ means.T)[np.arange(len(group)), group] if group.max() < 100 else (rows * means[group]).sum(1)
        sd: Floats = np.sqrt(np.maximum(_row_squares(rows) - 2 * cross + _row_squares(means)[group], 0))
        return sd

    def coordinate(self, column: int, rows: Ints) -> Sparse:
        """The weights that give one coordinate of some raters, or of items, which are numbered after the raters."""
        return self.layout.to_facets[rows * self.layout.base.shape[1] + column]

    def draw(self, rng: np.random.Generator) -> Floats:
        """A random error of the whole vector."""
        error: Floats = self.factor @ rng.standard_normal(self.factor.shape[1])
        return error


def _row_squares(product: Sparse) -> Floats:
    """Each row's sum of squares. `power` would first sort the entries, though a product repeats none."""
    squares = sparse.csr_array((product.data**2, product.indices, product.indptr), product.shape)
    return np.asarray(squares @ np.ones(product.shape[1]))


def _blocks(layout: Layout) -> Ints:
    """Each rater's block. Raters who share essays get nearby ranks, so few strong covariances are cut."""
    links = layout.marks.links
    rank = np.argsort(reverse_cuthill_mckee((links + links.T).tocsr(), symmetric_mode=True))
    return rank // max(2, _BLOCK_SIZE // len(layout.own_columns))


def _inverse_factor(curvature: Floats, floor: float) -> Floats:
    """F with F·Fᵀ = curvature⁻¹. A direction that doesn't curve upward gets the curvature `floor`."""
    if not len(curvature):
        return curvature
    try:
        factor: Floats = linalg.lapack.dtrtri(linalg.cholesky(curvature))[0]
    except linalg.LinAlgError:
        values, vectors = linalg.eigh(curvature)
        factor = vectors / np.sqrt(np.maximum(values, floor))
    return factor
