"""The marginal likelihood of the ratings, its gradient, and each essay's posterior, by quadrature on a grid.

An essay's log likelihood is θ·Σ a·k − Σ log Z(θ) plus a constant, so one sparse product with a table of log Z by cell
gives it on the whole grid. θ is integrated out, never maximised over: that would collapse its spread and inflate α.

An evenly spaced grid is nearly exact while its spacing is about the posterior's SD, and fails quickly beyond that.
Essays are therefore sorted into tiers by how narrow their posteriors can be, and a few essays that everybody marked
don't force a fine grid on the rest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.raters.marks import Marks, Sparse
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
_CHUNK_RATINGS = 16_384


@dataclass(frozen=True, eq=False)
class AbilityPrior:
    """θ_j ~ N(mean_j, sd_j²), for the essays in order of appearance. The mean of the raters' group is added."""

    mean: Floats
    sd: Floats
    panel_sd: float = 0.0
    """If above 0, each panel's mean gets a further shift, which is estimated under a normal prior of this SD."""

    @cached_property
    def precision(self) -> Floats:
        return self.sd**-2.0

    @cached_property
    def log_normaliser(self) -> float:
        return float(np.log(2 * np.pi * self.sd**2).sum() / 2)

    @classmethod
    def standard(cls, n_essays: int) -> Self:
        return cls(np.zeros(n_essays), np.ones(n_essays))


@dataclass(frozen=True, eq=False)
class Chunk:
    essays: Ints
    counts: Sparse
    """These essays × the tier's cells."""

    @cached_property
    def by_cell(self) -> Sparse:
        return self.counts.T


@dataclass(frozen=True, eq=False)
class Tier:
    nodes: Floats
    cells: Ints
    essays: Ints
    chunks: tuple[Chunk, ...]

    @property
    def spacing(self) -> float:
        return float(self.nodes[1] - self.nodes[0])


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


def build_grid(marks: Marks, spans: Spans) -> tuple[Tier, ...]:
    rank = np.log(spans.narrowest.max() / spans.narrowest) // np.log(2.5)
    tiers = []
    for value in np.unique(rank):
        essays = np.flatnonzero(rank == value)
        low, high = spans.ends(essays, _REACH)
        wanted = (high - low + 0.6) / (_SPACING * spans.narrowest[essays].min())
        nodes = np.linspace(low - 0.3, high + 0.3, min(int(wanted) + 2, _MOST_NODES))
        counts = marks.counts[essays]
        cells = np.flatnonzero(np.bincount(counts.indices))
        counts = counts[:, cells] if len(cells) < counts.shape[1] else counts
        starts = np.unique(counts.indptr[:-1] // _CHUNK_RATINGS, return_index=True)[1]
        bounds = zip(starts, [*starts[1:], len(essays)], strict=True)
        tiers.append(Tier(nodes, cells, essays, tuple(Chunk(essays[a:b], counts[a:b]) for a, b in bounds)))
    return tuple(tiers)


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
        self.prior_mean = prior.mean
        if cells[:, GROUP_MEAN].any():
            self.prior_mean = prior.mean + marks.counts @ cells[:, GROUP_MEAN] / marks.per_essay
        self.precision = prior.precision
        self._linear = marks.level_sums @ self.slope + self.prior_mean * self.precision
        self.tables = [probabilities(cells[tier.cells], tier.nodes) for tier in grid]
        """Per tier: the levels' probabilities and log Z."""
        self._moments = np.empty((3, len(marks.essays)))
        self.node_counts: list[Floats] = []
        """Per tier: cells × nodes, how many ratings are expected there."""
        constant = prior.log_normaliser + (self.prior_mean**2 * self.precision).sum() / 2
        self.log_likelihood = float((marks.cell_levels.T * self.intercept).sum() - constant)
        for tier, (_, log_z) in zip(grid, self.tables, strict=True):
            self._integrate(tier, log_z)

    @classmethod
    def settle(cls, marks: Marks, prior: AbilityPrior, cells: Floats) -> Self:
        """The posterior on a grid that is chosen for it."""
        spans = Spans.of(marks, cells, prior.sd, prior.mean, prior.sd)
        posterior = cls(marks, prior, build_grid(marks, spans), cells)
        for _ in range(5):
            spans = posterior.spans()
            if grid_suits(posterior.grid, spans):
                break
            posterior = cls(marks, prior, build_grid(marks, spans), cells)
        return posterior

    def at(self, cells: Floats) -> Self:
        """The posterior for other coordinates, on the same grid."""
        return type(self)(self.marks, self.prior, self.grid, cells)

    def spans(self) -> Spans:
        return Spans.of(self.marks, self.cells, self.prior.sd, self.mean, self.sd)

    def log_density(self, tier: Tier, chunk: Chunk, log_z: Floats) -> Floats:
        """Essays × nodes, up to a constant for each essay."""
        terms = np.array([self._linear[chunk.essays], self.precision[chunk.essays]])
        table: Floats = terms.T @ np.array([tier.nodes, -(tier.nodes**2) / 2])
        table -= chunk.counts @ log_z
        return table

    def _integrate(self, tier: Tier, log_z: Floats) -> None:
        powers = np.vander(tier.nodes, 4, increasing=True)
        node_counts = np.zeros_like(log_z)
        for chunk in tier.chunks:
            weights = self.log_density(tier, chunk, log_z)
            top = weights[np.arange(len(weights)), weights.argmax(axis=1)]
            weights -= top[:, None]
            np.exp(weights, out=weights)
            sums = powers.T @ weights.T
            weights *= 1 / sums[0, :, None]
            node_counts += chunk.by_cell @ weights
            for moment, total in zip(self._moments, sums[1:], strict=True):
                moment[chunk.essays] = total / sums[0]
            self.log_likelihood += float((top + np.log(sums[0] * tier.spacing)).sum())
        self.node_counts.append(node_counts)

    @property
    def mean(self) -> Floats:
        mean: Floats = self._moments[0]
        return mean

    @cached_property
    def sd(self) -> Floats:
        sd: Floats = np.sqrt(np.maximum(self._moments[1] - self.mean**2, 1e-8))
        return sd

    def quantile(self, z: float) -> Floats:
        """The quantile that lies at `z` in a normal, corrected for skewness (Cornish and Fisher)."""
        skew = (self._moments[2] - 3 * self.mean * self.sd**2 - self.mean**3) / self.sd**3
        quantile: Floats = self.mean + self.sd * (z + (z**2 - 1) * np.clip(skew, -2, 2) / 6)
        return quantile

    @cached_property
    def gradient(self) -> Floats:
        """Of the log likelihood, by the coordinates of each cell."""
        marks = self.marks
        by_intercept = marks.cell_levels.T.copy()
        by_slope = marks.by_cell[1] @ self.mean
        for tier, (table, _), counts in zip(self.grid, self.tables, self.node_counts, strict=True):
            by_intercept[:, tier.cells] -= np.einsum("kcq,cq->kc", table, counts)
            by_slope[tier.cells] -= np.arange(marks.n_levels) @ np.einsum("kcq,cq->kc", table, counts * tier.nodes)
        return np.column_stack(
            [
                self.slope * by_slope + (self.intercept * by_intercept).sum(axis=0),
                -self.slope[:, None] * (by_intercept.T @ level_design(marks.n_levels)),
                marks.by_cell[0] @ ((self.mean - self.prior_mean) * self.precision / marks.per_essay),
            ]
        )
