"""What every guard is: a measure of an essay, whose limit is set on the training essays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.wording import count
from equimark.guards.batch import Batch, stretches
from equimark.guards.corpus import Corpus, Remembering
from equimark.guards.pauses import pauses_after
from equimark.text.document import Document
from equimark.text.hash_index import places_in
from equimark.text.word_arrays import starts_with_letter

RETIRED = 0.0
"""The rate of a guard that training no longer sets. Saved models that have its limit still use it."""


@dataclass(frozen=True, eq=False)
class Case(Remembering):
    """Some essays, and the training essays that they are compared with."""

    documents: Sequence[Document]
    corpus: Corpus
    prompt_texts: Sequence[str] = ()
    """One per essay, or none at all."""

    @cached_property
    def words(self) -> Batch:
        return Batch.of_words(self.documents)

    @cached_property
    def letters(self) -> Batch:
        return Batch.of_letters(self.documents)

    @cached_property
    def entries(self) -> Ints:
        """Each word's place in the corpus's vocabulary, or −1."""
        return places_in(self.corpus.vocabulary.hashes, self.words.symbols)

    @cached_property
    def recurring_words(self) -> tuple[Ints, Ints]:
        return self.words.recurrences(1)

    @cached_property
    def is_common(self) -> Bools:
        return self.corpus.vocabulary.commonest.take(self.entries)

    @cached_property
    def is_known(self) -> Bools:
        """Whether the training essays share the word."""
        return self.corpus.vocabulary.in_training.take(self.entries) > 0

    @cached_property
    def is_word(self) -> Bools:
        """False for numbers and placeholders."""
        return starts_with_letter(np.concatenate([document.word_keys for document in self.documents]))

    @cached_property
    def word_lengths(self) -> Ints:
        return np.concatenate([document.word_lengths for document in self.documents])

    @cached_property
    def pauses(self) -> Ints:
        return pauses_after(self.documents)

    @cached_property
    def pair_counts(self) -> Floats:
        """How often the training essays have each word after the one before it. 0 for an essay's first word."""
        pairs, whole = self.words.runs(2, self.words.symbols * self.is_known)
        return self.corpus.pairs.count(pairs) * whole

    def locate(self, stretch: slice, essay: int) -> str:
        """A stretch of words, as in `a stretch of about 80 words near the end`."""
        size, length = stretch.stop - stretch.start, self.words.lengths[essay]
        if size > 0.85 * length:
            return "nearly all of it"
        where = ("near the start", "in the middle", "near the end")[3 * (stretch.start + stretch.stop) // (2 * length)]
        return f"a stretch of {self._about(size)} {where}"

    def locate_all(self, chosen: Bools, essay: int) -> str:
        """Some of an essay's words, as in `a total of about 120 words in 3 stretches`."""
        found = stretches(chosen)
        if len(found) == 1:
            return self.locate(slice(*found[0]), essay)
        return f"a total of {self._about(int(chosen.sum()))} in {len(found)} stretches"

    def _about(self, size: int) -> str:
        return f"about {count(round(size, -1) if size > 20 else size, self.corpus.language.unit)}"


@dataclass(frozen=True)
class Guard:
    name: str
    """Saved models hold the limit under this name, so its measure may never change its meaning."""
    measure: Callable[[Case], Floats]
    """One number per essay, from about 0 up. Larger is more suspect."""
    explain: Callable[[Case, int], tuple[str, str]]
    """The flag and the reason, for an essay past the limit."""
    rate: float
    """The share of honest essays that may be past the limit, or `RETIRED`."""
    floor: float
    """The limit is at least this, however alike the training essays are."""
    ceiling: float = np.inf
    """And at most this, however few they are, unless it is common for them to be past it."""
