"""Writing measures: length, vocabulary, sentences and punctuation, as a few dozen numbers per essay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Floats
from equimark.core.scaling import divisors, standardised
from equimark.text import english, listed_words
from equimark.text.document import Document
from equimark.text.languages import NAMES
from equimark.text.ragged import Bags, Ragged
from equimark.text.word_arrays import length_of

_GROUP = 128
"""Essays measured at once."""

_MARKS = {
    "commas": ",、،",
    "quotation marks": '"「」«»„',
    "questions and exclamations": "?!؟",
    "colons, dashes and brackets": ":;-(",
    "apostrophes": "'",
    "placeholders": "@",
}


def _lengths(strings: Sequence[str]) -> Floats:
    return np.fromiter(map(len, strings), dtype=np.intp, count=len(strings)).astype(float)


def _mean(rows: Ragged, values: NDArray[Any]) -> Floats:
    """0 for an empty row."""
    return rows.sums(values) / np.maximum(rows.lengths, 1)


def _spread(rows: Ragged, values: NDArray[Any]) -> Floats:
    return np.sqrt(_mean(rows, (values - rows.spread(_mean(rows, values))) ** 2))


def _any_language(documents: Sequence[Document], different: Bags) -> dict[str, Floats]:
    texts, rows, type_lengths = [document.text for document in documents], different.rows, length_of(different.hashes)
    words = Ragged.of(len(document.word_lengths) for document in documents)
    n_words, lengths = np.maximum(words.lengths, 1), np.concatenate([document.word_lengths for document in documents])
    sentences = [sentence for document in documents for sentence in document.sentences]
    by_essay = Ragged.of(len(document.sentences) for document in documents)
    uncapitalised = np.array([sentence.lstrip()[0].islower() for sentence in sentences], dtype=bool)
    marks = {
        name: np.sum([list(map(str.count, texts, repeat(mark))) for mark in group], axis=0)
        for name, group in _MARKS.items()
    }
    counts = {
        "characters": _lengths(texts),
        "words": n_words,
        "different words": rows.lengths,
        "sentences": by_essay.lengths,
        "commas": marks["commas"],
        "long words": words.sums(lengths >= 7),
        "different long words": rows.sums(type_lengths >= 7),
        "different very long words": rows.sums(type_lengths >= 10),
    } | marks
    return {name: np.log1p(count) for name, count in counts.items()} | {
        "word length": _mean(words, lengths),
        "spread of word length": _spread(words, lengths),
        "sentence length": np.log(n_words / np.maximum(by_essay.lengths, 1)),
        "spread of sentence length": _spread(by_essay, np.log1p(_lengths(sentences))),
        "variety of words": rows.lengths / np.sqrt(n_words),
        "commas per word": marks["commas"] / n_words,
        "sentences without a capital": _mean(by_essay, uncapitalised),
    }


def _in_english(different: Bags) -> dict[str, Floats]:
    rows, uses, zipf = different.rows, different.counts(), english.zipf(different.hashes)
    known = zipf > 0
    looked_up = np.maximum(rows.sums(uses * ~np.isnan(zipf)), 1)
    return {
        "unknown words": np.sqrt(rows.sums(uses * (zipf == 0)) / looked_up),
        "different known words": np.log1p(rows.sums(known)),
        "different uncommon words": np.log1p(rows.sums(known & (zipf < 5))),
        "different rare words": np.log1p(rows.sums(known & (zipf < 4.2))),
        "commonness of words": rows.sums(np.where(known, zipf, 0)) / np.maximum(rows.sums(known), 1),
    }


def writing_measures(documents: Sequence[Document], in_english: bool, language: str | None = None) -> dict[str, Floats]:
    """By name, each document's measure. Counts are on a log scale. Another `language` adds those of `listed_words`."""
    groups = []
    for start in range(0, len(documents), _GROUP):
        group = documents[start : start + _GROUP]
        keys = [document.word_keys for document in group]
        different = Ragged.of(map(len, keys)).different(np.concatenate(keys))
        own = _any_language(group, different) | (_in_english(different) if in_english else {})
        groups.append(own | (listed_words.of_language(group, language) if language else {}))
    return {name: np.concatenate([measures[name] for measures in groups]) for name in groups[0]}


@dataclass(frozen=True, eq=False)
class Measures:
    """The writing measures, standardised on the training essays."""

    in_english: bool
    names: tuple[str, ...]
    """A saved model asks for its measures by name, so new ones can be added without disturbing it."""
    mean: Floats
    sd: Floats
    language: str | None = None
    """The code of the word list that is used, if it isn't the English one."""

    @classmethod
    def fit(cls, documents: Sequence[Document], language: str | None = None) -> tuple[Self, Floats]:
        """Learn the scaling, and give the documents' standardised measures too."""
        in_english = english.is_english(documents)
        by_name = writing_measures(documents, in_english, language)
        table = np.column_stack(list(by_name.values()))
        measures = cls(in_english, tuple(by_name), table.mean(axis=0), divisors(table.std(axis=0)), language)
        return measures, standardised(table, measures.mean, measures.sd)

    def of(self, documents: Sequence[Document]) -> Floats:
        by_name = writing_measures(documents, self.in_english, self.language)
        return standardised(np.column_stack([by_name[name] for name in self.names]), self.mean, self.sd)

    def describe(self) -> dict[str, Any]:
        language = {"language": self.language} if self.language else {}
        return {"in_english": self.in_english, "names": list(self.names), **language}

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"mean": self.mean, "sd": self.sd}

    @classmethod
    def restore(cls, described: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        language = described.get("language")
        if language not in (None, *NAMES):
            raise ValueError(f"no word list for {language!r}")
        return cls(described["in_english"], tuple(described["names"]), arrays["mean"], arrays["sd"], language)
