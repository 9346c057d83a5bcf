"""Which words a comma follows, and which end a sentence. Saved models depend on these rules."""

from collections.abc import Sequence

import numpy as np

from equimark.core.arrays import Ints
from equimark.text import tokens
from equimark.text.document import Document

COMMA, STOP = ord(","), ord(".")
_STAND_INS = dict.fromkeys(",、،", " C ") | dict.fromkeys(".!?。।؟۔።။។", " S ")
"""Text in lower case has no such words, so they can stand for the marks while it is split into words."""
_MARKS = {"C": ",", "S": "."}
_LETTER, _APOSTROPHE = ord("a"), ord("'")
_PLAIN = bytes(_LETTER if chr(byte).isalnum() else STOP if byte in b"!?" else byte for byte in range(256))


def pauses_after(documents: Sequence[Document]) -> Ints:
    """For each word of each essay, `COMMA`, `STOP` or 0. An essay's last word has a `STOP`."""
    text = " ".join([" ", *(_in_ascii(document.text) for document in documents)])
    symbols = np.frombuffer(text.encode().translate(_PLAIN), dtype=np.uint8)
    letter = symbols == _LETTER
    starts = np.flatnonzero(letter[2:] & ~letter[1:-1] & ~(letter[:-2] & (symbols[1:-1] == _APOSTROPHE))) + 2
    pauses = np.zeros(len(starts), dtype=np.uint8)
    for mark in (COMMA, STOP):
        pauses[np.searchsorted(starts, np.flatnonzero(symbols == mark)) - 1] = mark
    pauses[np.cumsum([len(document.word_hashes) for document in documents]) - 1] = STOP
    return pauses


def _in_ascii(text: str) -> str:
    """With as many words, and the same pauses."""
    if text.isascii():
        return text
    if len(pieces := text.split(". ")) > 1:  # most of them may be plain
        return ". ".join(map(_in_ascii, pieces))
    text = text.lower()
    for mark, stand_in in _STAND_INS.items():
        text = text.replace(mark, stand_in)
    return " ".join([_MARKS.get(word, "a") for word in tokens.words(text)])
