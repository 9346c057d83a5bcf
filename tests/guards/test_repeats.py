import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equimark as em
from equimark.guards.repeats import each_without_repeats
from equimark.simulate.essays import simulate_essays

FIRST = "Our school should turn the old car park into a garden next spring."
SECOND = 'Mr Okafor, who teaches science, says: "Nothing explains roots like pulling up a carrot!"'
THIRD = "Seeds cost little, and neighbours have already offered to lend us their tools."
ESSAY = f"{FIRST} {SECOND} {THIRD}"
JAPANESE = "私は学校に畑があるべきだと思います。野菜を育てると、食べ物の大切さが分かるからです。"


def without_repeats(text):
    return each_without_repeats([text])[0]


@pytest.mark.parametrize(
    "text",
    [
        f"{ESSAY}\n\n{ESSAY}",
        " ".join([ESSAY] * 7),
        f"{ESSAY} {ESSAY.upper()}",
        f"{FIRST} {FIRST} {SECOND} {SECOND} {THIRD} {THIRD}",
        f"{ESSAY} {THIRD} {FIRST} {SECOND}",
        f"{ESSAY} {ESSAY.replace('old', 'disused').replace('science', 'biology').replace('already ', '')}",
        f"{ESSAY} {ESSAY.replace('garden', 'very big garden').replace(',', ';')}",
    ],
)
def test_each_passage_is_kept_once(text):
    assert without_repeats(text) == ESSAY


def test_without_spaces():
    assert without_repeats(JAPANESE * 3) == JAPANESE


@pytest.mark.parametrize("text", ["", " ?! ", ESSAY, f"{ESSAY}\n\nSo let’s turn the old car park green.", JAPANESE])
def test_text_without_a_repeated_passage_is_untouched(text):
    assert without_repeats(text) is text


@given(st.lists(st.text() | st.text("abİΣ @1'\n.あ").map(lambda text: text * 9) | st.just(ESSAY), max_size=5))
def test_any_text_is_cut_alike_alone_and_in_a_batch(texts):
    assert each_without_repeats(texts) == [without_repeats(text) for text in texts]


def test_an_essay_pasted_twice_gets_the_same_score_and_a_flag():
    abilities = np.random.default_rng(0).normal(size=90)
    texts = simulate_essays(abilities)
    model = em.train(pd.DataFrame({"text": texts[:80], "score": np.round(abilities[:80].clip(-2, 2)) + 3}))
    once, twice = (
        model.score(em.read_essays(pd.DataFrame({"text": [" ".join([text] * n) for text in texts[80:]]})))
        for n in (1, 2)
    )
    np.testing.assert_allclose(twice["estimate"], once["estimate"])
    assert twice["flags"].str.contains("repetition").all()
    assert twice["review"].all()
