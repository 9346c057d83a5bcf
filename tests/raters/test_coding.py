"""Criteria with their own scales, scales that run downward, and marks too fine for the model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from equimark import adjust, train
from equimark.core.errors import DataError
from equimark.core.ratings import Ratings
from equimark.core.rubric import Criterion, Rubric
from equimark.core.scale import Scale
from equimark.moderation.saved_fit import load_fit
from equimark.raters import RaterSettings, fit_raters
from equimark.raters.analysis import analyse
from equimark.raters.coding import Coding
from equimark.raters.parameters import probabilities
from equimark.report.raters import feedback_sheets, panel_page
from equimark.report.raters.figures import raw_against_adjusted
from equimark.report.raters.findings import findings
from equimark.simulate.essays import simulate_essays
from equimark.simulate.ratings import SimulatedRater, simulate_ratings

MAP = RaterSettings()


@pytest.fixture
def marked(benchmark):
    return benchmark("raters_rubrics").marked


def out_of(*maxima):
    return [Scale(0, top) for top in maxima]


@pytest.mark.parametrize("scales", [out_of(18, 12, 6), out_of(25, 7, 1), [Scale(1, 5), Scale(0, 10, 0.5)]])
def test_criteria_on_their_own_scales_recover_scores_and_offsets(marked, scales):
    ratings, real, offsets = marked(scales, 400, 6)
    found, table = analyse(ratings, MAP), ratings.table
    scores, tops = found.scores, [scale.maximum for scale in scales]
    assert scores["raw_mean"].to_numpy() == pytest.approx(table.groupby("id", sort=False)["score"].mean())
    assert (scores["adjusted"] - real).std() < 0.85 * (scores["raw_mean"] - real).std()
    assert scores["adjusted"].mean() == pytest.approx(real.mean(), abs=0.05 * real.std())
    assert 0.86 < ((scores["low"] <= real) & (real <= scores["high"])).mean() < 0.95
    assert found.fit.expected_score([-60, 60]) == pytest.approx([np.mean([s.minimum for s in scales]), np.mean(tops)])
    assert found.raters["offset"].to_numpy() == pytest.approx(offsets, abs=0.2 * real.std())
    assert found.items["raw_mean"].to_numpy() == pytest.approx(table.groupby("item")["score"].mean())
    assert found.items["fair_average"].to_numpy() == pytest.approx(found.items["raw_mean"], rel=0.1)
    assert found.items["infit"].between(0.85, 1.15).all()
    counted = found.levels.set_index(["item", "level"])["n_ratings"]
    assert counted[counted > 0].to_dict() == table.groupby(["item", "score"]).size().to_dict()
    assert found.warnings == ()


def test_a_criterion_can_take_its_own_levels_and_no_others(marked):
    fit = fit_raters(marked(out_of(18, 6), 60, 3)[0])
    chances = probabilities(fit.estimate.posterior.cells[fit.marks.cell_item == 1], np.linspace(-6, 6, 13))[0]
    assert np.flatnonzero(chances.max(axis=(1, 2)) > 1e-12).tolist() == [0, 3, 6, 9, 12, 15, 18]


def test_a_rubric_whose_marked_criteria_share_a_scale_changes_nothing():
    ratings = simulate_ratings(80, 4, n_items=2).ratings
    rubric = Rubric((Criterion("C1", Scale(1, 5), 2), Criterion("C2", Scale(1, 5)), Criterion("C3", Scale(0, 20))))
    plain, declared = analyse(ratings, MAP), analyse(Ratings(ratings.table, Scale(0, 20), rubric=rubric), MAP)
    for name in ("scores", "raters", "levels", "steps"):
        pd.testing.assert_frame_equal(getattr(declared, name), getattr(plain, name), check_exact=True)


@pytest.mark.parametrize("settings", [RaterSettings("mfrm", "ml"), RaterSettings("steps", priors="uto")])
def test_every_model_takes_criteria_on_their_own_scales(marked, settings):
    ratings, real, _ = marked(out_of(4, 3), 300, 3)
    found = analyse(ratings, settings, compare=settings.method == "ml")
    assert found.warnings == ()
    assert (found.scores["adjusted"] - real).std() < (found.scores["raw_mean"] - real).std()
    if settings.method == "ml":
        table = found.comparison.set_index("model")
        assert table["held_out_rmse"]["gmfrm"] < table["held_out_rmse"]["plain mean"]


@pytest.mark.parametrize("scales", [out_of(18, 12, 6), [Scale(0, 100, 0.01)], [Scale(1, 6, downward=True)] * 2])
def test_a_saved_fit_keeps_its_scales(marked, scales, tmp_path):
    ratings = marked(scales, 80, 4)[0]
    first = adjust(ratings, compare=False)
    first.save(tmp_path / "fit")
    few = replace(ratings.select(range(6 * len(scales))), rubric=None, declared_scale=None)
    again = analyse(few, MAP, anchor=load_fit(tmp_path / "fit").anchors[None]).scores
    assert again["adjusted"].to_numpy() == pytest.approx(first.scores["adjusted"][:3], rel=2e-3)
    placed = first.analyses[None].fit.place(few)
    assert placed["theta"].to_numpy() == pytest.approx(first.scores["theta"][:3], abs=5e-3)


def test_an_anchor_takes_a_new_criterion_and_refuses_a_changed_one(marked):
    ratings, real, _ = marked(out_of(18, 6, 4), 200, 4)
    first = analyse(ratings.select(ratings.table["item"] != "C3"), MAP)
    anchor = first.as_anchor()
    later = analyse(ratings, MAP, anchor=anchor)
    assert later.scores["adjusted"].mean() == pytest.approx(first.scores["adjusted"].mean(), abs=0.1)
    assert later.scores["adjusted"].corr(real) > first.scores["adjusted"].corr(real)
    with pytest.raises(DataError, match="C2 has the scale 0 to 8, but the anchor has C1 0 to 18 and C2 0 to 6"):
        fit_raters(marked(out_of(18, 8), 20, 4)[0], anchor=anchor)
    with pytest.raises(DataError, match="the mark 7 is not on the anchor's scale for C2, 0 to 6"):
        fit_raters(Ratings(ratings.table.head(2).assign(score=7.0)), anchor=anchor)
    with pytest.raises(DataError, match="these ratings have others"):
        fit_raters(replace(ratings, rubric=None), anchor=anchor)


def test_an_anchor_with_one_scale_for_all_criteria_still_gives_its_scores(marked):
    ratings = marked(out_of(8, 4), 60, 3)[0]
    first = analyse(replace(ratings, rubric=None), MAP)
    later = analyse(ratings, MAP, anchor=first.as_anchor())
    assert later.scores["adjusted"].to_numpy() == pytest.approx(first.scores["adjusted"], abs=1e-3)
    assert any("the anchor has one for all, 0 to 8" in warning for warning in later.warnings)


def mirrored(ratings):
    """The same judgements on scales that run downward."""
    criteria = tuple(replace(own, scale=replace(own.scale, downward=True)) for own in ratings.rubric.criteria)
    ends = ratings.table["item"].map({own.name: own.scale.minimum + own.scale.maximum for own in criteria})
    table = ratings.table.assign(score=ends - ratings.table["score"])
    return Ratings(table, replace(ratings.scale, downward=True), rubric=Rubric(criteria))


@pytest.mark.parametrize("scales", [[Scale(1, 6)] * 2, [Scale(1, 6), Scale(0, 15)], [Scale(1, 6, 0.01)]])
def test_a_downward_scale_mirrors_the_upward_one(marked, scales):
    ratings = marked(scales, 100, 4)[0]
    ratings = replace(ratings, table=ratings.table.assign(time=np.arange(len(ratings)) // 150))
    up, down = (analyse(own, MAP) for own in (ratings, mirrored(ratings)))
    ends = {f"C{n}": scale.minimum + scale.maximum for n, scale in enumerate(scales, 1)}
    in_marks = ["raw_mean", "adjusted", "low", "high", "fair_average", "level", "score", "expected"]
    for name in ("scores", "raters", "items", "levels", "steps", "separation", "bias", "unexpected", "periods"):
        expected, found = getattr(up, name).copy(), getattr(down, name)
        total = expected["item"].map(ends).astype(float) if "item" in expected else np.mean(list(ends.values()))
        for column in expected.columns.intersection(in_marks):
            expected[column] = total - expected[column]
        expected = expected.rename(columns={"low": "high", "high": "low"})[found.columns]
        pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-8, check_dtype=False)
    assert (down.scores["low"] < down.scores["high"]).all()


def test_on_a_downward_scale_the_harsh_rater_gives_the_high_numbers():
    raters = [SimulatedRater("Ann", 1), SimulatedRater("Bob"), SimulatedRater("Cy", -1)]
    table = simulate_ratings(80, raters, per_essay=3, scale=Scale(1, 6)).ratings.table
    ratings = Ratings(table.assign(score=7 - table["score"]), Scale.parse("6:1"))
    panel = adjust(ratings, compare=False)
    assert panel.raters["raw_mean"].is_monotonic_decreasing
    assert panel.raters["diagnosis"].tolist() == ["harsh", "", "lenient"]
    headlines = " ".join(finding.headline for finding in findings(panel.analyses[None]))
    assert "points harsher than the panel; Cy marks" in headlines
    assert "Those below the line gain" in raw_against_adjusted(panel.analyses[None]).caption
    assert "points harsher than the panel" in dict(feedback_sheets(panel))["Ann.html"].html()
    with pytest.raises(DataError, match=r"scale 1 to 6, but the anchor has 1 to 6 \(1 is best\)"):
        fit_raters(replace(ratings, declared_scale=Scale(1, 6)), anchor=panel.anchors()[None])


def test_the_pages_show_each_criterion_on_its_own_scale(marked):
    panel = adjust(marked(out_of(18, 6), 40, 3)[0], compare=False)
    assert "Scale C1 0 to 18 and C2 0 to 6" in panel_page(panel).html()
    sheet = next(feedback_sheets(panel))[1].html()
    labels = [re.findall(r'y="146">(\d+)<', chart) for chart in sheet.split("<svg")[1:]]
    assert labels == [list(map(str, range(0, 19, 2))), list(map(str, range(7)))]
    assert "each mark for C2" in sheet


def test_fine_marks_are_fitted_on_fewer_levels_and_averaged_as_given(marked):
    ratings, real, offsets = marked([Scale(0, 100, 0.01)], 400, 6)
    found = analyse(ratings, MAP)
    assert found.scores["raw_mean"].to_numpy() == pytest.approx(ratings.table.groupby("id", sort=False)["score"].mean())
    assert (found.scores["adjusted"] - real).std() < 0.85 * (found.scores["raw_mean"] - real).std()
    assert found.raters["offset"].to_numpy() == pytest.approx(offsets, abs=0.2 * real.std())
    assert found.unexpected["score"].isin(ratings.table["score"]).all()
    (warning,) = found.warnings
    assert "fitted on 51 levels, 2 points apart" in warning


@pytest.fixture
def written(marked):
    """Essays, their ratings on two scales by two panels that share no essay, and their real mean marks."""
    ratings, real, _ = marked(out_of(12, 4), 120, 3)
    panel = np.where(np.arange(len(ratings)) < len(ratings) / 2, "a", "b")
    essays = pd.DataFrame(
        {"id": ratings.table["id"].unique(), "text": simulate_essays((real - real.mean()) / real.std())}
    )
    return essays, replace(ratings, table=ratings.table.assign(rater=ratings.table["rater"] + panel)), real


def test_the_text_links_panels_on_their_own_scales_either_way_up(written):
    essays, ratings, real = written
    up, down = (adjust(own, essays=essays, text="link") for own in (ratings, mirrored(ratings)))
    assert up.summary["text"]["used"]
    assert up.scores["adjusted"].corr(real) > 0.9
    assert down.scores["adjusted"].to_numpy() == pytest.approx(8 - up.scores["adjusted"])


@pytest.mark.parametrize("downward", [False, True])
def test_a_scorer_learns_the_total_of_criteria_on_their_own_scales(written, downward):
    essays, ratings, real = written
    scores = train(essays, ratings=mirrored(ratings) if downward else ratings).score(essays)
    real = 16 - 2 * real if downward else 2 * real
    assert scores["estimate"].corr(real) > 0.7
    assert scores["estimate"].mean() == pytest.approx(real.mean(), abs=0.4)
    assert scores["estimate"].between(scores["low"], scores["high"]).all()


def test_a_slip_that_stretches_the_scale_is_refused():
    table = simulate_ratings(30, 3).ratings.table
    table.loc[0, "score"] = 444
    with pytest.raises(DataError, match=r"most marks lie near [23]. Look for a mistyped mark"):
        fit_raters(Ratings(table))


@pytest.mark.parametrize(("n_raters", "n_levels"), [(500, 101), (1000, 51), (3000, 21), (30_000, 21), (100_000, 11)])
def test_very_many_raters_get_fewer_levels(n_raters, n_levels):
    peers = np.arange(n_raters)
    ratings = Ratings(pd.DataFrame({"id": "a", "rater": peers.astype(str), "score": peers % 101}))
    assert Coding.of(ratings).n_levels == n_levels
    if n_raters >= 3000:
        with pytest.raises(DataError, match="too many for the anchor's 101 levels"):
            Coding(ratings.scale, 101).continued(ratings)


@pytest.mark.parametrize(
    ("n_raters", "n_items", "words"),
    [
        (400_000, 1, '400,000 raters are too many .* takes 375,000 on 5 levels.*"prompt": "NAME"'),
        (8, 1000, '8,000 pairs of a rater and one of 1,000 items .*"item": "none"'),
    ],
)
def test_a_model_past_the_limit_is_refused_with_what_to_pass(n_raters, n_items, words):
    rater, item = np.divmod(np.arange(n_raters * n_items), n_items)
    table = pd.DataFrame({"id": "a", "rater": rater.astype(str), "item": item.astype(str), "score": rater % 5})
    with pytest.raises(DataError, match=words):
        adjust(Ratings(table))
