"""The ordinal model, on simulated features with a linear kernel."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from equimark.scorers.gp import exact, ordinal
from equimark.scorers.gp.traits import TraitBasis, learn


def observed(y, groups=None):
    return exact.Observed(y, np.zeros(len(y)), np.arange(len(y)) if groups is None else groups, np.zeros(len(y), int))


def learned(x, columns, step_share, groups=None):
    basis = TraitBasis(np.arange(len(x)), [x @ x.T], np.array([0.5]), None)
    traits = [observed(y, groups) for y in columns]
    return learn(basis, traits, np.random.default_rng(0), lambda *_: None, step_share)


def predictions(fit, x, new):
    values, logits = np.hsplit(fit.intercepts + new @ x.T @ fit.duals[0], [len(fit.offsets)])
    return fit.offsets + np.hstack([values, expit(logits)]) @ fit.mix


def two_skills(n, seed):
    """One feature earns the first point, and another the second."""
    x = np.random.default_rng(seed).normal(size=(n, 4))
    return x, 1.0 * (x[:, 0] > -0.5) + ((x[:, 0] > -0.5) & (x[:, 1] > 0.5))


def test_one_step_is_a_penalised_logistic_regression(monkeypatch):
    monkeypatch.setattr(ordinal, "_ENOUGH", 1e-10)
    monkeypatch.setattr(ordinal, "_LEAST_CURVATURE", 1e-12)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 3))
    y = 1.0 * (x[:, 0] + rng.normal(size=80) > 0.3)
    regression = exact.solve([x @ x.T], np.array([0.5]), observed(y), rng)
    steps = ordinal.climb(x @ x.T, regression, observed(y))
    slope = ordinal._STEEPNESS * y.std() / np.std(y - regression.held_out)
    design = np.column_stack([x, np.full(80, np.sqrt(exact.MEAN_VARIANCE))])
    truth = LogisticRegression(C=slope**2, fit_intercept=False, tol=1e-10).fit(design, y).decision_function(design)
    assert steps.intercepts[0] + x @ x.T @ steps.duals[:, 0] == pytest.approx(truth, abs=1e-4)


def test_steps_that_different_features_earn_are_learned():
    (x, y), (new, truth) = two_skills(200, 0), two_skills(2000, 1)
    plain, stepped = (learned(x, [y], share) for share in (0.0, 1.0))
    errors = [np.std(predictions(fit, x, new)[:, 0] - truth) for fit in (plain, stepped)]
    assert errors[1] < 0.8 * errors[0]
    assert np.std(stepped.held_out[:, 0] - y) == pytest.approx(errors[1], rel=0.15)


def test_held_out_predictions_learn_nothing_from_a_copy():
    rng = np.random.default_rng(0)
    x, y = np.tile(rng.normal(size=(60, 200)), (2, 1)), np.tile(rng.integers(4, size=60), 2).astype(float)
    assert np.corrcoef(learned(x, [y], 1.0, np.tile(np.arange(60), 2)).held_out[:, 0], y)[0, 1] < 0.25


def test_a_wide_scale_with_gaps_keeps_its_units():
    (x, y), (new, _) = two_skills(200, 0), two_skills(500, 1)
    wide = np.where(np.arange(200) % 3, 50 + 10 * x[:, 2], np.nan)
    fit = learned(x, [y, wide], 0.7)
    assert np.std(predictions(fit, x, new)[:, 1] - (50 + 10 * new[:, 2])) < 1.5
    assert np.nanmean(fit.held_out[:, 1] - wide) == pytest.approx(0, abs=0.5)
    assert (np.isnan(fit.held_out[:, 1]) == np.isnan(wide)).all()
