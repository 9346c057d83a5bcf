"""Curvature of the log likelihood: as if abilities were known, and as observed.

By Louis's identity the observed information is the first, less each essay's posterior covariance of the score. The
score is smooth in θ, so its first few coefficients in the posterior's orthonormal polynomials carry that covariance.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import softmax

from equimark.core.arrays import Floats, Ints
from equimark.raters.layout import Layout
from equimark.raters.likelihood import Chunk, Posterior
from equimark.raters.marks import Sparse, tally
from equimark.raters.parameters import GROUP_MEAN, SLOPE, level_design


def complete_information(posterior: Posterior, layout: Layout) -> Sparse:
    """The expected information if every θ were known. Never negative, and it couples no two raters."""
    marks = posterior.marks
    blocks = _cell_information(posterior)
    blocks[:, GROUP_MEAN, GROUP_MEAN] = marks.counts.T @ (posterior.precision / marks.per_essay)
    return _to_vector(blocks, layout)


def observed_information(posterior: Posterior, layout: Layout, block: Ints, degree: int) -> Sparse:
    """Minus the Hessian, without the terms that couple raters of different blocks. One block makes it exact."""
    information = _to_vector(_cell_curvature(posterior), layout)
    for chunk, cells, scores in _scores(posterior, degree):
        information = information + _essay_terms(posterior, layout, block, chunk, cells, scores)
    return information.tocsr()


def rater_information(posterior: Posterior, layout: Layout) -> Floats:
    """Free raters × own coordinates × own coordinates: the diagonal blocks of the observed information."""
    marks, own = posterior.marks, layout.own_columns
    first_cells = np.flatnonzero(np.diff(marks.cell_rater, prepend=-1))
    blocks = np.add.reduceat(_cell_curvature(posterior)[:, own][:, :, own], first_cells)
    for chunk, cells, scores in _scores(posterior, 2):
        rater, scores = marks.cell_rater[cells[chunk.counts.indices]], scores[:, :, own]
        if len(marks.items) > 1:
            pair = np.repeat(chunk.essays, np.diff(chunk.counts.indptr)) * len(marks.raters) + rater
            starts = np.flatnonzero(np.diff(pair, prepend=-1))
            rater, scores = rater[starts], np.add.reduceat(scores, starts)
        by_rater = tally(rater, np.arange(len(rater)), (len(blocks), len(rater)))
        blocks -= (by_rater @ (scores.transpose(0, 2, 1) @ scores).reshape(len(rater), -1)).reshape(blocks.shape)
    return blocks[layout.free_raters]


def _cell_curvature(posterior: Posterior) -> Floats:
    blocks = _cell_information(posterior)
    # The logits are linear in every coordinate but log α, whose second derivatives repeat the gradient.
    blocks[:, SLOPE, :GROUP_MEAN] -= posterior.gradient[:, :GROUP_MEAN]
    blocks[:, 1:GROUP_MEAN, SLOPE] -= posterior.gradient[:, 1:GROUP_MEAN]
    return blocks


def _scores(posterior: Posterior, degree: int) -> Iterator[tuple[Chunk, Ints, Floats]]:
    """Each chunk, with its tier's cells and its scores' coefficients."""
    for tier, (table, log_z) in zip(posterior.grid, posterior.tables, strict=True):
        expected = _expected_derivatives(posterior, tier.cells, tier.nodes, table)
        for chunk in tier.chunks:
            weights = softmax(posterior.log_density(tier, chunk, log_z), axis=1)
            basis = _basis(weights, tier.nodes, degree)
            yield chunk, tier.cells, _score_coefficients(posterior, chunk, tier.cells, expected, basis)


def _to_vector(blocks: Floats, layout: Layout) -> Sparse:
    positions = np.arange(len(blocks) + 1, dtype=np.int32)
    return layout.to_cells.T.tocsr() @ (sparse.bsr_array((blocks, positions[:-1], positions)).tocsr() @ layout.to_cells)


def _expected_derivatives(posterior: Posterior, cells: Ints, nodes: Floats, table: Floats) -> Floats:
    """Cells × nodes × coordinates: the derivative of log Z."""
    slope = posterior.slope[cells, None]
    by_location = -slope[:, :, None] * np.tensordot(table, level_design(len(table)), (0, 0))
    by_slope = np.einsum("kcq,kc->cq", table, posterior.intercept[:, cells]) - by_location[:, :, 0] * nodes
    return np.concatenate([by_slope[:, :, None], by_location], axis=2)


def _cell_information(posterior: Posterior) -> Floats:
    """For each cell, the covariance of the logits' derivatives, summed over its expected ratings."""
    n_levels = posterior.marks.n_levels
    design, levels = level_design(n_levels), np.arange(n_levels)[:, None]
    blocks = np.zeros((len(posterior.cells), n_levels + 1, n_levels + 1))
    for tier, (table, _), counts in zip(posterior.grid, posterior.tables, posterior.node_counts, strict=True):
        slope, intercept = posterior.slope[tier.cells], posterior.intercept[:, tier.cells]
        n, first, second = (np.einsum("kcq,cq->kc", table, counts * tier.nodes**power) for power in range(3))
        rise = levels * slope
        expected = _expected_derivatives(posterior, tier.cells, tier.nodes, table)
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
    before, current, norm = np.zeros((1, 1)), np.ones((1, 1)), np.zeros((1, 1))
    weighted = weights
    for order in range(degree):
        following = (nodes - ((weighted * current) @ nodes)[:, None]) * current - norm * before
        weighted = weights * following
        norm = np.sqrt(np.einsum("jq,jq->j", weighted, following) + 1e-20)[:, None]
        before, current, weighted = current, following / norm, weighted / norm
        basis[:, order] = weighted
    return basis


def _score_coefficients(posterior: Posterior, chunk: Chunk, cells: Ints, expected: Floats, basis: Floats) -> Floats:
    """Entries of `chunk.counts` × degrees × coordinates."""
    counts, marks = chunk.counts, posterior.marks
    row = np.repeat(np.arange(len(chunk.essays)), np.diff(counts.indptr))
    scores = np.zeros((counts.nnz, basis.shape[1], marks.n_levels + 1))
    if counts.nnz >= 30 * len(cells):
        # One large product for each cell is faster than a small one for each entry.
        parts = np.split(np.argsort(counts.indices, kind="stable"), np.bincount(counts.indices).cumsum()[:-1])
        for part, table in zip(parts, expected, strict=False):
            products = basis[row[part]].reshape(-1, len(table)) @ table
            scores[part, :, :-1] = products.reshape(len(part), basis.shape[1], marks.n_levels)
    else:
        size = max(1, 50_000 // expected[0].size)
        for start in range(0, counts.nnz, size):
            run = slice(start, start + size)
            scores[run, :, :-1] = basis[row[run]] @ expected[counts.indices[run]]
    scores *= -counts.data[:, None, None]
    essay = chunk.essays[row]
    sd = posterior.sd[essay]
    scores[:, 0, SLOPE] += sd * posterior.slope[cells[counts.indices]] * marks.level_sums[chunk.essays].data
    scores[:, 0, GROUP_MEAN] = sd * posterior.precision[essay] * counts.data / marks.per_essay[essay]
    return scores


def _essay_terms(
    posterior: Posterior, layout: Layout, block: Ints, chunk: Chunk, cells: Ints, scores: Floats
) -> Sparse:
    """What a chunk adds to the information: its priors' curvature in the group means, less the scores' covariance."""
    marks, width = posterior.marks, scores.shape[2]
    essay = np.repeat(chunk.essays, np.diff(chunk.counts.indptr))
    cell = cells[chunk.counts.indices]
    key = essay * (block.max() + 1) + block[marks.cell_rater[cell]]
    order = np.argsort(key, kind="stable")
    starts = np.append(np.flatnonzero(np.diff(key[order], prepend=-1)), len(key))

    def gram(values: Floats) -> Sparse:
        """`values` is entries × layers × coordinates; each layer has a row for each essay and block."""
        shape = ((len(starts) - 1) * values.shape[1], layout.to_cells.shape[0])
        table = sparse.bsr_array((values[order], cell[order].astype(np.int32), starts.astype(np.int32)), shape)
        if len(marks.items) == 1:
            return layout.to_cells.T.tocsr() @ ((table.T @ table).tocsr() @ layout.to_cells)
        # With several items, the vector has far fewer columns for an essay than its cells have.
        factor = table.tocsr() @ layout.to_cells
        return factor.T.tocsr() @ factor

    if not layout.to_cells[width - 1 :: width].nnz:
        return -gram(scores)
    shares = np.zeros((len(essay), 1, width))
    shares[:, 0, GROUP_MEAN] = chunk.counts.data / marks.per_essay[essay] * np.sqrt(posterior.precision[essay])
    return gram(shares) - gram(scores)
