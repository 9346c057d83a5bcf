"""What the model expects of each rating, in levels counted from 0."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Floats, Ints
from equimark.core.threads import in_threads
from equimark.raters.likelihood import Chunk, Posterior, Table
from equimark.raters.marks import Marks, Sparse, runs
from equimark.raters.parameters import level_moments

MOST_MISFIT = 99.0
"""Mean squares and z stop here. Beyond it they say only that the model expected next to no variance."""
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Residuals:
    """One entry per rating, each integrated over the essay's posterior. `blind` leaves out this rater's marks of it."""

    marks: Marks
    expected: Floats
    variance: Floats
    square: Floats
    """The squared residual."""
    standard_square: Floats
    """The squared residual over the variance."""
    blind_expected: Floats
    blind_noise: Floats
    """The variance that would remain if θ were known."""
    blind_doubt: Floats
    """The SD that comes from not knowing θ. One rater's marks of one essay all share it."""
    comparisons: Floats
    """How many ratings other raters gave to the same essay and item."""
    agreed: Floats
    agreed_expected: Floats

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        marks = posterior.marks
        order = np.argsort(marks.essay.astype(np.int64) * len(marks.raters) + marks.rater, kind="stable")
        starts = np.cumsum(marks.per_essay) - marks.per_essay
        values = np.empty((len(fields(cls)) - 1, len(marks)), dtype=np.float32)

        def work(table: Table, moments: Floats, chunk: Chunk) -> tuple[Ints, list[Floats]]:
            part = order[runs(starts[chunk.essays], marks.per_essay[chunk.essays])]
            return part, [*_moments(posterior, table, moments, chunk, part), *_agreement(posterior, part)]

        for table in posterior.tables:
            moments = np.array(level_moments(table.chances), np.float32)
            for part, found in in_threads(partial(work, table, moments), table.tier.chunks):
                for row, own in zip(values, found, strict=True):
                    row[part] = own
        return cls(marks, *values)

    def fit_statistics(self, group: Ints, size: int) -> tuple[Floats, Floats]:
        """Infit and outfit mean squares of each group of ratings; NaN for an empty one."""
        square, variance, standard, n = (
            np.bincount(group, values, size) for values in (self.square, self.variance, self.standard_square, None)
        )
        infit, outfit = square / np.where(n, variance, np.nan), standard / np.where(n, n, np.nan)
        return np.minimum(infit, MOST_MISFIT), np.minimum(outfit, MOST_MISFIT)

    def blind_by(self, label: Ints, inflation: Floats) -> pd.DataFrame:
        """The mean blind residual of each rater's ratings under each label (0 and up; −1 leaves a rating out).

        `variance` is that of the mean, and allows for the doubt that marks of one essay share, and for each rater's
        `inflation` by halo. `n` counts ratings, `markings` essays, and `scatter` is the markings' sum of squared
        standardised residuals about the mean.
        """
        marks, kept, n_labels = self.marks, label >= 0, int(label.max()) + 1
        unit = pd.factorize((marks.marking * n_labels + label)[kept])[0]
        cells, names = pd.factorize((marks.rater * n_labels + label)[kept], sort=True)
        cell = np.empty(unit.max() + 1, dtype=int)
        cell[unit] = cells
        size, total = np.bincount(unit), np.bincount(unit, (marks.level - self.blind_expected)[kept])
        variance = np.bincount(unit, self.blind_noise[kept]) + np.bincount(unit, self.blind_doubt[kept]) ** 2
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


def _moments(posterior: Posterior, table: Table, moments: Floats, chunk: Chunk, part: Ints) -> list[Floats]:
    """From `expected` to `blind_doubt`, for a chunk's ratings by essay and rater. `moments` are by cell and node."""
    marks, tier = posterior.marks, table.tier
    row = np.repeat(np.arange(len(chunk.essays)), marks.per_essay[chunk.essays])
    cell, level = tier.number[marks.cell[part]], marks.level[part]
    density = posterior.log_density(table, chunk)[0]
    own = np.einsum("n,q->nq", posterior.slope[marks.cell[part]] * level, tier.nodes)
    own -= table.log_z.take(cell, axis=0)
    blind = density.take(row, axis=0)
    blind -= _sum_within(_groups(row * len(marks.raters) + marks.rater[part]), own)
    blind -= blind[np.arange(len(blind)), blind.argmax(axis=1), None]
    weights, blind = _exp(density).take(row, axis=0), _exp(blind)
    gap, variance = moments.take(cell, axis=1)
    gap -= level.astype(np.float32)[:, None]
    square = gap * gap

    def averages(by: Floats, *values: Floats) -> list[Floats]:
        total = by @ np.ones(by.shape[1], by.dtype)
        return [np.einsum("nq,nq->n", by, own) / total for own in values]

    seen_gap, *seen = averages(weights, gap, variance, square, square / variance)
    blind_gap, blind_noise, blind_square = averages(blind, gap, variance, square)
    doubt = np.sqrt(np.maximum(blind_square - blind_gap**2, 0))
    return [level + seen_gap, *seen, level + blind_gap, blind_noise, doubt]


def _exp(logs: Floats) -> Floats:
    """Of values up to 0, in single precision. The floor keeps out subnormal numbers, which are slow."""
    values: Floats = np.maximum(logs.astype(np.float32), np.float32(-60))
    return np.exp(values, out=values)


def _groups(key: Ints) -> Sparse | None:
    """Rows × groups: 1 where the row has that key. None if no two rows share one."""
    if np.all(key[1:] > key[:-1]):
        return None
    codes = np.cumsum(np.diff(key, prepend=key[0]) > 0) if np.all(key[1:] >= key[:-1]) else pd.factorize(key)[0]
    return sparse.csr_array((np.ones(len(key), np.float32), codes, np.arange(len(key) + 1)))


def _sum_within(groups: Sparse | None, values: Floats) -> Floats:
    """For each row, the sum of the rows in its group."""
    return values if groups is None else (groups.T @ values).take(groups.indices, axis=0)


def _agreement(posterior: Posterior, part: Ints) -> list[Floats]:
    """With other raters of the same essay and item: comparisons, exact agreements, and those expected."""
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
    return [rivals @ np.ones(len(levels), np.float32), agreed, expected]
