"""Languages other than English, on sentences written for these tests."""

import math

import numpy as np
import pytest
import wordfreq
from hypothesis import given, settings
from hypothesis import strategies as st

from equimark.text import listed_words
from equimark.text.document import Document
from equimark.text.languages import main_language
from equimark.text.spans import sentence_spans

TEXTS = {
    "ja": "私は学校に畑があるべきだと思います。野菜を育てる経験は、食料問題やエネルギーを考える契機になるからです。",
    "zh": "我认为学校应该有一个菜园。因为孩子们可以在劳动中学习，也能明白粮食来之不易的道理。",
    "ko": "나는 학교에 텃밭이 있어야 한다고 생각한다. 그리고 우리는 채소를 기르면서 더 많은 것을 배울 수 있다.",
    "de": "Ich finde, dass die Schule an der Straße einen großen Garten mit Gemüse haben solte.",
    "fr": "Je pense que l'école devrait avoir un jardin pour les enfants et des légummes.",
    "tr": "İstanbul'da bir okul için çok güzel bir bahçe var ve bu çoçuklarr için daha iyi.",
}


def measures(text, language):
    return {name: own[0] for name, own in listed_words.of_language([Document.of(text)], language).items()}


@pytest.mark.parametrize("language", TEXTS)
def test_the_language_is_found(language):
    assert main_language([Document.of(TEXTS[language])]) == language


@pytest.mark.parametrize("language", ["ja", "zh", "ko"])
def test_words_are_found_without_spaces_and_inside_endings(language):
    text, listed = Document.of(TEXTS[language]).text, wordfreq.get_frequency_dict(language, "small")
    runs = {text[start : start + n] for n in (1, 2, 3, 4) for start in range(len(text) - n + 1)}
    zipf = np.array([9 + math.log10(listed[run]) for run in runs if run in listed and run[0].isalpha()])
    found = measures(text, language)
    assert {"ja": "野菜", "zh": "粮食", "ko": "학교"}[language] in runs & listed.keys()
    assert np.expm1(found["different known words"]) == pytest.approx(len(zipf))
    assert np.expm1(found["different rare words"]) == pytest.approx((zipf < 4.195).sum())
    assert found["commonness of words"] == pytest.approx(zipf.mean())
    assert found["share of known words"] == pytest.approx(len(zipf) / len(runs))


@pytest.mark.parametrize(("language", "n_words"), [("de", 15), ("fr", 15), ("tr", 16)])
def test_only_the_misspelt_word_is_unknown(language, n_words):
    assert measures(TEXTS[language], language)["unknown words"] ** 2 == pytest.approx(1 / n_words)


def test_japanese_scripts_are_counted_in_any_width():
    found = measures("私はｺｰﾋｰとパンが好き。", "ja")
    assert (found["kanji"], found["katakana"]) == pytest.approx((2 / 12, 4 / 12))


@settings(max_examples=30)
@given(st.lists(st.text(st.characters(), max_size=20), min_size=1, max_size=3), st.sampled_from(["ja", "de"]))
def test_any_text_has_finite_measures_of_its_own(texts, language):
    together = listed_words.of_language(Document.of_each(texts), language)
    assert np.isfinite(list(together.values())).all()
    assert {name: own[-1] for name, own in together.items()} == measures(texts[-1], language)


@pytest.mark.parametrize(
    ("text", "words", "n_sentences"),
    [
        ("ｺﾝﾋﾟｭｰﾀｰを２０台買った。", "コンピューター を 20 台 買 っ た", 1),
        ("　人々はＡＩを使う．しかし，私は使わない．", "人 々 は ai を 使 う し か し 私 は 使 わ な い", 2),
        ("ジョン・スミスは来る？いいえ！\r\n𠮷田さんだ。", "ジョン スミス は 来 る い い え 𠮷 田 さ ん だ", 3),
        ("か\u3099っこうへ行く", "が っ こ う へ 行 く", 1),
    ],
)
def test_japanese_words_and_sentences(text, words, n_sentences):
    document = Document.of(text)
    assert (document.words, len(document.sentences)) == (words.split(), n_sentences)


@pytest.mark.parametrize(
    "sentences",
    [
        ["先生は「本を読もう。」と言った。", "私は賛成した。"],
        ["「本当に行くの？！」", "母は驚いた。"],
        ["気温は３．５度上がった．", "これは問題である．"],
        ["なぜだろうか?", "理由は二つある!", "まず時間だ。"],
    ],
)
def test_japanese_sentences_are_pointed_at_whole(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences
