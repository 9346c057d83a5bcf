import numpy as np
import pandas as pd
import pytest
from samples import as_essays, essay_table

import equimark as em
from equimark.metrics.agreement import pearson, rmse
from equimark.report.training import training_page
from equimark.simulate.ratings import SimulatedRater, simulate_ratings
from equimark.training.settings import TrainSettings
from equimark.training.train import train

TRAIN, NEW = essay_table(150), essay_table(400, seed=1, prefix="N")
PANEL = [SimulatedRater(name, severity) for name, severity in zip("ABCD", (1.2, 0.4, -0.4, -1.2), strict=True)]


def simulated(table, per_essay=2, **options):
    return simulate_ratings(table["theta"], PANEL, per_essay=per_essay, ids=table["id"], **options)


@pytest.fixture(scope="module")
def model():
    return em.train(as_essays(TRAIN))


def test_scores_are_levels_within_their_intervals(model):
    scores = model.score(as_essays(NEW))
    assert list(scores)[:7] == ["id", "score", "estimate", "low", "high", "flags", "review"]
    assert scores["id"].tolist() == NEW["id"].tolist()
    assert set(scores["score"]) == {1, 2, 3, 4, 5}
    assert ((scores["score"] - scores["estimate"]).abs() <= 0.5).all()
    for column in ("score", "estimate"):
        assert scores[column].between(scores["low"], scores["high"]).all()
    assert 0.85 < NEW["score"].between(scores["low"], scores["high"]).mean() < 0.96


def test_a_score_does_not_depend_on_the_other_essays(model):
    together = model.score(as_essays(NEW)).set_index("id")
    apart = pd.concat([model.score(as_essays(part)) for part in (NEW[:1], NEW[1:200][::-1])]).set_index("id")
    pd.testing.assert_frame_equal(apart, together.loc[apart.index], check_exact=True)


def test_an_essay_without_words_gets_a_flag_and_no_score(model):
    table = pd.DataFrame({"id": list("abcd"), "text": ["", " ?! ", "", "Gardens"], "problem": ["", "", "a scan", ""]})
    scores = model.score(as_essays(table))
    assert scores["flags"].str.split(";").str[0].tolist() == ["empty", "empty", "unreadable", "too_short"]
    assert scores["score"].isna().tolist() == [True, True, True, False]
    assert scores["review"].all()
    assert model.score(as_essays(table[:0])).empty


def test_adjusting_removes_harshness_that_the_text_gives_away():
    """The harsh rater marks most essays that mention tulips, so raw marks teach the scorer that tulips are bad."""
    table = essay_table(300)
    truth = simulated(table, per_essay=4)
    tulips = np.arange(300) % 2 == 0
    table["text"] += np.where(tulips, " Tulips tulips.", " Daisy daisies.")
    marks = truth.ratings.table
    own = np.where(tulips.repeat(4), marks["rater"].isin(["A", "B"]), marks["rater"].isin(["C", "D"]))
    ratings = truth.ratings.select(own | marks["id"].isin(table["id"][:60]))
    gaps = {}
    for target in ("raw", "adjusted"):
        model = em.train(as_essays(table), ratings, target=target)
        new = [
            as_essays(NEW[:50].assign(text=NEW["text"][:50] + end)) for end in (" Daisy daisies.", " Tulips tulips.")
        ]
        gaps[target] = (model.score(new[0])["estimate"] - model.score(new[1])["estimate"]).mean()
    assert gaps["raw"] > 0.5
    assert abs(gaps["adjusted"]) < gaps["raw"] / 2


def test_with_ratings_scores_follow_the_panel_and_intervals_hold_one_raters_mark():
    scores = em.train(as_essays(TRAIN), simulated(TRAIN).ratings).score(as_essays(NEW))
    truth = simulated(NEW, per_essay=1, seed=1)
    assert rmse(truth.essays["adjusted"], scores["estimate"]) < 0.6 * truth.essays["adjusted"].std()
    assert 0.85 < truth.ratings.table["score"].between(scores["low"], scores["high"]).mean() < 0.96


def test_where_every_rater_is_alone_it_uses_raw_marks_and_says_why():
    ratings = simulated(TRAIN, per_essay=1).ratings
    result = train(as_essays(TRAIN), ratings, TrainSettings.make())
    assert result.prompts[None].labels.kind == "raw"
    assert "No essay was marked by two people" in result.warnings[0]
    assert train(as_essays(TRAIN), ratings, TrainSettings.make(target="adjusted")).prompts[None].labels.fit


def test_what_is_left_out_is_counted_and_ratings_without_text_inform_the_raters():
    essays = pd.concat([TRAIN[:40], NEW[:3]])
    essays.iloc[0, essays.columns.get_loc("text")] = ""
    result = train(as_essays(essays), simulated(TRAIN).ratings, TrainSettings.make())
    labels = result.prompts[None].labels
    assert (len(labels.essays), labels.fit.design.n_essays) == (39, 150)
    assert "3 essays without a mark (N000, N001 and N002)" in result.warnings[0]
    assert "1 essay without text (E000)" in result.warnings[1]
    html = training_page(result).html()
    assert "4 more essays had no mark or no text" in html
    assert "N000" not in html


@pytest.mark.parametrize(("low", "step"), [(0, 40), (1, 0.5), (-3, 1)])
def test_the_scale_only_changes_the_units(model, low, step):
    scores = em.train(as_essays(TRAIN.assign(score=low + step * (TRAIN["score"] - 1)))).score(as_essays(NEW[:30]))
    plain = model.score(as_essays(NEW[:30]))
    for column in ("score", "estimate", "low", "high"):
        assert ((scores[column] - low) / step + 1).tolist() == pytest.approx(plain[column].tolist(), abs=2e-3)


TWO_PROMPTS = pd.concat([TRAIN[:70].assign(prompt="1"), essay_table(70, 2, top=30, prefix="W").assign(prompt="01")])


@pytest.mark.parametrize("shared", [False, True])
def test_each_prompt_has_its_own_scale(shared, tmp_path):
    em.train(as_essays(TWO_PROMPTS), config={"shared_scorer": shared}).save(tmp_path / "model")
    assert len(list((tmp_path / "model").glob("kernel-*"))) == (1 if shared else 2)
    new = NEW[:90].assign(prompt=["1", "01", "other"] * 30)
    scores = em.load(tmp_path / "model").score(as_essays(new))
    assert scores["estimate"][0::3].mean() == pytest.approx(3 + new["theta"][0::3].mean(), abs=0.4)
    assert scores["estimate"][1::3].mean() == pytest.approx(15.5 + 6 * new["theta"][1::3].mean(), abs=2.4)
    assert pearson(new["theta"][1::3], scores["estimate"][1::3]) > 0.7
    assert scores["score"][2::3].isna().all()
    assert set(scores["flags"][2::3]) == {"unknown_prompt"}
    with pytest.raises(em.DataError, match="need a prompt column"):
        em.load(tmp_path / "model").score(as_essays(NEW))


def test_a_model_without_prompts_ignores_that_column(model):
    with pytest.warns(em.EquimarkWarning, match="prompt column is ignored"):
        assert model.score(as_essays(NEW[:3].assign(prompt="x")))["score"].notna().all()


def test_a_scorer_that_learns_nothing_says_so_and_is_not_stretched():
    shuffled = TRAIN.assign(score=np.random.default_rng(0).permutation(TRAIN["score"]))
    with pytest.warns(em.EquimarkWarning, match="predicts the marks poorly"):
        scores = em.train(as_essays(shuffled)).score(as_essays(NEW))
    assert scores["estimate"].std() < 0.4 * TRAIN["score"].std()


@pytest.mark.parametrize(
    ("table", "options", "error", "message"),
    [
        (TRAIN[:6], {}, em.DataError, "at least 10 essays"),
        (TRAIN.assign(text="The same."), {}, em.DataError, "has 1 different"),
        (TRAIN.assign(prompt=["p"] * 149 + ["p "]), {}, em.DataError, 'on prompt p , and has 1 .*{"prompt": "none"}'),
        (TRAIN.assign(score=3.0), {}, em.DataError, "every mark is 3"),
        (TRAIN.drop(columns="score"), {}, em.DataError, "pass ratings="),
        (NEW, {"ratings": simulated(TRAIN).ratings}, em.DataError, "none of its IDs"),
        (TRAIN, {"target": "adjusted"}, em.UsageError, "pass ratings="),
        (TRAIN, {"scorer": "gpt"}, em.UsageError, "choose from: kernel"),
        (TRAIN, {"epochs": 3}, em.UsageError, "kernel scorer: unknown setting 'epochs'"),
        (TRAIN, {"config": {"gamma": "high"}}, em.UsageError, "gamma must be a number"),
        (TRAIN, {"config": {"gamma": -1}}, em.UsageError, "gamma must be at least"),
        (TRAIN, {"config": "missing.toml"}, em.UsageError, "irt-lstm"),
    ],
)
def test_what_cannot_be_trained_gets_a_message(table, options, error, message):
    with pytest.raises(error, match=message):
        em.train(as_essays(table), **options)
