import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from equimark.metrics.agreement import pearson, qwk, rmse


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=2))
def test_qwk_is_cohens_on_the_whole_scale(pairs):
    human, machine = zip(*pairs, strict=True)
    assume(len({*human, *machine}) > 1)
    expected = cohen_kappa_score(human, machine, weights="quadratic", labels=range(10))
    assert qwk(human, machine) == pytest.approx(expected, abs=1e-12)


def test_gaps_are_skipped_and_the_undefined_is_nan():
    assert rmse([1, 2, math.nan], [4, 6, 0]) == pytest.approx(math.sqrt(12.5))
    assert pearson([1, 2, 3, 4], [3, 2, 1, math.nan]) == pytest.approx(-1)
    assert all(map(math.isnan, [qwk([2, 2], [2, 2]), pearson([1, 2], [3, 3]), rmse([], [])]))
