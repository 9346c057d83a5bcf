"""Known simulated parameters, and the usual ways to get them wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from equimark.core.errors import DataError, UsageError
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.raters import RaterSettings, describe_design, fit_raters
from equimark.raters.likelihood import AbilityPrior
from equimark.simulate.ratings import SimulatedRater, random_raters, simulate_ratings


def test_every_parameter_group_is_recovered(benchmark):
    found = benchmark("raters_simulated").recovery(600, 12, 3, 4, range(3))
    assert set(found.index) == {"θ", "severity", "consistency", "steps", "difficulty", "discrimination", "adjusted"}
    assert found["r"].min() > 0.9
    assert found.loc[["severity", "steps", "difficulty", "discrimination"], "rmse"].max() < 0.12


@pytest.mark.parametrize("design", [(1000, 20, 2), (200, 40, 30)])
def test_intervals_cover_near_90_percent(benchmark, design):
    coverage = benchmark("raters_simulated").recovery(*design, 1, range(6))["coverage"]
    assert coverage[["adjusted", "θ"]].between(0.87, 0.93).all()
    assert coverage.between(0.78, 0.97).all()


def test_consistency_is_not_inflated_where_raters_are_as_many_as_essays():
    truth = simulate_ratings(100, 100, per_essay=30)
    fit = fit_raters(truth.ratings)
    assert abs(np.log(fit.parameters.raters.slope / truth.raters["consistency"]).mean()) < 0.2


def two_panels(n_links, gap):
    """Equally severe panels, whose essays differ by `gap`. Both mark the first `n_links` of the first panel's."""
    raters = [SimulatedRater(f"{side}{n}") for side in "AB" for n in range(4)]
    theta = np.random.default_rng(0).normal(size=600) + np.repeat([0, gap], 300)
    table = simulate_ratings(theta, raters, per_essay=8).ratings.table
    essay, slot = np.divmod(np.arange(len(table)), 8)
    mine = (slot // 4 == essay // 300) & ((slot - essay) % 4 < 3)
    return Ratings(table[mine | ((essay < n_links) & (slot == 4 + essay % 4))].reset_index(drop=True))


def gap_of(fit):
    theta = fit.abilities["theta"].to_numpy()
    return theta[300:].mean() - theta[:300].mean()


def test_unlinked_panels_are_reported():
    fit = fit_raters(two_panels(0, 1.0))
    assert (fit.design.n_panels, fit.design.every_rater_alone) == (2, False)
    assert fit.design.rater_panel.tolist() == [1] * 4 + [2] * 4
    assert "2 unlinked panels" in fit.warnings[0]
    assert abs(gap_of(fit)) < 0.1


def test_a_few_links_recover_the_gap_between_panels():
    fit = fit_raters(two_panels(60, 1.0))
    assert fit.design.n_panels == 1
    assert gap_of(fit) == pytest.approx(1, abs=0.25)
    assert "own mean" in fit.warnings[0]
    assert fit.place(two_panels(60, 1.0)).to_numpy() == pytest.approx(fit.abilities.to_numpy(), abs=2e-3)
    assert fit_raters(two_panels(60, 0.0)).warnings == ()


def test_a_prior_for_each_essay_links_the_panels():
    guess = 0.8 * np.random.default_rng(0).normal(size=600) + np.repeat([0, 1], 300)
    assert gap_of(fit_raters(two_panels(0, 1.0), prior=AbilityPrior(guess, np.full(600, 0.6)))) == pytest.approx(
        1, abs=0.15
    )


@pytest.mark.parametrize("method", ["map", "ml"])
def test_an_unused_level_does_not_ruin_a_severity(method):
    raters = [*random_raters(5), SimulatedRater("shy", step_shifts=(-2, 0, 0, 2))]
    table = simulate_ratings(300, raters).ratings.table
    table = table[(table["rater"] != "shy") | (table["score"] > 1)]
    fit = fit_raters(Ratings(table), RaterSettings(method=method))
    assert abs(fit.parameters.raters.location[-1]) < 0.7
    assert any("shy" in warning for warning in fit.warnings) == (method == "ml")


def test_an_essay_that_everybody_marked_gets_its_own_fine_grid():
    raters = random_raters(150)
    shared = simulate_ratings([0.5], raters, per_essay=150, ids=["all"]).ratings.table
    fit = fit_raters(Ratings(pd.concat([simulate_ratings(1500, raters).ratings.table, shared])))
    coarse, fine = fit.estimate.posterior.grid
    assert (len(coarse.essays), len(fine.essays)) == (1500, 1)
    assert fine.spacing < 1.6 * fit.abilities.loc["all", "se"] < coarse.spacing / 3


def test_the_order_of_the_rows_does_not_matter():
    ratings = simulate_ratings(100, 12, n_items=2).ratings
    first, second = fit_raters(ratings), fit_raters(ratings.select(np.random.default_rng(0).permutation(len(ratings))))
    assert second.abilities.loc[first.abilities.index].to_numpy() == pytest.approx(first.abilities.to_numpy(), abs=1e-6)


@pytest.mark.parametrize("scale", [Scale(0, 1), Scale(1, 6, 0.5), Scale(0, 1000, 40), Scale(0, 60)])
def test_expected_score_rises_through_any_scale_and_matches_the_simulation(scale):
    truth = simulate_ratings(400, 6, per_essay=3, scale=scale)
    fit = fit_raters(truth.ratings)
    curve = fit.expected_score(np.linspace(-6, 6, 2001))
    assert fit.converged
    assert (np.diff(curve) > 0).all()
    assert scale.minimum < curve[0] < curve[-1] < scale.maximum
    error = fit.expected_score(truth.essays["theta"]) - truth.essays["adjusted"]
    assert np.abs(error).mean() < 0.03 * (scale.maximum - scale.minimum)


def test_place_takes_unknown_raters_as_typical_and_stray_marks_as_the_end():
    panel = [SimulatedRater("harsh", 1), SimulatedRater("kind", -1)]
    fit = fit_raters(simulate_ratings(300, panel).ratings)
    new = pd.DataFrame({"id": list("abcde"), "rater": ["kind", "new", "harsh", "new", "new"], "score": [3, 3, 3, 5, 9]})
    kind, unknown, harsh, top, beyond = fit.place(Ratings(new))["theta"]
    assert kind + 0.3 < unknown < harsh - 0.3
    assert top == beyond


def test_simpler_models_share_what_they_should():
    ratings = simulate_ratings(200, 5, n_items=2).ratings
    steps, mfrm = (fit_raters(ratings, RaterSettings(model)).parameters for model in ("steps", "mfrm"))
    assert np.ptp(steps.raters.slope) == np.ptp(steps.items.slope) == 0 < np.ptp(steps.raters.steps, axis=0).min()
    assert np.ptp(mfrm.raters.steps, axis=0) == pytest.approx(0)


def test_design_counts_and_lone_raters():
    ratings = simulate_ratings(60, 3, per_essay=1, n_items=2).ratings
    design = describe_design(ratings)
    assert (design.n_essays, design.n_raters, design.n_items, design.n_panels) == (60, 3, 2, 3)
    assert design.every_rater_alone
    assert design.n_ratings == 120
    assert "No essay was marked by two people" in design.warnings[0]


def test_clear_refusals():
    ratings = simulate_ratings(20, 3).ratings
    with pytest.raises(DataError, match="1,001 levels"):
        fit_raters(replace(ratings, declared_scale=Scale(0, 1000)))
    with pytest.raises(UsageError, match="choose from: gmfrm, steps, mfrm"):
        RaterSettings("rasch")
    with pytest.raises(UsageError, match="uses no priors"):
        RaterSettings(method="ml", priors="uto")
