import numpy as np
import pytest

from equimark.core.splits import deal
from equimark.core.targets import Targets


def test_dividing_out_the_prior_gives_back_the_measurement():
    measured, error = np.array([[2.0], [-1.0]]), np.array([[1.0], [0.25]])
    posterior = Targets(measured / (1 + error), error / (1 + error), shrunk=True)
    values, variances = posterior.measurements()
    assert values == pytest.approx(measured)
    assert variances == pytest.approx(error)
    assert posterior.weights()[1, 0] > 1 > posterior.weights()[0, 0]


def test_dealing_keeps_groups_whole_and_parts_alike():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(300).repeat(2))
    scores = rng.normal(size=300)[groups]
    parts = deal(scores, groups, 5, rng)
    assert np.bincount(parts).tolist() == [120] * 5
    assert all(len(set(parts[groups == group])) == 1 for group in range(300))
    assert np.ptp([scores[parts == part].mean() for part in range(5)]) < 0.05
