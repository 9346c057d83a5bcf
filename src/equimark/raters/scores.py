"""Each rating's score, which is the derivative of its log likelihood, as a function of θ.

The score is smooth, so its first few coefficients in the posterior's orthonormal polynomials carry its covariances.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.threads import in_threads
from equimark.raters.likelihood import Chunk, Posterior, Table
from equimark.raters.marks import runs
from equimark.raters.parameters import GROUP_MEAN, SLOPE, level_design

_Found = TypeVar("_Found")
_LEAST_NORM = 1e-11
"""Of a polynomial, against its highest power. Less is lost in rounding, where a posterior is too narrow to need it."""
_LARGEST_BATCH, _AT_ONCE = 64, 50_000


def over_scores(posterior: Posterior, degree: int, use: Callable[[Chunk, Ints, Floats], _Found]) -> Iterator[_Found]:
    """What `use` makes of each chunk, the cells of its entries, and their entries × degrees × coordinates."""

    def work(table: Table, expected: Floats, chunk: Chunk) -> _Found:
        basis = _basis(posterior.weights(table, chunk), table.tier.nodes, degree)
        cell = table.tier.cells[chunk.counts.indices]
        return use(chunk, cell, _coefficients(posterior, chunk, cell, expected, basis))

    for table in posterior.tables:
        yield from in_threads(partial(work, table, expected_derivatives(posterior, table)), table.tier.chunks)


def mean_shifts(posterior: Posterior, moves: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Some essays at a time, with essays × moves: how their posterior means follow each move of the cells.

    `moves` is cells × coordinates × moves. A mean's derivative is the covariance of θ with the score.
    """
    flat = moves.reshape(-1, moves.shape[2])

    def shifts(chunk: Chunk, cell: Ints, scores: Floats) -> tuple[Ints, Floats]:
        table = sparse.bsr_array((scores, cell, chunk.counts.indptr), (len(chunk.essays), len(flat)))
        return chunk.essays, (table.tocsr() @ flat) * posterior.sd[chunk.essays, None]

    return over_scores(posterior, 1, shifts)


def expected_derivatives(posterior: Posterior, table: Table) -> Floats:
    """Cells × nodes × coordinates: the derivative of log Z."""
    cells, nodes, chances = table.tier.cells, table.tier.nodes, table.chances
    slope = posterior.slope[cells, None]
    by_location = -slope[:, :, None] * np.tensordot(chances, level_design(len(chances)), (0, 0))
    by_slope = np.einsum("kcq,kc->cq", chances, posterior.intercept[:, cells]) - by_location[:, :, 0] * nodes
    return np.concatenate([by_slope[:, :, None], by_location], axis=2)


def products_by(key: Ints, size: int, scores: Floats, left: Ints, right: Ints) -> Floats:
    """Keys × coordinates × coordinates: over the pairs of entries with each key, the sum of scoresᵀ·scores."""
    width, (batches, owner, is_filler) = scores.shape[2], _batches(key, size)
    first = scores.take(left[batches], axis=0)
    first[is_filler] = 0
    second = first if right is left else scores.take(right[batches], axis=0)
    products = first.reshape(len(owner), -1, width).transpose(0, 2, 1) @ second.reshape(len(owner), -1, width)
    owners = sparse.csc_array((np.ones(len(owner)), owner, np.arange(len(owner) + 1)), (size, len(owner)))
    sums: Floats = owners @ products.reshape(len(owner), -1)
    return sums.reshape(size, width, width)


def _batches(key: Ints, size: int) -> tuple[Ints, Ints, Bools]:
    """Positions in rows of equal length and one key; each row's key; and where a row is filled with another position.

    One matrix product for a batch is far quicker than one for each position.
    """
    counts = np.bincount(key, minlength=size)
    length = int(np.clip(len(key) / np.count_nonzero(counts) / 2, 1, _LARGEST_BATCH))
    n_rows = -(-counts // length)
    order = np.argsort(key.astype(np.min_scalar_type(size)), kind="stable")
    batches = np.full(n_rows.sum() * length, -1)
    batches[runs((np.cumsum(n_rows) - n_rows) * length, counts)] = order
    return batches.reshape(-1, length), np.repeat(np.arange(size), n_rows), batches.reshape(-1, length) < 0


def _basis(weights: Floats, nodes: Floats, degree: int) -> Floats:
    """Essays × degrees × nodes: orthonormal polynomials of degree 1 and up, times the weights."""
    powers = np.vander(nodes, 2 * degree + 1, increasing=True).T
    moments = powers @ weights.T
    polynomials = np.zeros((degree + 1, degree + 1, len(weights)))
    polynomials[0, 0], is_sound = 1, np.ones(len(weights), dtype=bool)
    for order in range(1, degree + 1):  # Gram and Schmidt's way, on the powers' coefficients
        lower = polynomials[:order, :order]
        overlaps = np.einsum("dpj,pj->dj", lower, moments[order : 2 * order])
        norm = moments[2 * order] - np.einsum("dj,dj->j", overlaps, overlaps)
        is_sound &= norm > _LEAST_NORM * moments[2 * order] + 1e-20
        scale = is_sound / np.sqrt(np.where(is_sound, norm, 1))
        polynomials[order, :order], polynomials[order, order] = np.einsum("dj,dpj->pj", overlaps * -scale, lower), scale
    basis: Floats = polynomials[1:].transpose(2, 0, 1).reshape(-1, degree + 1) @ powers[: degree + 1]
    basis = basis.reshape(len(weights), degree, -1)
    basis *= weights[:, None]
    return basis


def _coefficients(posterior: Posterior, chunk: Chunk, cell: Ints, expected: Floats, basis: Floats) -> Floats:
    """Entries of `chunk.counts` × degrees × coordinates."""
    counts, (_, degree, n_nodes), n_levels = chunk.counts, basis.shape, posterior.marks.n_levels
    row = np.repeat(np.arange(len(chunk.essays)), np.diff(counts.indptr))
    batches, owner, _ = _batches(counts.indices, len(expected))
    found = np.zeros((len(owner), batches.shape[1] * degree, n_levels + 1))
    rows, size = row[batches], max(1, _AT_ONCE // (n_nodes * (n_levels + found.shape[1])))
    for start in range(0, len(owner), size):
        run = slice(start, start + size)
        left = basis.take(rows[run], axis=0).reshape(-1, found.shape[1], n_nodes)
        np.matmul(left, expected.take(owner[run], axis=0), out=found[run, :, :-1])
    place = np.empty(counts.nnz + 1, dtype=int)  # the fillers go to the last
    place[batches.ravel()] = np.arange(batches.size)
    scores: Floats = found.reshape(-1, degree, n_levels + 1).take(place[:-1], axis=0)
    scores *= -counts.data[:, None, None] if counts.data.max() > 1 else -1
    essay = chunk.essays[row]
    sd = posterior.sd[essay]
    scores[:, 0, SLOPE] += sd * posterior.slope[cell] * chunk.level_sums
    scores[:, 0, GROUP_MEAN] = sd * posterior.precision[essay] * counts.data / posterior.marks.per_essay[essay]
    return scores
