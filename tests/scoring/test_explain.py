from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import TRAITS, as_essays, essay_table, trait_table

import equimark as em
from equimark.scoring.explain import FACTORS, Explanation, Sentence, without
from equimark.text.spans import sentence_spans

V1 = Path(__file__).parents[1] / "fixtures" / "models-v1"


@cache
def trained(scorer="kernel"):
    return em.train(as_essays(essay_table(120)), scorer=scorer)


def estimates(model, texts):
    return model.score(as_essays(pd.DataFrame({"id": map(str, range(len(texts))), "text": texts})))["estimate"].values


def losses_by_deletion(model, texts):
    """The mean move of the estimate without the top two sentences, two random ones, and random ones just as long."""
    rng, copies = np.random.default_rng(0), []
    for text in texts:
        ranked = sorted(model.explain(text).sentences, key=lambda sentence: -sentence.effect)
        spans = np.array([(sentence.start, sentence.end) for sentence in ranked])
        lengths = spans[:, 1] - spans[:, 0]
        draws = [2 + rng.permutation(len(spans) - 2)[: rng.integers(1, 7)] for _ in range(100)]
        as_long = min(draws, key=lambda draw: abs(lengths[draw].sum() - lengths[:2].sum()))
        chosen = ([], [0, 1], rng.permutation(len(spans))[:2], as_long)
        copies += [without(text, [tuple(spans[at]) for at in some]) for some in chosen]
    scores = estimates(model, copies).reshape(-1, 4)
    return np.abs(scores[:, :1] - scores[:, 1:]).mean(axis=0)


@pytest.mark.parametrize("scorer", ["kernel", "linear", "forest"])
def test_deleting_the_top_sentences_moves_the_score_more_than_deleting_random_ones(scorer):
    texts = [text for text in essay_table(60, seed=1)["text"] if text.count(".") >= 8]
    top, random, as_long = losses_by_deletion(trained(scorer), texts[:25])
    assert top > 1.5 * random
    assert top > 1.2 * as_long


def test_that_holds_for_real_essays(real_data):
    table = pd.read_csv(real_data / "asap" / "essays.csv.gz", nrows=400).drop(columns=["prompt", "fold"])
    texts = [text for text in table["text"][300:] if text.count(". ") >= 10]
    top, random, as_long = losses_by_deletion(em.train(table[:300]), texts[:30])
    assert top > 1.5 * random
    assert top > 1.2 * as_long


def test_a_sentences_effect_is_what_the_essay_loses_without_it():
    text = essay_table(5, seed=2)["text"][0]
    sentences = trained().explain(text).sentences
    whole, *rest = estimates(trained(), [text, *(text[: s.start] + text[s.end :] for s in sentences)])
    assert len(sentences) > 3
    np.testing.assert_allclose([s.effect for s in sentences], whole - np.array(rest), atol=1e-3)


@pytest.mark.parametrize("scorer", ["kernel", "linear", "forest"])
def test_the_factors_lead_from_the_average_essay_to_the_estimate(scorer):
    table = essay_table(8, seed=3)
    scores = trained(scorer).score(as_essays(table), explain=True)
    baseline = trained(scorer).explain(table["text"][0]).baseline
    assert baseline == pytest.approx(essay_table(120)["score"].mean(), abs=0.4)
    np.testing.assert_allclose(baseline + scores.filter(like="effect_").sum(axis=1), scores["estimate"], atol=0.011)
    assert scores["explanation"].str.contains("Raised by|Lowered by").all()


def test_the_factor_that_the_marks_follow_is_the_one_named():
    table = trait_table(240)
    lengths = table["text"].str.len()
    by = {"length": pd.qcut(lengths, 5, labels=False), "content": table["content"]}
    for factor, marks in by.items():
        model = em.train(as_essays(table[:200].assign(score=marks[:200].astype(float))))
        effects = model.score(as_essays(table[200:]), explain=True).filter(like="effect_")
        assert effects.std().idxmax() == f"effect_{factor}"


def test_a_model_with_traits_explains_its_overall_score():
    table = trait_table(80)
    model = em.train(table[["id", "text", "score", *TRAITS]], traits=TRAITS)
    scores = model.score(as_essays(table[:3]), explain=True)
    assert [model.explain(text).estimate for text in table["text"][:3]] == scores["estimate"].tolist()
    assert scores[["score_language", "low_content", "effect_content"]].notna().all(axis=None)


@pytest.mark.parametrize("scorer", ["kernel", "linear", "svr", "forest", "boosted", "lstm", "multiscale"])
def test_scorers_without_factors_of_their_own_are_explained(scorer):
    model, text = em.load(V1 / scorer), em.read_essays(V1 / "essays.csv").texts[0]
    explanation = model.explain(text)
    assert explanation.estimate == estimates(model, [text])[0]
    assert tuple(explanation.factors) == FACTORS
    assert np.isfinite(list(explanation.factors.values())).all()
    assert len({sentence.effect for sentence in explanation.sentences}) > 1


@pytest.mark.parametrize(("name", "essays", "most"), [("kernel", 15, 61), ("lstm", 15, 13), ("kernel", 300, 3)])
def test_the_cost_is_bounded_for_slow_scorers_and_long_essays(name, essays, most, monkeypatch):
    text, asked = " ".join(essay_table(essays, seed=4)["text"]), []
    monkeypatch.setattr("equimark.scoring.explain.as_read", lambda texts, _: asked.extend(texts) or texts)
    sentences = em.Model(name, trained().prompts, {}).explain(text).sentences
    assert text.count(".") > 61 >= most >= len(asked)
    assert " ".join(text[s.start : s.end] for s in sentences).split() == text.split()


def test_nothing_false_is_said_of_an_essay_of_15000_words():
    rng = np.random.default_rng(0)
    words = " ".join(essay_table(300, seed=4)["text"]).split()
    text = " ".join(word if n % 3 else words[rng.integers(len(words))] for n, word in enumerate(words[:15_000]))
    explanation = trained().explain(text)
    whole, *rest = estimates(trained(), [text, *(without(text, [(s.start, s.end)]) for s in explanation.sentences)])
    np.testing.assert_allclose([s.effect for s in explanation.sentences], whole - np.array(rest), atol=1e-3)
    assert len(text.split()) == 15_000
    assert explanation.key_sentences(text) == ""
    assert "far longer than the training essays" in explanation.summary
    assert "too long to be weighed sentence by sentence" in explanation.summary


def test_repeats_and_runs_of_sentences_are_owned_up_to():
    text = max(essay_table(20, seed=2)["text"], key=len)
    assert "Only 25% of it is scored: the rest repeats itself" in trained().explain(" ".join([text] * 4)).summary
    run = Explanation(3.0, None, {}, (Sentence(0, len(text), 0.5),), "")
    assert run.key_sentences(text).endswith(f"… [{len(sentence_spans(text))} sentences together]")


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(["Word", "a b c.", "私は学生です。", "İß", " ", "\n", "." * 300, "é", "\u0301", "1", "\ud800"])
    )
)
def test_any_text_with_a_word_is_explained(pieces):
    text = "".join(pieces)
    for model in (trained(), em.load(V1 / "linear")):
        if explanation := model.explain(text):
            assert np.isfinite([*explanation.factors.values(), *(s.effect for s in explanation.sentences)]).all()
        else:
            assert not any(map(str.isalpha, text))


def test_a_prompt_may_be_named_by_its_number():
    table = essay_table(30)[["id", "text", "score"]].assign(prompt=1)
    model, text = em.train(table, scorer="linear"), table["text"][0]
    assert model.explain(text, 1).estimate == model.explain(text, "1").estimate
