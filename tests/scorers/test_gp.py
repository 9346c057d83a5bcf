import numpy as np
import pytest
from scipy import optimize, stats

from equimark.core.progress import silent
from equimark.scorers.gp import exact, inducing, selection
from equimark.scorers.gp.exact import Observed
from equimark.scorers.gp.traits import TraitBasis, _blend, learn


def solve(kernels, y, variances, groups, rng, panels=None):
    observed = Observed(y, variances, groups, np.zeros(len(y), dtype=int) if panels is None else panels)
    return exact.solve(kernels, np.full(len(kernels), 0.1), observed, rng)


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


def test_the_weights_are_at_the_posterior_mode(problem):
    kernels, signal, rng = problem
    y = signal + rng.normal(0, 0.7, 200)
    z, units = (y - y.mean()) / y.std(), [k / (np.diag(k).mean() - k.mean()) for k in kernels]

    def cost(logs):
        covariance = sum(w * k for w, k in zip(np.exp(logs), [*units, np.eye(200)], strict=True)) + 10
        prior = stats.norm.logpdf(logs, np.log([0.1, 0.1, 0.2]), 2).sum()
        return -stats.multivariate_normal(cov=covariance).logpdf(z) - prior

    solution = solve(kernels, y, np.zeros(200), np.arange(200), rng)
    assert cost(np.log([*solution.shares, solution.noise])) < optimize.minimize(cost, np.zeros(3) - 2).fun + 0.1


@pytest.mark.parametrize("n_panels", [1, 3])
def test_with_every_essay_in_the_basis_the_linear_time_fit_is_the_exact_one(problem, monkeypatch, n_panels):
    monkeypatch.setattr(inducing, "_CHUNK", 64)
    kernels, signal, rng = problem
    panels, groups, variances = np.arange(200) % n_panels, rng.integers(0, 120, 200), rng.uniform(0, 0.5, 200)
    y = 5 + 2 * signal + panels + rng.normal(0, 1, 200)
    solution = solve(kernels, y, variances, groups, rng, panels)
    summed = sum(w * k for w, k in zip(solution.weights, kernels, strict=True))
    observed = Observed(y, variances, groups, panels)
    (refitted,) = inducing.refit(summed.copy(), lambda rows: summed[rows], solution, [observed], silent)
    assert refitted.held_out == pytest.approx(solution.held_out, abs=0.01)
    fits = [own.intercept + summed @ own.dual for own in (refitted, solution)]
    assert fits[0] == pytest.approx(fits[1], abs=0.01)


def test_a_trait_with_few_marks_leans_on_a_related_one_and_not_on_an_unrelated_one():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(300, 60)), rng.normal(size=(2, 60)) / np.sqrt(60)
    first, other = weights @ x.T
    basis = TraitBasis(np.arange(300), [x @ x.T], np.array([0.5]), None)

    def error(*columns):
        traits = [Observed(y, np.zeros(300), np.arange(300), np.zeros(300, dtype=int)) for y in columns]
        learned = learn(basis, traits, rng, silent).mixed()
        return np.sqrt(np.mean((learned.intercepts[0] + x @ x.T @ learned.duals[0, :, 0] - 10 * first - 50) ** 2))

    scarce = np.where(np.arange(300) < 40, 50 + 10 * first + rng.normal(0, 5, 300), np.nan)
    assert error(scarce, first + rng.normal(0, 0.5, 300)) < 0.6 * error(scarce)
    assert error(scarce, other + rng.normal(0, 0.5, 300)) < 1.05 * error(scarce)


def test_the_most_informative_essays_stand_for_the_unmarked_crowds():
    x = np.r_[np.zeros(5), np.zeros(10), np.full(8, 10.0), np.full(4, 20.0), 30.0]
    chosen = selection.most_informative(np.exp(-((x[:, None] - x) ** 2)), 5, 2)
    assert x[5:][chosen].tolist() == [10, 20]


def test_an_essays_own_mark_doesnt_shape_its_held_out_blend():
    rng = np.random.default_rng(0)
    predictions, y = rng.normal(size=(30, 8)), rng.normal(size=30)
    weights, held_out = _blend(0, exact.Observed(y, np.zeros(30), np.arange(30), np.zeros(30, dtype=int)), predictions)
    without = []
    for row in range(30):
        others = exact.Observed(
            np.where(np.arange(30) == row, np.nan, y), np.zeros(30), np.arange(30), np.zeros(30, int)
        )
        without.append(predictions[row] @ _blend(0, others, predictions)[0])
    assert np.std(held_out - without) < 0.25 * np.std(predictions @ weights - without)
