"""What the guards remember of a prompt's training essays: counts of what several of them have, by hash."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Bools, Floats
from equimark.guards import languages
from equimark.guards.batch import Batch, frames_of, runs_of
from equimark.guards.tally import Tally
from equimark.text.document import Document
from equimark.text.languages import main_language
from equimark.text.ngrams import Hashes

_Result = TypeVar("_Result")

LETTER_RUN, STEM = 3, 6
_PHRASE = 5
"""Words. Two texts that share a run of this many didn't usually get there alone."""
_SAMPLE = 200
_COMMONEST = 50
_TALLIES = ("words", "pairs", "phrases", "letters", "prompt_words", "prompt_phrases", "prompt_frames", "stems")


@dataclass(frozen=True, eq=False)
class Remembering:
    _results: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, function: Callable[[Self], _Result]) -> _Result:
        """`function(self)`, worked out only the first time."""
        if function not in self._results:
            self._results[function] = function(self)
        return cast(_Result, self._results[function])


@dataclass(frozen=True)
class Language:
    code: str | None
    listed: bool
    """Whether its word list can stand for text in general."""
    unspaced: bool
    """Then a "word" is mostly one character."""

    @classmethod
    def of(cls, documents: Sequence[Document]) -> Self:
        sample = documents[:_SAMPLE]
        code = main_language(sample)
        return cls(code, languages.has_list(code, sample), 2 * sum(map(is_unspaced, sample)) > len(sample))

    @property
    def unit(self) -> str:
        return "character" if self.unspaced else "word"

    def run(self, words: int) -> int:
        """The length of a run that says about as much as so many English words."""
        return 2 * words if self.unspaced else words

    @property
    def phrase(self) -> int:
        return self.run(_PHRASE)


def is_unspaced(document: Document) -> bool:
    return not document.text.isascii() and len(document.word_hashes) > 2 * (document.text.count(" ") + 1)


def prompt_tally(prompt_texts: Sequence[str], length: int) -> Tally:
    """The runs of `length` words in the task and source."""
    runs = [runs_of(document.word_hashes, length)[length - 1 :] for document in Document.of_each(prompt_texts)]
    hashes = np.concatenate([*runs, np.zeros(0, dtype=np.uint32)])
    return Tally.of(hashes, np.zeros_like(hashes))


def _frames(words: Hashes) -> Tally:
    """Each run of three words, and what would surround a word that was changed or put in."""
    hashes = np.concatenate([runs_of(words, 3), frames_of(words, 1), frames_of(words, 0)])
    return Tally.of(hashes, np.zeros_like(hashes))


def _shared(batch: Batch, length: int, fewest_essays: int, symbols: Hashes | None = None) -> Tally:
    runs, whole = batch.runs(length, symbols)
    return Tally.of(runs[whole], batch.essay[whole], fewest_essays)


@dataclass(frozen=True, eq=False)
class Corpus(Remembering):
    language: Language
    sizes: Mapping[str, float]
    """The `words` and `letters` that were counted, and the words of the `typical` essay."""
    words: Tally
    """Those in at least two essays."""
    pairs: Tally
    """Neighbours in at least two essays. All words outside `words` count as one."""
    phrases: Tally
    """Those in at least three essays: mostly quotations of the task and source."""
    letters: Tally
    """Runs of three characters in at least two essays."""
    prompt_words: Tally
    prompt_phrases: Tally
    prompt_frames: Tally = field(default_factory=Tally.empty)
    """Empty before format 4."""
    stems: Tally = field(default_factory=Tally.empty)
    """For a language without a word list: runs of `STEM` letters in at least a third of the essays."""

    @classmethod
    def learn(cls, batch: Batch, letters: Batch, language: Language, prompt_texts: Sequence[str]) -> Self:
        """`letters` may be of fewer essays than the `batch` of words."""
        words = Tally.of(batch.symbols, batch.essay, 2)
        sizes = {"words": len(batch.symbols), "letters": len(letters.symbols), "typical": np.median(batch.lengths)}
        prompt_words = np.concatenate([d.word_hashes for d in Document.of_each(["", *prompt_texts])])
        return cls(
            language,
            {name: float(size) for name, size in sizes.items()},
            words,
            _shared(batch, 2, 2, batch.symbols * words.has(batch.symbols)),
            _shared(batch, language.phrase, 3),
            _shared(letters, LETTER_RUN, 2),
            Tally.of(prompt_words, np.zeros_like(prompt_words)),
            prompt_tally(prompt_texts, language.phrase),
            _frames(prompt_words),
            Tally.empty() if language.listed else _shared(letters, STEM, max(len(letters.lengths) // 3, 3)),
        )

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        listed = languages.word_list(self.language.code if self.language.listed else None)
        hashes = np.sort(np.concatenate([self.words.hashes, self.prompt_words.hashes, listed.hashes]))
        hashes = hashes[np.diff(hashes, prepend=~hashes[:1]) != 0]
        parts = (part.spread_over(hashes) for part in (self.words, self.prompt_words, listed))
        return Vocabulary(hashes, *parts)

    @cached_property
    def unshared_words(self) -> float:
        """How many of the training essays' words are outside `words`."""
        return max(self.sizes["words"] - float(self.words.counts.sum(dtype=float)), 1.0)

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays = {key: attrgetter(key)(self) for name in _TALLIES for key in (f"{name}.hashes", f"{name}.counts")}
        return {"language": asdict(self.language), "sizes": dict(self.sizes)}, arrays

    @classmethod
    def restore(cls, values: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        tallies = (
            Tally(arrays[f"{name}.hashes"], arrays[f"{name}.counts"]) for name in _TALLIES if f"{name}.hashes" in arrays
        )
        return cls(Language(**values["language"]), dict(values["sizes"]), *tallies)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Every known word, so that one look-up serves all the guards. The other arrays end in a 0 for unknown words."""

    hashes: Hashes
    in_training: Floats
    in_prompt: Floats
    in_general: Floats
    """A share of all text, where the others are counts."""

    @cached_property
    def commonest(self) -> Bools:
        """The words that the training essays use most."""
        common: Bools = self.in_training > np.sort(self.in_training)[-_COMMONEST:][0]
        return common
