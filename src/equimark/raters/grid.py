"""The nodes on which each essay's ability is integrated out.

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
from equimark.raters.parameters import SLOPE, level_moments, probabilities

_SPACING, _WIDEST_SPACING = 1.35, 1.6
"""In SDs of the narrowest posterior: when the grid is built, and before it is built again."""
_REACH, _SHORTEST_REACH = 5.0, 4.3
_MOST_NODES = 801
_CHUNK_RATINGS = 16_384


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
