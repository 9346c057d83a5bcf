import numpy as np
import pytest

from equimark.model.interval import Interval


def coverage(interval, estimates, marks):
    return np.mean(np.abs(marks - interval.centre(estimates)) <= interval.half_width * interval.width(estimates))


@pytest.mark.parametrize(("n", "selected", "most_short"), [(20, False, 0.15), (150, False, 0.15), (150, True, 0.03)])
def test_a_small_calibration_set_seldom_gives_too_narrow_an_interval(n, selected, most_short):
    rng, shares = np.random.default_rng(0), []
    for _ in range(200):
        estimates = rng.normal(size=n + 3000)
        marks = 0.8 * estimates + rng.standard_t(6, len(estimates))
        interval = Interval.fit(estimates[:n], marks[:n, None], 100, selected)
        shares.append(coverage(interval, estimates[n:], marks[n:]))
    assert 0.895 < np.mean(shares) < 0.96
    assert np.mean(np.array(shares) < 0.87) <= most_short


def test_the_interval_is_wider_where_humans_vary_more():
    rng = np.random.default_rng(0)
    estimates = rng.uniform(1, 5, 22000)
    marks = estimates + rng.normal(0, 0.15 * estimates)
    interval = Interval.fit(estimates[:2000], marks[:2000, None], 100)
    for low in range(1, 5):
        own = np.flatnonzero(np.floor(estimates[2000:]) == low) + 2000
        assert 0.86 < coverage(interval, estimates[own], marks[own]) < 0.94


def test_under_nine_essays_promise_nothing():
    assert Interval.fit(np.arange(8.0), np.arange(8.0)[:, None], 7).half_width == 7
