"""How common each English word is. Only essays that turn out to be in English are measured with it."""

import functools
from collections.abc import Sequence

import numpy as np

from equimark.core.arrays import Floats
from equimark.text.document import Document

_FUNCTION_WORDS = frozenset({"the", "and", "of", "to", "that", "is", "it", "they", "you", "for", "with", "have", "are"})
_LEAST_SHARE = 0.07
"""Those words make up about a fifth of English prose, and a few percent at most of other languages."""


def is_english(documents: Sequence[Document]) -> bool:
    found = sum(word in _FUNCTION_WORDS for document in documents for word in document.words)
    return found > _LEAST_SHARE * sum(len(document.words) for document in documents)


@functools.cache
def _zipf_by_word() -> dict[str, float]:
    import wordfreq

    return {
        word: 9 - band / 100 for band, words in enumerate(wordfreq.get_frequency_list("en", "small")) for word in words
    }


def zipf(words: Sequence[str]) -> Floats:
    """log10 of each word's uses per billion words; 0 for one used less than once in a million, as misspellings are.

    Numbers and placeholders are left out.
    """
    known = _zipf_by_word()
    return np.array([known.get(word.removesuffix("'s"), 0.0) for word in words if word[0].isalpha()])
