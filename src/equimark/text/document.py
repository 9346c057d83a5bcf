"""An essay analysed once, for everything that is computed from it."""

import os
import threading
from collections import Counter, OrderedDict
from dataclasses import dataclass
from functools import cached_property

from equimark.text import tokens
from equimark.text.ngrams import Hashes, hash_words
from equimark.text.normalise import normalise


@dataclass(frozen=True, eq=False)
class Document:
    """The scorer and the guards are given the same object, so nothing in it may be changed."""

    text: str
    """Normalised, in its own case."""
    words: list[str]
    """In lower case."""
    word_hashes: Hashes

    @staticmethod
    def of(text: str) -> "Document":
        """The analysis of a text. Those of the last few hundred essays are remembered: see `forget_documents`."""
        document = _recent.documents.get(text)
        if document is None:
            normal = tokens.merge_placeholders(normalise(text))
            words = tokens.words(normal.lower())
            document = Document(normal, words, hash_words(words))
            document.word_hashes.flags.writeable = False
            _recent.add(text, document)
        return document

    @cached_property
    def sentences(self) -> list[str]:
        return tokens.sentences(self.text)

    @cached_property
    def word_counts(self) -> Counter[str]:
        return Counter(self.words)


class _Recent:
    """The latest documents, by the text that they were made from. The oldest leave first."""

    _MOST_CHARACTERS = 1_000_000
    """About 750 essays of 220 words, in 20 MB."""
    _OVERHEAD = 100
    """What a document costs besides its text, in characters."""

    def __init__(self) -> None:
        self.documents: OrderedDict[str, Document] = OrderedDict()
        self._characters = 0
        self._lock = threading.Lock()

    def add(self, text: str, document: Document) -> None:
        with self._lock:
            if self.documents.setdefault(text, document) is document:
                self._characters += len(text) + self._OVERHEAD
            while self._characters > self._MOST_CHARACTERS:
                self._characters -= len(self.documents.popitem(last=False)[0]) + self._OVERHEAD


_recent = _Recent()


def forget_documents() -> None:
    """Drop the remembered essays, as a server must when it deletes someone's work."""
    global _recent
    _recent = _Recent()


if hasattr(os, "register_at_fork"):  # another thread may hold the lock at that moment
    os.register_at_fork(after_in_child=forget_documents)
