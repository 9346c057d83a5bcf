"""Repeated text earns nothing. Scorers learn from what is left, so saved models depend on these rules."""

from collections.abc import Sequence

import numpy as np

from equimark.core.arrays import Bools
from equimark.guards.batch import Batch
from equimark.guards.corpus import is_unspaced
from equimark.text import tokens
from equimark.text.document import Document
from equimark.text.ngrams import hash_words
from equimark.text.ragged import groups

_PHRASE = 3
"""Words. A shorter run is never a repeat."""
_EDIT = 2
"""Repeated phrases with at most this many other words between them are one passage, copied with small changes."""
_PASSAGE = 8
"""Words. A shorter repeat is a turn of phrase."""
_UNSPACED = 2
"""Where each character counts as a word, all these are this many times as long."""
_GROUP_CHARACTERS = 100_000


def each_without_repeats(texts: Sequence[str]) -> list[str]:
    """The texts that earn credit: each passage once. Where nothing needs to go, it is the very same string."""
    kept = list(texts)
    for group in groups(range(len(texts)), lambda row: len(texts[row]), _GROUP_CHARACTERS):
        documents = dict(zip(group, Document.of_each(texts[row] for row in group), strict=True))
        units = {row: _UNSPACED if is_unspaced(one) else 1 for row, one in documents.items() if len(one.word_hashes)}
        for unit in set(units.values()):
            rows = [row for row in units if units[row] == unit]
            words = Batch.of_words([documents[row] for row in rows])
            surplus = _surplus(words, unit)
            for essay in np.flatnonzero(words.total(surplus)).tolist():
                kept[rows[essay]] = _cut(documents[rows[essay]].text, surplus[words.span(essay)], unit)
    return kept


def _surplus(words: Batch, unit: int) -> Bools:
    """The words of the repeated passages. A passage's phrases first came in the same order, about as far apart."""
    length, edit = _PHRASE * unit, _EDIT * unit
    earlier, later = words.recurrences(length)
    surplus = np.zeros(len(words.symbols), dtype=bool)
    if not len(later):
        return surplus
    order = np.argsort(later)
    earlier, later = earlier[order], later[order]
    steps = np.diff(later)
    joined = (steps == 1) | (steps <= length + edit) & (abs(np.diff(earlier) - steps) <= edit)
    firsts = np.flatnonzero(np.append(True, ~joined | (np.diff(words.essay[later]) != 0)))
    starts, stops = later[firsts] - length + 1, later[np.append(firsts[1:], len(later)) - 1] + 1
    long = stops - starts >= _PASSAGE * unit
    for start, stop in zip(starts[long].tolist(), stops[long].tolist(), strict=True):
        surplus[start:stop] = True
    return surplus


def _cut(text: str, surplus: Bools, unit: int) -> str:
    """Each word goes with the marks and space that follow it."""
    words = tokens.words(text)
    if len(words) != len(surplus):  # a change of case has joined or split a word
        surplus = _surplus(Batch(hash_words([word.lower() for word in words]), np.array([len(words)])), unit)
    starts, end = [], 0
    for word in words:
        starts.append(end := text.index(word, end))
        end += len(word)
    edges = [0, *starts[1:], len(text)]
    bounds = np.flatnonzero(np.diff(surplus, prepend=True, append=True)).reshape(-1, 2)
    return "".join(text[edges[start] : edges[stop]] for start, stop in bounds.tolist()).strip()
