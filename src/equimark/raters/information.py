"""Curvature of the log likelihood: as if abilities were known, and as observed.

By Louis's identity the observed information is the first, less each essay's posterior covariance of the score.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Floats, Ints
from equimark.raters.layout import Layout
from equimark.raters.likelihood import Chunk, Posterior
from equimark.raters.marks import Sparse, runs
from equimark.raters.parameters import GROUP_MEAN, SLOPE, level_design
from equimark.raters.scores import expected_derivatives, over_scores, products_by

_MOST_PAIRS = 50_000


def complete_information(posterior: Posterior, layout: Layout) -> Sparse:
    """The expected information if every θ were known. Never negative, and it couples no two raters."""
    marks = posterior.marks
    blocks = _cell_information(posterior)
    blocks[:, GROUP_MEAN, GROUP_MEAN] = marks.counts.T @ (posterior.precision / marks.per_essay)
    return _to_vector(_diagonal(blocks), layout)


def observed_information(posterior: Posterior, layout: Layout, block: Ints, degree: int) -> Sparse:
    """Minus the Hessian, without the terms that couple raters of different blocks. One block makes it exact."""
    terms = _sum(over_scores(posterior, degree, partial(_essay_terms, posterior, layout, block)))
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
        every = np.arange(len(rater))
        return products_by(rater, len(blocks), scores, every, every)

    blocks -= sum(over_scores(posterior, 2, covariance))
    return blocks[layout.free_raters]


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


def _diagonal(blocks: Floats) -> Sparse:
    positions = np.arange(len(blocks) + 1, dtype=np.int32)
    return sparse.bsr_array((blocks, positions[:-1], positions))


def _to_vector(by_cell: Sparse, layout: Layout) -> Sparse:
    return layout.from_cells @ (by_cell.tocsr() @ layout.to_cells)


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
        expected = expected_derivatives(posterior, table)
        part = -(expected * counts[:, :, None]).transpose(0, 2, 1) @ expected
        part[:, 0, 0] += (rise**2 * second + 2 * rise * intercept * first + intercept**2 * n).sum(axis=0)
        cross = -(slope * (rise * first + intercept * n)).T @ design
        part[:, 0, 1:] += cross
        part[:, 1:, 0] += cross
        part[:, 1:, 1:] += (design.T * (slope**2 * n).T[:, None, :]) @ design
        blocks[tier.cells, :-1, :-1] += part
    return blocks


def _essay_terms(posterior: Posterior, layout: Layout, block: Ints, chunk: Chunk, cell: Ints, scores: Floats) -> Sparse:
    """What a chunk adds to the information: its priors' curvature in the group means, less the scores' covariance.

    With one item it is by the cells' coordinates, and otherwise by the vector.
    """
    marks, width = posterior.marks, scores.shape[2]
    essay = np.repeat(chunk.essays, np.diff(chunk.counts.indptr))
    key = essay * (block.max() + 1) + block[marks.cell_rater[cell]]
    order = np.argsort(key, kind="stable")
    key, cell = key[order], cell[order]

    def gram(values: Floats) -> Sparse:
        """`values` is entries × layers × coordinates; each layer has a row for each essay and block."""
        if len(marks.items) == 1:
            return _sum(_pair_products(key, cell, len(marks.cell_rater), values.take(order, axis=0)))
        # With several items, the vector has far fewer columns for an essay than its cells have.
        starts = np.append(np.flatnonzero(np.diff(key, prepend=-1)), len(key))
        shape = ((len(starts) - 1) * values.shape[1], layout.to_cells.shape[0])
        table = sparse.bsr_array((values[order], cell.astype(np.int32), starts.astype(np.int32)), shape)
        factor = table.tocsr() @ layout.to_cells
        return factor.T.tocsr() @ factor

    if not np.diff(layout.to_cells.indptr)[width - 1 :: width].any():
        return -gram(scores)
    shares = np.zeros((len(essay), 1, width))
    shares[:, 0, GROUP_MEAN] = chunk.counts.data / marks.per_essay[essay] * np.sqrt(posterior.precision[essay])
    return gram(shares) - gram(scores)


def _pair_products(key: Ints, cell: Ints, n_cells: int, values: Floats) -> Iterator[Sparse]:
    """Parts of the sum of valuesᵀ·values over the pairs of entries with one `key`, in a block for each two cells."""
    every, size = np.arange(len(key)), n_cells * values.shape[2]
    yield _diagonal(products_by(cell, n_cells, values, every, every))
    later = np.searchsorted(key, key, side="right") - every - 1
    for firsts in np.array_split(every, 1 + later.sum() // _MOST_PAIRS):
        if later[firsts].any():
            left, right = np.repeat(firsts, later[firsts]), runs(firsts + 1, later[firsts])
            pair, found = pd.factorize(cell[left] * n_cells + cell[right], sort=True)
            blocks = products_by(pair, len(found), values, left, right)
            starts = np.searchsorted(found, np.arange(n_cells + 1) * n_cells)
            upper = sparse.bsr_array((blocks, found % n_cells, starts), (size, size))
            yield upper + upper.T
