"""Diagnoses, bias, the comparison of models, and awkward tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from equimark import adjust
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.report.raters import feedback_sheets, panel_page
from equimark.report.raters.findings import findings
from equimark.simulate.ratings import SimulatedRater, random_raters, simulate_ratings

ALIKE = [SimulatedRater(f"R{n}") for n in range(8)]

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


def test_planted_quirks_are_found_and_calm_panels_left_alone(benchmark):
    rates = benchmark("raters_simulated").diagnosis_rates(500, 16, 2, 4, range(4))
    assert rates.pop("false alarms") <= 0.05
    assert len(rates) == 6
    assert min(rates.values()) >= 0.75


def test_a_large_panel_raises_few_false_alarms():
    raters = random_raters(300, severity_sd=0, consistency_sd=0, step_sd=0)
    panel = adjust(simulate_ratings(3000, raters, n_items=2, periods=30).ratings, compare=False)
    assert (panel.raters["diagnosis"] != "").mean() <= 0.01
    assert not panel.table("bias")["flagged"].any()


def test_better_essays_later_are_not_drift():
    ratings = simulate_ratings(np.sort(np.random.default_rng(0).normal(size=800)), ALIKE).ratings
    time = pd.Series(pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(1600) // 2, "h")).where(
        np.arange(1600) % 50 > 0
    )
    assert set(adjust(Ratings(ratings.table.assign(time=time)), compare=False).raters["diagnosis"]) == {""}


def test_bias_is_found_where_it_was_planted_and_not_in_an_abler_group():
    girl = np.arange(800) % 2 == 0
    table = simulate_ratings(np.random.default_rng(0).normal(size=800) + girl - 0.5, ALIKE, n_items=3).ratings.table
    sex = pd.Series(np.where(girl.repeat(6), "f", "m"))
    planted = ((table["rater"] == "R1") & (table["item"] == "C2")) | ((table["rater"] == "R2") & (sex == "m"))
    table["score"] = (table["score"] - planted).clip(lower=1)
    panel = adjust(Ratings(table, kept=pd.DataFrame({"sex": sex})), compare=False)
    harsher = panel.table("bias").query("flagged and bias < 0")
    assert set(zip(harsher["rater"], harsher["value"], strict=True)) == {("R1", "C2"), ("R2", "m")}
    assert panel.scores["sex"].tolist() == sex[::6].tolist()


def test_statistics_of_a_panel_that_fits():
    truth = simulate_ratings(1500, 6, per_essay=3)
    panel = adjust(truth.ratings, compare=False)
    marks = truth.ratings.table["score"].to_numpy().reshape(-1, 3)
    assert panel.summary["agreement"] == pytest.approx((marks == np.roll(marks, 1, axis=1)).mean())
    assert panel.summary["agreement_expected"] == pytest.approx(panel.summary["agreement"], abs=0.02)
    assert panel.summary["reliability"] == pytest.approx(
        np.corrcoef(panel.scores["theta"], truth.essays["theta"])[0, 1] ** 2, abs=0.02
    )
    levels = panel.table("levels")
    assert levels["average_measure"].is_monotonic_increasing
    assert levels["outfit"].between(0.85, 1.15).all()
    assert not levels["disordered"].any()
    assert panel.raters["offset"].to_numpy() == pytest.approx(
        panel.raters["raw_mean"] - panel.raters["raw_mean"].mean(), abs=0.08
    )


def test_a_squeezed_level_is_disordered_and_a_slip_is_the_most_unexpected():
    raters = [replace(rater, step_shifts=(0, 0.9, -0.9, 0)) for rater in ALIKE]
    table = simulate_ratings([2.5, *np.random.default_rng(0).normal(size=300)], raters, per_essay=5).ratings.table
    table.loc[0, "score"] = 1
    panel = adjust(Ratings(table.assign(row=table.index + 2)), compare=False)
    assert panel.table("levels").query("disordered")["level"].tolist() == [4]
    assert panel.table("unexpected").iloc[0][["id", "score", "row"]].tolist() == ["E0001", 1, 2]


@pytest.mark.parametrize(("severity_sd", "verdict"), [(0.8, "Adjusting helps:"), (0, "only by drawing scores")])
def test_the_comparison_says_whether_adjusting_helps(severity_sd, verdict):
    raters = random_raters(8, severity_sd=severity_sd, consistency_sd=0, step_sd=0)
    panel = adjust(simulate_ratings(500, raters).ratings)
    table = panel.table("comparison").set_index("model")
    assert table["parameters"].dropna().to_dict() == {"gmfrm": 40, "steps": 33, "mfrm": 12}
    assert table["bic"].idxmin() == "mfrm"
    assert any(verdict in finding.headline for finding in findings(panel.analyses[None]))


@pytest.mark.parametrize("method", ["map", "ml"])
def test_one_rating_one_mark_and_an_unused_level_stay_sane(method):
    table = simulate_ratings(200, 5).ratings.table
    odd = pd.DataFrame({"id": table["id"][:62:2], "rater": ["once"] + ["same"] * 30, "score": 3})
    panel = adjust(Ratings(pd.concat([table, odd], ignore_index=True), Scale(0, 5)), method=method, compare=False)
    raters = panel.raters.set_index("rater")
    assert panel.summary["converged"]
    assert raters.loc["once", "diagnosis"] == ""
    assert abs(raters.loc["once", "offset"]) < 0.5
    assert raters.loc["same", "diagnosis"] == "hugs the middle"
    assert panel.scores["adjusted"].corr(panel.scores["raw_mean"]) > 0.9
    for words in ("(once)", "same always gave the same mark", "Nobody used the level 0"):
        assert words in " ".join(panel.warnings)


TINY = st.lists(
    st.tuples(*(st.sampled_from(names) for names in ("abcd", "PQR", "xy", (1, 2, 3), (1.0, 2.0, np.nan)))),
    min_size=1,
    max_size=14,
)


@settings(max_examples=40)
@given(
    TINY,
    st.sampled_from(["gmfrm", "steps", "mfrm"]),
    st.sampled_from([("map", "default"), ("map", "uto"), ("ml", "default")]),
    st.booleans(),
)
def test_any_tiny_table_gives_finite_scores_inside_their_intervals(rows, model, method, items):
    table = pd.DataFrame(rows, columns=["id", "rater", "item", "score", "time"])
    ratings = Ratings(
        table if items else table.drop(columns="item"), Scale(1, 3), pd.DataFrame({"group": table["item"]})
    )
    panel = adjust(ratings, model=model, method=method[0], priors=method[1], compare=False)
    scores = panel.scores
    assert ((scores["low"] >= 1) & (scores["low"] <= scores["adjusted"]) & (scores["adjusted"] <= scores["high"])).all()
    assert np.isfinite(panel.raters[["severity", "severity_se", "consistency", "offset", "drift"]]).all(axis=None)
    assert all("nan" not in finding.headline for finding in findings(panel.analyses[None]))
    assert len(list(feedback_sheets(panel))) == table["rater"].nunique()


def test_the_report_of_a_large_panel_stays_short():
    page = panel_page(adjust(simulate_ratings(3000, 400).ratings, compare=False))
    assert "of 400 raters" in page.html()
    assert page.html().count("<tr>") < 160
    assert len(page.findings) < 10
