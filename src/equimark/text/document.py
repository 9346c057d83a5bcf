"""An essay analysed once, for everything that is computed from it."""

from dataclasses import dataclass
from typing import Self

from equimark.text import tokens
from equimark.text.ngrams import Hashes, hash_words
from equimark.text.normalise import normalise


@dataclass(frozen=True, eq=False)
class Document:
    text: str
    """Normalised, in its own case."""
    words: list[str]
    """In lower case."""
    word_hashes: Hashes

    @classmethod
    def of(cls, text: str) -> Self:
        text = tokens.merge_placeholders(normalise(text))
        words = tokens.words(text.lower())
        return cls(text, words, hash_words(words))
