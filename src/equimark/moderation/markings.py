"""Markings as arrays: one total for each essay and rater, checked and numbered."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from equimark.core.arrays import Bools, Floats, Ints, are_distinct
from equimark.core.errors import DataError, UsageError
from equimark.core.splits import numbered
from equimark.core.wording import listing

LINES = ("rater", "text", "year", "scale_end")
"""The corrections that every marking has, besides one for each further facet."""


@dataclass(frozen=True, eq=False)
class Markings:
    """The arrays have one entry for each marking. Essays, raters and a facet's levels are numbered from 0."""

    essay: Ints
    rater: Ints
    total: Floats
    weight: Floats
    facets: dict[str, Ints]
    """-1 where a marking has no level."""
    ids: pd.Index
    raters: pd.Index
    levels: dict[str, pd.Index]

    @classmethod
    def of(cls, table: pd.DataFrame, facets: Sequence[str] = ()) -> Self:
        """The rows of a table that `check_markings` has passed, in their order."""
        essay, ids = numbered(table["id"])
        rater, raters = pd.factorize(table["rater"])
        coded = {name: pd.factorize(table[name]) for name in facets}
        codes: dict[str, Ints] = {name: numbers for name, (numbers, _) in coded.items()}
        levels = {name: pd.Index(names) for name, (_, names) in coded.items()}
        total = table["total"].to_numpy(float)
        return cls(essay, rater, total, weights(table), codes, pd.Index(ids), pd.Index(raters), levels)

    def select(self, rows: Bools) -> Self:
        """Some of the markings, numbered as before."""
        if rows.all():
            return self
        facets = {name: codes[rows] for name, codes in self.facets.items()}
        essay, rater, total, weight = self.essay[rows], self.rater[rows], self.total[rows], self.weight[rows]
        return replace(self, essay=essay, rater=rater, total=total, weight=weight, facets=facets)

    def by_essay(self, values: Floats) -> Floats:
        """Each essay's weighted mean of a value that its markings have."""
        return means(self.essay, values, self.weight, len(self.ids))

    @cached_property
    def share(self) -> Floats:
        """Each marking's part in its essay's mark."""
        return self.weight / np.bincount(self.essay, self.weight)[self.essay]

    @cached_property
    def cells(self) -> tuple[Ints, Ints, Ints]:
        """Each marking's essay × rater cell, then each cell's essay and each cell's rater."""
        keys = self.essay.astype(np.int64) * len(self.raters) + self.rater
        if are_distinct(keys):
            return np.arange(len(keys), dtype=np.int32), self.essay, self.rater
        cell, pairs = pd.factorize(keys)
        return cell, pairs // len(self.raters), pairs % len(self.raters)


def weights(table: pd.DataFrame) -> Floats:
    """The `weight` column, or ones."""
    return table["weight"].to_numpy(float) if "weight" in table else np.ones(len(table))


def means(group: Ints, values: Floats, weight: Floats | None = None, size: int = 0) -> Floats:
    """Each group's weighted mean; 0 for an empty group."""
    mass = np.bincount(group, weight, size)
    return np.bincount(group, values if weight is None else values * weight, size) / np.where(mass > 0, mass, 1)


def indicators(codes: Ints, size: int, values: Floats | None = None) -> sparse.csr_array:
    """A matrix with one row for each code, which holds 1 (or its value) in that column. The row of -1 is empty."""
    given = codes >= 0
    data = np.ones(given.sum()) if values is None else values[given]
    starts = np.cumsum(np.append(False, given), dtype=np.int32)
    return sparse.csr_array((data, codes[given].astype(np.int32), starts), shape=(len(codes), size))


def linked_groups(essay: Ints, codes: Ints, size: int) -> Ints:
    """The group of each rater, or level: those whom a chain of shared essays joins are in one."""
    essay, codes = essay[codes >= 0], codes[codes >= 0]
    one_of = np.zeros(essay.max(initial=0) + 1, dtype=int)
    one_of[essay] = codes
    other = one_of[essay]
    ends = codes[codes != other].astype(np.int32), other[codes != other].astype(np.int32)
    links = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1])


def check_markings(
    table: pd.DataFrame, low: float, high: float, facets: Sequence[str], observers: Collection[Hashable] = ()
) -> None:
    """Raise an error unless every row has an essay, a rater, a weight and a total. Only an observer's may stray."""
    if not low <= high:
        raise UsageError(f"the scale's low end, {low:g}, is above its high end, {high:g}")
    if missing := [name for name in ("id", "rater", "total", *facets) if name not in table]:
        raise UsageError(f"the markings have no column {listing(map(repr, missing))}")
    if taken := [name for name in facets if name in (*LINES, "id", "total", "weight")]:
        raise UsageError(f"a facet can't be called {listing(map(repr, taken))}; rename that column")
    total, weight, slack = table["total"].to_numpy(float), weights(table), 1e-9 * max(high - low, 1)
    checked = np.where(table["rater"].isin(list(observers)), np.clip(total, low, high), total)
    faults = {
        "lacks its essay or its rater": table[["id", "rater"]].isna().any(axis=1).to_numpy(),
        f"has no total from {low:g} to {high:g}": ~((checked >= low - slack) & (checked <= high + slack)),
        "has no weight above 0": ~(np.isfinite(weight) & (weight > 0)),
    }
    for cause, rows in faults.items():
        if rows.any():
            at = rows.argmax()
            raise DataError(f"the marking of essay {table['id'].iloc[at]} by {table['rater'].iloc[at]} {cause}")
