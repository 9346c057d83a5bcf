"""The n-gram features of the kernel scorer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from equimark.core.arrays import Floats, Ints
from equimark.text.document import Document
from equimark.text.ngrams import Hashes, character_ngrams, word_ngrams

Arrays = dict[str, NDArray[Any]]


def vocabularies(documents: Sequence[Document], character_min_essays: int, word_min_essays: int) -> Arrays:
    """`characters` and `words`: the sorted hashes that enough essays have. `idf` is by word."""

    def common(bags: list[Hashes], least: int) -> tuple[Hashes, Ints]:
        hashes, essays = np.unique(np.concatenate(bags), return_counts=True)
        return hashes[essays >= least], essays[essays >= least]

    characters, _ = common([character_ngrams(d.text.lower()) for d in documents], character_min_essays)
    words, essays = common([np.unique(word_ngrams(d.word_hashes)) for d in documents], word_min_essays)
    return {"characters": characters, "words": words, "idf": 1 + np.log((1 + len(documents)) / (1 + essays))}


def matrices(documents: Sequence[Document], arrays: Arrays) -> list[Any]:
    """Sparse essays × features: character n-grams as a unit vector and as 0 or 1, and TF-IDF words as a unit vector."""
    characters = _counts([character_ngrams(d.text.lower()) for d in documents], arrays["characters"])
    words = _counts([np.sort(word_ngrams(d.word_hashes)) for d in documents], arrays["words"])
    words.data = (1 + np.log(words.data)) * arrays["idf"][words.indices]
    return [_unit_rows(characters), characters, _unit_rows(words)]


def weighted_sums(documents: Sequence[Document], arrays: Arrays) -> Floats:
    """Essays × traits: the three `matrices` times `weights_2`, `weights_3` and `weights_4`, summed."""
    parts = [matrix @ arrays[f"weights_{k}"] for k, matrix in enumerate(matrices(documents, arrays), start=2)]
    total: Floats = np.sum(parts, axis=0)
    return total


def _counts(bags: list[Hashes], vocabulary: Hashes) -> Any:
    """How often each bag holds each hash of the vocabulary, as a sparse matrix."""
    rows = []
    for bag in bags:
        places = np.searchsorted(vocabulary, bag).astype(np.int32)
        rows.append(places[vocabulary.take(places, mode="clip") == bag] if len(vocabulary) else places[:0])
    columns, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(bags), len(vocabulary)))
    matrix.sum_duplicates()
    return matrix


def _unit_rows(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    values = matrix.data / np.repeat(lengths, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
