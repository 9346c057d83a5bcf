"""N-grams as 32-bit hashes. Saved models hold these hashes, so the hash function must never change."""

import unicodedata
import zlib

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]

_MULTIPLIER = np.uint32(0x9E3779B1)


def _extend(hashes: Hashes, symbols: Hashes) -> Hashes:
    mixed = hashes * _MULTIPLIER
    extended: Hashes = (mixed ^ (mixed >> np.uint32(15))) + symbols
    return extended


def hash_words(words: list[str]) -> Hashes:
    return np.fromiter(map(zlib.crc32, map(str.encode, words)), dtype=np.uint32, count=len(words))


def word_ngrams(words: Hashes) -> Hashes:
    """Every word and every pair of neighbouring words, repeats included."""
    return np.concatenate([words, _extend(words[:-1], words[1:])])


def character_ngrams(text: str) -> Hashes:
    """The different runs of 3 to 5 characters, sorted. Accents and Korean syllables are taken apart first."""
    symbols = np.frombuffer(f" {unicodedata.normalize('NFD', text)} ".encode("utf-32-le"), dtype=np.uint32)
    runs = [symbols]
    for length in range(2, 6):
        runs.append(_extend(runs[-1][:-1], symbols[length - 1 :]))
    hashes = np.sort(np.concatenate(runs[2:]))
    different: Hashes = hashes[np.diff(hashes, prepend=~hashes[:1]) != 0]
    return different
