import numpy as np
import pytest

from equimark.scorers.gaussian_process import solve


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    useful, useless = rng.normal(size=(2, 200, 20))
    signal = useful @ rng.normal(size=20) / np.sqrt(20)
    return [useful @ useful.T, useless @ useless.T], signal, rng


def test_the_weights_find_the_kernel_that_made_the_data(problem):
    kernels, signal, rng = problem
    y = 7 + signal + rng.normal(0, 0.5, 200)
    solution = solve(kernels, y, np.zeros(200), np.arange(200), rng)
    assert solution.shares[0] > 20 * solution.shares[1]
    fitted = solution.intercept + sum(w * k for w, k in zip(solution.weights, kernels, strict=True)) @ solution.dual
    assert fitted == pytest.approx(7 + signal, abs=0.6)


def test_held_out_predictions_equal_a_refit_without_the_group(problem):
    kernels, signal, rng = problem
    y, groups = signal + rng.normal(0, 0.5, 200), np.r_[0, 0, 0, 1:198]
    solution = solve(kernels, y, np.zeros(200), groups, rng)
    covariance = sum(w * k for w, k in zip(solution.weights, kernels, strict=True)) + 10
    noise = (y[0] - y.mean() - covariance[0] @ solution.dual) / solution.dual[0]
    for group in (0, 50):
        out = groups == group
        dual = np.linalg.solve(covariance[~out][:, ~out] + noise * np.eye((~out).sum()), y[~out] - y.mean())
        assert solution.held_out[out] == pytest.approx(y.mean() + covariance[out][:, ~out] @ dual)


def test_uncertain_targets_count_for_less(problem):
    kernels, signal, rng = problem
    variances = np.tile([0.01, 9.0], 100)
    y = signal + rng.normal(0, np.sqrt(variances))
    weighted, plain = (solve(kernels, y, v, np.arange(200), rng).held_out for v in (variances, np.zeros(200)))
    assert np.std(weighted - signal) < np.std(plain - signal) / 3


def test_with_panels_their_offsets_are_not_learned_even_where_the_text_reveals_them(problem):
    kernels, signal, rng = problem
    panels, groups = np.arange(200) % 4, np.r_[0, 0, 1:199]
    kernels = [kernels[0], 1.0 * (panels[:, None] == panels)]
    y = signal + rng.normal(0, 0.3, 200) + 1.5 * panels
    guarded, plain = (solve(kernels, y, np.zeros(200), groups, rng, given) for given in (panels, None))
    assert np.std(plain.held_out - signal) > 1.5
    assert np.std(guarded.held_out - signal) < 0.25

    text = sum(w * k for w, k in zip(guarded.weights, kernels, strict=True))
    covariance, out = text + 10 * kernels[1], groups == 0
    noise = (y[0] - y.mean() - covariance[0] @ guarded.dual) / guarded.dual[0]
    dual = np.linalg.solve(covariance[~out][:, ~out] + noise * np.eye(198), y[~out] - y.mean())
    assert guarded.held_out[out] == pytest.approx(guarded.intercept + text[out][:, ~out] @ dual)
