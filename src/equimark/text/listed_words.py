"""Measures of spelling and vocabulary in languages other than English, from wordfreq's list of the language.

Chinese and Japanese have no spaces, and a Korean word is a stem with endings, which are listed apart. Rather than
guess where their words begin, every run of up to four characters is looked up.
"""

import functools
from collections.abc import Sequence

import numpy as np

from equimark.core.arrays import Bools, Floats
from equimark.text.document import Document
from equimark.text.english import frequency_bands
from equimark.text.hash_index import places_in
from equimark.text.ngrams import Hashes, hash_runs, hash_words, run_bags, word_bags
from equimark.text.ragged import Bags

_IN_RUNS = ("ja", "ko", "zh")
_LONGEST_RUN = 4
_JAPANESE_SCRIPTS = {"kanji": (0x4E00, 0x9FFF), "katakana": (0x30A1, 0x30FA)}


def of_language(documents: Sequence[Document], language: str) -> dict[str, Floats]:
    """By name, each document's measure. `language` is one of `languages.NAMES`."""
    if language not in _IN_RUNS:
        words = word_bags([hash_words(_as_listed(document)) for document in documents], 1, 1)
        unknown = _share(words, _zipf(words, language) == 0)
        return {"unknown words": np.sqrt(unknown)} | _vocabulary(words, language)
    texts = [document.text.lower() for document in documents]
    letters = run_bags(["".join(filter(str.isalpha, text)) for text in texts], 1)
    measures = {"rare characters": np.sqrt(_share(letters, _zipf(letters, language) == 0))}
    if language == "ja":
        for name, (first, last) in _JAPANESE_SCRIPTS.items():
            measures[name] = _share(letters, (first <= letters.hashes) & (letters.hashes <= last))
    return measures | _vocabulary(run_bags(texts, _LONGEST_RUN), language)


def _as_listed(document: Document) -> list[str]:
    """The lists have "strasse" for "Straße", and "l" and "homme" for "l'homme"."""
    words = " ".join(document.words).casefold().replace("i\u0307", "i").replace("'", " ").split()
    return [word for word in words if word[0].isalpha()]


def _share(bags: Bags, counted: Bools) -> Floats:
    uses = bags.counts()
    return bags.rows.sums(uses * counted) / np.maximum(bags.rows.sums(uses), 1)


def _vocabulary(candidates: Bags, language: str) -> dict[str, Floats]:
    rows, zipf = candidates.rows, _zipf(candidates, language)
    known = rows.sums(zipf > 0)
    return {
        "different known words": np.log1p(known),
        "different uncommon words": np.log1p(rows.sums((zipf > 0) & (zipf < 5))),
        "different rare words": np.log1p(rows.sums((zipf > 0) & (zipf < 4.2))),
        "commonness of words": rows.sums(zipf) / np.maximum(known, 1),
        "share of known words": known / np.maximum(rows.lengths, 1),
    }


def _zipf(bags: Bags, language: str) -> Floats:
    """log10 of each one's uses per billion words; 0 if it isn't listed."""
    hashes, values = _word_list(language)
    return values.take(places_in(hashes, bags.hashes))


@functools.cache
def _word_list(language: str) -> tuple[Hashes, Floats]:
    """Sorted hashes, and their Zipf values followed by a 0."""
    listed = {word: 9 - band / 100 for band, words in enumerate(frequency_bands(language)) for word in words}
    words = [word for word in listed if word[:1].isalpha()]
    hashes, firsts = np.unique(hash_runs(words) if language in _IN_RUNS else hash_words(words), return_index=True)
    return hashes, np.append(np.array([listed[word] for word in words])[firsts], 0.0)
