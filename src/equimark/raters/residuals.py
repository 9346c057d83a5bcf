"""What the model expects of each rating, in levels counted from 0."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from equimark.core.arrays import Floats, Ints
from equimark.raters.likelihood import Posterior
from equimark.raters.marks import Marks, tally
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
        chunk_of, row_of = np.empty((2, len(marks.essays)), dtype=int)
        chunks = [chunk for tier in posterior.grid for chunk in tier.chunks]
        for number, chunk in enumerate(chunks):
            chunk_of[chunk.essays], row_of[chunk.essays] = number, np.arange(len(chunk.essays))
        order = np.lexsort((marks.rater, marks.essay, chunk_of[marks.essay]))
        parts = iter(np.split(order, np.cumsum(np.bincount(chunk_of[marks.essay]))))
        values = np.empty((len(fields(cls)) - 1, len(marks)), dtype=np.float32)
        for tier, (table, log_z) in zip(posterior.grid, posterior.tables, strict=True):
            means, variances = level_moments(table)
            for chunk in tier.chunks:
                part = next(parts)
                cell, level = np.searchsorted(tier.cells, marks.cell[part]), marks.level[part]
                density = posterior.log_density(tier, chunk, log_z)[row_of[marks.essay[part]]]
                own = np.outer(posterior.slope[marks.cell[part]] * level, tier.nodes) - log_z[cell]
                own = _sum_within(marks.essay[part] * len(marks.raters) + marks.rater[part], own)
                weights, blind = softmax(density, axis=1), softmax(density - own, axis=1)
                moments = _moments(level, means[cell], variances[cell], weights, blind)
                values[:, part] = [*moments, *_agreement(posterior, part)]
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


def _moments(level: Ints, mean: Floats, variance: Floats, weights: Floats, blind: Floats) -> list[Floats]:
    def average(by: Floats, values: Floats) -> Floats:
        result: Floats = np.einsum("nq,nq->n", by, values)
        return result

    square, blind_mean = (level[:, None] - mean) ** 2, average(blind, mean)
    seen = [average(weights, values) for values in (mean, variance, square, square / variance)]
    doubt = np.sqrt(np.maximum(average(blind, mean**2) - blind_mean**2, 0))
    return [*seen, blind_mean, average(blind, variance), doubt]


def _sum_within(key: Ints, values: Floats) -> Floats:
    """For each row, the sum of the rows with its key."""
    codes, found = pd.factorize(key)
    if len(found) == len(key):
        return values
    sums: Floats = tally(codes, np.arange(len(key)), (len(found), len(key))) @ values
    return sums[codes]


def _agreement(posterior: Posterior, part: Ints) -> list[Floats]:
    """With other raters of the same essay and item: comparisons, exact agreements, and those expected."""
    marks = posterior.marks
    essay, cell, levels = marks.essay[part], marks.cell[part], np.arange(marks.n_levels)
    target = essay * len(marks.items) + marks.item[part]

    def others(values: Floats) -> Floats:
        return _sum_within(target, values) - _sum_within(target * len(marks.raters) + marks.rater[part], values)

    given = (marks.level[part, None] == levels) * 1.0
    rivals, expected = others(given), np.zeros(len(part))
    for z, weight in ((-(3**0.5), 1 / 6), (0, 2 / 3), (3**0.5, 1 / 6)):
        theta = posterior.mean[essay] + z * posterior.sd[essay]
        chances = softmax(np.outer(posterior.slope[cell] * theta, levels) + posterior.intercept.T[cell], axis=1)
        expected += weight * (chances * others(chances)).sum(axis=1)
    return [rivals.sum(axis=1), (rivals * given).sum(axis=1), expected]
