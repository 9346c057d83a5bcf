"""Essays unlike any in training, in the ways that scorers reward: long words, and punctuation."""

import numpy as np

from equimark.core.arrays import Floats
from equimark.guards.guard import Case, Guard

_MARKS = np.zeros(0x3100, dtype=bool)
_MARKS[[ord(mark) for mark in ',;:-("!?.、。،؟।「«']] = True
_SHRINK = 20
"""Words added below a rate, so that a very short essay can't be extreme by chance."""
_LONG_WORDS = ("unusual", "Its words are much longer than those of the training essays.")
_MUCH_PUNCTUATION = ("unusual", "It has much more punctuation than the training essays have.")


def _word_length(case: Case) -> Floats:
    return case.words.total(case.word_lengths) / (case.words.lengths + _SHRINK / 4)


def _punctuation(case: Case) -> Floats:
    """A row of marks, such as an ellipsis, counts a third for each after the first."""
    marks = _MARKS.take(case.letters.symbols, mode="clip")
    firsts = marks & ~(np.roll(marks, 1) & case.letters.past(1))
    return (2 * case.letters.total(firsts) + case.letters.total(marks)) / 3 / (case.words.lengths + _SHRINK)


GUARDS = (
    Guard("word_length", _word_length, lambda *_: _LONG_WORDS, 0.0002, 2),
    Guard("punctuation", _punctuation, lambda *_: _MUCH_PUNCTUATION, 0.001, 0.25),
)
