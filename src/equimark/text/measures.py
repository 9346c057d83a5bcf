"""Writing measures: length, vocabulary, sentences and punctuation, as a few dozen numbers per essay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Floats
from equimark.text import english
from equimark.text.document import Document
from equimark.text.ragged import Rows

_CLIP = 5.0
"""Standardised measures are held within this many SDs of the training mean."""
_GROUP = 256
"""Essays measured at once."""

_MARKS = {
    "commas": ",、،",
    "quotation marks": '"「」«»„',
    "questions and exclamations": "?!؟",
    "colons, dashes and brackets": ":;-(",
    "apostrophes": "'",
    "placeholders": "@",
}


@dataclass(frozen=True, eq=False)
class _Words:
    """The different words of each of several essays, and how often the essay uses each."""

    rows: Rows
    words: list[str]
    uses: Floats

    @classmethod
    def of(cls, documents: Sequence[Document]) -> Self:
        counts = [document.word_counts for document in documents]
        words = list(chain.from_iterable(counts))
        uses = np.fromiter(chain.from_iterable(map(dict.values, counts)), dtype=np.intp, count=len(words))
        return cls(Rows.of(map(len, counts)), words, uses.astype(float))


def _lengths(strings: Sequence[str]) -> Floats:
    return np.fromiter(map(len, strings), dtype=np.intp, count=len(strings)).astype(float)


def _mean(rows: Rows, values: NDArray[Any], weights: NDArray[Any]) -> Floats:
    """Each row's weighted mean; 0 where it has nothing."""
    return rows.sums(values * weights) / np.maximum(rows.sums(weights), 1)


def _spread(rows: Rows, values: Floats, weights: Floats) -> Floats:
    return np.sqrt(_mean(rows, (values - rows.spread(_mean(rows, values, weights))) ** 2, weights))


def _any_language(documents: Sequence[Document], different: _Words) -> dict[str, Floats]:
    texts, rows, uses = [document.text for document in documents], different.rows, different.uses
    n_words, lengths = np.maximum(rows.sums(uses), 1), _lengths(different.words)
    sentences = [sentence for document in documents for sentence in document.sentences]
    by_essay, once = Rows.of(len(document.sentences) for document in documents), np.ones(len(sentences))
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
        "long words": rows.sums(uses * (lengths >= 7)),
        "different long words": rows.sums(lengths >= 7),
        "different very long words": rows.sums(lengths >= 10),
    } | marks
    return {name: np.log1p(count) for name, count in counts.items()} | {
        "word length": _mean(rows, lengths, uses),
        "spread of word length": _spread(rows, lengths, uses),
        "sentence length": np.log(n_words / np.maximum(by_essay.lengths, 1)),
        "spread of sentence length": _spread(by_essay, np.log1p(_lengths(sentences)), once),
        "variety of words": rows.lengths / np.sqrt(n_words),
        "commas per word": marks["commas"] / n_words,
        "sentences without a capital": _mean(by_essay, uncapitalised, once),
    }


def _in_english(different: _Words) -> dict[str, Floats]:
    rows, zipf = different.rows, english.zipf_of_each(different.words)
    known = zipf > 0
    return {
        "unknown words": np.sqrt(_mean(rows, zipf == 0, different.uses * ~np.isnan(zipf))),
        "different known words": np.log1p(rows.sums(known)),
        "different uncommon words": np.log1p(rows.sums(known & (zipf < 5))),
        "different rare words": np.log1p(rows.sums(known & (zipf < 4.2))),
        "commonness of words": _mean(rows, np.where(known, zipf, 0), known),
    }


def writing_measures(documents: Sequence[Document], in_english: bool) -> dict[str, Floats]:
    """By name, each document's measure. Counts are on a log scale."""
    groups = []
    for start in range(0, max(len(documents), 1), _GROUP):
        group = documents[start : start + _GROUP]
        different = _Words.of(group)
        groups.append(_any_language(group, different) | (_in_english(different) if in_english else {}))
    return {name: np.concatenate([measures[name] for measures in groups]) for name in groups[0]}


@dataclass(frozen=True, eq=False)
class Measures:
    """The writing measures, standardised on the training essays."""

    in_english: bool
    names: tuple[str, ...]
    """A saved model asks for its measures by name, so new ones can be added without disturbing it."""
    mean: Floats
    sd: Floats

    @classmethod
    def fit(cls, documents: Sequence[Document]) -> tuple[Self, Floats]:
        """Learn the scaling, and give the documents' standardised measures too."""
        in_english = english.is_english(documents)
        by_name = writing_measures(documents, in_english)
        table = np.column_stack(list(by_name.values()))
        sd = table.std(axis=0)
        measures = cls(in_english, tuple(by_name), table.mean(axis=0), np.where(sd > 1e-9, sd, np.inf))
        return measures, measures._standardise(table)

    def of(self, documents: Sequence[Document]) -> Floats:
        by_name = writing_measures(documents, self.in_english)
        return self._standardise(np.column_stack([by_name[name] for name in self.names]))

    def _standardise(self, table: Floats) -> Floats:
        standard: Floats = np.clip((table - self.mean) / self.sd, -_CLIP, _CLIP)
        return standard

    def describe(self) -> dict[str, Any]:
        return {"in_english": self.in_english, "names": list(self.names)}

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"mean": self.mean, "sd": self.sd}

    @classmethod
    def restore(cls, described: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(described["in_english"], tuple(described["names"]), arrays["mean"], arrays["sd"])
