"""Several essays' words, or letters, end to end, so that a guard reads them all in a few array operations."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints
from equimark.text.document import Document
from equimark.text.ngrams import Hashes

_MULTIPLIER = np.uint32(0x2C1B3C6D)
_FRAME_MULTIPLIER = np.uint32(0x9E3779B1)
_APART = 2**40
"""More than any essay's evidence, so that a running minimum starts afresh with each essay."""
PER_NAT = 64
"""Evidence is a log likelihood ratio, in steps of 1/64."""


def as_evidence(nats: Floats) -> Ints:
    return np.rint(nats * PER_NAT).astype(np.int32)


def runs_of(symbols: Hashes, length: int) -> Hashes:
    """A hash of the run of `length` symbols that ends at each place. Saved models hold these: never change it.

    The first places hash the shorter runs that end there.
    """
    hashes = symbols * _MULTIPLIER
    for back in range(1, length):
        hashes[back:] += symbols[:-back]
        hashes[back:] *= _MULTIPLIER
    return hashes


def frames_of(symbols: Hashes, gap: int) -> Hashes:
    """A hash of the two symbols before each place and the two from `gap` after it. Saved models hold these too."""
    pairs = runs_of(symbols, 2)
    return np.roll(pairs, 1) * _FRAME_MULTIPLIER + np.roll(pairs, -1 - gap)


def covered(ends: Bools, length: int) -> Bools:
    """The places inside any run of `length` that ends at a true place."""
    inside = ends.copy()
    for back in range(1, length):
        inside[:-back] |= ends[back:]
    return inside


def stretches(chosen: Bools) -> list[tuple[int, int]]:
    """The start and stop of each run of true places."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def letters_of(document: Document) -> str:
    """In lower case, with accents and Korean syllables taken apart."""
    return unicodedata.normalize("NFD", document.text.lower())


@dataclass(frozen=True, eq=False)
class Batch:
    """Every essay has at least one word. Evidence is summed as integers, so neighbours can't change a rounding."""

    symbols: Hashes
    lengths: Ints
    """Symbols per essay."""

    @classmethod
    def of_words(cls, documents: Sequence[Document]) -> Self:
        hashes = [document.word_hashes for document in documents]
        return cls(np.concatenate(hashes), np.array([len(part) for part in hashes]))

    @classmethod
    def of_letters(cls, documents: Sequence[Document]) -> Self:
        """Spaces and punctuation too."""
        texts = [letters_of(document) for document in documents]
        points = np.frombuffer("".join(texts).encode("utf-32-le"), dtype=np.uint32)
        return cls(points, np.array([len(text) for text in texts]))

    def select(self, essays: Bools) -> Self:
        return type(self)(self.symbols[np.repeat(essays, self.lengths)], self.lengths[essays])

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def essay(self) -> Ints:
        """Which essay each symbol is in."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def past(self, places: int) -> Bools:
        """False at the first `places` of each essay."""
        later = np.ones(len(self.symbols), dtype=bool)
        for place in range(places):
            later[self.starts[self.lengths > place] + place] = False
        return later

    def total(self, values: Ints | Bools) -> Ints:
        """Each essay's sum."""
        return np.add.reduceat(values, self.starts, dtype=np.int64)

    def runs(self, length: int, symbols: Hashes | None = None) -> tuple[Hashes, Bools]:
        """The hash of the run that ends at each place, and whether that run lies within one essay."""
        return runs_of(self.symbols if symbols is None else symbols, length), self.past(length - 1)

    def recurrences(self, length: int) -> tuple[Ints, Ints]:
        """For each run that has come before in its essay: where it last ended, and where it ends now.

        The recurrences of one run in one essay are together, and in order.
        """
        hashes, whole = self.runs(length)
        keys = np.sort((hashes.astype(np.uint64) << np.uint64(32) | np.arange(len(hashes), dtype=np.uint64))[whole])
        twins = np.flatnonzero((keys[1:] ^ keys[:-1]) >> np.uint64(32) == 0)
        earlier, later = ((keys[places] & np.uint64(2**32 - 1)).astype(np.intp) for places in (twins, twins + 1))
        together = self.essay[earlier] == self.essay[later]
        return earlier[together], later[together]

    def repeated(self, length: int) -> Bools:
        """The places inside a run that has come before in its essay."""
        ends = np.zeros(len(self.symbols), dtype=bool)
        ends[self.recurrences(length)[1]] = True
        return covered(ends, length)

    def strongest(self, evidence: Ints) -> Ints:
        """Each essay's largest sum of evidence over a stretch of neighbouring places."""
        if evidence.max() <= 0:
            return np.maximum.reduceat(evidence, self.starts, dtype=np.int64)
        steps = evidence.astype(np.int64)
        steps[self.starts] -= _APART
        after = np.cumsum(steps)
        return np.maximum.reduceat(after - np.minimum.accumulate(after - evidence), self.starts)

    def span(self, essay: int) -> slice:
        return slice(self.starts[essay], self.starts[essay] + self.lengths[essay])

    def stretch(self, evidence: Ints, essay: int) -> slice:
        """Where in one essay its strongest stretch is."""
        sums = np.concatenate([[0], np.cumsum(evidence[self.span(essay)])])
        stop = int(np.argmax((sums - np.minimum.accumulate(sums))[1:])) + 1
        return slice(int(np.argmin(sums[:stop])), stop)
