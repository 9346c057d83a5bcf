"""Essays in one pile that are nearly the same: MinHash on runs of three words, matched by sorting."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Floats, Ints
from equimark.guards.batch import runs_of
from equimark.text.document import Document
from equimark.text.ragged import groups

Signatures = NDArray[np.uint16]

NEAR = 0.4
"""The overlap from which two essays are worth comparing: that of a copy with about one word in six changed."""

_SIZE = 128
_RUN = 3
_FEWEST_WORDS = 10
_BLOCK = 8192
_GROUP_CHARACTERS = 100_000
_MULTIPLIERS = (runs_of(np.arange(1, _SIZE + 1, dtype=np.uint32) ** np.uint32(3), 3) | np.uint32(1))[:, None]


def signatures(texts: Sequence[str]) -> Signatures:
    """One row of 256 bytes per text, whatever the other texts. A text of under ten words gets zeros and no match."""
    rows = np.zeros((len(texts), _SIZE), dtype=np.uint16)
    documents = (one for group in groups(texts, len, _GROUP_CHARACTERS) for one in Document.of_each(group))
    for row, document in zip(rows, documents, strict=True):
        words = document.word_hashes
        if len(words) >= _FEWEST_WORDS:
            runs = runs_of(words, _RUN)[_RUN - 1 :]
            blocks = (runs[start : start + _BLOCK] for start in range(0, len(runs), _BLOCK))
            row[:] = np.min([(_MULTIPLIERS * block).min(axis=1) for block in blocks], axis=0)
    return rows


def nearest(rows: Signatures) -> tuple[Ints, Floats]:
    """For each essay the position of the most similar other one (−1 if none was found), and their overlap.

    The overlap is the share of the two essays' runs of three words that both have, give or take 0.04. Essays are
    sorted by 64 parts of the signature in turn and compared only with their neighbours, so time is about linear.
    """
    other, agreed = np.full(len(rows), -1), np.zeros(len(rows), dtype=np.int64)
    hashed = np.flatnonzero(rows.any(axis=1))
    parts = np.ascontiguousarray(rows).view(np.uint32)
    for band in range(_SIZE // 2):
        keys = parts[hashed, band].astype(np.uint64) << np.uint64(32) | parts[hashed, band - 1]
        order = np.argsort(keys, kind="stable")
        alike = np.flatnonzero(np.diff(keys[order] >> np.uint64(32)) == 0)
        for start in range(0, len(alike), _BLOCK):
            places = alike[start : start + _BLOCK]
            first, second = hashed[order[places]], hashed[order[places + 1]]
            same = (rows[first] == rows[second]).sum(axis=1)
            for this, that in ((first, second), (second, first)):
                better = same > agreed[this]
                other[this[better]], agreed[this[better]] = that[better], same[better]
    return other, agreed / _SIZE
