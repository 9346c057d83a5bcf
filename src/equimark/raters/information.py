"""Curvature of the log likelihood: as if abilities were known, and as observed.

By Louis's identity the observed information is the first, less each essay's posterior covariance of the score. The
score is smooth in θ, so its first few coefficients in the posterior's orthonormal polynomials carry that covariance.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from equimark.core.arrays import Floats, Ints
from equimark.core.threads import in_threads
from equimark.raters.layout import Layout
from equimark.raters.likelihood import Chunk, Posterior, Table
from equimark.raters.marks import Sparse
from equimark.raters.parameters import GROUP_MEAN, SLOPE, level_design

_Found = TypeVar("_Found")
_BASIS_ESSAYS = 512
"""So few stay in the processor's cache."""


def complete_information(posterior: Posterior, layout: Layout) -> Sparse:
    """The expected information if every θ were known. Never negative, and it couples no two raters."""
    marks = posterior.marks
    blocks = _cell_information(posterior)
    blocks[:, GROUP_MEAN, GROUP_MEAN] = marks.counts.T @ (posterior.precision / marks.per_essay)
    return _to_vector(_diagonal(blocks), layout)


def observed_information(posterior: Posterior, layout: Layout, block: Ints, degree: int) -> Sparse:
    """Minus the Hessian, without the terms that couple raters of different blocks. One block makes it exact."""
    terms = _sum(_over_scores(posterior, degree, partial(_essay_terms, posterior, layout, block)))
    if len(posterior.marks.items) == 1:
        return _to_vector(_diagonal(_cell_curvature(posterior)) + terms, layout)
    return (_to_vector(_diagonal(_cell_curvature(posterior)), layout) + terms).tocsr()


def rater_information(posterior: Posterior, layout: Layout) -> Floats:
    """Free raters × own coordinates × own coordinates: the diagonal blocks of the observed information."""
    marks, own = posterior.marks, layout.own_columns
    first_cells = np.flatnonzero(np.diff(marks.cell_rater, prepend=-1))
    blocks = np.add.reduceat(_cell_curvature(posterior)[:, own][:, :, own], first_cells)

    def covariance(chunk: Chunk, cell: Ints, scores: Floats) -> Floats:
        rater, scores = marks.cell_rater[cell], scores.take(own, axis=2)
        if len(marks.items) > 1:
            pair = np.repeat(chunk.essays, np.diff(chunk.counts.indptr)) * len(marks.raters) + rater
            starts = np.flatnonzero(np.diff(pair, prepend=-1))
            rater, scores = rater[starts], np.add.reduceat(scores, starts)
        return _squares_by(rater, len(blocks), scores)

    blocks -= sum(_over_scores(posterior, 2, covariance))
    return blocks[layout.free_raters]


def mean_shifts(posterior: Posterior, moves: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Some essays at a time, with essays × moves: how their posterior means follow each move of the cells.

    `moves` is cells × coordinates × moves. A mean's derivative is the covariance of θ with the score.
    """
    flat = moves.reshape(-1, moves.shape[2])

    def shifts(chunk: Chunk, cell: Ints, scores: Floats) -> tuple[Ints, Floats]:
        table = sparse.bsr_array((scores, cell, chunk.counts.indptr), (len(chunk.essays), len(flat)))
        return chunk.essays, (table @ flat) * posterior.sd[chunk.essays, None]

    return _over_scores(posterior, 1, shifts)


def _squares_by(group: Ints, size: int, scores: Floats) -> Floats:
    """Groups × coordinates × coordinates: the sums of sᵀ·s, where `scores` holds a matrix s for each entry."""
    n, _, width = scores.shape
    members = sparse.csc_array((np.ones(n), group, np.arange(n + 1)), (size, n))
    squares: Floats = members @ (scores.transpose(0, 2, 1) @ scores).reshape(n, -1)
    return squares.reshape(size, width, width)


def _sum(parts: Iterator[Sparse]) -> Sparse:
    """In pairs, so that a large sum is not copied for every small part."""
    sums: list[Sparse] = []
    for part in parts:
        sums.append(part)
        while len(sums) > 1 and sums[-2].nnz < 2 * sums[-1].nnz:
            sums.append(sums.pop() + sums.pop())
    return sum(sums[1:], sums[0])


def _cell_curvature(posterior: Posterior) -> Floats:
    blocks = _cell_information(posterior)
    # The logits are linear in every coordinate but log α, whose second derivatives repeat the gradient.
    blocks[:, SLOPE, :GROUP_MEAN] -= posterior.gradient[:, :GROUP_MEAN]
    blocks[:, 1:GROUP_MEAN, SLOPE] -= posterior.gradient[:, 1:GROUP_MEAN]
    return blocks


def _over_scores(posterior: Posterior, degree: int, use: Callable[[Chunk, Ints, Floats], _Found]) -> Iterator[_Found]:
    """What `use` makes of each chunk, with its entries' cells and its scores' coefficients."""

    def work(table: Table, expected: Floats, chunk: Chunk) -> _Found:
        basis = _basis(posterior.weights(table, chunk), table.tier.nodes, degree)
        cell = table.tier.cells[chunk.counts.indices]
        return use(chunk, cell, _score_coefficients(posterior, chunk, cell, expected, basis))

    for table in posterior.tables:
        yield from in_threads(partial(work, table, _expected_derivatives(posterior, table)), table.tier.chunks)


def _diagonal(blocks: Floats) -> Sparse:
    positions = np.arange(len(blocks) + 1, dtype=np.int32)
    return sparse.bsr_array((blocks, positions[:-1], positions))


def _to_vector(by_cell: Sparse, layout: Layout) -> Sparse:
    return layout.from_cells @ (by_cell.tocsr() @ layout.to_cells)


def _expected_derivatives(posterior: Posterior, table: Table) -> Floats:
    """Cells × nodes × coordinates: the derivative of log Z."""
    cells, nodes, chances = table.tier.cells, table.tier.nodes, table.chances
    slope = posterior.slope[cells, None]
    by_location = -slope[:, :, None] * np.tensordot(chances, level_design(len(chances)), (0, 0))
    by_slope = np.einsum("kcq,kc->cq", chances, posterior.intercept[:, cells]) - by_location[:, :, 0] * nodes
    return np.concatenate([by_slope[:, :, None], by_location], axis=2)


def _cell_information(posterior: Posterior) -> Floats:
    """For each cell, the covariance of the logits' derivatives, summed over its expected ratings."""
    n_levels = posterior.marks.n_levels
    design, levels = level_design(n_levels), np.arange(n_levels)[:, None]
    blocks = np.zeros((len(posterior.cells), n_levels + 1, n_levels + 1))
    for table, counts in zip(posterior.tables, posterior.node_counts, strict=True):
        tier = table.tier
        slope, intercept = posterior.slope[tier.cells], posterior.intercept[:, tier.cells]
        n, first, second = (np.einsum("kcq,cq->kc", table.chances, counts * tier.nodes**power) for power in range(3))
        rise = levels * slope
        expected = _expected_derivatives(posterior, table)
        part = -(expected * counts[:, :, None]).transpose(0, 2, 1) @ expected
        part[:, 0, 0] += (rise**2 * second + 2 * rise * intercept * first + intercept**2 * n).sum(axis=0)
        cross = -(slope * (rise * first + intercept * n)).T @ design
        part[:, 0, 1:] += cross
        part[:, 1:, 0] += cross
        part[:, 1:, 1:] += (design.T * (slope**2 * n).T[:, None, :]) @ design
        blocks[tier.cells, :-1, :-1] += part
    return blocks


def _basis(weights: Floats, nodes: Floats, degree: int) -> Floats:
    """Essays × degrees × nodes: orthonormal polynomials of degree 1 and up, times the weights."""
    basis = np.empty((len(weights), degree, len(nodes)))
    for start in range(0, len(weights), _BASIS_ESSAYS):
        # With the essays last, each operation runs along a long row.
        root = np.sqrt(weights[start : start + _BASIS_ESSAYS].T, order="C")
        before, current, norm = root, root, np.zeros(root.shape[1])
        for order in range(degree):
            following = nodes[:, None] * current
            following -= np.einsum("qj,qj->j", following, current) * current
            if order:
                following -= norm * before
            norm = np.sqrt(np.einsum("qj,qj->j", following, following) + 1e-20)
            following *= 1 / norm
            before, current = current, following
            basis[start : start + _BASIS_ESSAYS, order] = (current * root).T
    return basis


def _score_coefficients(posterior: Posterior, chunk: Chunk, cell: Ints, expected: Floats, basis: Floats) -> Floats:
    """Entries of `chunk.counts` × degrees × coordinates."""
    counts, marks = chunk.counts, posterior.marks
    row = np.repeat(np.arange(len(chunk.essays)), np.diff(counts.indptr))
    scores = np.zeros((counts.nnz, basis.shape[1], marks.n_levels + 1))
    if counts.nnz >= 30 * len(expected):
        # One large product for each cell is faster than a small one for each entry.
        parts = np.split(np.argsort(counts.indices, kind="stable"), np.bincount(counts.indices).cumsum()[:-1])
        for part, table in zip(parts, expected, strict=False):
            products = basis.take(row[part], axis=0).reshape(-1, len(table)) @ table
            scores[part, :, :-1] = products.reshape(len(part), basis.shape[1], marks.n_levels)
    else:
        size = max(1, 50_000 // expected[0].size)
        for start in range(0, counts.nnz, size):
            run = slice(start, start + size)
            scores[run, :, :-1] = basis.take(row[run], axis=0) @ expected.take(counts.indices[run], axis=0)
    scores *= -counts.data[:, None, None]
    essay = chunk.essays[row]
    sd = posterior.sd[essay]
    scores[:, 0, SLOPE] += sd * posterior.slope[cell] * chunk.level_sums
    scores[:, 0, GROUP_MEAN] = sd * posterior.precision[essay] * counts.data / marks.per_essay[essay]
    return scores


def _essay_terms(posterior: Posterior, layout: Layout, block: Ints, chunk: Chunk, cell: Ints, scores: Floats) -> Sparse:
    """What a chunk adds to the information: its priors' curvature in the group means, less the scores' covariance.

    With one item it is by the cells' coordinates, and otherwise by the vector.
    """
    marks, width = posterior.marks, scores.shape[2]
    essay = np.repeat(chunk.essays, np.diff(chunk.counts.indptr))
    key = essay * (block.max() + 1) + block[marks.cell_rater[cell]]
    order = np.argsort(key, kind="stable")
    starts = np.append(np.flatnonzero(np.diff(key[order], prepend=-1)), len(key))

    def gram(values: Floats) -> Sparse:
        """`values` is entries × layers × coordinates; each layer has a row for each essay and block."""
        shape = ((len(starts) - 1) * values.shape[1], layout.to_cells.shape[0])
        table = sparse.bsr_array((values[order], cell[order].astype(np.int32), starts.astype(np.int32)), shape)
        if len(marks.items) == 1:
            return table.T @ table
        # With several items, the vector has far fewer columns for an essay than its cells have.
        factor = table.tocsr() @ layout.to_cells
        return factor.T.tocsr() @ factor

    if not np.diff(layout.to_cells.indptr)[width - 1 :: width].any():
        return -gram(scores)
    shares = np.zeros((len(essay), 1, width))
    shares[:, 0, GROUP_MEAN] = chunk.counts.data / marks.per_essay[essay] * np.sqrt(posterior.precision[essay])
    return gram(shares) - gram(scores)
