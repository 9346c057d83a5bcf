"""The places of many hashes in a vocabulary, several times faster than by binary search."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Ints

Hashes = NDArray[np.unsignedinteger[Any]]

_MIXERS = np.array([0x9E3779B185EBCA6B, 0x165667B1C2B2AE35, 0x85EBCA7727D4EB2F], dtype=np.uint64)
"""Odd numbers, one for each table."""
_SLOTS_PER_HASH = 4


class _Index:
    """Hash tables without probing: of the hashes that share a slot one gets it, and the rest go to the next table.

    The few that the last table has no room for are found by binary search.
    """

    def __init__(self, vocabulary: Hashes) -> None:
        self._vocabulary = vocabulary.copy()
        self._tables: list[tuple[Hashes, int, Ints]] = []
        waiting = np.arange(len(vocabulary), dtype=np.int32)
        for mixer in _MIXERS.astype(vocabulary.dtype):
            bits = min(max((_SLOTS_PER_HASH * len(waiting)).bit_length(), 12), 30)
            shift, table = 8 * vocabulary.itemsize - bits, np.zeros(1 << bits, dtype=np.int32)
            slots = (vocabulary[waiting] * mixer) >> shift
            table[slots] = waiting
            self._tables.append((mixer, shift, table))
            waiting = waiting[table[slots] != waiting]
        self._last = np.append(waiting, len(vocabulary) - 1)

    def places(self, hashes: Hashes, level: int = 0) -> Ints:
        if level == len(self._tables):
            places = self._last.take(np.searchsorted(self._vocabulary[self._last], hashes), mode="clip")
            return np.where(self._vocabulary[places] == hashes, places, -1)
        mixer, shift, table = self._tables[level]
        places = table.take(((hashes * mixer) >> shift).astype(np.intp)).astype(np.intp)
        missed = np.flatnonzero(self._vocabulary.take(places) != hashes)
        places[missed] = self.places(hashes.take(missed), level + 1)
        return places


_indexes: dict[int, _Index] = {}


def places_in(vocabulary: Hashes, hashes: Hashes) -> Ints:
    """Each hash's place in a sorted vocabulary of its type, or -1. The index is kept while that array lives."""
    if not len(vocabulary):
        return np.full(len(hashes), -1)
    key = id(vocabulary)
    if key not in _indexes:
        _indexes[key] = _Index(vocabulary)
        weakref.finalize(vocabulary, _indexes.pop, key, None)
    return _indexes[key].places(hashes)
