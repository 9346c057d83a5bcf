"""How common each English word is. Only essays that turn out to be in English are measured with it."""

import functools
import gzip
import importlib.util
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import msgpack
import numpy as np

from equimark.core.arrays import Floats
from equimark.text.document import Document

_FUNCTION_WORDS = frozenset({"the", "and", "of", "to", "that", "is", "it", "they", "you", "for", "with", "have", "are"})
_LEAST_SHARE = 0.07
"""Those words make up about a fifth of English prose, and a few percent at most of other languages."""


def is_english(documents: Sequence[Document]) -> bool:
    found = sum(sum(map(document.word_counts.get, _FUNCTION_WORDS, repeat(0))) for document in documents)
    return found > _LEAST_SHARE * sum(len(document.words) for document in documents)


def _frequency_bands() -> list[list[str]]:
    """wordfreq's small English list. Its file is read directly, which takes a tenth of the time of importing it."""
    package = importlib.util.find_spec("wordfreq")
    path = Path((package and package.origin) or "").parent / "data" / "small_en.msgpack.gz"
    if path.is_file():
        header, *bands = msgpack.unpackb(gzip.decompress(path.read_bytes()))
        if header == {"format": "cB", "version": 1}:
            return list(bands)
    import wordfreq

    return wordfreq.get_frequency_list("en", "small")


@functools.cache
def _zipf_by_word() -> tuple[dict[str, float], dict[str, float]]:
    """The whole list, and the words of it that are looked up as they stand."""
    known = {word: 9 - band / 100 for band, words in enumerate(_frequency_bands()) for word in words}
    return known, {word: value for word, value in known.items() if word[0].isalpha() and not word.endswith("'s")}


def zipf_of_each(words: Sequence[str]) -> Floats:
    """log10 of each word's uses per billion words; 0 for one used less than once in a million, as misspellings are.

    Numbers and placeholders get NaN.
    """
    known, plain = _zipf_by_word()
    values = np.fromiter(map(plain.get, words, repeat(0.0)), dtype=float, count=len(words))
    missed = np.flatnonzero(values == 0)
    others = [words[place] for place in missed.tolist()]
    values[missed] = [known.get(word.removesuffix("'s"), 0.0) if word[0].isalpha() else np.nan for word in others]
    return values


def zipf(words: Sequence[str]) -> Floats:
    """`zipf_of_each`, with numbers and placeholders left out."""
    values = zipf_of_each(words)
    return values[~np.isnan(values)]
