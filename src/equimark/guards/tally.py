"""Counts by hash."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints
from equimark.text.hash_index import places_in
from equimark.text.ngrams import Hashes

_FIRST_BITS = 18


@dataclass(frozen=True, eq=False)
class Tally:
    hashes: Hashes
    """Sorted, and all different."""
    counts: Floats

    @classmethod
    def of(cls, hashes: Hashes, essays: Ints, fewest_essays: int = 1) -> Self:
        """Count the hashes that enough different essays have."""
        keys = np.sort(hashes.astype(np.uint64) << np.uint64(32) | essays.astype(np.uint64))
        ordered = (keys >> np.uint64(32)).astype(np.uint32)
        firsts = np.flatnonzero(np.diff(ordered, prepend=~ordered[:1]))
        shared = np.add.reduceat(np.diff(keys, prepend=~keys[:1]) != 0, firsts, dtype=np.int64) >= fewest_essays
        return cls(ordered[firsts[shared]], np.diff(firsts, append=len(keys))[shared].astype(np.float32))

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, dtype=np.uint32), np.zeros(0, dtype=np.float32))

    def has(self, hashes: Hashes) -> Bools:
        found: Bools = self._beginnings.take(hashes >> (32 - _FIRST_BITS))
        likely = np.flatnonzero(found)
        found[likely] = places_in(self.hashes, hashes[likely]) >= 0
        return found

    @cached_property
    def _beginnings(self) -> Bools:
        """Most hashes that are asked for are absent, and their first bits show that faster than a search."""
        present = np.zeros(1 << _FIRST_BITS, dtype=bool)
        present[self.hashes >> (32 - _FIRST_BITS)] = True
        return present

    def count(self, hashes: Hashes) -> Floats:
        return self._counts_and_zero.take(places_in(self.hashes, hashes))

    @cached_property
    def _counts_and_zero(self) -> Floats:
        return np.append(self.counts, np.float32(0))

    def spread_over(self, hashes: Hashes) -> Floats:
        """The count of each of `hashes`, which are sorted and include all of these, and then a 0."""
        counts = np.zeros(len(hashes) + 1)
        counts[np.searchsorted(hashes, self.hashes)] = self.counts
        return counts
