"""The marginal likelihood of the ratings, its gradient, and each essay's posterior, by quadrature on a grid.

An essay's log likelihood is θ·Σ a·k − Σ log Z(θ) plus a constant, so one sparse product with a table of log Z by cell
gives it on the whole grid. With few ratings it is quicker still to multiply their probabilities, which needs no
exponential. θ is integrated out, never maximised over: that would collapse its spread and inflate α.

An evenly spaced grid is nearly exact while its spacing is about the posterior's SD, and fails quickly beyond that.
Essays are therefore sorted into tiers by how narrow their posteriors can be, and a few essays that everybody marked
don't force a fine grid on the rest.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import sparse

from equimark.core.arrays import Floats, Ints, slices
from equimark.core.threads import in_threads
from equimark.raters.marks import Marks, Sparse, runs
from equimark.raters.parameters import (
    GROUP_MEAN,
    SLOPE,
    level_design,
    level_moments,
    probabilities,
    slopes_and_intercepts,
)

_SPACING, _WIDEST_SPACING = 1.35, 1.6
"""In SDs of the narrowest posterior: when the grid is built, and before it is built again."""
_REACH, _SHORTEST_REACH = 5.0, 4.3
_MOST_NODES = 801
_CHUNK_RATINGS, _CHUNK_RATINGS_A_CELL = 16_384, 10
_CACHED_NUMBERS = 24_000
_TILE_CELLS = 1024
"""Essays are ordered by such runs of cells, so that a chunk's part of the tables stays in the processor's cache."""
_MOST_FACTORS, _LEAST_PRODUCT = 8, 1e-200
"""An essay with more ratings, or less likely ones, goes by logarithms."""


@dataclass(frozen=True, eq=False)
class AbilityPrior:
    """θ_j ~ N(mean_j, sd_j²), for the essays in order of appearance. The mean of the raters' group is added."""

    mean: Floats
    sd: Floats
    panel_sd: float = 0.0
    """If above 0, each panel's mean gets a further shift, which is estimated under a normal prior of this SD."""

    @cached_property
    def precision(self) -> Floats:
        return self.sd if self.is_standard else self.sd**-2.0

    @cached_property
    def log_normaliser(self) -> float:
        return float(np.log(2 * np.pi * self.sd**2).sum() / 2)

    @cached_property
    def is_standard(self) -> bool:
        return not self.mean.any() and bool(np.all(self.sd == 1))

    @classmethod
    def standard(cls, n_essays: int) -> Self:
        return cls(np.broadcast_to(0.0, n_essays), np.broadcast_to(1.0, n_essays))


@dataclass(frozen=True, eq=False)
class Chunk:
    essays: Ints
    """Those with the most cells first."""
    counts: Sparse
    """These essays × the tier's cells."""
    level_sums: Ints
    """For each entry of `counts`."""

    def sum_by_cell(self, values: Floats, weights: Floats) -> Floats:
        """Cells × columns: the sum over each cell's ratings of their essays' `values` times their `weights`."""
        counts = self.counts
        data = counts.data * np.repeat(weights, np.diff(counts.indptr))
        sums: Floats = sparse.csc_array((data, counts.indices, counts.indptr), counts.shape[::-1]) @ values
        return sums

    @cached_property
    def factors(self) -> list[Ints]:
        """For the essays' first ratings, their second and so on: the rows in a table of levels × cells.

        Empty if the ratings are too many, or if a cell has two of one essay.
        """
        counts, sizes = self.counts, np.diff(self.counts.indptr)
        if sizes[0] > _MOST_FACTORS or counts.data.max() > 1:
            return []
        rows = self.level_sums * counts.shape[1] + counts.indices
        return [rows[counts.indptr[:-1][sizes > place] + place] for place in range(sizes[0])]


@dataclass(frozen=True, eq=False)
class Tier:
    nodes: Floats
    cells: Ints
    essays: Ints
    chunks: tuple[Chunk, ...]

    @cached_property
    def spacing(self) -> float:
        return float(self.nodes[1] - self.nodes[0])

    @cached_property
    def number(self) -> Ints:
        """Each of these cells' place among them, by its number among all."""
        return np.cumsum(np.bincount(self.cells)) - 1

    @cached_property
    def powers(self) -> Floats:
        """The nodes' powers from 0 to 3, in rows."""
        return np.vander(self.nodes, 4, increasing=True).T


@dataclass(frozen=True, eq=False)
class Table:
    """What the model expects at a tier's nodes."""

    tier: Tier
    chances: Floats
    """Levels × cells × nodes."""
    log_z: Floats
    intercepts: Floats
    """Levels × cells, flattened."""

    @cached_property
    def with_prior(self) -> Floats:
        """`chances`, times a multiple of the standard normal density."""
        product: Floats = self.chances * np.exp(-(self.tier.nodes**2) / 2)
        return product

    def products(self, factors: list[Ints]) -> Floats:
        """Essays × nodes: the chance of their marks, times that density."""
        first, further = (own.reshape(-1, len(self.tier.nodes)) for own in (self.with_prior, self.chances))
        products = first.take(factors[0], axis=0)
        for run in slices(len(products), _CACHED_NUMBERS // len(self.tier.nodes)):
            for rows in factors[1:]:
                products[run][: len(rows[run])] *= further.take(rows[run], axis=0)
        return products


@dataclass(frozen=True, eq=False)
class Spans:
    """Per essay: where its posterior lies, how wide it is, and how narrow it could be."""

    centre: Floats
    width: Floats
    narrowest: Floats

    @classmethod
    def of(cls, marks: Marks, cells: Floats, prior_sd: Floats, mean: Floats, sd: Floats) -> Self:
        variance = level_moments(probabilities(cells, np.linspace(-3, 3, 9))[0])[1].max(axis=1)
        information = np.exp(2 * cells[:, SLOPE]) * np.maximum(variance, 0.25)
        narrowest = (marks.counts @ information + prior_sd**-2.0) ** -0.5
        return cls(mean, np.maximum(sd, narrowest), narrowest)

    def ends(self, essays: Ints, reach: float) -> tuple[float, float]:
        centre, margin = self.centre[essays], reach * self.width[essays]
        return float((centre - margin).min()), float((centre + margin).max())


def build_grid(marks: Marks, spans: Spans, earlier: tuple[Tier, ...] = ()) -> tuple[Tier, ...]:
    """A tier of the `earlier` grid that has the same essays only gets new nodes."""
    rank = (np.log(spans.narrowest.max() / spans.narrowest) / np.log(2.5)).astype(np.int8)
    tiers = []
    for value in np.flatnonzero(np.bincount(rank)):
        essays = np.flatnonzero(rank == value)
        low, high = spans.ends(essays, _REACH)
        wanted = (high - low + 0.6) / (_SPACING * spans.narrowest[essays].min())
        nodes = np.linspace(low - 0.3, high + 0.3, min(int(wanted) + 2, _MOST_NODES))
        same = [tier for tier in earlier if len(tier.essays) == len(essays) and np.all(rank[tier.essays] == value)]
        tiers.append(replace(same[0], nodes=nodes) if same else _tier(marks, essays, nodes))
    return tuple(tiers)


def _tier(marks: Marks, essays: Ints, nodes: Floats) -> Tier:
    counts, sizes = marks.counts, np.diff(marks.counts.indptr)[essays]
    first, last = (counts.indices[counts.indptr[essays] + place] // _TILE_CELLS for place in (0, sizes - 1))
    order = np.lexsort((last.astype(np.int16), first.astype(np.int16), -sizes))
    essays, sizes = essays[order], sizes[order]
    is_inside = np.zeros(counts.shape[0])
    is_inside[essays] = 1
    is_used = marks.by_cell[0] @ is_inside > 0
    cells, number = np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int32) - 1
    size = max(_CHUNK_RATINGS, _CHUNK_RATINGS_A_CELL * len(cells))
    cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // size)) + 1
    chunks = []
    for own, lengths in zip(np.split(essays, cuts), np.split(sizes, cuts), strict=True):
        entries, starts = runs(counts.indptr[own], lengths), np.append(0, np.cumsum(lengths)).astype(np.int32)
        part = sparse.csr_array((counts.data[entries], number[counts.indices[entries]], starts), (len(own), len(cells)))
        chunks.append(Chunk(own, part, marks.level_sums.data[entries]))
    return Tier(nodes, cells, essays, tuple(chunks))


def grid_suits(grid: tuple[Tier, ...], spans: Spans) -> bool:
    """Whether the grid still covers and resolves every posterior."""
    for tier in grid:
        low, high = spans.ends(tier.essays, _SHORTEST_REACH)
        coarse = tier.spacing > _WIDEST_SPACING * spans.narrowest[tier.essays].min()
        if low < tier.nodes[0] or high > tier.nodes[-1] or (coarse and len(tier.nodes) < _MOST_NODES):
            return False
    return True


class Posterior:
    """Every essay's posterior, given the coordinates of every cell."""

    def __init__(self, marks: Marks, prior: AbilityPrior, grid: tuple[Tier, ...], cells: Floats) -> None:
        self.marks, self.prior, self.grid, self.cells = marks, prior, grid, cells
        self.slope, self.intercept = slopes_and_intercepts(cells)
        self.prior_mean, self.precision = prior.mean, prior.precision
        if has_means := cells[:, GROUP_MEAN].any():
            self.prior_mean = prior.mean + marks.counts @ cells[:, GROUP_MEAN] / marks.per_essay
        self._is_standard = prior.is_standard and not has_means
        self.tables = [
            Table(tier, *probabilities(cells[tier.cells], tier.nodes), self.intercept[:, tier.cells].ravel())
            for tier in grid
        ]
        self._moments = np.empty((3, len(marks.essays)))
        self.log_likelihood = float((marks.cell_levels.T * self.intercept).sum() - prior.log_normaliser)
        self.node_counts = [np.zeros_like(table.log_z) for table in self.tables]
        """Per tier: cells × nodes, how many ratings are expected there."""
        for table, node_counts in zip(self.tables, self.node_counts, strict=True):
            for log_likelihood, counts in in_threads(partial(self._integrate, table), table.tier.chunks):
                self.log_likelihood += log_likelihood
                node_counts += counts

    @classmethod
    def settle(cls, marks: Marks, prior: AbilityPrior, cells: Floats) -> Self:
        """The posterior on a grid that is chosen for it."""
        spans = Spans.of(marks, cells, prior.sd, prior.mean, prior.sd)
        posterior = cls(marks, prior, build_grid(marks, spans), cells)
        for _ in range(5):
            if (regridded := posterior.regridded()) is posterior:
                break
            posterior = regridded
        return posterior

    def at(self, cells: Floats) -> Self:
        """The posterior for other coordinates, on the same grid."""
        return type(self)(self.marks, self.prior, self.grid, cells)

    def regridded(self) -> Self:
        """This posterior if its grid suits it, and otherwise the same on a new grid."""
        spans = Spans.of(self.marks, self.cells, self.prior.sd, self.mean, self.sd)
        if grid_suits(self.grid, spans):
            return self
        return type(self)(self.marks, self.prior, build_grid(self.marks, spans, self.grid), self.cells)

    def log_density(self, table: Table, chunk: Chunk) -> tuple[Floats, Floats]:
        """Essays × nodes, less each essay's greatest value; and that value, without the prior's constant factor."""
        counts, nodes, precision = chunk.counts, table.tier.nodes, self.precision[chunk.essays]
        mean, cell = self.prior_mean[chunk.essays], table.tier.cells[counts.indices]
        linear = np.add.reduceat(chunk.level_sums * self.slope[cell], counts.indptr[:-1]) + mean * precision
        density: Floats = np.array([linear, precision]).T @ np.array([nodes, -(nodes**2) / 2])
        density -= counts @ table.log_z
        top = density[np.arange(len(density)), density.argmax(axis=1)]
        density -= top[:, None]
        return density, top - mean**2 * precision / 2

    def weights(self, table: Table, chunk: Chunk) -> Floats:
        """Essays × nodes: each posterior's share at each node."""
        weights, sums, _ = self._weigh(table, chunk)
        weights *= 1 / sums[0, :, None]
        return weights

    def _weigh(self, table: Table, chunk: Chunk) -> tuple[Floats, Floats, float]:
        """Essays × nodes, each posterior times a factor; its sums with θ⁰ to θ³; and the log of all that they lack."""
        if self._is_standard and chunk.factors:
            weights = table.products(chunk.factors)
            sums = table.tier.powers @ weights.T
            if sums[0].min() > _LEAST_PRODUCT:
                return weights, sums, -sum(float(table.intercepts.take(rows).sum()) for rows in chunk.factors)
        weights, top = self.log_density(table, chunk)
        np.exp(weights, out=weights)
        return weights, table.tier.powers @ weights.T, float(top.sum())

    def _integrate(self, table: Table, chunk: Chunk) -> tuple[float, Floats]:
        """Note the essays' moments, and give their part of the log likelihood and of the node counts."""
        weights, sums, log_factor = self._weigh(table, chunk)
        share = 1 / sums[0]
        for moment, total in zip(self._moments, sums[1:], strict=True):
            moment[chunk.essays] = total * share
        return log_factor - float(np.log(share / table.tier.spacing).sum()), chunk.sum_by_cell(weights, share)

    @property
    def mean(self) -> Floats:
        mean: Floats = self._moments[0]
        return mean

    @cached_property
    def sd(self) -> Floats:
        sd: Floats = np.sqrt(np.maximum(self._moments[1] - self.mean**2, 1e-8))
        return sd

    def quantile(self, z: float, essays: slice = slice(None)) -> Floats:
        """The quantile that lies at `z` in a normal, corrected for skewness (Cornish and Fisher)."""
        mean, sd = self.mean[essays], self.sd[essays]
        skew = (self._moments[2, essays] - mean * (3 * sd**2 + mean**2)) / sd**3
        quantile: Floats = mean + sd * (z + (z**2 - 1) * np.clip(skew, -2, 2) / 6)
        return quantile

    @cached_property
    def gradient(self) -> Floats:
        """Of the log likelihood, by the coordinates of each cell."""
        marks = self.marks
        by_intercept = marks.cell_levels.T.copy()
        by_slope = marks.by_cell[1] @ self.mean
        for table, counts in zip(self.tables, self.node_counts, strict=True):
            tier, chances = table.tier, table.chances
            by_intercept[:, tier.cells] -= np.einsum("kcq,cq->kc", chances, counts)
            by_slope[tier.cells] -= np.arange(marks.n_levels) @ np.einsum("kcq,cq->kc", chances, counts * tier.nodes)
        return np.column_stack(
            [
                self.slope * by_slope + (self.intercept * by_intercept).sum(axis=0),
                -self.slope[:, None] * (by_intercept.T @ level_design(marks.n_levels)),
                marks.by_cell[0] @ ((self.mean - self.prior_mean) * self.precision / marks.per_essay),
            ]
        )
