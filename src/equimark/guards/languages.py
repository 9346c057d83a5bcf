"""How common each word is in general text, by wordfreq's list of its language."""

import functools
from collections.abc import Sequence

import numpy as np

from equimark.guards.tally import Tally
from equimark.text.document import Document
from equimark.text.languages import word_bands
from equimark.text.ngrams import hash_words

_LEAST_LISTED_SHARE = 0.75


@functools.cache
def word_list(language: str | None) -> Tally:
    """Each word's share of general text in the language. No words for None."""
    bands = list(word_bands(language)) if language else []
    hashes, places = np.unique(hash_words([word for _, words in bands for word in words]), return_inverse=True)
    shares = np.bincount(places, [share for share, words in bands for _ in words])
    return Tally(hashes, shares / shares.sum())


def has_list(language: str | None, documents: Sequence[Document]) -> bool:
    """Whether the language's list has most of the essays' words. Korean's hasn't: it lists stems without endings."""
    words = np.concatenate([document.word_hashes for document in documents])
    return bool(word_list(language).has(words).mean() >= _LEAST_LISTED_SHARE)
