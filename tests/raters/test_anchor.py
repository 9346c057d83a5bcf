"""Saved fits, and carrying a scale forward."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from equimark import adjust
from equimark.core.errors import DataError
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.files import read_ratings
from equimark.moderation.saved_fit import load_fit
from equimark.simulate.ratings import SimulatedRater, random_raters, simulate_ratings

FIXTURE = Path(__file__).parents[1] / "fixtures" / "rater-fit-v1"
OLD = random_raters(6)

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


@pytest.fixture(scope="module")
def first():
    truth = simulate_ratings(1500, OLD)
    return truth, adjust(truth.ratings, compare=False)


def test_a_fit_saved_in_format_1_still_gives_its_scores():
    scores = adjust(read_ratings(FIXTURE / "ratings.csv"), anchor=FIXTURE).scores
    expected = pd.read_csv(FIXTURE / "expected.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(scores[expected.columns], expected, atol=1e-3)


def test_a_fit_saved_in_format_2_still_gives_its_marks():
    folder = FIXTURE.with_name("rater-fit-v2")
    scores = adjust(folder / "ratings.csv", rubric=folder / "rubric.toml", anchor=folder).scores
    expected = pd.read_csv(folder / "expected.csv")
    pd.testing.assert_frame_equal(scores[expected.columns], expected, atol=0.011, check_dtype=False)


def test_a_single_essay_gets_the_score_that_it_had(first, tmp_path):
    truth, panel = first
    panel.save(tmp_path / "fit")
    one = adjust(Ratings(truth.ratings.table.head(2)), anchor=tmp_path / "fit")
    assert one.scores["adjusted"][0] == pytest.approx(panel.scores["adjusted"][0], abs=1e-3)
    assert one.analyses[None].warnings == ()
    assert "E0001" not in (tmp_path / "fit" / "fit.json").read_text()


def test_new_raters_and_an_abler_cohort_land_on_the_old_scale(first):
    truth, panel = first
    theta = np.random.default_rng(1).normal(0.7, 1, 600)
    later = adjust(simulate_ratings(theta, [*OLD[:3], SimulatedRater("new", 0.8)], seed=1).ratings, anchor=panel)
    raters = later.raters.set_index("rater")
    assert raters.loc["R01", "severity"] == panel.raters["severity"][0]
    assert raters["anchored"].to_dict() == {"new": False, "R01": True, "R02": True, "R03": True}
    assert raters.loc["new", "severity"] == pytest.approx(0.8, abs=0.2)
    old_curve = truth.essays.sort_values("theta")
    assert later.scores["adjusted"].mean() == pytest.approx(np.interp(theta, *old_curve.to_numpy().T).mean(), abs=0.06)
    assert later.analyses[None].warnings == ()
    assert "points more than those of the saved round" in later.warnings[0]
    chained = later.anchors()[None]
    assert len(chained.parameters.raters.names) == 7
    assert chained.reference.raters.names == tuple(panel.raters["rater"])


def test_an_anchor_who_moved_is_named(first):
    moved = [replace(OLD[0], severity=OLD[0].severity + 0.8), *OLD[1:]]
    later = adjust(simulate_ratings(400, moved, seed=2).ratings, anchor=first[1])
    assert later.raters.query("moved")["rater"].tolist() == ["R01"]
    assert "R01 now marks about" in later.warnings[0]
    assert later.raters["displacement"][0] < -0.4


def test_strangers_to_the_anchor_are_warned_about(first):
    later = adjust(simulate_ratings(60, [SimulatedRater("X"), SimulatedRater("Y")]).ratings, anchor=first[1])
    assert later.warnings[0].startswith("Unlinked from the anchor: X and Y")


def test_another_scale_or_prompt_is_refused(first):
    table = pd.DataFrame({"id": ["a", "b"], "rater": "R01", "score": [2, 7], "row": [2, 3]})
    with pytest.raises(DataError, match="row 3: the mark 7 is not on the anchor's scale"):
        adjust(Ratings(table), anchor=first[1])
    with pytest.raises(DataError, match="scale 0 to 10, but the anchor has 1 to 5"):
        adjust(Ratings(table, Scale(0, 10)), anchor=first[1])
    with_prompt = adjust(Ratings(first[0].ratings.table.head(100).assign(prompt="A")), compare=False)
    with pytest.raises(DataError, match="prompt B: the anchor has the prompts A"):
        adjust(Ratings(table.head(1).assign(prompt="B")), anchor=with_prompt)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"R01"', '"R09"'), "damaged"),
        (lambda text: "[]", "not a saved fit"),
        (lambda text: json.dumps(json.loads(text) | {"version": 3}), "format 3.*upgrade Equimark"),
    ],
)
def test_a_damaged_or_newer_fit_gets_a_clear_error(tmp_path, damage, message):
    with pytest.raises(DataError, match="no saved fit"):
        load_fit(tmp_path)
    (tmp_path / "fit.json").write_text(damage((FIXTURE / "fit.json").read_text()))
    with pytest.raises(DataError, match=message):
        load_fit(tmp_path)
