"""The rows of `Model.score`, and the second passes over them."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import as_essays, essay_table
from scipy import stats

import equimark as em
from equimark.core.grades import Grades
from equimark.model.calibration import Calibration
from equimark.model.interval import Interval
from equimark.scoring.doubt import doubt
from equimark.scoring.review import Budget

FIRST = ["id", "score", "estimate", "low", "high", "flags", "review"]
V1 = Path(__file__).parents[1] / "fixtures" / "models-v1"


@cache
def trained():
    return em.train(as_essays(essay_table(200)))


@cache
def pile():
    table = essay_table(400, seed=1, prefix="N")
    table.loc[3, "text"] = ""
    table.loc[7, "text"] = " ".join([table["text"][7]] * 6)
    return table


def score(table=None, **options):
    return trained().score(as_essays(pile() if table is None else table), **options)


def test_a_flag_has_a_strength_and_a_reason_and_sends_the_essay_to_review():
    scores = score()
    flagged = scores["flags"] != ""
    assert list(scores.columns[:7]) == FIRST
    assert scores.loc[3, ["flags", "reasons"]].tolist() == ["empty", "It has no words."]
    assert scores["score"].isna().tolist() == [row == 3 for row in range(400)]
    assert "repetition" in scores["flags"][7].split(";")
    assert ((scores["reasons"] != "") == flagged).all()
    assert scores["flag_strength"][flagged].between(0.5, 1).all()
    assert (scores["flag_strength"][~flagged] == 0).all()
    assert scores["review"][flagged].all()


@pytest.mark.parametrize("grades", [None, "pass=2.5"])
def test_about_a_tenth_of_the_others_go_to_review_and_they_are_the_least_certain(grades):
    plain = score(grades=grades).query("flags == ''")
    assert 0.04 < plain["review"].mean() < 0.18
    assert plain["doubt"][plain["review"]].min() > plain["doubt"][~plain["review"]].max()


def test_a_row_depends_on_its_own_essay_alone():
    options = {"grades": "pass=2.5", "explain": True}
    together = score(pile()[:20], **options)
    alone = pd.concat([score(pile()[row : row + 1], **options) for row in range(20)], ignore_index=True)
    pd.testing.assert_frame_equal(alone, together, check_exact=True)
    backwards = score(pile()[::-1])[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(backwards, score(), check_exact=True)


def test_a_model_of_format_1_sends_only_the_unscored_to_review():
    scores = em.load(V1 / "kernel").score(as_essays(pile()))
    assert np.flatnonzero(scores["review"]).tolist() == np.flatnonzero(scores["flags"] != "").tolist() == [3]


@pytest.mark.parametrize("empty", [pd.DataFrame(), pd.DataFrame({"id": [], "text": []})])
def test_an_empty_table_gives_the_columns_and_no_row(empty):
    options = {"grades": "pass=2.5", "explain": True, "duplicates": True, "review_budget": "20%"}
    scores = trained().score(empty, **options)
    assert scores.empty
    assert list(scores.columns) == list(score(pile()[:2], **options).columns)


def test_grades_off_the_scale_earn_a_warning():
    with pytest.warns(em.EquimarkWarning, match="off the scale 1 to 5: 50 and 70"):
        score(pile()[:2], grades="C=50,B=70")


def test_essays_that_show_the_same_score_get_the_same_grade():
    scores = score(grades="B=3,A=4").dropna(subset="score")
    assert (scores.query("score == 4")["estimate"] < 4).any()
    earned = {1: "below B", 2: "below B", 3: "B", 4: "A", 5: "A"}
    assert scores["grade"].tolist() == scores["score"].map(earned).tolist()


@pytest.mark.parametrize("downward", [False, True])
@pytest.mark.parametrize(("maximum", "sd", "clear"), [(5, 0.7, 1), (60, 4.0, 6)])
def test_doubt_is_the_share_of_simulated_marks_that_disagree(maximum, sd, clear, downward):
    scale = em.Scale(0, maximum, downward=downward)
    calibration = Calibration(scale, 0, 1, None, Interval(0, 1, 1, np.sqrt(sd**2 + 1 / 12)))
    estimates, grades = np.linspace(0, maximum, 38), Grades.parse(f"{0.4 * maximum},{0.7 * maximum}")
    marks = np.clip(np.round(estimates[:, None] + stats.norm.ppf(np.linspace(0, 1, 4002)[1:-1], 0, sd)), 0, maximum)
    apart = np.abs(marks - np.round(estimates)[:, None]) >= clear
    scores = np.round(estimates)
    np.testing.assert_allclose(doubt(calibration, estimates, scores), apart.mean(axis=1), atol=0.002)
    other = np.digitize(marks, grades.boundaries, downward) != np.digitize(scores, grades.boundaries, downward)[:, None]
    np.testing.assert_allclose(doubt(calibration, estimates, scores, grades), other.mean(axis=1), atol=0.002)


@pytest.mark.parametrize(("budget", "n"), [("20%", 80), (0.2, 80), (50, 50), ("100%", 400), (1000, 400)])
def test_a_budget_takes_the_unscored_then_the_flagged_then_the_least_certain(budget, n):
    plain, ranked = score(), score(review_budget=budget)
    pd.testing.assert_frame_equal(ranked.drop(columns=["review", "review_rank"]), plain.drop(columns="review"))
    queue = ranked.sort_values("review_rank")
    assert queue["review_rank"].tolist() == list(range(1, 401))
    assert queue["review"].tolist() == [True] * n + [False] * (400 - n)
    assert queue["flags"].iloc[0] == "empty"
    assert queue["flag_strength"].is_monotonic_decreasing
    assert queue.query("flags == ''")["doubt"].is_monotonic_decreasing


def test_a_flagged_essay_goes_to_review_whatever_the_budget():
    with pytest.warns(em.EquimarkWarning, match="budget is 1 essay, but"):
        scores = score(review_budget=1)
    assert (scores["review"] == (scores["flags"] != "")).all()


def test_on_real_essays_review_finds_more_wrong_scores_than_chance(real_data):
    table = pd.read_csv(real_data / "asap" / "essays.csv.gz").query("prompt == 5")[["essay_id", "text", "score"]]
    scores = em.train(table[:400]).score(table[400:], review_budget="20%")
    wrong = scores["score"] != table["score"][400:].to_numpy()
    assert wrong[scores["review"]].mean() > 1.25 * wrong.mean()


def test_with_grades_review_gathers_at_the_boundary():
    chosen = score(grades="pass=3.5", review_budget="20%").query("review and flags == ''")
    assert chosen["estimate"].between(3.1, 3.9).all()


@pytest.mark.parametrize("text", ["", "lots", "120%", "-1", "2.5", "nan", "inf%"])
def test_a_bad_budget_is_refused(text):
    with pytest.raises(em.UsageError, match="review budget"):
        Budget.parse(text)


def test_near_duplicates_are_named_and_nothing_else_changes():
    rng = np.random.default_rng(0)
    words = np.unique(" ".join(pile()["text"]).split())
    table = pile()[:30].assign(text=[" ".join(rng.choice(words, 150)) for _ in range(30)])
    table.loc[25, "text"] = "In my view, " + table["text"][2][:-40]
    scores = score(table, duplicates=True)
    assert dict(scores.query("duplicate_of != ''")[["id", "duplicate_of"]].values) == {"N002": "N025", "N025": "N002"}
    assert scores["duplicate_overlap"][2] > 0.8
    pd.testing.assert_frame_equal(scores.drop(columns=["duplicate_of", "duplicate_overlap"]), score(table))
