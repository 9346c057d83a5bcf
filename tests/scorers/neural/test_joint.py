import numpy as np
import pandas as pd
import pytest
import torch
from samples import as_essays, essay_table

import equimark as em
from equimark.metrics.agreement import pearson
from equimark.raters import fit_raters
from equimark.raters.likelihood import AbilityPrior, Posterior
from equimark.scorers.neural.losses.marginal import MarginalLikelihood
from equimark.scorers.protocol import Marking
from equimark.simulate.classes import simulate_classes
from equimark.simulate.ratings import SimulatedRater, simulate_ratings
from equimark.training.settings import TrainSettings
from equimark.training.train import train


def test_the_loss_is_the_rater_models_own_likelihood():
    fit = fit_raters(simulate_ratings(40, 5, per_essay=3, n_items=2).ratings)
    rng = np.random.default_rng(1)
    means, order = fit.abilities["theta"].to_numpy() + rng.normal(0, 0.7, 40), rng.permutation(40)
    expected = Posterior.settle(fit.marks, AbilityPrior(means, np.full(40, 0.7)), fit.estimate.posterior.cells)
    ours = MarginalLikelihood(Marking(fit, order), 40).log_likelihoods(
        torch.tensor(means[order]).float(), np.arange(40)
    )
    assert ours.sum().item() == pytest.approx(expected.log_likelihood, abs=0.02)


def test_given_the_abilities_the_loss_finds_the_raters():
    theta = np.random.default_rng(2).normal(size=400)
    truth = simulate_classes(theta, [SimulatedRater("A", -0.6), SimulatedRater("B", 0.6)])
    loss = MarginalLikelihood(Marking(fit_raters(truth.ratings), np.arange(400)), 400)
    assert abs(np.diff(loss.raters().parameters.raters.location)[0]) < 0.7
    optimiser = torch.optim.Adam(loss.parameters(), 0.03)
    for _ in range(100):
        optimiser.zero_grad()
        loss(torch.tensor(theta).float(), np.arange(400)).backward()
        optimiser.step()
    assert loss.raters().parameters.raters.location == pytest.approx([-0.6, 0.6], abs=0.15)


@pytest.mark.parametrize("name", ["lstm", "multiscale"])
def test_a_network_learns_with_its_raters_and_is_saved_without_them(name, tiny, tmp_path):
    table, new = essay_table(120), essay_table(60, seed=1)
    teachers = [SimulatedRater(name, severity) for name, severity in zip("ABC", (-1, 0, 1), strict=True)]
    ratings = simulate_classes(table["theta"], teachers, ids=table["id"]).ratings
    result = train(as_essays(table), ratings, TrainSettings.make(tiny[name], scorer=name, target="joint", epochs=5))
    own = result.prompts[None]
    assert "nll" in own.fitted.history[-1]
    assert "mse" not in own.fitted.history[-1]
    assert not np.allclose(own.calibration.curve, own.labels.curve, atol=1e-3)
    model = em.Model(**vars(result.model))
    scores = model.score(as_essays(new))
    assert pearson(new["theta"], scores["estimate"]) > 0.4
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(em.load(tmp_path / "model").score(as_essays(new)), scores)


def test_without_mse_a_network_learns_the_linked_abilities(tiny):
    table = essay_table(90).drop(columns="score")
    truth = simulate_classes(table["theta"], [SimulatedRater("A", -1), SimulatedRater("B", 1)], ids=table["id"])
    settings = TrainSettings.make(tiny["lstm"], scorer="lstm", target="joint", mse=0, mr=1, epochs=1)
    result = train(as_essays(table), truth.ratings, settings)
    assert result.prompts[None].labels.kind == "joint"
    assert any("raters held fixed" in warning for warning in result.warnings)
