"""The LSTM's tokens, its vocabulary and pretrained word vectors."""

import gzip
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.text.normalise import normalise
from equimark.text.tokens import merge_placeholders, words_and_marks

PADDING, UNKNOWN, NUMBER = "<pad>", "<unk>", "<num>"


def tokenise(text: str) -> list[str]:
    """Lower-cased words and marks; every number is one token, and `@CAPS1` is `@caps`."""
    tokens: list[str] = []
    for token in words_and_marks(merge_placeholders(normalise(text)).lower()):
        if token.isdecimal() and tokens[-2:] in ([NUMBER, "."], [NUMBER, ","]):  # 3.5 or 1,000
            tokens.pop()
        else:
            tokens.append(NUMBER if token.isdecimal() else token)
    return tokens


def commonest(texts: Sequence[str], size: int) -> list[str]:
    """The three special tokens, then the commonest others. One that a single essay uses is left out."""
    essays = [tokenise(text) for text in texts]
    uses = Counter(token for essay in essays for token in essay)
    spread = Counter(token for essay in essays for token in set(essay))
    shared = [token for token in uses if spread[token] > 1 and token != NUMBER]
    return [PADDING, UNKNOWN, NUMBER, *sorted(shared, key=lambda token: (-uses[token], token))[:size]]


def read_vectors(path: Path, vocabulary: Sequence[str]) -> dict[str, Floats]:
    """The vocabulary's vectors from a GloVe, word2vec or fastText text file, which may be gzipped."""
    wanted, width = set(vocabulary), 0
    vectors: dict[str, Floats] = {}
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        for row, line in enumerate(lines, start=1):
            word, *rest = line.replace("\t", " ").rstrip().split(" ", 1)
            if word.lower() not in wanted or (word != word.lower() and word.lower() in vectors):
                continue
            numbers = "".join(rest).replace(",", " ").split()
            width = width or len(numbers)
            try:
                vector = np.array(numbers, dtype=np.float32)
            except ValueError:
                if len(numbers) > width:  # GloVe has a few entries of several words
                    continue
                vector = np.array([np.nan])
            if not width or len(vector) != width or not np.isfinite(vector).all():
                raise DataError(f"expected the word {word!r} and then {width or 'some'} numbers", str(path), row)
            vectors[word.lower()] = vector
    if not vectors:
        raise DataError("none of the essays' words has a vector here; it must be text, one word per line", str(path))
    return vectors
