"""Repeated text earns nothing. Scorers learn from what is left, so saved models depend on these rules."""

import re

import numpy as np

from equimark.core.arrays import Bools
from equimark.guards.batch import covered, runs_of
from equimark.text import tokens
from equimark.text.document import Document
from equimark.text.ngrams import Hashes, hash_words

_PHRASE = 4
"""Words. A shorter run is never a repeat."""
_PASSAGE = 25
"""Words. Writers restate a thesis or a quotation, so a shorter run stays unless the essay is full of them."""
_MOST_KEPT = 0.35
"""If repeated phrases make up more of an essay than this, they all go."""
_UNSPACED = 2
"""Where each character counts as a word, runs must be this many times as long."""


def without_repeats(text: str) -> str:
    """The text that earns credit: each passage once. If nothing needs to go, it is the very same string."""
    document = Document.of(text)
    unit = _UNSPACED if len(document.word_hashes) > 2 * (document.text.count(" ") + 1) else 1
    if not _surplus(document.word_hashes, unit).any():
        return text
    words = tokens.words(document.text)
    return _cut(document.text, words, _surplus(hash_words([word.lower() for word in words]), unit))


def repeated(words: Hashes, length: int) -> Bools:
    """The words inside a run of `length` that has come before."""
    hashes = runs_of(words, length)
    order = np.argsort(hashes, kind="stable")
    ends = np.zeros(len(words), dtype=bool)
    ends[order[1:][hashes[order[1:]] == hashes[order[:-1]]]] = True
    return covered(ends, length)


def _surplus(words: Hashes, unit: int) -> Bools:
    again = repeated(words, _PHRASE * unit)
    if again.sum() > _MOST_KEPT * len(words):
        return again
    return repeated(words, _PASSAGE * unit)


def _cut(text: str, words: list[str], surplus: Bools) -> str:
    starts, end = [], 0
    for word in words:
        starts.append(text.index(word, end))
        end = starts[-1] + len(word)
    edges = [0, *starts[1:], len(text)]
    return re.sub(" +", " ", "".join(text[edges[n] : edges[n + 1]] for n in np.flatnonzero(~surplus))).strip()
