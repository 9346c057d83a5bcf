import unicodedata
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equimark.text import english, tokens
from equimark.text.document import Document, forget_documents
from equimark.text.measures import writing_measures
from equimark.text.ngrams import character_bags, word_bags


@pytest.mark.parametrize(
    ("text", "words", "n_sentences"),
    [
        ("Dear @CAPS1, don’t pay 3.5 more.It's fine!", "dear @caps don't pay 3 5 more it's fine", 2),
        ("私はコーヒーが好き。Ｗｅｂも！", "私 は コーヒー が 好 き web も", 2),
        ("我爱学校。你呢？", "我 爱 学 校 你 呢", 2),
        ("학교에 간다. 좋다", "학교에 간다 좋다", 2),
        ("ฉันรัก", "ฉั น รั ก", 1),
        ("मैं पढ़ता हूँ। वह भी।", "मैं पढ़ता हूँ वह भी", 2),
        (" ... ?! ", "", 0),
    ],
)
def test_words_and_sentences(text, words, n_sentences):
    document = Document.of(text)
    assert document.words == words.split()
    assert len(tokens.sentences(document.text)) == n_sentences


def test_spelling_of_the_same_text_makes_no_difference():
    plain = 'Café "noir" isn\'t bad. 한글'
    saved = "\ufeff" + unicodedata.normalize("NFD", "Café\u00a0“no\u00adir” isn’t  bad.\r\n한글\x00 ")
    assert Document.of(saved).text == plain


def test_measures_count_what_they_say():
    measures = writing_measures([Document.of("The cat sat, purring. the cat sleeeps!")], in_english=True)
    counts = {name: np.expm1(measures[name][0]) for name in ("words", "different words", "sentences", "commas")}
    assert counts == pytest.approx({"words": 7, "different words": 5, "sentences": 2, "commas": 1})
    assert measures["sentences without a capital"] == 0.5
    zipf = english.zipf(Document.of("the sleeeps @CAPS1 12").word_keys)
    np.testing.assert_allclose(zipf, [7.7, 0, np.nan, np.nan], atol=0.1)


@given(st.text(st.characters(), max_size=60))
def test_any_text_has_finite_measures(text):
    document = Document.of(text)
    assert np.isfinite(list(writing_measures([document], in_english=True).values())).all()
    assert word_bags([document.word_hashes]).counts().sum() == max(2 * len(document.words) - 1, 0)


@given(st.text("abc 猫", max_size=80))
def test_there_is_one_hash_for_each_different_run(text):
    padded = f" {text} "
    runs = {padded[start : start + n] for n in (3, 4, 5) for start in range(len(padded) - n + 1)}
    assert len(character_bags([text]).hashes) == len(runs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I think that they should open the library on Sundays.", True),
        ("Ich finde, dass die Bibliothek auch am Sonntag offen sein sollte.", False),
        ("Ik vind dat de bibliotheek op zondag open moet zijn, want dat is handig voor iedereen die werkt.", False),
        ("図書館は日曜日も開くべきだ。", False),
    ],
)
def test_the_word_list_is_for_english_only(text, expected):
    assert english.is_english([Document.of(text)]) == expected


def test_an_analysis_is_shared_until_it_is_forgotten():
    kept = weakref.ref(Document.of("A private essay."))
    assert Document.of("A private essay.") is kept()
    forget_documents()
    assert kept() is None


def test_threads_get_their_own_essays_and_few_are_kept():
    def analyse(n):
        document = Document.of(f"{n % 150} " + "x" * 20_000)
        assert document.words[0] == str(n % 150)
        return weakref.ref(document)

    with ThreadPoolExecutor(4) as pool:
        kept = {reference() for reference in list(pool.map(analyse, range(450)))} - {None}
    assert 10 < len(kept) <= 50
