"""Pooling and the kernels on pooled vectors, with simulated vectors in place of an encoder."""

import numpy as np
import pytest

from equimark.scorers.encoder.kernels import PooledKernels, part_of_outputs
from equimark.scorers.encoder.pooling import Pool

WIDTHS = {"first": 1200, "second": 1800}


@pytest.mark.parametrize(("tokens", "windows"), [(1, 1), (20, 1), (33, 2), (100, 3), (100, 17)])
def test_pooling_does_not_depend_on_the_windows(tokens, windows):
    values = np.random.default_rng(tokens).normal(size=(tokens, 50))
    truth = {
        "mean": values.mean(axis=0),
        "max": values.max(axis=0),
        "total": np.sqrt(values.clip(0).sum(axis=0)),
        "ending": values[-32:].max(axis=0),
    }
    for kind, expected in truth.items():
        pool = Pool(kind, tokens)
        for window in np.array_split(values, windows):
            pool.add(window)
        assert pool.vector() == pytest.approx(expected)


def simulated(n, detailed=()):
    """Kernels that read essay number k's vector: its quality along one direction, in much noise. And the qualities."""
    rng = np.random.default_rng(0)
    quality = rng.normal(size=n)
    vectors = 3 + 0.3 * np.outer(quality, rng.normal(size=3000)) + rng.normal(size=(n, 3000))
    vectors = vectors.astype(np.float16)
    return PooledKernels(lambda rows, _: vectors[rows], WIDTHS, detailed), vectors, quality


@pytest.mark.parametrize("detailed", [[], list(WIDTHS)[1:]])
def test_the_collapsed_weights_give_what_the_kernels_do(detailed):
    kernels, vectors, _ = simulated(60, detailed)
    kernels.on_basis(range(40))
    duals = np.random.default_rng(1).normal(size=(3 + len(detailed), 40, 2))
    expected = sum(kernel @ dual for kernel, dual in zip(kernels.across(range(40, 60)), duals, strict=True))
    arrays = kernels.collapsed(duals)
    assert np.vstack([part_of_outputs(vector, arrays) for vector in vectors[40:]]) == pytest.approx(expected, abs=1e-4)


def test_the_kernels_are_covariances():
    for kernel in simulated(40, list(WIDTHS))[0].on_basis(range(40)):
        assert kernel == pytest.approx(kernel.T, abs=1e-6)
        assert np.linalg.eigvalsh(kernel).min() > -1e-5


def test_with_few_essays_a_new_essay_lands_where_a_training_essay_of_its_quality_does():
    """With each essay's product with itself left in, the training essays would lie half as far out again."""
    kernels, _, quality = simulated(430)
    old, new = kernels.on_basis(range(30))[0], kernels.across(range(30, 430))[0]
    direction = quality[:30] - quality[:30].mean()
    slopes = [np.polyfit(own, kernel @ direction, 1)[0] for own, kernel in ((quality[:30], old), (quality[30:], new))]
    assert slopes[0] / slopes[1] == pytest.approx(1, abs=0.1)
