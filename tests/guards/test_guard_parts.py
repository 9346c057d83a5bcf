import random

import numpy as np
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st

from equimark.guards import languages, near_duplicates
from equimark.guards.batch import Batch, runs_of
from equimark.guards.limits import upper_limit
from equimark.text.languages import NAMES
from equimark.text.ngrams import hash_words


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=8), min_size=1, max_size=4))
def test_the_strongest_stretch_is_that_of_a_full_search(essays):
    evidence = np.concatenate(essays)
    batch = Batch(np.zeros(len(evidence), dtype=np.uint32), np.array([len(essay) for essay in essays]))
    best = [max(sum(own[a:b]) for b in range(1, len(own) + 1) for a in range(b)) for own in essays]
    assert batch.strongest(evidence).tolist() == best
    assert [sum(own[batch.stretch(evidence, n)]) for n, own in enumerate(essays) if best[n] > 0] == [
        value for value in best if value > 0
    ]


def test_the_hash_of_runs_is_the_one_in_saved_models():
    factor = 0x2C1B3C6D
    assert runs_of(np.array([3, 5], dtype=np.uint32), 2)[1] == (5 * factor + 3) * factor % 2**32


@pytest.mark.parametrize("n", [10, 30, 1000])
def test_a_limit_is_passed_at_the_chosen_rate_if_the_tail_is_exponential(n):
    rng = np.random.default_rng(n)
    chances = [np.exp(-upper_limit(rng.exponential(size=n), 0.01)) for _ in range(3000)]
    assert np.mean(chances) == pytest.approx(0.01, rel=0.15)


def test_word_lists_are_read_as_wordfreq_reads_them():
    assert set(NAMES) == set(wordfreq.available_languages("small"))
    words = ["hund", "schule", "garten", "und"]
    expected = [wordfreq.word_frequency(word, "de", "small") for word in words]
    np.testing.assert_allclose(languages.word_list("de").count(hash_words(words)), expected, rtol=0.2)


def test_near_duplicates_are_found_with_about_their_true_overlap():
    rng = random.Random(0)
    essays = [[f"w{rng.randrange(2000)}" for _ in range(200)] for _ in range(300)]
    copies = [["edit" if rng.random() < 0.05 else word for word in essay] for essay in essays[:20]]
    rows = near_duplicates.signatures([" ".join(words) for words in essays + copies] + ["too short", "too short"])
    other, overlap = near_duplicates.nearest(rows)
    assert np.flatnonzero(overlap >= near_duplicates.NEAR).tolist() == [*range(20), *range(300, 320)]
    assert other[300:].tolist() == [*range(20), -1, -1]
    for n, copy in enumerate(copies):
        first, second = ({tuple(words[i : i + 3]) for i in range(198)} for words in (essays[n], copy))
        assert overlap[n] == pytest.approx(len(first & second) / len(first | second), abs=0.13)
