"""Short names for the array types in signatures, and what several layers need."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
_Item = TypeVar("_Item")
_SAMPLE = 256


def are_distinct(keys: Ints) -> bool:
    """Whether no two are equal. Sorting shows that in less time and memory than hashing."""
    ordered = np.sort(keys)
    return not np.any(ordered[1:] == ordered[:-1])


def slices(n: int, size: int = 32_768) -> list[slice]:
    """Short runs of `n` rows. Work on one stays in the processor's cache, and needs next to no memory."""
    return [slice(start, start + size) for start in range(0, n, size)]


def even_sample(items: Sequence[_Item]) -> Sequence[_Item]:
    """Every so-manyth item: enough essays to tell their language or their usual length."""
    return items[:: 1 + len(items) // _SAMPLE]
