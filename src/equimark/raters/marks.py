"""Ratings as integer codes and sparse counts."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Floats, Ints
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale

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


def tally(rows: Ints, columns: Ints, shape: tuple[int, int], values: Floats | None = None) -> Sparse:
    """A sparse table that sums `values`, or counts, by row and column."""
    data = np.ones(len(rows)) if values is None else values
    return sparse.csr_array((data, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


@dataclass(frozen=True, eq=False)
class Marks:
    """One entry per rating, in the order of the table. A cell is a rater with an item."""

    essays: "pd.Index[str]"
    raters: tuple[str, ...]
    items: tuple[str, ...]
    n_levels: int
    essay: Ints
    rater: Ints
    item: Ints
    level: Ints
    """Counted from 0."""

    @classmethod
    def of(cls, ratings: Ratings, scale: Scale) -> Self:
        table = ratings.table
        essay, essays = pd.factorize(table["id"])
        rater, raters = number_names(table["rater"])
        item, items = number_names(table["item"]) if "item" in table else (np.zeros(len(table), np.int8), (NO_ITEM,))
        ids = pd.Index(essays.astype(str), name="id")
        return cls(ids, raters, items, scale.n_levels, essay, rater, item, scale.index(table["score"]))

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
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
    def per_essay(self) -> Ints:
        return np.bincount(self.essay, minlength=len(self.essays))

    @cached_property
    def per_rater(self) -> Ints:
        return np.bincount(self.rater, minlength=len(self.raters))

    @cached_property
    def counts(self) -> Sparse:
        """Essays × cells: how many ratings."""
        return tally(self.essay, self.cell, (len(self.essays), len(self.cell_rater)))

    @cached_property
    def level_sums(self) -> Sparse:
        """Essays × cells: the sum of the levels given. Its entries line up with those of `counts`."""
        return tally(self.essay, self.cell, self.counts.shape, self.level.astype(float))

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
            return self.counts.sign()
        return tally(self.essay, self.rater, (len(self.essays), len(self.raters))).sign()

    @cached_property
    def links(self) -> Sparse:
        """Raters × raters: each essay's first rater is joined to its others, which is enough to connect them all."""
        first = self.readers.indices[self.readers.indptr[:-1]]
        return tally(first[self.essay], self.rater, (len(self.raters),) * 2)

    def __len__(self) -> int:
        return len(self.level)
