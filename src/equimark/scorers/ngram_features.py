"""The n-gram features of the kernel scorer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.scorers.protocol import Arrays
from equimark.text.document import Document
from equimark.text.hash_index import places_in
from equimark.text.ngrams import Hashes, character_bags, word_bags
from equimark.text.ragged import Bags, Ragged, groups

_GROUP_CHARACTERS = 24_000
_GROUP_WORDS = 24_000


def vocabularies(documents: Sequence[Document], character_min_essays: int, word_min_essays: int) -> Arrays:
    """`characters` and `words`: the sorted hashes that enough essays have. `idf` is by word."""
    characters, _ = in_enough_essays(_character_bags(documents), character_min_essays)
    words, essays = in_enough_essays(_word_bags(documents), word_min_essays)
    return {"characters": characters, "words": words, "idf": 1 + np.log((1 + len(documents)) / (1 + essays))}


def in_enough_essays(parts: Iterable[Bags], least: int) -> tuple[Hashes, Ints]:
    """The hashes that at least `least` essays have, and how many have each."""
    hashes = np.concatenate([bags.hashes for bags in parts])
    hashes.sort()
    firsts = np.flatnonzero(np.append(len(hashes) > 0, hashes[1:] != hashes[:-1]))
    essays = np.diff(firsts, append=len(hashes))
    return hashes[firsts[essays >= least]], essays[essays >= least]


def matrices(documents: Sequence[Document], arrays: Arrays) -> list[Any]:
    """Sparse essays × features: character n-grams as a unit vector and as 0 or 1, and TF-IDF words as a unit vector."""
    from scipy import sparse

    def matrix(values: Floats, columns: Ints, rows: Ragged, vocabulary: str) -> Any:
        bounds = rows.bounds.astype(np.int32 if len(columns) < 2**31 else np.int64)
        return sparse.csr_array((values, columns, bounds), shape=(len(documents), len(arrays[vocabulary])))

    rows, columns = _joined(_characters(documents, arrays))
    unit = rows.spread(1 / np.sqrt(np.maximum(rows.lengths, 1)))
    characters = [matrix(values, columns, rows, "characters") for values in (unit, np.ones(len(columns)))]
    words = list(_words(documents, arrays))
    rows, columns = _joined((rows, columns) for rows, columns, _ in words)
    return [*characters, matrix(np.concatenate([values for *_, values in words]), columns, rows, "words")]


def weighted_sums(documents: Sequence[Document], arrays: Arrays) -> Floats:
    """Essays × traits: the three `matrices` times `weights_2`, `weights_3` and `weights_4`, summed."""
    characters = [
        rows.sums(arrays["weights_2"].take(columns, axis=0)) / np.sqrt(np.maximum(rows.lengths, 1))[:, None]
        + rows.sums(arrays["weights_3"].take(columns, axis=0))
        for rows, columns in _characters(documents, arrays)
    ]
    words = [
        rows.sums(values[:, None] * arrays["weights_4"].take(columns, axis=0))
        for rows, columns, values in _words(documents, arrays)
    ]
    total: Floats = np.concatenate(characters) + np.concatenate(words)
    return total


def _characters(documents: Sequence[Document], arrays: Arrays) -> Iterator[tuple[Ragged, Ints]]:
    """Group by group, the columns that each essay fills."""
    for bags in _character_bags(documents):
        columns = places_in(arrays["characters"], bags.hashes)
        known = np.flatnonzero(columns >= 0)
        yield bags.rows.keeping(known), columns.take(known)


def _words(documents: Sequence[Document], arrays: Arrays) -> Iterator[tuple[Ragged, Ints, Floats]]:
    """Group by group, the columns that each essay fills and its unit vector of TF-IDF values there."""
    for bags in _word_bags(documents):
        columns = places_in(arrays["words"], bags.hashes)
        known = np.flatnonzero(columns >= 0)
        rows, columns = bags.rows.keeping(known), columns.take(known)
        values = (1 + np.log(bags.counts().take(known))) * arrays["idf"].take(columns)
        yield rows, columns, values / rows.spread(np.sqrt(rows.sums(values**2)))


def _character_bags(documents: Sequence[Document]) -> Iterator[Bags]:
    for group in groups(documents, lambda d: len(d.text), _GROUP_CHARACTERS):
        yield character_bags([document.text.lower() for document in group])


def _word_bags(documents: Sequence[Document]) -> Iterator[Bags]:
    for group in groups(documents, lambda d: len(d.word_hashes), _GROUP_WORDS):
        yield word_bags([document.word_hashes for document in group])


def _joined(parts: Iterator[tuple[Ragged, Ints]]) -> tuple[Ragged, Ints]:
    lengths, columns = zip(*((rows.lengths, columns.astype(np.int32)) for rows, columns in parts), strict=True)
    return Ragged.of(np.concatenate(lengths)), np.concatenate(columns)
