"""The places of many hashes in a vocabulary, several times faster than by binary search."""

import weakref

import numpy as np

from equimark.core.arrays import Ints
from equimark.text.ngrams import Hashes

_MIXERS = (np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35), np.uint32(0x27D4EB2F))
"""Odd numbers, one for each table."""
_SLOTS_PER_HASH = 4


class _Index:
    """Hash tables without probing: of the hashes that share a slot one gets it, and the rest go to the next table.

    The few that the last table has no room for are found by binary search.
    """

    def __init__(self, vocabulary: Hashes) -> None:
        self._vocabulary = vocabulary.copy()
        self._tables: list[tuple[np.uint32, np.uint32, Ints]] = []
        waiting = np.arange(len(vocabulary), dtype=np.int32)
        for mixer in _MIXERS:
            bits = min(max((_SLOTS_PER_HASH * len(waiting)).bit_length(), 12), 30)
            shift, table = np.uint32(32 - bits), np.zeros(1 << bits, dtype=np.int32)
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
        places = table.take((hashes * mixer) >> shift).astype(np.intp)
        missed = np.flatnonzero(self._vocabulary.take(places) != hashes)
        places[missed] = self.places(hashes.take(missed), level + 1)
        return places


_indexes: dict[int, _Index] = {}


def places_in(vocabulary: Hashes, hashes: Hashes) -> Ints:
    """Each hash's place in a sorted vocabulary, or -1. The index is kept for as long as that array lives."""
    if not len(vocabulary):
        return np.full(len(hashes), -1)
    key = id(vocabulary)
    if key not in _indexes:
        _indexes[key] = _Index(vocabulary)
        weakref.finalize(vocabulary, _indexes.pop, key, None)
    return _indexes[key].places(hashes)
