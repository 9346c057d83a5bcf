"""The kernel on usual wording, on made-up texts."""

import numpy as np
import pytest
from samples import essay_table

from equimark.scorers.usual_wording import WordingKernel, part_of_outputs
from equimark.text.document import Document

TEXTS = essay_table(60)["text"].tolist()


def by_sets(text, others):
    """The six measures, from the words themselves."""

    def runs(own, length):
        words = Document.of(own).words
        return {tuple(words[start : start + length]) for start in range(len(words) - length + 1)}

    measures = []
    for length in (1, 2):
        own, theirs = runs(text, length), [runs(other, length) for other in others]
        usual = sum(sum(run in other for other in theirs) >= 3 for run in own)
        measures += [usual / (1 + len(own)), np.log(5 + usual), np.log(10 + len(own) - usual)]
    return measures


def test_an_essay_is_measured_against_the_other_training_essays():
    basis, new = TEXTS[:20], [*TEXTS[20:30], "", "Gardens"]
    old = np.array([by_sets(text, basis[:row] + basis[row + 1 :]) for row, text in enumerate(basis)])
    x = np.clip((np.vstack([old, [by_sets(text, basis) for text in new]]) - old.mean(axis=0)) / old.std(axis=0), -5, 5)
    distances = ((x[:, None] - x[:20]) ** 2).sum(axis=2)
    kernel = WordingKernel(0.3)
    found = np.vstack([*kernel.on_basis(basis), *kernel.across(new)])
    assert found == pytest.approx(np.exp(-0.3 * distances / np.median(distances[:20])), abs=1e-6)


def test_the_collapsed_weights_give_what_the_kernel_does():
    kernel, dual = WordingKernel(0.3), np.random.default_rng(0).normal(size=(40, 2))
    kernel.on_basis(TEXTS[:40])
    found = part_of_outputs(TEXTS[40:], kernel.collapsed(dual))
    assert found == pytest.approx(kernel.across(TEXTS[40:])[0] @ dual, abs=1e-5)


def test_essays_that_share_no_word_give_a_finite_kernel():
    kernel = WordingKernel(0.3)
    assert kernel.on_basis(["one", "two", "three"])[0] == pytest.approx(np.ones((3, 3)))
    assert kernel.across(["four five"])[0] == pytest.approx(np.ones((1, 3)))
