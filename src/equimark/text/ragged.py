"""Rows of different lengths in one flat array, so that one NumPy call serves many essays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Rows:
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

    def sums(self, values: NDArray[Any]) -> Floats:
        """Each row's sum, 0 for an empty one. To the last bit, it doesn't depend on the other rows."""
        sums, filled = np.zeros((len(self.bounds) - 1, *values.shape[1:])), self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.bounds[:-1][filled], dtype=float)
        return sums

    def spread(self, by_row: NDArray[Any]) -> NDArray[Any]:
        """Each row's value, at every place of that row."""
        return np.repeat(by_row, self.lengths)
