"""Rows of different lengths in one flat array, so that one NumPy call serves many essays."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Floats, Ints

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class Ragged:
    bounds: Ints
    """Row i is `values[bounds[i] : bounds[i + 1]]`."""

    @classmethod
    def of(cls, lengths: Iterable[int]) -> Self:
        return cls(np.cumsum([0, *lengths]))

    @property
    def lengths(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    def keeping(self, places: Ints) -> Self:
        """The rows of `values[places]`, for increasing places."""
        return type(self)(np.searchsorted(places, self.bounds))

    def different(self, values: NDArray[Any]) -> "Bags":
        """The different values of each row. Each row of `values` is sorted in place."""
        for start, end in pairwise(self.bounds.tolist()):
            values[start:end].sort()
        is_first = np.empty(len(values) + 1, dtype=bool)
        np.not_equal(values[1:], values[:-1], out=is_first[1:-1])
        is_first[self.bounds] = True
        firsts = np.flatnonzero(is_first)
        return Bags(self.keeping(firsts), values.take(firsts[:-1]), firsts)

    def sums(self, values: NDArray[Any]) -> Floats:
        """Each row's sum, 0 for an empty one. To the last bit, it doesn't depend on the other rows."""
        sums, filled = np.zeros((len(self.bounds) - 1, *values.shape[1:])), self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.bounds[:-1][filled], dtype=float)
        return sums

    def spread(self, by_row: NDArray[Any]) -> NDArray[Any]:
        """Each row's value, at every place of that row."""
        return np.repeat(by_row, self.lengths)


@dataclass(frozen=True, eq=False)
class Bags:
    """The different words or n-grams of each of several essays."""

    rows: Ragged
    hashes: NDArray[Any]
    """Sorted within each essay."""
    _firsts: Ints
    """Where each hash began before its repeats were dropped, and then the end."""

    def counts(self) -> Ints:
        """How often its essay has each hash."""
        return np.diff(self._firsts)


def groups(items: Iterable[_Item], size: Callable[[_Item], int], enough: int) -> Iterator[list[_Item]]:
    """Runs of items, each just large `enough`: to share NumPy's calls, while its arrays stay in the CPU's cache."""
    group, total = [], 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= enough:
            yield group
            group, total = [], 0
    if group:
        yield group
