"""Ratings as integer codes and sparse counts."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Bools, Floats, Ints, are_distinct
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.splits import numbered
from equimark.raters.coding import Coding, mark_at
from equimark.raters.parameters import Parameters

Sparse = Any
"""A SciPy sparse array."""

NO_ITEM = ""
"""The name of the only item, where the ratings have no `item` column."""


def number_names(column: "pd.Series[Any]") -> tuple[Ints, tuple[str, ...]]:
    """Codes and names, in natural order (R2 before R10), so that no result depends on the order of the rows."""
    codes, found = pd.factorize(column)
    names = [str(name) for name in found]
    keys = [(re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name) for name in names]
    order = sorted(range(len(names)), key=keys.__getitem__)
    return np.argsort(order)[codes], tuple(names[i] for i in order)


def tally(rows: Ints, columns: Ints, shape: tuple[int, int], values: Floats | Ints | None = None) -> Sparse:
    """A sparse table that sums `values`, or counts, by row and column."""
    data = np.ones(len(rows)) if values is None else values
    return sparse.csr_array((data, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def runs(starts: Ints, lengths: Ints) -> Ints:
    """The positions in runs with these starts and lengths, one run after another."""
    ends = np.cumsum(lengths)
    positions: Ints = np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1])
    return positions


@dataclass(frozen=True, eq=False)
class ScaleUse:
    """How the raters used one scale: a criterion's own, or the one that all items share."""

    item: int | None
    name: str
    """The criterion's; empty for a shared scale."""
    scale: Scale
    """As it was fitted, so rounded if it was too fine."""
    levels: Ints
    """The model's level for each of the scale's, worst first."""
    counts: Ints
    """Raters × those levels: how many ratings."""

    @property
    def values(self) -> Floats:
        return mark_at(self.scale, np.arange(len(self.levels)))

    @property
    def labels(self) -> list[str]:
        return [self.scale.label(value) for value in self.values]

    @property
    def step_weights(self) -> Floats:
        """This scale's steps × the model's: each is the mean of those between its two levels."""
        step = np.arange(self.levels[-1])
        inside = (self.levels[:-1, None] <= step) & (step < self.levels[1:, None])
        weights: Floats = inside / np.diff(self.levels)[:, None]
        return weights

    def steps(self, parameters: Parameters) -> Floats:
        """Raters × this scale's steps."""
        own = 0 if self.item is None else parameters.items.steps[self.item]
        return (parameters.raters.steps + own) @ self.step_weights.T


@dataclass(frozen=True, eq=False)
class Marks:
    """One entry per rating, in the order of the table. A cell is a rater with an item."""

    essays: "pd.Index[str]"
    raters: tuple[str, ...]
    items: tuple[str, ...]
    coding: Coding
    essay: Ints
    rater: Ints
    item: Ints
    level: Ints
    """Counted from 0, which is the worst."""
    score: Floats
    """The mark as given."""

    @classmethod
    def of(cls, ratings: Ratings, coding: Coding) -> Self:
        table = ratings.table
        essay, essays = numbered(table["id"])
        rater, raters = number_names(table["rater"])
        item, items = number_names(table["item"]) if "item" in table else (np.zeros(len(table), np.int8), (NO_ITEM,))
        ids, score = pd.Index(essays.astype(str), name="id"), table["score"].to_numpy(float)
        level = coding.level(score, NO_ITEM).astype(np.int32)
        for number, name in enumerate(items if coding.criteria else ()):
            level[item == number] = coding.level(score[item == number], name)
        return cls(ids, raters, items, coding, essay, rater, item, level, score)

    @property
    def n_levels(self) -> int:
        return self.coding.n_levels

    @cached_property
    def span(self) -> Scale:
        """The levels in the units of the mean mark over the items."""
        return self.coding.span(self.items)

    @cached_property
    def item_spans(self) -> tuple[Scale, ...]:
        """The levels in each item's own units."""
        return tuple(self.coding.span([item]) for item in self.items)

    @cached_property
    def scales(self) -> tuple[ScaleUse, ...]:
        if not self.coding.criteria:
            return (ScaleUse(None, "", self.span, np.arange(self.n_levels), self.rater_levels),)
        uses = []
        for item, name in enumerate(self.items):
            scale, levels, own = self.coding.scale_of(name), self.coding.levels_of(name), self.cell_item == item
            counts = np.zeros((len(self.raters), len(levels)), dtype=np.int64)
            counts[self.cell_rater[own]] = self.cell_levels[own][:, levels]
            fitted = scale if scale.n_levels <= self.n_levels else self.item_spans[item]
            uses.append(ScaleUse(item, name, fitted, levels, counts))
        return tuple(uses)

    @cached_property
    def possible(self) -> Bools:
        """Whether some item can take each level."""
        return np.isin(np.arange(self.n_levels), np.concatenate([use.levels for use in self.scales]))

    def raw_means(self, group: Ints) -> Floats:
        """The mean of the marks as given, in each group of ratings."""
        means: Floats = np.round(np.bincount(group, self.score) / np.bincount(group), 10)
        return means

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        if len(self.items) == 1:
            return self.rater, np.arange(len(self.raters))
        return pd.factorize(self.rater * len(self.items) + self.item, sort=True)

    @property
    def cell(self) -> Ints:
        return self._cells[0]

    @cached_property
    def cell_rater(self) -> Ints:
        return self._cells[1] // len(self.items)

    @cached_property
    def cell_item(self) -> Ints:
        return self._cells[1] % len(self.items)

    @cached_property
    def marking(self) -> Ints:
        """For each rating, the number of its marking: all that one rater gave to one essay."""
        keys = self.essay * len(self.raters) + self.rater
        return np.arange(len(keys)) if are_distinct(keys) else pd.factorize(keys)[0]

    @cached_property
    def item_means(self) -> Floats:
        """The mean level on each item."""
        levels = self.cell_levels
        totals = np.bincount(self.cell_item, levels @ np.arange(self.n_levels))
        return totals / np.bincount(self.cell_item, levels.sum(axis=1))

    @cached_property
    def per_essay(self) -> Ints:
        return np.bincount(self.essay, minlength=len(self.essays))

    @cached_property
    def per_rater(self) -> Ints:
        return np.bincount(self.rater, minlength=len(self.raters))

    @cached_property
    def counts(self) -> Sparse:
        """Essays × cells: how many ratings."""
        return self._sum_by_cell(np.ones(len(self), np.int32))

    @cached_property
    def level_sums(self) -> Sparse:
        """Essays × cells: the sum of the levels given. Its entries line up with those of `counts`."""
        counts = self.counts
        return sparse.csr_array((self._sum_by_cell(self.level).data, counts.indices, counts.indptr), counts.shape)

    def _sum_by_cell(self, values: Ints) -> Sparse:
        return tally(self.essay, self.cell, (len(self.essays), len(self.cell_rater)), values)

    @cached_property
    def by_cell(self) -> tuple[Sparse, Sparse]:
        """`counts` and `level_sums`, transposed."""
        return self.counts.T, self.level_sums.T

    @cached_property
    def cell_levels(self) -> Floats:
        """Cells × levels: how many ratings."""
        size = len(self.cell_rater) * self.n_levels
        return np.bincount(self.cell * self.n_levels + self.level, minlength=size).reshape(-1, self.n_levels) * 1.0

    @cached_property
    def rater_levels(self) -> Ints:
        """Raters × levels: how many ratings."""
        size = len(self.raters) * self.n_levels
        return np.bincount(self.rater * self.n_levels + self.level, minlength=size).reshape(-1, self.n_levels)

    @cached_property
    def readers(self) -> Sparse:
        """Essays × raters: 1 where the rater marked the essay."""
        if len(self.items) == 1:
            return self.counts if self.counts.nnz == len(self) else self.counts.sign()
        return tally(self.essay, self.rater, (len(self.essays), len(self.raters))).sign()

    @property
    def links(self) -> Sparse:
        """Raters × raters: each essay's first rater is joined to its others, which is enough to connect them all."""
        first = self.readers.indices[self.readers.indptr[:-1]]
        is_other = first[self.essay] != self.rater
        pairs = first[self.essay[is_other]], self.rater[is_other]
        return tally(*pairs, (len(self.raters),) * 2, np.ones(len(pairs[0]), np.int32))

    def __len__(self) -> int:
        return len(self.level)
