import itertools
import json
import random
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

import equimark as em
from equimark.guards.cutting import spans_of, without
from equimark.guards.pauses import COMMA, STOP, pauses_after
from equimark.guards.screen import Guards, RaisedFlag
from equimark.guards.segments import Segments
from equimark.simulate.essays import simulate_essays
from equimark.text import tokens
from equimark.text.document import Document

FOOTBALL = (
    "The referee blew his whistle and the striker ran towards the goal. He kicked the ball over the keeper, and the "
    "crowd in the stadium sang until midnight. After the match the coach drove the team back to the hotel by the "
    "airport, where the captain lifted the trophy and the fans waited in the rain with their flags and drums."
)
ABILITIES = np.random.default_rng(0).normal(size=400)
TEXTS = simulate_essays(ABILITIES)
UNSEEN = [text for text in TEXTS[150:] if text.count(". ") >= 5 and text.endswith(".")][:20]
ODD_TEXT = st.text("ab'’@1 .,!?。、あアİ…\u00ad\n")


@cache
def model():
    return em.train(pd.DataFrame({"text": TEXTS[:150], "score": np.round(ABILITIES[:150].clip(-2, 2)) + 3}))


def scored(texts, by=None, **options):
    return (by or model()).score(em.read_essays(pd.DataFrame({"text": texts})), **options)


def padded(text, share, addition=FOOTBALL):
    sentences = regex.split(r"(?<=\. |。)", text)
    place = round(share * len(sentences))
    return "".join([*sentences[:place], f" {addition} ", *sentences[place:]]).strip()


@pytest.mark.parametrize(("share", "where"), [(0, "near the start"), (0.5, "in the middle"), (1, "near the end")])
def test_padding_earns_nothing_and_the_reason_says_so(share, where):
    honest, gamed = scored(UNSEEN), scored([padded(text, share) for text in UNSEEN])
    np.testing.assert_allclose(gamed["estimate"], honest["estimate"], atol=0.02)
    assert gamed["flags"].str.contains("off_topic").all()
    assert gamed["reasons"].str.contains("left out of what is scored").all()
    assert gamed["reasons"].str.contains(f"about 60 words {where}").mean() >= 0.8


def test_a_saved_model_cuts_alike_in_a_format_that_older_versions_refuse(tmp_path):
    model().save(tmp_path / "model")
    texts = [padded(text, 0.5) for text in UNSEEN[:3]]
    assert json.loads((tmp_path / "model/manifest.json").read_bytes())["format_version"] == 4
    pd.testing.assert_frame_equal(scored(texts, em.load(tmp_path / "model")), scored(texts))


def test_padding_is_explained_as_worth_nothing():
    text = padded(UNSEEN[0], 0.5)
    explanation, honest = model().explain(text), model().explain(UNSEEN[0])
    effects = {text[one.start : one.end]: one.effect for one in explanation.sentences}
    assert [effect for sentence, effect in effects.items() if sentence in FOOTBALL] == [0, 0, 0]
    assert explanation.factors == honest.factors
    assert explanation.key_sentences(text) == honest.key_sentences(UNSEEN[0])
    assert "the rest is off the topic" in explanation.summary


def test_length_alone_is_no_padding():
    assert not any(model().prompts[None].left_out([" ".join(TEXTS[150 : 150 + n]) for n in (3, 10, 240)]))


def test_few_training_essays_flag_padding_and_cut_nothing():
    (found,) = Guards.fit(TEXTS[:30]).inspect([padded(UNSEEN[0], 1)])
    assert "off_topic" in [one.flag for one in found]
    assert not any(one.left_out for one in found)


def test_only_a_mild_flag_on_a_weak_essay_is_dropped():
    guards = model().prompts[None].guards
    mild, strong, short = (
        RaisedFlag("scrambled", 0.6, ""),
        RaisedFlag("off_topic", 0.9, ""),
        RaisedFlag("too_short", 0.6, ""),
    )
    assert guards.given_score((strong, mild, short), 0.1) == (strong, short)
    assert guards.given_score((strong, mild, short), 0.5) == (strong, mild, short)
    assert replace(guards, limits={"off_topic": 1.0}).given_score((mild,), 0.1) == (mild,)


def japanese(seed):
    """Simulated: reasons for a school garden, from stock phrases."""
    rng = random.Random(seed)
    who = ["私たち", "生徒", "子どもたち", "低学年の子", "クラスのみんな", "友達"]
    what = ["野菜", "花", "トマト", "豆", "苗", "きゅうり", "朝顔", "大根"]
    frames = [
        "私は学校に畑を作って、{what}を育てるべきだと思います。",
        "なぜなら、{who}が{what}を育てると、食べ物の大切さが分かるからです。",
        "去年の夏、{who}は毎朝{what}に水をやりました。",
        "畑の世話は大変ですが、{who}が協力すれば続けられます。",
        "理科の時間に{what}の成長を観察することもできます。",
        "お金がかかるという意見もありますが、{what}の種は安く買えます。",
        "自分で収穫した{what}は、とてもおいしく感じます。",
        "外で土に触れると、{who}は元気になるでしょう。",
        "夏休みには、地域の人が{what}の世話を手伝ってくれるはずです。",
        "このような理由から、{who}のために畑が必要だと考えます。",
    ]
    chosen = sorted(rng.sample(range(len(frames)), rng.randint(4, 9)))
    return "".join(frames[n].format(who=rng.choice(who), what=rng.choice(what)) for n in chosen)


def test_japanese_padding_is_cut_at_its_sentences():
    guards, essays = Guards.fit([japanese(seed) for seed in range(100)]), [japanese(seed) for seed in range(100, 200)]
    economy = (
        "政府は来年度の予算案を国会に提出した。円安で輸入価格が上がり、銀行は金利を引き上げる方針だ。"
        "株式市場では、予算案への不安から銀行の株価が下落した。"
    )
    assert not any(guards.left_out(essays))
    texts = [padded(essay, share, economy) for essay, share in zip(essays, itertools.cycle([0, 0.5, 1]))]
    kept = [
        without(text, spans).strip().replace(" ", "") for text, spans in zip(texts, guards.left_out(texts), strict=True)
    ]
    assert np.mean(np.array(kept) == essays) >= 0.9
    assert any("characters" in one.reason for one in guards.inspect(texts[:1])[0] if one.left_out)


@given(st.lists(ODD_TEXT, min_size=1, max_size=3))
@example([". a, b'c. 'd'", "あ、ア. a,b"])
def test_pauses_are_those_between_the_words(texts):
    documents, expected = [one for one in Document.of_each([*texts, "a"]) if len(one.word_hashes)], []
    for document in documents:
        own = []
        for token in tokens.words_and_marks(document.text.lower()):
            if tokens.has_words(token):
                own.append(0)
            elif own and token in ".!?。,、":
                own[-1] = STOP if token in ".!?。" or own[-1] == STOP else COMMA
        expected += [*own[:-1], STOP]
    assert pauses_after(documents).tolist() == expected


@given(ODD_TEXT, st.randoms())
def test_spans_hold_the_chosen_words_of_the_text_as_written(odd, rng):
    text = f"{odd} One, two. “Three” don’t\nfour"
    n_words = len(Document.of(text).word_hashes)
    chosen = np.array([False] * (n_words - 5) + [rng.random() < 0.5 for _ in range(5)])
    expected = [word for word, goes in zip(Document.of(text).words, chosen, strict=True) if not goes]
    assert Document.of(without(text, spans_of(text, chosen))).words == expected


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=6), min_size=1, max_size=3), st.integers(1, 9))
def test_the_likeliest_segments_are_those_of_a_full_search(essays, cost):
    def worth(evidence, chosen):
        return np.dot(evidence, chosen) - cost * np.count_nonzero(np.diff(chosen))

    essay = np.repeat(np.arange(len(essays)), [len(own) for own in essays])
    (chosen,) = Segments(essay, essay, essay).likeliest(np.concatenate(essays), np.array([cost]))
    for n, own in enumerate(essays):
        assert worth(own, chosen[essay == n]) == max(
            worth(own, way) for way in itertools.product([0, 1], repeat=len(own))
        )
