"""The fast features against their plain definition."""

import itertools
import random
import zlib

import numpy as np
import pandas as pd
import plain_features as plain
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st

from equimark.scorers import ngram_features
from equimark.text import english
from equimark.text.document import Document
from equimark.text.hash_index import places_in
from equimark.text.measures import writing_measures

ASCII = [
    *map(chr, range(128)),
    *" " * 30,
    *"''@@..!?\"))",
    *["the", "The", "cat's", "it's", "'s", "let's's", "extraordinary", "sleeeps", "@CAPS12", "@caps1", "3rd", "\r\n"],
]
OTHER = [
    *"‘’“”–—«»„「」、。،؟।۔።…ßİıΣσςÉéñﬁ½²Ｗ７٣ーカｶひ猫ฉักລກ្ខབ학한😀",
    *"\u0301\u00a0\u00ad\u200b\u200d\u2028\u2060\u3000\ufeff\x85\x9d\ud800\udfff\U000e0001",
    *["école", "Школа", "مدرسة", "पढ़ता", "ΟΔΟΣ", "コーヒー", "@CAPS٣", "café's"],
]


def random_texts(seed, n, longest):
    rng = random.Random(seed)
    alphabets = [ASCII, ASCII + OTHER, ASCII + OTHER * 4, ASCII + OTHER[:6]]
    return ["".join(rng.choices(rng.choice(alphabets), k=rng.randrange(longest))) for _ in range(n)]


def check_analysis(texts):
    documents = Document.of_each(texts)
    for text, document in zip(texts, documents, strict=True):
        assert document.text == plain.normal(text)
        assert document.words == plain.words(document.text)
        assert document.word_hashes.tolist() == [zlib.crc32(word.encode()) for word in document.words]
        assert document.word_lengths.tolist() == [len(word) for word in document.words]
        assert document.sentences == plain.sentences(document.text)
    return documents


def check_measures(texts):
    documents = check_analysis(texts)
    expected = pd.DataFrame([plain.measures(document.text) for document in documents])
    found = pd.DataFrame(writing_measures(documents, in_english=True))
    pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-12, atol=1e-12)


def check_ngrams(training, new):
    expected = plain.vocabularies([plain.normal(text) for text in training], 3, 2)
    arrays = ngram_features.vocabularies([Document.of(text) for text in training], 3, 2)
    for name, values in expected.items():
        np.testing.assert_allclose(arrays[name], values, rtol=1e-14)
    documents, rng = [Document.of(text) for text in new], np.random.default_rng(0)
    vectors = [np.array(kind) for kind in zip(*(plain.vectors(d.text, expected) for d in documents), strict=True)]
    for matrix, dense in zip(ngram_features.matrices(documents, arrays), vectors, strict=True):
        np.testing.assert_allclose(matrix.toarray(), dense, rtol=1e-12)
    arrays |= {f"weights_{k}": rng.normal(size=(dense.shape[1], 2)) for k, dense in enumerate(vectors, start=2)}
    sums = ngram_features.weighted_sums(documents, arrays)
    total = sum(dense @ arrays[f"weights_{k}"] for k, dense in enumerate(vectors, start=2))
    np.testing.assert_allclose(sums, total, atol=1e-10)
    alone = [ngram_features.weighted_sums([document], arrays)[0] for document in documents[:40]]
    np.testing.assert_array_equal(alone, sums[:40])


def test_every_short_text_of_the_tricky_characters():
    check_analysis(["".join(text) for text in itertools.product("aA1@'. )", repeat=4)])


def test_measures_of_many_scripts():
    check_measures(random_texts(0, 900, 60))


def test_words_of_every_length_and_words_with_one_crc():
    assert zlib.crc32(b"plumless") == zlib.crc32(b"buckeroo")
    lengths = [f"{letter * n}{'-' * n}x{letter * n}" for n in range(70) for letter in "aя학"]
    check_measures([*lengths, "plumless buckeroo"])


def test_every_listed_word_has_its_frequency():
    document = Document.of(" ".join(f"{word} {word}'s {word}q" for word in plain.zipf_by_word()))
    zipf = english.zipf(document.word_keys)
    assert zipf[~np.isnan(zipf)].tolist() == plain.zipfs(document.words)


@given(st.lists(st.text(st.characters(), max_size=40), min_size=1, max_size=4))
def test_measures_of_any_text(texts):
    check_measures(texts)


def test_ngrams_of_many_scripts(monkeypatch):
    monkeypatch.setattr(ngram_features, "_GROUP_CHARACTERS", 2000)
    monkeypatch.setattr(ngram_features, "_GROUP_WORDS", 500)
    texts = random_texts(1, 300, 120)
    check_ngrams(texts[:200], ["", "a", *texts[150:], "", ""])


@pytest.mark.parametrize("training", [[""], ["ab", "cd"], ["a"] * 3])
def test_ngrams_with_next_to_no_vocabulary(training):
    check_ngrams(training, ["", "a", "ab cd"])


def test_real_essays(real_data):
    texts = pd.read_csv(real_data / "asap" / "essays.csv.gz")["text"].tolist()
    check_measures(texts[::40])
    check_ngrams(texts[::400], texts[1::1000])


@pytest.mark.parametrize("size", [1, 5000, 200_000])
def test_the_index_finds_what_binary_search_finds(size):
    rng = np.random.default_rng(size)
    # These share one slot in the first table, and the small ones lie side by side, as n-grams with one stem do.
    crowded = np.arange(300, dtype=np.uint32) * np.uint32(pow(0x85EBCA6B, -1, 2**32))
    others = rng.integers(2**32, size=2 * size, dtype=np.uint32)
    hashes = np.concatenate([others, crowded, np.arange(300, dtype=np.uint32), np.uint32([2**32 - 1])])
    vocabulary = np.unique(rng.permutation(hashes)[:size])
    expected = np.where(np.isin(hashes, vocabulary), np.searchsorted(vocabulary, hashes), -1)
    np.testing.assert_array_equal(places_in(vocabulary, hashes), expected)


def test_an_index_does_not_outlive_its_vocabulary():
    for first in range(20):  # each array takes the address of the one before
        assert places_in(np.uint32([first, 99]), np.uint32([first])).tolist() == [0]


@pytest.mark.parametrize("language", ["en", "de", "ja"])
def test_the_word_list_is_wordfreqs(language):
    assert list(english.frequency_bands(language)) == wordfreq.get_frequency_list(language, "small")
