import json

import numpy as np
import pandas as pd
import pytest
from samples import TRAITS, trait_table

import equimark as em
from equimark.metrics.agreement import pearson, qwk
from equimark.simulate.ratings import SimulatedRater, simulate_ratings

TRAIN, NEW = trait_table(120), trait_table(150, seed=1, prefix="N")
UNMARKED = NEW[["id", "text"]]
PANEL = [SimulatedRater(name, severity) for name, severity in zip("ABCD", (1.2, 0.4, -0.4, -1.2), strict=True)]
COLUMNS = ("score", "estimate", "low", "high")

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


def marks(table, **thetas):
    """Long ratings by criterion, from the named columns of abilities."""
    return pd.concat(
        simulate_ratings(table[theta], PANEL, per_essay=2, ids=table["id"]).ratings.table.assign(item=item)
        for item, theta in thetas.items()
    )[["id", "rater", "item", "score"]]


def follows_its_own_trait(scores):
    assert pearson(NEW["theta"], scores["estimate_language"]) > 0.7
    assert pearson(NEW["facts"], scores["estimate_content"]) > 0.6
    assert abs(pearson(NEW["facts"], scores["estimate_language"])) < 0.3


def test_one_model_gives_each_trait_on_its_own_scale_despite_gaps(tmp_path):
    table = TRAIN.assign(
        content=TRAIN["content"].mask(TRAIN.index % 4 == 0), score=TRAIN["score"].mask(TRAIN.index < 9)
    )
    model = em.train(em.read_essays(table, traits=TRAITS))
    scores = model.score(UNMARKED)
    follows_its_own_trait(scores)
    assert set(scores["score_language"]) == {1, 2, 3, 4, 5}
    assert set(scores["score_content"]) <= set(range(0, 21, 2))
    assert scores["score_content"].max() > 14
    for trait in TRAITS:
        assert 0.83 < NEW[trait].between(scores[f"low_{trait}"], scores[f"high_{trait}"]).mean() < 0.99
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(em.load(tmp_path / "model").score(UNMARKED), scores)


@pytest.mark.parametrize("shared", [False, True])
def test_a_prompt_may_lack_a_trait_or_have_its_own_scale_for_one(shared):
    other = trait_table(70, seed=2, prefix="W")
    other = other.assign(prompt="b", language=np.nan, content=other["content"] + 100)
    table = pd.concat([other, TRAIN.assign(prompt="a")])
    model = em.train(table, traits=["language", "content", "content@b=100:130"], config={"shared_scorer": shared})
    on_a, on_b = (model.score(UNMARKED.assign(prompt=prompt)) for prompt in "ab")
    assert list(on_a) == list(on_b)
    follows_its_own_trait(on_a)
    assert on_b["score_language"].isna().all()
    assert on_b["estimate_content"].mean() == pytest.approx(100 + NEW["content"].mean(), abs=1.5)
    assert (on_b["score_content"] % 2 == 1).any()
    assert (on_a["score_content"] % 2 == 0).all()


def test_a_criterion_may_have_its_own_scale_on_one_prompt():
    essays = TRAIN[["id", "text"]].assign(prompt=["a", "b"] * 60)
    ratings = marks(TRAIN, overall="theta", content="facts")
    model = em.train(essays, ratings, traits=["content@b=0:6"], scorer="linear")
    assert [str(own.traits["content"].scale) for own in model.prompts.values()] == ["1 to 5", "0 to 6"]


def test_without_an_overall_column_the_overall_score_is_the_sum():
    with pytest.warns(em.EquimarkWarning, match="it is the sum of language and content"):
        scores = em.train(TRAIN.drop(columns="score"), traits=TRAITS).score(UNMARKED)
    assert qwk(NEW["language"] + NEW["content"], scores["score"]) > 0.6


@pytest.mark.parametrize(("wide", "overall"), [(False, "score"), (True, "score"), (True, "Overall")])
def test_each_criterion_is_rater_adjusted_apart_and_the_overall_one_is_the_score(wide, overall):
    ratings = marks(TRAIN, Language="theta", Content="facts", **{overall: "facts"})
    alone = em.train(TRAIN[["id", "text"]], ratings[ratings["item"] == overall].drop(columns="item"), scorer="linear")
    if wide:
        ratings = ratings.pivot(index=["id", "rater"], columns="item", values="score").reset_index()
    model = em.train(TRAIN[["id", "text"]], ratings, traits=TRAITS, scorer="linear")
    assert all(own.curve is not None for own in model.prompts[None].traits.values())
    scores = model.score(UNMARKED)
    assert pearson(NEW["theta"], scores["estimate_language"]) > 0.7
    assert scores["estimate"].tolist() == pytest.approx(alone.score(UNMARKED)["estimate"].tolist(), abs=0.01)


def test_without_an_overall_criterion_the_overall_score_is_as_without_traits():
    essays, ratings = TRAIN[["id", "text"]], marks(TRAIN, language="theta", content="facts")
    with pytest.warns(em.EquimarkWarning, match="the overall score is their mean"):
        scores = em.train(essays, ratings, traits=TRAITS, scorer="linear").score(UNMARKED)
    plain = em.train(essays, ratings, scorer="linear").score(UNMARKED)
    assert scores["estimate"].tolist() == pytest.approx(plain["estimate"].tolist(), abs=1e-3)
    with pytest.warns(em.EquimarkWarning, match="each rater's sum"):
        model = em.train(essays, ratings, traits=["language=1:5", "content=0:8"], scorer="linear")
    assert str(model.prompts[None].traits["score"].scale) == "1 to 13"
    assert model.score(UNMARKED)["estimate"].mean() == pytest.approx(2 * ratings["score"].mean(), abs=0.5)


def test_traits_that_no_essay_has_together_cannot_be_summed():
    first = TRAIN.index < 60
    table = TRAIN.assign(language=TRAIN["language"].mask(first), content=TRAIN["content"].where(first))
    with pytest.raises(em.DataError, match="no essay has them all"):
        em.train(table.drop(columns="score"), traits=TRAITS)


def test_traits_may_come_from_the_essays_and_the_overall_score_from_raters():
    ratings = marks(TRAIN, overall="theta").drop(columns="item")
    scores = em.train(TRAIN, ratings, traits=TRAITS).score(UNMARKED)
    follows_its_own_trait(scores)
    assert pearson(NEW["theta"], scores["estimate"]) > 0.7


def test_the_overall_score_can_be_derived_from_the_traits():
    scores = em.train(TRAIN, traits=TRAITS, config={"overall_from_traits": True}).score(UNMARKED)
    inside = scores[scores["estimate_language"].between(1.01, 4.99) & scores["estimate_content"].between(0.1, 19.9)]
    inside = inside[inside["estimate"].between(1.01, 4.99)]
    design = inside[["estimate_language", "estimate_content"]].assign(one=1)
    weights, residual = np.linalg.lstsq(design, inside["estimate"])[:2]
    assert residual < 1e-5
    assert min(weights[:2]) > 0.05
    assert qwk(NEW["score"], scores["score"]) > 0.6


def test_crossval_reports_each_trait(run, tmp_path):
    table = TRAIN.assign(content=TRAIN["content"].mask(TRAIN.index % 5 == 0))
    table.drop(columns="language").to_csv(tmp_path / "essays.csv", index=False)
    marks(TRAIN, overall="theta", language="theta").to_csv(tmp_path / "marks.csv", index=False)
    options = ("--trait", "language", "--trait", "content", "--folds", 3, "--ratings", tmp_path / "marks.csv")
    shown = run("crossval", tmp_path / "essays.csv", "-o", tmp_path / "out", *options).out
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert {f"{name}_{trait}" for name in (*COLUMNS, "human") for trait in TRAITS} < set(predictions)
    assert "human_adjusted_language" in predictions
    pd.testing.assert_series_equal(predictions["human_content"], table["content"], check_names=False)
    content = json.loads((tmp_path / "out" / "summary.json").read_text())["traits"]["content"]
    kappas = [qwk(own["human_content"], own["score_content"]) for _, own in predictions.groupby("fold")]
    assert [fold["qwk"] for fold in content["folds"]] == pytest.approx(kappas)
    assert (content["n"], content["qwk"]) == (96, pytest.approx(np.mean(kappas)))
    assert f"{np.mean(kappas):.3f}" in shown


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"traits": ["contnt"]}, em.DataError, "did you mean 'content'"),
        ({"traits": ["content=0:10"]}, em.DataError, r"row \d+: the mark \d+ for content is not on its scale"),
        ({"traits": ["content=9:9"]}, em.UsageError, "must be above its minimum"),
        ({"traits": ["content@x=0:20"]}, em.UsageError, "no prompt column"),
        ({"groups": ["school"]}, em.DataError, "groups=...: there is no column 'school'"),
        ({"traits": ["rare"]}, em.DataError, "rare can't be learned"),
        ({"traits": ["score"], "config": {"overall_from_traits": True}}, em.UsageError, "name them with traits="),
        ({"config": {"overall_from_traits": True}}, em.UsageError, "name them with traits="),
        (
            {"traits": ["style"], "ratings": marks(TRAIN, a="theta", b="facts")},
            em.DataError,
            "criteria .* are: a and b",
        ),
    ],
)
def test_a_trait_that_cannot_be_used_gets_a_message(options, error, message):
    with pytest.raises(error, match=message):
        em.train(TRAIN.assign(rare=TRAIN["language"][:5]), **options)


SMALL = TRAIN[:36].drop(columns=["theta", "facts"]).assign(fold=[0, 1, 2] * 12)


@pytest.mark.parametrize("rated", [False, True])
def test_a_declared_scale_serves_the_traits_that_have_none_of_their_own(run, tmp_path, rated):
    SMALL.to_csv(tmp_path / "essays.csv", index=False)
    long = SMALL.rename(columns={"score": "overall"}).melt("id", ["overall", *TRAITS], "item", "score")
    long.assign(rater="A").to_csv(tmp_path / "marks.csv", index=False)
    command = ("train", tmp_path / "essays.csv", "-o", tmp_path / "model", "--scorer", "linear", "--force")
    command += ("--trait", "language", "--trait", "content=0:30", *("--ratings", tmp_path / "marks.csv") * rated)
    run(*command, "--scale", "0:6")
    card = em.load(tmp_path / "model").card["prompts"][0]
    assert [own["scale"] for own in (card, *card["traits"].values())] == ["0 to 6", "0 to 6", "0 to 30"]
    assert "is not on its scale, 1 to 3" in run(*command, "--scale", "1:3", code=1).err


def test_a_header_may_look_like_a_declared_scale():
    name = "Ideas (max=20, even)"
    model = em.train(em.read_essays(SMALL.rename(columns={"content": name}), traits=[name]), scorer="linear")
    assert f"score_{name}" in model.score(UNMARKED[:1])


def test_groups_may_be_a_column_of_the_ratings():
    ratings = marks(TRAIN[:36], overall="theta").drop(columns="item")
    ratings["school"] = np.where(ratings["id"] < "E012", "north", "south")
    card = em.train(SMALL[["id", "text"]], ratings, groups="school", scorer="linear").card
    assert [(own["group"], own["n"]) for own in card["prompts"][0]["groups"]] == [("north", 12), ("south", 24)]


def test_crossval_says_when_a_trait_could_not_be_learned_without_a_fold():
    table = SMALL.assign(content=SMALL["content"].where((SMALL["fold"] == 1) | (SMALL.index < 6)))
    result = em.crossval(table, fold_column="fold", traits="content", scorer="linear")
    assert result.traits["n"].tolist() == [4]
    assert any("content leave out 12 marked essays" in warning for warning in result.warnings)


def test_essays_with_traits_alone_get_a_message(run, tmp_path):
    with pytest.raises(em.DataError, match="with an overall mark, and has 4"):
        em.train(SMALL.assign(score=SMALL["score"][:4]), traits=TRAITS)
    SMALL.assign(score=SMALL["score"].where(SMALL["fold"] > 0)).to_csv(tmp_path / "essays.csv", index=False)
    options = ("--fold-column", "fold", "--only-fold", 0, "--trait", "content", "-o", tmp_path / "out")
    assert "no essay in the test folds has an overall" in run("crossval", tmp_path / "essays.csv", *options, code=1).err


def test_kept_columns_never_share_a_name_with_a_traits_or_each_other():
    names = ["score_content", "score", "score_kept"]
    essays = em.read_essays(SMALL.assign(score_content="a", score_kept="b"), keep=names, traits=["content"])
    predictions = em.crossval(essays, folds=2, scorer="linear").predictions
    assert list(predictions)[-3:] == ["score_content_kept", "score_kept_kept", "score_kept"]
    assert set(predictions["score_kept"]) == {"b"}


def test_no_trait_learns_from_the_test_folds_marks():
    ratings = marks(TRAIN[:36], overall="theta", language="theta")
    tested = SMALL["fold"] == 0
    changed = (
        SMALL.assign(content=SMALL["content"].mask(tested, 50 - SMALL["content"])),
        ratings.assign(score=ratings["score"].mask(ratings["id"].isin(SMALL["id"][tested]), 6 - ratings["score"])),
    )
    options = {"fold_column": "fold", "traits": TRAITS, "config": {"overall_from_traits": True}}
    before, after = (
        em.crossval(*data, **options).predictions.filter(regex="^(score|estimate|low|high|doubt)")
        for data in ((SMALL, ratings), changed)
    )
    pd.testing.assert_frame_equal(before[tested], after[tested])
    assert not before[~tested].equals(after[~tested])
