"""N-grams as 32-bit hashes. Saved models hold these hashes, so the hash function must never change."""

import unicodedata
import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from equimark.text.ragged import Bags, Ragged

Hashes = NDArray[np.uint32]

_MULTIPLIER = np.uint32(0x9E3779B1)


def hash_words(words: list[str]) -> Hashes:
    return np.fromiter(map(zlib.crc32, map(str.encode, words)), dtype=np.uint32, count=len(words))


def word_bags(words: Sequence[Hashes], shortest: int = 1, longest: int = 2) -> Bags:
    """The runs of neighbouring words, given the hashes of each essay's words."""
    return _bags(np.concatenate(words), Ragged.of(map(len, words)), shortest, longest)


def character_bags(texts: Sequence[str]) -> Bags:
    """The runs of 3 to 5 characters. Accents and Korean syllables are taken apart first."""
    padded = [f" {unicodedata.normalize('NFD', text)} " for text in texts]
    return _bags(*_code_points(padded), 3, 5)


def run_bags(texts: Sequence[str], longest: int) -> Bags:
    """The runs of up to `longest` whole characters. A single one's hash is its code point."""
    return _bags(*_code_points(texts), 1, longest)


def hash_runs(runs: Sequence[str]) -> Hashes:
    """The hash that `run_bags` gives to each of these, none of them empty."""
    symbols, rows = _code_points(runs)
    starts, lengths = rows.bounds[:-1], rows.lengths
    hashes = symbols[starts]
    for place in range(1, lengths.max()):
        longer = lengths > place
        hashes[longer] = _extend(hashes[longer], symbols[starts[longer] + place])
    return hashes


def _code_points(texts: Sequence[str]) -> tuple[Hashes, Ragged]:
    return np.frombuffer("".join(texts).encode("utf-32-le"), dtype=np.uint32), Ragged.of(map(len, texts))


def _extend(hashes: Hashes, symbols: Hashes) -> Hashes:
    mixed: Hashes = hashes * _MULTIPLIER
    mixed ^= mixed >> np.uint32(15)
    mixed += symbols
    return mixed


def _bags(symbols: Hashes, essays: Ragged, shortest: int, longest: int) -> Bags:
    """Hash all the essays' symbols as one text, then give each essay the runs that lie wholly inside it."""
    runs = {1: symbols}
    for length in range(2, longest + 1):
        runs[length] = _extend(runs[length - 1][:-1], symbols[length - 1 :])
    lengths = range(shortest, longest + 1)
    pieces = [
        runs[n][start : max(start, end - n + 1)] for start, end in pairwise(essays.bounds.tolist()) for n in lengths
    ]
    rows = Ragged(Ragged.of(map(len, pieces)).bounds[:: len(lengths)])
    return rows.different(np.concatenate(pieces))
