"""Every expected value here is worked out by hand, or by a plain loop."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch import tensor

from equimark.scorers.neural.classes import Classes
from equimark.scorers.neural.losses.contrastive import contrastive
from equimark.scorers.neural.losses.mse import mse
from equimark.scorers.neural.losses.ranking import margin_ranking
from equimark.scorers.neural.losses.similarity import similarity
from equimark.scorers.neural.lstm import LstmNetwork, LstmSettings
from equimark.scorers.neural.network import Shape
from equimark.scorers.neural.objective import Objective
from equimark.scorers.neural.settings import NeuralSettings


def value_with_finite_gradient(loss, predictions, *others):
    predictions = tensor(predictions, dtype=torch.float64, requires_grad=True)
    value = loss(predictions, *(tensor(x, dtype=torch.float64) if isinstance(x, list) else x for x in others))
    value.backward()
    assert predictions.grad.isfinite().all()
    return value.item()


@pytest.mark.parametrize(
    ("predictions", "labels", "weights", "expected"),
    [
        ([1, 2, 4], [1, 3, 2], [1, 1, 1], 5 / 3),
        ([1, 2], [2, 4], [1.5, 0.5], (1.5 + 2) / 2),
        ([3], [1], [1], 4),
        ([2, 2], [2, 2], [1, 1], 0),
    ],
)
def test_mse(predictions, labels, weights, expected):
    assert value_with_finite_gradient(mse, predictions, labels, weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("predictions", "labels", "expected"),
    [
        ([3, 4], [4, 3], 1 - 24 / 25),
        ([1, 0], [0, 1], 1),
        ([1, 2], [-2, -4], 2),
        ([1, 3], [2, 2], 1 - 8 / math.sqrt(80)),
        ([2, 2], [5, 5], 0),
        ([3], [1], 0),
        ([1, 2], [0, 0], 0),
        ([0, 0], [1, 2], 1),
    ],
)
def test_sim(predictions, labels, expected):
    assert value_with_finite_gradient(similarity, predictions, labels) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("predictions", "labels", "margin", "expected"),
    [
        ([1, 2, 3], [1, 2, 3], 0, 0),
        ([3, 2, 1], [1, 2, 3], 0, (1 + 2 + 1) / 3),
        ([1, 4, 2], [2, 2, 3], 0, (3 + 0 + 2) / 3),
        ([1, 2, 4], [2, 2, 2], 0, (1 + 3 + 2) / 3),
        ([2, 2, 2], [1, 2, 3], 0, 0),
        ([2, 2, 2], [1, 1, 3], 0.5, (0 + 0.5 + 0.5) / 3),
        ([7], [1], 0, 0),
    ],
)
def test_mr(predictions, labels, margin, expected):
    assert value_with_finite_gradient(margin_ranking, predictions, labels, margin) == pytest.approx(expected)


def test_mr_equals_a_loop_over_pairs():
    rng = np.random.default_rng(0)
    p, y = rng.normal(size=12).tolist(), rng.integers(0, 4, 12).tolist()
    costs = [
        abs(p[i] - p[j]) if y[i] == y[j] else max(0, p[j] - p[i] if y[i] > y[j] else p[i] - p[j])
        for i, j in itertools.combinations(range(12), 2)
    ]
    assert value_with_finite_gradient(margin_ranking, p, y) == pytest.approx(np.mean(costs))


@pytest.mark.parametrize(
    ("embeddings", "positives", "negatives", "ratio", "margin"),
    [
        # d⁺ = 4, d⁻ = 5, cosine 0
        ([[3, 0]], [[3, 4]], [[0, 4]], 5 * 4 / 9 + 10, 4),
        # on its positive: d⁺ = 0, d⁻ = 6, cosine −1
        ([[3, 0]], [[3, 0]], [[-3, 0]], 0, -10),
        ([[3, 0], [3, 0]], [[3, 4], [3, 0]], [[0, 4], [-3, 0]], (5 * 4 / 9 + 10) / 2, -3),
        # all three coincide
        ([[1, 1]], [[1, 1]], [[1, 1]], 20, 15),
    ],
)
def test_cl(embeddings, positives, negatives, ratio, margin):
    for form, expected in (("ratio", ratio), ("margin", margin)):
        found = value_with_finite_gradient(contrastive, embeddings, positives, negatives, form, 5, 10)
        assert found == pytest.approx(expected, abs=1e-9)


def classes(levels, n_levels, **settings):
    return Classes.make(np.array(levels), n_levels, np.ones(len(levels), dtype=bool), NeuralSettings(**settings))


def test_a_wide_scale_is_cut_into_six_equal_bins_and_empty_ones_are_skipped():
    made = classes([0, 9, 10, 19, 40, 49, 50, 60], 61)
    assert made.of_essay.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert classes([0, 9, 10, 19, 40, 49, 50, 60], 61, bins=2).of_essay.tolist() == [0] * 4 + [1] * 4


def test_the_split_halves_the_essays_as_evenly_as_it_can():
    levels = [0] * 10 + [1] * 30 + [2] * 45 + [3] * 15
    assert classes(levels, 4).n_low == 2
    assert classes(levels, 4, split=0.8).n_low == 3


def test_negatives_are_every_class_on_the_other_side():
    made = classes([0, 0, 1, 1, 2, 2, 3, 4], 5)
    drawn = [set(made.negatives(np.full(200, own), np.random.default_rng(0))) for own in range(5)]
    assert drawn == [{2, 3, 4}, {2, 3, 4}, {0, 1}, {0, 1}, {0, 1}]


def test_the_objective_weighs_and_balances_all_four_losses():
    settings = LstmSettings(mse=2, sim=1, mr=3, cl=1, hidden_size=2)
    network = LstmNetwork(["<pad>"], 1, Shape(1, 2), settings)
    network.units[:] = tensor([[2.0], [1.0]])
    network.level_means[:] = tensor([[3.0, 4.0], [0.0, 4.0]])
    objective = Objective(network, settings, tensor([[1.0], [2.0]]), torch.ones(2, 1), classes([0, 1], 2))
    outputs = tensor([[2.0, 0, 0, 3, 0], [1.0, 0, 0, 0, 4]])  # score, two logits, embedding
    terms = objective.terms(outputs, np.arange(2), 2, np.random.default_rng(0))
    cl = ((5 * 4 / 9 + 10) + (0 + 10 * (1 + 16 / 20))) / 2
    expected = {"mse": 2 * 1, "sim": 1 - 24 / 25, "mr": 3 * 1, "cl": cl / 25}
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(expected, abs=1e-6)
    assert objective.terms(outputs, np.arange(2), 1, None)["ce"].item() == pytest.approx(math.log(2))
