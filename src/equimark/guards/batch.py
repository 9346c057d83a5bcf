"""Several essays' words end to end, so that a guard reads them all in a few array operations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from equimark.core.arrays import Bools, Ints
from equimark.text.document import Document
from equimark.text.ngrams import Hashes

_MULTIPLIER = np.uint32(0x2C1B3C6D)


def runs_of(symbols: Hashes, length: int) -> Hashes:
    """A hash of the run of `length` symbols that ends at each place. Saved models hold these: never change it.

    The first places hash the shorter runs that end there.
    """
    hashes = symbols * _MULTIPLIER
    for back in range(1, length):
        hashes[back:] += symbols[:-back]
        hashes[back:] *= _MULTIPLIER
    return hashes


def covered(ends: Bools, length: int) -> Bools:
    """The places inside any run of `length` that ends at a true place."""
    inside = ends.copy()
    for back in range(1, length):
        inside[:-back] |= ends[back:]
    return inside


@dataclass(frozen=True, eq=False)
class Batch:
    """Every essay has at least one word. Evidence is summed as integers, so neighbours can't change a rounding."""

    documents: Sequence[Document]
    words: Hashes
    lengths: Ints
    """Words per essay."""

    @classmethod
    def of(cls, documents: Sequence[Document]) -> Self:
        hashes = [document.word_hashes for document in documents]
        return cls(documents, np.concatenate(hashes), np.array([len(part) for part in hashes]))

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def essay(self) -> Ints:
        """Which essay each word is in."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def place(self) -> Ints:
        """Each word's place in its essay, from 0."""
        return np.arange(len(self.words)) - np.repeat(self.starts, self.lengths)

    def total(self, values: Ints | Bools) -> Ints:
        """Each essay's sum."""
        return np.add.reduceat(values, self.starts, dtype=np.int64)
