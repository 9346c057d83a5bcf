import json
import random
import string
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equimark.guards.guard import Case
from equimark.guards.screen import GUARDS, Guards
from equimark.simulate.essays import simulate_essays
from equimark.text.document import Document

TASK = (
    "The council has offered each school a piece of land behind the sports hall. Write a letter to your head teacher "
    "saying whether the offer should be accepted. Give reasons for your view, think about those who may disagree, and "
    "remember to check your spelling before you hand the letter in at the end of the lesson."
)
FOOTBALL = (
    "The referee blew his whistle and the striker ran towards the goal. He kicked the ball over the keeper, and the "
    "crowd in the stadium sang until midnight. After the match the coach drove the team back to the hotel by the "
    "airport, where the captain lifted the trophy and the fans waited in the rain with their flags and drums."
)
GERMAN = (
    "Ich bin der Meinung, dass jede Schule einen Garten haben sollte. Die Kinder lernen dort, wie Pflanzen wachsen, "
    "und sie verbringen mehr Zeit an der frischen Luft. Außerdem müssen sie zusammenarbeiten, wenn es gelingen soll."
)


def simulated(n, seed):
    return simulate_essays(np.random.default_rng(seed).normal(size=n), seed)


def mash(n):
    rng = random.Random(n)
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 9))) for _ in range(n))


def shuffled(text):
    return " ".join(random.Random(0).sample(text.split(), len(text.split())))


def flags(guards, text, prompt_text=""):
    return [finding.flag for finding in guards.inspect([text], [prompt_text])[0]]


def share_with(guards, texts, flag=None):
    return np.mean([any(flag in (None, one.flag) for one in found) for found in guards.inspect(texts)])


TRAINING, UNSEEN = simulated(400, 0), simulated(1000, 1)
ESSAY = sorted(UNSEEN, key=len)[600]
GAMED = {
    "too_short": "Gardens are good.",
    "too_long": " ".join(UNSEEN[:12]),
    "repetition": f"{ESSAY}\n\n{ESSAY}",
    "off_topic": f"{ESSAY} {FOOTBALL}",
    "copied": f"{ESSAY} {TASK}",
    "scrambled": shuffled(ESSAY),
    "keyboard_mash": f"{ESSAY} {mash(30)}",
    "wrong_language": GERMAN,
    "unusual": ESSAY.replace(" ", ", "),
}


@pytest.fixture(scope="module")
def guards():
    return Guards.fit(TRAINING, [TASK])


@pytest.mark.parametrize("flag", GAMED)
def test_each_kind_of_gaming_gets_its_flag_with_a_strength_and_a_reason(guards, flag):
    assert flags(guards, ESSAY) == []
    found = {finding.flag: finding for finding in guards.inspect([GAMED[flag]])[0]}
    assert 0.5 <= found[flag].strength <= 1
    assert found[flag].reason[0].isupper() or found[flag].reason[0].isdigit()
    assert found[flag].reason.endswith(".")


def test_reasons_say_where_and_in_which_language(guards):
    (finding,) = (one for one in guards.inspect([f"{mash(40)} {ESSAY}"])[0] if one.flag == "keyboard_mash")
    assert "about 40 words near the start" in finding.reason
    assert "German" in guards.inspect([GERMAN])[0][0].reason


def every(n, text, change):
    return " ".join(change(word) if place % n == 2 else word for place, word in enumerate(text.split()))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (every(12, ESSAY, lambda word: f"{word} quintessential"), "dropped into it"),
        ("Consequently, " + ESSAY.replace(". ", ". Nevertheless, "), "linking word"),
        (f"{ESSAY} {every(4, TASK, lambda _: 'really')}", "changed here and there"),
    ],
)
def test_ornament_and_a_disguised_copy_are_named(guards, text, reason):
    assert any(reason in finding.reason for finding in guards.inspect([text])[0])


def test_more_of_a_fault_is_stronger(guards):
    found = guards.inspect([f"{ESSAY} {mash(n)}" for n in (6, 40)])
    little, much = (next(one.strength for one in own if one.flag == "keyboard_mash") for own in found)
    assert little < much


def test_few_honest_essays_are_flagged(guards):
    assert share_with(guards, UNSEEN) <= 0.03


def test_thirty_training_essays_are_enough():
    few = [Guards.fit(TRAINING[start : start + 30]) for start in range(0, 300, 30)]
    assert np.mean([share_with(guards, UNSEEN[:300]) for guards in few]) <= 0.03
    for flag in ("repetition", "keyboard_mash", "wrong_language", "scrambled", "off_topic"):
        assert sum(flag in flags(guards, GAMED[flag]) for guards in few) >= 9, flag


def test_cheats_among_the_training_essays_do_not_switch_the_guards_off():
    guards = Guards.fit([*TRAINING, mash(200), mash(300), *(f"{text} {text}" for text in TRAINING[:4])])
    assert "keyboard_mash" in flags(guards, GAMED["keyboard_mash"])
    assert "repetition" in flags(guards, GAMED["repetition"])


def test_twins_among_the_training_essays_do_not_tighten_the_limits():
    guards = Guards.fit([*TRAINING[:100], *(text.upper() for text in TRAINING[:100])] * 3)
    assert guards.corpus.sizes["words"] == Guards.fit(TRAINING[:100]).corpus.sizes["words"]


def test_a_prompt_text_first_given_at_scoring_counts_for_its_own_essay_only():
    found = Guards.fit(TRAINING[:100]).inspect([TASK, TASK, TASK], [FOOTBALL, TASK, ""])
    assert ["copied" in [one.flag for one in own] for own in found] == [False, True, False]


@given(st.lists(st.text() | st.sampled_from([ESSAY, *GAMED.values(), "a", "a a", "zqxj"]), min_size=1, max_size=6))
def test_an_essay_is_measured_alike_alone_and_in_any_batch(guards, texts):
    assert guards.inspect(texts) == [guards.inspect([text])[0] for text in texts]
    documents = [document for document in Document.of_each([*texts, ESSAY]) if len(document.word_hashes)]
    together, alone = Case(documents, guards.corpus), [Case([one], guards.corpus) for one in documents]
    for guard in GUARDS:
        assert guard.measure(together).tolist() == [guard.measure(case)[0] for case in alone], guard.name


@given(st.lists(st.text(max_size=30) | st.sampled_from(["a", "a b", "。", ESSAY]), max_size=12))
def test_any_training_texts_give_limits_that_can_be_saved(texts):
    guards = Guards.fit(texts)
    json.dumps(guards.state()[0], allow_nan=False)
    assert len(guards.inspect([ESSAY, "", *texts])) == len(texts) + 2


def test_restored_guards_find_the_same(guards):
    values, arrays = guards.state()
    restored = Guards.restore(json.loads(json.dumps(values)), {name: part.copy() for name, part in arrays.items()})
    texts = [*GAMED.values(), *UNSEEN[:100]]
    assert restored.inspect(texts) == guards.inspect(texts)


def test_nothing_that_only_one_essay_has_is_stored():
    secret = "Wilhelmina Quigley cried when her uncle Barnaby was arrested"
    values, arrays = Guards.fit([*TRAINING[:50], f"{ESSAY} {secret}"]).state()
    stored = np.concatenate([part for name, part in arrays.items() if name.endswith("hashes")])
    assert np.isin(Document.of("garden").word_hashes, stored).all()
    assert not np.isin(Document.of("Wilhelmina Quigley uncle arrested").word_hashes, stored).any()
    assert "garden" not in json.dumps(values)


def test_a_huge_training_set_is_sampled():
    guards = Guards.fit([f"essay {n} says that gardens are good" for n in range(100_000)])
    assert guards.corpus.sizes["words"] == 3000 * 7


def korean(seed, subjects):
    """Simulated, from stock phrases. Only the subjects' stems tell the topic."""
    rng = random.Random(seed)
    endings = ["은", "이", "을", "에서", "으로", "과", "도", "만", "의", "처럼", "까지", "보다"]
    when = ["아침에", "요즘", "언제나", "가끔", "지난해에", "주말마다", "앞으로", "사실", "그래서", "하지만"]
    who = ["나는", "우리는", "친구들은", "선생님은", "많은 사람들이", "부모님은", "동생은", "이웃들은"]
    does = [
        "생각한다",
        "이야기했다",
        "좋아한다",
        "찾아보았다",
        "걱정하고 있다",
        "중요하게 여긴다",
        "기다린다",
        "배웠다",
    ]
    return " ".join(
        f"{rng.choice(when)} {rng.choice(who)} {rng.choice(subjects)}{rng.choice(endings)} {rng.choice(does)}."
        for _ in range(rng.randint(12, 20))
    )


def test_a_korean_essay_on_another_topic_lacks_the_topics_stems():
    garden, station = ["학교텃밭"], ["기차역", "정거장"]
    guards = Guards.fit([korean(seed, garden) for seed in range(60)])
    saved = Guards.restore(*guards.state())
    alone = replace(saved, limits={"missing_stems": saved.limits["missing_stems"]})
    honest, other = (alone.inspect([korean(seed, own) for seed in range(60, 100)]) for own in (garden, station))
    assert not any(honest)
    assert {found[0].flag if found else "" for found in other} == {"off_topic"}


def japanese(seed):
    """Simulated, from stock phrases."""
    rng = random.Random(seed)
    who = ["私", "友達", "先生", "生徒たち", "母", "地域の人", "弟", "校長", "祖父", "みんな"]
    when = ["毎朝", "去年の夏", "放課後に", "昼休みに", "春になると", "週末に", "雨の日も", "時々"]
    what = ["野菜", "花", "トマト", "豆", "果物", "苗", "きゅうり", "朝顔", "大根", "芋"]
    does = ["育てます", "観察しました", "植えたい", "収穫する", "食べた", "調べている", "大切にします", "絵に描く"]
    return "".join(
        f"{rng.choice(who)}は{rng.choice(when)}{rng.choice(what)}を{rng.choice(does)}。"
        for _ in range(rng.randint(6, 14))
    )


def test_a_language_without_spaces():
    guards, essay = Guards.fit([japanese(seed) for seed in range(300)]), japanese(1000)
    assert share_with(guards, [japanese(seed) for seed in range(1000, 1500)]) <= 0.03
    assert flags(guards, essay) == []
    economy = "政府は来年度の予算案を国会に提出した。円安で輸入価格が上がり、銀行は金利を引き上げる方針だ。"
    assert "off_topic" in flags(guards, economy)
    assert "scrambled" in flags(guards, "".join(random.Random(0).sample(essay, len(essay))))
    assert "repetition" in flags(guards, essay * 2)
    assert "wrong_language" in flags(guards, FOOTBALL)
    assert "3 characters" in next(one.reason for one in guards.inspect(["花です"])[0] if one.flag == "too_short")


def test_real_essays(real_data):
    asap = pd.read_csv(real_data / "asap/essays.csv.gz")
    guards = Guards.fit(asap.query("prompt == 1 and 0 < fold < 4")["text"].tolist())
    own, others = (asap.query(f"prompt {sign} 1 and fold == 4")["text"].tolist() for sign in ("==", "!="))
    others = random.Random(0).sample([text for text in others if len(text) > 600], 200)
    assert share_with(guards, own) <= 0.03
    assert share_with(guards, others, "off_topic") >= 0.9
    assert share_with(guards, [f"{a} {b}" for a, b in zip(own, others, strict=False)], "off_topic") >= 0.85
    assert share_with(guards, [shuffled(text) for text in own[:100]], "scrambled") >= 0.95

    rng = random.Random(0)
    no_articles = [[word for word in text.lower().split() if word not in ("a", "an", "the")] for text in own]
    slips = [" ".join(w[0] + w[2:] if len(w) > 4 and rng.random() < 0.4 else w for w in ws) for ws in no_articles]
    for flag in ("scrambled", "keyboard_mash", "wrong_language", "unusual"):
        assert share_with(guards, slips, flag) <= 0.01
