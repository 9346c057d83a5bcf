"""An essay analysed once, for everything that is computed from it."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from equimark.core.arrays import Ints
from equimark.text import tokens
from equimark.text.ngrams import Hashes
from equimark.text.normalise import normalise
from equimark.text.ragged import groups
from equimark.text.word_arrays import Keys, WordArrays, crc_of

_GROUP_CHARACTERS = 24_000


@dataclass(frozen=True, eq=False)
class Document:
    """The scorer and the guards are given the same object, so nothing in it may be changed."""

    text: str
    """Normalised, in its own case."""
    word_hashes: Hashes
    """The CRC-32 of each of `words`."""
    word_lengths: Ints
    word_keys: Keys
    """Unlike the hashes, these tell any two words apart."""

    @staticmethod
    def of(text: str) -> "Document":
        """The analysis of a text. Those of the last few hundred essays are remembered: see `forget_documents`."""
        return _recent.documents.get(text) or Document.of_each([text])[0]

    @staticmethod
    def of_each(texts: Iterable[str]) -> list["Document"]:
        """The same as `of` for each text, in half the time."""
        texts, recent = list(texts), _recent
        found = {text: document for text in texts if (document := recent.documents.get(text))}
        for group in groups((text for text in texts if text not in found), len, _GROUP_CHARACTERS):
            for text, document in zip(group, _analyse(group), strict=True):
                found[text] = document
                recent.add(text, document)
        return [found[text] for text in texts]

    @cached_property
    def words(self) -> list[str]:
        """In lower case. Making them takes as long as all the arrays do."""
        return tokens.words(self.text.lower())

    @cached_property
    def sentences(self) -> list[str]:
        return tokens.sentences(self.text)


def _analyse(texts: list[str]) -> list[Document]:
    normal = [tokens.merge_placeholders(normalise(text)) for text in texts]
    words = WordArrays.of([tokens.spaced_words(text.lower()) for text in normal])
    hashes, lengths, keys = crc_of(words.keys), words.lengths, words.keys
    hashes.flags.writeable = lengths.flags.writeable = keys.flags.writeable = False
    return [
        Document(text, hashes[start:end], lengths[start:end], keys[start:end])
        for text, (start, end) in zip(normal, pairwise(words.rows.bounds.tolist()), strict=True)
    ]


class _Recent:
    """The latest documents, by the text that they were made from. The oldest leave first."""

    _MOST_CHARACTERS = 1_000_000
    """About 750 essays of 220 words, in 10 to 20 MB."""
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
