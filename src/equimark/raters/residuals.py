"""What the model expects of each rating, in levels counted from 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Floats, Ints, are_distinct
from equimark.core.threads import in_threads
from equimark.raters.likelihood import Chunk, Posterior, Table
from equimark.raters.marks import Marks, Sparse, runs
from equimark.raters.parameters import level_moments

MOST_MISFIT = 99.0
"""Mean squares and z stop here. Beyond it they say only that the model expected next to no variance."""
_LEAST_VARIANCE = 1e-3
_FLOOR = 1e-25
"""Under a weight, since subnormal numbers are slow."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """One entry per rating, each integrated over the essay's posterior."""

    posterior: Posterior
    expected: Floats
    variance: Floats
    square: Floats
    """The squared residual."""
    standard_square: Floats
    """The squared residual over the variance."""

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        return cls(posterior, *_by_rating(posterior, _seen, 4))

    @property
    def marks(self) -> Marks:
        return self.posterior.marks

    @cached_property
    def _blind(self) -> Floats:
        return _by_rating(self.posterior, _blind, 3)

    @cached_property
    def agreement(self) -> Floats:
        """Three rows by rater: others' ratings of the same essay and item, those equal, and those expected to be."""
        parts = [part for table in self.posterior.tables for _, part in _parts(self.marks, table)]
        agreement: Floats = np.sum(list(in_threads(partial(_agreement, self.posterior), parts)), axis=0)
        return agreement

    def fit_statistics(self, group: Ints, size: int) -> tuple[Floats, Floats]:
        """Infit and outfit mean squares of each group of ratings; NaN for an empty one."""
        square, variance, standard, n = (
            np.bincount(group, values, size) for values in (self.square, self.variance, self.standard_square, None)
        )
        infit, outfit = square / np.where(n, variance, np.nan), standard / np.where(n, n, np.nan)
        return np.minimum(infit, MOST_MISFIT), np.minimum(outfit, MOST_MISFIT)

    def blind_by(self, label: Ints, inflation: Floats) -> pd.DataFrame:
        """The mean blind residual of each rater's ratings under each label (0 and up; −1 leaves a rating out).

        A blind residual is from what is expected without this rater's marks of the essay.
        `variance` is that of the mean, and allows for the doubt that marks of one essay share, and for each rater's
        `inflation` by halo. `n` counts ratings, `markings` essays, and `scatter` is the markings' sum of squared
        standardised residuals about the mean.
        """
        marks, kept, n_labels = self.marks, label >= 0, int(label.max()) + 1
        expected, noise, doubt = self._blind
        unit = pd.factorize((marks.marking * n_labels + label)[kept])[0]
        cells, names = pd.factorize((marks.rater * n_labels + label)[kept], sort=True)
        cell = np.empty(unit.max() + 1, dtype=int)
        cell[unit] = cells
        size, total = np.bincount(unit), np.bincount(unit, (marks.level - expected)[kept])
        variance = np.bincount(unit, noise[kept]) + np.bincount(unit, doubt[kept]) ** 2
        variance = np.maximum(variance, _LEAST_VARIANCE) * inflation[names // n_labels][cell]
        n = np.bincount(cells)
        mean = np.bincount(cell, total) / n
        return pd.DataFrame(
            {
                "rater": names // n_labels,
                "label": names % n_labels,
                "n": n,
                "markings": np.bincount(cell),
                "mean": mean,
                "variance": np.bincount(cell, variance) / n**2,
                "scatter": np.bincount(cell, (total - size * mean[cell]) ** 2 / variance),
            }
        )


def _parts(marks: Marks, table: Table) -> list[tuple[Chunk, Ints]]:
    """Each chunk with its ratings, essay by essay."""
    order, starts = (
        np.argsort(marks.essay, kind="stable").astype(np.int32),
        np.cumsum(marks.per_essay) - marks.per_essay,
    )
    return [(own, order[runs(starts[own.essays], marks.per_essay[own.essays])]) for own in table.tier.chunks]


def _by_rating(posterior: Posterior, find: Callable[..., list[Floats]], n_figures: int) -> Floats:
    """Figures × ratings. `find` gets a chunk's ratings, and their expected less given level and variance by node."""
    marks, figures = posterior.marks, np.empty((n_figures, len(posterior.marks)), dtype=np.float32)

    def work(table: Table, moments: Floats, chunk_and_part: tuple[Chunk, Ints]) -> tuple[Ints, list[Floats]]:
        chunk, part = chunk_and_part
        gap, variance = moments.take(table.tier.number[marks.cell[part]], axis=1)
        gap -= marks.level[part].astype(np.float32)[:, None]
        return part, find(posterior, table, chunk, part, gap, variance)

    for table in posterior.tables:
        moments = np.array(level_moments(table.chances), np.float32)
        for part, found in in_threads(partial(work, table, moments), _parts(marks, table)):
            for row, own in zip(figures, found, strict=True):
                row[part] = own
    return figures


def _seen(posterior: Posterior, table: Table, chunk: Chunk, part: Ints, gap: Floats, variance: Floats) -> list[Floats]:
    marks, square = posterior.marks, gap * gap
    weights = (posterior.weights(table, chunk) + _FLOOR).astype(np.float32)
    weights = np.repeat(weights, marks.per_essay[chunk.essays], axis=0)
    mean, *others = (np.einsum("nq,nq->n", weights, own) for own in (gap, variance, square, square / variance))
    return [marks.level[part] + mean, *others]


def _blind(posterior: Posterior, table: Table, chunk: Chunk, part: Ints, gap: Floats, variance: Floats) -> list[Floats]:
    """The level expected without this marking, the variance if θ were known, and the SD from not knowing it."""
    marks, tier = posterior.marks, table.tier
    row = np.repeat(np.arange(len(chunk.essays)), marks.per_essay[chunk.essays])
    own = np.einsum("n,q->nq", posterior.slope[marks.cell[part]] * marks.level[part], tier.nodes)
    own -= table.log_z.take(tier.number[marks.cell[part]], axis=0)
    density = posterior.log_density(table, chunk)[0].take(row, axis=0)
    density -= _sum_within(_groups(row * len(marks.raters) + marks.rater[part]), own)
    weights = _exp(density - density[np.arange(len(row)), density.argmax(axis=1), None])
    total = np.einsum("nq->n", weights)
    mean, noise, square = (np.einsum("nq,nq->n", weights, own) / total for own in (gap, variance, gap * gap))
    return [marks.level[part] + mean, noise, np.sqrt(np.maximum(square - mean**2, 0))]


def _exp(logs: Floats) -> Floats:
    """Of values up to 0, in single precision."""
    values: Floats = np.maximum(logs, np.log(_FLOOR)).astype(np.float32)
    return np.exp(values, out=values)


def _groups(key: Ints) -> Sparse | None:
    """Rows × groups: 1 where the row has that key. None if no two rows share one."""
    if are_distinct(key):
        return None
    codes = np.cumsum(np.diff(key, prepend=key[0]) > 0) if np.all(key[1:] >= key[:-1]) else pd.factorize(key)[0]
    return sparse.csr_array((np.ones(len(key), np.float32), codes, np.arange(len(key) + 1)))


def _sum_within(groups: Sparse | None, values: Floats) -> Floats:
    """For each row, the sum of the rows in its group."""
    return values if groups is None else (groups.T @ values).take(groups.indices, axis=0)


def _agreement(posterior: Posterior, part: Ints) -> Floats:
    """`Residuals.agreement`, for the ratings of some essays."""
    marks = posterior.marks
    essay, cell, levels = marks.essay[part], marks.cell[part], np.arange(marks.n_levels)
    row = np.cumsum(np.diff(essay, prepend=-1) != 0)
    everyone = _groups(row * len(marks.items) + marks.item[part])
    own = _groups(row * len(marks.cell_item) + cell)

    def matches(chances: Floats) -> tuple[Floats, Floats]:
        """The others' sums of the ratings × levels, and their products with each rating's."""
        others = _sum_within(everyone, chances) - _sum_within(own, chances)
        return others, np.einsum("nk,nk->n", chances, others)

    rivals, agreed = matches(np.eye(len(levels), dtype=np.float32).take(marks.level[part], axis=0))
    slope, intercept, expected = posterior.slope[cell], posterior.intercept.take(cell, axis=1), np.zeros(len(part))
    mean, sd = posterior.mean[essay], posterior.sd[essay]
    for z, weight in ((-(3**0.5), 1 / 6), (0, 2 / 3), (3**0.5, 1 / 6)):
        logits = levels[:, None] * (slope * (mean + z * sd)) + intercept
        chances = _exp(logits - logits.max(axis=0))
        expected += weight * matches(np.ascontiguousarray((chances / chances.sum(axis=0)).T))[1]
    figures = np.einsum("nk->n", rivals), agreed, expected
    return np.array([np.bincount(marks.rater[part], own, len(marks.raters)) for own in figures])
