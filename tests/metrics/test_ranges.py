import numpy as np
import pytest

from equimark.metrics import ranges
from equimark.metrics.agreement import pearson, qwk, rmse, within


@pytest.mark.parametrize("n", [10, 30, 400])
def test_the_ranges_hold_the_figures_of_as_many_new_essays_nine_times_in_ten(n):
    rng = np.random.default_rng(n)

    def figures():
        human, machine = np.clip(np.round(3 + rng.normal(0, 0.9, n) + rng.normal(0, 0.45, (2, n))), 1, 5)
        kinds = {"qwk": qwk, "pearson": pearson, "rmse": rmse, "exact": lambda h, m: within(h, m, 0)}
        return {name: figure(human, machine) for name, figure in kinds.items()}

    held = []
    for _ in range(300):
        intervals, new = ranges.of_accuracy(figures(), n), figures()
        held.append([low <= value <= high for (low, high), value in zip(intervals.values(), new.values(), strict=True)])
    shares = np.mean(held, axis=0)
    assert (shares > 0.84).all()
    assert (shares < 0.98).all()
