"""Writing measures: length, vocabulary, sentences and punctuation, as a few dozen numbers per essay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Floats
from equimark.text import english, tokens
from equimark.text.document import Document

_CLIP = 5.0
"""Standardised measures are held within this many SDs of the training mean."""


def _mean(values: NDArray[Any]) -> float:
    return float(values.sum() / max(len(values), 1))


def _any_language(document: Document) -> dict[str, float]:
    text, n_words = document.text, max(len(document.words), 1)
    lengths = np.fromiter(map(len, document.words), dtype=float)
    type_lengths = np.fromiter(map(len, set(document.words)), dtype=float)
    sentences = tokens.sentences(text)
    sentence_lengths = np.log1p([len(sentence) for sentence in sentences] or [0])
    commas = sum(map(text.count, ",、،"))
    counts = {
        "characters": len(text),
        "words": n_words,
        "different words": len(type_lengths),
        "sentences": len(sentences),
        "commas": commas,
        "long words": (lengths >= 7).sum(),
        "different long words": (type_lengths >= 7).sum(),
        "different very long words": (type_lengths >= 10).sum(),
        "quotation marks": sum(map(text.count, '"「」«»„')),
        "questions and exclamations": sum(map(text.count, "?!؟")),
        "colons, dashes and brackets": sum(map(text.count, ":;-(")),
        "apostrophes": text.count("'"),
        "placeholders": text.count("@"),
    }
    return {name: float(np.log1p(count)) for name, count in counts.items()} | {
        "word length": _mean(lengths),
        "spread of word length": float(lengths.std()) if len(lengths) else 0.0,
        "sentence length": float(np.log(n_words / max(len(sentences), 1))),
        "spread of sentence length": float(sentence_lengths.std()),
        "variety of words": len(type_lengths) / n_words**0.5,
        "commas per word": commas / n_words,
        "sentences without a capital": _mean(np.array([sentence.lstrip()[0].islower() for sentence in sentences])),
    }


def _in_english(document: Document) -> dict[str, float]:
    zipf, type_zipf = english.zipf(document.words), english.zipf(sorted(set(document.words)))
    known = type_zipf[type_zipf > 0]
    return {
        "unknown words": float(np.sqrt(_mean(zipf == 0))),
        "different known words": float(np.log1p(len(known))),
        "different uncommon words": float(np.log1p((known < 5).sum())),
        "different rare words": float(np.log1p((known < 4.2).sum())),
        "commonness of words": _mean(known),
    }


def writing_measures(document: Document, in_english: bool) -> dict[str, float]:
    """The measures by name. Counts are on a log scale."""
    return _any_language(document) | (_in_english(document) if in_english else {})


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
        rows = [writing_measures(document, in_english) for document in documents]
        table = np.array([list(row.values()) for row in rows])
        sd = table.std(axis=0)
        measures = cls(in_english, tuple(rows[0]), table.mean(axis=0), np.where(sd > 1e-9, sd, np.inf))
        return measures, measures._standardise(table)

    def of(self, documents: Sequence[Document]) -> Floats:
        rows = (writing_measures(document, self.in_english) for document in documents)
        return self._standardise(np.array([[row[name] for name in self.names] for row in rows]))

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
