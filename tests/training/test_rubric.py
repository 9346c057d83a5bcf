"""Training and scoring by a rubric, on a downward scale, and with fine marks."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from samples import essay_table, trait_table

import equimark as em

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

CRITERIA = [
    {"name": "Language", "scale": "1:5", "weight": 3, "levels": {"3": "Mostly clear"}},
    {"name": "Content", "scale": "0:20:2", "weight": 0.5},
]
RUBRIC = {"grades": "pass=12,merit=18", "criteria": CRITERIA}
TRAIN, NEW = trait_table(150).drop(columns=["score", "theta", "facts"]), trait_table(300, seed=1, prefix="N")
TEXTS, PILE = TRAIN[["id", "text"]], NEW[["id", "text"]]
HEADERS = TRAIN.rename(columns={"language": "Language /5", "content": "Content /20"})


def total(table, language="language", content="content"):
    return 3 * table[language] + table[content] / 2


@cache
def trained():
    return em.train(TRAIN, rubric=RUBRIC)


def assert_adds_up(scores, weights):
    for kind in ("score", "estimate"):
        parts = sum(weight * scores[f"{kind}_{name}"] for name, weight in weights.items())
        np.testing.assert_allclose(parts, scores[kind], rtol=0, atol=1e-9)


def version(model, folder):
    model.save(folder)
    return json.loads((folder / "manifest.json").read_text())["format_version"]


def test_the_criteria_add_up_to_a_total_that_follows_the_humans():
    scores = trained().score(PILE)
    assert_adds_up(scores, {"Language": 3, "Content": 0.5})
    assert set(scores["score_Content"]) <= set(range(0, 21, 2))
    alone = em.train(TEXTS.assign(score=total(TRAIN))).score(PILE)
    assert (scores["score"] - total(NEW)).abs().mean() < 1.03 * (alone["score"] - total(NEW)).abs().mean()
    assert np.corrcoef(scores["estimate_Content"], NEW["content"])[0, 1] > 0.7
    assert 0.85 < total(NEW).between(scores["low"], scores["high"]).mean() < 0.97
    earned = np.select([scores["score"] >= 18, scores["score"] >= 12], ["merit", "pass"], "below pass")
    assert scores["grade"].tolist() == earned.tolist()


def test_the_folder_keeps_the_rubric_in_a_format_that_older_versions_refuse(tmp_path):
    assert version(trained(), tmp_path / "model") == 4
    loaded = em.load(tmp_path / "model")
    assert loaded.rubric == trained().rubric
    assert loaded.rubric.criteria[0].levels == {3: "Mostly clear"}
    pd.testing.assert_frame_equal(loaded.score(PILE[:20]), trained().score(PILE)[:20], check_exact=True)


def test_crossval_gives_totals_and_the_cards_share_of_equal_grades():
    result = em.crossval(TRAIN, rubric=RUBRIC, scorer="linear", folds=3)
    rows = result.predictions
    assert_adds_up(rows, {"Language": 3, "Content": 0.5})
    assert rows["human"].tolist() == total(TRAIN).tolist()
    same = (np.digitize(rows["score"], [12, 18]) == np.digitize(rows["human"], [12, 18])).mean()
    assert result.card["prompts"][0]["grades"]["same_as_one_human"] == pytest.approx(same)


@pytest.mark.parametrize("shared_out", [False, True])
def test_the_total_is_learned_from_ratings_by_criterion(shared_out):
    kinder = TRAIN.assign(rater="Bo", content=(TRAIN["content"] + 2).clip(upper=20))
    marks = pd.concat([TRAIN.assign(rater="Ann"), kinder]).melt(
        ["id", "rater"], ["language", "content"], "criterion", "mark"
    )
    if shared_out:
        marks = marks[(marks["rater"] == "Ann") == (marks["criterion"] == "language")]
    model = em.train(TEXTS, marks, rubric=RUBRIC)
    scores = model.score(PILE)
    assert_adds_up(scores, {"Language": 3, "Content": 0.5})
    assert model.scales[None] == em.Scale(3, 25)
    assert np.corrcoef(scores["estimate"], total(NEW))[0, 1] > 0.75
    assert scores["estimate"].mean() == pytest.approx(total(NEW).mean() + 0.75, abs=1)


def test_ratings_that_were_read_by_a_rubric_bring_it():
    ratings = em.read_ratings(TRAIN.drop(columns="text").assign(rater="Ann"), rubric=RUBRIC)
    assert em.train(TEXTS, ratings, scorer="linear").rubric == trained().rubric


def test_a_criterion_that_everybody_met_is_given_to_everybody():
    rubric = {"criteria": [*CRITERIA, {"name": "Handed in", "scale": "0:2"}]}
    scores = em.train(TRAIN.assign(handed_in=2), rubric=rubric, scorer="linear").score(PILE)
    assert set(scores["score_Handed in"]) == set(scores["estimate_Handed in"]) == {2}
    assert_adds_up(scores, {"Language": 3, "Content": 0.5, "Handed in": 1})


@pytest.mark.parametrize("name", ["score", "Essay"])
def test_a_rubric_of_one_criterion_takes_the_score_column(name):
    table = essay_table(40).assign(score=lambda own: own["score"].map(dict(enumerate("FDCBA", 1))))
    rubric = {"grades": "pass=3", "criteria": [{"name": name, "scale": "F,D,C,B,A"}]}
    scores = em.train(table, rubric=rubric, scorer="linear").score(PILE)
    assert (scores["grade"] == "pass").tolist() == scores["label"].isin(list("CBA")).tolist()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TRAIN.assign(language=TRAIN["language"].mask(TRAIN.index == 4, 6)), r"row 5: in the column 'language', .* 6 "),
        (TRAIN.drop(columns="content"), "no column 'Content'"),
        (TRAIN.rename(columns={"content": "Content /25"}), "out of 25 here, but out of 20"),
    ],
)
def test_essays_that_do_not_fit_the_rubric_are_refused(table, message, tmp_path):
    with pytest.raises(em.DataError, match=message):
        em.train(table, rubric=RUBRIC, output=tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_total_that_is_not_the_rubrics_earns_a_warning():
    table = TRAIN.assign(Total=total(TRAIN).mask(TRAIN.index < 3, 0))
    assert any("Total differs from the rubric's total for 3" in w for w in em.train(table, rubric=RUBRIC).warnings)


def test_headers_give_the_rubric_where_the_score_can_only_be_their_sum():
    marks = HEADERS.drop(columns="text").assign(rater="Ann")
    for model in (em.train(HEADERS), em.train(TEXTS, marks, traits=["Language", "Content"])):
        assert model.scales[None] == em.Scale(0, 25)
        assert_adds_up(model.score(PILE[:30]), {"Language": 1, "Content": 1})


def test_headers_change_nothing_where_one_score_was_learned():
    said = []
    beside = em.train(
        HEADERS.assign(score=TRAIN["language"]), scorer="linear", progress=lambda text, *_: said.append(text)
    )
    assert (beside.rubric, beside.scales[None]) == (None, em.Scale(1, 5))
    assert any("Language and Content are not used" in text for text in said)
    mean = em.train(TEXTS, HEADERS.drop(columns="text").assign(rater="Ann"), scorer="linear")
    assert (mean.rubric, mean.scales[None].maximum) == (None, 20)
    with pytest.raises(em.DataError, match="no score column"):  # two raters' marks are not added up
        em.train(TEXTS.assign(**{"Ann /5": TRAIN["language"], "Bo /5": TRAIN["language"]}))


def test_a_rubric_for_scoring_brings_its_grades():
    scores = trained().score(PILE, rubric={"grades": "good=15", "criteria": CRITERIA[::-1]})
    assert (scores["grade"] == "good").tolist() == (scores["score"] >= 15).tolist()
    assert scores["score"].tolist() == trained().score(PILE)["score"].tolist()


def test_a_rubric_for_scoring_makes_a_models_traits_add_up():
    model = em.train(TRAIN.assign(score=total(TRAIN)), traits=["language", "content"], scorer="linear")
    assert_adds_up(model.score(PILE, rubric=RUBRIC), {"language": 3, "content": 0.5})
    with pytest.raises(em.UsageError, match="not the weighted sum"):
        model.score(PILE, rubric={"criteria": [own | {"weight": 1} for own in CRITERIA]})


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        (CRITERIA[:1], "its criteria are Language, and the model's Language and Content"),
        ([CRITERIA[0] | {"weight": 2}, CRITERIA[1]], "gives Language the weight 2, and the model 3"),
        ([CRITERIA[0] | {"scale": "1:6"}, CRITERIA[1]], "marks Language from 1 to 6"),
    ],
)
def test_a_rubric_that_does_not_fit_the_model_is_refused(criteria, message):
    with pytest.raises(em.UsageError, match=message):
        trained().score(PILE, rubric={"criteria": criteria})


def test_a_rubric_does_not_grade_marks_out_of_less():
    model = em.train(essay_table(30), scorer="linear", scale="1:5")
    for rubric in (RUBRIC, {"criteria": [{"name": "Essay", "scale": "1:6"}]}):
        with pytest.raises(em.UsageError, match=r"total runs from \d to \d+, and the model scores from 1 to 5"):
            model.score(PILE, rubric=rubric)


def test_a_model_of_totals_that_stop_short_is_graded_with_a_warning():
    model = em.train(TEXTS.assign(score=total(TRAIN).clip(upper=22)), scorer="linear")
    with pytest.warns(em.EquimarkWarning, match="stop at 22. They are graded as totals out of 25"):
        scores = model.score(PILE, rubric=RUBRIC)
    assert (scores["grade"] == "merit").tolist() == (scores["score"] >= 18).tolist()


@pytest.mark.parametrize("rated", [False, True])
def test_a_downward_scale_mirrors_an_upward_one(rated, tmp_path):
    def train(marks, scale):
        table = essay_table(100).assign(score=marks)
        second = table.assign(rater="Bo", score=np.where(table.index % 5, marks, np.roll(marks, 1)))
        ratings = pd.concat([table.assign(rater="Ann"), second])[["id", "rater", "score"]]
        return em.train(table, ratings if rated else None, scale=scale)

    marks, pile = essay_table(100)["score"], essay_table(30, seed=1)
    up = train(marks, "1:5").score(pile, grades="pass=2,good=4", explain=True)
    down = (model := train(6 - marks, "5:1")).score(pile, grades="pass=4,good=2", explain=True)
    np.testing.assert_allclose(6 - down["estimate"], up["estimate"], atol=0.01)
    np.testing.assert_allclose(down["doubt"], up["doubt"], atol=0.02)
    assert down["grade"].tolist() == up["grade"].tolist()
    best = up["estimate"].idxmax()
    assert "Improved by" in down["explanation"][best]
    assert down["key_sentences"][best].startswith("(-")
    assert version(model, tmp_path / "model") == 4


@pytest.mark.parametrize("scale", [None, "0:100", "0:100:0.01"])
def test_marks_may_be_as_fine_as_hundredths(scale):
    table = essay_table(100).assign(score=lambda own: (60 + 12 * own["theta"]).round(2))
    model = em.train(table, scale=scale)
    scores = model.score(PILE[:40], grades="pass=55.5")
    assert np.abs(scores["score"] - scores["estimate"]).max() <= 0.00501
    assert (scores["grade"] == "pass").tolist() == (scores["score"] >= 55.5).tolist()
    for told in ({"model": model}, {"scale": scale}):
        book = em.gradebook(scores, {"N000": 64.87}, grades="pass=64.87", **told).table
        assert book.loc[0, ["score", "grade", "human_marks"]].tolist() == [64.87, "pass", "64.87"]
