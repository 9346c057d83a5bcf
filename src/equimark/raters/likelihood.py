"""The marginal likelihood of the ratings, its gradient, and each essay's posterior.

An essay's log likelihood is θ·Σ a·k − Σ log Z(θ) plus a constant, so one sparse product with a table of log Z by cell
gives it on the whole grid. θ is integrated out, never maximised over: that would collapse its spread and inflate α.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from equimark.core.arrays import Floats
from equimark.raters.grid import Chunk, Spans, Tier, build_grid, grid_suits
from equimark.raters.marks import Marks
from equimark.raters.parameters import GROUP_MEAN, level_design, probabilities, slopes_and_intercepts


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


def normalise(log_density: Floats) -> Floats:
    """Weights that sum to 1 in each row."""
    weights: Floats = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
