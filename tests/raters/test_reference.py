"""Against other programs' results on real ratings."""

import numpy as np
import pandas as pd
import pytest

from equimark import adjust
from equimark.files import read_ratings

TOLERANCES = {
    "parameters": 0.005,
    "EAP and SD": 0.005,
    "infit and outfit": 0.005,
    "standard errors": 0.01,
    "deviance": 0.05,
}

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


@pytest.mark.parametrize("model", ["mfrm", "steps"])
@pytest.mark.parametrize("name", ["ratings1", "ptam1", "immer04b"])
def test_maximum_likelihood_matches_tam(benchmark, real_data, name, model):
    reference = benchmark("raters_reference")
    with reference.tam_nodes(real_data, name, model):
        differences = reference.tam_differences(real_data, name, model)
    assert {kind: value for kind, value in differences.items() if value > TOLERANCES[kind]} == {}
    # TAM's nodes stop at 4 SD for ratings1, and are too coarse for immer04b's essays with 80 ratings.
    loose = {
        "ratings1": {"EAP and SD": 0.015},
        "immer04b": {"EAP and SD": 0.008, "standard errors": 0.04, "deviance": 0.07},
    }
    tolerances = TOLERANCES | loose.get(name, {})
    differences = reference.tam_differences(real_data, name, model)
    assert {kind: value for kind, value in differences.items() if value > tolerances[kind]} == {}


@pytest.mark.parametrize("method", ["map", "ml"])
def test_fair_averages_come_in_the_order_of_facets(benchmark, real_data, method):
    assert benchmark("raters_reference").facets_fair_averages(real_data, method)["Equimark"].is_monotonic_increasing


def test_uto_has_two_panels_and_the_published_abilities(benchmark, real_data):
    correlations = benchmark("raters_reference").uto_theta_correlations(real_data)
    assert len(correlations) == 2
    assert min(correlations.values()) >= 0.99


def test_default_consistency_is_not_inflated_like_the_mode(real_data):
    raters = adjust(read_ratings(real_data / "uto" / "ratings.csv"), compare=False).raters.set_index("rater")
    published = pd.read_csv(real_data / "uto" / "published_raters.csv", index_col="rater")
    assert abs(np.log(raters["consistency"] / 1.7 / published["alpha"]).mean()) < 0.1


def test_the_raters_who_move_rank_first_in_drift(real_data):
    raters = adjust(read_ratings(real_data / "ratings" / "uto_drift.csv"), compare=False).raters.nlargest(3, "drift")
    assert set(raters["rater"]) == {"11", "12", "13"}
    assert raters["diagnosis"].str.contains("drifting").all()


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("immer_immer01a.csv.gz", {"item": "type+criterion"}),
        ("immer_immer12.csv", {}),
        ("uto_rubric.csv", {}),
        ("uto_slda.csv", {}),
        ("wind_writing.csv", {}),
    ],
)
def test_real_ratings_converge_to_scores_near_their_means(real_data, name, columns):
    panel = adjust(read_ratings(real_data / "ratings" / name, columns=columns), compare=False)
    assert panel.summary["converged"]
    assert np.isfinite(panel.raters[["severity", "severity_se", "infit", "outfit"]]).all(axis=None)
    if name == "immer_immer12.csv":
        assert any("same mark on every item" in warning for warning in panel.warnings)
    else:
        assert panel.scores["adjusted"].corr(panel.scores["raw_mean"]) > 0.9
