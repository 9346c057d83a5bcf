"""The fast likelihood against the model's formula, and its derivatives against differences."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import PchipInterpolator
from scipy.special import log_softmax, logsumexp
from scipy.stats import norm

from equimark.core.monotone_curve import MonotoneCurve
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.raters import RaterSettings, fit_raters
from equimark.raters.analysis import analyse
from equimark.raters.coding import Coding
from equimark.raters.information import observed_information, rater_information
from equimark.raters.likelihood import AbilityPrior, Posterior
from equimark.raters.marks import Marks
from equimark.raters.scores import mean_shifts
from equimark.raters.uncertainty import Uncertainty
from equimark.simulate.ratings import simulate_ratings


@pytest.fixture(scope="module", params=["by logarithms", "by products"])
def fit(request):
    """With items, and either a repeated rating, a prior for each essay and a free panel mean, or some gaps."""
    ratings = simulate_ratings(40, 4, n_items=2, scale=Scale(1, 4)).ratings
    if request.param == "by products":
        return fit_raters(ratings.select(np.arange(len(ratings)) % 7 > 0))
    rng = np.random.default_rng(0)
    prior = AbilityPrior(rng.normal(0.5, 0.3, 40), rng.uniform(0.6, 1.1, 40), panel_sd=1)
    return fit_raters(ratings.select([*range(len(ratings)), 0]), prior=prior)


def by_the_formula(fit, theta):
    """Essays × θ: the log of prior times likelihood."""
    marks, raters, items = fit.marks, fit.parameters.raters, fit.parameters.items
    posterior = fit.estimate.posterior
    total = norm.logpdf(theta, posterior.prior_mean[:, None], posterior.prior.sd[:, None])
    for j, r, i, k in zip(marks.essay, marks.rater, marks.item, marks.level, strict=True):
        terms = (
            raters.slope[r]
            * items.slope[i]
            * (theta - items.location[i] - raters.location[r] - raters.steps[r, :, None])
        )
        total[j] += log_softmax(np.vstack([0 * theta, terms.cumsum(axis=0)]), axis=0)[k]
    return total


def test_deviance_and_abilities_follow_the_formula(fit):
    theta = np.linspace(-8, 8, 1601)
    density = by_the_formula(fit, theta)
    assert fit.deviance == pytest.approx(-2 * logsumexp(density, axis=1, b=0.01).sum(), abs=2e-3)
    weights = np.exp(log_softmax(density, axis=1))
    assert fit.abilities["theta"].to_numpy() == pytest.approx(weights @ theta, abs=1e-3)
    upper = [np.interp(0.95, row.cumsum() - row / 2, theta) for row in weights]
    assert fit.estimate.posterior.quantile(norm.ppf(0.95)) == pytest.approx(upper, abs=0.03)


def test_constraints_hold(fit):
    raters, items = fit.parameters.raters, fit.parameters.items
    assert (items.slope.prod(), items.location.sum()) == pytest.approx((1, 0))
    assert raters.steps.sum(axis=1) == pytest.approx(0)


def test_gradient_and_information_match_differences(fit):
    layout, vector, posterior = fit.estimate.layout, fit.estimate.vector, fit.estimate.posterior

    def at(point):
        moved = posterior.at(layout.cells(point))
        return np.r_[moved.log_likelihood, layout.to_cells.T @ moved.gradient.ravel()]

    slopes = np.array([at(vector + nudge) - at(vector - nudge) for nudge in 1e-5 * np.eye(layout.size)]) / 2e-5
    assert at(vector)[1:] == pytest.approx(slopes[:, 0], abs=1e-5)
    information = observed_information(posterior, layout, np.zeros(4, int), 8).toarray()
    assert information == pytest.approx(-slopes[:, 1:], rel=0.005, abs=0.02)
    assert rater_information(posterior, layout)[1] == pytest.approx(information[4:8, 4:8], rel=0.05, abs=1)


def test_the_means_shift_as_differences_say(fit):
    posterior = fit.estimate.posterior
    move, shifts = np.random.default_rng(0).normal(size=posterior.cells.shape), np.zeros(40)
    for essays, found in mean_shifts(posterior, move[:, :, None]):
        shifts[essays] = found[:, 0]
    up, down = (posterior.at(posterior.cells + nudge * move).mean for nudge in (1e-5, -1e-5))
    assert shifts == pytest.approx((up - down) / 2e-5, abs=1e-5)


def test_marks_too_unlikely_to_multiply_are_still_placed():
    marks = Marks.of(Ratings(pd.DataFrame({"id": "a", "rater": ["A", "B"], "score": [1, 5]})), Coding(Scale(1, 5), 5))
    cells = np.tile([np.log(200), 0, 3, 0, 0, 0], (2, 1))
    posterior = Posterior.settle(marks, AbilityPrior.standard(1), cells)
    assert -np.inf < posterior.log_likelihood < -750
    assert posterior.mean == pytest.approx(0, abs=1e-3)


def test_chunks_and_threads_change_no_result(monkeypatch):
    ratings = simulate_ratings(400, 6).ratings
    whole = analyse(ratings, RaterSettings())
    monkeypatch.setattr("equimark.raters.likelihood._CHUNK_RATINGS", 100)
    monkeypatch.setattr("equimark.core.threads.allowed_threads", lambda: 3)
    parts = analyse(ratings, RaterSettings())
    assert len(parts.fit.estimate.posterior.grid[0].chunks) > 6
    for table in ("scores", "raters"):
        pd.testing.assert_frame_equal(getattr(parts, table), getattr(whole, table), atol=1e-6)


def test_the_curve_is_scipys_pchip():
    rng, nodes = np.random.default_rng(0), np.linspace(-8, 8, 21)
    for values in (rng.normal(size=21), *rng.exponential(size=(20, 21)).round().cumsum(axis=1)):
        theirs, x = PchipInterpolator(nodes, values), rng.uniform(-12, 12, 200)
        inside = np.clip(x, -8, 8)
        assert MonotoneCurve.through(nodes, values)(x) == pytest.approx(
            theirs(inside) + (x - inside) * theirs(inside, 1)
        )


@pytest.mark.parametrize("fit", ["by logarithms"], indirect=True)
def test_the_sampler_has_the_same_likelihood(fit):
    pytest.importorskip("numpyro", reason='needs NumPyro; pip install ".[bayes]"')
    import jax

    from equimark.raters.nuts import log_density

    theta, vector = np.array([-1.0, 0.3, 1.2]), fit.estimate.vector
    prior = fit.estimate.posterior.prior
    constant = prior.log_normaliser - vector @ (fit.estimate.layout.precision(fit.estimate.own_sd) @ vector) / 2
    density = jax.jit(log_density(fit.estimate))
    theirs = [float(density(vector, np.full(40, value))) for value in theta]
    assert theirs == pytest.approx(by_the_formula(fit, theta).sum(axis=0) + constant, rel=1e-4)


def test_nuts_gives_the_same_kind_of_result_near_the_mode():
    pytest.importorskip("numpyro", reason='needs NumPyro; pip install ".[bayes]"')
    from equimark import adjust
    from equimark.report.raters import panel_page

    ratings = simulate_ratings(80, 3, per_essay=3, scale=Scale(1, 3)).ratings
    mode, sampled = (adjust(ratings, method=m, draws=100, compare=False) for m in ("map", "nuts"))
    assert list(sampled.raters) == list(mode.raters)
    assert sampled.scores["adjusted"].to_numpy() == pytest.approx(mode.scores["adjusted"], abs=0.08)
    assert sampled.raters["severity_se"].to_numpy() == pytest.approx(mode.raters["severity_se"], rel=0.35)
    assert sampled.summary["max_rhat"] < 1.15
    assert f"Largest R-hat {sampled.summary['max_rhat']:.3f}" in panel_page(sampled).html()


def test_covariance_in_blocks_is_close_to_the_exact_one():
    estimate = fit_raters(simulate_ratings(2000, 100).ratings).estimate
    exact, blocked = (Uncertainty.from_curvature(estimate, size) for size in (10_000, 0))
    severity = exact.coordinate(1, np.arange(100))
    assert blocked.factor.nnz < exact.factor.nnz / 2
    assert blocked.sd(severity) == pytest.approx(exact.sd(severity), rel=0.05)
