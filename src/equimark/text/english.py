"""How common each English word is. Only essays that turn out to be in English are measured with it."""

import functools
import gzip
import importlib.util
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgpack
import numpy as np

from equimark.core.arrays import Floats
from equimark.text.document import Document
from equimark.text.hash_index import places_in
from equimark.text.word_arrays import Keys, WordArrays, starts_with_letter

_FUNCTION_WORDS = "the and of to that is it they you for with have are"
_LEAST_SHARE = 0.07
"""Those words make up about a fifth of English prose, and a few percent at most of other languages."""


def is_english(documents: Sequence[Document]) -> bool:
    keys = np.concatenate([document.word_keys for document in documents])
    return bool(np.isin(keys, WordArrays.of([_FUNCTION_WORDS]).keys).sum() > _LEAST_SHARE * len(keys))


def frequency_bands(language: str) -> Iterator[list[str]]:
    """The words of wordfreq's small list: those of band n make up 10^(−n/100) of text each.

    Its file is read directly, which takes a tenth of the time of importing it, and can stop early.
    """
    package = importlib.util.find_spec("wordfreq")
    with gzip.open(Path((package and package.origin) or "").parent / "data" / f"small_{language}.msgpack.gz") as file:
        reader = msgpack.Unpacker(file, read_size=16_384)
        n_bands = reader.read_array_header() - 1
        reader.skip()
        yield from islice(reader, n_bands)


@functools.cache
def _zipf_by_key() -> tuple[Keys, Floats]:
    """Sorted keys, and their values followed by a 0. A word that ends in 's counts as the word before that."""
    bands = [[word for word in words if " " not in word] for words in frequency_bands("en")]
    plain = [" ".join(word for word in words if not word.endswith("'s")) for words in bands]
    listed = WordArrays.of(plain + ["'s ".join([*words, ""]) for words in bands])
    values = listed.rows.spread(np.tile(9 - np.arange(len(bands)) / 100, 2))
    order = np.argsort(listed.keys)
    return listed.keys[order], np.append(values[order], 0.0)


def zipf(keys: Keys) -> Floats:
    """log10 of each word's uses per billion words; 0 for one used less than once in a million, as misspellings are.

    Numbers and placeholders get NaN.
    """
    known, values = _zipf_by_key()
    return np.where(starts_with_letter(keys), values.take(places_in(known, keys)), np.nan)
